package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/redact"
	"github.com/reviewkit/reviewkit/review"
)

type reviewFlags struct {
	changeFlags
	runFlags
	full, fresh bool
	failOn      reviewkit.Severity
	lint        []string
}

func (a *app) reviewCommand() *cobra.Command {
	var flags reviewFlags
	cmd := &cobra.Command{
		Use:   "review [PR | -- PATH...]",
		Short: "Review a pull request, or the changes in a local repository",
		Long: `Review a pull request: owner/repo#7, its URL, or its number inside a clone.
Only what is new since the last posted review is read, and earlier findings are
checked for fixes. Nothing is posted without --post.

With no pull request, review what has changed since the merge base with the
default branch, uncommitted and new files included. With --staged, review what
git commit would record, against HEAD. In a merge, that is only the files that
differ from both sides. The configuration still comes from the working tree.
Paths after -- limit a local review. They are git's pathspecs, relative to the
current folder or --repo. Write ./7 for a file named like a pull request.

A complete review is kept for a week in REVIEWKIT_CACHE_DIR. It is reused, with
no model call, while the files, commit messages, settings, models, keys and
program are the same, and for a pull request its comments, issues and lessons
too. So --post after a dry run posts what you saw. --fresh and --trace ask again.
Save a report outside the working tree, or it becomes part of the change.

Set ANTHROPIC_API_KEY or OPENAI_API_KEY, or name a local model with --model.
For a pull request, also set up its host:
  GitHub          GITHUB_TOKEN, or log in with gh
  Gitea, Forgejo  GITEA_SERVER_URL and GITEA_TOKEN
  GitLab          GITLAB_TOKEN, and GITLAB_SERVER_URL unless it is gitlab.com

Exit codes:
  0  the review is complete, or there is nothing to review
  1  an open finding is at or above --fail-on
  2  bad usage or configuration
  3  the review or its check is partial or failed, or could not be posted`,
		Example: `  reviewkit review acme/shop#7
  reviewkit review 'acme/web/shop!7'           # on GitLab
  reviewkit review 7 --post
  reviewkit review --base HEAD                 # uncommitted work only
  reviewkit review --base HEAD~1               # the last commit too, even a first one
  reviewkit review --staged --fail-on important
  reviewkit review -- src/cart '*.sql'
  reviewkit review --base main --head feature --fail-on important
  reviewkit review --lint ruff.sarif --lint eslint.xml
  reviewkit review --format sarif > ../review.sarif`,
		Args: checkReviewArguments,
		RunE: func(cmd *cobra.Command, args []string) error {
			if args, flags.paths = splitPaths(cmd, args); len(args) > 0 {
				flags.pull = args[0]
			}
			return a.traceJob(cmd.Context(), "review", func(ctx context.Context) error { return a.review(ctx, flags) })
		},
	}
	flags.sourceFlags.register(cmd)
	flags.register(cmd, render.ReviewFormats())
	flags.pullFlags.register(cmd)
	cmd.Flags().StringVar(&flags.base, "base", "", "compare with `REV` by merge base (default: the default branch)")
	cmd.Flags().StringVar(&flags.head, "head", "", "review `REV` (default: the working tree)")
	cmd.Flags().BoolVar(&flags.staged, "staged", false, "review what would be committed, against HEAD or --base")
	cmd.Flags().BoolVar(&flags.fresh, "fresh", false, "ask the models again, even if the same review was done before")
	cmd.Flags().BoolVar(&flags.full, "full", false, "review all of the pull request, whatever was reviewed before")
	cmd.Flags().StringArrayVar(&flags.lint, "lint", nil, "verify and report a linter's results from `FILE`: SARIF, rdjson or checkstyle (repeatable)")
	severities := []reviewkit.Severity{reviewkit.SeverityCritical, reviewkit.SeverityImportant, reviewkit.SeveritySuggestion}
	cmd.Flags().Var(choice[reviewkit.Severity]{&flags.failOn, reviewkit.ParseSeverity, severities}, "fail-on",
		"exit 1 on an open finding of `SEVERITY` or worse: critical, important or suggestion")
	return cmd
}

func (a *app) review(ctx context.Context, flags reviewFlags) error {
	report, err := a.runReview(ctx, flags)
	if code, _ := exitStatus(err); code == exitUsage {
		return err
	}
	if report.Status == "" {
		report.Result = review.Result{Status: reviewkit.StatusFailed, Strategy: review.StrategyStandard, Problems: []string{a.redact(err.Error())}}
	}

	asText := flags.format == render.FormatText
	nothingToShow := report.Usage.Tokens() == 0 && len(report.Findings) == 0 && report.Publication == nil
	if asText && report.Status == reviewkit.StatusFailed && isRefusal(err) && nothingToShow {
		// A report would only hide the error, which says what to do.
		return err
	}
	if err := report.Write(a.env.Stdout, flags.format, a.env.style(a.env.Stdout)); err != nil {
		return fmt.Errorf("cannot print the review: %w", err)
	}
	if err != nil && report.Status == reviewkit.StatusComplete {
		err = fmt.Errorf("the check of earlier findings failed: %w", err)
	}
	return cmp.Or(a.errorAfterReport(err, report.Publication, flags.format), failOn(flags.failOn, report.Findings))
}

// runReview has cleaned up by the time it returns. The status of the report is
// empty if the engine never started.
func (a *app) runReview(ctx context.Context, flags reviewFlags) (render.Review, error) {
	lint, err := readLintReports(ctx, flags.lint, flags.repo)
	if err != nil {
		return render.Review{}, usageError(err)
	}
	j, err := a.openJob(flags.runFlags, func(progress *progress) (t target, err error) {
		if t, err = a.openChange(ctx, flags.changeFlags, progress); flags.pull == "" {
			t.config.Ignore = slices.Concat(t.config.Ignore, lint.globs)
		}
		t.findingSources = lint.sources
		return t, err
	})
	if err != nil {
		return render.Review{}, err
	}
	defer a.closeJob(j)

	draft, reused, err := a.reviewOnce(ctx, j, flags, lint)
	if draft == nil {
		return render.Review{}, usageError(err)
	}
	outcome, publication := j.finish(ctx, draft, flags.post)
	report := render.Review{Result: *outcome.Review, Check: outcome.Check, Publication: publication, Language: j.config.Language}
	report.Usage, report.Reused, report.Staged, report.Paths = outcome.Usage, reused, flags.staged, redact.Value(a.redactor, flags.paths)
	if reused && report.Check != nil {
		report.Check.Usage = reviewkit.Usage{}
	}
	report.DefaultBase = flags.pull == "" && flags.base == ""
	report.Host, report.Models, report.Config = a.sources(j)
	if flags.format == render.FormatJSON {
		a.hashSuggestions(ctx, j, &report)
	}
	return report, err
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
