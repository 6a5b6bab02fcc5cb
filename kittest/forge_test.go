package kittest_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
)

var hostTraits = map[string]reviewkit.Traits{
	"like GitHub": {},
	"like Gitea":  {CannotResolve: true, NoRanges: true, Suggestions: reviewkit.SuggestionsNone},
	"like GitLab": {MovesThreads: true, PartialReviews: true, SeparateNumbers: true, Suggestions: reviewkit.SuggestionsWithOffsets},
}

func newFixture(traits reviewkit.Traits) (kittest.Fixture, *kittest.Forge) {
	const repo = "acme/web/shop"
	forge := kittest.NewForge("reviewkit[bot]")
	forge.SetTraits(traits)
	forge.SetPermission("alice", reviewkit.PermissionWrite)
	forge.SetPermission("rita", reviewkit.PermissionRead)
	alice := forge.As("alice")
	return kittest.Fixture{
		Forge: forge, Repo: repo, Branch: "main", Writer: "alice", Reader: "rita", Outsider: "otto", AsWriter: browser{alice},
		Commit: func(_ *testing.T, branch string, write map[string]string, remove ...string) string {
			return alice.Commit(branch, write, remove...)
		},
		OpenPullRequest: func(t *testing.T, branch, title, description string) int {
			pr, err := alice.OpenPullRequest(t.Context(), reviewkit.OpenPullRequestRequest{
				Repo: repo, HeadBranch: branch, BaseBranch: "main", Title: title, Description: description,
			})
			require.NoError(t, err)
			return pr.Conversation.Number
		},
		OpenIssue: func(_ *testing.T, title, description string) int {
			return alice.OpenIssue(repo, title, description).Number
		},
	}, forge
}

// browser resolves threads where the API cannot.
type browser struct{ *kittest.Forge }

func (b browser) Resolve(_ context.Context, req reviewkit.ResolveRequest) error {
	b.ChangeThread(req.Conversation, req.ThreadID, func(thread *reviewkit.Thread) {
		thread.Resolved, thread.ResolvedBy = true, reviewkit.User{Login: "alice"}
	})
	return nil
}

func TestForgeConforms(t *testing.T) {
	for name, traits := range hostTraits {
		t.Run(name, func(t *testing.T) {
			fixture, _ := newFixture(traits)
			kittest.TestForge(t, fixture)
			kittest.TestFixHost(t, fixture)
		})
	}
}
