package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func TestItsOwnReviewerStartsAThread(t *testing.T) {
	github, pull := ghtest.StartWithPull(t, nil, map[string]string{"002.sql": "DROP TABLE orders;\n"})
	model := llmtest.New(llmtest.ByAgent(map[string]llm.Response{
		"migrations": llmtest.Call("submit_findings", `{"findings": [{"path": "002.sql", "quote": "DROP TABLE orders;",
			"severity": "critical", "title": "Loses every order", "body": "Nothing copies them first."}]}`),
		"verifier": llmtest.Call("submit_verdicts", `{"summary": "Unsafe.", "verdicts": [{"id": 1, "keep": true}]}`),
		"":         llmtest.Call("submit_findings", `{"findings": []}`),
	}))
	b, err := newBot(ghbot.Options{
		Getenv:   github.Getenv(ghtest.AppToken),
		GitHub:   ghclient.Options{Pacer: ghclient.NoPacing{}},
		Models:   func(string) (llm.LLM, error) { return model, nil },
		CacheDir: t.TempDir(),
	})
	require.NoError(t, err)

	opened := github.LastDelivery("pull_request")
	_, err = b.HandleWebhook(t.Context(), opened.Event, opened.Payload)

	require.NoError(t, err)
	require.Len(t, pull.Threads(), 1)
	require.Contains(t, pull.Threads()[0].Comments[0].Body, "Loses every order")
}
