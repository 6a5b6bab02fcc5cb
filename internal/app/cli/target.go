package cli

import (
	"cmp"
	"context"
	"errors"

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
	// pull is nil for a change in a local repository.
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
}

func (a *app) openChange(ctx context.Context, flags changeFlags, progress *progress) (target, error) {
	if flags.pull == "" {
		return a.openLocal(ctx, flags.sourceFlags, flags.base, flags.head)
	}
	return a.openPull(ctx, flags.pull, flags.sourceFlags, flags.pullFlags, progress)
}

// openLocal opens a change in a local repository. A named head may be anyone's
// work, so its configuration comes from the base; the working tree is the user's own.
func (a *app) openLocal(ctx context.Context, source sourceFlags, base, head string) (target, error) {
	repo, err := workspace.Open(ctx, cmp.Or(source.repo, "."), workspace.Options{})
	if err != nil {
		return target{}, setupError(ctx, err)
	}
	t := target{workspace: repo, close: repo.Close}
	t.change, err = repo.Change(ctx, base, head)
	switch {
	case err != nil:
	case head != "" && source.config == "":
		a.findConfigPaths(ctx, repo.Root())
		t.config, err = a.operator.Load(ctx, repo, t.change.Base)
	default:
		t.config, err = a.loadFromTree(ctx, source, repo.Root())
	}
	if err != nil {
		return target{}, setupError(ctx, errors.Join(err, repo.Close()))
	}
	return t, nil
}
