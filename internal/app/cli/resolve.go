package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/setup"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
	"github.com/reviewkit/reviewkit/workspace/sandbox"
)

type resolveFlags struct {
	sourceFlags
	runFlags
	pullFlags
	fix setup.ResolveFlags
	// pull is the argument, or empty for the local branch.
	pull, base string
}

func (a *app) resolveCommand() *cobra.Command {
	var flags resolveFlags
	cmd := &cobra.Command{
		Use:   "resolve [PR]",
		Short: "Fix the feedback on a pull request, or review and fix the local branch",
		Long: `Fix the feedback on a pull request: owner/repo#7, its URL, or its number inside
a clone. The fixes are reviewed, and must pass the project's checks in a sandbox.
With --post they are pushed and each thread gets a reply. Without it, nothing is
pushed or posted, and the fixes are saved as a patch.

With no pull request, review the commits of the local branch, fix the findings
and commit on the branch. Nothing is pushed, and uncommitted work is left alone.

Exit codes:
  0  the fixes are delivered or ready, or there is nothing to change
  2  bad usage or configuration, or no sandbox
  3  the run stopped or failed`,
		Example: `  reviewkit resolve acme/shop#7
  reviewkit resolve 7 --post
  reviewkit resolve --base main
  reviewkit resolve 7 --sandbox docker --sandbox-image golang:1.26`,
		Args: cobra.MatchAll(optionalPull, checkResolveFlags),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				flags.pull = args[0]
			}
			return a.traceJob(cmd.Context(), "resolve", func(ctx context.Context) error { return a.resolve(ctx, flags) })
		},
	}
	flags.sourceFlags.register(cmd)
	flags.runFlags.register(cmd, render.PlainFormats())
	flags.pullFlags.register(cmd)
	cmd.Flags().Lookup("post").Usage = "push the fixes, and reply on the pull request"
	cmd.Flags().StringVar(&flags.base, "base", "", "compare the local branch with `REV` by merge base (default: the default branch)")
	kinds := []sandbox.Kind{sandbox.Bubblewrap, sandbox.Docker, sandbox.Podman, sandbox.None}
	cmd.Flags().Var(choice[sandbox.Kind]{&flags.fix.Sandbox, sandbox.ParseKind, kinds}, "sandbox",
		"run commands in `KIND`: bwrap, docker, podman or none (default: REVIEWKIT_SANDBOX, or bwrap)")
	cmd.Flags().StringVar(&flags.fix.Image, "sandbox-image", "", "give docker or podman the `IMAGE` that has the project's toolchain")
	cmd.Flags().StringVar(&flags.fix.Fixer, "fixer", "", "have the shell line `COMMAND` make the edits (default: REVIEWKIT_FIXER, or the built-in agent)")
	cmd.Flags().BoolVar(&flags.fix.Sign, "sign", false, "sign the commits, with the key in your git configuration")
	return cmd
}

func checkResolveFlags(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return refuseFlags(cmd, "needs a pull request: name one, as in owner/repo#7", "post")
	}
	return refuseFlags(cmd, "does not go with a pull request, which has its own: leave out one or the other", "base")
}

func (a *app) resolve(ctx context.Context, flags resolveFlags) error {
	report, err := a.runResolve(ctx, flags)
	if code, _ := exitStatus(err); code == exitUsage {
		return err
	}
	if report.Status == "" {
		report.Result = fixloop.Result{Status: fixloop.StatusFailed, Problems: []string{a.redact(err.Error())}, CI: fixloop.CINotWatched}
	}
	if flags.format == render.FormatText && isRefusal(err) && report.Usage.Tokens() == 0 && report.Patch == "" && report.PatchFile == "" && report.ReportURL == "" {
		// A report would only hide the error, which says what to do.
		return err
	}
	// The file has the patch, and output may go to a public log.
	if a.redact(report.Patch) != report.Patch {
		report.Patch = ""
	}
	if err := report.Write(a.env.Stdout, flags.format, a.env.style(a.env.Stdout)); err != nil {
		return fmt.Errorf("cannot print the report: %w", err)
	}
	return a.errorAfterReport(err, nil, flags.format)
}
