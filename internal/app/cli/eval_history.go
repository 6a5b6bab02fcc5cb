package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/eval"
	"github.com/reviewkit/reviewkit/internal/redact"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/workspace"
)

type evalHistoryFlags struct {
	evalReviewFlags
	query     eval.HistoryQuery
	yes, list bool
}

func (a *app) evalHistoryCommand() *cobra.Command {
	var flags evalHistoryFlags
	cmd := &cobra.Command{
		Use:   "history",
		Short: "Score reviews of the commits that later commits blame for a bug",
		Long: `Find the commits that later messages blame for a bug, review each as it was,
and show which bugs would have been caught, with the noise and the cost. The
cases and an estimate come first, and nothing is spent until you agree. Reviews
that finish are kept, so the same command resumes.

Exit codes:
  0  every commit was scored, or there was nothing to do
  2  bad usage or configuration, or no terminal and no --yes
  3  some commits failed`,
		Example: `  reviewkit eval history --model openai/MODEL
  reviewkit eval history --limit 50 --compare new.json --yes`,
		Args: cobra.MatchAll(noArguments, func(*cobra.Command, []string) error {
			if flags.query.Limit < 1 || flags.query.MaxLines < 1 {
				return reviewkit.Errorf(reviewkit.ErrInvalid, "--limit and --max-lines must be at least 1")
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.evalHistory(cmd.Context(), flags) },
	}
	flags.sourceFlags.register(cmd)
	flags.runFlags.register(cmd, render.PlainFormats())
	flags.registerScoring(cmd, "the reviewers' default model")
	cmd.Flags().StringVar(&flags.query.Head, "head", "HEAD", "search the history of `REV`")
	cmd.Flags().IntVar(&flags.query.Limit, "limit", 20, "take the `N` commits that were blamed last")
	cmd.Flags().IntVar(&flags.query.MaxLines, "max-lines", 1000, "skip a commit that changes more than `N` lines")
	cmd.Flags().BoolVar(&flags.list, "list", false, "print the cases and the estimate, and stop")
	cmd.Flags().BoolVar(&flags.yes, "yes", false, "spend without asking")
	return cmd
}

func (a *app) evalHistory(ctx context.Context, flags evalHistoryFlags) error {
	report, err := a.runEvalHistory(ctx, flags)
	if report.Commits == 0 || report.Scores != nil && hidesScores(*report.Scores, flags.format, err) {
		return err
	}
	if err := a.printHistory(a.env.Stdout, report, flags.format); err != nil {
		return err
	}
	if report.Scores == nil || err == nil {
		return err
	}
	return a.errorAfterReport(fmt.Errorf("%d of %d commits failed: %w", report.Scores.Errors, report.Scores.Pulls, err), nil, flags.format)
}

func (a *app) printHistory(w io.Writer, report render.History, format render.Format) error {
	if err := redact.Value(a.redactor, report).Write(w, format, a.env.style(w)); err != nil {
		return fmt.Errorf("cannot print the report: %w", err)
	}
	return nil
}

// runEvalHistory returns a report without commits if there is nothing to print.
func (a *app) runEvalHistory(ctx context.Context, flags evalHistoryFlags) (render.History, error) {
	var repo *workspace.Repository
	j, err := a.openJob(flags.runFlags, func(*progress) (target, error) {
		t, err := a.openConfigOnly(ctx, flags.sourceFlags)
		if err != nil {
			return t, err
		}
		if repo, err = workspace.Open(ctx, cmp.Or(flags.repo, "."), workspace.Options{}); err != nil {
			return t, setupError(ctx, err)
		}
		t.close = repo.Close
		return t, nil
	})
	if err != nil {
		return render.History{}, err
	}
	defer a.closeJob(j)

	run, judge, err := a.planEvalHistory(ctx, j, flags.evalReviewFlags)
	if err != nil {
		return render.History{}, err
	}
	var report render.History
	if report.History, err = eval.FindHistory(ctx, repo, flags.query); err == nil {
		report.Estimate, err = run.Forecast(ctx, report.Pulls())
	}
	switch {
	case err != nil:
		return render.History{}, setupError(ctx, err)
	case flags.list || len(report.Cases) == 0:
		return report, nil
	case !flags.yes && a.env.Terminal == nil:
		return report, usageError(errors.New("nothing was spent, since there is no terminal to ask on: add --yes to run these reviews"))
	}
	if err := a.printHistory(a.env.Stderr, report, render.FormatText); err != nil {
		return render.History{}, err
	}
	if !flags.yes && !a.confirm(ctx, "Run these reviews?") {
		fmt.Fprintln(a.env.Stderr, "Nothing was spent.")
		return render.History{}, context.Cause(ctx)
	}
	scores, err := j.scoreReviews(ctx, run, report.Pulls())
	report.Scores = &render.ReviewScores{ReviewReport: scores, Judge: judge}
	return report, err
}

// planEvalHistory always has a judge, since a fix is often far from the lines that were wrong.
func (a *app) planEvalHistory(ctx context.Context, j *job, flags evalReviewFlags) (run eval.ReviewRun, judge string, err error) {
	if run, err = a.planEvalReview(ctx, j, flags); err != nil || run.Judge != nil {
		return run, flags.judge, err
	}
	first := run.Setups[0]
	if first.Model == nil {
		return run, "", usageError(errors.New("there is no default model to judge the findings: name one with --judge"))
	}
	judge = llm.NameOf(first.Model)
	run.Judge = &eval.Judge{Model: first.Model, Key: j.models.key(judge), Limits: first.Options.Limits}
	return run, judge, nil
}
