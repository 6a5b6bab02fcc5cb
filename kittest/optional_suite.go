package kittest

import (
	"errors"
	"net/url"
	"reflect"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

// optional returns the store, or one that it wraps, as a T, or skips the subtest.
func optional[T any](t storeTest) T {
	t.Helper()
	store, ok := reviewkit.As[T](t.store)
	if !ok {
		t.Skipf("the store is not a %s", reflect.TypeFor[T]())
	}
	return store
}

func (t storeTest) linksDiffer() {
	linker := optional[reviewkit.Linker](t)
	seen := map[string]bool{}
	for _, lines := range [][2]int{{0, 0}, {2, 2}, {3, 3}, {2, 3}} {
		link := linker.Link(reviewkit.LinkRequest{
			Repo: t.pr.Conversation.Repo, Commit: t.pr.Change.Head, Path: reviewedPath, StartLine: lines[0], Line: lines[1],
		})
		address, err := url.Parse(link)
		require.NoError(t, err)
		assert.True(t, address.IsAbs(), link)
		assert.NotContains(t, link, " ")
		assert.Contains(t, link, t.pr.Change.Head)
		assert.NotContains(t, seen, link)
		seen[link] = true
	}
}

func (t storeTest) acknowledgesTwice() {
	acknowledger := optional[reviewkit.Acknowledger](t)
	acknowledge := func(id string) error {
		return acknowledger.Acknowledge(t.Context(), reviewkit.AcknowledgeRequest{Conversation: t.pr.Conversation, CommentID: id})
	}
	for _, id := range []string{t.post("", "top").ID, t.startThread().Comments[0].ID, t.submit(reviewkit.VerdictComment).ID} {
		require.NoError(t, acknowledge(id))
		require.NoError(t, acknowledge(id))
	}
	assert.ErrorIs(t, acknowledge("no-such-id"), reviewkit.ErrNotFound)
}

func (t storeTest) findsPullRequest() {
	finder := optional[reviewkit.PullRequestFinder](t)
	got, err := finder.PullRequest(t.Context(), t.request())
	require.NoError(t, err)
	assert.Equal(t, t.pr.Conversation, got.Conversation)
	assert.Equal(t, t.pr.Change, got.Change)
	assert.False(t, got.Closed)

	_, err = finder.PullRequest(t.Context(), reviewkit.ConversationRequest{Conversation: t.noPullRequest()})
	assert.ErrorIs(t, err, reviewkit.ErrNotFound)
}

func (t storeTest) reportsCheckAgain() {
	reporter := optional[reviewkit.CheckReporter](t)
	for i, state := range []reviewkit.CheckState{
		reviewkit.CheckRunning, reviewkit.CheckFailed, reviewkit.CheckFailed, reviewkit.CheckNeutral, reviewkit.CheckPassed,
	} {
		err := reporter.ReportCheck(t.Context(), reviewkit.CheckReport{
			Repo: t.pr.Conversation.Repo, Commit: t.pr.Change.Head, Name: "suite", State: state, Title: "Title", Summary: awkwardBody,
		})
		if i == 0 && errors.Is(err, reviewkit.ErrForbidden) {
			t.Skipf("the credential may not report checks: %v", err)
		}
		require.NoError(t, err, state)
	}
}

func (t storeTest) editsDescription() {
	editor := optional[reviewkit.DescriptionEditor](t)
	before, err := editor.PullRequest(t.Context(), t.request())
	require.NoError(t, err)
	req := reviewkit.EditDescriptionRequest{Conversation: t.pr.Conversation, Old: before.Description, New: awkwardBody}
	require.NoError(t, editor.EditDescription(t.Context(), req))
	req.New = "Made from the old one"
	require.ErrorIs(t, editor.EditDescription(t.Context(), req), reviewkit.ErrConflict)
	after, err := editor.PullRequest(t.Context(), t.request())
	require.NoError(t, err)
	assert.Equal(t, awkwardBody, after.Description)
	assert.Equal(t, before.Title, after.Title)
}
