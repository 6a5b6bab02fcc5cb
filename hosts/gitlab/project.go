package gitlab

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"net/http"
	"path"
	"slices"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
)

const (
	stateOpen       = "opened"
	maxLinkedIssues = 10
)

func (op *operation) mergeRequest() gl.MergeRequest {
	op.require(!op.in.Issue, reviewkit.ErrNotFound, "it is an issue, not a merge request")
	return get[gl.MergeRequest](op, op.item)
}

// PullRequest implements [reviewkit.PullRequestFinder]. The result spells the project's name
// as GitLab now does, which may differ from the request.
func (c *Client) PullRequest(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.PullRequest, error) {
	op := c.on(ctx, "read", req.Conversation)
	mr := op.mergeRequest()
	if match := refPattern.FindStringSubmatch(valueOf(mr.References).Full); match != nil {
		op.in.Repo = match[1]
	}
	pr := reviewkit.PullRequest{
		Conversation: op.in, URL: mr.WebURL, Title: mr.Title, Description: mr.Description, Closed: mr.State != stateOpen, Draft: mr.Draft,
		Author: op.user(valueOf(mr.Author).ID, valueOf(mr.Author).Username), Labels: append([]string(nil), mr.Labels...),
		Change: reviewkit.Change{Base: mr.DiffRefs.StartSha, Head: mr.SHA}, BaseBranch: mr.TargetBranch, HeadBranch: mr.SourceBranch, HeadRepo: op.in.Repo,
	}
	// The diff's commits are empty at first, and lag behind a change of the target branch.
	if !pr.Closed || pr.Change.Base == "" {
		pr.Change.Base = cmp.Or(op.tip(mr.TargetBranch), pr.Change.Base)
	}
	if mr.SourceProjectID != mr.TargetProjectID {
		pr.HeadRepo = getIfAny[gl.Project](op, projectWithID(mr.SourceProjectID)).PathWithNamespace
	}
	op.require(commitPattern.MatchString(pr.Change.Base) && commitPattern.MatchString(mr.SHA), reviewkit.ErrUnavailable, "GitLab has not named its commits yet")
	return result(op, pr)
}

func (op *operation) tip(branch string) string {
	return valueOf(getIfAny[gl.Branch](op, op.project+"/repository/branches/"+gl.PathEscape(branch)).Commit).ID
}

func (op *operation) defaultBranch() (name, commit string) {
	if project := get[gl.Project](op, op.project); !project.EmptyRepo && project.DefaultBranch != "" {
		return project.DefaultBranch, op.tip(project.DefaultBranch)
	}
	return "", ""
}

// EditDescription implements [reviewkit.DescriptionEditor]. It compares before each attempt.
func (c *Client) EditDescription(ctx context.Context, req reviewkit.EditDescriptionRequest) error {
	op := c.on(context.WithValue(ctx, preconditionKey{}, func() error {
		op := c.on(ctx, "write over the description of", req.Conversation)
		op.require(op.mergeRequest().Description == req.Old, reviewkit.ErrConflict, "someone has just changed it; try again")
		return op.err
	}), "edit", req.Conversation)
	send[gl.MergeRequest](op, http.MethodPut, op.item, &gl.UpdateMergeRequestOptions{Description: inert(req.New, req.Old)})
	return op.err
}

// OpenPullRequest implements [reviewkit.FixHost].
func (c *Client) OpenPullRequest(ctx context.Context, req reviewkit.OpenPullRequestRequest) (reviewkit.PullRequest, error) {
	op := c.onProject(ctx, "open a merge request in", req.Repo)
	route := op.project + "/merge_requests"
	open := list[gl.BasicMergeRequest](op, route, &gl.ListProjectMergeRequestsOptions{State: new(stateOpen), SourceBranch: &req.HeadBranch}, wholeList)
	// A fork may have a branch with the same name.
	open = slices.DeleteFunc(open, func(mr gl.BasicMergeRequest) bool {
		return mr.SourceProjectID != mr.TargetProjectID || mr.SourceBranch != req.HeadBranch
	})
	if len(open) == 0 {
		open = append(open, send[gl.BasicMergeRequest](op, http.MethodPost, route, &gl.CreateMergeRequestOptions{
			Title: &req.Title, Description: inert(req.Description, ""), SourceBranch: &req.HeadBranch, TargetBranch: &req.BaseBranch,
		}))
	}
	if op.err != nil {
		return reviewkit.PullRequest{}, op.err
	}
	return c.PullRequest(ctx, reviewkit.ConversationRequest{Conversation: reviewkit.Conversation{Repo: req.Repo, Number: int(open[0].IID)}})
}

// History implements [reviewkit.HistoryReader]. It takes a request for each merge request.
func (c *Client) History(ctx context.Context, req reviewkit.HistoryRequest) (history reviewkit.History, _ error) {
	op, limit := c.onProject(ctx, "list the merge requests of", req.Repo), cmp.Or(req.Limit, reviewkit.DefaultLimit)
	op.require(limit > 0, reviewkit.ErrInvalid, "the limit is negative; leave it zero for the default")
	for _, mr := range list[gl.BasicMergeRequest](op, op.project+"/merge_requests", &gl.ListProjectMergeRequestsOptions{CreatedAfter: &req.Since}, limit/pageSize+1) {
		if history.Truncated = len(history.PullRequests) == limit; history.Truncated || op.err != nil {
			break
		}
		past := reviewkit.PastPullRequest{Conversation: reviewkit.Conversation{Repo: req.Repo, Number: int(mr.IID)}, CreatedAt: valueOf(mr.CreatedAt), Closed: mr.State != stateOpen}
		past.Discussion, op.err = c.Discussion(ctx, reviewkit.ConversationRequest{Conversation: past.Conversation})
		history.PullRequests = append(history.PullRequests, past)
	}
	_, history.Commit = op.defaultBranch()
	return result(op, history)
}

// Issue implements [reviewkit.IssueFinder]. The conversation must have Issue set.
func (c *Client) Issue(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.Issue, error) {
	op := c.on(ctx, "read", req.Conversation)
	op.require(op.in.Issue, reviewkit.ErrNotFound, "it is a merge request, not an issue")
	issue := op.issue(op.in.Repo, get[gl.Issue](op, op.item))
	issue.Branch, issue.Commit = op.defaultBranch()
	return result(op, issue)
}

func (op *operation) issue(repo string, found gl.Issue) reviewkit.Issue {
	return reviewkit.Issue{
		Conversation: reviewkit.Conversation{Repo: repo, Number: int(found.IID), Issue: true}, URL: found.WebURL,
		Title: found.Title, Description: found.Description, Author: op.user(valueOf(found.Author).ID, valueOf(found.Author).Username),
	}
}

// LinkedIssues implements [reviewkit.LinkedIssueReader], with GitLab's own list of what a merge
// would close. The token may see more than the merge request's readers do, so it leaves out
// confidential issues, those for members only, and those of another project that is not public.
func (c *Client) LinkedIssues(ctx context.Context, req reviewkit.LinkedIssuesRequest) (issues []reviewkit.Issue, _ error) {
	op := c.on(ctx, "read the issues closed by", req.PullRequest.Conversation)
	// An issue of an outside tracker has no number.
	found := slices.DeleteFunc(list[gl.Issue](op, op.item+"/closes_issues", nil, 1), func(issue gl.Issue) bool { return issue.Confidential || issue.IID == 0 })
	for _, issue := range found[:min(len(found), cmp.Or(max(req.Limit, 0), maxLinkedIssues))] {
		project := getIfAny[gl.Project](op, projectWithID(issue.ProjectID))
		own, forAll := strings.EqualFold(project.PathWithNamespace, op.in.Repo), project.IssuesAccessLevel == gl.EnabledAccessControl
		if own && project.Visibility == gl.PrivateVisibility || forAll && (own || project.Visibility == gl.PublicVisibility) {
			issues = append(issues, op.issue(project.PathWithNamespace, issue))
		}
	}
	return issues, op.err
}

var fileModes = map[string]reviewkit.FileMode{
	"100644": reviewkit.ModeRegular, "100755": reviewkit.ModeExecutable, "120000": reviewkit.ModeSymlink, "160000": reviewkit.ModeSubmodule,
}

// ReadFiles implements [reviewkit.FileReader]. The revision is a commit's full SHA. It lists
// each file's directory, since only that knows the file's mode.
func (c *Client) ReadFiles(ctx context.Context, req reviewkit.ReadFilesRequest) (files []reviewkit.File, _ error) {
	op, listed := c.onProject(ctx, "read files of", req.Repo), map[string][]gl.TreeNode{}
	op.require(req.MaxBytes >= 0, reviewkit.ErrInvalid, "the limit on a file's size is negative; leave it zero for the default")
	op.requireCommit(req.Revision)
	// A listing does not tell a missing commit from a missing directory.
	get[gl.Commit](op, op.project+"/repository/commits/"+req.Revision)
	for _, name := range req.Paths {
		dir, _ := path.Split(name)
		if _, known := listed[dir]; !known && op.err == nil && fs.ValidPath(name) && !strings.Contains(name, "\x00") {
			listed[dir] = list[gl.TreeNode](op, op.project+"/repository/tree", &gl.ListTreeOptions{Ref: &req.Revision, Path: new(strings.TrimSuffix(dir, "/"))}, wholeList)
			if isMissing(op.err) {
				op.err = nil
			}
		}
		if i := slices.IndexFunc(listed[dir], func(node gl.TreeNode) bool { return node.Path == name && fileModes[node.Mode] != "" }); i >= 0 {
			file := reviewkit.File{Path: name, Mode: fileModes[listed[dir][i].Mode], Content: []byte(listed[dir][i].ID)}
			if file.Mode != reviewkit.ModeSubmodule {
				var blob bytes.Buffer
				_, err := op.try(http.MethodGet, op.project+"/repository/blobs/"+gl.PathEscape(listed[dir][i].ID)+"/raw", nil, &blob)
				file.Content, op.err = blob.Bytes(), cmp.Or(op.err, err)
			}
			file.Size, file.Content = int64(len(file.Content)), file.Content[:min(len(file.Content), cmp.Or(req.MaxBytes, reviewkit.DefaultMaxReadBytes))]
			files = append(files, file)
		}
	}
	return result(op, files)
}
