package gitea

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
)

// labelTime is how long before its webhook's time a label may have been changed.
const labelTime = 2 * time.Second

// deferred is an activity's Deferred: a comment's ID, a review, or else a change of labels.
// Queues store it, so later versions must read it.
type deferred struct {
	Comment int64               `json:"comment,omitempty"`
	Review  sdk.ReviewStateType `json:"review,omitempty"`
	// Nth counts the pull request's reviews, and At is when it last changed, this event included.
	Nth int       `json:"nth,omitempty"`
	At  time.Time `json:"at,omitzero"`
}

func (d deferred) String() string {
	encoded, _ := json.Marshal(d) //nolint:errchkjson // The time was read from JSON.
	return string(encoded)
}

// ExpandActivity implements [reviewkit.ActivityExpander]. It finds the thread of a
// reply, the comments of a review, and the labels that changed. What has been
// deleted since gives no activity.
func (c *Client) ExpandActivity(ctx context.Context, activity reviewkit.Activity) ([]reviewkit.Activity, error) {
	if activity.Deferred == "" {
		return []reviewkit.Activity{activity}, nil
	}
	op, err := c.inConversation(ctx, "find out what happened on", activity.Conversation)
	if err != nil {
		return nil, err
	}
	var note deferred
	if err := json.Unmarshal([]byte(activity.Deferred), &note); err != nil {
		return nil, op.fail(reviewkit.ErrInvalid, "the activity did not come from Gitea's webhook")
	}
	activity.Deferred = ""
	switch {
	case note.Comment != 0:
		return op.expandComment(ctx, activity, note.Comment)
	case note.Review != "":
		return op.expandReview(ctx, activity, note)
	}
	return op.expandLabels(ctx, activity, note.At)
}

// expandComment keeps the words that the webhook had, since any writer can edit them.
func (op operation) expandComment(ctx context.Context, activity reviewkit.Activity, id int64) ([]reviewkit.Activity, error) {
	found, resp, err := op.api.Issues.GetIssueComment(ctx, op.owner, op.repo, id)
	switch {
	case err == nil:
		activity.Comment.Mine = op.isMine(found.Poster)
		return []reviewkit.Activity{activity}, nil
	case hasStatus(resp, http.StatusNotFound):
		return nil, nil
	case !hasStatus(resp, http.StatusNoContent): // That is the answer for a code comment.
		return nil, op.explain(resp, err)
	}
	threads, err := op.threads(ctx)
	replies := op.inThreads(activity, threads, func(other commentID) bool { return other.number == id })
	for i := range replies {
		replies[i].Comment.Body, _ = splitNote(activity.Comment.Body)
		replies[i].Comment.EditedAt = time.Time{}
	}
	return replies, err
}

// inThreads returns an activity for each comment that is wanted.
func (op operation) inThreads(like reviewkit.Activity, threads []reviewkit.Thread, wanted func(commentID) bool) (activities []reviewkit.Activity) {
	for _, thread := range threads {
		for _, comment := range thread.Comments {
			if id, _ := op.parseID(comment.ID); wanted(id) {
				like.Surface, like.Comment, like.ReplyTo = reviewkit.SurfaceThread, comment, thread.Comments[0].ID
				activities = append(activities, like)
			}
		}
	}
	return activities
}

// expandReview finds a review by its author, state and body. Among those that are alike, its
// place in the count decides, or if a deletion has upset that, it is the last by then.
func (op operation) expandReview(ctx context.Context, activity reviewkit.Activity, note deferred) (activities []reviewkit.Activity, _ error) {
	reviews, err := op.submittedReviews(ctx)
	var review *sdk.PullReview
	for i, r := range reviews {
		if userOf(r.Reviewer) == activity.Actor && r.State == note.Review && r.Body == activity.Comment.Body && !r.Submitted.After(note.At) {
			if review = r; i+1 == note.Nth {
				break
			}
		}
	}
	if review == nil {
		return nil, err
	}
	if !carriesOnly(review) {
		activity.Comment = op.reviewOf(review).Comment
		activities = append(activities, activity)
	}
	if review.CodeCommentsCount == 0 {
		return activities, nil
	}
	threads, err := op.threadsOf(ctx, reviews)
	if err != nil {
		return nil, err
	}
	// Later replies from the browser join the review, but have webhooks of their own.
	return append(activities, op.inThreads(activity, threads, func(id commentID) bool { return id.review == review.ID && id.number < headingOf(review) })...), nil
}

// expandLabels returns the actor's latest changes by then that agree with the webhook's labels.
func (op operation) expandLabels(ctx context.Context, activity reviewkit.Activity, at time.Time) (activities []reviewkit.Activity, _ error) {
	events, err := op.timeline(ctx, at.Add(-labelTime))
	var latest time.Time
	for _, event := range events {
		if event.Type != "label" || event.Label == nil || event.Created.After(at) || userOf(event.Poster) != activity.Actor {
			continue
		}
		added := event.Body == "1"
		if activity.PullRequest != nil && added != slices.Contains(activity.PullRequest.Labels, event.Label.Name) {
			continue
		}
		if event.Created.After(latest) {
			latest, activities = event.Created, nil
		}
		if activity.Kind, activity.Label = reviewkit.ActivityUnlabeled, event.Label.Name; added {
			activity.Kind = reviewkit.ActivityLabeled
		}
		activities = append(activities, activity)
	}
	return activities, err
}
