package workspace

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// snapshot commits the working tree on top of HEAD. If HEAD has no commit yet,
// the parent is an empty commit, which it returns too.
func (r *Repository) snapshot(ctx context.Context) (sha, emptyRoot string, err error) {
	if r.workTree == "" {
		return "", "", reviewkit.Errorf(reviewkit.ErrInvalid, "%q has no working tree: name the head revision", r.gitDir)
	}
	tree, err := r.writeWorkTree(ctx)
	if err != nil {
		return "", "", err
	}
	head, err := r.lookUp(ctx, "HEAD")
	if err != nil {
		return "", "", err
	}
	if head == "" {
		if emptyRoot, err = r.commitNothing(ctx); err != nil {
			return "", "", err
		}
		head = emptyRoot
	}
	// Without this parent, all that an unfinished merge brings in would count
	// as part of the change.
	merging, err := r.lookUp(ctx, "MERGE_HEAD")
	if err != nil {
		return "", "", err
	}
	if merging == "" {
		if headTree, err := r.lookUp(ctx, head+"^{tree}"); err != nil || headTree == tree {
			return head, emptyRoot, err
		}
	}
	sha, err = r.commit(ctx, tree, "Uncommitted changes", head, merging)
	return sha, emptyRoot, err
}

func (r *Repository) commitNothing(ctx context.Context) (string, error) {
	tree, err := r.sealed.output(ctx, "mktree")
	if err != nil {
		return "", err
	}
	return r.commit(ctx, tree, "Empty repository")
}

// commit makes a commit in the scratch directory. It ignores empty parents.
func (r *Repository) commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "-m", message}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return r.sealed.withConfig("user.name=Working tree", "user.email=none").output(ctx, append(args, tree)...)
}

// writeWorkTree stages every change in a copy of the index, and returns its
// tree. It avoids git add, which refuses a nested repository without commits,
// and passes over files outside a sparse checkout.
func (r *Repository) writeWorkTree(ctx context.Context) (string, error) {
	dir, err := os.MkdirTemp(r.scratch, "index-")
	if err != nil {
		return "", reviewkit.Errorf(reviewkit.ErrUnavailable, "cannot copy git's index: %w", err)
	}
	defer func() { _ = os.RemoveAll(dir) }() // Close removes what this cannot.
	index := filepath.Join(dir, "index")
	if err := copyIndex(filepath.Join(r.gitDir, "index"), index); err != nil {
		return "", reviewkit.Errorf(reviewkit.ErrUnavailable, "cannot copy git's index: %w", err)
	}
	g := r.user.withEnv("GIT_INDEX_FILE="+index).withConfig("core.splitIndex=false", "core.safecrlf=false")
	if err := stageTracked(ctx, g); err != nil {
		return "", err
	}
	if err := stageUntracked(ctx, g); err != nil {
		return "", err
	}
	// A partial clone need not have the files that it has not checked out.
	return g.output(ctx, "write-tree", "--missing-ok")
}

func stageTracked(ctx context.Context, g git) error {
	// Deletions are forced, and go first, because git will not look at a path
	// whose directory has become a symbolic link.
	for _, step := range []struct{ filter, action string }{{"D", "--force-remove"}, {"d", "--remove"}} {
		paths, err := g.output(ctx, "diff-files", "--name-only", "-z", "--ignore-submodules=dirty", "--diff-filter="+step.filter)
		if err != nil {
			return err
		}
		if err := updateIndex(ctx, g, step.action, paths); err != nil {
			return err
		}
	}
	return nil
}

func stageUntracked(ctx context.Context, g git) error {
	out, err := g.output(ctx, "ls-files", "-z", "--others", "--exclude-standard")
	if err != nil {
		return err
	}
	var paths strings.Builder
	for field := range strings.SplitAfterSeq(out, "\x00") {
		if isNestedRepository := strings.HasSuffix(field, "/\x00"); !isNestedRepository {
			paths.WriteString(field)
		}
	}
	return updateIndex(ctx, g, "--remove", paths.String())
}

// updateIndex stages paths, each of which ends in a NUL.
func updateIndex(ctx context.Context, g git, action, paths string) error {
	if paths == "" {
		return nil
	}
	_, err := g.feed(ctx, paths, "update-index", "--add", "--replace", action, "-z", "--stdin")
	return err
}

func copyIndex(from, to string) error {
	source, err := os.Open(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	target, err := os.Create(to)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	// Git rereads a file that is as new as the index. A later time on the copy
	// would hide an edit made just after staging.
	return errors.Join(err, target.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
