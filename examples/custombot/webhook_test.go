package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func TestOnlyASignedDeliveryRunsItsCommand(t *testing.T) {
	github, pull := ghtest.StartWithPull(t, nil, map[string]string{"cart.go": "package shop\n"})
	require.NoError(t, pull.Edit("alice", "Stuff", "Shoppers can collect items."))
	_, err := pull.Comment("alice", "@reviewkit title")
	require.NoError(t, err)

	model, done := llmtest.New(llmtest.Sequence(llmtest.Text("Add a cart"))), make(chan struct{})
	b, err := newBot(ghbot.Options{
		Getenv:   github.Getenv(ghtest.AppToken),
		GitHub:   ghclient.Options{Pacer: ghclient.NoPacing{}},
		Models:   func(string) (llm.LLM, error) { return model, nil },
		CacheDir: t.TempDir(),
		Notifier: reviewkit.NotifierFunc(func(_ context.Context, event reviewkit.Event) error {
			if event.Kind == reviewkit.EventReport {
				close(done)
			}
			return nil
		}),
	})
	require.NoError(t, err)
	handler, err := newWebhook(b, "the secret")
	require.NoError(t, err)
	deliver := func(secret string) int {
		// As with a real server, the request's context ends with the answer.
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		request, err := github.LastDelivery("issue_comment").Request(ctx, ghtest.Webhook{URL: "/", Secret: secret})
		require.NoError(t, err)
		response := httptest.NewRecorder()
		handler.ServeHTTP(response, request)
		return response.Code
	}

	require.Equal(t, http.StatusUnauthorized, deliver("another secret"))
	require.Equal(t, http.StatusAccepted, deliver("the secret"))
	<-done
	require.Contains(t, pull.Comments()[1].Body, "Add a cart")
	require.Contains(t, llmtest.Prompt(model.Requests()[0]), "Shoppers can collect items.")
}
