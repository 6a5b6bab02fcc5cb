package review_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/review"
)

const botLogin = "reviewkit[bot]"

// pull is a pull request in memory, and a bot that reviews it.
type pull struct {
	t     testing.TB
	repo  *kittest.Workspace
	store *kittest.ThreadStore
	pr    reviewkit.PullRequest
	opts  review.Options
	base  files
	tree  files
	// model is the one that the last review used.
	model *llmtest.Model
}

func openPull(t testing.TB, base, edits files) *pull {
	t.Helper()
	p := &pull{t: t, repo: kittest.NewWorkspace(), store: kittest.NewThreadStore(botLogin), base: base, tree: files{}}
	p.opts.Clock = kittest.NewClock(time.Time{})
	p.store.SetPermission("alice", reviewkit.PermissionWrite)
	maps.Copy(p.tree, base)
	first := p.repo.Commit("", "base", base)
	p.pr = reviewkit.PullRequest{
		Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 7}, Author: reviewkit.User{Login: "guest"},
		BaseBranch: "main", Change: reviewkit.Change{Base: first, Head: first},
	}
	p.push(edits)
	return p
}

func (p *pull) push(edits files) {
	maps.Copy(p.tree, edits)
	maps.DeleteFunc(p.tree, func(_, content string) bool { return content == deleted })
	p.pr.Change.Head = p.repo.Commit(p.pr.Change.Head, "push", p.tree)
	p.store.SetPullRequest(p.pr)
}

// rebase moves the base on by upstream, and puts the branch on top with edits.
func (p *pull) rebase(upstream, edits files) {
	maps.Copy(p.base, upstream)
	maps.Copy(p.tree, upstream)
	p.pr.Change.Base = p.repo.Commit(p.pr.Change.Base, "upstream", p.base)
	p.pr.Change.Head = p.pr.Change.Base
	p.push(edits)
}

func (p *pull) engine(model llm.LLM) *review.Engine {
	p.t.Helper()
	engine, err := review.New(model, p.repo, p.opts)
	require.NoError(p.t, err)
	return engine
}

// read reviews the pull request with a model that reports claims.
func (p *pull) read(full bool, claims ...claim) review.Result {
	p.t.Helper()
	p.model = team(map[string]llm.Response{"correctness": submit(claims...)})
	result, err := p.engine(p.model).ReviewPullRequest(p.t.Context(), p.store, review.PullRequestRequest{PullRequest: p.pr, Full: full})
	require.NoError(p.t, err)
	return result
}

func (p *pull) publish(result review.Result) reviewkit.Publication {
	p.t.Helper()
	publication, err := p.engine(team(nil)).Publish(p.t.Context(), p.store, result)
	require.NoError(p.t, err)
	return publication
}

func (p *pull) round(claims ...claim) review.Result {
	p.t.Helper()
	result := p.read(false, claims...)
	p.publish(result)
	return result
}

func (p *pull) fullRound(claims ...claim) review.Result {
	p.t.Helper()
	result := p.read(true, claims...)
	p.publish(result)
	return result
}

func (p *pull) request() reviewkit.ConversationRequest {
	return reviewkit.ConversationRequest{Conversation: p.pr.Conversation}
}

func (p *pull) threads() []reviewkit.Thread {
	p.t.Helper()
	threads, err := p.store.Threads(p.t.Context(), p.request())
	require.NoError(p.t, err)
	return threads
}

func (p *pull) comments() []reviewkit.Comment {
	p.t.Helper()
	comments, err := p.store.Comments(p.t.Context(), p.request())
	require.NoError(p.t, err)
	return comments
}

func (p *pull) verdicts() []reviewkit.Verdict {
	p.t.Helper()
	reviews, err := p.store.Reviews(p.t.Context(), p.request())
	require.NoError(p.t, err)
	var verdicts []reviewkit.Verdict
	for _, r := range reviews {
		verdicts = append(verdicts, r.Verdict)
	}
	return verdicts
}

// summary returns the visible text of the first comment.
func (p *pull) summary() string {
	p.t.Helper()
	comments := p.comments()
	require.NotEmpty(p.t, comments)
	_, visible, _ := strings.Cut(comments[0].Body, "-comment -->\n")
	return visible
}

func (p *pull) resolveAs(login string) {
	p.t.Helper()
	require.NoError(p.t, p.store.As(login).Resolve(p.t.Context(),
		reviewkit.ResolveRequest{Conversation: p.pr.Conversation, ThreadID: p.threads()[0].ID}))
}

func (p *pull) edit(comment reviewkit.Comment, body string) {
	p.t.Helper()
	require.NoError(p.t, p.store.Edit(p.t.Context(), reviewkit.EditRequest{Conversation: p.pr.Conversation, CommentID: comment.ID, Body: body}))
}

const risky = "total := price / quantity\n"

func fault(path, title string) claim {
	return claim{Path: path, Quote: strings.TrimSpace(risky), Severity: "important", Kind: "bug", Title: title, Body: title + "."}
}

func states(findings []reviewkit.Finding) []reviewkit.FindingState {
	var states []reviewkit.FindingState
	for _, finding := range findings {
		states = append(states, finding.State)
	}
	return states
}
