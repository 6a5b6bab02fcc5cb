package gitea

import (
	"bytes"
	"cmp"
	"context"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "gitea.dev/sdk"
	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

// draftRest is how long a draft must stay as it is to count as left behind.
const draftRest = 2 * time.Second

var states = map[reviewkit.Verdict]sdk.ReviewStateType{
	reviewkit.VerdictComment: sdk.ReviewStateComment, reviewkit.VerdictApprove: sdk.ReviewStateApproved,
	reviewkit.VerdictRequestChanges: sdk.ReviewStateRequestChanges,
}

func verdictOf(review *sdk.PullReview) reviewkit.Verdict {
	for verdict, state := range states {
		if review.State == state {
			return verdict
		}
	}
	return ""
}

// headingOf returns the ID of the comment that Gitea added for a review. It is above
// those of the review's own code comments, and below those of the replies to them.
func headingOf(review *sdk.PullReview) int64 {
	_, digits, _ := strings.Cut(review.HTMLURL, "#issuecomment-")
	id, _ := strconv.ParseInt(digits, 10, 64)
	return id
}

func (op operation) reviewOf(r *sdk.PullReview) reviewkit.Review {
	review := reviewkit.Review{Verdict: verdictOf(r), Commit: r.CommitID}
	review.Comment = op.commentOf(&sdk.Comment{ID: headingOf(r), Poster: r.Reviewer, Body: r.Body, HTMLURL: r.HTMLURL, Created: r.Submitted})
	if headingOf(r) == 0 { // An imported review may have none.
		review.ID = "review-" + strconv.FormatInt(r.ID, 10)
	}
	if r.Dismissed {
		review.Verdict = reviewkit.VerdictDismissed
	}
	return review
}

// allReviews includes the account's draft, and requests for a review.
func (op operation) allReviews(ctx context.Context) ([]*sdk.PullReview, error) {
	return allPages(op, func(page sdk.ListOptions) ([]*sdk.PullReview, *sdk.Response, error) {
		return op.api.PullRequests.ListPullReviews(ctx, op.owner, op.repo, op.number, sdk.ListPullReviewsOptions{ListOptions: page})
	})
}

// submittedReviews returns them in the order that they were submitted, and none for an issue.
func (op operation) submittedReviews(ctx context.Context) ([]*sdk.PullReview, error) {
	reviews, err := op.allReviews(ctx)
	if isMissing(err) {
		if issue, err := op.issue(ctx); err != nil || issue.PullRequest == nil {
			return nil, err
		}
	}
	reviews = slices.DeleteFunc(reviews, func(r *sdk.PullReview) bool { return verdictOf(r) == "" })
	slices.SortStableFunc(reviews, func(a, b *sdk.PullReview) int { return cmp.Compare(headingOf(a), headingOf(b)) })
	return slices.CompactFunc(reviews, func(a, b *sdk.PullReview) bool { return a.ID == b.ID }), err
}

// carriesOnly reports whether a review says nothing itself, as that around a reply does.
func carriesOnly(r *sdk.PullReview) bool {
	return r.State == sdk.ReviewStateComment && r.Body == "" || isNoted(r.Body, noteWithdrawal)
}

// withdrawalsOf returns what an interrupted [Client.Dismiss] of a review has left.
func withdrawalsOf(review *sdk.PullReview, all []*sdk.PullReview) []*sdk.PullReview {
	return slices.DeleteFunc(slices.Clone(all), func(r *sdk.PullReview) bool {
		_, note := splitNote(r.Body)
		return note != noteAbout(noteWithdrawal, review.ID) || r.Dismissed || userOf(r.Reviewer) != userOf(review.Reviewer)
	})
}

// Reviews implements [reviewkit.ThreadStore]. It leaves out those with neither a body nor a verdict.
func (c *Client) Reviews(ctx context.Context, req reviewkit.ConversationRequest) (reviews []reviewkit.Review, _ error) {
	op, err := c.inConversation(ctx, "read the reviews of", req.Conversation)
	if err != nil {
		return nil, err
	}
	all, err := op.submittedReviews(ctx)
	for _, review := range all {
		// It stands until its withdrawal is finished, so that the caller tries again.
		review.Dismissed = review.Dismissed && len(withdrawalsOf(review, all)) == 0
		if !carriesOnly(review) {
			reviews = append(reviews, op.reviewOf(review))
		}
	}
	return reviews, err
}

// SubmitReview implements [reviewkit.ThreadStore]. Gitea shows a review's comments on one line
// as one conversation, so a line's earlier comments go ahead, in reviews without a body.
func (c *Client) SubmitReview(ctx context.Context, req reviewkit.SubmitReviewRequest) (reviewkit.Review, error) {
	op, err := c.inConversation(ctx, "review", req.Conversation)
	if err != nil {
		return reviewkit.Review{}, err
	}
	note, err := op.checkReview(ctx, req)
	if err != nil {
		return reviewkit.Review{}, err
	}
	part := sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, CommitID: req.Commit}
	for _, inline := range req.Comments {
		comment := sdk.CreatePullReviewComment{Path: inline.Path, Body: withNote(inline.Body, note), NewLineNum: int64(inline.Line)}
		if inline.Side == reviewkit.SideLeft {
			comment.OldLineNum, comment.NewLineNum = comment.NewLineNum, 0
		}
		if slices.ContainsFunc(part.Comments, func(other sdk.CreatePullReviewComment) bool { other.Body = comment.Body; return other == comment }) {
			if _, err := op.submit(ctx, part); err != nil {
				return reviewkit.Review{}, err
			}
			part.Comments = nil
		}
		part.Comments = append(part.Comments, comment)
	}
	part.State, part.Body = states[req.Verdict], req.Body
	review, err := op.submit(ctx, part)
	if err != nil {
		return reviewkit.Review{}, err
	}
	return op.reviewOf(review), nil
}

// checkReview refuses what Gitea would accept and not show, or fail on halfway.
// It returns the note for the review's comments.
func (op operation) checkReview(ctx context.Context, req reviewkit.SubmitReviewRequest) (note string, _ error) {
	if err := checkCommit(req.Commit); err != nil {
		return "", err
	}
	bare := strings.TrimSpace(req.Body) == ""
	if states[req.Verdict] == "" || bare && (req.Verdict == reviewkit.VerdictRequestChanges || req.Verdict == reviewkit.VerdictComment && len(req.Comments) == 0) {
		return "", op.fail(reviewkit.ErrInvalid, "the verdict %q cannot be submitted, or needs a body", hostkit.Quote(string(req.Verdict)))
	}
	for _, c := range req.Comments {
		if !fs.ValidPath(c.Path) || c.Line < 1 || c.StartLine > c.Line || strings.TrimSpace(c.Body) == "" {
			return "", op.fail(reviewkit.ErrInvalid, "the comment on %q, lines %d to %d, is empty or names no place", hostkit.Quote(c.Path), c.StartLine, c.Line)
		}
	}
	pull, err := op.pull(ctx)
	switch {
	case err != nil:
		return "", err
	case req.Verdict != reviewkit.VerdictComment && op.isMine(pull.Poster):
		return "", op.fail(reviewkit.ErrForbidden, "an account cannot approve or reject its own pull request")
	case req.Verdict != reviewkit.VerdictComment && pull.State == sdk.StateClosed:
		return "", op.fail(reviewkit.ErrConflict, "it is closed")
	case strings.EqualFold(pull.Head.Sha, req.Commit):
		return noteThread, op.checkPlaces(ctx, req.Comments)
	}
	// Gitea has no diff for an older commit, so its lines are taken on trust.
	if _, err := op.tree(ctx, req.Commit); isMissing(err) {
		return "", op.fail(reviewkit.ErrInvalid, "the repository has no commit %s", req.Commit)
	} else if err != nil {
		return "", err
	}
	return noteLateThread, nil
}

func (op operation) checkPlaces(ctx context.Context, comments []reviewkit.InlineComment) error {
	if len(comments) == 0 {
		return nil
	}
	diff, resp, err := op.api.PullRequests.GetPullRequestDiff(ctx, op.owner, op.repo, op.number, sdk.PullRequestDiffOptions{})
	if err != nil {
		return op.explain(resp, err)
	}
	files, _, err := gitdiff.Parse(bytes.NewReader(diff))
	if err != nil {
		return op.fail(reviewkit.ErrInvalid, "Gitea's diff cannot be read: %s", hostkit.Quote(err.Error()))
	}
	hunks := map[string][]*gitdiff.TextFragment{}
	for _, file := range files {
		path := cmp.Or(file.NewName, file.OldName)
		hunks[path] = append(hunks[path], file.TextFragments...)
	}
	for _, c := range comments {
		if !slices.ContainsFunc(hunks[c.Path], func(hunk *gitdiff.TextFragment) bool {
			first, lines := hunk.NewPosition, hunk.NewLines
			if c.Side == reviewkit.SideLeft {
				first, lines = hunk.OldPosition, hunk.OldLines
			}
			return first <= int64(c.Line) && int64(c.Line) < first+lines
		}) {
			return op.fail(reviewkit.ErrInvalid, "line %d of %q is not in the diff", c.Line, hostkit.Quote(c.Path))
		}
	}
	return nil
}

func (op operation) submit(ctx context.Context, review sdk.CreatePullReviewOptions) (*sdk.PullReview, error) {
	lock := &op.reviewing[op.number%int64(len(op.reviewing))]
	lock.Lock()
	defer lock.Unlock()
	if err := op.clearDraft(ctx); err != nil {
		return nil, err
	}
	submitted, resp, err := op.api.PullRequests.CreatePullReview(ctx, op.owner, op.repo, op.number, review)
	return submitted, op.explain(resp, err)
}

// clearDraft deletes the draft that a failed review has left, which the next one would
// publish. It waits for one that another process is writing, and never deletes a person's.
func (op operation) clearDraft(ctx context.Context) error {
	var before sdk.PullReview
	for {
		reviews, err := op.allReviews(ctx)
		at := slices.IndexFunc(reviews, func(r *sdk.PullReview) bool { return r.State == sdk.ReviewStatePending && op.isMine(r.Reviewer) })
		if at < 0 {
			return err
		}
		draft := reviews[at]
		comments, err := op.commentsOfReview(ctx, draft.ID)
		switch {
		case err != nil:
			return err
		case draft.Body != "" || slices.ContainsFunc(comments, func(c *sdk.PullReviewComment) bool { _, note := splitNote(c.Body); return note == "" }):
			return op.fail(reviewkit.ErrConflict, "this account has a draft review there; submit or delete it")
		case draft.ID == before.ID && draft.CodeCommentsCount == before.CodeCommentsCount:
			return op.deleteReview(ctx, draft)
		}
		before = *draft
		if err := op.clock.Sleep(ctx, draftRest); err != nil {
			return err
		}
	}
}

func (op operation) deleteReview(ctx context.Context, review *sdk.PullReview) error {
	return op.explain(op.api.PullRequests.DeletePullReview(ctx, op.owner, op.repo, op.number, review.ID))
}

// Dismiss implements [reviewkit.ThreadStore]. Gitea lets only a repository's admin
// dismiss, but an account's new verdict dismisses its earlier one. So any other account
// requests changes, and deletes that request: an approval could start a merge, and
// deleting the review itself would take its threads along.
func (c *Client) Dismiss(ctx context.Context, req reviewkit.DismissRequest) error {
	op, err := c.inConversation(ctx, "dismiss a review of", req.Conversation)
	if err != nil {
		return err
	}
	all, err := op.submittedReviews(ctx)
	at := slices.IndexFunc(all, func(r *sdk.PullReview) bool { return op.reviewOf(r).ID == req.ReviewID })
	if at < 0 {
		return cmp.Or(err, op.missing(req.ReviewID))
	}
	review := all[at]
	if review.State == sdk.ReviewStateComment {
		return op.fail(reviewkit.ErrInvalid, "it has no verdict")
	}
	withdrawals := withdrawalsOf(review, all)
	if !review.Dismissed {
		resp, err := c.api.PullRequests.DismissPullReview(ctx, op.owner, op.repo, op.number, review.ID, sdk.DismissPullReviewOptions{Message: req.Message})
		if !hasStatus(resp, http.StatusForbidden) || !op.isMine(review.Reviewer) {
			return op.explain(resp, err)
		}
		withdrawal, err := op.submit(ctx, sdk.CreatePullReviewOptions{
			State: sdk.ReviewStateRequestChanges,
			Body:  withNote("This only withdraws my earlier review. "+req.Message, noteAbout(noteWithdrawal, review.ID)),
		})
		if err != nil {
			return err
		}
		withdrawals = append(withdrawals, withdrawal)
	}
	for _, withdrawal := range withdrawals {
		if err := op.deleteReview(ctx, withdrawal); err != nil {
			return err
		}
	}
	return nil
}
