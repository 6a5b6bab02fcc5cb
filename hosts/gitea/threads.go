package gitea

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "gitea.dev/sdk"
	"golang.org/x/sync/errgroup"

	"github.com/reviewkit/reviewkit"
)

// Gitea has no threads, only comments on lines. So each code comment that this package
// writes ends with a hidden note that says where it belongs. Callers never see it.
const (
	noteThread = "thread"
	// noteLateThread is for a review of an older commit. Gitea cuts its hunk from the newest.
	noteLateThread = "thread on an older commit"
	noteReply      = "reply to "
	noteWithdrawal = "withdraws "
)

// A browser that edits a comment changes its line endings.
var notePattern = regexp.MustCompile(`\r?\n\r?\n<!-- gitea: ([a-z0-9 ]+) -->\s*$`)

func withNote(body, note string) string {
	if note == "" {
		return body
	}
	return body + "\n\n<!-- gitea: " + note + " -->"
}

func splitNote(stored string) (body, note string) {
	if at := notePattern.FindStringSubmatchIndex(stored); at != nil {
		return stored[:at[0]], stored[at[2]:at[3]]
	}
	return stored, ""
}

func isNoted(stored, kind string) bool {
	_, note := splitNote(stored)
	return strings.HasPrefix(note, kind)
}

func noteAbout(kind string, id int64) string { return kind + strconv.FormatInt(id, 10) }

const (
	parallelReads = 4
	// Nothing shows that a comment has changed, short of reading it. A job edits its reply while
	// it runs, so one that has rested for settledAfter is read only once in settledFor.
	settledAfter      = time.Hour
	settledFor        = 10 * time.Minute
	maxSettledReplies = 4096
	// outdatingTime is how far apart a push and its marking of outdated comments may be.
	outdatingTime = 5 * time.Second
)

type settledReply struct {
	comments []*sdk.PullReviewComment
	readAt   time.Time
}

// A place is a line on one side of a file's diff.
type place struct {
	path     string
	old, new uint64
}

func placeOf(c *sdk.PullReviewComment) place { return place{c.Path, c.OldLineNum, c.LineNum} }

// Threads implements [reviewkit.ThreadStore], with a request for each review that has
// comments. A person's comment joins the latest thread on its line, unless it is a
// reply from the browser, which Gitea ties to a review. No thread is ever Outdated.
func (c *Client) Threads(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Thread, error) {
	op, err := c.inConversation(ctx, "read the threads of", req.Conversation)
	if err != nil {
		return nil, err
	}
	return op.threads(ctx)
}

// Discussion implements [reviewkit.DiscussionReader].
func (c *Client) Discussion(ctx context.Context, req reviewkit.ConversationRequest) (discussion reviewkit.Discussion, _ error) {
	op, err := c.inConversation(ctx, "read the discussion of", req.Conversation)
	if err == nil {
		discussion.Threads, err = op.threads(ctx)
	}
	if err == nil {
		discussion.Comments, err = op.comments(ctx)
	}
	return discussion, err
}

func (op operation) threads(ctx context.Context) ([]reviewkit.Thread, error) {
	reviews, err := op.submittedReviews(ctx)
	if err != nil {
		return nil, err
	}
	return op.threadsOf(ctx, reviews)
}

func (op operation) threadsOf(ctx context.Context, reviews []*sdk.PullReview) (threads []reviewkit.Thread, _ error) {
	comments, err := op.codeComments(ctx, reviews)
	if err != nil {
		return nil, err
	}
	commits := map[int64]string{}
	for _, review := range reviews {
		commits[review.ID] = review.CommitID
	}
	type inReview struct {
		place
		review int64
	}
	// These hold the index of the thread that a comment joins, plus one.
	byNote, byReview, byPlace := map[string]int{}, map[inReview]int{}, map[place]int{}
	for _, comment := range comments {
		here := inReview{placeOf(comment), comment.ReviewID}
		_, note := splitNote(comment.Body)
		at := cmp.Or(byNote[note], byReview[here], byPlace[here.place])
		if at == 0 || strings.HasPrefix(note, noteThread) {
			// The comment's own commit is the one that last changed the line.
			threads = append(threads, threadOf(comment, commits[comment.ReviewID], note))
			at = len(threads)
			byNote[noteAbout(noteReply, comment.ID)], byPlace[here.place] = at, at
		}
		byReview[here] = at
		threads[at-1].Comments = append(threads[at-1].Comments, op.codeCommentOf(comment))
	}
	return threads, op.dropFalseEdits(ctx, threads)
}

func threadOf(first *sdk.PullReviewComment, commit, note string) reviewkit.Thread {
	line := int(cmp.Or(first.OldLineNum, first.LineNum)) //nolint:gosec // It is a line's number.
	thread := reviewkit.Thread{
		ID: commentID{first.ID, first.ReviewID}.String(), Path: first.Path, Side: reviewkit.SideRight, StartLine: line, Line: line,
		Commit: commit, Resolved: first.Resolver != nil, ResolvedBy: userOf(first.Resolver),
	}
	if first.OldLineNum > 0 {
		thread.Side = reviewkit.SideLeft
	}
	if note != noteLateThread {
		thread.Hunk = first.DiffHunk
	}
	return thread
}

func (op operation) codeCommentOf(c *sdk.PullReviewComment) reviewkit.Comment {
	body, _ := splitNote(c.Body)
	comment := op.commentOf(&sdk.Comment{Poster: c.Reviewer, Body: body, HTMLURL: c.HTMLURL, Created: c.Created, Updated: c.Updated})
	comment.ID = commentID{c.ID, c.ReviewID}.String()
	return comment
}

// dropFalseEdits clears the EditedAt that a push gave to the comments that it made outdated.
func (op operation) dropFalseEdits(ctx context.Context, threads []reviewkit.Thread) error {
	var edits []*time.Time
	for _, thread := range threads {
		for i := range thread.Comments {
			if edit := &thread.Comments[i].EditedAt; !edit.IsZero() {
				edits = append(edits, edit)
			}
		}
	}
	if len(edits) == 0 {
		return nil
	}
	first := slices.MinFunc(edits, func(a, b *time.Time) int { return a.Compare(*b) })
	events, err := op.timeline(ctx, first.Add(-outdatingTime))
	for _, edit := range edits {
		if slices.ContainsFunc(events, func(e *sdk.TimelineComment) bool {
			return e.Type == "pull_push" && e.Created.Sub(*edit).Abs() <= outdatingTime
		}) {
			*edit = time.Time{}
		}
	}
	return err
}

// codeComments returns the comments of the reviews, oldest first.
func (op operation) codeComments(ctx context.Context, reviews []*sdk.PullReview) ([]*sdk.PullReviewComment, error) {
	lists, now := make([][]*sdk.PullReviewComment, len(reviews)), op.clock.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, review := range reviews {
		if kept, ok := op.settled.Get(review.ID); ok && review.CodeCommentsCount == 1 && now.Sub(kept.readAt) < settledFor {
			lists[i] = kept.comments
		} else if review.CodeCommentsCount > 0 {
			group.Go(func() (err error) {
				if lists[i], err = op.commentsOfReview(ctx, review.ID); isMissing(err) {
					return nil // It was deleted just now.
				}
				if list := lists[i]; len(list) == 1 && isNoted(list[0].Body, noteReply) && now.Sub(list[0].Updated) > settledAfter {
					op.settled.Add(review.ID, settledReply{list, now})
				}
				return err
			})
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return slices.SortedFunc(slices.Values(slices.Concat(lists...)), func(a, b *sdk.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) }), nil
}

func (op operation) commentsOfReview(ctx context.Context, review int64) ([]*sdk.PullReviewComment, error) {
	comments, resp, err := op.api.PullRequests.ListPullReviewComments(ctx, op.owner, op.repo, op.number, review)
	return comments, op.explain(resp, err)
}

func (op operation) codeComment(ctx context.Context, name string) (*sdk.PullReviewComment, error) {
	id, err := op.parseID(name)
	if err != nil || id.review == 0 {
		return nil, op.missing(name)
	}
	comments, err := op.commentsOfReview(ctx, id.review)
	if at := slices.IndexFunc(comments, func(c *sdk.PullReviewComment) bool { return c.ID == id.number }); at >= 0 {
		return comments[at], nil
	}
	return nil, cmp.Or(err, op.missing(name))
}

func (op operation) reply(ctx context.Context, to, body string) (reviewkit.Comment, error) {
	first, err := op.codeComment(ctx, to)
	if err != nil {
		return reviewkit.Comment{}, err
	}
	body = withNote(body, noteAbout(noteReply, first.ID))
	if op.replies {
		posted, resp, err := op.api.PullRequests.CreatePullReviewCommentReply(ctx, op.owner, op.repo, op.number, first.ID,
			sdk.CreatePullReviewCommentReplyOptions{Body: body})
		if err != nil {
			return reviewkit.Comment{}, op.explain(resp, err)
		}
		return op.codeCommentOf(posted), nil
	}
	review, err := op.submit(ctx, sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, Comments: []sdk.CreatePullReviewComment{
		{Path: first.Path, Body: body, OldLineNum: int64(first.OldLineNum), NewLineNum: int64(first.LineNum)}, //nolint:gosec // They are line numbers.
	}})
	if err != nil {
		return reviewkit.Comment{}, err
	}
	posted, _ := op.commentsOfReview(ctx, review.ID)
	if at := slices.IndexFunc(posted, func(c *sdk.PullReviewComment) bool { return c.Body == body }); at >= 0 {
		return op.codeCommentOf(posted[at]), nil
	}
	return reviewkit.Comment{}, op.fail(reviewkit.ErrUnknownOutcome, "the reply was sent, but cannot be read back; look before trying again")
}

// Resolve implements [reviewkit.ThreadStore]. Before Gitea 1.26, a change is [reviewkit.ErrForbidden].
func (c *Client) Resolve(ctx context.Context, req reviewkit.ResolveRequest) error {
	op, err := c.inConversation(ctx, "resolve or reopen a thread of", req.Conversation)
	if err != nil {
		return err
	}
	first, err := op.codeComment(ctx, req.ThreadID)
	switch {
	case err != nil || req.Reopen == (first.Resolver == nil):
		return err
	case !op.resolves:
		return op.fail(reviewkit.ErrForbidden, "this server's API cannot; Gitea's can from version 1.26")
	case req.Reopen:
		return op.explain(c.api.PullRequests.UnresolvePullReviewComment(ctx, op.owner, op.repo, first.ID))
	}
	return op.explain(c.api.PullRequests.ResolvePullReviewComment(ctx, op.owner, op.repo, first.ID))
}
