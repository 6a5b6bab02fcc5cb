package gitea

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/text"
)

const (
	maxTitleBytes   = 255
	maxLinkedIssues = 10
)

// PullRequest implements [reviewkit.PullRequestFinder].
func (c *Client) PullRequest(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.PullRequest, error) {
	op, err := c.inConversation(ctx, "read the pull request", req.Conversation)
	if err != nil {
		return reviewkit.PullRequest{}, err
	}
	pull, err := op.pull(ctx)
	if err != nil {
		return reviewkit.PullRequest{}, err
	}
	return pullRequestOf(pull), nil
}

func (op operation) pull(ctx context.Context) (*sdk.PullRequest, error) {
	pull, resp, err := op.api.PullRequests.GetPullRequest(ctx, op.owner, op.repo, op.number)
	if err == nil && !isComplete(pull) {
		return nil, op.fail(reviewkit.ErrUnavailable, "Gitea's answer lacks its commits; try again later")
	}
	return pull, op.explain(resp, err)
}

func isComplete(pull *sdk.PullRequest) bool {
	return pull != nil && pull.Base != nil && pull.Base.Repository != nil && pull.Head != nil &&
		commitPattern.MatchString(baseOf(pull)) && commitPattern.MatchString(pull.Head.Sha)
}

// baseOf is the base branch's tip, unless that is gone or already holds the change.
func baseOf(pull *sdk.PullRequest) string {
	if pull.HasMerged {
		return pull.MergeBase
	}
	return cmp.Or(pull.Base.Sha, pull.MergeBase)
}

func pullRequestOf(pull *sdk.PullRequest) reviewkit.PullRequest {
	pr := reviewkit.PullRequest{
		Conversation: reviewkit.Conversation{Repo: pull.Base.Repository.FullName, Number: int(pull.Index)},
		URL:          pull.HTMLURL, Title: pull.Title, Description: pull.Body, Author: userOf(pull.Poster),
		Closed: pull.State == sdk.StateClosed, Draft: pull.Draft,
		Change:     reviewkit.Change{Base: baseOf(pull), Head: pull.Head.Sha},
		BaseBranch: pull.Base.Ref, HeadBranch: cmp.Or(pull.Head.Name, pull.Head.Ref),
	}
	// A change that was pushed to refs/for has no branch, and a deleted branch is no longer the Ref.
	if pull.Head.Repository != nil && pull.Head.Name != "" {
		pr.HeadRepo = pull.Head.Repository.FullName
	}
	for _, label := range pull.Labels {
		if label != nil {
			pr.Labels = append(pr.Labels, label.Name)
		}
	}
	return pr
}

// EditDescription implements [reviewkit.DescriptionEditor]. Gitea has no conditional
// write, so it reads the description before each attempt.
func (c *Client) EditDescription(ctx context.Context, req reviewkit.EditDescriptionRequest) error {
	op, err := c.inConversation(ctx, "edit the description of", req.Conversation)
	if err != nil {
		return err
	}
	guarded := context.WithValue(ctx, preconditionKey{}, func() error {
		pull, err := op.pull(ctx)
		if err == nil && pull.Body != req.Old {
			return reviewkit.Errorf(reviewkit.ErrConflict, "someone has just changed it; try again")
		}
		return err
	})
	_, resp, err := c.api.PullRequests.EditPullRequest(guarded, op.owner, op.repo, op.number, sdk.EditPullRequestOption{Body: &req.New})
	return op.explain(resp, err)
}

// OpenPullRequest implements [reviewkit.FixHost]. It cuts a title that is too long for Gitea.
func (c *Client) OpenPullRequest(ctx context.Context, req reviewkit.OpenPullRequestRequest) (reviewkit.PullRequest, error) {
	op, err := c.inRepo(ctx, "open a pull request in", req.Repo)
	if err != nil {
		return reviewkit.PullRequest{}, err
	}
	// With a colon, Gitea would take the branch from a fork.
	if req.HeadBranch == "" || req.BaseBranch == "" || strings.Contains(req.HeadBranch, ":") || strings.TrimSpace(req.Title) == "" {
		return reviewkit.PullRequest{}, op.fail(reviewkit.ErrInvalid, "it needs a title and two of the repository's branches")
	}
	fromBranch := func(p *sdk.PullRequest) bool { return p.Head.Name == req.HeadBranch && p.Head.RepoID == p.Base.RepoID }
	pull, err := op.findOpenPull(ctx, fromBranch)
	if err == nil && pull == nil {
		var resp *sdk.Response
		pull, resp, err = c.api.PullRequests.CreatePullRequest(ctx, op.owner, op.repo, sdk.CreatePullRequestOption{
			Head: req.HeadBranch, Base: req.BaseBranch, Title: text.Truncate(req.Title, maxTitleBytes), Body: req.Description,
		})
		// Another run may have been quicker, or only the answer was lost.
		if err = op.explain(resp, err); errors.Is(err, reviewkit.ErrConflict) || errors.Is(err, reviewkit.ErrUnknownOutcome) {
			if pull, _ = op.findOpenPull(ctx, fromBranch); pull != nil {
				err = nil
			}
		}
	}
	if err != nil {
		return reviewkit.PullRequest{}, err
	}
	return c.PullRequest(ctx, reviewkit.ConversationRequest{Conversation: reviewkit.Conversation{Repo: req.Repo, Number: int(pull.Index)}})
}

// findOpenPull returns nil if none matches.
func (op operation) findOpenPull(ctx context.Context, matches func(*sdk.PullRequest) bool) (*sdk.PullRequest, error) {
	pulls, err := allPages(op, func(page sdk.ListOptions) ([]*sdk.PullRequest, *sdk.Response, error) {
		return op.api.PullRequests.ListRepoPullRequests(ctx, op.owner, op.repo, sdk.ListPullRequestsOptions{ListOptions: page, State: sdk.StateOpen})
	})
	if at := slices.IndexFunc(pulls, func(p *sdk.PullRequest) bool { return isComplete(p) && matches(p) }); at >= 0 {
		return pulls[at], nil
	}
	return nil, err
}

// History implements [reviewkit.HistoryReader]. Gitea has no way to read many
// discussions at once, so each takes the requests of [Client.Discussion].
func (c *Client) History(ctx context.Context, req reviewkit.HistoryRequest) (history reviewkit.History, _ error) {
	op, err := c.inRepo(ctx, "read the pull requests of", req.Repo)
	if err != nil {
		return history, err
	}
	if req.Limit < 0 {
		return history, invalid("the limit on pull requests is negative; leave it zero for the default")
	}
	if _, history.Commit, err = op.defaultBranch(ctx); err != nil || history.Commit == "" {
		return history, err
	}
	for page := 1; ; page++ {
		pulls, resp, err := c.api.PullRequests.ListRepoPullRequests(ctx, op.owner, op.repo,
			sdk.ListPullRequestsOptions{ListOptions: sdk.ListOptions{Page: page, PageSize: pageSize}, State: sdk.StateAll})
		if err != nil || len(pulls) == 0 {
			return history, op.explain(resp, err)
		}
		for _, pull := range pulls {
			if pull == nil || pull.Created == nil || pull.Created.Before(req.Since) {
				return history, nil
			}
			if history.Truncated = len(history.PullRequests) == cmp.Or(req.Limit, reviewkit.DefaultLimit); history.Truncated {
				return history, nil
			}
			past := reviewkit.PastPullRequest{
				Conversation: reviewkit.Conversation{Repo: req.Repo, Number: int(pull.Index)}, CreatedAt: pull.Created.UTC(), Closed: pull.State == sdk.StateClosed,
			}
			if past.Discussion, err = c.Discussion(ctx, reviewkit.ConversationRequest{Conversation: past.Conversation}); err != nil {
				return history, err
			}
			history.PullRequests = append(history.PullRequests, past)
		}
	}
}

// Issue implements [reviewkit.IssueFinder].
func (c *Client) Issue(ctx context.Context, req reviewkit.ConversationRequest) (issue reviewkit.Issue, _ error) {
	op, err := c.inConversation(ctx, "read the issue", req.Conversation)
	if err != nil {
		return issue, err
	}
	found, err := op.issue(ctx)
	if err != nil || found.PullRequest != nil {
		return issue, cmp.Or(err, op.fail(reviewkit.ErrNotFound, "it is a pull request"))
	}
	issue = reviewkit.Issue{Conversation: req.Conversation, URL: found.HTMLURL, Title: found.Title, Description: found.Body, Author: userOf(found.Poster)}
	issue.Branch, issue.Commit, err = op.defaultBranch(ctx)
	return issue, err
}

// LinkedIssues implements [reviewkit.LinkedIssueReader], by Gitea's default closing keywords
// in the description. It reads only the issues of the pull request's own repository.
func (c *Client) LinkedIssues(ctx context.Context, req reviewkit.LinkedIssuesRequest) (issues []reviewkit.Issue, failure error) {
	own := req.PullRequest.Conversation
	closing := regexp.MustCompile(`(?i)\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+(?:#|` +
		regexp.QuoteMeta(own.Repo+"#") + `|` + regexp.QuoteMeta(c.page(own.Repo+"/issues/")) + `)([1-9]\d{0,8})\b`)
	seen := map[int]bool{}
	for _, match := range closing.FindAllStringSubmatch(markdown.OwnText(req.PullRequest.Description), -1) {
		number, _ := strconv.Atoi(match[1])
		if seen[number] || len(seen) >= min(cmp.Or(req.Limit, maxLinkedIssues), maxLinkedIssues) {
			continue
		}
		seen[number] = true
		if issue, err := c.Issue(ctx, reviewkit.ConversationRequest{Conversation: reviewkit.Conversation{Repo: own.Repo, Number: number}}); err == nil {
			issues = append(issues, issue)
		} else if !isMissing(err) {
			failure = cmp.Or(failure, err)
		}
	}
	return issues, failure
}
