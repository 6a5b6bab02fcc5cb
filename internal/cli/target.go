package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/review"
	"github.com/reviewkit/reviewkit/workspace"
)

// target is a change to work on, whatever it was opened from.
type target struct {
	workspace reviewkit.Workspace
	change    reviewkit.Change
	config    config.Config
	// pull is nil for a change in a local repository.
	pull  *pull
	close func() error
}

// openLocal opens a change in a local repository. A named head may be anyone's
// work, so its configuration comes from the base; the working tree is the user's own.
func openLocal(ctx context.Context, source sourceFlags, base, head string) (target, error) {
	repo, err := workspace.Open(ctx, cmp.Or(source.repo, "."), workspace.Options{})
	if err != nil {
		return target{}, setupError(ctx, err)
	}
	t := target{workspace: repo, close: repo.Close}
	t.change, err = repo.Change(ctx, base, head)
	switch {
	case err != nil:
	case head != "" && source.config == "":
		t.config, err = config.Load(ctx, repo, t.change.Base)
	default:
		t.config, err = source.loadFromTree(repo.Root())
	}
	if err != nil {
		return target{}, setupError(ctx, errors.Join(err, repo.Close()))
	}
	return t, nil
}

func (t target) review(ctx context.Context, engine *review.Engine, full bool) (review.Result, error) {
	if t.pull == nil {
		return engine.Review(ctx, review.Request{Change: t.change})
	}
	return engine.ReviewPullRequest(ctx, t.pull.host, review.PullRequestRequest{PullRequest: t.pull.PullRequest, Full: full})
}

// newReviewEngine gives each agent the first of: its own model, the one asked
// for, the configuration's default and the environment's.
func newReviewEngine(t target, models *models, asked string, notifier reviewkit.Notifier) (*review.Engine, error) {
	opts, err := t.config.ReviewOptions(models.named)
	if err != nil {
		return nil, err
	}
	opts.Notifier = notifier
	if t.pull != nil {
		opts.Identity = t.pull.identity
	}
	var model llm.LLM
	if needsDefaultModel(opts) {
		if model, err = models.named(cmp.Or(asked, t.config.Defaults.Model)); err != nil {
			return nil, err
		}
	} else {
		model = opts.Reviewers[0].Model
	}
	return review.New(model, t.workspace, opts)
}

func needsDefaultModel(opts review.Options) bool {
	return len(opts.Reviewers) == 0 ||
		slices.ContainsFunc(opts.Reviewers, func(r review.Reviewer) bool { return r.Model == nil }) ||
		!opts.Verifier.Disabled && opts.Verifier.Model == nil
}
