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
	s := newShop(t, false, nil)
	host := otherHost{s.client, reviewkit.Traits{CannotResolve: true, CIPaths: []string{"pipes"}, ConfigPaths: []string{"bot.json"}}}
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
