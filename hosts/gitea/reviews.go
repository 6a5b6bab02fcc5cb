package gitea

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	sdk "gitea.dev/sdk"
	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/reviewkit/reviewkit"
)

// draftRest is how long a draft must stay as it is to count as left behind.
const draftRest = 2 * time.Second

var states = map[reviewkit.Verdict]sdk.ReviewStateType{
	reviewkit.VerdictComment: sdk.ReviewStateComment, reviewkit.VerdictApprove: sdk.ReviewStateApproved, reviewkit.VerdictRequestChanges: sdk.ReviewStateRequestChanges,
}

// headingOf returns the ID of the comment that Gitea added for a review. It is above those of the
// review's own code comments, and below those of replies. A review's own ID may be a comment's too.
func headingOf(review *sdk.PullReview) int64 {
	_, digits, _ := strings.Cut(review.HTMLURL, "#issuecomment-")
	id, _ := strconv.ParseInt(digits, 10, 64)
	return cmp.Or(id, -review.ID) // An imported review may have none.
}

func (s session) reviewOf(r *sdk.PullReview) reviewkit.Review {
	review := reviewkit.Review{Comment: s.commentOf(sdk.Comment{ID: headingOf(r), Poster: r.Reviewer, Body: r.Body, HTMLURL: r.HTMLURL, Created: r.Submitted}), Commit: r.CommitID}
	for verdict, state := range states {
		if r.State == state {
			review.Verdict = verdict
		}
	}
	if r.Dismissed {
		review.Verdict = reviewkit.VerdictDismissed
	}
	return review
}

// allReviews includes the account's draft, and requests for a review.
func (op *operation) allReviews() []*sdk.PullReview {
	return allPages(op, func(page sdk.ListOptions) answer[[]*sdk.PullReview] {
		return got(op.api.PullRequests.ListPullReviews(op.ctx, op.owner, op.repo, op.number, sdk.ListPullReviewsOptions{ListOptions: page}))
	})
}

// submittedReviews returns them in the order that they were submitted, and none for an issue.
func (op *operation) submittedReviews() []*sdk.PullReview {
	reviews := slices.DeleteFunc(op.allReviews(), func(r *sdk.PullReview) bool { return op.reviewOf(r).Verdict == "" })
	if missing := op.err; isMissing(missing) {
		if op.err = nil; op.issue().PullRequest != nil {
			op.keep(missing)
		}
	}
	slices.SortFunc(reviews, func(a, b *sdk.PullReview) int { return cmp.Compare(headingOf(a), headingOf(b)) })
	return slices.CompactFunc(reviews, func(a, b *sdk.PullReview) bool { return a.ID == b.ID })
}

// isSilent reports whether a review says nothing itself, as that around a reply does.
func isSilent(r *sdk.PullReview) bool {
	return r.State == sdk.ReviewStateComment && r.Body == "" || strings.HasPrefix(noteOf(r.Body), noteWithdrawal)
}

// withdrawalOf returns what an interrupted [Client.Dismiss] of a review has left, or nil.
func withdrawalOf(review *sdk.PullReview, all []*sdk.PullReview) *sdk.PullReview {
	return find(all, func(r *sdk.PullReview) bool {
		return !r.Dismissed && userOf(r.Reviewer) == userOf(review.Reviewer) && noteOf(r.Body) == fmt.Sprint(noteWithdrawal, review.ID)
	})
}

// Reviews implements [reviewkit.ThreadStore]. It leaves out those with neither a body nor a verdict.
func (c *Client) Reviews(ctx context.Context, req reviewkit.ConversationRequest) (reviews []reviewkit.Review, _ error) {
	op := c.on(ctx, "read the reviews of", req.Conversation)
	all := op.submittedReviews()
	for _, review := range all {
		// It stands until its withdrawal is finished, so that the caller tries again.
		if review.Dismissed = review.Dismissed && withdrawalOf(review, all) == nil; !isSilent(review) {
			reviews = append(reviews, op.reviewOf(review))
		}
	}
	return result(op, reviews)
}

// SubmitReview implements [reviewkit.ThreadStore]. Gitea shows a review's comments on one line
// as one conversation, so a line's earlier comments go ahead, in reviews without a body.
func (c *Client) SubmitReview(ctx context.Context, req reviewkit.SubmitReviewRequest) (reviewkit.Review, error) {
	op := c.on(ctx, "review", req.Conversation)
	note, part := op.checkReview(req), sdk.CreatePullReviewOptions{State: sdk.ReviewStateComment, CommitID: req.Commit}
	for _, inline := range req.Comments {
		comment := sdk.CreatePullReviewComment{Path: inline.Path, Body: withNote(inline.Body, note), NewLineNum: int64(inline.Line)}
		if inline.Side == reviewkit.SideLeft {
			comment.OldLineNum, comment.NewLineNum = comment.NewLineNum, 0
		}
		if slices.ContainsFunc(part.Comments, func(other sdk.CreatePullReviewComment) bool { other.Body = comment.Body; return other == comment }) {
			op.submit(part)
			part.Comments = nil
		}
		part.Comments = append(part.Comments, comment)
	}
	part.State, part.Body = states[req.Verdict], req.Body
	return result(op, op.reviewOf(op.submit(part)))
}

// checkReview refuses what Gitea would accept and not show, or fail on halfway.
// It returns the note for the review's comments.
func (op *operation) checkReview(req reviewkit.SubmitReviewRequest) (note string) {
	comments := req.Verdict == reviewkit.VerdictComment
	op.requireCommit(req.Commit)
	op.require(states[req.Verdict] != "", reviewkit.ErrInvalid, "the verdict %q cannot be submitted", req.Verdict)
	op.require(strings.TrimSpace(req.Body) != "" || req.Verdict == reviewkit.VerdictApprove || comments && len(req.Comments) > 0, reviewkit.ErrInvalid, "it needs a body")
	pull := op.pull()
	op.require(comments || !op.isMine(pull.Poster), reviewkit.ErrForbidden, "an account cannot approve or reject its own pull request")
	op.require(comments || pull.State != sdk.StateClosed, reviewkit.ErrConflict, "it is closed")
	var files []*gitdiff.File
	if note = noteThread; valueOf(pull.Head).Sha != req.Commit {
		// Gitea has no diff for an older commit, so its lines are taken on trust.
		note = noteLateThread
		op.tree(req.Commit, reviewkit.ErrInvalid)
	} else if len(req.Comments) > 0 {
		var err error
		files, _, err = gitdiff.Parse(bytes.NewReader(got(op.api.PullRequests.GetPullRequestDiff(op.ctx, op.owner, op.repo, op.number, sdk.PullRequestDiffOptions{})).in(op)))
		op.require(err == nil, reviewkit.ErrInvalid, "Gitea's diff cannot be read: %v", err)
	}
	for _, c := range req.Comments {
		placed := fs.ValidPath(c.Path) && c.Line > 0 && c.StartLine <= c.Line && (note == noteLateThread || isInDiff(files, c))
		op.require(placed, reviewkit.ErrInvalid, "lines %d to %d of %q are not in the diff", c.StartLine, c.Line, c.Path)
	}
	return note
}

func isInDiff(files []*gitdiff.File, c reviewkit.InlineComment) bool {
	return slices.ContainsFunc(files, func(file *gitdiff.File) bool {
		return cmp.Or(file.NewName, file.OldName) == c.Path && slices.ContainsFunc(file.TextFragments, func(hunk *gitdiff.TextFragment) bool {
			first, lines := hunk.NewPosition, hunk.NewLines
			if c.Side == reviewkit.SideLeft {
				first, lines = hunk.OldPosition, hunk.OldLines
			}
			return first <= int64(c.Line) && int64(c.Line) < first+lines
		})
	})
}

func (op *operation) submit(review sdk.CreatePullReviewOptions) *sdk.PullReview {
	draft := &op.drafts[max(op.number, 0)%int64(len(op.drafts))]
	draft.Lock()
	defer draft.Unlock()
	// A run of replies looks for a draft once, since each of them lengthens the list of reviews.
	if draft.lastReply != op.action || op.clock.Now().Sub(draft.repliedAt) > draftRest {
		op.clearDraft()
	}
	submitted := one(op.api.PullRequests.CreatePullReview(op.ctx, op.owner, op.repo, op.number, review)).in(op)
	if draft.lastReply = ""; op.err == nil && review.CommitID == "" && review.Body == "" {
		draft.lastReply, draft.repliedAt = op.action, op.clock.Now()
	}
	return &submitted
}

// clearDraft deletes the draft that a failed review has left, which the next one would
// publish. It waits for one that another process is writing, and never deletes a person's.
func (op *operation) clearDraft() {
	for before := new(sdk.PullReview); op.err == nil; op.keep(op.clock.Sleep(op.ctx, draftRest)) {
		draft := find(op.allReviews(), func(r *sdk.PullReview) bool { return r.State == sdk.ReviewStatePending && op.isMine(r.Reviewer) })
		if draft == nil {
			return
		}
		byHand := slices.ContainsFunc(op.listCodeComments(draft.ID).in(op), func(c *sdk.PullReviewComment) bool { return noteOf(c.Body) == "" })
		op.require(!byHand && draft.Body == "", reviewkit.ErrConflict, "this account has a draft review there; submit or delete it")
		if op.err != nil || draft.ID == before.ID && draft.CodeCommentsCount == before.CodeCommentsCount {
			op.check(op.api.PullRequests.DeletePullReview(op.ctx, op.owner, op.repo, op.number, draft.ID))
			return
		}
		before = draft
	}
}

// Dismiss implements [reviewkit.ThreadStore]. Gitea lets only a repository's admin dismiss, but an
// account's new verdict dismisses its earlier one. So any other account requests changes, and deletes
// that request. An approval could start a merge, and deleting the review would take its threads along.
func (c *Client) Dismiss(ctx context.Context, req reviewkit.DismissRequest) error {
	op := c.on(ctx, "dismiss a review of", req.Conversation)
	all := op.submittedReviews()
	review := valueOf(find(all, func(r *sdk.PullReview) bool { return op.reviewOf(r).ID == req.ReviewID }))
	op.require(review.ID != 0, reviewkit.ErrNotFound, "no review has the ID %q", req.ReviewID)
	op.require(review.State != sdk.ReviewStateComment, reviewkit.ErrInvalid, "it has no verdict")
	withdrawal := withdrawalOf(&review, all)
	if !review.Dismissed {
		resp, err := c.api.PullRequests.DismissPullReview(op.ctx, op.owner, op.repo, op.number, review.ID, sdk.DismissPullReviewOptions{Message: req.Message})
		if got(0, resp, err).is(http.StatusForbidden) && op.isMine(review.Reviewer) {
			body := withNote("This only withdraws my earlier review. "+req.Message, fmt.Sprint(noteWithdrawal, review.ID))
			withdrawal, err = op.submit(sdk.CreatePullReviewOptions{State: sdk.ReviewStateRequestChanges, Body: body}), nil
		}
		op.check(resp, err)
	}
	if withdrawal != nil {
		op.check(c.api.PullRequests.DeletePullReview(op.ctx, op.owner, op.repo, op.number, withdrawal.ID))
	}
	return op.err
}
