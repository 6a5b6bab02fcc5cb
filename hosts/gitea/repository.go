package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
	"github.com/reviewkit/reviewkit/internal/text"
)

var (
	permissions = map[sdk.AccessMode]reviewkit.Permission{
		"owner": reviewkit.PermissionAdmin, "admin": reviewkit.PermissionAdmin, "write": reviewkit.PermissionWrite, "read": reviewkit.PermissionRead,
	}
	fileModes = map[string]reviewkit.FileMode{
		"100644": reviewkit.ModeRegular, "100755": reviewkit.ModeExecutable, "120000": reviewkit.ModeSymlink, "160000": reviewkit.ModeSubmodule,
	}
	// Gitea accepts any word as a status's state, and one that it does not know stays pending.
	statusStates = map[reviewkit.CheckState]sdk.StatusState{
		reviewkit.CheckRunning: "pending", reviewkit.CheckPassed: "success", reviewkit.CheckNeutral: "warning", reviewkit.CheckFailed: "failure",
	}
	runStates = map[sdk.StatusState]reviewkit.CheckState{
		"success": reviewkit.CheckPassed, "warning": reviewkit.CheckNeutral, "skipped": reviewkit.CheckNeutral, "failure": reviewkit.CheckFailed, "error": reviewkit.CheckFailed,
	}
)

func (op *operation) repository() sdk.Repository {
	return one(op.api.Repositories.GetRepo(op.ctx, op.owner, op.repo)).in(op)
}

func (op *operation) defaultBranch() (name, commit string) {
	if repo := op.repository(); !repo.Empty {
		return repo.DefaultBranch, valueOf(one(op.api.Repositories.GetRepoBranch(op.ctx, op.owner, op.repo, repo.DefaultBranch)).in(op).Commit).ID
	}
	return "", ""
}

// ReadFiles implements [reviewkit.FileReader]. The revision is a commit's full SHA.
// It takes a request for each folder on the way, and one for each file that exists.
func (c *Client) ReadFiles(ctx context.Context, req reviewkit.ReadFilesRequest) (files []reviewkit.File, _ error) {
	op, trees := c.inRepo(ctx, "read files of", req.Repo), map[string][]sdk.GitEntry{}
	op.requireCommit(req.Revision)
	op.require(req.MaxBytes >= 0, reviewkit.ErrInvalid, "the limit on a file's size is negative; leave it zero for the default")
	for _, path := range req.Paths {
		entry := sdk.GitEntry{SHA: req.Revision, Type: "tree"}
		for name := range strings.SplitSeq(path, "/") {
			if entry.Type == "tree" && trees[entry.SHA] == nil {
				trees[entry.SHA] = op.tree(entry.SHA, reviewkit.ErrNotFound)
			}
			entry = find(trees[entry.SHA], func(e sdk.GitEntry) bool { return e.Path == name })
		}
		if mode, content := fileModes[entry.Mode], []byte(entry.SHA); mode != "" {
			if mode != reviewkit.ModeSubmodule {
				content = got(c.api.Repositories.GetFile(op.ctx, op.owner, op.repo, req.Revision, path)).in(op)
			}
			files = append(files, reviewkit.File{Path: path, Mode: mode, Size: int64(len(content)), Content: content[:min(len(content), cmp.Or(req.MaxBytes, reviewkit.DefaultMaxReadBytes))]})
		}
	}
	return result(op, files)
}

// tree lists a folder, or a commit's root. If there is none, the error's kind is ifMissing.
func (op *operation) tree(sha string, ifMissing error) (entries []sdk.GitEntry) {
	for page := 1; ; page++ {
		tree := one(op.api.Git.GetTrees(op.ctx, op.owner, op.repo, sdk.ListTreeOptions{Ref: sha, ListOptions: sdk.ListOptions{Page: page}}))
		op.require(!tree.is(http.StatusBadRequest), ifMissing, "the repository has no commit %s", sha)
		if entries = append(entries, tree.in(op).Entries...); len(entries) >= tree.value.TotalCount || len(tree.value.Entries) == 0 {
			return entries
		}
	}
}

// Permission implements [reviewkit.ThreadStore]. Gitea tells only a repository's admin, and
// leaves out what a team may do. So it also asks who can be assigned, as every writer can.
// If that leaves a doubt, the error is [reviewkit.ErrForbidden].
func (c *Client) Permission(ctx context.Context, req reviewkit.PermissionRequest) (reviewkit.Permission, error) {
	op := c.inRepo(ctx, "look up what "+hostkit.Quote(req.Login)+" may do in", req.Repo)
	if !loginPattern.MatchString(req.Login) {
		return result(op, reviewkit.PermissionNone)
	}
	told := one(c.api.Repositories.CollaboratorPermission(op.ctx, op.owner, op.repo, req.Login))
	if !told.is(http.StatusForbidden) && !told.is(http.StatusNotFound) && permissions[told.in(op).Permission].CanWrite() {
		return result(op, permissions[told.value.Permission])
	}
	repo := op.repository()
	switch assignees := op.assignees(); {
	case lists(assignees, req.Login) && op.assigneeWrites(repo, assignees, req.Login):
		return result(op, reviewkit.PermissionWrite)
	case !repo.Private && got(c.api.Users.GetUserInfo(op.ctx, req.Login)).err == nil,
		repo.Private && lists(got(c.api.Repositories.GetReviewers(op.ctx, op.owner, op.repo)).in(op), req.Login):
		return result(op, reviewkit.PermissionRead)
	}
	return result(op, reviewkit.PermissionNone)
}

func (op *operation) assignees() []*sdk.User {
	return got(op.api.Repositories.GetAssignees(op.ctx, op.owner, op.repo)).in(op)
}

// assigneeWrites decides for an assignee whom Gitea has not called a writer. Members
// of a team that cannot push are assignees too, and only such a team leaves a doubt.
func (op *operation) assigneeWrites(repo sdk.Repository, assignees []*sdk.User, login string) bool {
	if lists(assignees, userOf(repo.Owner).Login) { // Only an owner that is a person is one.
		return true
	}
	teams, known := got(op.api.Repositories.GetRepoTeams(op.ctx, op.owner, op.repo)).in(op), valueOf(repo.Permissions).Admin
	pushing := slices.DeleteFunc(slices.Clone(teams), func(team *sdk.Team) bool {
		return permissions[team.Permission] != reviewkit.PermissionAdmin && !permissions[sdk.AccessMode(team.UnitsMap["repo.code"])].CanWrite()
	})
	if len(teams) > 0 && len(pushing) == len(teams) {
		return true
	}
	for _, team := range pushing {
		ask := op.start(op.ctx, op.action, op.err)
		if lists(allPages(ask, func(page sdk.ListOptions) answer[[]*sdk.User] {
			return got(op.api.Organizations.ListTeamMembers(ask.ctx, team.ID, sdk.ListTeamMembersOptions{ListOptions: page}))
		}), login) {
			return true
		}
		if !isMissing(ask.err) && !errors.Is(ask.err, reviewkit.ErrForbidden) {
			op.keep(ask.err)
		}
		// Gitea has told an admin about those who are admins.
		known = known && (ask.err == nil || permissions[team.Permission] == reviewkit.PermissionAdmin)
	}
	op.require(known, reviewkit.ErrForbidden, "not all its teams can push; make the token's account an administrator there and a member of each team that can, and add the scope read:organization")
	return false
}

func lists(users []*sdk.User, login string) bool {
	return slices.ContainsFunc(users, func(user *sdk.User) bool { return strings.EqualFold(valueOf(user).UserName, login) })
}

// PushAccess implements [reviewkit.FixHost]. A fork takes the push if one of its open
// pull requests allows edits by maintainers.
func (c *Client) PushAccess(ctx context.Context, req reviewkit.RepoRequest) (reviewkit.PushAccess, error) {
	op := c.inRepo(ctx, "look up who may push to", req.Repo)
	repo := op.repository()
	pushes := valueOf(repo.Permissions).Push
	if !pushes && repo.Parent != nil {
		op.owner, op.repo, _ = strings.Cut(repo.Parent.FullName, "/")
		pushes = op.findOpenPull(func(p *sdk.PullRequest) bool { return valueOf(p.Head).RepoID == repo.ID && p.AllowMaintainerEdit }) != 0
	}
	if isMissing(op.err) { // It is deleted or hidden.
		op.err = nil
	}
	refused := !pushes || repo.Archived || repo.Mirror
	return result(op, reviewkit.PushAccess{Remote: c.RemoteOf(req.Repo), NoContents: refused, NoWorkflows: refused})
}

// Access tries the token on a repository, writes nothing, and reports on each permission that
// a bot uses. The error is for a token that cannot see the repository or its own account.
func (c *Client) Access(ctx context.Context, name string) ([]hostkit.Access, error) {
	op, comment, push, ask := c.inRepo(ctx, "read", name), c.inRepo(ctx, "comment in", name), c.inRepo(ctx, "push to", name), c.inRepo(ctx, "take requests in", name)
	repo := op.repository()
	comment.listRepoComments(1).in(comment)
	push.require(valueOf(repo.Permissions).Push, reviewkit.ErrForbidden, "give the token's account write access, under the repository's Settings, Collaborators")
	ask.assigneeWrites(repo, op.assignees(), "")
	// Gitea does not list a token's scopes, so only their reading halves can be tried.
	return result(op, []hostkit.Access{
		{Permission: "write:repository", Purpose: "publish reviews", Untested: true},
		{Permission: "write:issue", Purpose: "post comments", Untested: comment.err == nil, Err: comment.err},
		{Permission: "Write access", Purpose: "report a status and push fixes", Optional: true, Err: push.err},
		{Permission: "The list of writers", Purpose: "tell who may ask", Optional: true, Err: ask.err},
	})
}

// ReportCheck implements [reviewkit.CheckReporter] with a commit status, which has no room for the summary.
func (c *Client) ReportCheck(ctx context.Context, req reviewkit.CheckReport) error {
	op := c.inRepo(ctx, "report a status in", req.Repo)
	op.requireCommit(req.Commit)
	op.require(statusStates[req.State] != "" && req.Name != "", reviewkit.ErrInvalid, "it needs a name, and the state running, passed, neutral or failed")
	status := sdk.CreateStatusOption{State: statusStates[req.State], Context: req.Name, Description: text.Truncate(req.Title, maxTitleBytes)}
	got(c.api.Repositories.CreateStatus(op.ctx, op.owner, op.repo, req.Commit, status)).in(op)
	return op.err
}

// CIRuns implements [reviewkit.CI], with the latest status of each name. Gitea's Actions post statuses too.
func (c *Client) CIRuns(ctx context.Context, req reviewkit.CIRequest) (runs []reviewkit.CIRun, _ error) {
	op := c.inRepo(ctx, "read the statuses of a commit in", req.Repo)
	op.requireCommit(req.Commit)
	statuses := allPages(op, func(page sdk.ListOptions) answer[[]*sdk.Status] {
		return got(c.api.Repositories.ListStatuses(op.ctx, op.owner, op.repo, req.Commit, sdk.ListStatusesOption{ListOptions: page}))
	})
	slices.SortFunc(statuses, func(a, b *sdk.Status) int { return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(b.ID, a.ID)) })
	for _, s := range slices.CompactFunc(statuses, func(a, b *sdk.Status) bool { return a.Context == b.Context }) {
		runs = append(runs, reviewkit.CIRun{ID: fmt.Sprint(s.ID), Name: s.Context, URL: s.TargetURL, State: cmp.Or(runStates[s.State], reviewkit.CheckRunning)})
	}
	return result(op, runs)
}

// ApproveCIRun implements [reviewkit.CI]. A status is never held, so it always refuses.
func (c *Client) ApproveCIRun(ctx context.Context, _ reviewkit.ApproveCIRunRequest) error {
	return cmp.Or(ctx.Err(), reviewkit.Errorf(reviewkit.ErrForbidden, "Gitea's API cannot approve a run; approve it on its page"))
}
