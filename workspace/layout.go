package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// layout says where the parts of a repository are.
type layout struct {
	// workTree is empty if there is none.
	workTree string
	// gitDir and commonDir differ in a linked worktree.
	gitDir, commonDir string
	objectFormat      string
}

func (o Options) locate(ctx context.Context, g git, dir string) (layout, error) {
	found, err := discover(ctx, g, dir)
	if o.GitDir == "" {
		return found, err
	}
	if g = g.withEnv("GIT_DIR=" + o.GitDir); o.WorkTree != "" {
		return discover(ctx, g.withEnv("GIT_WORK_TREE="+o.WorkTree), dir)
	}
	named, err := discover(ctx, g, dir)
	// GIT_DIR alone makes dir the top of the working tree, which is wrong once a hook has changed folder.
	if err == nil && named.gitDir == found.gitDir {
		return found, nil
	}
	return named, err
}

func discover(ctx context.Context, g git, dir string) (layout, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return layout{}, reviewkit.Errorf(reviewkit.ErrNotFound, "cannot find the current directory: %w", err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return layout{}, reviewkit.Errorf(reviewkit.ErrNotFound, "%q is not a directory: name one inside a git repository", dir)
	}
	ask := []string{"rev-parse", "--show-object-format", "--is-inside-work-tree", "--absolute-git-dir"}
	both, bothErr := g.in(dir).output(ctx, append(ask, "--show-toplevel")...)
	var first, top string
	if bothErr == nil && strings.Count(both, "\n") == 3 {
		first = both[:strings.LastIndexByte(both, '\n')]
	} else if first, err = g.in(dir).output(ctx, ask...); err != nil {
		// The second run is for a bare repository, or a path with a line feed.
		return layout{}, explainDiscovery(dir, err)
	}
	facts := strings.SplitN(first, "\n", 3)
	if len(facts) != 3 {
		return layout{}, malformed("description of the repository", first)
	}
	if facts[1] == "true" {
		if bothErr != nil {
			return layout{}, bothErr
		}
		top = filepath.Clean(strings.TrimPrefix(both, first+"\n"))
	}
	where := layout{workTree: top, gitDir: filepath.Clean(facts[2]), objectFormat: facts[0]}
	if where.commonDir, err = findCommonDir(where.gitDir); err != nil {
		return layout{}, reviewkit.Errorf(reviewkit.ErrUnavailable, "cannot find this worktree's repository: run git worktree repair (%w)", err)
	}
	return where, nil
}

// findCommonDir follows the file with which a linked worktree names its repository.
func findCommonDir(gitDir string) (string, error) {
	content, err := os.ReadFile(filepath.Join(gitDir, "commondir"))
	if errors.Is(err, fs.ErrNotExist) {
		return gitDir, nil
	}
	if err != nil {
		return "", err
	}
	dir := strings.TrimRight(string(content), "\r\n")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(gitDir, dir)
	}
	return filepath.EvalSymlinks(dir)
}

func explainDiscovery(dir string, err error) error {
	switch message := err.Error(); {
	case strings.Contains(message, "not a git repository"):
		return reviewkit.Errorf(reviewkit.ErrNotFound, "%q is not in a git repository: name a directory that is, or run git init", dir)
	case strings.Contains(message, "safe.directory"):
		return reviewkit.Errorf(reviewkit.ErrForbidden, "%s", message) // Git's message says what to do.
	}
	return err
}
