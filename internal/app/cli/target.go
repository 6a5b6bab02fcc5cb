package cli

import (
	"context"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/review"
	"github.com/reviewkit/reviewkit/workspace"
)

// target is a change to work on, whatever it was opened from.
type target struct {
	workspace reviewkit.Workspace
	change    reviewkit.Change
	config    config.Config
	// findingSources give what linters found in the change.
	findingSources []review.FindingSource
	// local is nil for a pull request, and pull for a change in a local repository.
	local *workspace.Repository
	pull  *pull
	close func() error
}

// pullRequest returns nil for a change in a local repository.
func (t target) pullRequest() *reviewkit.PullRequest {
	if t.pull == nil {
		return nil
	}
	return &t.pull.PullRequest
}

// changeFlags name a pull request, or a change in a local repository.
type changeFlags struct {
	sourceFlags
	pullFlags
	// pull is the argument, or empty for the local repository.
	pull       string
	base, head string
	staged     bool
	// paths are pathspecs that limit a local change.
	paths []string
}

func (a *app) openChange(ctx context.Context, flags changeFlags, progress *progress) (target, error) {
	if flags.pull == "" {
		return a.openLocal(ctx, flags)
	}
	return a.openPull(ctx, flags.pull, flags.sourceFlags, flags.pullFlags, progress)
}
