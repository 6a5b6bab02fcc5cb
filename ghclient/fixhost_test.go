package ghclient_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/dev/ghspec"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/workspace"
)

// barred returns NoContents and NoWorkflows.
func (h *hub) barred(token, repo string) [2]bool {
	h.t.Helper()
	access, err := h.client(token).PushAccess(h.t.Context(), reviewkit.RepoRequest{Repo: repo})
	require.NoError(h.t, err)
	assert.Equal(h.t, h.URL+"/"+repo+".git", access.Remote.URL)
	return [2]bool{access.NoContents, access.NoWorkflows}
}

func newHubWith(t *testing.T, opts ghtest.Options, header http.Header) *hub {
	t.Helper()
	h := &hub{t: t, clock: kittest.NewClock(epoch)}
	opts.Clock = h.clock
	opts.Middleware = func(next http.Handler) http.Handler {
		return ghspec.Handler(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			maps.Copy(w.Header(), header)
			next.ServeHTTP(w, r)
		}))
	}
	var err error
	h.Server, err = ghtest.NewServer(opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Close()) })
	require.NoError(t, h.AddUser("alice", ghtest.Write))
	h.repo, err = h.AddRepo("acme/shop", "")
	require.NoError(t, err)
	return h
}

func TestPushAccessSaysWhatIsKnownToBeRefused(t *testing.T) {
	h := newHub(t)
	require.NoError(t, h.AddUser("bob", ghtest.Read))
	fork, err := h.repo.Fork("bob")
	require.NoError(t, err)
	for token, want := range map[string][2]bool{
		asApp: {}, ghtest.AppToken: {}, "token-alice": {}, ghtest.ActionsToken: {false, true}, "token-bob": {true, true},
	} {
		assert.Equal(t, want, h.barred(token, "acme/shop"), token)
		assert.Equal(t, [2]bool{true, true}, h.barred(token, "acme/gone"), token)
	}
	assert.Equal(t, [2]bool{}, h.barred("token-alice", fork.FullName), "a maintainer may be allowed to edit a fork")
	require.NoError(t, h.SetAppPermission("workflows", ghtest.None))
	assert.Equal(t, [2]bool{false, true}, h.barred(asApp, "acme/shop"))
	require.NoError(t, h.SetAppPermission("contents", ghtest.Read))
	assert.Equal(t, [2]bool{true, true}, h.barred(asApp, fork.FullName))
}

func TestPushAccessReadsAClassicTokensScopes(t *testing.T) {
	for scopes, want := range map[string][2]bool{"repo, workflow": {}, "gist, public_repo": {false, true}, "repo:status": {true, true}} {
		h := newHubWith(t, ghtest.Options{}, http.Header{"X-Oauth-Scopes": {scopes}})
		assert.Equal(t, want, h.barred("token-alice", "acme/shop"), scopes)
	}
}

func TestAnAppTriesAForkWithTheUpstreamsToken(t *testing.T) {
	skipIfShort(t)
	for allowed, want := range map[bool]error{true: nil, false: reviewkit.ErrForbidden} {
		h, ctx := newHubWith(t, ghtest.Options{AppEditsForks: allowed}, nil), t.Context()
		_, err := h.repo.Commit(ghtest.Commit{Files: map[string]string{"a.txt": "a\n"}})
		require.NoError(t, err)
		fork, err := h.repo.Fork("bob")
		require.NoError(t, err)
		head, err := fork.Commit(ghtest.Commit{Author: "bob", Branch: "topic", Files: map[string]string{"a.txt": "b\n"}})
		require.NoError(t, err)
		_, err = h.repo.OpenPull(ghtest.NewPull{Author: "bob", Head: "topic", Fork: fork, MaintainerEdits: true})
		require.NoError(t, err)

		access, err := h.client(asApp).PushAccess(ctx, reviewkit.RepoRequest{Repo: fork.FullName})
		require.NoError(t, err)
		require.False(t, access.NoContents)
		repo, err := workspace.Fetch(ctx, access.Remote, workspace.FetchOptions{CacheDir: t.TempDir()})
		require.NoError(t, err)
		tree, err := repo.Worktree(ctx, workspace.WorktreeOptions{})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, errors.Join(tree.Close(), repo.Close())) })
		fix, err := tree.Commit(ctx, reviewkit.CommitRequest{Parents: []string{head}, From: head, Message: "Fix it"})
		require.NoError(t, err)
		require.NoError(t, h.clock.Sleep(ctx, 61*time.Minute))
		require.ErrorIs(t, tree.Push(ctx, reviewkit.PushRequest{Remote: access.Remote, Branch: "topic", Commit: fix.Revision, Expect: head}), want)
		assert.Equal(t, allowed, fork.Head("topic") == fix.Revision)
	}
}

func TestAPullRequestIsOpenedOnceEvenIfTheAnswerIsLost(t *testing.T) {
	h := newHub(t)
	const branch = "bot/a&b#c"
	head, err := h.repo.Commit(ghtest.Commit{Branch: branch, Files: map[string]string{"fix.txt": "fix\n"}})
	require.NoError(t, err)
	h.Inject(ghtest.Fault{Method: http.MethodPost, Path: "/pulls", After: true})
	client, req := h.client(asApp), reviewkit.OpenPullRequestRequest{Repo: "acme/shop", HeadBranch: branch, BaseBranch: "main", Title: "Fix", Description: "Why."}
	for range 2 {
		pr, err := client.OpenPullRequest(t.Context(), req)
		require.NoError(t, err)
		assert.Equal(t, []string{head, "Fix", "Why."}, []string{pr.Change.Head, pr.Title, pr.Description})
	}
	assert.Len(t, h.repo.Pulls(), 2)
	for _, req.HeadBranch = range []string{"", "absent", "bob:topic"} {
		require.ErrorIs(t, errorOf(client.OpenPullRequest(t.Context(), req)), reviewkit.ErrInvalid)
	}
}

func (h *hub) ciRuns(client *ghclient.Client) map[string]reviewkit.CIRun {
	h.t.Helper()
	runs, err := client.CIRuns(h.t.Context(), reviewkit.CIRequest{Repo: h.here.Repo, Commit: h.change.Head})
	require.NoError(h.t, err)
	byName := map[string]reviewkit.CIRun{}
	for _, run := range runs {
		require.NotContains(h.t, byName, run.Name)
		byName[run.Name] = run
	}
	return byName
}

func TestCIRunsGivesTheLatestOfEveryKind(t *testing.T) {
	skipIfShort(t)
	h := newHub(t)
	client, head := h.client(asApp), h.change.Head
	assert.Empty(t, h.ciRuns(client))

	want := map[string]reviewkit.CheckState{"deploy": reviewkit.CheckRunning, "scan": reviewkit.CheckFailed, "ci": reviewkit.CheckPassed}
	for conclusion, state := range map[string]reviewkit.CheckState{
		"": reviewkit.CheckRunning, "skipped": reviewkit.CheckNeutral, "timed_out": reviewkit.CheckFailed, "cancelled": reviewkit.CheckFailed,
	} {
		require.NoError(t, errorOf(h.repo.SetCheckRun(ghtest.CheckRun{Name: "is " + conclusion, HeadSHA: head, Conclusion: conclusion})))
		want["is "+conclusion] = state
	}
	for i := range 101 {
		require.NoError(t, errorOf(h.repo.SetCheckRun(ghtest.CheckRun{Name: fmt.Sprint(i), HeadSHA: head, Conclusion: "success"})))
		want[fmt.Sprint(i)] = reviewkit.CheckPassed
	}
	require.NoError(t, errors.Join(
		h.repo.SetStatus(head, "deploy", "pending"), h.repo.SetStatus(head, "scan", "success"), h.repo.SetStatus(head, "scan", "error"),
		errorOf(h.repo.SetWorkflowRun(ghtest.WorkflowRun{Name: "ci", HeadSHA: head, Conclusion: "cancelled"})),
		errorOf(h.repo.SetWorkflowRun(ghtest.WorkflowRun{Name: "ci", HeadSHA: head, Conclusion: "success"})),
	))
	got := map[string]reviewkit.CheckState{}
	for name, run := range h.ciRuns(client) {
		got[name] = run.State
	}
	assert.Equal(t, want, got)

	require.NoError(t, h.SetAppPermission("statuses", ghtest.None))
	_, err := client.CIRuns(t.Context(), reviewkit.CIRequest{Repo: h.here.Repo, Commit: head})
	require.ErrorIs(t, err, reviewkit.ErrForbidden)
	assert.ErrorContains(t, err, "Commit statuses: read")
}

func TestAHeldRunKeepsRunningOnceApproved(t *testing.T) {
	h := newHub(t)
	client := h.client(asApp)
	require.NoError(t, errorOf(h.repo.SetWorkflowRun(ghtest.WorkflowRun{Name: "ci", HeadSHA: h.change.Head, Held: true})))
	run := h.ciRuns(client)["ci"]
	require.True(t, run.Held)
	assert.Equal(t, reviewkit.CheckRunning, run.State)

	req := reviewkit.ApproveCIRunRequest{Repo: h.here.Repo, RunID: run.ID}
	require.NoError(t, client.ApproveCIRun(t.Context(), req))
	run.Held = false
	assert.Equal(t, run, h.ciRuns(client)["ci"])
	require.ErrorIs(t, client.ApproveCIRun(t.Context(), req), reviewkit.ErrForbidden)
	// A check run's number could be that of another workflow run.
	req.RunID = "check-" + strings.TrimPrefix(run.ID, "run-")
	require.ErrorContains(t, client.ApproveCIRun(t.Context(), req), "not the ID of a workflow run")
	req.RunID = "run-1/../2"
	require.ErrorIs(t, client.ApproveCIRun(t.Context(), req), reviewkit.ErrNotFound)
}
