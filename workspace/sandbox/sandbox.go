// Package sandbox runs a repository's commands without trusting them.
//
// A [Runner] gives each command one checkout to write in, a HOME and a /tmp of
// its own, and the toolchains to read. The command has none of this process's
// environment, and no network unless it asks. [Probe] tells whether this
// machine can do that; there is no fallback to a weaker [Kind].
//
// A result keeps the first 16 KiB and the last 240 KiB of a command's output. In a
// linked worktree, git commands fail, because its git directory is outside the checkout.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/tempdir"
)

const installAdvice = "install bubblewrap (apt install bubblewrap) on a Linux that allows user namespaces, " +
	"or choose the docker or podman sandbox with an image, or none for code that you trust"

// A launcher starts commands in one kind of sandbox.
type launcher interface {
	// launch starts cmd, whose Dir is absolute, with both streams going to output.
	launch(cmd reviewkit.Command, output *os.File) (process, error)
}

// Runner is a [reviewkit.Runner] for one checkout. It is safe for concurrent
// use, and runs one command at a time: a running command could otherwise swap
// the paths that are being mounted for the next.
type Runner struct {
	checkout string
	opts     Options
	scratch  *scratch
	// releaseCaches is set while the runner holds caches that last.
	releaseCaches func() error
	launcher      launcher
	// running is a lock that is held while a command runs.
	running chan struct{}
	// lifetime is cancelled by Close.
	lifetime context.Context
	stop     context.CancelFunc
}

var _ reviewkit.Runner = (*Runner)(nil)

// New returns a runner for the checkout at dir, which the caller must close.
// Bad options and a sandbox that is not installed are [reviewkit.ErrInvalid].
func New(dir string, opts Options) (*Runner, error) {
	opts, err := opts.checked()
	if err != nil {
		return nil, err
	}
	checkout, err := realPath(dir)
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return nil, invalidf("cannot run commands in %q: it is not a directory", dir)
	}
	scratch, err := newScratch(opts)
	if err != nil {
		return nil, invalidf("cannot make the sandbox's directories: %w; choose a writable cache directory", err)
	}
	r := &Runner{checkout: checkout, opts: opts, scratch: scratch, running: make(chan struct{}, 1)}
	r.lifetime, r.stop = context.WithCancel(context.Background())
	switch {
	case within(checkout, scratch.Path):
		err = invalidf("the sandbox's cache directory is inside the checkout %q: choose one outside it", dir)
	case opts.Kind == Bubblewrap:
		r.launcher, err = newBubblewrap(checkout, scratch, opts)
	case opts.Kind.isContainer():
		r.launcher, err = newContainer(checkout, scratch, opts)
	default:
		r.launcher, err = newUnconfined(scratch, opts)
	}
	if err != nil {
		_ = r.Close() // the first error is the one to report
		return nil, err
	}
	return r, nil
}

// Probe runs an empty command in the sandbox that opts describe. If that fails,
// the error is [reviewkit.ErrInvalid] and says how to get a sandbox.
func Probe(ctx context.Context, opts Options) error {
	dir, err := tempdir.Make("", "probe")
	if err != nil {
		return fmt.Errorf("probe the sandbox: %w", err)
	}
	defer dir.Remove() //nolint:errcheck // it is empty
	r, err := New(dir.Path, opts)
	if err != nil {
		return err
	}
	defer r.Close() //nolint:errcheck // nothing was written
	// The timeout is long because Docker or Podman may have to pull the image first.
	result, err := r.Run(ctx, reviewkit.Command{Script: "true", Timeout: 10 * time.Minute})
	if err == nil && result.ExitCode != 0 {
		return notStarted(result)
	}
	return err
}

// Run runs cmd.Script with sh. If ctx ends or the runner is closed meanwhile, it
// kills the command and returns the output so far with the context's error. If
// cmd.OnLine panics, it kills the command and returns the panic as an error.
func (r *Runner) Run(ctx context.Context, cmd reviewkit.Command) (reviewkit.CommandResult, error) {
	select {
	case r.running <- struct{}{}:
		defer func() { <-r.running }()
	case <-ctx.Done():
	}
	if err := ctx.Err(); err != nil {
		return reviewkit.CommandResult{}, err
	}
	if r.lifetime.Err() != nil {
		return reviewkit.CommandResult{}, invalidf("the sandbox is closed: make a new one")
	}
	if err := r.check(cmd); err != nil {
		return reviewkit.CommandResult{}, err
	}
	cmd.Dir = filepath.Join(r.checkout, cmd.Dir)

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(r.lifetime, cancel)()
	return supervise(ctx, r.launcher, cmd, limits{r.opts.MaxMemoryBytes, r.opts.MaxProcesses})
}

func (r *Runner) check(cmd reviewkit.Command) error {
	if strings.ContainsRune(cmd.Script, 0) {
		return invalidf("the command has a NUL byte: remove it")
	}
	if cmd.Timeout < 0 || cmd.IdleTimeout < 0 {
		return invalidf("the command has a negative timeout: use zero for none")
	}
	for i, entry := range cmd.Env {
		name, value, ok := strings.Cut(entry, "=")
		if !ok || !variableName.MatchString(name) || strings.ContainsRune(value, 0) {
			return invalidf("variable %d of the command is malformed: write NAME=value", i+1)
		}
	}
	dir, err := realPath(filepath.Join(r.checkout, cmd.Dir))
	if err == nil && !filepath.IsAbs(cmd.Dir) && within(r.checkout, dir) {
		if info, err := os.Stat(dir); err == nil && info.IsDir() {
			return nil
		}
	}
	return invalidf("cannot run a command in %q: name a directory of the checkout, relative to its root", cmd.Dir)
}

// Close kills a running command, and removes the runner's HOME and /tmp. It
// leaves the checkout and kept caches.
func (r *Runner) Close() error {
	r.stop()
	r.running <- struct{}{}
	defer func() { <-r.running }()
	var err error
	if r.releaseCaches != nil {
		err, r.releaseCaches = r.releaseCaches(), nil
	}
	if err := errors.Join(err, r.scratch.Remove()); err != nil {
		return fmt.Errorf("remove the sandbox's directories: %w", err)
	}
	return nil
}

func notStarted(result reviewkit.CommandResult) error {
	cause := strings.Join(strings.Fields(result.Output), " ")
	if cause == "" {
		cause = fmt.Sprintf("exit code %d", result.ExitCode)
	}
	return invalidf("the sandbox did not start (%.300s): %s", cause, installAdvice)
}
