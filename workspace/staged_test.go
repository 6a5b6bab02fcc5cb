package workspace_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
	"github.com/reviewkit/reviewkit/workspace"
)

// staged summarises what is staged, and checks that the repository is left as it was.
func staged(t *testing.T, repo *gittest.Repo, req workspace.StagedRequest) []string {
	t.Helper()
	before, w := fingerprint(t, repo.Dir), open(t, repo.Dir)
	change, err := w.Staged(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, before, fingerprint(t, repo.Dir))
	return summary(diffOf(t, w, change.Base, change.Head))
}

func TestStagedIsWhatWouldBeCommitted(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	repo := branched(t)
	repo.Git("update-index", "--split-index")
	repo.Write("a.txt", "staged\n")
	repo.Git("add", "a.txt")
	repo.Git("mv", "sub/b.txt", "c.txt")
	repo.Write("a.txt", "unstaged\n")
	repo.Write("intended.txt", "later\n")
	repo.Git("add", "--intent-to-add", "intended.txt")
	repo.Write("untracked.txt", "never\n")

	assert.Equal(t, []string{"modified a.txt -new +staged", "renamed c.txt"}, staged(t, repo, workspace.StagedRequest{}))
	assert.Equal(t, []string{"modified a.txt -old +staged", "renamed c.txt"}, staged(t, repo, workspace.StagedRequest{Base: "main"}))

	other := filepath.Join(repo.Dir, ".git", "next-index")
	repo.Git("read-tree", "--index-output="+other, "main")
	for _, index := range []string{other, ".git/next-index"} {
		assert.Equal(t, []string{"modified a.txt -new +old"}, staged(t, repo, workspace.StagedRequest{IndexFile: index}))
	}
	_, err := open(t, repo.Dir).Staged(t.Context(), workspace.StagedRequest{IndexFile: "gone"})
	requireOneLine(t, err, reviewkit.ErrNotFound, "GIT_INDEX_FILE")
}

func TestAStagedMergeLeavesOutWhatEitherSideDid(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	repo := branched(t)
	repo.Git("checkout", "-q", "main")
	repo.Write("a.txt", "theirs\n")
	repo.Write("theirs.txt", "a lot of work\n")
	repo.Remove("sub")
	repo.Commit("Theirs")
	repo.Git("checkout", "-q", "topic")
	require.Error(t, repo.Command("merge", "main").Run())

	_, err := open(t, repo.Dir).Staged(t.Context(), workspace.StagedRequest{})
	requireOneLine(t, err, reviewkit.ErrInvalid, `"a.txt" has an unresolved conflict`)

	repo.Write("a.txt", "both\n")
	repo.Write("extra.txt", "mine\n")
	repo.Git("add", ".")
	assert.Equal(t, []string{"modified a.txt -new +both", "added extra.txt +mine"}, staged(t, repo, workspace.StagedRequest{}))
	assert.Equal(t, []string{"modified a.txt -theirs +both", "added extra.txt +mine"}, staged(t, repo, workspace.StagedRequest{Base: "main"}))
}

func TestAFirstCommitIsComparedWithNothing(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		repo, want := gittest.New(t, "--object-format="+format), []string{"added a.txt +first"}
		repo.Write("a.txt", "first\n")
		assert.Empty(t, staged(t, repo, workspace.StagedRequest{}))
		assert.Equal(t, want, summary(diffOf(t, open(t, repo.Dir), "HEAD", "")))
		repo.Git("add", ".")
		assert.Equal(t, want, staged(t, repo, workspace.StagedRequest{}))
		root := repo.Commit("First")
		assert.Equal(t, want, summary(diffOf(t, open(t, repo.Dir), repo.Git("mktree"), root)))
		assert.Equal(t, want, summary(diffOf(t, open(t, repo.Dir), "HEAD~1", "")))

		repo.Write("b.txt", "second\n")
		repo.Commit("Second")
		assert.Equal(t, []string{"added b.txt +second"}, summary(diffOf(t, open(t, repo.Dir), "HEAD~1", "")))
		// A shallow clone's first commit is not the project's.
		repo.Write(".git/shallow", repo.Git("rev-parse", "HEAD")+"\n")
		_, err := open(t, repo.Dir).Change(t.Context(), "HEAD~1", "")
		requireOneLine(t, err, reviewkit.ErrNotFound, "HEAD~1")
	}
}

func TestAHookCanNameARepositoryThatIsKeptElsewhere(t *testing.T) {
	t.Parallel()
	repo, gitDir := gittest.New(t), filepath.Join(t.TempDir(), "dotfiles")
	require.NoError(t, os.Rename(filepath.Join(repo.Dir, ".git"), gitDir))
	w, err := workspace.Open(t.Context(), repo.Dir, workspace.Options{GitDir: gitDir, WorkTree: "."})
	require.NoError(t, err)
	assert.Equal(t, repo.Dir, w.Root())
	assert.NoError(t, w.Close())
}

func TestMatchReadsPathsAsGitDoes(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	repo := branched(t)
	repo.Remove("sub/b.txt")
	repo.Write("sub/[id] é.txt", "odd\n")
	repo.Write("sub/-x.go", "dash\n")
	w := open(t, repo.Dir)
	change, err := w.Change(t.Context(), "HEAD", "")
	require.NoError(t, err)
	match := func(pathspecs ...string) ([]string, error) {
		return w.Match(t.Context(), workspace.MatchRequest{Change: change, Dir: filepath.Join(repo.Dir, "sub"), Pathspecs: pathspecs})
	}
	for _, test := range []struct{ pathspecs, want []string }{
		{[]string{"."}, []string{"sub/-x.go", "sub/[id] é.txt", "sub/b.txt"}},
		{[]string{"b.txt", "../a.txt"}, []string{"a.txt", "sub/b.txt"}},
		{[]string{"[id] é.txt", "-x.go"}, []string{"sub/-x.go", "sub/[id] é.txt"}},
		{[]string{filepath.Join(repo.Dir, "a.txt"), "*.go"}, []string{"a.txt", "sub/-x.go"}},
		{[]string{".", ":!*.txt"}, []string{"sub/-x.go"}},
	} {
		got, err := match(test.pathspecs...)
		require.NoError(t, err)
		assert.Equal(t, test.want, got)
	}
	_, err = match("b.txt", "a.txt")
	requireOneLine(t, err, reviewkit.ErrNotFound, `"a.txt" matches no file`)
	_, err = match("../..")
	requireOneLine(t, err, reviewkit.ErrInvalid, "outside repository")
}
