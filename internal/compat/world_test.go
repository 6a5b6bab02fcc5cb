package compat_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/bot/httpapi"
	"github.com/reviewkit/reviewkit/bot/tasks"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/app/cli"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

const (
	pullRef       = "acme/shop#1"
	branch        = "work"
	apiToken      = "CANARY-api"
	webhookSecret = "CANARY-webhook"
	// forEver keeps the ended tasks of an old database from being pruned.
	forEver = 200 * 365 * 24 * time.Hour
)

// world is a fake GitHub with one repository, and the product as an App there.
type world struct {
	t      *testing.T
	github *ghtest.Server
	repo   *ghtest.Repo
	pull   *ghtest.Pull
	model  *model
	env    map[string]string
	bot    *ghbot.Bot
	// reuseReviews is that of [cli.Env].
	reuseReviews bool
}

// newWorld starts with the branches of the repository in dir, or with none.
func newWorld(t *testing.T, dir string) *world {
	t.Helper()
	github, err := ghtest.NewServer(ghtest.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, github.Close()) })
	require.NoError(t, github.AddUser("alice", ghtest.Write))
	require.NoError(t, github.AddUser("guest", ghtest.Read))
	repo, err := github.AddRepo("acme/shop", dir)
	require.NoError(t, err)

	w := &world{t: t, github: github, repo: repo, model: &model{repo: repo, description: firstDescription}}
	provider := llmtest.NewServer(llmtest.New(w.model.answer), llmtest.ServerOptions{})
	t.Cleanup(provider.Close)
	w.env = map[string]string{
		"REVIEWKIT_MODEL": "openai/scripted", "OPENAI_API_KEY": "CANARY-model", "OPENAI_BASE_URL": provider.URL + "/v1",
		"REVIEWKIT_CACHE_DIR": t.TempDir(), "REVIEWKIT_SANDBOX": "none",
	}
	for _, entry := range github.Environ("") {
		name, value, _ := strings.Cut(entry, "=")
		w.env[name] = value
	}
	echo := bot.Command{Name: "echo", Help: "Repeats", Run: func(_ context.Context, call bot.Call) (string, error) { return "Echo: " + call.Args, nil }}
	w.bot, err = ghbot.New(ghbot.Options{
		Getenv: func(name string) string { return w.env[name] }, GitHub: ghclient.Options{Pacer: ghclient.NoPacing{}},
		Operator: &config.Operator{AllowResolve: true}, Commands: []bot.Command{echo},
	})
	require.NoError(t, err)
	return w
}

func (w *world) openPull(description string) {
	w.t.Helper()
	var err error
	w.pull, err = w.repo.OpenPull(ghtest.NewPull{Author: "alice", Head: branch, Title: "Add the prices", Body: description})
	require.NoError(w.t, err)
}

// activity returns the latest webhook of a kind.
func (w *world) activity(event string) reviewkit.Activity {
	w.t.Helper()
	activity, err := ghclient.ParseWebhook(event, w.github.LastDelivery(event).Payload)
	require.NoError(w.t, err)
	return activity
}

// threadOn returns the first thread on a fault's file.
func (w *world) threadOn(f fault) ghtest.Thread {
	w.t.Helper()
	for _, thread := range w.pull.Threads() {
		if thread.Path == f.path() {
			return thread
		}
	}
	require.FailNow(w.t, "no thread", f.path())
	return ghtest.Thread{}
}

// runCLI runs a command with no code host and no model.
func runCLI(t *testing.T, args ...string) []byte {
	t.Helper()
	return (&world{t: t}).run(args...)
}

// run returns what a command printed. It must succeed.
func (w *world) run(args ...string) []byte {
	w.t.Helper()
	var stdout, stderr strings.Builder
	code := cli.Main(w.t.Context(), args, cli.Env{
		Stdout: &stdout, Stderr: &stderr, Pacer: ghclient.NoPacing{}, ReuseReviews: w.reuseReviews,
		Getenv:     func(name string) string { return w.env[name] },
		Columns:    func(io.Writer) int { return 0 },
		SavedToken: func(context.Context, string) (string, error) { return "", errors.New("not logged in") },
	})
	require.Zero(w.t, code, "%v\n%s%s", args, &stdout, &stderr)
	return []byte(stdout.String())
}

// server is the task queue and its API. Its workers have not started.
type server struct {
	*tasks.Queue
	t   *testing.T
	api http.Handler
}

func openServer(t *testing.T, database string) *server {
	t.Helper()
	return openServerWith(t, database, httpapi.Options{ReadWebhook: ghclient.ReadWebhook, WebhookSecret: webhookSecret})
}

func openServerWith(t *testing.T, database string, opts httpapi.Options) *server {
	t.Helper()
	opts.Token = apiToken
	queue, err := tasks.Open(t.Context(), database, tasks.Options{DefaultHost: opts.DefaultHost, Retention: forEver, Poll: 20 * time.Millisecond})
	require.NoError(t, err)
	t.Cleanup(func() { _ = queue.Close() }) // It may be closed already.
	api, err := httpapi.New(queue, opts)
	require.NoError(t, err)
	return &server{Queue: queue, t: t, api: api}
}

// call makes a request, such as "GET /healthz", whose reply must have that status.
func (s *server) call(status int, route, body string) []byte {
	s.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, reply := httptest.NewRequestWithContext(s.t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+apiToken)
	s.api.ServeHTTP(reply, request)
	require.Equal(s.t, status, reply.Code, "%s: %s", route, reply.Body)
	return reply.Body.Bytes()
}

// tasks returns every task with its result, oldest first.
func (s *server) tasks() (all []bot.Task) {
	s.t.Helper()
	page, err := s.List(s.t.Context(), bot.TaskQuery{})
	require.NoError(s.t, err)
	for _, listed := range page.Tasks {
		task, err := s.Get(s.t.Context(), listed.ID)
		require.NoError(s.t, err)
		all = append([]bot.Task{task}, all...)
	}
	return all
}

// drain has worker do all that waits, and stops.
func (s *server) drain(worker tasks.Worker) {
	s.t.Helper()
	require.NoError(s.t, s.Start(s.t.Context(), worker))
	require.Eventually(s.t, func() bool {
		stats, err := s.Stats(s.t.Context())
		return err == nil && stats == tasks.Stats{}
	}, 2*time.Minute, 20*time.Millisecond)
	require.NoError(s.t, s.Stop(s.t.Context()))
}
