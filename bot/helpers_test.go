package bot_test

import (
	"context"
	"encoding/json"
	"maps"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

const (
	risky = "each := total / len(items)\n"
	guard = "if len(items) == 0 { return 0 }\n"
)

// forge is a code host in memory.
type forge struct {
	*kittest.ThreadStore
	repo          *kittest.Workspace
	defaultBranch string
	permissionErr error
}

func (f *forge) Issue(_ context.Context, req reviewkit.ConversationRequest) (reviewkit.Issue, error) {
	return reviewkit.Issue{Conversation: req.Conversation, Commit: f.defaultBranch}, nil
}

func (f *forge) ReadFiles(ctx context.Context, req reviewkit.ReadFilesRequest) ([]reviewkit.File, error) {
	return f.repo.Read(ctx, req.ReadRequest)
}

func (f *forge) Permission(ctx context.Context, req reviewkit.PermissionRequest) (reviewkit.Permission, error) {
	if f.permissionErr != nil {
		return "", f.permissionErr
	}
	return f.ThreadStore.Permission(ctx, req)
}

type closable struct{ reviewkit.Workspace }

func (closable) Close() error { return nil }

// stage is a pull request with one fault, by alice, who is a writer.
type stage struct {
	t      *testing.T
	forge  *forge
	pr     reviewkit.PullRequest
	tree   map[string]string
	opts   bot.Options
	model  *llmtest.Model
	events kittest.Notifier
	opened atomic.Int32
}

func newStage(t *testing.T, repoConfig string) *stage {
	t.Helper()
	s := &stage{t: t, forge: &forge{ThreadStore: kittest.NewThreadStore("reviewkit[bot]"), repo: kittest.NewWorkspace()}}
	s.forge.SetPermission("alice", reviewkit.PermissionWrite)
	s.tree = map[string]string{config.Path: repoConfig}
	s.forge.defaultBranch = s.forge.repo.Commit("", "Start", s.tree)
	s.pr = reviewkit.PullRequest{
		Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 7}, Title: "Split the bill", Author: reviewkit.User{Login: "alice"},
		BaseBranch: "main", Change: reviewkit.Change{Base: s.forge.defaultBranch, Head: s.forge.defaultBranch},
	}
	s.push(map[string]string{"a.go": risky})
	s.model = llmtest.New(script)
	s.opts = bot.Options{
		Open: func(context.Context, bot.Source) (bot.Workspace, error) {
			s.opened.Add(1)
			return closable{s.forge.repo}, nil
		},
		Models:   func(string) (llm.LLM, error) { return s.model, nil },
		Notifier: &s.events,
	}
	return s
}

func script(_ context.Context, req llm.Request) (llm.Response, error) {
	switch {
	case req.Agent == "mention":
		return llmtest.Text("Because."), nil
	case req.Agent == "verifier":
		return llmtest.Text(`{"verdicts": [{"id": 1, "keep": true}]}`), nil
	case req.Agent == "resolution":
		return llmtest.Text(`{"results": [{"id": 1, "status": "FIXED", "evidence": "` + strings.TrimSpace(guard) + `"}]}`), nil
	case req.Agent == "correctness" && strings.Contains(llmtest.Prompt(req), "+1 "+risky):
		return llmtest.Text(`{"findings": [{"path": "a.go", "quote": "total / len(items)", "title": "Division by zero"}]}`), nil
	}
	return llmtest.Text(`{"findings": []}`), nil
}

func (s *stage) push(edits map[string]string) {
	maps.Copy(s.tree, edits)
	s.pr.Change.Head = s.forge.repo.Commit(s.pr.Change.Head, "Work", s.tree)
	s.forge.SetPullRequest(s.pr)
}

// bot is new each time, as it is in a workflow.
func (s *stage) bot() *bot.Bot {
	s.t.Helper()
	b, err := bot.New(s.forge, s.opts)
	require.NoError(s.t, err)
	return b
}

func (s *stage) event(kind reviewkit.ActivityKind) reviewkit.Activity {
	s.forge.SetPullRequest(s.pr)
	return reviewkit.Activity{Kind: kind, Conversation: s.pr.Conversation, Actor: s.pr.Author, PullRequest: new(s.pr)}
}

func (s *stage) post(login, replyTo, body string) reviewkit.Activity {
	s.t.Helper()
	comment, err := s.forge.As(login).Post(s.t.Context(), reviewkit.PostRequest{Conversation: s.pr.Conversation, ReplyTo: replyTo, Body: body})
	require.NoError(s.t, err)
	activity := reviewkit.Activity{
		Kind: reviewkit.ActivityCommented, Conversation: s.pr.Conversation, Actor: comment.Author,
		Surface: reviewkit.SurfacePullRequest, Comment: comment, ReplyTo: replyTo,
	}
	if replyTo != "" {
		activity.Surface = reviewkit.SurfaceThread
	}
	return activity
}

// handle takes an activity through a queue: Accept, JSON, Run.
func (s *stage) handle(activity reviewkit.Activity) bot.Result {
	s.t.Helper()
	job, err := s.bot().Accept(s.t.Context(), activity)
	require.NoError(s.t, err)
	stored, err := json.Marshal(job)
	require.NoError(s.t, err)
	var loaded bot.Job
	require.NoError(s.t, json.Unmarshal(stored, &loaded))
	outcome, err := s.bot().Run(s.t.Context(), loaded)
	require.NoError(s.t, err)
	return outcome
}

func (s *stage) say(login, body string) bot.Result {
	s.t.Helper()
	return s.handle(s.post(login, "", body))
}

func (s *stage) reply(login, body string) bot.Result {
	s.t.Helper()
	return s.handle(s.post(login, s.threads()[0].Comments[0].ID, body))
}

func (s *stage) threads() []reviewkit.Thread {
	s.t.Helper()
	threads, err := s.forge.Threads(s.t.Context(), reviewkit.ConversationRequest{Conversation: s.pr.Conversation})
	require.NoError(s.t, err)
	return threads
}

// said returns the visible text of the bot's top-level comments.
func (s *stage) said() []string {
	s.t.Helper()
	comments, err := s.forge.Comments(s.t.Context(), reviewkit.ConversationRequest{Conversation: s.pr.Conversation})
	require.NoError(s.t, err)
	return botSaid(comments)
}

func botSaid(comments []reviewkit.Comment) []string {
	var said []string
	for _, comment := range comments {
		if _, visible, _ := strings.Cut(comment.Body, "-comment -->\n"); comment.Mine {
			said = append(said, visible)
		}
	}
	return said
}
