package server

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/workspace/sandbox"
)

// TestAPullRequestsLife takes one pull request through a review, a reply, a push, a check
// and a resolve, by the host's webhooks. The server is killed while it publishes.
func TestAPullRequestsLife(t *testing.T) {
	if testing.Short() {
		t.Skip("waits for a killed server's lease")
	}
	if err := sandbox.Probe(t.Context(), sandbox.Options{}); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), err)
		t.Skip(err)
	}
	t.Parallel()
	for name, on := range map[string]func(*testing.T) storyHost{"Gitea": onGitea, "GitLab": onGitLab} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var killed atomic.Bool
			s := newStory(t, on(t), func(body string) bool { return strings.Contains(body, "v1 finding") && !killed.Swap(true) })
			s.tell()
			assert.Equal(t, 1, s.restarts)
		})
	}
}

// story is a server between two proxies. One gives the host's webhooks an address that
// outlasts a restart. The other can kill the server between a write and the host's reply.
type story struct {
	*testing.T
	host     storyHost
	site     *site
	server   atomic.Pointer[server]
	restarts int
	git      *gittest.Repo
	pr       reviewkit.Conversation
}

// newStory kills the server after each write whose body is fatal.
func newStory(t *testing.T, host storyHost, fatal func(body string) bool) *story {
	t.Helper()
	s := &story{T: t, host: host, git: gittest.New(t)}
	toHost := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The host refuses one that was cut off.
		r.Body = io.NopCloser(bytes.NewReader(body))
		forward(w, r, host.url, func() {
			if r.Method != http.MethodGet && !strings.HasSuffix(r.URL.Path, "/git-upload-pack") && fatal(string(body)) {
				s.server.Load().kill()
			}
		})
	}))
	t.Cleanup(toHost.Close)
	toServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { forward(w, r, s.server.Load().url, func() {}) }))
	t.Cleanup(toServer.Close)
	model := llmtest.NewServer(answerer(storyModel), llmtest.ServerOptions{})
	t.Cleanup(model.Close)

	operator := filepath.Join(t.TempDir(), "operator.json")
	require.NoError(t, os.WriteFile(operator, []byte(`{"allowResolve": true}`), 0o600))
	s.site = &site{tb: t, database: filepath.Join(t.TempDir(), "tasks.db")}
	s.site.env = append(serverEnv(t, s.site.database, model.URL), "REVIEWKIT_OPERATOR_CONFIG="+operator,
		host.prefix+"_SERVER_URL="+toHost.URL, host.prefix+"_TOKEN="+host.botToken, host.prefix+"_WEBHOOK_SECRET="+secret)
	s.start()

	s.git.Git("pull", "--quiet", host.gitURL, "main")
	s.git.Write(host.configPath, `{"effort": "fast", "resolution": {"trigger": "all-pushes"}, "verdict": {"approve": true, "requestChanges": true},
		"resolve": {"ciTimeout": "0s", "checks": [{"run": "sh -n backup.sh"}]}}`)
	s.push("main", "Back up the database", script(`pg_dump shop >"$file"`, wrongName.Quote))
	host.hook(toServer.URL + "/webhook")
	return s
}

// forward calls answered once the target has answered, and before the caller hears of it.
func forward(w http.ResponseWriter, r *http.Request, target string, answered func()) {
	address, _ := url.Parse(target)
	proxy := httputil.ReverseProxy{
		Rewrite:        func(r *httputil.ProxyRequest) { r.SetURL(address) },
		ModifyResponse: func(*http.Response) error { answered(); return nil },
		ErrorHandler:   func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	proxy.ServeHTTP(w, r)
}

func (s *story) start() {
	started := s.site.start()
	require.NotEmpty(s, started.url, started.logs())
	s.server.Store(started)
}

func (s *story) push(branch, message, content string) string {
	s.git.Write(scriptPath, content)
	commit := s.git.Commit(message)
	s.git.Git("push", "--quiet", s.host.gitURL, "HEAD:refs/heads/"+branch)
	return commit
}

// finish waits for the nth task of a kind and all others to complete, and restarts a server that was killed.
func (s *story) finish(step string, kind bot.JobKind, nth int) {
	s.Helper()
	await(s, func() bool {
		c := s.server.Load()
		select {
		case <-c.done:
			s.restarts++
			s.start()
			return false
		default:
		}
		var page bot.TaskPage
		if _, body := c.call(http.MethodGet, "/api/tasks", ""); json.Unmarshal([]byte(body), &page) != nil {
			return false
		}
		count := 0
		for _, task := range page.Tasks {
			if !task.Status.Ended() {
				return false
			}
			require.Equal(s, bot.TaskCompleted, task.Status, "%s: %s", task.Kind, task.Error)
			if task.Kind == kind {
				count++
			}
		}
		return count >= nth
	})
	s.host.look(s.pr, step)
}

func (s *story) tell() {
	head := s.push("compress", "Compress backups, and keep a week of them", script(hiddenFailure.Quote, deletesAll.Quote, wrongName.Quote))
	s.pr = s.host.open("compress", "Compress backups, and keep a week of them", "The backup disk is nearly full.")
	s.finish("1-review", bot.JobReview, 1)
	s.expect(head, reviewkit.CheckFailed, []fault{deletesAll, hiddenFailure, wrongName}, nil)
	suggestion := map[string]string{"GITEA": "lines 6–7:\n\n```\n", "GITLAB": "```suggestion:-1+0\n"}[s.host.prefix] + hiddenFailure.Suggestion
	assert.Contains(s, s.thread(hiddenFailure).Comments[0].Body, suggestion)
	assert.Equal(s, wrongName.Line, s.thread(wrongName).Line)

	s.host.reply(s.pr, s.thread(hiddenFailure), question)
	s.finish("2-reply", bot.JobReply, 1)
	if said := s.thread(hiddenFailure).Comments; reviewkit.TraitsOf(s.host.reader).RepliesApart {
		assert.Contains(s, said[len(said)-1].Body, "> Re: ["+question+"]("+said[1].URL+")")
	}

	head = s.push("compress", "Delete only backups", script(hiddenFailure.Quote, wrongUnit.Quote, wrongName.Quote))
	s.finish("3-push", bot.JobReview, 2)
	s.expect(head, reviewkit.CheckFailed, []fault{hiddenFailure, wrongName, wrongUnit}, []fault{deletesAll})

	s.host.comment(s.pr, "@reviewkit check")
	s.finish("4-check", bot.JobCheck, 1)
	s.expect(head, reviewkit.CheckFailed, []fault{hiddenFailure, wrongName, wrongUnit}, []fault{deletesAll})

	s.host.comment(s.pr, "@reviewkit resolve")
	s.finish("5-resolve", bot.JobReview, 3) // The bot's push is reviewed like any other.
	s.host.comment(s.pr, "@reviewkit "+howToClose)
	s.finish("6-question", bot.JobQuestion, 1)
	s.git.Git("pull", "--quiet", "--ff-only", s.host.gitURL, "compress")
	assert.Equal(s, head, s.git.Git("rev-parse", "HEAD~"), "the bot pushed one commit")
	assert.Equal(s, script(hiddenFailure.fix, wrongUnit.fix, wrongName.fix), s.git.Git("show", "HEAD:"+scriptPath)+"\n")
	s.expect(s.git.Git("rev-parse", "HEAD"), reviewkit.CheckPassed, nil, []fault{deletesAll, hiddenFailure, wrongName, wrongUnit})

	const addressed = "has been addressed"
	for f, replies := range map[fault][]string{hiddenFailure: {question, explanation, addressed}, deletesAll: {addressed}, wrongName: {addressed}, wrongUnit: {addressed}} {
		s.holds(s.thread(f).Comments[1:], replies...)
	}
	comments, err := s.host.reader.Comments(s.Context(), reviewkit.ConversationRequest{Conversation: s.pr})
	require.NoError(s, err)
	s.holds(comments, "### reviewkit", "@reviewkit check", "Checked 3 findings", "@reviewkit resolve", "I pushed the fixes", "pushed 1 commit", howToClose, "close")
}

// holds checks that there is one comment for each text, in that order.
func (s *story) holds(comments []reviewkit.Comment, texts ...string) {
	s.Helper()
	if assert.Len(s, comments, len(texts)) {
		for i, text := range texts {
			assert.Contains(s, comments[i].Body, text)
		}
	}
}

func (s *story) threads() []reviewkit.Thread {
	threads, err := s.host.reader.Threads(s.Context(), reviewkit.ConversationRequest{Conversation: s.pr})
	require.NoError(s, err)
	return threads
}

// thread returns the one thread about a fault.
func (s *story) thread(f fault) reviewkit.Thread {
	s.Helper()
	found := slices.DeleteFunc(s.threads(), func(thread reviewkit.Thread) bool { return !strings.Contains(thread.Comments[0].Body, f.Title) })
	require.Len(s, found, 1, f.Title)
	return found[0]
}

// expect checks the status on the head and each finding's state, and that no write was made twice.
func (s *story) expect(head string, state reviewkit.CheckState, open, fixed []fault) {
	s.Helper()
	runs, err := s.host.reader.CIRuns(s.Context(), reviewkit.CIRequest{Repo: s.pr.Repo, Commit: head})
	require.NoError(s, err)
	if assert.Len(s, runs, 1) {
		assert.Equal(s, state, runs[0].State)
	}
	request := reviewkit.ConversationRequest{Conversation: s.pr}
	comments, err := s.host.reader.Comments(s.Context(), request)
	require.NoError(s, err)
	reviews, err := s.host.reader.Reviews(s.Context(), request)
	require.NoError(s, err)
	at := slices.IndexFunc(comments, func(c reviewkit.Comment) bool { return strings.Contains(c.Body, "### reviewkit") })
	require.GreaterOrEqual(s, at, 0, "there is no summary")
	assert.Len(s, s.threads(), len(open)+len(fixed))
	for _, f := range slices.Concat(open, fixed) {
		label, isFixed := `(Critical|Important|Suggestion)`, slices.Contains(fixed, f)
		if isFixed {
			label = `Fixed in \w{7}`
		}
		assert.Regexp(s, label+`: \[`+f.Title, comments[at].Body)
		thread, resolves := s.thread(f), !reviewkit.TraitsOf(s.host.reader).CannotResolve
		assert.Equal(s, isFixed && resolves, thread.Resolved, f.Title)
		assert.Equal(s, isFixed && !resolves, strings.Contains(thread.Comments[0].Body, "~~"+f.Title+"~~"), f.Title)
	}
	for _, review := range reviews {
		comments = append(comments, review.Comment)
	}
	seen := map[string]bool{}
	for _, comment := range comments {
		if words := strings.Fields(comment.Body); comment.Mine && len(words) > 3 {
			key := words[2] + " " + words[3]
			assert.False(s, seen[key], "%s was posted twice", key)
			seen[key] = true
		}
	}
}
