package fixloop_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

// otherHost has traits, and a CI file that a repository's settings name.
type otherHost struct {
	reviewkit.FixHost
	traits reviewkit.Traits
}

func (h otherHost) Traits() reviewkit.Traits { return h.traits }

func (h otherHost) PushAccess(ctx context.Context, req reviewkit.RepoRequest) (reviewkit.PushAccess, error) {
	access, err := h.FixHost.PushAccess(ctx, req)
	access.CIPaths = []string{"./ops/[main].yml"}
	return access, err
}

func TestTheLoopFollowsTheHostsTraits(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	host := otherHost{s.client, reviewkit.Traits{CannotResolve: true, RepliesApart: true, CIPaths: []string{"pipes"}, ConfigPaths: []string{"bot.json"}}}
	protected := []string{"ops/[main].yml", "Pipes/a.yml", "bot.json", ".github/workflows/ci.yml"}
	calls := append(theFix(), write("pipes.txt", "x\n"))
	for _, path := range protected {
		calls = append(calls, write(path, "x\n"))
	}
	engine := s.engine(fixing(calls))
	result, err := engine.Resolve(t.Context(), host, s.req)
	require.NoError(t, err)

	for _, path := range protected {
		assert.Contains(t, s.prompts("fixer"), path+" is protected")
	}
	assert.Equal(t, "x\n", s.file("pipes.txt"))
	threads, err := host.Threads(t.Context(), reviewkit.ConversationRequest{Conversation: s.req.PullRequest.Conversation})
	require.NoError(t, err)
	assert.False(t, threads[0].Resolved)
	assert.Regexp(t, `> Re: \[This divides by zero.*\n\n✅ Fixed in `+result.Commits[0].SHA[:7], threads[0].Comments[1].Body)
}

func TestNoSupersedingOfAChangeToTheRepositorysOwnCIFile(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, true, files{"ops/[main].yml": "x\n"})
	engine := s.engine(fixing(theFix()))
	s.req.PullRequest.HeadRepo = ""
	_, err := engine.Resolve(t.Context(), otherHost{s.client, reviewkit.Traits{PullRequestNoun: "merge request"}}, s.req)
	require.ErrorContains(t, err, "opens no merge request in its place because it changes ops/[main].yml")
}

// pushResolved is a host on which the first resolving of a thread was a push's.
type pushResolved struct {
	reviewkit.FixHost
	reopened bool
}

func (h *pushResolved) Threads(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Thread, error) {
	threads, err := h.FixHost.Threads(ctx, req)
	for i, thread := range threads {
		threads[i].ResolvedByPush = thread.Resolved && !h.reopened
	}
	return threads, err
}

func (h *pushResolved) Resolve(ctx context.Context, req reviewkit.ResolveRequest) error {
	h.reopened = h.reopened || req.Reopen
	return h.FixHost.Resolve(ctx, req)
}

func TestFeedbackThatAPushResolvedIsStillFixed(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	host, in := &pushResolved{FixHost: s.client}, reviewkit.ConversationRequest{Conversation: reviewkit.Conversation{Repo: s.repo.FullName, Number: s.pull.Number}}
	threads, err := host.Threads(t.Context(), in)
	require.NoError(t, err)
	require.NoError(t, host.Resolve(t.Context(), reviewkit.ResolveRequest{Conversation: in.Conversation, ThreadID: threads[0].ID}))

	result, err := s.engine(fixing(theFix())).Resolve(t.Context(), host, s.req)
	require.NoError(t, err)
	require.Len(t, result.Commits, 1)
	threads, err = host.Threads(t.Context(), in)
	require.NoError(t, err)
	assert.True(t, threads[0].Resolved && !threads[0].ResolvedByPush, "the bot has taken the push's place")
	assert.Contains(t, threads[0].Comments[1].Body, "Fixed in")
}
