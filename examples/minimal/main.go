// Minimal reviews the changes in the current directory's repository, with the
// model that the environment chooses, and prints the findings.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/reviewkit/reviewkit/llm/langchain"
	"github.com/reviewkit/reviewkit/review"
	"github.com/reviewkit/reviewkit/workspace"
)

func main() {
	if err := run(context.Background(), ".", os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string, out io.Writer) error {
	model, err := langchain.New("", langchain.Options{})
	if err != nil {
		return err
	}
	repo, err := workspace.Open(ctx, dir, workspace.Options{})
	if err != nil {
		return err
	}
	defer repo.Close() //nolint:errcheck // It only removes a temporary directory.

	change, err := repo.Change(ctx, "", "") // from the default branch to the working tree
	if err != nil {
		return err
	}
	engine, err := review.New(model, repo, review.Options{})
	if err != nil {
		return err
	}
	result, err := engine.Review(ctx, review.Request{Change: change})
	for _, f := range result.Findings { // a partial review has findings too
		fmt.Fprintf(out, "%s:%d: %s: %s\n", f.Path, f.Line, f.Severity, f.Title)
	}
	return err
}
