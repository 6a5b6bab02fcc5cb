package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/gitversion"
	"github.com/reviewkit/reviewkit/internal/text"
)

type doctorFlags struct {
	sourceFlags
	runFlags
}

func (a *app) doctorCommand() *cobra.Command {
	var flags doctorFlags
	cmd := &cobra.Command{
		Use:   "doctor [OWNER/REPO]",
		Short: "Try the set-up, and say how to fix it",
		Long: `Try git, the configuration, each model, each code host's credential with its
permissions, and the sandbox. Nothing is written to a host. The repository is the
one named, also by its URL, or GITHUB_REPOSITORY, or that of the clone. Unless
one is named, a missing credential is only a warning.

Each model and fallback makes a tool call, and gets a long prompt twice, which
shows its reasoning and caching. That takes about 25,000 input tokens a model.

Exit codes:
  0  nothing failed
  2  something is missing or wrong on this machine
  3  a provider or a code host refused, or did not answer`,
		Example: "  reviewkit doctor acme/shop",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.doctor(cmd.Context(), strings.Join(args, ""), flags)
		},
	}
	flags.sourceFlags.register(cmd)
	flags.runFlags.register(cmd, render.PlainFormats())
	return cmd
}

// doctorRun is one run of doctor. Each of its try methods covers one part of the
// set-up, and none stops the others.
type doctorRun struct {
	*app
	render.Diagnosis
	flags    doctorFlags
	progress *progress
	// root is the root of the current clone, if there is one.
	root     string
	failures []error
}

func (a *app) doctor(ctx context.Context, repo string, flags doctorFlags) error {
	d := &doctorRun{app: a, flags: flags, progress: a.newProgress()}
	d.tryGit(ctx)
	d.tryModels(ctx, d.tryConfig(ctx))
	d.tryHosts(ctx, repo)
	d.trySandbox(ctx)
	d.progress.stop()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if err := d.Write(a.env.Stdout, flags.format); err != nil {
		return fmt.Errorf("cannot print the diagnosis: %w", err)
	}
	if len(d.failures) == 0 {
		return nil
	}
	code, _ := exitStatus(errors.Join(d.failures...))
	return exitError{error: errors.New(text.Count(len(d.failures), "check") + " failed"), code: code}
}

func (d *doctorRun) note(name string, status render.Health, detail string) {
	d.Checks = append(d.Checks, render.Probe{Name: name, Status: status, Detail: d.line(detail)})
}

func (d *doctorRun) fail(name string, err error) {
	d.note(name, render.Failing, err.Error())
	d.failures = append(d.failures, err)
}

func (d *doctorRun) tryGit(ctx context.Context) {
	found, err := gitversion.Check(ctx)
	if err != nil {
		d.fail("git", usageError(err))
		return
	}
	d.note("git", render.Healthy, found)
}

// tryConfig returns the defaults in place of a broken configuration, so that
// the model can still be tried.
func (d *doctorRun) tryConfig(ctx context.Context) config.Config {
	switch err := d.loadOperator(); {
	case err != nil:
		d.fail("operator", usageError(err))
	case !d.isLive():
		d.note("operator", render.Warning, fmt.Sprintf("%s sets the mode %s, so nothing is posted: set it to live when ready", d.operatorPath(), d.operator.Mode))
	case d.operatorPath() != "":
		d.note("operator", render.Healthy, d.operatorPath()+" is valid.")
	}

	var (
		cfg     config.Config
		verdict string
		err     error
	)
	if d.root, err = d.flags.optionalRoot(ctx, true); err == nil && d.root == "" && d.flags.config == "" {
		d.note("config", render.Warning, "not tried: run this inside a clone, or give --repo or --config")
		return d.operator.Default()
	}
	if err == nil {
		cfg, err = d.loadFromTree(ctx, d.flags.sourceFlags, d.root)
	}
	if err == nil {
		verdict, err = d.checkConfig(cfg)
	}
	if err != nil {
		d.fail("config", usageError(err))
		return d.operator.Default()
	}
	d.note("config", render.Healthy, verdict)
	return cfg
}
