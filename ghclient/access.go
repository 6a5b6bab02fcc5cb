package ghclient

import (
	"context"
	"errors"

	"github.com/google/go-github/v66/github"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

// Access says whether a credential has one permission on a repository.
type Access hostkit.Access

// Access tries the credential on a repository, writes nothing, and reports on
// each permission that a bot uses. The error is for a credential that cannot
// see the repository at all. GitHub lists an App's permissions but not a
// token's, so a token's writes are mostly untested.
func (c *Client) Access(ctx context.Context, repo string) ([]Access, error) {
	name, err := parseRepository(repo)
	if err != nil {
		return nil, err
	}
	op := operation{action: "read " + repo, repo: name, needs: readMetadata}
	found, err := rest(c, op, func(api *github.Client) (*github.Repository, *github.Response, error) {
		return api.Repositories.Get(ctx, name.owner, name.name)
	})
	if err != nil {
		return nil, err
	}
	var held knownPermissions
	if app, ok := c.credential.(*app); ok {
		held, err = app.permissions(ctx, name)
	} else {
		held, err = c.tokenPermissions(ctx, op, found.GetPermissions())
	}
	if err != nil {
		return nil, err
	}
	report := []Access{
		{Permission: string(readContents), Purpose: "read the code"},
		{Permission: string(readPulls), Purpose: "read pull requests"},
		{Permission: string(writePulls), Purpose: "publish reviews"},
		{Permission: string(writeIssues), Purpose: "answer on issues", Optional: true},
		{Permission: string(writeContents), Purpose: "resolve threads", Optional: true},
		{Permission: string(writeCheckRuns), Purpose: "report a check", Optional: true},
	}
	for i := range report {
		access := &report[i]
		has, known := held[permission(access.Permission)]
		if access.Untested = !known; known && !has {
			access.Err = operation{action: access.Purpose + " in " + repo}.fail(reviewkit.ErrForbidden,
				"a permission is missing", c.adviceForMissing(permission(access.Permission)))
		}
	}
	return report, nil
}

// knownPermissions says which permissions a credential has or lacks. It omits the untested ones.
type knownPermissions map[permission]bool

func (a *app) permissions(ctx context.Context, repo repository) (knownPermissions, error) {
	installation, err := a.findInstallation(ctx, repo)
	const read, write = "read", "write"
	given := installation.GetPermissions()
	return knownPermissions{
		readContents:   given.GetContents() == read || given.GetContents() == write,
		readPulls:      given.GetPullRequests() == read || given.GetPullRequests() == write,
		writePulls:     given.GetPullRequests() == write,
		writeIssues:    given.GetIssues() == write,
		writeContents:  given.GetContents() == write,
		writeCheckRuns: given.GetChecks() == write,
	}, err
}

// tokenPermissions tries the reads. Role is that of the token's user, if it has one.
func (c *Client) tokenPermissions(ctx context.Context, op operation, role map[string]bool) (knownPermissions, error) {
	one := github.ListOptions{PerPage: 1}
	_, contentsErr := rest(c, op, func(api *github.Client) ([]*github.Branch, *github.Response, error) {
		return api.Repositories.ListBranches(ctx, op.repo.owner, op.repo.name, &github.BranchListOptions{ListOptions: one})
	})
	_, pullsErr := rest(c, op, func(api *github.Client) ([]*github.PullRequest, *github.Response, error) {
		return api.PullRequests.List(ctx, op.repo.owner, op.repo.name, &github.PullRequestListOptions{ListOptions: one})
	})
	held := knownPermissions{}
	for tried, err := range map[permission]error{readContents: contentsErr, readPulls: pullsErr} {
		if err != nil && !errors.Is(err, reviewkit.ErrForbidden) && !errors.Is(err, reviewkit.ErrNotFound) {
			return nil, err
		}
		held[tried] = err == nil
	}
	if c.actsAsUser() {
		held[writeCheckRuns] = false
		if mayPush, listed := role["push"]; listed && !mayPush {
			held[writeContents] = false
		}
	}
	return held, nil
}
