package httpapi_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/httpapi"
)

// withHosts serves hosts whose secret is their key. A delivery names its host in the header Sender.
func withHosts(keys ...string) func(*httpapi.Options) {
	return func(o *httpapi.Options) {
		one := *o
		*o = httpapi.Options{
			Token: token, PollInterval: one.PollInterval, DefaultHost: "github",
			SenderOf: func(header http.Header) string { return header.Get("Sender") },
		}
		for _, key := range keys {
			host := httpapi.Host{
				Key: key, ReadWebhook: readDelivery, WebhookSecret: key, FindPullRequest: one.FindPullRequest, AllowRepo: one.AllowRepo,
				FindRepo: func(context.Context, int64) (string, error) { return "acme/on-" + key, nil },
				Stats: func(ctx context.Context, req reviewkit.HistoryRequest) (bot.Stats, error) {
					req.Repo += "-on-" + key
					return one.Stats(ctx, req)
				},
			}
			if key == "gitlab" {
				host.NestedNames, host.Traits = true, reviewkit.Traits{Name: "GitLab", PullRequestSign: "!", PullRequestNoun: "merge request"}
			}
			o.Hosts = append(o.Hosts, host)
		}
	}
}

func TestADeliveryIsCheckedAgainstItsOwnHostsSecretAlone(t *testing.T) {
	opts := options()
	withHosts("github", "gitea")(&opts)
	var stored []string
	handler, err := httpapi.NewWebhook(httpapi.InboxFunc(func(_ context.Context, delivery reviewkit.Delivery) error {
		stored = append(stored, delivery.Activity.Host)
		return nil
	}), opts)
	require.NoError(t, err)
	for _, test := range []struct {
		sender, secret string
		status         int
	}{{"gitea", "gitea", 202}, {"github", "github", 202}, {"github", "gitea", 401}, {"gitea", "github", 401}, {"gitlab", "github", 401}} {
		req := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(`{"host": "gitlab", "deferred": "note"}`))
		req.Header.Set("Sender", test.sender)
		req.Header.Set("Signature", test.secret)
		got := httptest.NewRecorder()
		handler.ServeHTTP(got, req)
		assert.Equal(t, test.status, got.Code, "%+v", test)
	}
	assert.Equal(t, []string{"gitea", "github"}, stored)
}

func TestARequestNamesItsHost(t *testing.T) {
	both, one, neither := serve(t, withHosts("github", "gitlab")), serve(t, withHosts("gitlab")), serve(t, withHosts("gitea", "gitlab"))
	for _, test := range []struct {
		f            *fixture
		fields, want string
	}{
		{both, `"repo": "acme/shop"`, "github acme/shop"},
		{both, `"host": "gitlab", "repo": "acme/web/shop"`, "gitlab acme/web/shop"},
		{both, `"host": "gitlab", "repoId": 1`, "gitlab acme/on-gitlab"},
		{one, `"repoId": 1`, "gitlab acme/on-gitlab"},
		{both, `"repo": "acme/web/shop"`, "repo"},
		{both, `"host": "gitlab", "repo": "acme/../shop"`, "repo"},
		{both, `"host": "gitea", "repo": "acme/shop"`, "host"},
		{neither, `"repo": "acme/shop"`, "host"},
		{serve(t), `"host": "gitea", "repo": "acme/shop"`, "host"},
	} {
		got := test.f.call("POST /api/tasks", `{`+test.fields+`, "itemNumber": 7, "taskType": "review"}`)
		if got.status == http.StatusBadRequest {
			assert.Equal(t, test.want, decode[refusal](t, got.body).Field, test.fields)
			continue
		}
		task := decode[bot.Task](t, got.body)
		assert.Equal(t, test.want, task.Host+" "+task.Repo, test.fields)
	}
	for _, key := range []string{"github", "gitlab"} {
		assert.Contains(t, both.call("GET /api/stats?repo=acme/shop&host="+key, "").body, "acme/shop-on-"+key)
	}
	assert.JSONEq(t, `{"hosts": [{"host": "gitlab", "name": "GitLab", "pullRequestNoun": "merge request", "pullRequestSign": "!"}]}`, one.call("GET /api/hosts", "").body)
}

func TestHostsAreChecked(t *testing.T) {
	for says, edit := range map[string]func(*httpapi.Options){
		"SenderOf":            func(o *httpapi.Options) { o.SenderOf = nil },
		"set it on the hosts": func(o *httpapi.Options) { o.AllowRepo = func(string) bool { return false } },
		"its own":             func(o *httpapi.Options) { o.Hosts[1].Key = "github" },
		"WebhookSecret":       func(o *httpapi.Options) { o.Hosts[1].WebhookSecret = "" },
	} {
		opts := options()
		withHosts("github", "gitea")(&opts)
		edit(&opts)
		_, err := httpapi.New(newQueue(), opts)
		require.ErrorIs(t, err, reviewkit.ErrInvalid)
		assert.ErrorContains(t, err, says)
	}
}
