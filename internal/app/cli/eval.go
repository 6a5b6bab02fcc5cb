package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/eval"
	"github.com/reviewkit/reviewkit/internal/redact"
)

type evalFlags struct {
	sourceFlags
	runFlags
	data string
}

func (f *evalFlags) register(cmd *cobra.Command) {
	f.sourceFlags.register(cmd)
	f.runFlags.register(cmd, render.PlainFormats())
	cmd.Flags().StringVar(&f.data, "data", "", "read the cases from `FILE`, one JSON object on each line")
	cmd.Args = cobra.MatchAll(noArguments, func(*cobra.Command, []string) error {
		if f.data == "" {
			return reviewkit.Errorf(reviewkit.ErrInvalid, "--data is needed: name a JSON Lines file of cases")
		}
		return nil
	})
}

func (a *app) evalCommand() *cobra.Command {
	return commandGroup("eval", "Score the configured model on a data set, or on your own history", a.evalHistoryCommand(), a.evalReviewCommand(), a.evalResolutionCommand())
}

func (a *app) evalResolutionCommand() *cobra.Command {
	var flags evalFlags
	cmd := &cobra.Command{
		Use:   "resolution --data FILE",
		Short: "Score the resolution check on labelled review comments",
		Long: `Score the resolution check's model and prompt on labelled review comments,
beside two rules that need no model. Each case whose file changed costs at least
one call. docs/evaluation.md gives the form of the data.

Exit codes:
  0  every case was scored
  2  bad usage, configuration or data
  3  some cases failed`,
		Example: "  reviewkit eval resolution --data cases.jsonl --model openai/MODEL",
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.evalResolution(cmd.Context(), flags) },
	}
	flags.register(cmd)
	return cmd
}

func (a *app) evalResolution(ctx context.Context, flags evalFlags) error {
	report, err := a.runEval(ctx, flags)
	refused := flags.format == render.FormatText && isRefusal(err) && report.Usage.Tokens() == 0
	if report.Cases == 0 || refused {
		return err
	}
	if err := redact.Value(a.redactor, report).Write(a.env.Stdout, flags.format, a.env.style(a.env.Stdout)); err != nil {
		return fmt.Errorf("cannot print the scores: %w", err)
	}
	if err != nil {
		err = fmt.Errorf("%d of %d cases failed: %w", report.Errors, report.Cases, err)
	}
	return a.errorAfterReport(err, nil, flags.format)
}

// runEval returns a report without cases if the run never started.
func (a *app) runEval(ctx context.Context, flags evalFlags) (render.Scores, error) {
	cases, err := readData(flags.data, eval.ReadCases)
	if err != nil {
		return render.Scores{}, usageError(err)
	}
	j, err := a.openJob(flags.runFlags, func(*progress) (target, error) { return a.openConfigOnly(ctx, flags.sourceFlags) })
	if err != nil {
		return render.Scores{}, err
	}
	defer a.closeJob(j)

	if !j.config.Resolution.Enabled {
		return render.Scores{}, usageError(fmt.Errorf("%s: resolution.enabled is false: turn it on, or name another file with --config", j.config.Source))
	}
	opts, model, err := j.config.ResolutionOptions(a.operator.WithPrices(j.models.named))
	if err != nil {
		return render.Scores{}, usageError(err)
	}
	show := func(ended int) {
		j.progress.show(100*ended/len(cases), fmt.Sprintf("%d of %d cases", ended, len(cases)))
	}
	show(0)
	report, err := eval.Resolution(ctx, model, opts, cases, show)
	return render.Scores{Report: report, Models: j.models.calledNames(), Config: j.config.Source}, err
}

func readData[T any](path string, read func(io.Reader) ([]T, error)) ([]T, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w: give --data a JSON Lines file of cases", err)
	}
	cases, err := read(file)
	if err = cmp.Or(err, file.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return cases, nil
}

// openConfigOnly opens the target of a command whose data holds the code, and so
// needs no repository.
func (a *app) openConfigOnly(ctx context.Context, source sourceFlags) (target, error) {
	root, err := source.optionalRoot(ctx, true)
	if err != nil {
		return target{}, err
	}
	t := target{config: a.operator.Default(), close: func() error { return nil }}
	if root == "" && source.config == "" {
		return t, nil
	}
	if t.config, err = a.loadFromTree(ctx, source, root); err != nil {
		return target{}, setupError(ctx, err)
	}
	return t, nil
}
