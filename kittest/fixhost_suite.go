package kittest

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

// TestFixHost checks that the fixture's forge keeps the contract of [reviewkit.FixHost],
// and of [reviewkit.CI] if it is one. It stages CI with the forge's own checks, so it
// meets no run that is held.
func TestFixHost(t *testing.T, f Fixture) {
	host, ok := reviewkit.As[reviewkit.FixHost](f.Forge)
	require.True(t, ok, "the forge is not a FixHost")
	for _, test := range []struct {
		name string
		run  func(*forgeTest, reviewkit.FixHost)
	}{
		{"the credentials may push", (*forgeTest).credentialsMayPush},
		{"a branch has one pull request", (*forgeTest).opensPullRequestOnce},
		{"CI has the latest state of each run", (*forgeTest).readsCI},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(newForgeTest(t, f), host) })
	}
}

func (t *forgeTest) credentialsMayPush(host reviewkit.FixHost) {
	access, err := host.PushAccess(t.Context(), reviewkit.RepoRequest{Repo: t.Repo})
	require.NoError(t, err)
	assert.False(t, access.NoContents, "NoContents")
	require.NotEmpty(t, access.Remote.URL)
	address, err := url.Parse(access.Remote.URL)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		t.Skip("the remote is not reached over HTTP")
	}
	require.Empty(t, address.User.Username(), "the address must hold no credentials")
	require.NotNil(t, access.Remote.Credentials)

	for _, refresh := range []bool{false, true} {
		credentials, err := access.Remote.Credentials(t.Context(), refresh)
		require.NoError(t, err)
		// This is git's first request in a push.
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, access.Remote.URL+"/info/refs?service=git-receive-pack", nil)
		require.NoError(t, err)
		req.SetBasicAuth(credentials.Username, credentials.Password)
		resp, err := cmp.Or(t.HTTPClient, http.DefaultClient).Do(req)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		assert.Equal(t, "application/x-git-receive-pack-advertisement", resp.Header.Get("Content-Type"), "the host answered %s", resp.Status)
	}
}

func (t *forgeTest) opensPullRequestOnce(host reviewkit.FixHost) {
	t.openAdding()
	another := t.pr.Conversation
	req := reviewkit.OpenPullRequestRequest{Repo: t.Repo, HeadBranch: t.newBranch(), BaseBranch: t.Branch, Title: "A fix", Description: awkwardBody}
	require.Error(t, errorOf(host.OpenPullRequest(t.Context(), req)), "the branch does not exist yet")

	head := t.Commit(t.T, req.HeadBranch, tree{"fix.txt": "fix\n"})
	opened, err := host.OpenPullRequest(t.Context(), req)
	require.NoError(t, err)
	require.NotEqual(t, another, opened.Conversation)
	assert.NotEmpty(t, opened.URL)
	req.Title = "The same fix"
	again, err := host.OpenPullRequest(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, opened.Conversation, again.Conversation)

	t.pr = opened
	t.awaitHead(head)
	assert.Equal(t, []string{"A fix", awkwardBody, req.HeadBranch, t.Branch, t.Repo},
		[]string{t.pr.Title, t.pr.Description, t.pr.HeadBranch, t.pr.BaseBranch, t.pr.HeadRepo})
}

func (t *forgeTest) readsCI(reviewkit.FixHost) {
	ci, reporter := optional[reviewkit.CI](t.storeTest), optional[reviewkit.CheckReporter](t.storeTest)
	runsOf := func(commit string) []reviewkit.CIRun {
		runs, err := ci.CIRuns(t.Context(), reviewkit.CIRequest{Repo: t.Repo, Commit: commit})
		require.NoError(t, err)
		return runs
	}
	branch := t.newBranch()
	unchecked := t.Commit(t.T, branch, tree{"ci.txt": "first\n"})
	commit := t.Commit(t.T, branch, tree{"ci.txt": "second\n"})

	for i, state := range []reviewkit.CheckState{reviewkit.CheckRunning, reviewkit.CheckFailed, reviewkit.CheckPassed} {
		err := reporter.ReportCheck(t.Context(), reviewkit.CheckReport{Repo: t.Repo, Commit: commit, Name: "build", State: state, Title: "Title", Summary: "Summary"})
		if i == 0 && errors.Is(err, reviewkit.ErrForbidden) {
			t.Skipf("the credential may not report checks: %v", err)
		}
		require.NoError(t, err)
		// A host may list the pipeline that holds the check, too.
		runs := runsOf(commit)
		require.NotEmpty(t, runs)
		for _, run := range runs {
			assert.Equal(t, state, run.State, run.Name)
			assert.NotEmpty(t, run.ID, "ID")
			assert.NotEmpty(t, run.Name, "Name")
			assert.False(t, run.Held, "Held")
		}
		if logs, ok := reviewkit.As[reviewkit.CILogReader](t.store); ok && state == reviewkit.CheckFailed {
			require.NoError(t, errorOf(logs.CILog(t.Context(), reviewkit.CILogRequest{Repo: t.Repo, Commit: commit, RunID: runs[0].ID})))
		}
	}
	assert.Empty(t, runsOf(unchecked))
	err := ci.ApproveCIRun(t.Context(), reviewkit.ApproveCIRunRequest{Repo: t.Repo, RunID: runsOf(commit)[0].ID})
	assert.Error(t, err, "only a run that is held can be approved")
}
