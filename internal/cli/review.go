package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/cli/render"
	"github.com/reviewkit/reviewkit/review"
)

type reviewFlags struct {
	sourceFlags
	runFlags
	pullFlags
	// pull is the argument, or empty for the local repository.
	pull       string
	base, head string
	full       bool
	failOn     reviewkit.Severity
}

func (a *app) reviewCommand() *cobra.Command {
	var flags reviewFlags
	cmd := &cobra.Command{
		Use:   "review [PR]",
		Short: "Review a pull request, or the changes in a local repository",
		Long: `Review a pull request: owner/repo#7, its URL, or its number inside a clone.
Only what is new since the last posted review is read. Nothing is written to
GitHub without --post.

With no pull request, review what has changed since the merge base with the
default branch, uncommitted and new files included.

Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or name a local model with --model.
For a pull request, also set GITHUB_TOKEN or log in with gh.

Exit codes:
  0  the review is complete, or there is nothing to review
  1  an open finding is at or above --fail-on
  2  bad usage or configuration
  3  the review is partial or failed, or could not be posted`,
		Example: `  reviewkit review acme/shop#7
  reviewkit review 7 --post
  reviewkit review --base HEAD                 # uncommitted work only
  reviewkit review --base main --head feature --fail-on important
  reviewkit review --format sarif > review.sarif`,
		Args: cobra.MatchAll(optionalPull, checkReviewFlags),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				flags.pull = args[0]
			}
			return a.review(cmd.Context(), flags)
		},
	}
	flags.sourceFlags.register(cmd)
	flags.runFlags.register(cmd)
	flags.pullFlags.register(cmd)
	cmd.Flags().StringVar(&flags.base, "base", "", "compare with `REV` by merge base (default: the default branch)")
	cmd.Flags().StringVar(&flags.head, "head", "", "review `REV` (default: the working tree)")
	cmd.Flags().BoolVar(&flags.full, "full", false, "review all of the pull request, whatever was reviewed before")
	cmd.Flags().Var(choice[reviewkit.Severity]{&flags.failOn, reviewkit.ParseSeverity}, "fail-on",
		"exit 1 on an open finding of `SEVERITY` or worse: critical, important or suggestion")
	return cmd
}

func checkReviewFlags(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return refuseFlags(cmd, "needs a pull request: name one, as in owner/repo#7", "post", "full")
	}
	return refuseFlags(cmd, "does not go with a pull request, which has its own: leave out one or the other", "base", "head")
}

func (a *app) review(ctx context.Context, flags reviewFlags) error {
	report, err := a.runReview(ctx, flags)
	if code, _ := exitStatus(err); code == exitUsage {
		return err
	}
	if report.Status == "" {
		report.Result = review.Result{Status: reviewkit.StatusFailed, Strategy: review.StrategyStandard, Problems: []string{err.Error()}}
	}

	asText := flags.format == render.FormatText
	nothingToShow := report.Usage.Tokens() == 0 && len(report.Findings) == 0 && report.Publication == nil
	if asText && report.Status == reviewkit.StatusFailed && isRefusal(err) && nothingToShow {
		// A report would only bury the cure.
		return err
	}
	if err := report.Redacted(a.redact).Write(a.env.Stdout, flags.format, a.env.style(a.env.Stdout)); err != nil {
		return fmt.Errorf("cannot print the review: %w", err)
	}
	switch {
	case report.Publication.Failed():
		return errors.New(report.Publication.Error)
	case err != nil:
		return exitError{error: err, code: exitIncomplete, quiet: asText && a.env.Columns(a.env.Stdout) > 0}
	}
	return failOn(flags.failOn, report.Findings)
}

// runReview has cleaned up by the time it returns, since printing can end the
// process if the reader of a pipe has gone. The status of the report is empty if
// the engine never started.
func (a *app) runReview(ctx context.Context, flags reviewFlags) (render.Review, error) {
	progress := a.newProgress()
	defer progress.stop()
	models, err := a.newModels(flags.runFlags, progress)
	if err != nil {
		return render.Review{}, usageError(err)
	}
	var target target
	if flags.pull == "" {
		target, err = openLocal(ctx, flags.sourceFlags, flags.base, flags.head)
	} else {
		target, err = a.openPull(ctx, flags.pull, flags.sourceFlags, flags.name, progress)
	}
	if err != nil {
		return render.Review{}, err
	}
	defer func() {
		progress.stop()
		if err := errors.Join(target.close(), models.trace.err()); err != nil {
			a.warn(err)
		}
	}()

	engine, err := newReviewEngine(target, models, flags.model, progress)
	if err != nil {
		return render.Review{}, usageError(err)
	}
	result, err := target.review(ctx, engine, flags.full)
	if err := models.missingKey(); err != nil {
		return render.Review{}, usageError(err)
	}
	report := render.Review{Result: result, Models: models.calledNames(), Config: target.config.Source}
	if flags.post {
		progress.show(0, "Posting to "+target.pull.Conversation.String())
		report.Publication = publish(ctx, engine, target.pull.host, result)
	}
	return report, err
}

// publish posts an incomplete review too, so that the pull request says so, but
// not one that the user stopped.
func publish(ctx context.Context, engine *review.Engine, store reviewkit.ThreadStore, result review.Result) *render.Publication {
	if ctx.Err() != nil {
		return &render.Publication{Error: "interrupted, so nothing was posted: run the command again"}
	}
	outcome, err := engine.Publish(ctx, store, result)
	publication := &render.Publication{Publication: outcome}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		publication.Error = "interrupted while posting: run the command again, which posts only what is missing"
	case reviewkit.IsTransient(err):
		publication.Error = err.Error() + "; run the command again, which posts only what is missing"
	default:
		publication.Error = err.Error()
	}
	return publication
}

// isRefusal reports whether a provider or a code host turned down a credential
// or a name.
func isRefusal(err error) bool {
	return errors.Is(err, reviewkit.ErrUnauthorized) || errors.Is(err, reviewkit.ErrForbidden) || errors.Is(err, reviewkit.ErrNotFound)
}

func failOn(floor reviewkit.Severity, findings []reviewkit.Finding) error {
	for _, f := range findings {
		if floor != "" && f.Severity.AtLeast(floor) {
			return exitError{error: fmt.Errorf("a finding is at or above --fail-on %s", floor), code: exitFindings}
		}
	}
	return nil
}
