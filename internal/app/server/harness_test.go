package server

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

const (
	asServer = "REVIEWKIT_TEST_AS_SERVER"
	secret   = "dummy-webhook-secret"
	token    = "dummy-api-token"
	risky    = "each := total / len(items)\n"
	patience = 3 * time.Minute
)

// TestMain lets a test start this binary as the server, to signal and kill it.
func TestMain(m *testing.M) {
	if os.Getenv(asServer) != "" {
		os.Exit(run(ghclient.NoPacing{}))
	}
	os.Exit(m.Run())
}

// site is a fake GitHub and a scripted model, with a database for the servers that use them.
type site struct {
	tb     testing.TB
	github *ghtest.Server
	repo   *ghtest.Repo
	env    []string

	mu sync.Mutex
	// thinking, if set, runs ahead of each of the model's answers.
	thinking func(ctx context.Context)
	// outage, if set, is the model's answer to everything.
	outage error
	// database is its URL or path.
	database string
}

func newSite(tb testing.TB, database string) *site {
	tb.Helper()
	s := &site{tb: tb}
	var err error
	s.github, err = ghtest.NewServer(ghtest.Options{})
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, s.github.Close()) })
	require.NoError(tb, s.github.AddUser("alice", ghtest.Write))
	s.repo, err = s.github.AddRepo("acme/shop", "")
	require.NoError(tb, err)
	s.push("main", ".github/pr-review.json", `{"effort": "fast", "verifier": {"enabled": false}, "access": {"runsPerHour": 100000}}`)

	model := llmtest.NewServer(answerer(s.answer), llmtest.ServerOptions{})
	tb.Cleanup(model.Close)
	if database == "" {
		database = filepath.Join(tb.TempDir(), "tasks.db")
	}
	s.database = database
	s.env = slices.Concat(s.github.Environ(""), serverEnv(tb, database, model.URL), []string{"GITHUB_WEBHOOK_SECRET=" + secret})
	return s
}

// serverEnv is all that a server needs but its code host.
func serverEnv(tb testing.TB, database, modelURL string) []string {
	tb.Helper()
	return []string{
		asServer + "=1", "PATH=" + os.Getenv("PATH"), "HOME=" + tb.TempDir(), "TMPDIR=" + tb.TempDir(),
		"REVIEWKIT_CACHE_DIR=" + tb.TempDir(), "REVIEWKIT_LISTEN=127.0.0.1:0", "REVIEWKIT_DATABASE_URL=" + database,
		"REVIEWKIT_API_TOKEN=" + token, "REVIEWKIT_MODEL=openai/mock", "OPENAI_BASE_URL=" + modelURL + "/v1",
	}
}

type answerer llmtest.Script

func (a answerer) Generate(ctx context.Context, req llm.Request) (llm.Response, error) {
	return llmtest.New(a).Generate(ctx, req)
}

func (s *site) think(thinking func(context.Context)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.thinking = thinking
}

func (s *site) answer(ctx context.Context, req llm.Request) (llm.Response, error) {
	s.mu.Lock()
	thinking, outage := s.thinking, s.outage
	s.mu.Unlock()
	if outage != nil {
		return llm.Response{}, outage
	}
	if thinking != nil {
		thinking(ctx)
	}
	switch {
	case llmtest.Offers(req, "submit_results"):
		return llmtest.Text(`{"results": []}`), nil
	case llmtest.Offers(req, "submit_findings"):
		return llmtest.Text(`{"findings": [{"path": "a.go", "quote": "total / len(items)", "title": "Division by zero"}]}`), nil
	}
	return llmtest.Text("Because."), nil
}

func (s *site) push(branch, path, content string) {
	s.tb.Helper()
	_, err := s.repo.Commit(ghtest.Commit{Author: "alice", Branch: branch, Files: map[string]string{path: content}})
	require.NoError(s.tb, err)
}

func (s *site) openPull() *ghtest.Pull {
	s.tb.Helper()
	branch := fmt.Sprint("work", len(s.repo.Pulls()))
	s.push(branch, "a.go", "// "+branch+"\n"+risky)
	pull, err := s.repo.OpenPull(ghtest.NewPull{Author: "alice", Head: branch})
	require.NoError(s.tb, err)
	return pull
}

// comment returns the delivery of a new comment.
func (s *site) comment(pull *ghtest.Pull, body string) ghtest.Delivery {
	s.tb.Helper()
	_, err := pull.Comment("alice", body)
	require.NoError(s.tb, err)
	return s.github.LastDelivery("issue_comment")
}

// server is one copy, in a process of its own.
type server struct {
	tb   testing.TB
	url  string
	cmd  *exec.Cmd
	done chan struct{}

	mu  sync.Mutex
	log strings.Builder
}

// start returns once the server listens, or has exited.
func (s *site) start(env ...string) *server {
	s.tb.Helper()
	c := &server{tb: s.tb, cmd: exec.CommandContext(s.tb.Context(), os.Args[0]), done: make(chan struct{})}
	c.cmd.Env = slices.Concat(s.env, env)
	stderr, err := c.cmd.StderrPipe()
	require.NoError(s.tb, err)
	require.NoError(s.tb, c.cmd.Start())
	address := make(chan string, 1)
	go func() {
		defer close(c.done)
		for lines := bufio.NewScanner(stderr); lines.Scan(); {
			var entry struct{ Msg, Address string }
			if json.Unmarshal(lines.Bytes(), &entry) == nil && entry.Msg == "listening" {
				address <- entry.Address
			}
			c.mu.Lock()
			c.log.WriteString(lines.Text() + "\n")
			c.mu.Unlock()
		}
		_ = c.cmd.Wait() // Tests read the exit code.
	}()
	s.tb.Cleanup(func() {
		c.kill()
		require.NotContains(s.tb, c.logs(), "DATA RACE")
		if logs := c.logs(); s.tb.Failed() {
			s.tb.Log(logs[max(len(logs)-3000, 0):])
		}
	})
	select {
	case listening := <-address:
		c.url = "http://" + listening
	case <-c.done:
	}
	return c
}

func (c *server) kill() {
	_ = c.cmd.Process.Kill() // It may have ended.
	<-c.done
}

func (c *server) logs() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.log.String()
}

// deliver returns the status of the answer, or 0 if there was none.
func (c *server) deliver(delivery ghtest.Delivery) int {
	req, err := delivery.Request(c.tb.Context(), ghtest.Webhook{URL: c.url + "/webhook", Secret: secret})
	if err != nil {
		return 0
	}
	status, _ := send(req)
	return status
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}, Timeout: patience}

func send(req *http.Request) (status int, body string) {
	resp, err := client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	content, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(content)
}

func (c *server) call(method, path, body string) (int, string) {
	req, err := http.NewRequestWithContext(c.tb.Context(), method, c.url+path, strings.NewReader(body))
	require.NoError(c.tb, err)
	req.Header.Set("Authorization", "Bearer "+token)
	req.Header.Set("Content-Type", "application/json")
	return send(req)
}

func (c *server) tasks() []bot.Task {
	var all []bot.Task
	for page := (bot.TaskPage{}); ; {
		status, body := c.call(http.MethodGet, "/api/tasks?after="+page.Next, "")
		require.Equal(c.tb, http.StatusOK, status, body)
		page = bot.TaskPage{}
		require.NoError(c.tb, json.Unmarshal([]byte(body), &page))
		if all = append(all, page.Tasks...); page.Next == "" {
			return all
		}
	}
}

// metric returns the value of the line that starts with name.
func (c *server) metric(name string) (value float64) {
	_, body := c.call(http.MethodGet, "/metrics", "")
	_, rest, found := strings.Cut(body, "\n"+name+" ")
	require.True(c.tb, found, "no %s in %s", name, body)
	_, err := fmt.Sscan(rest, &value)
	require.NoError(c.tb, err)
	return value
}

// settle waits until no delivery or task is left.
func (c *server) settle() {
	c.tb.Helper()
	await(c.tb, func() bool { return c.unfinished() == 0 })
}

func (c *server) unfinished() (left float64) {
	for _, state := range []string{"delivered", "queued", "running", "queued"} {
		left += c.metric(`reviewkit_queue_depth{state="` + state + `"}`)
	}
	return left
}

func await(tb testing.TB, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(patience); !done(); time.Sleep(100 * time.Millisecond) {
		require.True(tb, time.Now().Before(deadline), "still waiting after %s", patience)
	}
}

// said returns the visible text of the bot's top-level comments.
func said(pull *ghtest.Pull) []string {
	var texts []string
	for _, comment := range pull.Comments() {
		if _, text, marked := strings.Cut(comment.Body, "-comment -->\n"); marked {
			texts = append(texts, text)
		}
	}
	return texts
}
