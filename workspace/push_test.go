package workspace_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
	"github.com/reviewkit/reviewkit/workspace"
)

// readyToPush returns a server with the branch topic, and a fix for it.
func readyToPush(t *testing.T) (*server, checkout, reviewkit.PushRequest) {
	t.Helper()
	s := newServer(t)
	s.Git("config", "http.receivePack", "true")
	s.Git("update-ref", "refs/heads/topic", s.head)
	c := checkOut(t, s.fetch(s.head), s.head)
	c.write("b.txt", "fixed\n")
	return s, c, reviewkit.PushRequest{Remote: s.remote(), Branch: "topic", Commit: c.commit(s.head), Expect: s.head}
}

func (s *server) topic() string {
	return s.Git("for-each-ref", "--format=%(objectname)", "refs/heads/topic")
}

func TestPushMovesABranchOnceWithAFreshToken(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	s, c, req := readyToPush(t)
	req.Remote.Credentials = func(ctx context.Context, refresh bool) (reviewkit.Credentials, error) {
		if refresh {
			return validToken(ctx, refresh)
		}
		return reviewkit.Credentials{Username: "x", Password: "expired"}, nil
	}
	require.NoError(t, c.Push(t.Context(), req))
	require.NoError(t, c.Push(t.Context(), req))
	assert.Equal(t, req.Commit, s.topic())
	s.Git("fsck", "--strict")

	req.Branch, req.Expect = "main", ""
	requireOneLine(t, c.Push(t.Context(), req), reviewkit.ErrConflict, "exists already")
	req.Branch = "bot/topic"
	require.NoError(t, c.Push(t.Context(), req))
	assert.Equal(t, req.Commit, s.Git("rev-parse", "bot/topic"))
}

func TestPushNeverDropsACommit(t *testing.T) {
	t.Parallel()
	s, c, req := readyToPush(t)
	req.Commit = c.commit(s.base)
	requireOneLine(t, c.Push(t.Context(), req), reviewkit.ErrInvalid, "would drop")
	for _, req.Branch = range []string{"", "a:b", "a b", "*", "HEAD"} {
		requireOneLine(t, c.Push(t.Context(), req), reviewkit.ErrInvalid, "branch's name")
	}
	assert.Equal(t, s.head, s.topic())
}

func TestPushLeavesABranchThatChanged(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	s, c, req := readyToPush(t)
	for _, tip := range []string{s.commit(s.head, "theirs\n"), s.base, ""} {
		// The change comes before the look, before the push's own look, or before its upload.
		for _, moment := range []string{"service=git-upload-pack", "service=git-receive-pack", "/git-receive-pack"} {
			s.Git("update-ref", "refs/heads/topic", s.head)
			move := s.Command("update-ref", "refs/heads/topic", tip)
			if tip == "" {
				move = s.Command("update-ref", "-d", "refs/heads/topic")
			}
			var moved atomic.Bool
			s.fail(func(w http.ResponseWriter, r *http.Request) {
				if (r.URL.RawQuery == moment || r.URL.Path == "/repo.git"+moment) && !moved.Swap(true) {
					assert.NoError(t, move.Run())
				}
				s.serveGit(w, r)
			})
			requireOneLine(t, c.Push(t.Context(), req), reviewkit.ErrConflict, "topic")
			assert.Equal(t, tip, s.topic())
		}
	}
}

func TestARefusedPushGivesTheHostsReason(t *testing.T) {
	skipIfShort(t)
	needUnix(t)
	s, c, req := readyToPush(t)
	writeScript(t, filepath.Join(s.Dir, "hooks", "pre-receive"), "echo Commits must be signed, "+token+"; exit 1")
	requireOneLine(t, c.Push(t.Context(), req), reviewkit.ErrForbidden, "Commits must be signed, ***")
	for status, kind := range map[int]error{403: reviewkit.ErrForbidden, 404: reviewkit.ErrForbidden, 502: reviewkit.ErrUnavailable} {
		s.fail(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, "Not today", status) })
		requireOneLine(t, c.Push(t.Context(), req), kind, "Not today")
	}
	s.fail(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) })
	requireOneLine(t, c.Push(t.Context(), req), reviewkit.ErrUnauthorized, "expired")
	assert.Equal(t, s.head, s.topic())
}

func TestALostAnswerIsSettledByTheBranch(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	s, c, req := readyToPush(t)
	lose := func(lands, staysDown bool) error {
		s.Git("update-ref", "refs/heads/topic", s.head)
		var down atomic.Bool
		s.fail(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path != "/repo.git/git-receive-pack" && !down.Load() {
				s.serveGit(w, r)
				return
			}
			if down.Store(staysDown); lands {
				s.serveGit(httptest.NewRecorder(), r)
			}
			w.WriteHeader(http.StatusBadGateway)
		})
		return c.Push(t.Context(), req)
	}
	require.ErrorIs(t, lose(false, false), reviewkit.ErrUnavailable)
	require.ErrorIs(t, lose(true, true), reviewkit.ErrUnknownOutcome)
	require.NoError(t, lose(true, false))
	assert.Equal(t, req.Commit, s.topic())
}

func TestAShallowOrPartialCloneCanBeFixed(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, flag := range []string{"--depth=1", "--filter=blob:none"} {
		s, _, req := readyToPush(t)
		s.Git("config", "uploadpack.allowFilter", "true")
		c := checkOut(t, fetch(t, s.remote(s.base, s.head), workspace.FetchOptions{Clone: s.Clone(flag).Dir}), s.head)
		c.write("b.txt", c.read("a.txt"))
		req.Commit = c.commit(s.head)
		require.NoError(t, c.Push(t.Context(), req), flag)
		assert.Equal(t, "new", s.Git("show", "topic:b.txt"))
	}
}

func localFix(t *testing.T) (*gittest.Repo, checkout, reviewkit.PushRequest) {
	t.Helper()
	repo := branched(t)
	head := repo.Git("rev-parse", "HEAD")
	c := checkOut(t, open(t, repo.Dir), head)
	c.write("a.txt", "fixed\n")
	c.write("new/file.txt", "added\n")
	return repo, c, reviewkit.PushRequest{Branch: "topic", Commit: c.commit(head), Expect: head}
}

func TestALocalPushKeepsUncommittedWork(t *testing.T) {
	repo, c, req := localFix(t)
	repo.Write("sub/b.txt", "staged\n")
	repo.Git("add", ".")
	repo.Write("sub/b.txt", "unstaged\n")
	repo.Write("new/mine.txt", "untracked\n")
	repo.Git("config", "branch.topic.mergeOptions", "--squash -s ours")
	repo.Git("config", "merge.autoStash", "true")
	for _, hook := range []string{"post-merge", "reference-transaction"} {
		writeScript(t, filepath.Join(repo.Dir, ".git", "hooks", hook), "touch hooked")
	}
	require.NoError(t, c.Push(t.Context(), req))
	require.NoError(t, c.Push(t.Context(), req))
	assert.Equal(t, req.Commit, repo.Git("rev-parse", "topic"))
	assert.Equal(t, "MM sub/b.txt\n?? new/mine.txt", repo.Git("status", "--porcelain"))
	assert.Equal(t, "staged", repo.Git("show", ":sub/b.txt"))
	repo.Git("fsck", "--strict")
}

func TestALocalPushRefusesToTouchUncommittedWork(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for name, interfere := range map[string]func(*gittest.Repo){
		"edited":       func(r *gittest.Repo) { r.Write("a.txt", "mine\n") },
		"deleted":      func(r *gittest.Repo) { r.Remove("a.txt") },
		"staged alike": func(r *gittest.Repo) { r.Write("a.txt", "fixed\n"); r.Git("add", ".") },
		"assumed unchanged": func(r *gittest.Repo) {
			r.Git("update-index", "--assume-unchanged", "a.txt")
			r.Write("a.txt", "mine\n")
		},
		"untracked":        func(r *gittest.Repo) { r.Write("new/file.txt", "mine\n") },
		"ignored":          func(r *gittest.Repo) { r.Write(".gitignore", "new\n"); r.Write("new/file.txt", "mine\n") },
		"ignored in place": func(r *gittest.Repo) { r.Write(".gitignore", "new\n"); r.Write("new", "mine\n") },
		"moved":            func(r *gittest.Repo) { r.Commit("Mine") },
		"detached":         func(r *gittest.Repo) { r.Git("checkout", "-q", "--detach") },
		"switched":         func(r *gittest.Repo) { r.Git("checkout", "-qb", "other") },
		"merging":          func(r *gittest.Repo) { r.Write(".git/MERGE_HEAD", r.Git("rev-parse", "main")+"\n") },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo, c, req := localFix(t)
			interfere(repo)
			state := func() []string {
				content, _ := os.ReadFile(filepath.Join(repo.Dir, "a.txt"))
				return []string{string(content), repo.Git("rev-parse", "topic"), repo.Git("status", "--porcelain", "--ignored", "-uall")}
			}
			before := state()
			requireOneLine(t, c.Push(t.Context(), req), reviewkit.ErrConflict, "again")
			assert.Equal(t, before, state())
		})
	}
}
