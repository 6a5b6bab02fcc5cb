// Reviewkit-server is a GitHub App on SQLite or PostgreSQL. It is configured by
// the environment, which docs/server.md describes.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/internal/version"
)

const usage = `reviewkit-server takes no arguments but --version and --help. Set
GITHUB_WEBHOOK_SECRET, a GitHub credential and a model's key; docs/server.md has
all the variables.`

func main() {
	if len(os.Args) > 1 {
		os.Exit(describe(os.Args[1:], os.Stdout, os.Stderr))
	}
	os.Exit(run(nil))
}

// describe answers a command line that has arguments, and returns the exit code.
func describe(args []string, stdout, stderr io.Writer) int {
	switch strings.Join(args, " ") {
	case "--version":
		fmt.Fprintln(stdout, "reviewkit-server", version.String())
	case "--help", "-h":
		fmt.Fprintln(stdout, usage)
	default:
		fmt.Fprintln(stderr, usage)
		return 2
	}
	return 0
}

// run returns the exit code.
func run(pacer ghclient.Pacer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	logger := newLogger(os.Stderr, os.Getenv)
	err := serve(ctx, os.Getenv, pacer, logger)
	if err == nil {
		return 0
	}
	logger.LogAttrs(ctx, slog.LevelError, "the server cannot run", slog.String("error", err.Error()))
	if errors.Is(err, reviewkit.ErrInvalid) || errors.Is(err, reviewkit.ErrUnauthorized) {
		return 2
	}
	return 1
}
