//go:build unix

package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

func TestBadSettingsAreRefusedWithTheirName(t *testing.T) {
	t.Parallel()
	s := newSite(t, "")
	for _, setting := range []string{"GITHUB_WEBHOOK_SECRET=", "REVIEWKIT_WORKERS=many", "NOTION_TOKEN=dummy-notion-token"} {
		c := s.start(setting)
		require.Empty(t, c.url)
		assert.Equal(t, 2, c.cmd.ProcessState.ExitCode())
		name, _, _ := strings.Cut(setting, "=")
		assert.Contains(t, c.logs(), name)
		assert.NotContains(t, c.logs(), "dummy")
	}
}

func TestWebhooksAndTheAPILeadToReviews(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	s := newSite(t, "")
	c := s.start()
	require.NoError(t, s.github.SetWebhook(ghtest.Webhook{URL: c.url + "/webhook", Secret: secret, Form: true}))
	pull := s.openPull()
	await(t, func() bool { return len(said(pull)) == 1 })
	assert.Len(t, pull.Threads(), 1)

	forged, err := s.comment(pull, "Hello").Request(t.Context(), ghtest.Webhook{URL: c.url + "/webhook", Secret: "wrong"})
	require.NoError(t, err)
	status, _ := send(forged)
	assert.Equal(t, http.StatusUnauthorized, status)

	status, body := c.call(http.MethodPost, "/api/tasks", fmt.Sprintf(`{"repoId": %d, "itemNumber": %d, "taskType": "review"}`, s.repo.ID, pull.Number))
	require.Equal(t, http.StatusAccepted, status, body)
	var task bot.Task
	require.NoError(t, json.Unmarshal([]byte(body), &task))
	_, events := c.call(http.MethodGet, "/api/tasks/"+task.ID+"/events", "")
	assert.Contains(t, events, `"completed"`)
	_, body = c.call(http.MethodGet, "/api/tasks/"+task.ID, "")
	assert.Contains(t, body, "Division by zero")

	c.settle()
	assert.Len(t, pull.Threads(), 1)
	assert.Positive(t, c.metric(`reviewkit_tokens_total{kind="input"}`))
	assert.Positive(t, c.metric(`reviewkit_unpriced_tasks_total`))
	assert.Zero(t, c.metric(`reviewkit_cost_dollars_total`))
	assert.Positive(t, c.metric(`reviewkit_github_quota_remaining{resource="core"}`))
	assert.Contains(t, c.logs(), `"repo":"acme/shop"`)
}

func TestAFailedTaskIsLoggedAsAnErrorAndReportedOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a server")
	}
	t.Parallel()
	s := newSite(t, "")
	c := s.start()
	status, body := c.call(http.MethodPost, "/api/tasks", `{"repo": "acme/shop", "itemNumber": 99, "taskType": "review"}`)
	require.Equal(t, http.StatusAccepted, status, body)

	await(t, func() bool { return strings.Contains(c.logs(), "the task ended") })
	assert.Regexp(t, `"level":"ERROR","msg":"the task ended".*"pr":99`, c.logs())

	// This takes long enough for the failed task to have had its last word.
	c.deliver(s.comment(s.openPull(), "@reviewkit why?"))
	c.settle()
	assert.Equal(t, 1, strings.Count(c.logs(), "The review did not finish"))
}

func TestAPushAfterAResolveWasAskedForGetsNoCI(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a server and runs a resolve")
	}
	t.Parallel()
	s := newSite(t, "")
	s.push("main", ".github/pr-review.json", `{"resolve": {"allowUnchecked": true}}`)
	fork, err := s.repo.Fork("guest")
	require.NoError(t, err)
	push := func(content string) {
		_, err := fork.Commit(ghtest.Commit{Author: "guest", Branch: "work", Files: map[string]string{"b.go": content}})
		require.NoError(t, err)
	}
	push("seen()\n")
	pull, err := s.repo.OpenPull(ghtest.NewPull{Author: "guest", Head: "work", Fork: fork})
	require.NoError(t, err)
	s.comment(pull, "Please rename this.")
	paused := s.start("REVIEWKIT_WORKERS=0")
	status, body := paused.call(http.MethodPost, "/api/tasks", `{"repo": "acme/shop", "itemNumber": 1, "taskType": "resolve"}`)
	require.Equal(t, http.StatusAccepted, status, body)
	paused.kill()
	push("unseen()\n")
	// With the fork gone, only a new pull request could take the fixes.
	fork.Delete()

	c := s.start("REVIEWKIT_SANDBOX=none")
	c.settle()
	assert.Contains(t, c.tasks()[0].Error, "newer than the request")
	assert.Len(t, s.repo.Pulls(), 1)
}

func TestDeliveriesMissedWhileDownAreAskedFor(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a server")
	}
	t.Parallel()
	s := newSite(t, "")
	first := s.start()
	require.NoError(t, s.github.SetWebhook(ghtest.Webhook{URL: first.url + "/webhook", Secret: secret}))
	first.kill()
	pull := s.openPull()
	require.NoError(t, s.github.WaitForDeliveries(t.Context()))

	s.start("REVIEWKIT_LISTEN=" + strings.TrimPrefix(first.url, "http://"))
	await(t, func() bool { return len(pull.Threads()) == 1 })
}

func TestSIGTERMLetsRunningWorkFinish(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a server and sends it a signal")
	}
	t.Parallel()
	s := newSite(t, "")
	c, pull := s.start(), s.openPull()
	s.think(func(context.Context) {
		_ = c.cmd.Process.Signal(syscall.SIGTERM) // If this fails, so does the wait.
		await(t, func() bool { return strings.Contains(c.logs(), "draining") })
	})
	require.Equal(t, http.StatusAccepted, c.deliver(s.comment(pull, "@reviewkit why?")))
	<-c.done

	assert.Zero(t, c.cmd.ProcessState.ExitCode())
	assert.Equal(t, []string{"Because."}, said(pull))
}

func TestLessonsAreKeptInTheDatabase(t *testing.T) {
	if testing.Short() {
		t.Skip("starts a server")
	}
	t.Parallel()
	s := newSite(t, "")
	c, pull := s.start(), s.openPull()
	for _, request := range []string{"remember carts are never empty", "remember"} {
		require.Equal(t, http.StatusAccepted, c.deliver(s.comment(pull, "@reviewkit "+request)))
	}
	await(t, func() bool { return strings.Contains(strings.Join(said(pull), ""), "Decided earlier") })
	assert.Len(t, said(pull), 2, "no comment holds the lesson")
}
