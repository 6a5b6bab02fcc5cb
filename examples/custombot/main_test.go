package main

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func TestSuggestsATitle(t *testing.T) {
	github, err := ghtest.NewServer(ghtest.Options{})
	require.NoError(t, err)
	defer func() { require.NoError(t, github.Close()) }()
	require.NoError(t, github.AddUser("alice", ghtest.Write))
	repo, err := github.AddRepo("acme/shop", "")
	require.NoError(t, err)
	for _, branch := range []string{"main", "cart"} {
		_, err = repo.Commit(ghtest.Commit{Branch: branch, Message: "Add " + branch, Files: map[string]string{branch + ".go": "package shop\n"}})
		require.NoError(t, err)
	}
	pull, err := repo.OpenPull(ghtest.NewPull{Author: "alice", Head: "cart", Body: "Shoppers can collect items."})
	require.NoError(t, err)
	_, err = pull.Comment("alice", "@reviewkit title")
	require.NoError(t, err)

	model, done := llmtest.New(llmtest.Sequence(llmtest.Text("Add a cart"))), make(chan struct{})
	b, err := ghbot.New(ghbot.Options{
		Getenv: github.Getenv(ghtest.AppToken), GitHub: ghclient.Options{Pacer: ghclient.NoPacing{}}, CacheDir: t.TempDir(),
		Models:   func(string) (llm.LLM, error) { return model, nil },
		Commands: []bot.Command{titleCommand()},
		Notifier: reviewkit.NotifierFunc(func(_ context.Context, event reviewkit.Event) error {
			if event.Kind == reviewkit.EventReport {
				close(done)
			}
			return nil
		}),
	})
	require.NoError(t, err)
	deliver := func(secret string) int {
		// As with a real server, the request's context ends with the answer.
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		request, err := github.LastDelivery("issue_comment").Request(ctx, ghtest.Webhook{URL: "/", Secret: secret})
		require.NoError(t, err)
		response := httptest.NewRecorder()
		webhooks(b, "the secret")(response, request)
		return response.Code
	}

	require.Equal(t, http.StatusBadRequest, deliver("another secret"))
	require.Equal(t, http.StatusAccepted, deliver("the secret"))
	<-done
	require.Contains(t, pull.Comments()[1].Body, "Add a cart")
	require.Contains(t, llmtest.Prompt(model.Requests()[0]), "Shoppers can collect items.")
}
