package bot

import (
	"context"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
)

// Resolving is what a bot needs for the resolve loop. Without Open, or a forge
// that is a [reviewkit.FixHost], it has none.
type Resolving struct {
	// Open makes a checkout of a workspace from [Options.Open], and its sandbox.
	Open func(ctx context.Context, workspace Workspace) (Checkout, error)
	// Fixer replaces the built-in agent. It works on an outsider's pull request
	// only if the operator allows that.
	Fixer fixloop.Fixer
	// Timeout is that of [fixloop.Options].
	Timeout time.Duration
}

// Checkout is where a resolve works.
type Checkout struct {
	Tree   reviewkit.Worktree
	Runner reviewkit.Runner
	// Close releases both. It is required.
	Close func() error
}

var resolveEndings = map[fixloop.Status]string{
	fixloop.StatusResolved:  "I pushed the fixes.",
	fixloop.StatusUnchanged: "I changed no code.",
	fixloop.StatusStopped:   "I stopped, and pushed nothing.",
	fixloop.StatusFailed:    "I could not finish.",
}

// whyNotResolve says why a comment cannot start a resolve, or returns "" if it can.
func (b *Bot) whyNotResolve() string {
	switch {
	case b.fixHost == nil || b.opts.Resolving.Open == nil:
		return "This bot is not set up to fix code."
	case !b.opts.Operator.AllowResolve:
		return "Whoever runs this bot has not allowed it to fix code. That takes `allowResolve` in the operator's config."
	}
	return ""
}

func (r *run) resolve(ctx context.Context) (err error) {
	if r.fixHost == nil || r.opts.Resolving.Open == nil || r.job.Mention != nil && r.whyNotResolve() != "" {
		return reviewkit.Errorf(reviewkit.ErrForbidden, "%s", r.whyNotResolve())
	}
	opts, model, err := r.config.FixOptions(r.opts.Models)
	if err != nil {
		return err
	}
	opts.Review, opts.Timeout = r.adapt(opts.Review), r.opts.Resolving.Timeout
	if opts.Fixer, err = r.fixer(ctx); err != nil {
		return err
	}
	checkout, err := r.opts.Resolving.Open(ctx, r.workspace)
	if err != nil {
		return err
	}
	defer func() {
		if err := checkout.Close(); err != nil {
			r.logger.WarnContext(ctx, "closing the checkout", "error", err)
		}
	}()
	engine, err := fixloop.New(model, checkout.Tree, checkout.Runner, opts)
	if err != nil {
		return err
	}
	do := engine.Resolve
	if r.opts.Operator.Mode == config.ModeShadow {
		do = engine.Run
	}
	// The head as it is now may hold commits that whoever asked has not seen.
	result, err := do(ctx, r.fixHost, fixloop.Request{
		PullRequest: r.pr, Findings: r.job.Findings, Consent: r.job.Head, AskedAt: r.job.AskedAt, JobID: r.job.ID,
	})
	r.result.Resolve, r.result.Usage, r.result.Markdown = &result, result.Usage, result.Report
	if result.ReportURL != "" {
		r.brief = resolveEndings[result.Status] + " See the [report](" + result.ReportURL + ")."
	}
	return err
}

// fixer returns the external fixer, or nil if there is none that may work here.
func (r *run) fixer(ctx context.Context) (fixloop.Fixer, error) {
	fixer := r.opts.Resolving.Fixer
	if fixer == nil || r.opts.Operator.AllowFixerOnOutsiders {
		return fixer, nil
	}
	if trusted, err := r.isWriter(ctx, r.job.Conversation, r.pr.Author); !trusted {
		return nil, err
	}
	return fixer, nil
}
