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
	base, head string
	failOn     reviewkit.Severity
}

func (a *app) reviewCommand() *cobra.Command {
	var flags reviewFlags
	cmd := &cobra.Command{
		Use:   "review",
		Short: "Review the changes in a local repository",
		Long: `Review what has changed since the merge base with the default branch,
uncommitted and new files included.

Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or name a local model with --model.

Exit codes:
  0  the review is complete, or there is nothing to review
  1  a finding is at or above --fail-on
  2  bad usage or configuration
  3  the review is partial or failed`,
		Example: `  reviewkit review
  reviewkit review --base HEAD                 # uncommitted work only
  reviewkit review --base main --head feature --fail-on important
  reviewkit review --format sarif > review.sarif`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.review(cmd.Context(), flags) },
	}
	flags.sourceFlags.register(cmd)
	flags.runFlags.register(cmd)
	cmd.Flags().StringVar(&flags.base, "base", "", "compare with `REV` by merge base (default: the default branch)")
	cmd.Flags().StringVar(&flags.head, "head", "", "review `REV` (default: the working tree)")
	cmd.Flags().Var(choice[reviewkit.Severity]{&flags.failOn, reviewkit.ParseSeverity}, "fail-on",
		"exit 1 on a finding of `SEVERITY` or worse: critical, important or suggestion")
	return cmd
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
	if asText && report.Status == reviewkit.StatusFailed && isRefusal(err) && report.Usage.Tokens() == 0 {
		// Nothing ran, so a report would only bury the cure.
		return err
	}
	if err := report.Redacted(a.redact).Write(a.env.Stdout, flags.format, a.env.style(a.env.Stdout)); err != nil {
		return fmt.Errorf("cannot print the review: %w", err)
	}
	if err != nil {
		return exitError{error: err, code: exitIncomplete, quiet: asText && a.env.Columns(a.env.Stdout) > 0}
	}
	return failOn(flags.failOn, report.Findings)
}

// runReview has cleaned up by the time it returns, since printing can end the
// process if the reader of a pipe has gone. The status of the report is empty if
// the engine never started.
func (a *app) runReview(ctx context.Context, flags reviewFlags) (render.Review, error) {
	progress := a.newProgress()
	models, err := a.newModels(flags.runFlags, progress)
	if err != nil {
		return render.Review{}, usageError(err)
	}
	target, err := openLocal(ctx, flags.sourceFlags, flags.base, flags.head)
	if err != nil {
		return render.Review{}, setupError(ctx, err)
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
	result, err := engine.Review(ctx, target.request)
	if err := models.missingKey(); err != nil {
		return render.Review{}, usageError(err)
	}
	return render.Review{Result: result, Models: models.calledNames(), Config: target.config.Source}, err
}

// isRefusal reports whether a provider turned down the key or the model's name.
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
