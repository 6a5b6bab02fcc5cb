package ghclient

import (
	"context"
	"fmt"
	"net/http"

	"github.com/google/go-github/v66/github"
	"github.com/shurcooL/githubv4"

	"github.com/reviewkit/reviewkit"
)

// Post implements [reviewkit.ThreadStore].
func (c *Client) Post(ctx context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	if req.ReplyTo != "" {
		return c.reply(ctx, req)
	}
	op, err := writing("comment on", req.Conversation, writeConversation)
	if err != nil {
		return reviewkit.Comment{}, err
	}
	posted, err := rest(c, op, func(api *github.Client) (*github.IssueComment, *github.Response, error) {
		return api.Issues.CreateComment(ctx, op.repo.owner, op.repo.name, req.Conversation.Number, &github.IssueComment{Body: &req.Body})
	})
	if err != nil {
		return reviewkit.Comment{}, err
	}
	return ownComment(op, topLevelComment, posted, posted.GetCreatedAt())
}

func (c *Client) reply(ctx context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	op, err := writing("reply in a thread of", req.Conversation, writePulls)
	if err != nil {
		return reviewkit.Comment{}, err
	}
	parent, err := parseCommentID(req.ReplyTo, "a thread's first comment", inlineComment)
	if err != nil {
		return reviewkit.Comment{}, err
	}
	posted, err := rest(c, op, func(api *github.Client) (*github.PullRequestComment, *github.Response, error) {
		// go-github has no method for this endpoint.
		path := fmt.Sprintf("repos/%s/pulls/%d/comments/%d/replies", op.repo, req.Conversation.Number, parent.number)
		request, err := api.NewRequest(http.MethodPost, path, &github.PullRequestComment{Body: &req.Body})
		if err != nil {
			return nil, nil, err
		}
		var posted github.PullRequestComment
		resp, err := api.Do(ctx, request, &posted)
		return &posted, resp, err
	})
	if err != nil {
		return reviewkit.Comment{}, err
	}
	return ownComment(op, inlineComment, posted, posted.GetCreatedAt())
}

// restComment is what go-github's comments and reviews have in common.
type restComment interface {
	GetID() int64
	GetUser() *github.User
	GetBody() string
	GetHTMLURL() string
}

// ownComment converts GitHub's reply to a write.
func ownComment(op operation, kind commentKind, posted restComment, at github.Timestamp) (reviewkit.Comment, error) {
	if posted.GetID() == 0 {
		return reviewkit.Comment{}, op.incomplete("an id")
	}
	return reviewkit.Comment{
		ID:        commentID{kind: kind, number: posted.GetID()}.String(),
		Author:    userOf(posted.GetUser().GetLogin(), posted.GetUser().GetType()),
		Mine:      true,
		Body:      posted.GetBody(),
		URL:       posted.GetHTMLURL(),
		CreatedAt: at.Time,
	}, nil
}

// Edit implements [reviewkit.ThreadStore].
func (c *Client) Edit(ctx context.Context, req reviewkit.EditRequest) error {
	op, err := writing("edit a comment on", req.Conversation, writeConversation)
	if err != nil {
		return err
	}
	id, err := parseCommentID(req.CommentID, "a comment", topLevelComment, inlineComment)
	if err != nil {
		return err
	}
	_, err = rest(c, op, func(api *github.Client) (restComment, *github.Response, error) {
		if id.kind == inlineComment {
			return api.PullRequests.EditComment(ctx, op.repo.owner, op.repo.name, id.number, &github.PullRequestComment{Body: &req.Body})
		}
		return api.Issues.EditComment(ctx, op.repo.owner, op.repo.name, id.number, &github.IssueComment{Body: &req.Body})
	})
	return err
}

// Acknowledge implements [reviewkit.Acknowledger].
func (c *Client) Acknowledge(ctx context.Context, req reviewkit.AcknowledgeRequest) error {
	op, err := writing("react to a comment on", req.Conversation, writeConversation)
	if err != nil {
		return err
	}
	id, err := parseCommentID(req.CommentID, "a comment or a review", topLevelComment, inlineComment, reviewBody)
	if err != nil {
		return err
	}
	if id.kind == reviewBody {
		return c.acknowledgeReview(ctx, op, req.Conversation.Number, id)
	}
	_, err = rest(c, op, func(api *github.Client) (*github.Reaction, *github.Response, error) {
		if id.kind == inlineComment {
			return api.Reactions.CreatePullRequestCommentReaction(ctx, op.repo.owner, op.repo.name, id.number, "eyes")
		}
		return api.Reactions.CreateIssueCommentReaction(ctx, op.repo.owner, op.repo.name, id.number, "eyes")
	})
	return err
}

// acknowledgeReview goes through GraphQL, since REST has no reactions on reviews.
func (c *Client) acknowledgeReview(ctx context.Context, op operation, number int, id commentID) error {
	review, err := rest(c, op.lookUp(), func(api *github.Client) (*github.PullRequestReview, *github.Response, error) {
		return api.PullRequests.GetReview(ctx, op.repo.owner, op.repo.name, number, id.number)
	})
	if err != nil {
		return err
	}
	var mutation struct {
		AddReaction struct {
			Reaction struct{ Content string }
		} `graphql:"addReaction(input: $input)"`
	}
	return c.mutate(ctx, op, &mutation, githubv4.AddReactionInput{SubjectID: review.GetNodeID(), Content: githubv4.ReactionContentEyes})
}
