package workspace

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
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
	// Without the other side as a parent, all that an unfinished merge brings in
	// would count as part of the change.
	parents, headTree, err := r.parents(ctx)
	if err != nil {
		return "", "", err
	}
	head := parents[0]
	if headTree == "" {
		emptyRoot, headTree = head, emptyTrees[r.objectFormat]
	}
	sha = head
	if len(parents) > 1 || headTree != tree {
		if sha, err = r.commit(ctx, tree, "Uncommitted changes", parents...); err != nil {
			return "", "", err
		}
		r.snapshots.Store(sha, head)
	}
	r.rememberMergeBase(head, sha, head)
	return sha, emptyRoot, nil
}

// commit makes a commit in the scratch directory.
func (r *Repository) commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "-m", message}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	return r.isolated.withConfig("user.name=Working tree", "user.email=none").output(ctx, append(args, tree)...)
}

// writeWorkTree stages every change in a copy of the index, and returns its tree.
// It avoids git add, which refuses a nested repository without commits, and skips
// files outside a sparse checkout.
func (r *Repository) writeWorkTree(ctx context.Context) (string, error) {
	g, remove, err := r.withIndexCopy("")
	if err != nil {
		return "", err
	}
	defer remove()
	if err := stageTracked(ctx, g); err != nil {
		return "", err
	}
	if err := stageUntracked(ctx, g); err != nil {
		return "", err
	}
	// A partial clone need not have the files that it has not checked out.
	return g.output(ctx, "write-tree", "--missing-ok")
}

// withIndexCopy returns a git that works on a copy of an index, by default the repository's own.
func (r *Repository) withIndexCopy(original string) (_ git, remove func(), _ error) {
	dir, err := os.MkdirTemp(r.scratch, "index-")
	index := filepath.Join(dir, "index")
	if err == nil {
		err = copyIndex(cmp.Or(original, filepath.Join(r.gitDir, "index")), index)
	}
	if err != nil {
		return git{}, nil, reviewkit.Errorf(reviewkit.ErrUnavailable, "cannot copy git's index: %w", err)
	}
	remove = func() { _ = os.RemoveAll(dir) } // Close removes what this cannot.
	return r.user.withEnv("GIT_INDEX_FILE="+index).withConfig("core.splitIndex=false", "core.safecrlf=false"), remove, nil
}

func stageTracked(ctx context.Context, g git) error {
	// A path in conflict is listed twice, and its last status counts.
	statuses := map[string]string{}
	args := []string{"diff-files", "--name-status", "-z", "--no-renames", "--ignore-submodules=dirty"}
	err := g.stream(ctx, nil, args, func(out *bufio.Reader) error {
		return eachField(out, func(status string) error {
			path, err := readField(out)
			if err != nil {
				return malformed("file status", status)
			}
			statuses[path] = status
			return nil
		})
	})
	if err != nil {
		return err
	}
	var deleted, edited strings.Builder
	for _, path := range slices.Sorted(maps.Keys(statuses)) {
		if statuses[path] == "D" {
			deleted.WriteString(path + "\x00")
		} else {
			edited.WriteString(path + "\x00")
		}
	}
	// Deletions are forced, and go first, because git will not look at a path
	// whose directory has become a symbolic link.
	if err := updateIndex(ctx, g, "--force-remove", deleted.String()); err != nil {
		return err
	}
	return updateIndex(ctx, g, "--remove", edited.String())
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
	_, err := g.outputWithInput(ctx, paths, "update-index", "--add", "--replace", action, "-z", "--stdin")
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
