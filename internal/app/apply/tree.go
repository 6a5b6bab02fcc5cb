package apply

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/readable"
	"github.com/reviewkit/reviewkit/internal/repopath"
)

// tree is the user's working tree.
type tree struct {
	root   *os.Root
	gitDir fs.FileInfo
}

func openTree(root, gitDir string) (t tree, err error) {
	if t.gitDir, err = os.Stat(gitDir); err != nil {
		return t, err
	}
	if top, err := os.Stat(root); err == nil && os.SameFile(top, t.gitDir) {
		return t, reviewkit.Errorf(reviewkit.ErrInvalid, "%s has no working tree to apply suggestions to", root)
	}
	t.root, err = os.OpenRoot(root)
	return t, err
}

// stat refuses all but a regular file of the working tree, with no link on the way to it.
func (t tree) stat(name string) (info fs.FileInfo, err error) {
	outside := refusal{Unsafe, "the path is outside the working tree, or in a git directory"}
	if _, err := filepath.Localize(name); err != nil || repopath.InGitDir(name) {
		return nil, outside
	}
	for _, step := range repopath.Lineage(name) {
		switch info, err = t.root.Lstat(step); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, refusal{Changed, "the working tree has no such file"}
		case err != nil:
			return nil, err
		case os.SameFile(info, t.gitDir):
			return nil, outside
		case !info.Mode().IsRegular() && (step == name || !info.IsDir()):
			return nil, refusal{Unsafe, "the path has a symbolic link, or names no regular file"}
		}
	}
	return info, nil
}

func (t tree) read(name string) ([]byte, error) {
	info, err := t.stat(name)
	if err != nil {
		return nil, err
	}
	if info.Size() > readable.MaxFileBytes {
		return nil, errChanged // No larger file gets a hash.
	}
	return t.root.ReadFile(name)
}

// replace gives a file new content in one step, if it still has the old.
func (t tree) replace(name string, before, after []byte) (err error) {
	info, err := t.stat(name)
	if err != nil {
		return err
	}
	temporary := path.Join(path.Dir(name), ".reviewkit-"+rand.Text())
	file, err := t.root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, t.root.Remove(temporary))
		}
	}()
	_, err = file.Write(after)
	if err = errors.Join(err, file.Chmod(info.Mode()), file.Sync(), file.Close()); err != nil {
		return err
	}
	// An editor may have saved the file while the new one was written.
	if now, err := t.read(name); err != nil || !bytes.Equal(now, before) {
		return errChanged
	}
	return t.root.Rename(temporary, name)
}

// storesAs reports whether git, under the user's rules for line endings and
// encodings, would store a file's content as stored. It writes no object.
func (t tree) storesAs(ctx context.Context, name string, content []byte, stored string) bool {
	objectID := func(flag string, content []byte) string {
		cmd := exec.CommandContext(ctx, "git", "hash-object", "--stdin", flag)
		cmd.Dir, cmd.Stdin = t.root.Name(), bytes.NewReader(content)
		id, _ := cmd.Output()
		return string(id)
	}
	id := objectID("--path="+name, content)
	return id != "" && id == objectID("--no-filters", []byte(stored))
}
