package gitlab

import (
	"cmp"
	"context"
	"errors"
	"path"
	"strconv"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
)

const stateOpen = "opened"

func (c *Client) mergeRequest(ctx context.Context, in reviewkit.Conversation) (*gl.MergeRequest, error) {
	if in.Issue {
		return nil, refused(reviewkit.ErrNotFound, "read "+nameOf(in), "it is an issue, not a merge request")
	}
	return got(c.api.MergeRequests.GetMergeRequest(in.Repo, int64(in.Number), nil, gl.WithContext(ctx))).to("read " + nameOf(in))
}

// PullRequest implements [reviewkit.PullRequestFinder]. The result spells the project's name
// as GitLab now does, which may differ from the request.
func (c *Client) PullRequest(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.PullRequest, error) {
	in := req.Conversation
	mr, err := c.mergeRequest(ctx, in)
	if err != nil {
		return reviewkit.PullRequest{}, err
	}
	if match := refPattern.FindStringSubmatch(cmp.Or(mr.References, &gl.IssueReferences{}).Full); match != nil {
		in.Repo = match[1]
	}
	pr := reviewkit.PullRequest{
		Conversation: in, URL: mr.WebURL, Title: mr.Title, Description: mr.Description, Closed: mr.State != stateOpen, Draft: mr.Draft,
		Labels: append([]string(nil), mr.Labels...), Change: reviewkit.Change{Base: mr.DiffRefs.StartSha, Head: mr.SHA},
		BaseBranch: mr.TargetBranch, HeadBranch: mr.SourceBranch, HeadRepo: in.Repo,
	}
	// The diff's commits are empty at first, and lag behind a change of the target branch.
	if !pr.Closed || pr.Change.Base == "" {
		if pr.Change.Base, err = c.tip(ctx, in.Repo, mr.TargetBranch); err != nil {
			return reviewkit.PullRequest{}, err
		}
	}
	if cmp.Or(checkCommit(pr.Change.Base), checkCommit(pr.Change.Head)) != nil {
		return reviewkit.PullRequest{}, refused(reviewkit.ErrUnavailable, "read "+nameOf(in), "GitLab has not named its commits yet; try again later")
	}
	if mr.SourceProjectID != mr.TargetProjectID {
		if pr.HeadRepo, err = c.RepoByID(ctx, mr.SourceProjectID); err != nil && !isMissing(err) {
			return reviewkit.PullRequest{}, err
		}
	}
	author := cmp.Or(mr.Author, &gl.BasicUser{})
	pr.Author, err = c.user(ctx, author.ID, author.Username)
	return pr, err
}

// tip returns a branch's newest commit.
func (c *Client) tip(ctx context.Context, repo, name string) (string, error) {
	branch, err := got(c.api.Branches.GetBranch(repo, name, gl.WithContext(ctx))).to("read the branch " + strconv.Quote(name) + " of " + repo)
	if err != nil {
		return "", err
	}
	return cmp.Or(branch.Commit, &gl.Commit{}).ID, nil
}

// EditDescription implements [reviewkit.DescriptionEditor]. It reads the description before
// each attempt.
func (c *Client) EditDescription(ctx context.Context, req reviewkit.EditDescriptionRequest) error {
	in := req.Conversation
	guarded := context.WithValue(ctx, preconditionKey{}, func() error {
		mr, err := c.mergeRequest(ctx, in)
		if err == nil && mr.Description != req.Old {
			return reviewkit.Errorf(reviewkit.ErrConflict, "someone has just changed it; try again")
		}
		return err
	})
	_, err := got(c.api.MergeRequests.UpdateMergeRequest(in.Repo, int64(in.Number),
		&gl.UpdateMergeRequestOptions{Description: inert(req.New)}, gl.WithContext(guarded))).to("edit the description of " + nameOf(in))
	return err
}

// PushAccess implements [reviewkit.FixHost].
func (c *Client) PushAccess(ctx context.Context, req reviewkit.RepoRequest) (reviewkit.PushAccess, error) {
	project, writes, err := c.ownAccess(ctx, req.Repo)
	if err != nil {
		return reviewkit.PushAccess{}, err
	}
	// A fork's merge request can let the target's members push, so only a push would tell.
	access := reviewkit.PushAccess{Remote: c.RemoteOf(req.Repo), NoContents: !writes && project.ForkedFromProject == nil}
	// The other forms name a file in another project, or an address.
	if file := project.CIConfigPath; file != "" && !strings.Contains(file, "@") && !strings.Contains(file, "://") {
		access.CIPaths = []string{path.Clean("/" + file)[1:]}
	}
	return access, nil
}

// OpenPullRequest implements [reviewkit.FixHost].
func (c *Client) OpenPullRequest(ctx context.Context, req reviewkit.OpenPullRequestRequest) (reviewkit.PullRequest, error) {
	action := "open a merge request in " + req.Repo
	number, err := c.openFrom(ctx, action, req)
	if err == nil && number == 0 {
		var mr *gl.MergeRequest
		mr, err = got(c.api.MergeRequests.CreateMergeRequest(req.Repo, &gl.CreateMergeRequestOptions{
			Title: &req.Title, Description: inert(req.Description), SourceBranch: &req.HeadBranch, TargetBranch: &req.BaseBranch,
		}, gl.WithContext(ctx))).to(action)
		if err == nil {
			number = mr.IID
		} else if errors.Is(err, reviewkit.ErrConflict) { // Another process may have been quicker.
			if number, _ = c.openFrom(ctx, action, req); number != 0 {
				err = nil
			}
		}
	}
	if err != nil {
		return reviewkit.PullRequest{}, err
	}
	return c.PullRequest(ctx, reviewkit.ConversationRequest{Conversation: reviewkit.Conversation{Repo: req.Repo, Number: int(number)}})
}

// openFrom returns the number of the open merge request from the project's own branch, or 0.
func (c *Client) openFrom(ctx context.Context, action string, req reviewkit.OpenPullRequestRequest) (int64, error) {
	filter := &gl.ListProjectMergeRequestsOptions{ListOptions: fullPage, State: new(stateOpen), SourceBranch: &req.HeadBranch}
	found, err := all(ctx, action, c.mergeRequests(req.Repo, filter))
	for _, mr := range found {
		if mr.SourceProjectID == mr.TargetProjectID && mr.SourceBranch == req.HeadBranch {
			return mr.IID, nil
		}
	}
	return 0, err
}

func (c *Client) mergeRequests(repo string, filter *gl.ListProjectMergeRequestsOptions) lister[gl.BasicMergeRequest] {
	return func(page ...gl.RequestOptionFunc) ([]*gl.BasicMergeRequest, *gl.Response, error) {
		return c.api.MergeRequests.ListProjectMergeRequests(repo, filter, page...)
	}
}

// History implements [reviewkit.HistoryReader]. It takes a request for each merge request.
func (c *Client) History(ctx context.Context, req reviewkit.HistoryRequest) (history reviewkit.History, err error) {
	if req.Limit < 0 {
		return history, invalid("the limit on merge requests is negative; leave it zero for the default")
	}
	limit, filter := cmp.Or(req.Limit, reviewkit.DefaultLimit), &gl.ListProjectMergeRequestsOptions{ListOptions: fullPage}
	if !req.Since.IsZero() {
		filter.CreatedAfter = &req.Since
	}
	found, _, err := pages(ctx, "list the merge requests of "+req.Repo, limit/pageSize+1, c.mergeRequests(req.Repo, filter))
	for _, mr := range found {
		// The filter is in whole seconds.
		if timeOf(mr.CreatedAt).Before(req.Since) {
			break
		}
		if history.Truncated = len(history.PullRequests) == limit; history.Truncated {
			break
		}
		past := reviewkit.PastPullRequest{
			Conversation: reviewkit.Conversation{Repo: req.Repo, Number: int(mr.IID)}, CreatedAt: timeOf(mr.CreatedAt), Closed: mr.State != stateOpen,
		}
		if past.Discussion, err = c.Discussion(ctx, reviewkit.ConversationRequest{Conversation: past.Conversation}); err != nil {
			return reviewkit.History{}, err
		}
		history.PullRequests = append(history.PullRequests, past)
	}
	if err == nil {
		_, history.Commit, err = c.defaultBranch(ctx, req.Repo)
	}
	return history, err
}
