package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/redact"
)

type describeFlags struct {
	changeFlags
	runFlags
}

func (a *app) describeCommand() *cobra.Command {
	var flags describeFlags
	cmd := &cobra.Command{
		Use:   "describe [PR]",
		Short: "Write the description of a pull request, or of the local branch",
		Long: `Describe a pull request: owner/repo#7, its URL, or its number inside a clone.
With no pull request, describe what has changed since the merge base with the
default branch. The text follows the base's pull request template, if it has one.

With --post, it goes into the pull request's description, between hidden markers.
The author's words are never changed.

Exit codes:
  0  described, or there is nothing to describe
  2  bad usage or configuration
  3  the model failed, or the text could not be posted`,
		Example: `  reviewkit describe --format markdown | gh pr create --title "Add a cart" --body-file -
  reviewkit describe 7 --post`,
		Args: cobra.MatchAll(optionalPull, checkTargetFlags("post")),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				flags.pull = args[0]
			}
			return a.traceJob(cmd.Context(), "describe", func(ctx context.Context) error { return a.describe(ctx, flags) })
		},
	}
	flags.sourceFlags.register(cmd)
	flags.register(cmd, render.PlainFormats())
	flags.pullFlags.register(cmd)
	cmd.Flags().StringVar(&flags.base, "base", "", "compare with `REV` by merge base (default: the default branch)")
	cmd.Flags().StringVar(&flags.head, "head", "", "describe `REV` (default: the working tree)")
	return cmd
}

func (a *app) describe(ctx context.Context, flags describeFlags) error {
	report, err := a.runDescribe(ctx, flags)
	if code, _ := exitStatus(err); code == exitUsage {
		return err
	}
	if err != nil {
		if report.Error = a.redact(err.Error()); report.Description == "" && flags.format != render.FormatJSON {
			return err
		}
	}
	if err := report.Write(a.env.Stdout, flags.format, a.env.style(a.env.Stdout)); err != nil {
		return fmt.Errorf("cannot print the description: %w", err)
	}
	return err
}

func (a *app) runDescribe(ctx context.Context, flags describeFlags) (report render.Description, _ error) {
	j, err := a.openJob(flags.runFlags, func(progress *progress) (target, error) {
		return a.openChange(ctx, flags.changeFlags, progress)
	})
	if err != nil {
		return report, err
	}
	defer a.closeJob(j)

	j.progress.show(0, "Describing the change")
	result, err := j.runner.Describe(ctx, *cmp.Or(j.pullRequest(), &reviewkit.PullRequest{Change: j.change}))
	if result == nil {
		return report, usageError(err)
	}
	report.Result, report.PullRequest = *result, redact.Value(a.redactor, j.pullRequest())
	report.Host, report.Models, report.Config = a.sources(j)
	if err == nil && flags.post && result.Description != "" {
		j.progress.show(0, "Posting to "+j.pull.String())
		err = j.runner.PostDescription(ctx, j.pull.Conversation, *result)
		report.Posted = err == nil
	}
	if err != nil {
		return report, cmp.Or(context.Cause(ctx), err)
	}
	return report, nil
}
