package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/workspace"
)

func TestConformance(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	kittest.TestWorkspace(t, func(t *testing.T) (reviewkit.Workspace, kittest.CommitFunc) {
		repo := gittest.New(t, "--bare")
		return open(t, repo.Dir), func(parent, message string, files map[string]string) string {
			return importCommit(t, repo, parent, message, files)
		}
	})
}

func TestOpensEveryLayout(t *testing.T) {
	skipIfShort(t)
	t.Run("subdirectory", func(t *testing.T) {
		repo := branched(t)
		repo.Write("c.txt", "c\n")
		w := open(t, filepath.Join(repo.Dir, "sub"))
		assert.Equal(t, repo.Dir, w.Root())
		assert.Equal(t, []string{branchedChange, "added c.txt +c"}, summary(diffOf(t, w, "", "")))
	})
	t.Run("linked worktree", func(t *testing.T) {
		repo, dir := branched(t), filepath.Join(t.TempDir(), "linked")
		repo.Git("worktree", "add", "-q", "--detach", dir, "main")
		require.NoError(t, os.Remove(filepath.Join(dir, "a.txt")))
		assert.Equal(t, []string{"deleted a.txt -old"}, summary(diffOf(t, open(t, dir), "", "")))
	})
	t.Run("bare", func(t *testing.T) {
		bare := branched(t).Clone("--bare")
		w := open(t, bare.Dir)
		assert.Equal(t, bare.Dir, w.Root())
		assert.Equal(t, []string{branchedChange}, summary(diffOf(t, w, "", "topic")))
		_, err := w.Change(t.Context(), "main", "")
		requireOneLine(t, err, reviewkit.ErrInvalid, "name the head")
	})
	t.Run("SHA-256", func(t *testing.T) {
		repo := branched(t, "--object-format=sha256")
		repo.Write("sub/b.txt", "b\nc\n")
		w := open(t, repo.Dir)
		diff := diffOf(t, w, "", "")
		assert.Equal(t, []string{branchedChange, "modified sub/b.txt +c"}, summary(diff))
		files, err := w.Read(t.Context(), reviewkit.ReadRequest{Revision: diff.To, Paths: []string{"sub/b.txt"}})
		require.NoError(t, err)
		assert.Equal(t, "b\nc\n", string(files[0].Content))
	})
	t.Run("odd directory name", func(t *testing.T) {
		needUnix(t)
		dir := filepath.Join(t.TempDir(), "a:b \"größe\"\\\n#")
		require.NoError(t, os.Rename(branched(t).Dir, dir))
		assert.Equal(t, []string{branchedChange}, summary(diffOf(t, open(t, dir), "", "")))
	})
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(dir))
	_, err := workspace.Open(t.Context(), dir, workspace.Options{})
	requireOneLine(t, err, reviewkit.ErrNotFound, "git init")

	_, err = workspace.Open(t.Context(), filepath.Join(dir, "absent"), workspace.Options{})
	requireOneLine(t, err, reviewkit.ErrNotFound, "not a directory")

	_, err = workspace.Open(t.Context(), gittest.New(t).Dir, workspace.Options{TempDir: filepath.Join(dir, "absent")})
	requireOneLine(t, err, reviewkit.ErrInvalid, "temporary directory")

	t.Setenv("PATH", dir)
	_, err = workspace.Open(t.Context(), dir, workspace.Options{})
	requireOneLine(t, err, reviewkit.ErrInvalid, "install git")
}

func TestAGitThatIsTooOldIsRefused(t *testing.T) {
	skipIfShort(t)
	s, repo := newServer(t), branched(t)
	wrapGit(t, `[ "$1" = version ] && exec echo "git version $CLAIMED"`)
	for _, version := range []string{"1.99.0", "2.9.5", "2.29.2"} {
		t.Setenv("CLAIMED", version)
		_, err := workspace.Open(t.Context(), repo.Dir, workspace.Options{})
		requireOneLine(t, err, reviewkit.ErrInvalid, version+" is too old: install git 2.30")
		requireOneLine(t, s.tryFetch(s.remote(s.head)), reviewkit.ErrInvalid, version+" is too old")
	}
	for _, version := range []string{"2.30.0", "2.39.5 (Apple Git-154)", "2.47.1.windows.2", "3.0.0"} {
		t.Setenv("CLAIMED", version)
		open(t, repo.Dir)
	}
}

func TestCloseLeavesNothingBehind(t *testing.T) {
	repo := branched(t)
	temp := filepath.Join(repo.Dir, "tmp")
	require.NoError(t, os.Mkdir(temp, 0o700))
	w, err := workspace.Open(t.Context(), repo.Dir, workspace.Options{TempDir: temp})
	require.NoError(t, err)
	assert.Equal(t, []string{branchedChange}, summary(diffOf(t, w, "", "")), "the private directory is not part of the change")

	require.NoError(t, w.Close())
	require.NoError(t, w.Close())
	assert.Len(t, fingerprint(t, temp), 1)
	_, err = w.List(t.Context(), reviewkit.ListRequest{Revision: "main"})
	requireOneLine(t, err, reviewkit.ErrInvalid, "closed")
}

func TestBadRevisionsAreRefused(t *testing.T) {
	skipIfShort(t)
	w := open(t, branched(t).Dir)
	for revision, kind := range map[string]error{
		"mian": reviewkit.ErrNotFound, "main..topic": reviewkit.ErrNotFound, "^main": reviewkit.ErrNotFound,
		"HEAD~9": reviewkit.ErrNotFound, "HEAD^{tree}": reviewkit.ErrNotFound, "HEAD:a.txt": reviewkit.ErrNotFound,
		"@{upstream}": reviewkit.ErrNotFound, "a.txt": reviewkit.ErrNotFound,
		"--all": reviewkit.ErrInvalid, "main\ntopic": reviewkit.ErrInvalid,
	} {
		_, err := w.Change(t.Context(), revision, "topic")
		requireOneLine(t, err, kind, "revision")
		_, err = w.Change(t.Context(), "main", revision)
		requireOneLine(t, err, kind, "revision")
	}
}

func TestDefaultBranch(t *testing.T) {
	baseOf := func(repo *gittest.Repo) string {
		change, err := open(t, repo.Dir).Change(t.Context(), "", "HEAD")
		require.NoError(t, err)
		return change.Base
	}
	repo := branched(t)
	first, second := repo.Git("rev-parse", "main"), repo.Git("rev-parse", "topic")
	clone := repo.Clone()
	assert.Equal(t, second, baseOf(clone), "the remote's HEAD comes first")
	clone.Git("remote", "set-head", "origin", "--delete")
	assert.Equal(t, first, baseOf(clone), "then the remote's main")

	repo.Git("branch", "-m", "main", "master")
	repo.Git("tag", "master", "topic")
	assert.Equal(t, first, baseOf(repo), "a tag cannot stand in for the branch")

	repo.Git("branch", "-m", "master", "unusual")
	_, err := open(t, repo.Dir).Change(t.Context(), "", "")
	requireOneLine(t, err, reviewkit.ErrNotFound, "name the base")

	repo.Git("branch", "-D", "unusual")
	assert.Equal(t, second, baseOf(repo), "a lone branch is the default")
}

func TestShallowCloneNeverGivesAnEmptyDiff(t *testing.T) {
	skipIfShort(t)
	repo := branched(t)
	repo.Git("checkout", "-q", "main")
	repo.Commit("Move on")

	_, err := open(t, repo.Clone("--depth=1", "--branch=topic").Dir).Change(t.Context(), "", "")
	requireOneLine(t, err, reviewkit.ErrNotFound, "name the base")

	clone := repo.Clone("--depth=1", "--no-single-branch", "--branch=topic")
	w := open(t, clone.Dir)
	_, err = w.Change(t.Context(), "", "")
	requireOneLine(t, err, reviewkit.ErrNotFound, "git fetch --unshallow")
	_, err = w.Diff(t.Context(), reviewkit.DiffRequest{Base: "origin/main", Head: "topic"})
	requireOneLine(t, err, reviewkit.ErrNotFound, "git fetch --unshallow")

	clone.Write("c.txt", "c\n")
	diff := diffOf(t, w, "HEAD", "")
	assert.Equal(t, []string{"added c.txt +c"}, summary(diff))
	commits, err := w.Log(t.Context(), reviewkit.LogRequest{Head: diff.To})
	require.NoError(t, err)
	assert.Len(t, commits, 2)

	clone.Git("fetch", "-q", "--unshallow")
	assert.Equal(t, []string{branchedChange}, summary(diffOf(t, w, "", "topic")))
}

func TestPartialCloneIsCompletedPrivately(t *testing.T) {
	skipIfShort(t)
	for _, filter := range []string{"--filter=blob:none", "--filter=tree:0"} {
		t.Run(filter, func(t *testing.T) {
			origin := branched(t)
			origin.Git("config", "uploadpack.allowFilter", "true")
			origin.Git("config", "uploadpack.allowAnySHA1InWant", "true")
			clone := origin.Clone(filter, "--no-checkout")
			before := fingerprint(t, clone.Dir)

			assert.Equal(t, []string{branchedChange}, summary(diffOf(t, open(t, clone.Dir), "origin/main", "topic")))
			files, err := open(t, clone.Dir).Read(t.Context(), reviewkit.ReadRequest{Revision: "origin/main", Paths: []string{"sub/b.txt"}})
			require.NoError(t, err)
			assert.Equal(t, "b\n", string(files[0].Content))
			found, err := open(t, clone.Dir).Search(t.Context(), reviewkit.SearchRequest{Revision: "origin/main", Pattern: "old"})
			require.NoError(t, err)
			assert.Equal(t, []reviewkit.Match{{Path: "a.txt", Line: 1, Text: "old"}}, found.Matches)
			assert.Equal(t, before, fingerprint(t, clone.Dir))

			clone.Git("checkout", "-q", "topic")
			clone.Write("c.txt", "c\n")
			assert.Equal(t, []string{branchedChange, "added c.txt +c"}, summary(diffOf(t, open(t, clone.Dir), "origin/main", "")))

			origin.Remove(".git")
			_, err = open(t, clone.Dir).Diff(t.Context(), reviewkit.DiffRequest{Base: "origin/main", Head: "topic"})
			requireOneLine(t, err, reviewkit.ErrUnavailable, "partial clone")
		})
	}
}

func TestMissingObjectIsAnError(t *testing.T) {
	repo := branched(t)
	id := repo.Git("rev-parse", "topic:a.txt")
	repo.Remove(".git/objects/" + id[:2] + "/" + id[2:])
	w := open(t, repo.Dir)

	_, err := w.Diff(t.Context(), reviewkit.DiffRequest{Base: "main", Head: "topic"})
	requireOneLine(t, err, reviewkit.ErrNotFound, "git fsck")
	_, err = w.Read(t.Context(), reviewkit.ReadRequest{Revision: "topic", Paths: []string{"a.txt"}})
	requireOneLine(t, err, reviewkit.ErrNotFound, "git fsck")
	_, err = w.Search(t.Context(), reviewkit.SearchRequest{Revision: "topic", Pattern: "new"})
	requireOneLine(t, err, reviewkit.ErrNotFound, "git fsck")
}
