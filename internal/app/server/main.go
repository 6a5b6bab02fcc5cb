// Package server is the reviewkit-server command: a bot for GitHub, Gitea and GitLab on
// SQLite or PostgreSQL, configured by the environment that docs/server.md describes.
package server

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
	"github.com/reviewkit/reviewkit/internal/app/version"
)

const usage = `reviewkit-server takes no arguments but --version and --help. Set a model's key,
and for each code host a credential and GITHUB_WEBHOOK_SECRET, GITEA_WEBHOOK_SECRET
or GITLAB_WEBHOOK_SECRET; docs/server.md has all the variables.`

// Main runs the server until it gets a signal, and returns the exit code. The
// arguments do not include the program's name.
func Main(args []string) int {
	if len(args) > 0 {
		return describe(args, os.Stdout, os.Stderr)
	}
	return run(nil)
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
