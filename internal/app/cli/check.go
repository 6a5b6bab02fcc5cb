package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/redact"
	"github.com/reviewkit/reviewkit/resolution"
)

type checkFlags struct {
	sourceFlags
	runFlags
	pullFlags
}

func (a *app) checkCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check PR",
		Short: "Check which of a pull request's earlier findings are fixed",
		Long: `Check the bot's open findings on a pull request: owner/repo#7, its URL, or its
number inside a clone. A finding counts as fixed only if the model quotes a line
that has really changed since. With --post, those threads are resolved.

Exit codes:
  0  every finding was judged, fixed or not, or there is nothing to check
  2  bad usage or configuration
  3  the check failed, or could not be posted`,
		Example: `  reviewkit check acme/shop#7
  reviewkit check 7 --post`,
		Args: cobra.MatchAll(requirePull, optionalPull),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.traceJob(cmd.Context(), "check", func(ctx context.Context) error { return a.check(ctx, args[0], flags) })
		},
	}
	flags.sourceFlags.register(cmd)
	flags.runFlags.register(cmd, render.PlainFormats())
	flags.pullFlags.register(cmd)
	return cmd
}

func requirePull(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "a pull request is needed: name one, as in owner/repo#7")
	}
	return nil
}

func (a *app) check(ctx context.Context, ref string, flags checkFlags) error {
	report, err := a.runCheck(ctx, ref, flags)
	if code, _ := exitStatus(err); code == exitUsage {
		return err
	}
	if err != nil && len(report.Problems) == 0 {
		report.Problems = []string{a.redact(err.Error())}
	}
	if flags.format == render.FormatText && isRefusal(err) && report.Usage.Tokens() == 0 && report.Publication == nil {
		// A report would only hide the error, which says what to do.
		return err
	}
	if err := report.Write(a.env.Stdout, flags.format, a.env.style(a.env.Stdout)); err != nil {
		return fmt.Errorf("cannot print the check: %w", err)
	}
	return a.errorAfterReport(err, report.Publication, flags.format)
}

func (a *app) runCheck(ctx context.Context, ref string, flags checkFlags) (render.Check, error) {
	j, err := a.openJob(flags.runFlags, func(progress *progress) (target, error) {
		return a.openPull(ctx, ref, flags.sourceFlags, flags.pullFlags, progress)
	})
	if err != nil {
		return render.Check{}, err
	}
	defer a.closeJob(j)

	if !j.config.Resolution.Enabled {
		report := render.Check{Host: j.pull.host.Traits, Result: resolution.Result{PullRequest: j.pull.PullRequest}, Disabled: true, Config: j.config.Source}
		return redact.Value(a.redactor, report), nil
	}
	draft, err := j.runner.Check(ctx, j.pull.PullRequest, "")
	if draft == nil {
		return render.Check{}, usageError(err)
	}
	outcome, publication := j.finish(ctx, draft, flags.post)
	report := render.Check{Result: *outcome.Check, Publication: publication, Language: j.config.Language}
	report.Host, report.Models, report.Config = a.sources(j)
	return report, err
}
