package gitlab

import (
	"cmp"
	"context"
	"strconv"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
)

const maxLinkedIssues = 10

// Issue implements [reviewkit.IssueFinder]. The conversation must have Issue set.
func (c *Client) Issue(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.Issue, error) {
	in := req.Conversation
	if !in.Issue {
		return reviewkit.Issue{}, refused(reviewkit.ErrNotFound, "read "+nameOf(in), "it is a merge request, not an issue")
	}
	found, err := got(c.api.Issues.GetIssue(in.Repo, int64(in.Number), gl.WithContext(ctx))).to("read " + nameOf(in))
	if err != nil {
		return reviewkit.Issue{}, err
	}
	issue, err := c.issueOf(ctx, in.Repo, found)
	if err == nil {
		issue.Branch, issue.Commit, err = c.defaultBranch(ctx, in.Repo)
	}
	return issue, err
}

func (c *Client) issueOf(ctx context.Context, repo string, found *gl.Issue) (reviewkit.Issue, error) {
	by := cmp.Or(found.Author, &gl.IssueAuthor{})
	author, err := c.user(ctx, by.ID, by.Username)
	return reviewkit.Issue{
		Conversation: reviewkit.Conversation{Repo: repo, Number: int(found.IID), Issue: true},
		URL:          found.WebURL, Title: found.Title, Description: found.Description, Author: author,
	}, err
}

func (c *Client) defaultBranch(ctx context.Context, repo string) (name, commit string, _ error) {
	project, err := c.project(ctx, repo)
	if err != nil || project.EmptyRepo || project.DefaultBranch == "" {
		return "", "", err
	}
	commit, err = c.tip(ctx, repo, project.DefaultBranch)
	return project.DefaultBranch, commit, err
}

// LinkedIssues implements [reviewkit.LinkedIssueReader], with GitLab's own list of what a merge
// would close. The token may see more than the merge request's readers do, so it leaves out
// confidential issues, those for members only, and those of another project that is not public.
func (c *Client) LinkedIssues(ctx context.Context, req reviewkit.LinkedIssuesRequest) (issues []reviewkit.Issue, failure error) {
	in := req.PullRequest.Conversation
	found, _, failure := pages(ctx, "list the issues that "+nameOf(in)+" closes", 1, func(page ...gl.RequestOptionFunc) ([]*gl.Issue, *gl.Response, error) {
		return c.api.MergeRequests.GetIssuesClosedOnMerge(in.Repo, int64(in.Number), nil, page...)
	})
	for _, linked := range found[:min(len(found), cmp.Or(max(req.Limit, 0), maxLinkedIssues))] {
		// An issue of an outside tracker has no number.
		if linked.Confidential || linked.IID == 0 {
			continue
		}
		project, err := c.project(ctx, strconv.FormatInt(linked.ProjectID, 10))
		if err == nil && showsIssuesTo(in.Repo, project) {
			var issue reviewkit.Issue
			if issue, err = c.issueOf(ctx, project.PathWithNamespace, linked); err == nil {
				issues = append(issues, issue)
			}
		}
		if !isMissing(err) {
			failure = cmp.Or(failure, err)
		}
	}
	return issues, failure
}

// showsIssuesTo reports whether all who read repo's merge requests can read a project's issues.
func showsIssuesTo(repo string, project *gl.Project) bool {
	open := project.IssuesAccessLevel == gl.EnabledAccessControl
	if project.PathWithNamespace == repo {
		return open || project.Visibility == gl.PrivateVisibility
	}
	return open && project.Visibility == gl.PublicVisibility
}
