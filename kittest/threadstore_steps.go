package kittest

import (
	"slices"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

// These are the steps of [TestThreadStore]. Each ends the subtest if it fails.

func (t storeTest) request() reviewkit.ConversationRequest {
	return reviewkit.ConversationRequest{Conversation: t.pr.Conversation}
}

// traits are read afresh, since a host may claim more once it has had an answer.
func (t storeTest) traits() reviewkit.Traits { return reviewkit.TraitsOf(t.store) }

func (t storeTest) noPullRequest() reviewkit.Conversation {
	return reviewkit.Conversation{Repo: t.pr.Conversation.Repo, Number: t.pr.Conversation.Number + 1_000_000}
}

func (t storeTest) comments() []reviewkit.Comment {
	t.Helper()
	comments, err := t.store.Comments(t.Context(), t.request())
	require.NoError(t, err)
	return comments
}

func (t storeTest) threads() []reviewkit.Thread {
	t.Helper()
	threads, err := t.store.Threads(t.Context(), t.request())
	require.NoError(t, err)
	return threads
}

func (t storeTest) onlyThread() reviewkit.Thread {
	t.Helper()
	threads := t.threads()
	require.Len(t, threads, 1)
	require.NotEmpty(t, threads[0].Comments)
	return threads[0]
}

func (t storeTest) reviews() []reviewkit.Review {
	t.Helper()
	reviews, err := t.store.Reviews(t.Context(), t.request())
	require.NoError(t, err)
	return reviews
}

func (t storeTest) listed(reviewID string) reviewkit.Review {
	t.Helper()
	reviews := t.reviews()
	i := slices.IndexFunc(reviews, func(r reviewkit.Review) bool { return r.ID == reviewID })
	require.GreaterOrEqual(t, i, 0, "Reviews must list %q", reviewID)
	return reviews[i]
}

func (t storeTest) edit(id, body string) {
	t.Helper()
	require.NoError(t, t.store.Edit(t.Context(), reviewkit.EditRequest{Conversation: t.pr.Conversation, CommentID: id, Body: body}))
}

// editVisibly edits a top-level comment so that the host can tell. One that keeps
// whole seconds cannot show an edit within the second of the comment.
func (t storeTest) editVisibly(id, body string) {
	t.Helper()
	t.edit(id, body+" at first")
	if slices.ContainsFunc(t.comments(), func(c reviewkit.Comment) bool { return c.ID == id && c.EditedAt.IsZero() }) {
		time.Sleep(time.Second)
	}
	t.edit(id, body)
}

// topLevel returns the comments, and then the bodies of the reviews.
func (t storeTest) topLevel() []reviewkit.Comment {
	t.Helper()
	comments := t.comments()
	for _, review := range t.reviews() {
		comments = append(comments, review.Comment)
	}
	return comments
}

func (t storeTest) post(replyTo, body string) reviewkit.Comment {
	t.Helper()
	comment, err := t.store.Post(t.Context(), reviewkit.PostRequest{Conversation: t.pr.Conversation, ReplyTo: replyTo, Body: body})
	require.NoError(t, err)
	return comment
}

func (t storeTest) review(verdict reviewkit.Verdict, comments ...reviewkit.InlineComment) reviewkit.SubmitReviewRequest {
	return reviewkit.SubmitReviewRequest{
		Conversation: t.pr.Conversation, Commit: t.pr.Change.Head, Verdict: verdict, Body: awkwardBody, Comments: comments,
	}
}

func (t storeTest) submit(verdict reviewkit.Verdict, comments ...reviewkit.InlineComment) reviewkit.Review {
	t.Helper()
	review, err := t.store.SubmitReview(t.Context(), t.review(verdict, comments...))
	require.NoError(t, err)
	return review
}

func (t storeTest) startThread() reviewkit.Thread {
	t.Helper()
	t.submit(reviewkit.VerdictComment, onLines(1, 1, "root"))
	return t.onlyThread()
}

func (t storeTest) assertMine(comment reviewkit.Comment, body string) {
	t.Helper()
	assert.Equal(t, body, comment.Body)
	assert.True(t, comment.Mine, "Mine")
	assert.NotEmpty(t, comment.ID, "ID")
	assert.NotEmpty(t, comment.Author.Login, "Author")
	assert.NotZero(t, comment.CreatedAt, "CreatedAt")
}

// assertDiscussionAgrees passes for a store that is not a [reviewkit.DiscussionReader].
func (t storeTest) assertDiscussionAgrees() {
	t.Helper()
	reader, ok := reviewkit.As[reviewkit.DiscussionReader](t.store)
	if !ok {
		return
	}
	got, err := reader.Discussion(t.Context(), t.request())
	require.NoError(t, err)
	// Appending makes an empty list equal to a nil one.
	assert.Equal(t, append([]reviewkit.Comment{}, t.comments()...), append([]reviewkit.Comment{}, got.Comments...))
	assert.Equal(t, append([]reviewkit.Thread{}, t.threads()...), append([]reviewkit.Thread{}, got.Threads...))
}

func onLines(start, end int, body string) reviewkit.InlineComment {
	return reviewkit.InlineComment{
		Path: reviewedPath, Side: reviewkit.SideRight, StartLine: start, Line: end, Body: body,
		Start: reviewkit.DiffPosition{Op: reviewkit.LineAdded, New: start},
		End:   reviewkit.DiffPosition{Op: reviewkit.LineAdded, New: end},
	}
}

// assertStarted checks a new thread against the comment that started it.
func (t storeTest) assertStarted(sent reviewkit.InlineComment, thread reviewkit.Thread) {
	t.Helper()
	want := reviewkit.Thread{Path: sent.Path, Side: sent.Side, StartLine: sent.StartLine, Line: sent.Line, Commit: t.pr.Change.Head}
	if t.traits().NoRanges {
		want.StartLine = want.Line
	}
	assert.Equal(t, want, placeOf(thread), sent.Body)
	require.Len(t, thread.Comments, 1)
	t.assertMine(thread.Comments[0], sent.Body)
	assert.False(t, thread.Outdated, "Outdated")
	assert.False(t, thread.Resolved, "Resolved")
}

func placeOf(thread reviewkit.Thread) reviewkit.Thread {
	return reviewkit.Thread{Path: thread.Path, Side: thread.Side, StartLine: thread.StartLine, Line: thread.Line, Commit: thread.Commit}
}

func bodiesOf(comments []reviewkit.Comment) []string {
	var bodies []string
	for _, comment := range comments {
		bodies = append(bodies, comment.Body)
	}
	return bodies
}
