package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/runner"
	"github.com/reviewkit/reviewkit/internal/app/setup"
	"github.com/reviewkit/reviewkit/internal/redact"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
	"github.com/reviewkit/reviewkit/workspace"
)

// runResolve has cleaned up by the time it returns. The status of the report is
// empty if the engine never started.
func (a *app) runResolve(ctx context.Context, flags resolveFlags) (report render.Resolve, err error) {
	asked := time.Now()
	var settings setup.ResolveSettings
	j, err := a.openJob(flags.runFlags, func(progress *progress) (t target, err error) {
		if settings, err = setup.ReadResolve(a.env.Getenv, a.operator, flags.fix); err == nil {
			err = settings.Probe(ctx)
		}
		if err != nil {
			return t, setupError(ctx, err)
		}
		if flags.pull != "" {
			return a.openPull(ctx, flags.pull, flags.sourceFlags, flags.pullFlags, progress)
		}
		t, report.Uncommitted, err = a.openBranch(ctx, flags.sourceFlags, flags.base)
		return t, err
	})
	if err != nil {
		return report, err
	}
	defer a.closeJob(j)

	req := runner.ResolveRequest{
		Request: fixloop.Request{PullRequest: j.pullRequest(), Change: j.change},
		Fixer:   settings.Fixer(j.config.Defaults.Model), NoOtherFixer: true, Timeout: settings.Timeout,
	}
	author := ""
	if j.pull != nil {
		req.Consent, req.AskedAt, req.DryRun, author = j.change.Head, asked, !flags.post, cmp.Or(j.pull.name, reviewkit.DefaultName)
	}
	var closeErr, saveErr error
	req.Open = func(ctx context.Context) (runner.Checkout, error) {
		checkout, err := settings.Open(ctx, j.workspace, author)
		if err != nil {
			return checkout, setupError(ctx, err)
		}
		closeCheckout := checkout.Close
		checkout.Close = func() error {
			closeErr = closeCheckout()
			return closeErr
		}
		return checkout, nil
	}
	req.SavePatch = func(patch string) { report.PatchFile, saveErr = a.savePatch(patch) }
	outcome, err := j.runner.Resolve(ctx, req)
	if j.progress.stop(); closeErr != nil || saveErr != nil {
		a.warn(errors.Join(closeErr, saveErr))
	}
	switch {
	case errors.Is(err, runner.ErrFixerRefused):
		return report, usageError(fmt.Errorf("%w: leave out --fixer and REVIEWKIT_FIXER, or set allowFixerOnOutsiders in the operator's file", err))
	case outcome.Resolve == nil && errors.Is(err, reviewkit.ErrInvalid):
		return report, usageError(err)
	case outcome.Resolve == nil:
		return report, err
	}
	report.Result, report.PullRequest = *outcome.Resolve, redact.Value(a.redactor, req.PullRequest)
	report.Host, report.Models, report.Config = a.sources(j)
	return report, err
}

// openBranch opens the commits of the local branch, with the configuration of
// the working tree, and reports whether that holds uncommitted work.
func (a *app) openBranch(ctx context.Context, source sourceFlags, base string) (_ target, uncommitted bool, _ error) {
	repo, err := workspace.Open(ctx, cmp.Or(source.repo, "."), workspace.Options{})
	if err != nil {
		return target{}, false, setupError(ctx, err)
	}
	t := target{workspace: repo, close: repo.Close}
	var working reviewkit.Change
	if t.change, err = repo.Change(ctx, base, "HEAD"); err == nil {
		working, err = repo.Change(ctx, base, "")
	}
	if err == nil {
		t.config, err = a.loadFromTree(ctx, source, repo.Root())
	}
	if err != nil {
		return target{}, false, setupError(ctx, errors.Join(err, repo.Close()))
	}
	return t, working.Head != t.change.Head, nil
}
