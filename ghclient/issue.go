package ghclient

import (
	"context"

	"github.com/shurcooL/githubv4"

	"github.com/reviewkit/reviewkit"
)

// Issue implements [reviewkit.IssueFinder], in one request. The result spells
// the repository's name as GitHub now does.
func (c *Client) Issue(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.Issue, error) {
	op, err := reading("read the issue", req.Conversation, readIssues)
	if err != nil {
		return reviewkit.Issue{}, err
	}
	var query struct {
		Repository struct {
			NameWithOwner    string
			DefaultBranchRef struct {
				Name   string
				Target struct{ Oid string }
			}
			Issue *struct {
				URL, Title, Body string
				Author           actorNode
			} `graphql:"issue(number: $number)"`
		} `graphql:"repository(owner: $owner, name: $name)"`
	}
	err = c.graphQL(op, func(api *githubv4.Client) error {
		return api.Query(ctx, &query, map[string]any{
			"owner":  githubv4.String(op.repo.owner),
			"name":   githubv4.String(op.repo.name),
			"number": githubv4.Int(req.Conversation.Number), //nolint:gosec // Its range was checked with the operation.
		})
	})
	if err != nil {
		return reviewkit.Issue{}, err
	}
	repo, issue := query.Repository, query.Repository.Issue
	if issue == nil || repo.NameWithOwner == "" {
		return reviewkit.Issue{}, op.incomplete("the issue")
	}
	return reviewkit.Issue{
		Conversation: reviewkit.Conversation{Repo: repo.NameWithOwner, Number: req.Conversation.Number},
		URL:          issue.URL,
		Title:        issue.Title,
		Description:  issue.Body,
		Author:       userOf(issue.Author.Login, issue.Author.Type),
		Branch:       repo.DefaultBranchRef.Name,
		Commit:       repo.DefaultBranchRef.Target.Oid,
	}, nil
}
