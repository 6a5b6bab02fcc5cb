package kittest

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

const (
	reviewedPath  = "plan b/größe.txt"
	reviewedLines = 120
	// maxPageSize is the most items that any host gives at once.
	maxPageSize = 100
	awkwardBody = "<!-- marker {\"v\":1} -->\n**Größe** & \"quotes\" \\ 👀\n\n```suggestion\n\tx := <-c  \n```"
)

// TestThreadStore checks that an adapter keeps the contract of
// [reviewkit.ThreadStore], and of the optional interfaces that [reviewkit.As]
// finds in it. It follows the store's [reviewkit.Traits]. Run it with -race, and
// with no pause between writes: it makes a few hundred.
//
// Each subtest calls open for a store and a new, open pull request that adds a
// file with the given path and content. The pull request has no comments, and
// another account than the store's opened it. The store's credential may review
// it and resolve its threads. A store that knows no code may ignore path and
// content, but must know which pull requests exist.
func TestThreadStore(t *testing.T, open func(t *testing.T, path, content string) (reviewkit.ThreadStore, reviewkit.PullRequest)) {
	fresh := func(t *testing.T) storeTest {
		store, pr := open(t, reviewedPath, numbered("line", reviewedLines))
		return storeTest{t, store, pr}
	}
	testThreadStore(t, maxPageSize, fresh, fresh)
}

// testThreadStore calls quiet for the subtests that leave no comment, and so can share a pull request.
func testThreadStore(t *testing.T, pageSize int, fresh, quiet func(*testing.T) storeTest) {
	for _, test := range []struct {
		name string
		open func(*testing.T) storeTest
		run  func(storeTest)
	}{
		{"a comment is stored as it was posted", fresh, storeTest.commentsAreStored},
		{"the longest body fits", fresh, storeTest.longestBodyFits},
		{"an edit changes one body", fresh, storeTest.editChangesOneBody},
		{"a review starts its threads", fresh, storeTest.reviewStartsThreads},
		{"a review is all or nothing", fresh, storeTest.reviewIsAllOrNothing},
		{"a verdict stands until it is dismissed", fresh, storeTest.verdictsAreDismissed},
		{"a reply joins its thread", fresh, storeTest.replyJoinsThread},
		{"a thread is resolved and reopened", fresh, storeTest.threadsAreResolved},
		{"lists are whole and oldest first", fresh, func(t storeTest) { t.listsAreComplete(pageSize) }},
		{"an unknown user has no permission", quiet, storeTest.unknownUserHasNoPermission},
		{"a missing ID is not found", quiet, storeTest.missingIsNotFound},
		{"a cancelled request writes nothing", quiet, storeTest.cancelledWritesNothing},
		{"requests may be concurrent", fresh, storeTest.requestsMayBeConcurrent},
		{"a discussion is the comments and the threads", fresh, storeTest.readsDiscussion},
		{"recent comments are found by their start", fresh, storeTest.findsRecentComments},
		{"links tell lines apart", quiet, storeTest.linksDiffer},
		{"a description is edited only if it is unchanged", quiet, storeTest.editsDescription},
		{"acknowledging twice is harmless", fresh, storeTest.acknowledgesTwice},
		{"the pull request is found", quiet, storeTest.findsPullRequest},
		{"a check is reported again", quiet, storeTest.reportsCheckAgain},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(test.open(t)) })
	}
}

// A storeTest is one subtest, with its store and its pull request.
type storeTest struct {
	*testing.T
	store reviewkit.ThreadStore
	pr    reviewkit.PullRequest
}

func (t storeTest) commentsAreStored() {
	assert.Empty(t, t.comments())
	posted := t.post("", awkwardBody)
	comments := t.comments()
	require.Len(t, comments, 1)
	for _, comment := range []reviewkit.Comment{posted, comments[0]} {
		t.assertMine(comment, awkwardBody)
		assert.Zero(t, comment.EditedAt)
	}
	assert.Equal(t, posted.ID, comments[0].ID)
	assert.Equal(t, posted.Author, comments[0].Author)
	assert.Empty(t, t.threads())
	assert.Empty(t, t.reviews())
}

func (t storeTest) longestBodyFits() {
	body := strings.Repeat("é", reviewkit.MaxCommentLength)
	t.post("", body)
	assert.Equal(t, []string{body}, bodiesOf(t.comments()))
}

func (t storeTest) editChangesOneBody() {
	root := t.startThread().Comments[0]
	reply := t.post(root.ID, "reply")
	top := t.post("", "top")
	t.post("", "untouched")
	t.editVisibly(top.ID, awkwardBody)
	t.edit(root.ID, "new root")
	t.edit(reply.ID, "new reply")
	comments := t.comments()
	require.Equal(t, []string{awkwardBody, "untouched"}, bodiesOf(comments))
	assert.Equal(t, top.ID, comments[0].ID)
	assert.NotZero(t, comments[0].EditedAt)
	assert.Zero(t, comments[1].EditedAt)
	assert.Equal(t, []string{"new root", "new reply"}, bodiesOf(t.onlyThread().Comments))
}

func (t storeTest) reviewStartsThreads() {
	sent := []reviewkit.InlineComment{onLines(2, 2, awkwardBody), onLines(4, 7, "a range")}
	submitted := t.submit(reviewkit.VerdictComment, sent...)
	reviews := t.reviews()
	require.Len(t, reviews, 1)
	for _, review := range []reviewkit.Review{submitted, reviews[0]} {
		t.assertMine(review.Comment, awkwardBody)
		assert.Equal(t, submitted.ID, review.ID)
		assert.Equal(t, reviewkit.VerdictComment, review.Verdict)
		assert.Equal(t, t.pr.Change.Head, review.Commit)
	}
	assert.Empty(t, t.comments())

	top := t.post("", "top")
	ids := map[string]bool{submitted.ID: true, top.ID: true}
	threads := t.threads()
	require.Len(t, threads, len(sent))
	for i, thread := range threads {
		t.assertStarted(sent[i], thread)
		root := thread.Comments[0]
		assert.Equal(t, top.Author, root.Author, "an account has one spelling")
		ids[root.ID] = true
	}
	assert.Equal(t, top.Author, reviews[0].Author, "an account has one spelling")
	assert.NotEqual(t, threads[0].ID, threads[1].ID)
	assert.Len(t, ids, 2+len(threads), "IDs are unique among comments and reviews")
}

func (t storeTest) reviewIsAllOrNothing() {
	for name, req := range map[string]reviewkit.SubmitReviewRequest{
		"a backward range": t.review(reviewkit.VerdictComment, onLines(1, 1, "good"), onLines(5, 3, "bad")),
		"line zero":        t.review(reviewkit.VerdictComment, onLines(1, 1, "good"), onLines(0, 0, "bad")),
		"VerdictDismissed": t.review(reviewkit.VerdictDismissed, onLines(1, 1, "good")),
	} {
		_, err := t.store.SubmitReview(t.Context(), req)
		require.ErrorIs(t, err, reviewkit.ErrInvalid, "SubmitReview must refuse %s", name)
	}
	left := t.threads()
	if !t.traits().PartialReviews {
		assert.Empty(t, left)
	}
	assert.Empty(t, t.reviews())
	t.submit(reviewkit.VerdictComment, onLines(1, 1, "root"))
	assert.Len(t, t.threads(), len(left)+1, "no draft is left to go out with the next review")
}

func (t storeTest) verdictsAreDismissed() {
	for _, verdict := range []reviewkit.Verdict{reviewkit.VerdictRequestChanges, reviewkit.VerdictApprove} {
		id := t.submit(verdict).ID
		assert.Equal(t, verdict, t.listed(id).Verdict)

		want := reviewkit.VerdictDismissed
		err := t.store.Dismiss(t.Context(), reviewkit.DismissRequest{Conversation: t.pr.Conversation, ReviewID: id, Message: "Withdrawn."})
		if errors.Is(err, reviewkit.ErrForbidden) {
			// Some hosts keep this for administrators.
			t.Logf("the credential may not dismiss: %v", err)
			want, err = verdict, nil
		}
		require.NoError(t, err)
		review := t.listed(id)
		assert.Equal(t, want, review.Verdict)
		assert.Equal(t, awkwardBody, review.Body)
	}
}

func (t storeTest) replyJoinsThread() {
	t.submit(reviewkit.VerdictComment, onLines(1, 1, "first"), onLines(2, 2, "second"))
	threads := t.threads()
	require.Len(t, threads, 2)
	reply := t.post(threads[1].Comments[0].ID, awkwardBody)
	t.assertMine(reply, awkwardBody)

	threads = t.threads()
	require.Len(t, threads, 2)
	assert.Equal(t, []string{"first"}, bodiesOf(threads[0].Comments))
	require.Equal(t, []string{"second", awkwardBody}, bodiesOf(threads[1].Comments))
	assert.Equal(t, reply.ID, threads[1].Comments[1].ID)
	assert.Empty(t, t.comments())
}

func (t storeTest) threadsAreResolved() {
	thread := t.startThread()
	if t.traits().CannotResolve {
		err := t.store.Resolve(t.Context(), reviewkit.ResolveRequest{Conversation: t.pr.Conversation, ThreadID: thread.ID})
		assert.Equal(t, err == nil, t.onlyThread().Resolved, "Resolve must return nil only for a thread that is then resolved")
		return
	}
	for _, reopen := range []bool{true, false, false, true} {
		req := reviewkit.ResolveRequest{Conversation: t.pr.Conversation, ThreadID: thread.ID, Reopen: reopen}
		require.NoError(t, t.store.Resolve(t.Context(), req))
		got := t.onlyThread()
		assert.Equal(t, !reopen, got.Resolved)
		assert.False(t, got.ResolvedByPush)
		if reopen {
			assert.Zero(t, got.ResolvedBy)
		} else {
			assert.Equal(t, thread.Comments[0].Author, got.ResolvedBy)
		}
	}
}

func (t storeTest) listsAreComplete(pageSize int) {
	var want, roots, reviewed []string
	var inline []reviewkit.InlineComment
	for line := 1; line <= pageSize+1; line++ {
		body := "comment " + strconv.Itoa(line)
		want, inline = append(want, body), append(inline, onLines(line, line, body))
		t.post("", body)
	}
	assert.Equal(t, want, bodiesOf(t.comments()))

	t.submit(reviewkit.VerdictComment, inline...)
	threads := t.threads()
	for _, thread := range threads {
		roots = append(roots, bodiesOf(thread.Comments)...)
	}
	require.Equal(t, want, roots)

	for _, body := range want[1:] {
		t.post(threads[0].Comments[0].ID, body)
	}
	assert.Equal(t, want, bodiesOf(t.threads()[0].Comments))
	t.assertDiscussionAgrees()

	// A host may add a review without a body for each reply, as GitHub does.
	t.submit(reviewkit.VerdictComment)
	for _, review := range t.reviews() {
		if review.Body != "" {
			reviewed = append(reviewed, review.Body)
		}
	}
	assert.Equal(t, []string{awkwardBody, awkwardBody}, reviewed)
}

func (t storeTest) readsDiscussion() {
	reader, ok := reviewkit.As[reviewkit.DiscussionReader](t.store)
	if !ok {
		t.Skip("the store is not a DiscussionReader")
	}
	t.assertDiscussionAgrees()
	thread := t.startThread()
	t.post(thread.Comments[0].ID, "reply")
	t.post("", awkwardBody)
	if !t.traits().CannotResolve {
		require.NoError(t, t.store.Resolve(t.Context(), reviewkit.ResolveRequest{Conversation: t.pr.Conversation, ThreadID: thread.ID}))
	}
	t.assertDiscussionAgrees()

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, errorOf(reader.Discussion(ctx, t.request())), context.Canceled)
}

func (t storeTest) unknownUserHasNoPermission() {
	got, err := t.store.Permission(t.Context(), reviewkit.PermissionRequest{Repo: t.pr.Conversation.Repo, Login: "no-such-user"})
	require.NoError(t, err)
	assert.Equal(t, reviewkit.PermissionNone, got)
}

func (t storeTest) missingIsNotFound() {
	const id = "no-such-id"
	ctx, here := t.Context(), t.pr.Conversation
	elsewhere := t.review(reviewkit.VerdictComment)
	elsewhere.Conversation = t.noPullRequest()
	for name, err := range map[string]error{
		"Post":         errorOf(t.store.Post(ctx, reviewkit.PostRequest{Conversation: here, ReplyTo: id, Body: "x"})),
		"Edit":         t.store.Edit(ctx, reviewkit.EditRequest{Conversation: here, CommentID: id, Body: "x"}),
		"Dismiss":      t.store.Dismiss(ctx, reviewkit.DismissRequest{Conversation: here, ReviewID: id, Message: "x"}),
		"Resolve":      t.store.Resolve(ctx, reviewkit.ResolveRequest{Conversation: here, ThreadID: id}),
		"SubmitReview": errorOf(t.store.SubmitReview(ctx, elsewhere)),
	} {
		if name == "Resolve" && t.traits().CannotResolve {
			continue
		}
		assert.ErrorIs(t, err, reviewkit.ErrNotFound, "%s must refuse a pull request or an ID that does not exist", name)
	}
}

func (t storeTest) cancelledWritesNothing() {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for name, err := range map[string]error{
		"Threads":      errorOf(t.store.Threads(ctx, t.request())),
		"Comments":     errorOf(t.store.Comments(ctx, t.request())),
		"Reviews":      errorOf(t.store.Reviews(ctx, t.request())),
		"Post":         errorOf(t.store.Post(ctx, reviewkit.PostRequest{Conversation: t.pr.Conversation, Body: "x"})),
		"SubmitReview": errorOf(t.store.SubmitReview(ctx, t.review(reviewkit.VerdictComment))),
	} {
		require.ErrorIs(t, err, context.Canceled, "%s must return ctx.Err() once it is set", name)
	}
	assert.Empty(t, t.comments())
	assert.Empty(t, t.reviews())
}

func (t storeTest) requestsMayBeConcurrent() {
	bodies := []string{"a", "b", "c", "d"}
	var running sync.WaitGroup
	for _, body := range bodies {
		running.Go(func() {
			assert.NoError(t, errorOf(t.store.Post(t.Context(), reviewkit.PostRequest{Conversation: t.pr.Conversation, Body: body})))
			assert.NoError(t, errorOf(t.store.Comments(t.Context(), t.request())))
			assert.NoError(t, errorOf(t.store.Threads(t.Context(), t.request())))
		})
	}
	running.Wait()
	assert.ElementsMatch(t, bodies, bodiesOf(t.comments()))
}
