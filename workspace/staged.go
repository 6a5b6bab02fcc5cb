package workspace

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// StagedRequest asks for what git commit would record.
type StagedRequest struct {
	// Base is as for [Repository.Change], except that empty means HEAD. During a
	// merge it then leaves out the files that are taken whole from either side.
	Base string
	// IndexFile is the GIT_INDEX_FILE that git gave a hook. A relative path starts
	// at the top of the working tree. Empty means the repository's own index.
	IndexFile string
}

// Staged is [Repository.Change] for the index. Its head is a commit with no
// message, which lasts until Close. An unresolved conflict is [reviewkit.ErrInvalid].
func (r *Repository) Staged(ctx context.Context, req StagedRequest) (change reviewkit.Change, err error) {
	if err := r.checkOpen(); err != nil {
		return change, err
	}
	index := req.IndexFile
	switch {
	case r.workTree == "":
		return change, reviewkit.Errorf(reviewkit.ErrInvalid, "%q has no working tree, so nothing can be staged: name the head revision", r.gitDir)
	case index != "" && !filepath.IsAbs(index):
		index = filepath.Join(r.workTree, index)
	}
	// Git would take a missing file for an empty index, which deletes everything.
	if _, err := os.Stat(cmp.Or(index, r.gitDir)); err != nil {
		return change, reviewkit.Errorf(reviewkit.ErrNotFound, "cannot read the index that GIT_INDEX_FILE names: %w", err)
	}
	g, remove, err := r.withIndexCopy(index)
	if err != nil {
		return change, err
	}
	defer remove()

	tree, err := writeStaged(ctx, g)
	if err != nil {
		return change, err
	}
	parents, _, err := r.parents(ctx)
	if err != nil {
		return change, err
	}
	if change.Head, err = r.commit(ctx, tree, "", parents...); err != nil {
		return change, err
	}
	switch {
	case req.Base != "" && req.Base != "HEAD":
		if change.Base, err = r.resolveBase(ctx, req.Base, change.Head); err == nil {
			_, err = r.mergeBase(ctx, change.Base, change.Head)
		}
		return change, err
	case len(parents) > 1:
		return r.ownPartOfMerge(ctx, g, change.Head, parents[0])
	}
	change.Base = parents[0]
	r.rememberMergeBase(change.Base, change.Head, change.Base)
	return change, nil
}

func writeStaged(ctx context.Context, g git) (string, error) {
	tree, err := g.output(ctx, "write-tree", "--missing-ok")
	if err == nil {
		return tree, nil
	}
	unmerged, _ := g.output(ctx, "ls-files", "-z", "--unmerged")
	first, _, _ := strings.Cut(unmerged, "\x00")
	if _, path, found := strings.Cut(first, "\t"); found {
		return "", reviewkit.Errorf(reviewkit.ErrInvalid, "%q has an unresolved conflict: resolve each one and stage it with git add", path)
	}
	return "", err
}

// ownPartOfMerge returns what a merge changes from head in the files that differ
// from every parent. The index of g holds the merge, and is changed.
func (r *Repository) ownPartOfMerge(ctx context.Context, g git, merge, head string) (change reviewkit.Change, err error) {
	var asInHead strings.Builder
	args := []string{"diff-tree", "-r", "-c", "-z", "--raw", "--no-abbrev", "--no-commit-id", "--ignore-submodules=none", merge}
	err = r.isolated.stream(ctx, nil, args, func(out *bufio.Reader) error {
		// Each header has the modes of the parents and the merge, then their IDs, then a status.
		return eachField(out, func(header string) error {
			parts := strings.Fields(strings.TrimLeft(header, ":"))
			path, err := readField(out)
			if err != nil || len(parts) < 7 {
				return malformed("diff entry", header)
			}
			fmt.Fprintf(&asInHead, "%s %s\t%s\x00", parts[0], parts[len(parts)/2], path)
			return nil
		})
	})
	if err != nil {
		return change, err
	}
	if _, err := g.outputWithInput(ctx, asInHead.String(), "update-index", "-z", "--index-info"); err != nil {
		return change, err
	}
	tree, err := writeStaged(ctx, g)
	if err != nil {
		return change, err
	}
	if change.Base, err = r.commit(ctx, tree, "", head); err != nil {
		return change, err
	}
	change.Head, err = r.commit(ctx, merge+"^{tree}", "", change.Base)
	return change, err
}

// parents returns those of the next commit, and the tree of the first. If HEAD has no
// commit yet, an empty commit stands for it, and the tree is "".
func (r *Repository) parents(ctx context.Context) (parents []string, headTree string, err error) {
	// Git prints nothing if it cannot resolve HEAD.
	out, err := r.user.output(ctx, "rev-parse", "--revs-only", "HEAD", "HEAD^{tree}")
	if err != nil {
		return nil, "", err
	}
	head, headTree, _ := strings.Cut(out, "\n")
	if head == "" {
		head, err = r.emptyCommit(ctx)
		return []string{head}, "", err
	}
	// Only the file lists every side of an octopus merge.
	merging, err := os.ReadFile(filepath.Join(r.gitDir, "MERGE_HEAD"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, "", reviewkit.Errorf(reviewkit.ErrUnavailable, "cannot read the merge in progress: %w", err)
	}
	return append([]string{head}, strings.Fields(string(merging))...), headTree, nil
}

func (r *Repository) emptyCommit(ctx context.Context) (string, error) {
	tree, err := r.isolated.output(ctx, "mktree")
	if err != nil {
		return "", err
	}
	return r.commit(ctx, tree, "")
}
