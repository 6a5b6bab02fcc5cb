package gitea

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

// A commentID is "12" at the top level, and "12-3" for a code comment, which can only
// be read through its review. A review has the ID of the comment that Gitea adds for
// it, since reviews are numbered apart from comments.
type commentID struct{ number, review int64 }

func (id commentID) String() string {
	if id.review == 0 {
		return strconv.FormatInt(id.number, 10)
	}
	return strconv.FormatInt(id.number, 10) + "-" + strconv.FormatInt(id.review, 10)
}

func (op operation) parseID(s string) (id commentID, _ error) {
	number, review, _ := strings.Cut(s, "-")
	id.number, _ = strconv.ParseInt(number, 10, 64)
	id.review, _ = strconv.ParseInt(review, 10, 64)
	if id.number < 1 || id.String() != s {
		return id, op.missing(s)
	}
	return id, nil
}

func (op operation) missing(id string) error {
	return op.fail(reviewkit.ErrNotFound, "nothing there has the ID %q", hostkit.Quote(id))
}

// userOf returns the zero user for a deleted account. Gitea's only bot is that of its Actions.
func userOf(user *sdk.User) reviewkit.User {
	const ghost, actions = -1, -2
	if user == nil || user.ID == ghost {
		return reviewkit.User{}
	}
	return reviewkit.User{Login: user.UserName, Bot: user.ID == actions}
}

func (s *session) isMine(user *sdk.User) bool { return s != nil && user != nil && user.ID == s.userID }

// commentOf works on a nil session, which owns nothing.
func (s *session) commentOf(c *sdk.Comment) reviewkit.Comment {
	comment := reviewkit.Comment{
		ID: commentID{number: c.ID}.String(), Author: userOf(c.Poster), Mine: s.isMine(c.Poster), Body: c.Body, URL: c.HTMLURL, CreatedAt: c.Created.UTC(),
	}
	if c.Updated.After(c.Created) {
		comment.EditedAt = c.Updated.UTC()
	}
	return comment
}

// issue is read before the comments of one, because Gitea answers 500 for those if it is missing.
func (op operation) issue(ctx context.Context) (*sdk.Issue, error) {
	issue, resp, err := op.api.Issues.GetIssue(ctx, op.owner, op.repo, op.number)
	return issue, op.explain(resp, err)
}

// Comments implements [reviewkit.ThreadStore].
func (c *Client) Comments(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Comment, error) {
	op, err := c.inConversation(ctx, "read the comments of", req.Conversation)
	if err != nil {
		return nil, err
	}
	if _, err := op.issue(ctx); err != nil {
		return nil, err
	}
	return op.comments(ctx)
}

// unpaged asks for a whole list, of those that Gitea gives at once.
var unpaged = sdk.ListOptions{Page: -1}

func (op operation) comments(ctx context.Context) (comments []reviewkit.Comment, _ error) {
	listed, resp, err := op.api.Issues.ListIssueComments(ctx, op.owner, op.repo, op.number, sdk.ListIssueCommentOptions{ListOptions: unpaged})
	if err != nil {
		return nil, op.explain(resp, err)
	}
	for _, comment := range listed {
		comments = append(comments, op.commentOf(comment))
	}
	return comments, nil
}

// timeline returns the events since a time, such as pushes and labels.
func (op operation) timeline(ctx context.Context, since time.Time) ([]*sdk.TimelineComment, error) {
	events, resp, err := op.api.Issues.ListIssueTimeline(ctx, op.owner, op.repo, op.number, sdk.ListIssueCommentOptions{ListOptions: unpaged, Since: since})
	return events, op.explain(resp, err)
}

// Post implements [reviewkit.ThreadStore]. Before Gitea 1.27.3, a reply is a review
// of its own, with one comment on the thread's line.
func (c *Client) Post(ctx context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	op, err := c.inConversation(ctx, "comment on", req.Conversation)
	switch {
	case err != nil:
		return reviewkit.Comment{}, err
	case strings.TrimSpace(req.Body) == "":
		return reviewkit.Comment{}, op.fail(reviewkit.ErrInvalid, "the comment is empty")
	case req.ReplyTo != "":
		return op.reply(ctx, req.ReplyTo, req.Body)
	}
	if _, err := op.issue(ctx); err != nil {
		return reviewkit.Comment{}, err
	}
	posted, resp, err := c.api.Issues.CreateIssueComment(ctx, op.owner, op.repo, op.number, sdk.CreateIssueCommentOption{Body: req.Body})
	if err != nil {
		return reviewkit.Comment{}, op.explain(resp, err)
	}
	return op.commentOf(posted), nil
}

// Edit implements [reviewkit.ThreadStore].
func (c *Client) Edit(ctx context.Context, req reviewkit.EditRequest) error {
	op, err := c.inConversation(ctx, "edit a comment on", req.Conversation)
	if err != nil {
		return err
	}
	id, err := op.parseID(req.CommentID)
	if err != nil {
		return err
	}
	if strings.TrimSpace(req.Body) == "" {
		return op.fail(reviewkit.ErrInvalid, "the comment is empty")
	}
	if id.review != 0 {
		old, err := op.codeComment(ctx, req.CommentID)
		if err != nil {
			return err
		}
		_, note := splitNote(old.Body)
		req.Body = withNote(req.Body, note)
		defer c.settled.Remove(id.review)
	}
	_, resp, err := c.api.Issues.EditIssueComment(ctx, op.owner, op.repo, id.number, sdk.EditIssueCommentOption{Body: req.Body})
	return op.explain(resp, err)
}

// Acknowledge implements [reviewkit.Acknowledger].
func (c *Client) Acknowledge(ctx context.Context, req reviewkit.AcknowledgeRequest) error {
	op, err := c.inConversation(ctx, "react to a comment on", req.Conversation)
	if err != nil {
		return err
	}
	id, err := op.parseID(req.CommentID)
	if err != nil {
		return err
	}
	_, resp, err := c.api.Issues.PostIssueCommentReaction(ctx, op.owner, op.repo, id.number, "eyes")
	return op.explain(resp, err)
}

// RecentComments implements [reviewkit.RecentCommentReader]. It looks through the
// latest 150 to 200 comments.
func (c *Client) RecentComments(ctx context.Context, req reviewkit.RecentCommentsRequest) (comments []reviewkit.Comment, _ error) {
	const pages = 4
	op, err := c.inRepo(ctx, "read the latest comments in", req.Repo)
	if err != nil {
		return nil, err
	}
	// Gitea lists the oldest first, so the first page only says which is the last.
	for page, last := 1, 1; page <= last; page = max(page+1, last-pages+1) {
		listed, resp, err := c.api.Issues.ListRepoIssueComments(ctx, op.owner, op.repo,
			sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{Page: page, PageSize: pageSize}})
		if err != nil {
			return nil, op.explain(resp, err)
		}
		if total, _ := totalOf(resp); page == 1 && len(listed) > 0 {
			last = (total + len(listed) - 1) / len(listed)
		}
		for _, comment := range listed {
			// An old lesson must not come back without the later comment that forgets it.
			if (page > 1 || last <= pages+1) && strings.HasPrefix(comment.Body, req.Prefix) {
				comments = append(comments, op.commentOf(comment))
			}
		}
	}
	slices.Reverse(comments)
	return comments, nil
}

func isMissing(err error) bool { return errors.Is(err, reviewkit.ErrNotFound) }
