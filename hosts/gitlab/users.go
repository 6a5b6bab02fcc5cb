package gitlab

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

// me returns the token's account.
func (c *Client) me(ctx context.Context) (*gl.User, error) {
	if self := c.self.Load(); self != nil {
		return self, nil
	}
	self, err := got(c.api.Users.CurrentUser(gl.WithContext(ctx))).to("look up the token's account")
	if err == nil {
		c.bots.Add(self.ID, self.Bot)
		c.self.Store(self)
	}
	return self, err
}

// user asks once whether an account is a bot, which no note and no webhook says.
func (c *Client) user(ctx context.Context, id int64, login string) (reviewkit.User, error) {
	bot, known := c.bots.Get(id)
	if !known && id != 0 {
		found, err := got(c.api.Users.GetUser(id, nil, gl.WithContext(ctx))).to("look up the user " + hostkit.Quote(login))
		if err != nil && !isMissing(err) && !errors.Is(err, reviewkit.ErrForbidden) {
			return reviewkit.User{}, err
		}
		bot = err == nil && found.Bot
		c.bots.Add(id, bot)
	}
	return reviewkit.User{Login: login, Bot: bot}, nil
}

// Permission implements [reviewkit.ThreadStore]. A Developer or a Maintainer writes, and an
// Owner is an admin. Someone who is no member, or a blocked or expired one, has none.
func (c *Client) Permission(ctx context.Context, req reviewkit.PermissionRequest) (reviewkit.Permission, error) {
	if req.Login == "" {
		return reviewkit.PermissionNone, ctx.Err()
	}
	users, _, err := pages(ctx, "look up the user "+hostkit.Quote(req.Login), 1, func(page ...gl.RequestOptionFunc) ([]*gl.User, *gl.Response, error) {
		return c.api.Users.ListUsers(&gl.ListUsersOptions{Username: &req.Login}, page...)
	})
	if err != nil || len(users) != 1 || !strings.EqualFold(users[0].Username, req.Login) {
		return reviewkit.PermissionNone, err
	}
	return c.permissionOf(ctx, req.Repo, users[0])
}

func (c *Client) permissionOf(ctx context.Context, repo string, user *gl.User) (reviewkit.Permission, error) {
	member, err := got(c.api.ProjectMembers.GetInheritedProjectMember(repo, user.ID, gl.WithContext(ctx))).
		to("read the role of " + user.Username + " in " + hostkit.Quote(repo))
	switch {
	case isMissing(err) && !says(err, "Project Not Found"):
		return reviewkit.PermissionNone, nil
	case err != nil:
		return reviewkit.PermissionNone, err
	// GitLab removes an expired member only when its daily job runs.
	case user.State != "active" || member.State != "active" || member.AccessLevel < gl.GuestPermissions ||
		member.ExpiresAt != nil && !c.clock.Now().Before(time.Time(*member.ExpiresAt)):
		return reviewkit.PermissionNone, nil
	case member.AccessLevel >= gl.OwnerPermissions:
		return reviewkit.PermissionAdmin, nil
	case member.AccessLevel >= gl.DeveloperPermissions:
		return reviewkit.PermissionWrite, nil
	}
	return reviewkit.PermissionRead, nil
}

// ownAccess returns a project, and whether the token's account may write to it.
func (c *Client) ownAccess(ctx context.Context, repo string) (*gl.Project, bool, error) {
	self, err := c.me(ctx)
	if err != nil {
		return nil, false, err
	}
	project, err := c.project(ctx, repo)
	if err != nil {
		return nil, false, err
	}
	permission, err := c.permissionOf(ctx, repo, self)
	return project, permission.CanWrite(), err
}

// Access tries the token on a project, writes nothing, and reports on what a bot needs.
// The error is for a token that cannot see the project at all.
func (c *Client) Access(ctx context.Context, repo string) ([]hostkit.Access, error) {
	_, writes, err := c.ownAccess(ctx, repo)
	if err != nil {
		return nil, err
	}
	code := hostkit.Access{Permission: "Role: Reporter", Purpose: "read the code"}
	_, _, code.Err = pages(ctx, "read the code of "+repo, 1, func(page ...gl.RequestOptionFunc) ([]*gl.Branch, *gl.Response, error) {
		return c.api.Branches.ListBranches(repo, nil, page...)
	})
	scope := hostkit.Access{Permission: "Scope: api", Purpose: "publish reviews"}
	// An OAuth token cannot ask about itself.
	token, err := got(c.api.PersonalAccessTokens.GetSinglePersonalAccessToken(gl.WithContext(ctx))).to("read the token's scopes")
	if scope.Untested = err != nil; err == nil && !slices.Contains(token.Scopes, "api") {
		scope.Err = refused(reviewkit.ErrForbidden, scope.Purpose, "the token lacks the api scope; "+tokenAdvice)
	}
	role := hostkit.Access{Permission: "Role: Developer", Purpose: "resolve threads, approve, report a status and push", Optional: true}
	if !writes {
		role.Err = refused(reviewkit.ErrForbidden, role.Purpose, "give the token's account the Developer role in "+repo)
	}
	return []hostkit.Access{code, scope, role}, ctx.Err()
}
