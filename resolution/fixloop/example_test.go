package fixloop_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reviewkit/reviewkit/llm/langchain"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
	"github.com/reviewkit/reviewkit/workspace"
	"github.com/reviewkit/reviewkit/workspace/sandbox"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

// This reviews and fixes the current directory's branch, and commits on it.
func Example() {
	ctx := context.Background()
	repo := must(workspace.Open(ctx, ".", workspace.Options{}))
	defer repo.Close() //nolint:errcheck // Each Close here only removes a temporary directory.
	tree := must(repo.Worktree(ctx, workspace.WorktreeOptions{}))
	defer tree.Close() //nolint:errcheck // As above.
	runner := must(sandbox.New(tree.Dir(), sandbox.Options{}))
	defer runner.Close() //nolint:errcheck // As above.

	engine := must(fixloop.New(must(langchain.New("", langchain.Options{})), tree, runner, fixloop.Options{}))
	result, err := engine.Resolve(ctx, nil, fixloop.Request{Change: must(repo.Change(ctx, "", "HEAD"))})
	fmt.Println(result.Report, err)
}
