package workspace_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/workspace"
)

func Example() {
	ctx := context.Background()
	dir := newProject(ctx)
	defer func() { _ = os.RemoveAll(dir) }()

	repo, err := workspace.Open(ctx, dir, workspace.Options{})
	if err != nil {
		panic(err)
	}
	defer func() { _ = repo.Close() }()

	// From the default branch to the working tree.
	change, err := repo.Change(ctx, "", "")
	if err != nil {
		panic(err)
	}
	diff, err := repo.Diff(ctx, reviewkit.DiffRequest{Base: change.Base, Head: change.Head})
	if err != nil {
		panic(err)
	}
	for _, file := range diff.Files {
		fmt.Println(file.Status, file.Path, file.ChangedLines())
	}
	// Output: added main.go 1
}

// newProject makes a repository with one uncommitted file.
func newProject(ctx context.Context) string {
	dir, err := os.MkdirTemp("", "project")
	if err != nil {
		panic(err)
	}
	if err := exec.CommandContext(ctx, "git", "init", dir).Run(); err != nil {
		panic(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "main.go"), []byte("package main\n"), 0o600); err != nil {
		panic(err)
	}
	return dir
}
