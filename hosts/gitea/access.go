package gitea

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

const makeAdmin = "make the token's account an administrator of the repository, under Settings, Collaborators"

var permissions = map[sdk.AccessMode]reviewkit.Permission{
	sdk.AccessModeOwner: reviewkit.PermissionAdmin, sdk.AccessModeAdmin: reviewkit.PermissionAdmin,
	sdk.AccessModeWrite: reviewkit.PermissionWrite, sdk.AccessModeRead: reviewkit.PermissionRead,
}

// Permission implements [reviewkit.ThreadStore]. Gitea tells only a repository's admin.
// Any other account can still confirm who may not write, and in a repository that a
// person owns, who may. For the rest, the error is [reviewkit.ErrForbidden].
func (c *Client) Permission(ctx context.Context, req reviewkit.PermissionRequest) (reviewkit.Permission, error) {
	op, err := c.inRepo(ctx, "look up what "+hostkit.Quote(req.Login)+" may do in", req.Repo)
	if err != nil || !loginPattern.MatchString(req.Login) {
		return reviewkit.PermissionNone, err
	}
	answer, resp, err := c.api.Repositories.CollaboratorPermission(ctx, op.owner, op.repo, req.Login)
	switch {
	case hasStatus(resp, http.StatusForbidden):
		return op.permissionFromLists(ctx, req.Login)
	case hasStatus(resp, http.StatusNotFound):
		_, err := op.repository(ctx)
		return reviewkit.PermissionNone, err
	case answer == nil || permissions[answer.Permission] == "":
		return reviewkit.PermissionNone, op.explain(resp, err)
	}
	return permissions[answer.Permission], nil
}

// permissionFromLists goes by who can be assigned: every writer, the owner if that is a
// person, and the members of teams that may write pull requests but perhaps not push.
func (op operation) permissionFromLists(ctx context.Context, login string) (reviewkit.Permission, error) {
	has := func(users []*sdk.User, login string) bool {
		return slices.ContainsFunc(users, func(user *sdk.User) bool { return strings.EqualFold(userOf(user).Login, login) })
	}
	repo, err := op.repository(ctx)
	if err != nil {
		return reviewkit.PermissionNone, err
	}
	assignees, resp, err := op.api.Repositories.GetAssignees(ctx, op.owner, op.repo)
	switch {
	case err != nil:
		return reviewkit.PermissionNone, op.explain(resp, err)
	case has(assignees, login) && !has(assignees, repo.Owner.UserName):
		return reviewkit.PermissionNone, op.fail(reviewkit.ErrForbidden, "in an organisation, Gitea tells that only to an administrator; %s", makeAdmin)
	case has(assignees, login) && strings.EqualFold(login, repo.Owner.UserName):
		return reviewkit.PermissionAdmin, nil
	case has(assignees, login):
		return reviewkit.PermissionWrite, nil
	}
	reads := false
	if repo.Private {
		var readers []*sdk.User
		readers, resp, err = op.api.Repositories.GetReviewers(ctx, op.owner, op.repo)
		reads = has(readers, login)
	} else {
		_, resp, err = op.api.Users.GetUserInfo(ctx, login)
		reads = err == nil
	}
	if reads {
		return reviewkit.PermissionRead, nil
	} else if hasStatus(resp, http.StatusNotFound) {
		err = nil
	}
	return reviewkit.PermissionNone, op.explain(resp, err)
}

// PushAccess implements [reviewkit.FixHost]. A fork takes the push if one of its open
// pull requests allows edits by maintainers.
func (c *Client) PushAccess(ctx context.Context, req reviewkit.RepoRequest) (reviewkit.PushAccess, error) {
	op, err := c.inRepo(ctx, "look up who may push to", req.Repo)
	if err != nil {
		return reviewkit.PushAccess{}, err
	}
	repo, err := op.repository(ctx)
	pushes := err == nil && !repo.Archived && !repo.Mirror
	if pushes && !repo.Permissions.Push {
		var editable *sdk.PullRequest
		if repo.Parent != nil {
			op.owner, op.repo, _ = strings.Cut(repo.Parent.FullName, "/")
			editable, err = op.findOpenPull(ctx, func(p *sdk.PullRequest) bool { return p.Head.RepoID == repo.ID && p.AllowMaintainerEdit })
		}
		pushes = editable != nil
	}
	if err != nil && !isMissing(err) {
		return reviewkit.PushAccess{}, err
	}
	return reviewkit.PushAccess{Remote: c.RemoteOf(req.Repo), NoContents: !pushes, NoWorkflows: !pushes}, nil
}

// Access tries the token on a repository, writes nothing, and reports on each
// permission that a bot uses. The error is for a token that cannot see the repository.
func (c *Client) Access(ctx context.Context, name string) ([]hostkit.Access, error) {
	op, err := c.inRepo(ctx, "read", name)
	if err != nil {
		return nil, err
	}
	repo, err := op.repository(ctx)
	if err != nil {
		return nil, err
	}
	_, resp, err := c.api.Issues.ListRepoIssueComments(ctx, op.owner, op.repo, sdk.ListIssueCommentOptions{ListOptions: sdk.ListOptions{PageSize: 1}})
	issuesErr := op.explain(resp, err)
	if issuesErr != nil && !errors.Is(issuesErr, reviewkit.ErrForbidden) {
		return nil, issuesErr
	}
	var pushErr, adminErr error
	if !repo.Permissions.Push {
		pushErr = reviewkit.Errorf(reviewkit.ErrForbidden, "the token's account cannot write to %s; give it write access, under Settings, Collaborators", name)
	}
	if !repo.Permissions.Admin {
		// The owner is among the assignees only if it is a person.
		if owner, _ := op.permissionFromLists(ctx, repo.Owner.UserName); owner != reviewkit.PermissionAdmin {
			adminErr = reviewkit.Errorf(reviewkit.ErrForbidden, "the bot cannot tell who may write to %s, and so refuses their requests; %s", name, makeAdmin)
		}
	}
	// Gitea does not list a token's scopes, so only their reading halves can be tried.
	return []hostkit.Access{
		{Permission: "read:user", Purpose: "recognise its own comments"},
		{Permission: "write:repository", Purpose: "publish reviews", Untested: true},
		{Permission: "write:issue", Purpose: "post comments", Untested: issuesErr == nil, Err: issuesErr},
		{Permission: "Write access", Purpose: "report a status and push fixes", Optional: true, Err: pushErr},
		{Permission: "Administrator access, in an organisation", Purpose: "tell who may ask", Optional: true, Err: adminErr},
	}, nil
}
