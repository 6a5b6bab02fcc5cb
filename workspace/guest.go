package workspace

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// ReadOnlyPaths returns the directories that a sandbox must mount, read-only and
// at the same paths, for git status or git ls-files to work in the checkout. They
// hold the repository's objects, but none of its configuration.
func (w *Worktree) ReadOnlyPaths() []string {
	return slices.Concat([]string{w.guestDir()}, w.objectDirs)
}

func (w *Worktree) guestDir() string { return filepath.Join(w.home, guestFolder) }

func (w *Worktree) setUpGuest(ctx context.Context) error {
	out, err := w.git.output(ctx, "count-objects", "-v")
	if err != nil {
		return err
	}
	w.objectDirs = []string{w.repo.scratchObjects()}
	for line := range strings.SplitSeq(out, "\n") {
		if dir, ok := strings.CutPrefix(line, "alternate: "); ok {
			if unquoted, err := strconv.Unquote(dir); err == nil {
				dir = unquoted
			}
			w.objectDirs = append(w.objectDirs, filepath.Clean(dir))
		}
	}
	cuts, err := os.ReadFile(w.repo.shallowFile)
	err = errors.Join(
		ignoreAbsence(err),
		initCheckoutRepository(w.guestDir(), w.repo.objectFormat),
		borrowObjects(w.guestDir(), w.repo.scratchObjects()),
	)
	if err == nil && len(cuts) > 0 {
		err = writeFile(w.guestDir(), "shallow", string(cuts))
	}
	if err != nil {
		return errDisk("make a checkout", err)
	}
	return nil
}

// standAt records that the index has a revision, and shows that to commands in the checkout.
func (w *Worktree) standAt(sha string) error {
	w.at = sha
	clear(w.written)
	err := errors.Join(
		writeFile(w.guestDir(), "HEAD", sha+"\n"),
		copyIndex(filepath.Join(w.home, gitFolder, "index"), filepath.Join(w.guestDir(), "index")),
		removeAll(w.files, ".git"),
	)
	if err == nil {
		err = w.create(".git", []byte("gitdir: "+filepath.ToSlash(w.guestDir())+"\n"), newFileMode)
	}
	if err != nil {
		return errDisk("update the checkout", err)
	}
	return nil
}

func ignoreAbsence(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
