package kittest_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
)

var (
	shop   = reviewkit.Conversation{Repo: "acme/shop", Number: 7}
	inShop = reviewkit.ConversationRequest{Conversation: shop}
)

func openPullRequest() (*kittest.ThreadStore, reviewkit.PullRequest) {
	store := kittest.NewThreadStore("reviewkit[bot]")
	pr := reviewkit.PullRequest{Conversation: shop, Author: reviewkit.User{Login: "author"}, Change: reviewkit.Change{Base: "b45e", Head: "c0ffee"}}
	store.SetPullRequest(pr)
	return store, pr
}

func reviewOf(verdict reviewkit.Verdict, comments ...reviewkit.InlineComment) reviewkit.SubmitReviewRequest {
	return reviewkit.SubmitReviewRequest{Conversation: shop, Commit: "c0ffee", Verdict: verdict, Body: "review", Comments: comments}
}

func threadsOf(t *testing.T, store *kittest.ThreadStore) []reviewkit.Thread {
	t.Helper()
	threads, err := store.Threads(t.Context(), inShop)
	require.NoError(t, err)
	return threads
}

// discuss starts a thread as the store's account, in which the author replies.
func discuss(t *testing.T, store *kittest.ThreadStore) (root, reply string) {
	t.Helper()
	_, err := store.SubmitReview(t.Context(), reviewOf(reviewkit.VerdictComment,
		reviewkit.InlineComment{Path: "a", Side: reviewkit.SideLeft, StartLine: 1, Line: 1, Body: "root"}))
	require.NoError(t, err)
	root = threadsOf(t, store)[0].Comments[0].ID
	posted, err := store.As("author").Post(t.Context(), reviewkit.PostRequest{Conversation: shop, ReplyTo: root, Body: "reply"})
	require.NoError(t, err)
	return root, posted.ID
}

func TestThreadStoreConforms(t *testing.T) {
	store, _ := openPullRequest()
	assert.Implements(t, (*interface {
		reviewkit.Linker
		reviewkit.Acknowledger
		reviewkit.PullRequestFinder
		reviewkit.CheckReporter
	})(nil), store)
	kittest.TestThreadStore(t, func(*testing.T, string, string) (reviewkit.ThreadStore, reviewkit.PullRequest) {
		return openPullRequest()
	})
}

func TestThreadStoreLeavesThreadsOfAFailedReviewOnlyIfReviewsArePartial(t *testing.T) {
	inline := reviewkit.InlineComment{Path: "a", Side: reviewkit.SideRight, StartLine: 1, Line: 1, Body: "root"}
	for partial, left := range map[bool]int{false: 0, true: 2} {
		store, _ := openPullRequest()
		store.SetTraits(reviewkit.Traits{PartialReviews: partial})
		store.FailNextReview(2, reviewkit.ErrUnknownOutcome)
		_, err := store.SubmitReview(t.Context(), reviewOf(reviewkit.VerdictComment, inline, inline, inline))
		require.ErrorIs(t, err, reviewkit.ErrUnknownOutcome)
		assert.Len(t, threadsOf(t, store), left)

		discuss(t, store)
		reviews, err := store.Reviews(t.Context(), inShop)
		require.NoError(t, err)
		assert.Len(t, reviews, 1)
	}
}

func TestThreadStoreWithSeparateNumbersNeedsToBeToldOfAnIssue(t *testing.T) {
	store, _ := openPullRequest()
	store.SetTraits(reviewkit.Traits{SeparateNumbers: true})
	req := reviewkit.PostRequest{Conversation: reviewkit.Conversation{Repo: shop.Repo, Number: 8}, Body: "x"}
	_, err := store.Post(t.Context(), req)
	require.ErrorIs(t, err, reviewkit.ErrNotFound)
	req.Conversation.Issue = true
	_, err = store.Post(t.Context(), req)
	assert.NoError(t, err)
}

func TestThreadStoreShowsEachAccountItsOwnComments(t *testing.T) {
	store, _ := openPullRequest()
	discuss(t, store)
	ours, theirs := threadsOf(t, store)[0].Comments, threadsOf(t, store.As("author"))[0].Comments
	assert.Equal(t, []bool{true, false, false, true}, []bool{ours[0].Mine, ours[1].Mine, theirs[0].Mine, theirs[1].Mine})
	assert.Equal(t, reviewkit.User{Login: "reviewkit[bot]", Bot: true}, theirs[0].Author)
	assert.Equal(t, reviewkit.User{Login: "author"}, ours[1].Author)
	assert.True(t, ours[0].CreatedAt.Before(ours[1].CreatedAt))

	ours[0].Body = "changed by a reader"
	assert.Equal(t, "root", threadsOf(t, store)[0].Comments[0].Body)
}

func TestThreadStoreRefusesWhatAHostWould(t *testing.T) {
	store, _ := openPullRequest()
	root, reply := discuss(t, store)
	ctx, long := t.Context(), strings.Repeat("x", reviewkit.MaxCommentLength+1)
	post := func(replyTo, body string) error {
		_, err := store.Post(ctx, reviewkit.PostRequest{Conversation: shop, ReplyTo: replyTo, Body: body})
		return err
	}
	inline := func(side reviewkit.Side, start int, body string) error {
		_, err := store.SubmitReview(ctx, reviewOf(reviewkit.VerdictComment,
			reviewkit.InlineComment{Path: "a", Side: side, StartLine: start, Line: 2, Body: body}))
		return err
	}
	_, ownApproval := store.As("author").SubmitReview(ctx, reviewOf(reviewkit.VerdictApprove))
	reviews, err := store.Reviews(ctx, inShop)
	require.NoError(t, err)

	for name, test := range map[string]struct{ got, want error }{
		"long comment":     {post("", long), reviewkit.ErrTooLarge},
		"long edit":        {store.Edit(ctx, reviewkit.EditRequest{Conversation: shop, CommentID: root, Body: long}), reviewkit.ErrTooLarge},
		"long inline":      {inline(reviewkit.SideRight, 2, long), reviewkit.ErrTooLarge},
		"blank comment":    {post("", " \n"), reviewkit.ErrInvalid},
		"reply to a reply": {post(reply, "x"), reviewkit.ErrInvalid},
		"no start line":    {inline(reviewkit.SideRight, 0, "x"), reviewkit.ErrInvalid},
		"no side":          {inline("", 2, "x"), reviewkit.ErrInvalid},
		"own approval":     {ownApproval, reviewkit.ErrForbidden},
		"nameless check":   {store.ReportCheck(ctx, reviewkit.CheckReport{Repo: shop.Repo, Commit: "c0ffee"}), reviewkit.ErrInvalid},
		"dismissed remark": {store.Dismiss(ctx, reviewkit.DismissRequest{Conversation: shop, ReviewID: reviews[0].ID, Message: "x"}), reviewkit.ErrInvalid},
	} {
		require.ErrorIs(t, test.got, test.want, name)
	}
	assert.Equal(t, 2, store.Writes())
}

func TestThreadStoreDeletesAThreadWithItsLastComment(t *testing.T) {
	store, _ := openPullRequest()
	root, reply := discuss(t, store)
	store.Delete(shop, root)
	assert.Equal(t, reply, threadsOf(t, store)[0].Comments[0].ID)
	store.Delete(shop, reply)
	assert.Empty(t, threadsOf(t, store))
	assert.Panics(t, func() { store.Delete(shop, reply) })
}

func TestThreadStoreKeepsCommentsAcrossAPush(t *testing.T) {
	store, pr := openPullRequest()
	root, _ := discuss(t, store)
	require.NoError(t, store.Acknowledge(t.Context(), reviewkit.AcknowledgeRequest{Conversation: shop, CommentID: root}))
	pr.Change.Head = "decade"
	store.SetPullRequest(pr)

	got, err := store.PullRequest(t.Context(), inShop)
	require.NoError(t, err)
	assert.Equal(t, pr, got)
	assert.Equal(t, "c0ffee", threadsOf(t, store)[0].Commit)
	assert.Equal(t, []string{root}, store.Acknowledged(shop))
}

func TestThreadStoreAnswersWithThePermissionThatWasSet(t *testing.T) {
	store, _ := openPullRequest()
	store.SetPermission("Maintainer", reviewkit.PermissionWrite)
	got, err := store.As("other").Permission(t.Context(), reviewkit.PermissionRequest{Repo: shop.Repo, Login: "maintainer"})
	require.NoError(t, err)
	assert.Equal(t, reviewkit.PermissionWrite, got)
}

func TestThreadStoreKeepsTheLatestReportOfEachCheck(t *testing.T) {
	store, _ := openPullRequest()
	reports := []reviewkit.CheckReport{
		{Repo: shop.Repo, Commit: "a", Name: "review", State: reviewkit.CheckRunning},
		{Repo: shop.Repo, Commit: "a", Name: "review", State: reviewkit.CheckFailed},
		{Repo: shop.Repo, Commit: "b", Name: "review", State: reviewkit.CheckPassed},
	}
	for _, report := range reports {
		require.NoError(t, store.ReportCheck(t.Context(), report))
	}
	assert.Equal(t, reports[1:], store.Checks())
}

func ExampleThreadStore() {
	ctx, issue := context.Background(), reviewkit.Conversation{Repo: "acme/shop", Number: 1}
	store := kittest.NewThreadStore("reviewkit[bot]")
	if _, err := store.As("maintainer").Post(ctx, reviewkit.PostRequest{Conversation: issue, Body: "@reviewkit why?"}); err != nil {
		log.Fatal(err)
	}

	comments, err := store.Comments(ctx, reviewkit.ConversationRequest{Conversation: issue})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(comments[0].Author.Login, comments[0].Mine, comments[0].Body)
	// Output: maintainer false @reviewkit why?
}
