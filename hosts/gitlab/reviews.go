package gitlab

import (
	"cmp"
	"context"
	"crypto/sha1" //nolint:gosec // GitLab names a line by this hash of its path.
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
	"github.com/reviewkit/reviewkit/internal/locale"
)

// GitLab's own reviews are batches of drafts, and publishing one publishes all of the account's.
// So a review here is its threads, and then a note whose footer has the verdict and the commit.
// A request for changes is a resolvable note, which holds up a merge where threads must be
// resolved, and which a person dismisses by resolving it.

const (
	// approving is the verdict of a note whose approval may not have been given yet. The note
	// comes first, so that there is never an approval that the bot cannot find and withdraw.
	approving reviewkit.Verdict = "approving"
	// diffWaits is how often a diff that GitLab is still making is waited for.
	diffWaits = 4
)

var (
	reviewFooter = regexp.MustCompile(`(?:^|\n\n)<sub>[^\n]*</sub><!-- review (comment|approve|approving|request-changes|dismissed) ([0-9a-f]+) -->[\s\v]*$`)
	captions     = map[reviewkit.Verdict]string{
		reviewkit.VerdictComment:        locale.Message("Reviewed {1}."),
		reviewkit.VerdictApprove:        locale.Message("Approved {1}."),
		approving:                       locale.Message("Approving {1}."),
		reviewkit.VerdictRequestChanges: locale.Message("Requested changes to {1}. Resolve this thread to overrule that."),
		reviewkit.VerdictDismissed:      locale.Message("**The verdict on {1} is withdrawn.**"),
	}
)

func (op *operation) withFooter(body string, verdict reviewkit.Verdict, commit, message string) string {
	caption := locale.FromContext(op.ctx).Text(captions[verdict], fmt.Sprintf("%.8s", commit))
	caption = strings.Join(strings.Fields(caption+" "+message), " ")
	return fmt.Sprintf("%s\n\n<sub>%s</sub><!-- review %s %s -->", body, caption, verdict, commit)
}

// isReview is for a discussion's first note.
func isReview(note gl.Note) bool {
	return note.NoteableType != "Issue" && note.Position == nil && reviewFooter.MatchString(note.Body)
}

func (op *operation) review(note gl.Note) reviewkit.Review {
	review := reviewkit.Review{Comment: op.comment(op.in, "", note)}
	if footer := reviewFooter.FindStringSubmatch(note.Body); footer != nil {
		review.Body, review.Verdict, review.Commit = strings.TrimSuffix(note.Body, footer[0]), reviewkit.Verdict(footer[1]), footer[2]
	}
	return review
}

// reviews returns them with their verdicts as they stand now, and by their IDs, their discussions.
func (op *operation) reviews() (reviews []reviewkit.Review, discussions map[string]string) {
	discussions = map[string]string{}
	approvers := sync.OnceValue(op.approvers)
	for _, d := range slices.Backward(op.discussions()) {
		note := d.shown()[0]
		if !isReview(note) {
			continue
		}
		review := op.review(note)
		switch verdict := review.Verdict; {
		// An account has one approval, which belongs to its latest note.
		case (verdict == reviewkit.VerdictApprove || verdict == approving) && approvers()[note.Author.ID]:
			review.Verdict, approvers()[note.Author.ID] = reviewkit.VerdictApprove, false
		case verdict == reviewkit.VerdictApprove, verdict == reviewkit.VerdictRequestChanges && d.isResolved():
			review.Verdict = reviewkit.VerdictDismissed
		}
		reviews, discussions[review.ID] = slices.Insert(reviews, 0, review), d.ID
	}
	return reviews, discussions
}

// approvers counts the token's account if GitLab does not say, so that no approval is left standing.
func (op *operation) approvers() map[int64]bool {
	listed := getIfAny[*gl.MergeRequestApprovals](op, op.item+"/approvals")
	approvers := map[int64]bool{op.me().ID: listed == nil}
	for _, approval := range valueOf(listed).ApprovedBy {
		approvers[valueOf(valueOf(approval).User).ID] = true
	}
	return approvers
}

// Reviews implements [reviewkit.ThreadStore]. It lists those that this package submitted: a
// person's review has no body on GitLab. An approval that a push reset is dismissed.
func (c *Client) Reviews(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Review, error) {
	op := c.on(ctx, "read the reviews of", req.Conversation)
	reviews, _ := op.reviews()
	return result(op, slices.DeleteFunc(reviews, func(review reviewkit.Review) bool { return review.Verdict == approving }))
}

// SubmitReview implements [reviewkit.ThreadStore]. Only the newest commit can be approved:
// any other is [reviewkit.ErrConflict].
func (c *Client) SubmitReview(ctx context.Context, req reviewkit.SubmitReviewRequest) (reviewkit.Review, error) {
	op := c.on(ctx, "review", req.Conversation)
	approves, blocks := req.Verdict == reviewkit.VerdictApprove, req.Verdict == reviewkit.VerdictRequestChanges
	op.require(approves || blocks || req.Verdict == reviewkit.VerdictComment, reviewkit.ErrInvalid, "that verdict cannot be submitted")
	op.requireCommit(req.Commit)
	for _, comment := range req.Comments {
		op.require(0 < comment.StartLine && comment.StartLine <= comment.Line, reviewkit.ErrInvalid, "a comment's lines are no range")
	}
	mr := op.mergeRequest()
	op.require(!approves || mr.SHA == req.Commit && mr.State == stateOpen, reviewkit.ErrConflict, "only the newest commit of an open merge request can be approved")
	version := sync.OnceValue(func() gl.MergeRequestDiffVersion { return op.version(req.Commit, mr) })
	for _, comment := range req.Comments {
		op.startDiscussion(comment.Body, positionOf(comment, version()))
	}
	switch body := op.withFooter(req.Body, req.Verdict, req.Commit, ""); {
	case approves:
		return result(op, op.review(op.write(http.MethodPut, op.approve(req), body)))
	case blocks:
		op.unapprove()
		return result(op, op.review(op.startDiscussion(body, nil)))
	default:
		return result(op, op.review(op.write(http.MethodPost, op.item+"/notes", body)))
	}
}

// version returns the newest of a merge request's diffs that ends at a commit.
func (op *operation) version(commit string, mr gl.MergeRequest) (none gl.MergeRequestDiffVersion) {
	if refs := mr.DiffRefs; refs.HeadSha == commit && refs.BaseSha != "" {
		return gl.MergeRequestDiffVersion{BaseCommitSHA: refs.BaseSha, StartCommitSHA: refs.StartSha, HeadCommitSHA: commit}
	}
	for waits := 0; op.err == nil; waits++ {
		for _, version := range list[gl.MergeRequestDiffVersion](op, op.item+"/versions", nil, wholeList) {
			if version.HeadCommitSHA == commit && version.BaseCommitSHA != "" {
				return version
			}
		}
		op.require(mr.SHA == commit, reviewkit.ErrInvalid, "no version of its diff ends at "+commit)
		if op.require(waits < diffWaits, reviewkit.ErrUnavailable, "GitLab has not made its diff yet; try again later"); op.err == nil {
			op.keep(op.clock.Sleep(op.ctx, time.Second<<waits))
		}
	}
	return none
}

func positionOf(comment reviewkit.InlineComment, version gl.MergeRequestDiffVersion) *gl.PositionOptions {
	end := rangeEnd(comment, comment.End, comment.Line)
	position := &gl.PositionOptions{
		BaseSHA: &version.BaseCommitSHA, StartSHA: &version.StartCommitSHA, HeadSHA: &version.HeadCommitSHA, PositionType: new("text"),
		NewPath: &comment.Path, OldPath: new(cmp.Or(comment.OldPath, comment.Path)), OldLine: end.OldLine, NewLine: end.NewLine,
	}
	if comment.StartLine < comment.Line {
		position.LineRange = &gl.LineRangeOptions{Start: rangeEnd(comment, comment.Start, comment.StartLine), End: end}
	}
	return position
}

// rangeEnd names a line as GitLab does: an added one by its new number, a removed one by its
// old number, and any other by both. A line with no position is taken for a changed one.
func rangeEnd(comment reviewkit.InlineComment, at reviewkit.DiffPosition, line int) *gl.LinePositionOptions {
	if at.Op == 0 && comment.Side == reviewkit.SideLeft {
		at = reviewkit.DiffPosition{Op: reviewkit.LineDeleted, Old: line}
	}
	at = cmp.Or(at, reviewkit.DiffPosition{Op: reviewkit.LineAdded, New: line})
	code := fmt.Sprintf("%x_%d_%d", sha1.Sum([]byte(comment.Path)), at.Old, at.New) //nolint:gosec // It is a name, not a proof.
	end := &gl.LinePositionOptions{LineCode: &code, Type: new("new")}
	if at.Op != reviewkit.LineAdded {
		end.Type, end.OldLine = new("old"), new(int64(at.Old))
	}
	if at.Op != reviewkit.LineDeleted {
		end.NewLine = new(int64(at.New))
	}
	return end
}

// approve returns the route of the note, which still says that it is approving.
func (op *operation) approve(req reviewkit.SubmitReviewRequest) (route string) {
	// An attempt that was cut off has left its note.
	earlier, _ := op.reviews()
	route = op.item + "/notes"
	if i := slices.IndexFunc(earlier, func(r reviewkit.Review) bool { return r.Mine && r.Verdict == approving }); i >= 0 {
		_, _ = op.try(http.MethodDelete, route+"/"+earlier[i].ID, nil, nil) // If it stays, it is listed nowhere.
	}
	route += "/" + commentID(op.write(http.MethodPost, route, op.withFooter(req.Body, approving, req.Commit, "")).ID, "")
	_, err := op.try(http.MethodPost, op.item+"/approve", &gl.ApproveMergeRequestOptions{SHA: &req.Commit}, nil)
	// GitLab answers 401 both to an account that may not approve, and to one that already has.
	isRefused := errors.Is(err, reviewkit.ErrUnauthorized)
	if err == nil || isRefused && op.approvers()[op.me().ID] {
		return route
	}
	if !reviewkit.IsTransient(err) {
		_, _ = op.try(http.MethodDelete, route, nil, nil)
	}
	op.require(!isRefused, reviewkit.ErrForbidden, "the project's approval settings do not let this account approve")
	op.keep(err)
	return route
}

// unapprove withdraws the account's approval, if it has given one.
func (op *operation) unapprove() {
	if op.approvers()[op.me().ID] {
		if _, err := op.try(http.MethodPost, op.item+"/unapprove", nil, nil); !isMissing(err) { // A push may have been quicker.
			op.keep(err)
		}
	}
}

// Dismiss implements [reviewkit.ThreadStore], for the account's own reviews.
func (c *Client) Dismiss(ctx context.Context, req reviewkit.DismissRequest) error {
	op := c.on(ctx, "dismiss a review of", req.Conversation)
	reviews, discussions := op.reviews()
	i := slices.IndexFunc(reviews, func(review reviewkit.Review) bool { return review.ID == req.ReviewID })
	if op.require(i >= 0, reviewkit.ErrNotFound, "it has no review "+hostkit.Quote(req.ReviewID)); op.err != nil {
		return op.err
	}
	review := reviews[i]
	op.require(review.Verdict != reviewkit.VerdictComment, reviewkit.ErrInvalid, "it has no verdict")
	op.require(review.Mine, reviewkit.ErrForbidden, "it is another account's")
	if review.Verdict == reviewkit.VerdictApprove {
		op.unapprove()
	} else if review.Verdict == reviewkit.VerdictRequestChanges && op.err == nil {
		op.keep(c.Resolve(ctx, reviewkit.ResolveRequest{Conversation: op.in, ThreadID: discussions[review.ID]}))
	}
	// A reply would turn the note into a thread that someone must resolve.
	op.write(http.MethodPut, op.item+"/notes/"+review.ID, op.withFooter(review.Body, reviewkit.VerdictDismissed, review.Commit, req.Message))
	return op.err
}
