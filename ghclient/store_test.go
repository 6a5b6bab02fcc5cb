package ghclient_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

func TestOurThreadIsKnownByItsAuthorOnAnyPage(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	h := newHub(t)
	client := h.client(ghtest.AppToken)
	var copies []ghtest.NewThread
	for line := 1; line < 120; line++ {
		copies = append(copies, ghtest.NewThread{Path: notes, Line: line, Body: onLine(line).Body})
	}
	require.NoError(t, errorOf(h.pull.Review(ghtest.NewReview{Author: "reviewkit", Body: "A namesake.", Comments: copies})))
	require.NoError(t, h.submit(client, reviewkit.VerdictComment, onLine(120)))
	require.NoError(t, errorOf(h.pull.Review(ghtest.NewReview{Author: "other[bot]", Body: "A bot.", Comments: copies[:10]})))

	h.ResetRequests()
	threads := h.threads(client)
	require.Len(t, threads, 130)
	assert.Len(t, h.Requests(), 2)
	for i, thread := range threads {
		assert.Equal(t, i == 119, thread.Comments[0].Mine, i)
	}
	assert.Equal(t, reviewkit.User{Login: "reviewkit"}, threads[0].Comments[0].Author)
	assert.Equal(t, theBot, threads[119].Comments[0].Author)
	assert.Equal(t, reviewkit.User{Login: "other[bot]", Bot: true}, threads[129].Comments[0].Author)
	assert.Equal(t, fmt.Sprint("inline-", h.pull.Threads()[119].Comments[0].ID), threads[119].Comments[0].ID)
}

func TestThreadsStayWhereTheyWereStarted(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	client := h.client(ghtest.AppToken)
	moved, deleted := onLine(100), reviewkit.InlineComment{Path: "old.txt", Side: reviewkit.SideLeft, StartLine: 2, Line: 2, Body: "Gone."}
	moved.StartLine = 98
	require.NoError(t, h.submit(client, reviewkit.VerdictComment, onLine(5), moved, deleted))
	require.NoError(t, errorOf(h.pull.StartThread("alice", ghtest.NewThread{Path: notes, Body: "The whole file."})))
	pushed := strings.Replace(numberedLines(150), "line 5\n", "five\nand more\n", 1)
	require.NoError(t, errorOf(h.repo.Commit(ghtest.Commit{Author: "alice", Branch: "topic", Files: map[string]string{notes: pushed}})))

	threads := h.threads(client)
	var places []string
	for _, thread := range threads {
		places = append(places, fmt.Sprintf("%s %s %d-%d", thread.Path, thread.Side, thread.StartLine, thread.Line))
		assert.Equal(t, h.change.Head, thread.Commit)
	}
	require.Equal(t, []string{"notes.txt RIGHT 5-5", "notes.txt RIGHT 98-100", "old.txt LEFT 2-2", "notes.txt RIGHT 0-0"}, places)
	assert.True(t, threads[0].Outdated)
	assert.False(t, threads[1].Outdated)
	assert.True(t, strings.HasSuffix(threads[0].Hunk, "\n+line 5"), threads[0].Hunk)
}

func TestAnIssueHasOnlyComments(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	client := h.client("token-alice")
	issue, err := h.repo.OpenIssue("alice", "A question", "")
	require.NoError(t, err)
	h.here.Number = issue.Number
	require.NoError(t, errorOf(issue.Comment("leaver", "Bye.")))
	h.DeleteUser("leaver")
	require.NoError(t, h.post(client))

	comments, err := client.Comments(t.Context(), h.request())
	require.NoError(t, err)
	require.Len(t, comments, 2)
	assert.Zero(t, comments[0].Author)
	assert.Equal(t, []bool{false, true}, []bool{comments[0].Mine, comments[1].Mine})
	assert.Empty(t, h.threads(client))
	discussion, err := client.Discussion(t.Context(), h.request())
	require.NoError(t, err)
	assert.Equal(t, reviewkit.Discussion{Comments: comments}, discussion)
	reviews, err := client.Reviews(t.Context(), h.request())
	require.NoError(t, err)
	assert.Empty(t, reviews)
	require.ErrorIs(t, errorOf(client.PullRequest(t.Context(), h.request())), reviewkit.ErrNotFound)

	h.here.Number++
	assert.ErrorIs(t, errorOf(client.Comments(t.Context(), h.request())), reviewkit.ErrNotFound)
}

func TestRefusedReviewsHaveTheirKinds(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	client := h.client(ghtest.AppToken)
	require.ErrorIs(t, h.submit(client, reviewkit.VerdictComment, onLine(1), onLine(999)), reviewkit.ErrInvalid)
	require.ErrorIs(t, h.submit(h.client("token-alice"), reviewkit.VerdictApprove), reviewkit.ErrForbidden)
	require.ErrorIs(t, h.submit(h.client("token-alice"), reviewkit.VerdictRequestChanges), reviewkit.ErrForbidden)
	require.ErrorIs(t, h.submit(h.client(ghtest.ActionsToken), reviewkit.VerdictApprove), reviewkit.ErrForbidden)

	draft := ghtest.NewReview{Author: theBot.Login, Event: "PENDING", Comments: []ghtest.NewThread{{Path: notes, Line: 1, Body: "Draft."}}}
	require.NoError(t, errorOf(h.pull.Review(draft)))
	require.ErrorIs(t, h.submit(client, reviewkit.VerdictComment), reviewkit.ErrConflict)
	reviews, err := client.Reviews(t.Context(), h.request())
	require.NoError(t, err)
	assert.Empty(t, reviews)
	assert.Empty(t, h.threads(client))
}

func TestARefusalNamesTheMissingPermission(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	client := h.client(asApp)
	require.NoError(t, h.submit(client, reviewkit.VerdictComment, onLine(1)))
	thread := h.threads(client)[0]
	for _, test := range []struct {
		scope, says string
		write       func() error
	}{
		{"contents", "Contents: write", func() error {
			return client.Resolve(t.Context(), reviewkit.ResolveRequest{Conversation: h.here, ThreadID: thread.ID})
		}},
		{"checks", "Checks: write", func() error { return client.ReportCheck(t.Context(), h.check(reviewkit.CheckPassed)) }},
		{"pull_requests", "Pull requests: write", func() error { return h.submit(client, reviewkit.VerdictComment) }},
	} {
		require.NoError(t, h.SetAppPermission(test.scope, ghtest.Read))
		h.ResetRequests()
		err := test.write()
		require.ErrorIs(t, err, reviewkit.ErrForbidden, test.scope)
		require.ErrorContains(t, err, "the App needs the permission "+test.says)
		assert.Len(t, h.Requests().Writes(), 1)
	}
	assert.False(t, h.pull.Threads()[0].Resolved)
	assert.ErrorIs(t, h.client("token-alice").ReportCheck(t.Context(), h.check(reviewkit.CheckPassed)), reviewkit.ErrForbidden)
}

func TestAcknowledgeLeavesOneReactionOnEachKind(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	client := h.client(ghtest.AppToken)
	require.NoError(t, h.post(client))
	require.NoError(t, h.submit(client, reviewkit.VerdictComment, onLine(1)))
	for _, id := range []string{
		fmt.Sprint("comment-", h.pull.Comments()[0].ID),
		fmt.Sprint("inline-", h.pull.Threads()[0].Comments[0].ID),
		fmt.Sprint("review-", h.pull.Reviews()[0].ID),
	} {
		require.NoError(t, client.Acknowledge(t.Context(), reviewkit.AcknowledgeRequest{Conversation: h.here, CommentID: id}))
	}
	eyes := []ghtest.Reaction{{Author: theBot.Login, Content: "eyes"}}
	assert.Equal(t, eyes, h.pull.Comments()[0].Reactions)
	assert.Equal(t, eyes, h.pull.Threads()[0].Comments[0].Reactions)
	assert.Equal(t, eyes, h.pull.Reviews()[0].Reactions)
}

func TestPermissionsAreGitHubsAndNeverStale(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	client := h.client(ghtest.AppToken)
	for role, want := range map[ghtest.Permission]reviewkit.Permission{
		ghtest.Admin: reviewkit.PermissionAdmin, ghtest.Maintain: reviewkit.PermissionWrite,
		ghtest.Write: reviewkit.PermissionWrite, ghtest.Triage: reviewkit.PermissionRead,
	} {
		require.NoError(t, h.AddUser("bob", role))
		got, err := client.Permission(t.Context(), reviewkit.PermissionRequest{Repo: h.here.Repo, Login: "bob"})
		require.NoError(t, err)
		assert.Equal(t, want, got, role)
	}
	got, err := client.Permission(t.Context(), reviewkit.PermissionRequest{Repo: h.here.Repo, Login: "other[bot]"})
	require.NoError(t, err)
	assert.False(t, got.CanWrite())
	_, err = client.Permission(t.Context(), reviewkit.PermissionRequest{Repo: "acme/missing", Login: "bob"})
	assert.ErrorIs(t, err, reviewkit.ErrNotFound)
}

func TestPullRequestIsReadConditionally(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	client := h.client(ghtest.AppToken)
	want := reviewkit.PullRequest{
		Conversation: h.here, URL: h.URL + "/acme/shop/pull/1", Title: "Add notes", Description: "Why.",
		Author: reviewkit.User{Login: "alice"}, Change: h.change, BaseBranch: "main", HeadBranch: "topic", HeadRepo: "acme/shop",
	}
	assertCurrent := func(wantStatus int) {
		t.Helper()
		h.ResetRequests()
		got, err := client.PullRequest(t.Context(), h.request())
		require.NoError(t, err)
		assert.Equal(t, want, got)
		require.Len(t, h.Requests(), 1)
		assert.Equal(t, wantStatus, h.Requests()[0].Status)
	}
	assertCurrent(http.StatusOK)
	assertCurrent(http.StatusOK) // By now GitHub has worked out whether it can be merged.
	assertCurrent(http.StatusNotModified)

	h.pull.Label("alice", "urgent")
	h.pull.Close("alice")
	want.Labels, want.Closed = []string{"urgent"}, true
	assertCurrent(http.StatusOK)

	h.here.Repo = "ACME/Shop"
	assertCurrent(http.StatusOK)
}

func TestACheckIsUpdatedInTwoRequests(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	client := h.client(asApp)
	require.NoError(t, errorOf(h.repo.SetCheckRun(ghtest.CheckRun{Name: h.check("").Name, HeadSHA: h.change.Head})))
	for _, step := range []struct {
		state reviewkit.CheckState
		want  []string
	}{
		{reviewkit.CheckRunning, []string{"queued", "in_progress"}},
		{reviewkit.CheckFailed, []string{"queued", "completed failure"}},
		{reviewkit.CheckNeutral, []string{"queued", "completed neutral"}},
		{reviewkit.CheckRunning, []string{"queued", "completed neutral", "in_progress"}},
		{reviewkit.CheckRunning, []string{"queued", "completed neutral", "in_progress"}},
		{reviewkit.CheckPassed, []string{"queued", "completed neutral", "completed success"}},
	} {
		h.ResetRequests()
		report := h.check(step.state)
		report.Title, report.Summary = strings.Repeat("é", 300), strings.Repeat("é", reviewkit.MaxCommentLength)
		require.NoError(t, client.ReportCheck(t.Context(), report))
		assert.Len(t, h.Requests().API(), 2)
		var got []string
		for _, run := range h.pull.CheckRuns() {
			got = append(got, strings.TrimSpace(run.Status+" "+run.Conclusion))
		}
		assert.Equal(t, step.want, got)
	}
}

func TestAWriteLandsOnceThroughAnyFault(t *testing.T) {
	t.Parallel()
	h := newHub(t)
	client := h.client(asApp)
	require.NoError(t, h.post(client))
	for i, test := range []struct {
		fault ghtest.Fault
		want  error
	}{
		{ghtest.Fault{Kind: ghtest.FaultPrimaryLimit, RetryAfter: time.Hour}, nil}, // The token expires meanwhile.
		{ghtest.Fault{Kind: ghtest.FaultPrimaryLimit, Status: http.StatusTooManyRequests}, nil},
		{ghtest.Fault{Kind: ghtest.FaultSecondaryLimit, RetryAfter: time.Minute}, nil},
		{ghtest.Fault{Kind: ghtest.FaultAbuseLimit}, nil},
		{ghtest.Fault{Kind: ghtest.FaultServerError, After: true}, reviewkit.ErrUnknownOutcome},
		{ghtest.Fault{Kind: ghtest.FaultDisconnect, After: true}, reviewkit.ErrUnknownOutcome},
	} {
		h.Inject(test.fault)
		require.ErrorIs(t, h.post(client), test.want, i)

		h.Inject(test.fault)
		comments, err := client.Comments(t.Context(), h.request())
		require.NoError(t, err, i)
		assert.Len(t, comments, i+2)
	}
}
