package server

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
)

func TestAHostIsServedIfItHasASecretAndRefusedIfHalfSetUp(t *testing.T) {
	const gitHub, gitea = "GITHUB_TOKEN GITHUB_WEBHOOK_SECRET ", "GITEA_SERVER_URL GITEA_TOKEN GITEA_WEBHOOK_SECRET "
	for names, want := range map[string]string{
		gitHub:                  "^github$",
		gitHub + "GITLAB_TOKEN": "^github$",
		gitea + "GH_TOKEN":      "^gitea$",
		gitHub + gitea + "GITLAB_TOKEN GITLAB_WEBHOOK_SECRET": "^github gitea gitlab$",
		"":                                      "no code host is set up",
		"GITLAB_TOKEN":                          "GITLAB_WEBHOOK_SECRET is not set",
		gitHub + "GITEA_SERVER_URL GITEA_TOKEN": "^github$",
		gitHub + "GITLAB_WEBHOOK_SECRET":        "GitLab is not set up.*GITLAB_TOKEN",
		"GITEA_TOKEN GITEA_WEBHOOK_SECRET":      "Gitea is not set up.*GITEA_SERVER_URL",
	} {
		env := map[string]string{}
		for name := range strings.FieldsSeq(names) {
			if env[name] = "dummy-" + name; strings.HasSuffix(name, "_URL") {
				env[name] = "https://git.example"
			}
		}
		getenv := func(name string) string { return env[name] }
		served, err := connectHosts(t.Context(), getenv, func(hosts.Host) hosts.Options { return hosts.Options{} }, slog.New(slog.DiscardHandler))
		var got []string
		for _, host := range served {
			got = append(got, host.Key)
		}
		if err != nil {
			got = append(got, err.Error())
		}
		assert.Regexp(t, want, strings.Join(got, " "), names)
		for name, value := range env {
			if !strings.HasSuffix(name, "_URL") {
				assert.Contains(t, hosts.Secrets(getenv), value)
			}
		}
	}
}

func TestATaskStaysWithItsHostAsHostsComeAndGo(t *testing.T) {
	if testing.Short() {
		t.Skip("starts two servers")
	}
	t.Parallel()
	s := newSite(t, "")
	pull := s.openPull()
	c := s.start("REVIEWKIT_WORKERS=0", "GITEA_SERVER_URL="+s.github.URL, "GITEA_TOKEN=dummy-gitea-token", "GITEA_WEBHOOK_SECRET=dummy-gitea-secret")
	for _, host := range []string{"", "gitea"} {
		status, body := c.call(http.MethodPost, "/api/tasks", `{"host": "`+host+`", "repo": "acme/shop", "itemNumber": 1, "taskType": "review"}`)
		require.Equal(t, http.StatusAccepted, status, body)
	}
	// Gitea sends GitHub's headers beside its own.
	req, err := s.comment(pull, "Hello").Request(t.Context(), ghtest.Webhook{URL: c.url + "/webhook", Secret: secret})
	require.NoError(t, err)
	req.Header.Set("X-Gitea-Event", "issue_comment")
	status, _ := send(req)
	assert.Equal(t, http.StatusUnauthorized, status)
	c.kill()

	messages := make(chan string, 10)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		messages <- string(body)
	}))
	t.Cleanup(slack.Close)
	c = s.start("GITLAB_SERVER_URL="+s.github.URL, "GITLAB_TOKEN=dummy-gitlab-token", "GITLAB_WEBHOOK_SECRET=dummy-gitlab-secret", "SLACK_WEBHOOK_URL="+slack.URL+"/hook")
	c.settle()
	byHost := map[string]bot.Task{}
	for _, task := range c.tasks() {
		byHost[task.Host] = task
	}
	assert.Equal(t, bot.TaskCompleted, byHost["github"].Status)
	assert.Equal(t, bot.TaskFailed, byHost["gitea"].Status)
	assert.Contains(t, byHost["gitea"].Error, "not set up for Gitea: set GITEA_WEBHOOK_SECRET")
	assert.Len(t, pull.Threads(), 1)
	await(t, func() bool { return len(messages) > 0 })
	assert.Contains(t, <-messages, "Review of acme/shop#1 on GitHub")
}
