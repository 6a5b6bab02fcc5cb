package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

// me returns the token's account.
func (op *operation) me() gl.User {
	if op.self.Load() == nil {
		if self := get[gl.User](op, "user"); op.err == nil {
			op.bots.Add(self.ID, self.Bot)
			op.self.Store(&self)
		}
	}
	return valueOf(op.self.Load())
}

// user asks once whether an account is a bot, which no note and no webhook says.
func (op *operation) user(id int64, login string) reviewkit.User {
	bot, known := op.bots.Get(id)
	if !known && id != 0 {
		if bot = getIfAny[gl.User](op, fmt.Sprintf("users/%d", id)).Bot; op.err == nil {
			op.bots.Add(id, bot)
		}
	}
	return reviewkit.User{Login: login, Bot: bot}
}

// Permission implements [reviewkit.ThreadStore]. A Developer or a Maintainer writes, and an
// Owner is an admin. Someone who is no member, or a blocked or expired one, has none.
func (c *Client) Permission(ctx context.Context, req reviewkit.PermissionRequest) (reviewkit.Permission, error) {
	op := c.onProject(ctx, "read the role of "+hostkit.Quote(req.Login)+" in", req.Repo)
	for _, user := range list[gl.User](op, "users", &gl.ListUsersOptions{Username: &req.Login}, 1) {
		if strings.EqualFold(user.Username, req.Login) {
			return result(op, op.permissionOf(user))
		}
	}
	return reviewkit.PermissionNone, op.err
}

func isLockedOut(state string) bool { return state != "" && state != "active" }

func (op *operation) permissionOf(user gl.User) reviewkit.Permission {
	var member gl.ProjectMember
	if _, err := op.try(http.MethodGet, fmt.Sprintf("%s/members/all/%d", op.project, user.ID), nil, &member); !isMissing(err) || says(err, "Project Not Found") {
		op.keep(err)
	}
	// GitLab removes an expired member only when its daily job runs.
	switch expired := member.ExpiresAt != nil && !op.clock.Now().Before(time.Time(*member.ExpiresAt)); {
	case expired || isLockedOut(user.State) || isLockedOut(member.State) || member.AccessLevel < gl.GuestPermissions:
		return reviewkit.PermissionNone
	case member.AccessLevel >= gl.OwnerPermissions:
		return reviewkit.PermissionAdmin
	case member.AccessLevel >= gl.DeveloperPermissions:
		return reviewkit.PermissionWrite
	}
	return reviewkit.PermissionRead
}

// PushAccess implements [reviewkit.FixHost].
func (c *Client) PushAccess(ctx context.Context, req reviewkit.RepoRequest) (reviewkit.PushAccess, error) {
	op := c.onProject(ctx, "read the settings of", req.Repo)
	project := get[gl.Project](op, op.project)
	// A fork's merge request can let the target's members push, so only a push would tell.
	access := reviewkit.PushAccess{Remote: c.RemoteOf(req.Repo), NoContents: project.ForkedFromProject == nil && !op.permissionOf(op.me()).CanWrite()}
	// The other forms name a file in another project, or an address.
	if file := project.CIConfigPath; file != "" && !strings.Contains(file, "@") && !strings.Contains(file, "://") {
		access.CIPaths = []string{path.Clean("/" + file)[1:]}
	}
	return result(op, access)
}

// Access tries the token on a project, writes nothing, and reports on what a bot needs.
// The error is for a token that cannot see the project at all.
func (c *Client) Access(ctx context.Context, repo string) ([]hostkit.Access, error) {
	op := c.onProject(ctx, "read", repo)
	code, scope := hostkit.Access{Permission: "Role: Reporter", Purpose: "read the code"}, hostkit.Access{Permission: "Scope: api", Purpose: "publish reviews"}
	role := hostkit.Access{Permission: "Role: Developer", Purpose: "resolve threads, approve, report a status and push", Optional: true}
	if !op.permissionOf(op.me()).CanWrite() {
		role.Err = reviewkit.Errorf(reviewkit.ErrForbidden, "give the token's account the Developer role in %s", repo)
	}
	_, code.Err = op.try(http.MethodGet, op.project+"/repository/branches", nil, nil)
	var token gl.PersonalAccessToken
	_, err := op.try(http.MethodGet, "personal_access_tokens/self", nil, &token) // An OAuth token cannot ask.
	if scope.Untested = err != nil; err == nil && !slices.Contains(token.Scopes, "api") {
		scope.Err = reviewkit.Errorf(reviewkit.ErrForbidden, "the token lacks the api scope; %s", signInAdvice)
	}
	return result(op, []hostkit.Access{code, scope, role})
}
