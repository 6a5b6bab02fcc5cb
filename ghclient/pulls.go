package ghclient

import (
	"cmp"
	"context"
	"fmt"

	"github.com/google/go-github/v66/github"

	"github.com/reviewkit/reviewkit"
)

// PullRequest implements [reviewkit.PullRequestFinder]. The result spells the
// repository's name as GitHub now does, which may differ from the request.
func (c *Client) PullRequest(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.PullRequest, error) {
	op, err := reading("read the pull request", req.Conversation, readPulls)
	if err != nil {
		return reviewkit.PullRequest{}, err
	}
	found, err := rest(c, op, func(api *github.Client) (*github.PullRequest, *github.Response, error) {
		return api.PullRequests.Get(ctx, op.repo.owner, op.repo.name, req.Conversation.Number)
	})
	if err != nil {
		return reviewkit.PullRequest{}, err
	}
	if !hasCommits(found) {
		return reviewkit.PullRequest{}, op.incomplete("its commits")
	}
	req.Conversation.Repo = cmp.Or(found.GetBase().GetRepo().GetFullName(), req.Conversation.Repo)
	return pullRequestOf(req.Conversation, found), nil
}

func hasCommits(pr *github.PullRequest) bool {
	return commitPattern.MatchString(pr.GetBase().GetSHA()) && commitPattern.MatchString(pr.GetHead().GetSHA())
}

func pullRequestOf(conversation reviewkit.Conversation, found *github.PullRequest) reviewkit.PullRequest {
	base, head := found.GetBase(), found.GetHead()
	pr := reviewkit.PullRequest{
		Conversation: conversation,
		URL:          found.GetHTMLURL(),
		Title:        found.GetTitle(),
		Description:  found.GetBody(),
		Author:       userOf(found.GetUser().GetLogin(), found.GetUser().GetType()),
		Closed:       found.GetState() == "closed",
		Draft:        found.GetDraft(),
		Change:       reviewkit.Change{Base: base.GetSHA(), Head: head.GetSHA()},
		BaseBranch:   base.GetRef(),
		HeadBranch:   head.GetRef(),
		HeadRepo:     head.GetRepo().GetFullName(),
	}
	for _, label := range found.Labels {
		pr.Labels = append(pr.Labels, label.GetName())
	}
	return pr
}

// Remote says where to fetch a pull request's commits: always from the base
// repository, which keeps them after a fork is deleted.
func (c *Client) Remote(pr reviewkit.PullRequest) reviewkit.Remote {
	remote := c.RemoteOf(pr.Conversation.Repo, pr.Change.Base, pr.Change.Head)
	remote.Refs = []string{fmt.Sprintf("refs/pull/%d/head", pr.Conversation.Number)}
	return remote
}

// RemoteOf says where to fetch commits of a repository, such as the tip of the
// default branch that [Client.Issue] returns.
func (c *Client) RemoteOf(repo string, commits ...string) reviewkit.Remote {
	return reviewkit.Remote{
		URL:     c.at.web.String() + "/" + escapePath(repo) + ".git",
		Commits: commits,
		Credentials: func(ctx context.Context, refresh bool) (reviewkit.Credentials, error) {
			return c.gitCredentials(ctx, repo, refresh)
		},
	}
}

func (c *Client) gitCredentials(ctx context.Context, name string, refresh bool) (reviewkit.Credentials, error) {
	repo, err := parseRepository(name)
	if err != nil {
		return reviewkit.Credentials{}, err
	}
	access, err := c.credential.grant(ctx, repo, "")
	if err == nil && refresh {
		access, err = c.credential.grant(ctx, repo, access.token)
	}
	if err != nil {
		return reviewkit.Credentials{}, err
	}
	return reviewkit.Credentials{Username: "x-access-token", Password: access.token}, nil
}
