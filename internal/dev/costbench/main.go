// Costbench measures what a review costs in tokens, time, CPU and memory. It runs
// the command line, and optionally a peer, against a timed mock of a model, and
// prints a Markdown table. The model is scripted, so the figures say nothing of
// a review's quality. README.md has the method.
//
//	go run ./internal/dev/costbench --repo DIR [--peer BINARY] REV...
//	go run ./internal/dev/costbench --replay FILE --repo 'DIR/{owner}/{name}'
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/review"
)

const usage = "usage: costbench --repo DIR [--peer BINARY] [--model NAME] [--effort LEVEL] [--runs N] REV|BASE..HEAD..." +
	", or costbench --replay FILE --repo DIR/{owner}/{name} [--effort LEVEL]"

type options struct {
	repo, peer, effort string
	// replay names a file of recordings, which take the place of revisions.
	replay string
	// provider and model choose the API, the rule of the cache and the prices.
	provider, model string
	prices          llm.Price
	runs            int
	revisions       []string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "costbench:", err)
		os.Exit(1)
	}
}

func parseOptions(args []string) (options, error) {
	var opts options
	flags := flag.NewFlagSet("costbench", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&opts.repo, "repo", ".", "")
	flags.StringVar(&opts.replay, "replay", "", "")
	flags.StringVar(&opts.peer, "peer", "", "")
	flags.StringVar(&opts.effort, "effort", string(review.EffortNormal), "")
	flags.IntVar(&opts.runs, "runs", 3, "")
	name := flags.String("model", "anthropic/claude-sonnet-5-5", "")
	err := flags.Parse(args)
	opts.provider, opts.model, _ = strings.Cut(*name, "/")
	prices := llm.Lookup(*name).Price
	opts.revisions = flags.Args()
	switch {
	case err != nil:
	case opts.replay != "" && (len(opts.revisions) > 0 || opts.peer != ""):
		err = errors.New("--replay takes no revision and no --peer")
	case opts.replay == "" && len(opts.revisions) == 0:
		err = errors.New("no revision is named")
	case prices == nil || !slices.Contains([]string{"anthropic", "openai", "gemini"}, opts.provider):
		err = fmt.Errorf("%q is not a model of anthropic, openai or gemini with a known price", *name)
	case opts.runs < 1:
		err = errors.New("--runs must be at least 1")
	}
	if err != nil {
		return options{}, reviewkit.Errorf(reviewkit.ErrInvalid, "%v; %s", err, usage)
	}
	opts.prices = *prices
	return opts, nil
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	opts, err := parseOptions(args)
	if err != nil {
		return err
	}
	if opts.replay != "" {
		return replayAll(ctx, opts, out)
	}
	changes := make([]change, len(opts.revisions))
	for i, revision := range opts.revisions {
		if changes[i], err = loadChange(ctx, opts.repo, revision); err != nil {
			return err
		}
	}
	scratch, err := os.MkdirTemp("", "costbench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	b, err := newBench(ctx, opts, scratch)
	if err != nil {
		return err
	}
	fmt.Fprint(out, header(opts.peer != ""))
	for _, c := range changes {
		r, err := b.compare(ctx, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.name, err)
		}
		fmt.Fprint(out, r)
	}
	return nil
}

// buildCLI builds the command line of the module that holds the working directory.
func buildCLI(ctx context.Context, dir string) (string, error) {
	// Windows needs the suffix, and no other system minds it.
	binary := filepath.Join(dir, "reviewkit.exe")
	build := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/reviewkit/reviewkit/examples/reviewkit")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("the command line did not build; run this inside a clone of reviewkit: %w: %s", err, out)
	}
	return binary, nil
}
