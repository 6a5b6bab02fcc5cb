package gitea

import (
	"cmp"
	"context"
	"fmt"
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
	// noteLateThread is for a review of an older commit, whose hunk Gitea cuts from the newest.
	noteLateThread = "thread on an older commit"
	noteReply      = "reply to "
	noteWithdrawal = "withdraws "
)

// A person who edits a comment may write below its note, and the browser changes the line endings.
var notePattern = regexp.MustCompile(`\r?\n\r?\n<!-- gitea: ([a-z0-9 ]+) -->(?:\s*$)?`)

func withNote(body, note string) string { return body + "\n\n<!-- gitea: " + note + " -->" }

// cutNote takes out the last note, since a body may quote another.
func cutNote(stored string) (body, note string) {
	notes := notePattern.FindAllStringSubmatchIndex(stored, -1)
	if notes == nil {
		return stored, ""
	}
	at := notes[len(notes)-1]
	return stored[:at[0]] + stored[at[1]:], stored[at[2]:at[3]]
}

func noteOf(stored string) string {
	_, note := cutNote(stored)
	return note
}

// parseID reads a comment's ID: "12" at the top level, and "12-3" for a code comment,
// which can only be read through its review.
func (op *operation) parseID(id string) (number, review int64) {
	first, second, _ := strings.Cut(id, "-")
	number, _ = strconv.ParseInt(first, 10, 64)
	review, _ = strconv.ParseInt(second, 10, 64)
	op.require(number > 0, reviewkit.ErrNotFound, "no comment has the ID %q", id)
	return number, review
}

// userOf returns the zero user for a deleted account. Gitea's only bot is that of its Actions.
func userOf(user *sdk.User) reviewkit.User {
	const ghost, actions = -1, -2
	if user == nil || user.ID == ghost {
		return reviewkit.User{}
	}
	return reviewkit.User{Login: user.UserName, Bot: user.ID == actions}
}

func (s session) isMine(user *sdk.User) bool { return s.userID != 0 && valueOf(user).ID == s.userID }

func (s session) commentOf(c sdk.Comment) reviewkit.Comment {
	comment := reviewkit.Comment{ID: fmt.Sprint(c.ID), Author: userOf(c.Poster), Mine: s.isMine(c.Poster), Body: c.Body, URL: c.HTMLURL, CreatedAt: c.Created.UTC()}
	if c.Updated.After(c.Created) {
		comment.EditedAt = c.Updated.UTC()
	}
	return comment
}

func (s session) codeCommentOf(c sdk.PullReviewComment) reviewkit.Comment {
	comment := s.commentOf(sdk.Comment{Poster: c.Reviewer, HTMLURL: c.HTMLURL, Created: c.Created, Updated: c.Updated})
	comment.ID = fmt.Sprint(c.ID, "-", c.ReviewID)
	comment.Body, _ = cutNote(c.Body)
	return comment
}

// issue is read before a conversation's comments, because Gitea answers 500 for those of a missing one.
func (op *operation) issue() sdk.Issue {
	return one(op.api.Issues.GetIssue(op.ctx, op.owner, op.repo, op.number)).in(op)
}

// since asks for a whole list. Gitea gives a conversation's comments and events at once.
func since(start time.Time) sdk.ListIssueCommentOptions {
	return sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{Page: -1}, Since: start}
}

func (op *operation) timeline(start time.Time) []*sdk.TimelineComment {
	return got(op.api.Issues.ListIssueTimeline(op.ctx, op.owner, op.repo, op.number, since(start))).in(op)
}

func (op *operation) comments() (comments []reviewkit.Comment) {
	for _, comment := range got(op.api.Issues.ListIssueComments(op.ctx, op.owner, op.repo, op.number, since(time.Time{}))).in(op) {
		comments = append(comments, op.commentOf(*comment))
	}
	return comments
}

// Comments implements [reviewkit.ThreadStore].
func (c *Client) Comments(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Comment, error) {
	op := c.on(ctx, "read the comments of", req.Conversation)
	op.issue()
	return result(op, op.comments())
}

// Threads implements [reviewkit.ThreadStore], with a request for each review that has comments.
// Gitea does not say which threads are outdated.
func (c *Client) Threads(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Thread, error) {
	op := c.on(ctx, "read the threads of", req.Conversation)
	return result(op, op.threads(op.submittedReviews()))
}

// Discussion implements [reviewkit.DiscussionReader].
func (c *Client) Discussion(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.Discussion, error) {
	op := c.on(ctx, "read the discussion of", req.Conversation)
	return result(op, reviewkit.Discussion{Threads: op.threads(op.submittedReviews()), Comments: op.comments()})
}

// threads puts each comment where its note says. One without a note joins its review's thread on
// that line, as a reply from the browser does, or else the latest thread on the same line and code.
// Anyone can write a note, so another account's must not steer the replies below it.
func (op *operation) threads(reviews []*sdk.PullReview) (threads []reviewkit.Thread) {
	// joins holds a thread's index plus one, by a line and one of: a note, a review, its code.
	joins := map[string]int{}
	for _, c := range op.codeComments(reviews) {
		review := valueOf(find(reviews, func(r *sdk.PullReview) bool { return r.ID == c.ReviewID }))
		note, line := noteOf(c.Body), fmt.Sprintf("%d:%d:%q ", c.OldLineNum, c.LineNum, c.Path)
		inReview, onCode := fmt.Sprint(line, c.ReviewID), line+"code "+lastLineOf(c.DiffHunk)
		if joins[inReview] != 0 && c.ID > headingOf(&review) {
			note = "" // It was written below that thread.
		}
		at := cmp.Or(joins[line+note], joins[inReview], joins[onCode])
		if at == 0 || strings.HasPrefix(note, noteThread) {
			// The comment's own commit is the one that last changed the line.
			threads = append(threads, op.threadOf(*c, review.CommitID))
			at = len(threads)
			joins[fmt.Sprint(line, noteReply, c.ID)], joins[onCode] = at, at
		}
		thread, comment := &threads[at-1], op.codeCommentOf(*c)
		thread.Comments = append(thread.Comments, comment)
		if joins[line+note] == 0 || comment.Mine || comment.Author == thread.Comments[0].Author {
			joins[inReview], joins[onCode] = at, cmp.Or(joins[onCode], at)
		}
	}
	return threads
}

// lastLineOf returns the code that a hunk ends with.
func lastLineOf(hunk string) string {
	hunk, _, _ = strings.Cut(strings.TrimSuffix(hunk, "\n"), "\n\\ No newline")
	last := hunk[strings.LastIndex(hunk, "\n")+1:]
	return last[min(len(last), 1):]
}

func (s session) threadOf(first sdk.PullReviewComment, commit string) reviewkit.Thread {
	line := int(cmp.Or(first.OldLineNum, first.LineNum)) //nolint:gosec // It is a line's number.
	thread := reviewkit.Thread{
		ID: s.codeCommentOf(first).ID, Path: first.Path, Side: reviewkit.SideRight, StartLine: line, Line: line,
		Commit: commit, Resolved: first.Resolver != nil, ResolvedBy: userOf(first.Resolver),
	}
	if first.OldLineNum > 0 {
		thread.Side = reviewkit.SideLeft
	}
	if noteOf(first.Body) != noteLateThread {
		thread.Hunk = first.DiffHunk
	}
	return thread
}

func (op *operation) listCodeComments(review int64) answer[[]*sdk.PullReviewComment] {
	return got(op.api.PullRequests.ListPullReviewComments(op.ctx, op.owner, op.repo, op.number, review))
}

// codeComments returns the comments of the reviews, oldest first.
func (op *operation) codeComments(reviews []*sdk.PullReview) (comments []*sdk.PullReviewComment) {
	const parallelReads, outdatingTime = 4, 5 * time.Second
	answers, group := make([]answer[[]*sdk.PullReviewComment], len(reviews)), errgroup.Group{}
	group.SetLimit(parallelReads)
	for i, review := range reviews {
		if review.CodeCommentsCount > 0 {
			group.Go(func() error { answers[i] = op.listCodeComments(review.ID); return nil })
		}
	}
	op.keep(group.Wait())
	for _, answer := range answers {
		comments = append(comments, answer.in(op)...)
	}
	slices.SortFunc(comments, func(a, b *sdk.PullReviewComment) int { return cmp.Compare(a.ID, b.ID) })
	// A push updates the comments that it makes outdated, which is no edit. Other accounts'
	// count as edited all the same, or whoever pushes could hide an edit that way.
	if first := find(comments, func(c *sdk.PullReviewComment) bool { return op.isMine(c.Reviewer) && c.Updated.After(c.Created) }); first != nil {
		for _, event := range op.timeline(first.Created) {
			for _, c := range comments {
				if event.Type == "pull_push" && op.isMine(c.Reviewer) && event.Created.After(c.Created) && event.Created.Sub(c.Updated).Abs() <= outdatingTime {
					c.Updated = c.Created
				}
			}
		}
	}
	return comments
}

func (op *operation) codeComment(id string) sdk.PullReviewComment {
	number, review := op.parseID(id)
	found := find(op.listCodeComments(review).in(op), func(c *sdk.PullReviewComment) bool { return c.ID == number })
	op.require(found != nil, reviewkit.ErrNotFound, "no comment has the ID %q", id)
	return valueOf(found)
}

// Post implements [reviewkit.ThreadStore]. Before Gitea 1.27.3, a reply is a review
// of its own, with one comment on the thread's line.
func (c *Client) Post(ctx context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	op := c.on(ctx, "comment on", req.Conversation)
	op.require(strings.TrimSpace(req.Body) != "", reviewkit.ErrInvalid, "the comment is empty")
	if req.ReplyTo == "" {
		op.issue()
		return result(op, op.commentOf(one(c.api.Issues.CreateIssueComment(op.ctx, op.owner, op.repo, op.number, sdk.CreateIssueCommentOption{Body: req.Body})).in(op)))
	}
	first := op.codeComment(req.ReplyTo)
	reply := sdk.CreatePullReviewCommentReplyOptions{Body: withNote(req.Body, fmt.Sprint(noteReply, first.ID))}
	if op.replies {
		return result(op, op.codeCommentOf(one(c.api.PullRequests.CreatePullReviewCommentReply(op.ctx, op.owner, op.repo, op.number, first.ID, reply)).in(op)))
	}
	review := op.submit(sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, Comments: []sdk.CreatePullReviewComment{
		{Path: first.Path, Body: reply.Body, OldLineNum: int64(first.OldLineNum), NewLineNum: int64(first.LineNum)}, //nolint:gosec // They are line numbers.
	}})
	posted := find(op.listCodeComments(review.ID).value, func(c *sdk.PullReviewComment) bool { return noteOf(c.Body) == noteOf(reply.Body) })
	op.require(posted != nil, reviewkit.ErrUnknownOutcome, "the reply was sent, but cannot be read back; look before trying again")
	return result(op, op.codeCommentOf(valueOf(posted)))
}

// Edit implements [reviewkit.ThreadStore].
func (c *Client) Edit(ctx context.Context, req reviewkit.EditRequest) error {
	op := c.on(ctx, "edit a comment on", req.Conversation)
	op.require(strings.TrimSpace(req.Body) != "", reviewkit.ErrInvalid, "the comment is empty")
	number, review := op.parseID(req.CommentID)
	if review != 0 {
		if note := noteOf(op.codeComment(req.CommentID).Body); note != "" {
			req.Body = withNote(req.Body, note)
		}
	}
	got(c.api.Issues.EditIssueComment(op.ctx, op.owner, op.repo, number, sdk.EditIssueCommentOption{Body: req.Body})).in(op)
	return op.err
}

// Resolve implements [reviewkit.ThreadStore]. Before Gitea 1.26, a change is [reviewkit.ErrForbidden].
func (c *Client) Resolve(ctx context.Context, req reviewkit.ResolveRequest) error {
	op, change := c.on(ctx, "resolve or reopen a thread of", req.Conversation), c.api.PullRequests.ResolvePullReviewComment
	if req.Reopen {
		change = c.api.PullRequests.UnresolvePullReviewComment
	}
	if first := op.codeComment(req.ThreadID); req.Reopen != (first.Resolver == nil) {
		op.require(op.resolves, reviewkit.ErrForbidden, "this server's API cannot; Gitea's can from version 1.26")
		op.check(change(op.ctx, op.owner, op.repo, first.ID))
	}
	return op.err
}

// Acknowledge implements [reviewkit.Acknowledger].
func (c *Client) Acknowledge(ctx context.Context, req reviewkit.AcknowledgeRequest) error {
	op := c.on(ctx, "react to a comment on", req.Conversation)
	number, _ := op.parseID(req.CommentID)
	got(c.api.Issues.PostIssueCommentReaction(op.ctx, op.owner, op.repo, number, "eyes")).in(op)
	return op.err
}

func (op *operation) listRepoComments(page int) answer[[]*sdk.Comment] {
	return got(op.api.Issues.ListRepoIssueComments(op.ctx, op.owner, op.repo, sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{Page: page, PageSize: pageSize}}))
}

// RecentComments implements [reviewkit.RecentCommentReader]. It reads the last four pages of 50.
func (c *Client) RecentComments(ctx context.Context, req reviewkit.RecentCommentsRequest) (comments []reviewkit.Comment, _ error) {
	op := c.inRepo(ctx, "read the latest comments in", req.Repo)
	// Gitea lists the oldest first, so the first page only says which is the last.
	first := op.listRepoComments(1)
	last := (first.total()-1)/max(len(first.in(op)), 1) + 1
	for page := last; page > max(last-4, 0); page-- {
		for _, comment := range slices.Backward(op.listRepoComments(page).in(op)) {
			if strings.HasPrefix(comment.Body, req.Prefix) {
				comments = append(comments, op.commentOf(*comment))
			}
		}
	}
	return result(op, comments)
}
