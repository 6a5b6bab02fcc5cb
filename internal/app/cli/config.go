package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
	"github.com/reviewkit/reviewkit/internal/app/setup"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/workspace"
)

func (a *app) configCommand() *cobra.Command {
	var model string
	check := a.configReader("check", "Check the configuration, and say who will review on which models", func(cfg config.Config) error {
		return a.confirmConfig(cfg, model)
	})
	check.Flags().StringVar(&model, "model", "", "show what a run with --model `PROVIDER/MODEL` would use")
	return commandGroup("config", "Check or print the configuration",
		check,
		a.configReader("show", "Print the effective configuration as JSON", a.showConfig),
		&cobra.Command{
			Use:   "schema",
			Short: "Print the JSON Schema of pr-review.json",
			Args:  noArguments,
			RunE:  func(*cobra.Command, []string) error { return a.showSchema() },
		},
	)
}

// configReader returns a command that loads the configuration and hands it to use.
func (a *app) configReader(name, short string, use func(config.Config) error) *cobra.Command {
	var flags sourceFlags
	cmd := &cobra.Command{Use: name, Short: short, Args: noArguments}
	flags.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		root, err := flags.optionalRoot(cmd.Context(), flags.config != "")
		if err != nil {
			return err
		}
		var cfg config.Config
		if err = a.loadOperator(); err == nil {
			cfg, err = a.loadFromTree(cmd.Context(), flags, root)
		}
		if err != nil {
			for mistake := range strings.Lines(err.Error()) {
				a.warn(errors.New(mistake))
			}
			return exitError{error: err, code: exitUsage, quiet: true}
		}
		return use(cfg)
	}
	return cmd
}

func findRoot(ctx context.Context, dir string) (string, error) {
	ws, err := workspace.Open(ctx, cmp.Or(dir, "."), workspace.Options{})
	if err != nil {
		return "", err
	}
	return ws.Root(), ws.Close()
}

// optionalRoot finds the repository. If the command can do without one, and none
// was named, the root may be empty.
func (f sourceFlags) optionalRoot(ctx context.Context, canDoWithout bool) (string, error) {
	root, err := findRoot(ctx, f.repo)
	if err != nil && (!canDoWithout || f.repo != "") {
		return "", setupError(ctx, err)
	}
	return root, nil
}

// findConfigPaths looks for the configuration where the clone's host would. For an
// unknown host, every host's own place comes before the one that all of them read.
func (a *app) findConfigPaths(ctx context.Context, root string) {
	host, _, err := a.hostOfClone(ctx, root)
	if a.operator.ConfigPaths = host.Traits.ConfigPaths; err != nil {
		a.operator.ConfigPaths = allConfigPaths()
	}
}

func allConfigPaths() []string {
	var paths []string
	for _, host := range hosts.All() {
		paths = append(paths, host.Traits.ConfigPaths...)
	}
	return append(slices.DeleteFunc(paths, func(path string) bool { return path == config.Path }), config.Path)
}

// loadFromTree reads --config, or else the file of the working tree at root.
func (a *app) loadFromTree(ctx context.Context, source sourceFlags, root string) (config.Config, error) {
	if source.config != "" {
		return a.operator.LoadFile(source.config, root)
	}
	a.findConfigPaths(ctx, root)
	cfg, err := a.operator.LoadDir(root)
	// Reports get shared, and need not say where the user keeps the repository.
	cfg.Source = filepath.ToSlash(strings.TrimPrefix(cfg.Source, root+string(filepath.Separator)))
	return cfg, err
}

// checkConfig checks the form of the models' names, which loading cannot, and says
// which configuration applies.
func (a *app) checkConfig(cfg config.Config) (string, error) {
	if err := cmp.Or(setup.CheckModelName(cfg.Defaults.Model), setup.CheckModelName(cfg.Resolution.Model), setup.CheckModelName(cfg.Mention.Model)); err != nil {
		return "", fmt.Errorf("%s: %w", cfg.Source, err)
	}
	names := func(name string) (llm.LLM, error) { return nil, setup.CheckModelName(name) }
	_, _, reviewErr := cfg.ReviewOptions(names)
	_, _, checkErr := cfg.ResolutionOptions(names)
	_, _, mentionErr := cfg.MentionOptions(names)
	_, defaultErr := cfg.DefaultModel(names)
	if err := cmp.Or(reviewErr, checkErr, mentionErr, defaultErr); err != nil {
		return "", err
	}
	missing := config.Path
	if paths := a.operator.ConfigPaths; len(paths) > 0 && !slices.Equal(paths, allConfigPaths()) {
		missing = paths[0]
	}
	switch cfg.Source {
	case config.Default().Source:
		return "There is no " + missing + ", so the built-in defaults apply.", nil
	case a.operator.Default().Source:
		return "There is no " + missing + ", so the defaults of " + cfg.Source + " apply.", nil
	}
	return cfg.Source + " is valid.", nil
}

func (a *app) showConfig(cfg config.Config) error {
	var out strings.Builder
	if err := render.JSON(&out, cfg); err != nil {
		return err
	}
	fmt.Fprintln(a.env.Stderr, "Config:", a.line(cfg.Source))
	_, err := fmt.Fprint(a.env.Stdout, a.redact(out.String()))
	return err
}

func (a *app) showSchema() error {
	schema, err := config.Schema()
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(a.env.Stdout, strings.TrimSpace(string(schema)))
	return err
}
