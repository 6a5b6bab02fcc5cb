package workspace_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/workspace"
)

func TestMirrorConformance(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	kittest.TestWorkspace(t, func(t *testing.T) (reviewkit.Workspace, kittest.CommitFunc) {
		repo := gittest.New(t, "--bare")
		w := fetch(t, reviewkit.Remote{URL: repo.Dir}, workspace.FetchOptions{CacheDir: t.TempDir()})
		return w, func(parent, message string, files map[string]string) string {
			return importCommit(t, repo, parent, message, files)
		}
	})
}

func TestWarmMirrorNeedsNoNetwork(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, format := range []string{"sha1", "sha256"} {
		s := newServer(t, "--object-format="+format)
		next := s.push(s.head, "newer\n")
		s.assertReviews(s.fetch(next), next, "newer")

		before := s.requests.Load()
		s.assertReviews(s.fetch(next), next, "newer")
		s.assertReviews(s.fetch(s.head), s.head, "new")
		assert.Equal(t, before, s.requests.Load())
		assert.Len(t, mirrorsIn(t, s.cache), 1)
	}
}

func TestHeadThatHasMovedIsStillFetched(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	s := newServer(t)
	s.push(s.base, "rewritten\n")
	s.assertReviews(s.fetch(s.head), s.head, "new")
}

func TestDeletedRefDoesNotHideItsCommit(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	s := newServer(t)
	s.Git("update-ref", "-d", pullRef)
	s.assertReviews(s.fetch(s.head), s.head, "new")
}

func TestHostThatServesOnlyRefsWorks(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	s := newServer(t)
	s.fail(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Git-Protocol")
		s.serveGit(w, r)
	})
	s.push(s.head, "newer\n")
	s.assertReviews(s.fetch(s.head), s.head, "new")
}

func TestAnyLegalBranchNameWorks(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	needUnix(t)
	s := newServer(t)
	for _, name := range []string{"a", "a/b", "--upload-pack=x", "+größe/$(x);'\"#%", "@", strings.Repeat("long/", 60) + "x"} {
		head, remote := s.commit(s.base, name+"\n"), s.remote()
		remote.Commits, remote.Refs = []string{head}, []string{"refs/heads/" + name}
		s.Git("update-ref", remote.Refs[0], head)
		s.assertReviews(fetch(t, remote, s.options()), head, name)
		s.Git("update-ref", "-d", remote.Refs[0])
	}
}

func TestRequestFetchesAMissingCommitOnce(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	s := newServer(t)
	w := s.fetch(s.head)
	later := s.push(s.base, "later\n")

	s.fail(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })
	err := logOf(t, w, later)
	requireOneLine(t, err, reviewkit.ErrUnavailable, "try again")
	require.NotErrorIs(t, err, reviewkit.ErrNotFound)
	s.fault.Store(nil)
	s.assertReviews(w, later, "later")

	for _, noCommit := range []string{strings.Repeat("1", 40), s.Git("rev-parse", s.commit(s.base, "other\n")+":a.txt")} {
		requireOneLine(t, logOf(t, w, noCommit), reviewkit.ErrNotFound, "does not offer")
		before := s.requests.Load()
		require.ErrorIs(t, logOf(t, w, noCommit), reviewkit.ErrNotFound)
		assert.Equal(t, before, s.requests.Load())
	}
	requireOneLine(t, logOf(t, w, "main"), reviewkit.ErrNotFound, "full SHA")
	assert.Equal(t, w.Root(), s.fetch(s.head).Root(), "none of that counts as damage")
}

func TestFetchRefusesBadInput(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	refuses := func(remote reviewkit.Remote, opts workspace.FetchOptions, cure string) {
		t.Helper()
		_, err := workspace.Fetch(t.Context(), remote, opts)
		requireOneLine(t, err, reviewkit.ErrInvalid, cure)
		assert.NotContains(t, err.Error(), token)
	}
	address := s.web.Listener.Addr().String()
	for _, url := range []string{"", "repo.git", "-x", "ext::true", "ssh://" + address + "/r", "git://" + address + "/r", "https://", "/a\nb"} {
		refuses(reviewkit.Remote{URL: url}, s.options(), "https or http")
	}
	for _, url := range []string{"http://me:" + token + "@" + address, s.web.URL + "/r?token=" + token} {
		refuses(reviewkit.Remote{URL: url}, s.options(), "as Credentials")
	}
	for _, sha := range []string{"main", s.head[:12], s.head + "\n" + s.base} {
		refuses(s.remote(sha), s.options(), "full SHA")
	}
	for _, ref := range []string{"main", "refs/heads/*", "refs/a:refs/b", "refs/a\nrefs/b", "refs/../a"} {
		refuses(reviewkit.Remote{URL: s.Dir, Refs: []string{ref}}, s.options(), "full name")
	}
	refuses(s.remote(), workspace.FetchOptions{CacheDir: s.cache, MaxCacheBytes: -1}, "negative")
	refuses(s.remote(), workspace.FetchOptions{CacheDir: filepath.Join(s.Dir, "HEAD")}, "writable")
	assert.Zero(t, s.requests.Load())
}

func TestCloneOfAnyKindIsCompletedPrivately(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, kind := range []string{"--no-tags", "--depth=1", "--filter=blob:none", "--filter=tree:0"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			s := newServer(t)
			s.Git("config", "uploadpack.allowFilter", "true")
			tip := s.commit(s.commit(s.base, "main moves\n"), "and again\n")
			s.Git("update-ref", "refs/heads/main", tip)
			clone := s.Clone(kind, "--single-branch", "--no-checkout")
			clone.Git("remote", "set-url", "origin", filepath.Join(s.Dir, "absent"))
			before, opts := fingerprint(t, clone.Dir), s.options()
			opts.Clone = clone.Dir

			w := fetch(t, s.remote(tip, s.head), opts)
			diff := diffOf(t, w, "origin/main", s.head)
			assert.Equal(t, s.base, diff.From)
			assert.Equal(t, []string{branchedChange}, summary(diff))
			later := s.push(s.head, "later\n")
			s.assertReviews(w, later, "later")
			assert.Equal(t, before, fingerprint(t, clone.Dir))
			assert.Empty(t, mirrorsIn(t, s.cache))
		})
	}
}

func TestCloneThatHasTheCommitsNeedsNoNetwork(t *testing.T) {
	t.Parallel()
	s := newServer(t)
	s.assertReviews(fetch(t, s.remote(s.base, s.head), workspace.FetchOptions{Clone: s.Clone().Dir}), s.head, "new")
	assert.Zero(t, s.requests.Load())
}

func TestShallowCloneGivesTheTrueMergeBase(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	// Both tips reach the root in two steps, and their true merge base in three.
	s := newServer(t)
	fork := s.commit(s.base, "fork\n")
	tipOf := func(branch string) string {
		far := s.commit(s.commit(s.commit(fork, branch+"1\n"), branch+"2\n"), branch+"3\n")
		tip := s.Git("commit-tree", "-m", "Merge", "-p", far, "-p", s.base, far+"^{tree}")
		s.Git("update-ref", "refs/heads/"+branch, tip)
		return tip
	}
	base, head := tipOf("main"), tipOf("topic")
	s.Git("update-ref", "-d", "refs/heads/imported")
	clone := s.Clone("--depth=2", "--no-single-branch")
	require.Equal(t, s.base, clone.Git("merge-base", base, head), "git itself is misled")

	opts := workspace.FetchOptions{Clone: clone.Dir}
	assert.Equal(t, fork, diffOf(t, fetch(t, s.remote(base, head), opts), base, head).From)
	assert.Equal(t, fork, diffOf(t, fetch(t, s.remote(), opts), base, head).From)

	shallowHost := reviewkit.Remote{URL: clone.Dir, Commits: []string{base, head}}
	_, err := fetch(t, shallowHost, opts).Change(t.Context(), base, head)
	requireOneLine(t, err, reviewkit.ErrNotFound, "full clone")
}
