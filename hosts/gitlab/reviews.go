package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
)

// GitLab's own reviews are batches of drafts: publishing one publishes all of the account's,
// and it has no body. So a review here is its threads, and then a note whose footer has the
// verdict and the commit. A request for changes is a resolvable note, which holds up a merge
// where threads must be resolved, and which a person dismisses by resolving it.

// approving is the verdict of a note whose approval may not have been given yet. The note
// comes first, so that there is never an approval that the bot cannot find and withdraw.
const approving reviewkit.Verdict = "approving"

var captions = map[reviewkit.Verdict]string{
	reviewkit.VerdictComment:        "Reviewed %.8s.",
	reviewkit.VerdictApprove:        "Approved %.8s.",
	approving:                       "Approving %.8s.",
	reviewkit.VerdictRequestChanges: "Requested changes to %.8s. Resolve this thread to overrule that.",
	reviewkit.VerdictDismissed:      "**The verdict on %.8s is withdrawn.**",
}

func reviewBody(body string, verdict reviewkit.Verdict, commit, message string) *string {
	caption := strings.Join(strings.Fields(fmt.Sprintf(captions[verdict], commit)+" "+message), " ")
	return inert(fmt.Sprintf("%s\n\n<sub>%s</sub><!-- review %s %s -->", body, caption, verdict, commit))
}

// A reviewNote is a review, and where it is kept.
type reviewNote struct {
	reviewkit.Review
	note       *gl.Note
	discussion string
}

func (c *Client) reviewOf(ctx context.Context, in reviewkit.Conversation, discussion string, note *gl.Note) (reviewNote, error) {
	comment, err := c.comment(ctx, in, "", note)
	review := reviewNote{Review: reviewkit.Review{Comment: comment}, note: note, discussion: discussion}
	if footer := reviewFooter.FindStringSubmatch(note.Body); footer != nil {
		review.Body, review.Verdict, review.Commit = strings.TrimSuffix(note.Body, footer[0]), reviewkit.Verdict(footer[1]), footer[2]
	}
	if captions[review.Verdict] == "" {
		review.Verdict = reviewkit.VerdictComment
	}
	return review, err
}

// reviewNotes returns the reviews with their verdicts as they stand now.
func (c *Client) reviewNotes(ctx context.Context, in reviewkit.Conversation) ([]reviewNote, error) {
	found, err := c.discussions(ctx, in)
	if err != nil || in.Issue {
		return nil, err
	}
	var reviews []reviewNote
	var approvers map[int64]bool
	for _, d := range slices.Backward(found) {
		note := written(d)[0]
		if isOnDiff(note) || !reviewFooter.MatchString(note.Body) {
			continue
		}
		review, err := c.reviewOf(ctx, in, d.ID, note)
		isApproval := review.Verdict == reviewkit.VerdictApprove || review.Verdict == approving
		if err == nil && isApproval && approvers == nil {
			approvers, err = c.approvers(ctx, in)
		}
		switch {
		case err != nil:
			return nil, err
		// An account has one approval, which belongs to its latest note.
		case isApproval && approvers[note.Author.ID]:
			review.Verdict, approvers[note.Author.ID] = reviewkit.VerdictApprove, false
		case review.Verdict == reviewkit.VerdictApprove, review.Verdict == reviewkit.VerdictRequestChanges && isResolved(d):
			review.Verdict = reviewkit.VerdictDismissed
		}
		reviews = append(reviews, review)
	}
	slices.Reverse(reviews)
	return reviews, nil
}

func (c *Client) approvers(ctx context.Context, in reviewkit.Conversation) (map[int64]bool, error) {
	state, err := got(c.api.MergeRequests.GetMergeRequestApprovals(in.Repo, int64(in.Number), gl.WithContext(ctx))).to("read the approvals of " + nameOf(in))
	if err != nil {
		return nil, err
	}
	approvers := map[int64]bool{}
	for _, approval := range state.ApprovedBy {
		if approval != nil && approval.User != nil {
			approvers[approval.User.ID] = true
		}
	}
	return approvers, nil
}

// Reviews implements [reviewkit.ThreadStore]. It lists those that this package submitted: a
// person's review has no body on GitLab. An approval that a push reset is dismissed.
func (c *Client) Reviews(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Review, error) {
	notes, err := c.reviewNotes(ctx, req.Conversation)
	var reviews []reviewkit.Review
	for _, note := range notes {
		if note.Verdict != approving {
			reviews = append(reviews, note.Review)
		}
	}
	return reviews, err
}

// SubmitReview implements [reviewkit.ThreadStore]. Only the newest commit can be approved:
// any other is [reviewkit.ErrConflict].
func (c *Client) SubmitReview(ctx context.Context, req reviewkit.SubmitReviewRequest) (reviewkit.Review, error) {
	in, action := req.Conversation, "review "+nameOf(req.Conversation)
	if req.Verdict != reviewkit.VerdictComment && req.Verdict != reviewkit.VerdictApprove && req.Verdict != reviewkit.VerdictRequestChanges {
		return reviewkit.Review{}, invalid("%q is not a verdict that can be submitted", req.Verdict)
	}
	if err := c.startThreads(ctx, action, req); err != nil {
		return reviewkit.Review{}, err
	}
	var note *gl.Note
	var err error
	switch body := reviewBody(req.Body, req.Verdict, req.Commit, ""); req.Verdict {
	case reviewkit.VerdictApprove:
		note, err = c.approve(ctx, req)
	case reviewkit.VerdictRequestChanges:
		if err = c.unapprove(ctx, in); err == nil || errors.Is(err, reviewkit.ErrForbidden) {
			note, err = c.startDiscussion(ctx, action, in, body, nil)
		}
	default:
		note, err = c.addNote(ctx, in, body).to(action)
	}
	if err != nil {
		return reviewkit.Review{}, err
	}
	review, err := c.reviewOf(ctx, in, "", note)
	return review.Review, err
}

// startThreads makes every check that needs no write, and then starts a review's threads.
func (c *Client) startThreads(ctx context.Context, action string, req reviewkit.SubmitReviewRequest) error {
	problems := []error{checkCommit(req.Commit)}
	for _, comment := range req.Comments {
		problems = append(problems, checkPlace(comment))
	}
	if err := cmp.Or(problems...); err != nil {
		return err
	}
	if _, err := c.me(ctx); err != nil {
		return err
	}
	mr, err := c.mergeRequest(ctx, req.Conversation)
	switch {
	case err != nil:
		return err
	case req.Verdict == reviewkit.VerdictApprove && (mr.SHA != req.Commit || mr.State != stateOpen):
		return refused(reviewkit.ErrConflict, action, "only the newest commit of an open merge request can be approved")
	case len(req.Comments) == 0:
		return nil
	}
	version, err := c.version(ctx, action, req, mr.SHA == req.Commit)
	for _, comment := range req.Comments {
		if err == nil {
			_, err = c.startDiscussion(ctx, action, req.Conversation, inert(comment.Body), positionOf(comment, version))
		}
	}
	return err
}

func (c *Client) startDiscussion(ctx context.Context, action string, in reviewkit.Conversation, body *string, at *gl.PositionOptions) (*gl.Note, error) {
	started := got(c.api.Discussions.CreateMergeRequestDiscussion(in.Repo, int64(in.Number),
		&gl.CreateMergeRequestDiscussionOptions{Body: body, Position: at}, gl.WithContext(ctx)))
	first := result[gl.Note]{resp: started.resp, err: started.err}
	if started.value != nil && len(started.value.Notes) > 0 {
		first.value = started.value.Notes[0]
	}
	return first.to(action)
}

func (c *Client) approve(ctx context.Context, req reviewkit.SubmitReviewRequest) (*gl.Note, error) {
	in, action := req.Conversation, "approve "+nameOf(req.Conversation)
	earlier, err := c.reviewNotes(ctx, in)
	// An attempt that was cut off has left its note.
	for _, review := range earlier {
		if err == nil && review.Mine && review.Verdict == approving {
			err = c.deleteNote(ctx, action, in, review.note.ID)
		}
	}
	if err != nil {
		return nil, err
	}
	note, err := c.addNote(ctx, in, reviewBody(req.Body, approving, req.Commit, "")).to(action)
	if err != nil {
		return nil, err
	}
	_, err = got(c.api.MergeRequestApprovals.ApproveMergeRequest(in.Repo, int64(in.Number), &gl.ApproveMergeRequestOptions{SHA: &req.Commit}, gl.WithContext(ctx))).to(action)
	// GitLab answers 401 both to an account that may not approve, and to one that already has.
	if errors.Is(err, reviewkit.ErrUnauthorized) {
		var approvers map[int64]bool
		if approvers, err = c.approvers(ctx, in); err == nil && !approvers[note.Author.ID] {
			err = refused(reviewkit.ErrForbidden, action, "the project's approval settings do not let this account")
		}
	}
	switch {
	case err == nil:
		return c.editNote(ctx, in, note.ID, reviewBody(req.Body, req.Verdict, req.Commit, "")).to(action)
	case !reviewkit.IsTransient(err):
		_ = c.deleteNote(ctx, action, in, note.ID) // If it stays, it is listed nowhere, and the next approval deletes it.
	}
	return nil, err
}

func (c *Client) deleteNote(ctx context.Context, action string, in reviewkit.Conversation, note int64) error {
	resp, err := c.api.Notes.DeleteMergeRequestNote(in.Repo, int64(in.Number), note, gl.WithContext(ctx))
	return explain(action, resp, err)
}

// unapprove withdraws the account's approval, if it has given one.
func (c *Client) unapprove(ctx context.Context, in reviewkit.Conversation) error {
	resp, err := c.api.MergeRequestApprovals.UnapproveMergeRequest(in.Repo, int64(in.Number), gl.WithContext(ctx))
	if err = explain("withdraw the approval of "+nameOf(in), resp, err); isMissing(err) {
		return nil
	}
	return err
}

// Dismiss implements [reviewkit.ThreadStore], for the account's own reviews.
func (c *Client) Dismiss(ctx context.Context, req reviewkit.DismissRequest) error {
	in, action := req.Conversation, "dismiss a review of "+nameOf(req.Conversation)
	reviews, err := c.reviewNotes(ctx, in)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(reviews, func(review reviewNote) bool { return review.ID == req.ReviewID })
	if i < 0 {
		return noSuch(action, "review", req.ReviewID)
	}
	review := reviews[i]
	switch {
	case review.Verdict == reviewkit.VerdictComment:
		err = refused(reviewkit.ErrInvalid, action, "it has no verdict")
	case !review.Mine:
		err = refused(reviewkit.ErrForbidden, action, "it is another account's")
	case review.Verdict == reviewkit.VerdictApprove:
		err = c.unapprove(ctx, in)
	case review.Verdict == reviewkit.VerdictRequestChanges:
		err = c.Resolve(ctx, reviewkit.ResolveRequest{Conversation: in, ThreadID: review.discussion})
	}
	if err == nil {
		// A reply would turn the note into a thread that someone must resolve.
		_, err = c.editNote(ctx, in, review.note.ID, reviewBody(review.Body, reviewkit.VerdictDismissed, review.Commit, req.Message)).to(action)
	}
	return err
}
