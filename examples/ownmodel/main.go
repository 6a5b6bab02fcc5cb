// Ownmodel reviews the changes in the current directory's repository with a model
// that no provider's adapter reaches: an in-house chat API, at MODEL_URL, that
// has no tool calling.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/review"
	"github.com/reviewkit/reviewkit/workspace"
)

func main() {
	if err := run(context.Background(), os.Getenv("MODEL_URL")); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, url string) error {
	if url == "" {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "set MODEL_URL to the address of the chat API")
	}
	repo, err := workspace.Open(ctx, ".", workspace.Options{})
	if err != nil {
		return err
	}
	defer repo.Close() //nolint:errcheck // It only removes a temporary directory.

	change, err := repo.Change(ctx, "", "")
	if err != nil {
		return err
	}
	return printReview(ctx, model{url}, repo, change, os.Stdout)
}

func printReview(ctx context.Context, m model, repo reviewkit.Workspace, change reviewkit.Change, out io.Writer) error {
	// With no prompt cache, one agent for all the briefs costs least.
	engine, err := review.New(m, repo, review.Options{Effort: review.EffortFast})
	if err != nil {
		return err
	}
	result, err := engine.Review(ctx, review.Request{Change: change})
	for _, f := range result.Findings {
		fmt.Fprintf(out, "%s:%d: %s: %s\n", f.Path, f.Line, f.Severity, f.Title)
	}
	return err
}
