package runner_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/runner"
)

func TestOnlyAWritersOwnForkIsTrusted(t *testing.T) {
	p := pushedTo(t)
	p.host.SetPermission("alice", reviewkit.PermissionWrite)
	for fork, want := range map[string]bool{"Alice/shop": true, "alice/guests/shop": false, "bob/shop": false, "": false} {
		pr, trusted := p.pr, false
		pr.Author.Login, pr.HeadRepo = "alice", fork
		req := runner.ResolveRequest{Open: func(context.Context) (runner.Checkout, error) {
			return runner.Checkout{Close: func() error { return nil }, Trust: func(context.Context) error { trusted = true; return nil }}, nil
		}}
		req.PullRequest = &pr
		_, err := runner.New(p.opts).Resolve(t.Context(), req)
		require.ErrorContains(t, err, "needs a model, a worktree and a runner")
		require.Equal(t, want, trusted, fork)
	}
}
