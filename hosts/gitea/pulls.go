package gitea

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/text"
)

const maxTitleBytes, maxLinkedIssues = 255, 10

// PullRequest implements [reviewkit.PullRequestFinder].
func (c *Client) PullRequest(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.PullRequest, error) {
	op := c.on(ctx, "read the pull request", req.Conversation)
	pr, complete := pullRequestOf(op.pull())
	op.require(complete, reviewkit.ErrUnavailable, "Gitea's answer lacks its commits; try again later")
	return result(op, pr)
}

func (op *operation) pull() sdk.PullRequest {
	return one(op.api.PullRequests.GetPullRequest(op.ctx, op.owner, op.repo, op.number)).in(op)
}

func pullRequestOf(pull sdk.PullRequest) (_ reviewkit.PullRequest, complete bool) {
	base, head := valueOf(pull.Base), valueOf(pull.Head)
	// The base branch may be gone, or hold the change by now.
	if base.Sha == "" || pull.HasMerged {
		base.Sha = pull.MergeBase
	}
	pr := reviewkit.PullRequest{
		Conversation: reviewkit.Conversation{Repo: valueOf(base.Repository).FullName, Number: int(pull.Index)},
		URL:          pull.HTMLURL, Title: pull.Title, Description: pull.Body, Author: userOf(pull.Poster), Closed: pull.State == sdk.StateClosed, Draft: pull.Draft,
		Change: reviewkit.Change{Base: base.Sha, Head: head.Sha}, BaseBranch: base.Ref, HeadBranch: head.Name,
	}
	if head.Name != "" { // A change that was pushed to refs/for has no branch.
		pr.HeadRepo = valueOf(head.Repository).FullName
	}
	for _, label := range pull.Labels {
		pr.Labels = append(pr.Labels, valueOf(label).Name)
	}
	return pr, base.Repository != nil && commitPattern.MatchString(base.Sha) && commitPattern.MatchString(head.Sha)
}

// EditDescription implements [reviewkit.DescriptionEditor]. Gitea has no conditional write.
func (c *Client) EditDescription(ctx context.Context, req reviewkit.EditDescriptionRequest) error {
	op := c.on(ctx, "edit the description of", req.Conversation)
	op.beforeWrite = func() error {
		op.require(op.pull().Body == req.Old, reviewkit.ErrConflict, "someone has just changed it; try again")
		return op.err
	}
	got(c.api.PullRequests.EditPullRequest(op.ctx, op.owner, op.repo, op.number, sdk.EditPullRequestOption{Body: &req.New})).in(op)
	return op.err
}

func (op *operation) listPulls(state sdk.StateType, page sdk.ListOptions) answer[[]*sdk.PullRequest] {
	return got(op.api.PullRequests.ListRepoPullRequests(op.ctx, op.owner, op.repo, sdk.ListPullRequestsOptions{ListOptions: page, State: state}))
}

// findOpenPull returns the number of the first that matches, or 0.
func (op *operation) findOpenPull(matches func(*sdk.PullRequest) bool) int64 {
	return valueOf(find(allPages(op, func(page sdk.ListOptions) answer[[]*sdk.PullRequest] { return op.listPulls(sdk.StateOpen, page) }), matches)).Index
}

// OpenPullRequest implements [reviewkit.FixHost]. It cuts a title that is too long for Gitea.
func (c *Client) OpenPullRequest(ctx context.Context, req reviewkit.OpenPullRequestRequest) (reviewkit.PullRequest, error) {
	op := c.inRepo(ctx, "open a pull request in", req.Repo)
	// With a colon, Gitea would take the branch from a fork.
	op.require(!strings.Contains(req.HeadBranch, ":"), reviewkit.ErrInvalid, "%q is not one of its branches", req.HeadBranch)
	fromBranch := func(p *sdk.PullRequest) bool {
		return valueOf(p.Head).Name == req.HeadBranch && valueOf(p.Head).RepoID == valueOf(p.Base).RepoID
	}
	if op.number = op.findOpenPull(fromBranch); op.number == 0 {
		opened := one(c.api.PullRequests.CreatePullRequest(op.ctx, op.owner, op.repo, sdk.CreatePullRequestOption{
			Head: req.HeadBranch, Base: req.BaseBranch, Title: text.Truncate(req.Title, maxTitleBytes), Body: req.Description,
		}))
		if opened.is(http.StatusConflict) { // Another run was quicker.
			op.number = op.findOpenPull(fromBranch)
		}
		if op.number == 0 {
			op.number = opened.in(op).Index
		}
	}
	pr, _ := pullRequestOf(op.pull())
	return result(op, pr)
}

// History implements [reviewkit.HistoryReader]. Each pull request takes the requests of [Client.Discussion].
func (c *Client) History(ctx context.Context, req reviewkit.HistoryRequest) (history reviewkit.History, _ error) {
	op := c.inRepo(ctx, "read the pull requests of", req.Repo)
	op.require(req.Limit >= 0, reviewkit.ErrInvalid, "the limit is negative; leave it zero for the default")
	_, history.Commit = op.defaultBranch()
	for page, more := 1, history.Commit != ""; more; page++ {
		pulls := op.listPulls(sdk.StateAll, sdk.ListOptions{Page: page, PageSize: pageSize}).in(op)
		more = len(pulls) > 0
		for _, pull := range pulls {
			tooOld := valueOf(pull.Created).Before(req.Since)
			if history.Truncated = !tooOld && len(history.PullRequests) == cmp.Or(req.Limit, reviewkit.DefaultLimit); tooOld || history.Truncated {
				return result(op, history)
			}
			op.number = pull.Index
			history.PullRequests = append(history.PullRequests, reviewkit.PastPullRequest{
				Conversation: reviewkit.Conversation{Repo: req.Repo, Number: int(pull.Index)}, CreatedAt: valueOf(pull.Created).UTC(),
				Closed: pull.State == sdk.StateClosed, Discussion: reviewkit.Discussion{Threads: op.threads(op.submittedReviews()), Comments: op.comments()},
			})
		}
	}
	return result(op, history)
}

// Issue implements [reviewkit.IssueFinder].
func (c *Client) Issue(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.Issue, error) {
	op := c.on(ctx, "read the issue", req.Conversation)
	found := op.issue()
	op.require(found.PullRequest == nil, reviewkit.ErrNotFound, "it is a pull request")
	issue := reviewkit.Issue{Conversation: req.Conversation, URL: found.HTMLURL, Title: found.Title, Description: found.Body, Author: userOf(found.Poster)}
	issue.Branch, issue.Commit = op.defaultBranch()
	return result(op, issue)
}

// LinkedIssues implements [reviewkit.LinkedIssueReader], by Gitea's default closing keywords
// in the description. It reads only the issues of the pull request's own repository.
func (c *Client) LinkedIssues(ctx context.Context, req reviewkit.LinkedIssuesRequest) (issues []reviewkit.Issue, _ error) {
	in, seen := req.PullRequest.Conversation, map[int]bool{}
	closing := regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+(?:#|` +
		regexp.QuoteMeta(in.Repo+"#") + `|` + regexp.QuoteMeta(c.site.Page(in.Repo+"/issues/")) + `)([1-9]\d{0,8})\b`)
	for _, match := range closing.FindAllStringSubmatch(markdown.OwnText(req.PullRequest.Description), -1) {
		if in.Number, _ = strconv.Atoi(match[1]); !seen[in.Number] && len(seen) < cmp.Or(req.Limit, maxLinkedIssues) {
			seen[in.Number] = true
			if issue, err := c.Issue(ctx, reviewkit.ConversationRequest{Conversation: in}); err == nil {
				issues = append(issues, issue)
			} else if !isMissing(err) {
				return issues, err
			}
		}
	}
	return issues, nil
}
