package ghclient_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/kittest"
)

func (h *hub) fixture() kittest.Fixture {
	require.NoError(h.t, h.AddUser("rita", ghtest.Read))
	require.NoError(h.t, h.AddUser("otto", ghtest.None))
	return kittest.Fixture{
		Forge: h.client(asApp), Repo: h.repo.FullName, Branch: "main",
		Writer: "alice", Reader: "rita", Outsider: "otto", AsWriter: h.client("token-alice"),
		Commit: func(t *testing.T, branch string, write map[string]string, remove ...string) string {
			sha, err := h.repo.Commit(ghtest.Commit{Author: "alice", Branch: branch, Files: write, Delete: remove})
			require.NoError(t, err)
			return sha
		},
		OpenPullRequest: func(t *testing.T, branch, title, description string) int {
			pull, err := h.repo.OpenPull(ghtest.NewPull{Author: "alice", Head: branch, Title: title, Body: description})
			require.NoError(t, err)
			return pull.Number
		},
		OpenIssue: func(t *testing.T, title, description string) int {
			issue, err := h.repo.OpenIssue("alice", title, description)
			require.NoError(t, err)
			return issue.Number
		},
	}
}

func TestClientIsAForge(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	kittest.TestForge(t, newHub(t).fixture())
}

func TestClientIsAFixHost(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	kittest.TestFixHost(t, newHub(t).fixture())
}

func TestReadWebhookIsAWebhookReader(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	h := newHub(t)
	request := func(t *testing.T, delivery ghtest.Delivery, secret string) *http.Request {
		r, err := delivery.Request(t.Context(), ghtest.Webhook{URL: "http://bot.example/webhook", Secret: secret})
		require.NoError(t, err)
		return r
	}
	sent := 0
	kittest.TestWebhookReader(t, kittest.Webhooks{
		Read: ghclient.ReadWebhook,
		Request: func(t *testing.T, id, event string, payload []byte, secret string) *http.Request {
			return request(t, ghtest.Delivery{ID: id, Event: event, Payload: payload}, secret)
		},
		Event: "pull_request", Payload: h.LastDelivery("pull_request").Payload,
		Fixture: h.fixture(), Secret: "secret",
		Deliveries: func(t *testing.T) (requests []*http.Request) {
			for _, delivery := range h.Deliveries()[sent:] {
				requests = append(requests, request(t, delivery, "secret"))
			}
			sent += len(requests)
			return requests
		},
	})
}
