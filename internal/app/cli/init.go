package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/setup"
)

type initFlags struct {
	repo, host, model, action string
	yes                       bool
}

func (a *app) initCommand() *cobra.Command {
	var flags initFlags
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Set up a repository: write a config, and a workflow or CI job",
		Long: `Find this clone's host, the provider whose key is set, the rule files and the
checks that resolve would run. Show them, and write a short config and a
workflow or CI job. It overwrites nothing, writes no key, and calls neither a
model nor the host.

reviewkit is not published, so the job runs your own copy of its repository.
Name that with --action, or fill in the placeholder afterwards.

Exit codes:
  0  the files are written or were there already, or you said no
  2  bad usage or configuration, or there is nobody to ask and no --yes
  3  a file could not be written`,
		Example: `  reviewkit init
  reviewkit init --yes --action acme/reviewkit@main
  reviewkit init --host gitea --model ollama/qwen3`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.initRepository(cmd.Context(), flags) },
	}
	registerRepo(cmd, &flags.repo)
	cmd.Flags().Var(choice[string]{&flags.host, parseHostKey, hostKeys()}, "host",
		"set up for `HOST`: github, gitlab, or gitea, which covers Forgejo (default: the remote's)")
	cmd.Flags().StringVar(&flags.model, "model", "", "review with `PROVIDER/MODEL` (default: REVIEWKIT_MODEL, or by the key that is set)")
	cmd.Flags().StringVar(&flags.action, "action", "", "run the copy of reviewkit at `OWNER/REPO@REF`; GitLab and Gitea also take URL@REF")
	cmd.Flags().BoolVarP(&flags.yes, "yes", "y", false, "write the files without asking")
	return cmd
}

// initPlan is what init has found, and what it would write.
type initPlan struct {
	found   []render.Row
	files   []plannedFile
	tasks   []render.Task
	caution string
}

func (a *app) initRepository(ctx context.Context, flags initFlags) error {
	clone, err := openClone(ctx, cmp.Or(flags.repo, "."))
	if err != nil {
		return setupError(ctx, err)
	}
	defer clone.close()
	plan, err := a.planInit(ctx, clone, flags)
	if err != nil {
		return setupError(ctx, err)
	}

	out := render.NewGuide(a.env.Stdout, a.env.style(a.env.Stdout), a.redact)
	out.Table("Found in "+render.Line(clone.repo.Root()), plan.found)
	var rows []render.Row
	for _, file := range plan.files {
		rows = append(rows, render.Row{Label: file.path, Text: cmp.Or(file.kept, "new")})
	}
	out.Table("Files", rows)
	fresh := slices.DeleteFunc(slices.Clone(plan.files), func(file plannedFile) bool { return file.kept != "" })
	if len(fresh) == 0 {
		out.Say("Nothing was changed: every file is there already.")
		out.Tasks("Left to do, unless you have done it", plan.tasks)
		return out.Flush()
	}
	out.Say(plan.caution)
	switch err := out.Flush(); {
	case err != nil:
		return err
	case flags.yes:
	case a.env.Terminal == nil:
		return usageError(errors.New("nothing was written, since there is no terminal to ask on: add --yes to write the new files"))
	case !a.confirm(ctx, "Write the new files?"):
		fmt.Fprintln(a.env.Stderr, "Nothing was written.")
		return context.Cause(ctx)
	}

	fmt.Fprintln(a.env.Stdout)
	for _, file := range fresh {
		if err := clone.create(file); err != nil {
			return fmt.Errorf("cannot write %s: %w", file.path, err)
		}
		fmt.Fprintln(a.env.Stdout, "Wrote", file.path)
	}
	fmt.Fprintln(a.env.Stdout)
	out.Tasks("Left to do", plan.tasks)
	return out.Flush()
}

// planInit leaves out the operator's file, which the job in CI will not have.
func (a *app) planInit(ctx context.Context, clone *clone, flags initFlags) (plan initPlan, _ error) {
	if err := setup.CheckModelName(flags.model); err != nil {
		return plan, err
	}
	host, why, err := a.chooseHost(ctx, clone, flags)
	if err != nil {
		return plan, err
	}
	source, err := parseOwnCopy(flags.action, host)
	if err != nil {
		return plan, err
	}
	a.operator.ConfigPaths = host.Traits.ConfigPaths
	cfg, err := a.operator.LoadDir(clone.repo.Root())
	if err == nil {
		_, err = a.checkConfig(cfg)
	}
	if err != nil {
		return plan, err
	}
	models, err := a.chooseModels(cfg, flags.model)
	if err != nil {
		return plan, err
	}
	project, err := clone.describe(ctx, cfg)
	if err != nil {
		return plan, err
	}
	plan.found = slices.Concat([]render.Row{{Label: "Host", Text: host.Traits.Name + ", " + why}}, models.found, project)

	settings := clone.plan(host.Traits.ConfigPaths, newConfig(models.usual))
	job := ciJob{clone: clone, source: source, secrets: models.variables}
	if settings.kept != "" && cfg.Defaults.Model == "" {
		job.model = models.usual
		if flags.model != "" {
			plan.tasks = []render.Task{{Text: "To use " + models.usual + " everywhere, set defaults.model to it in " + settings.path + "."}}
		}
	}
	plan.files = []plannedFile{settings}
	job.addTo(&plan, host)
	plan.tasks = append(plan.tasks, render.Task{
		Text: "See who will review, and try a review on this machine:", Lines: []string{"reviewkit config check", "reviewkit review"},
	})
	for _, file := range plan.files {
		if err := clone.checkFolders(file); err != nil {
			return plan, err
		}
	}
	return plan, nil
}

// newConfig is plain JSON, which a repository's own linters accept. It repeats no
// default, so that an operator's defaults and later releases' still apply.
func newConfig(model string) string {
	if model == "" {
		return fmt.Sprintf("{\n  \"version\": %d\n}\n", config.Default().Version)
	}
	return fmt.Sprintf("{\n  \"version\": %d,\n  \"defaults\": {\n    \"model\": %q\n  }\n}\n", config.Default().Version, model)
}

func invalid(format string, args ...any) error {
	return reviewkit.Errorf(reviewkit.ErrInvalid, format, args...)
}
