package reviewkit

import "context"

// Delivery is a webhook that is known to come from the code host.
type Delivery struct {
	// ID is the same on a redelivery.
	ID string
	// Activity has no Kind if a bot has no use for the event.
	Activity Activity
	// Event and Payload are the host's own name for the event, and its JSON.
	Event   string
	Payload []byte
}

// ActivityKind says what happened on a code host.
type ActivityKind string

// The kinds of activity. Whatever else happens has the empty kind, and is ignored.
const (
	// ActivityOpened is a pull request that was opened, reopened or made ready for review.
	ActivityOpened ActivityKind = "opened"
	// ActivityPushed is a pull request with a new head, or a new base branch.
	ActivityPushed  ActivityKind = "pushed"
	ActivityLabeled ActivityKind = "labeled"
	// ActivityUnlabeled is a pull request that lost a label.
	ActivityUnlabeled ActivityKind = "unlabeled"
	// ActivityRetitled is a pull request with a new title, and the same base branch.
	ActivityRetitled ActivityKind = "retitled"
	// ActivityThreadChanged is a review thread that was resolved or reopened.
	ActivityThreadChanged ActivityKind = "thread-changed"
	// ActivityClosed is a pull request that was closed or merged.
	ActivityClosed ActivityKind = "closed"
	// ActivityCommented is a new comment, or a submitted review. An edit is not.
	ActivityCommented ActivityKind = "commented"
)

// Surface says where a comment was written.
type Surface string

// The surfaces.
const (
	SurfaceIssue       Surface = "issue-comment"
	SurfacePullRequest Surface = "pr-comment"
	SurfaceThread      Surface = "review-comment"
	SurfaceReview      Surface = "review-body"
)

// Activity is a webhook in a form that fits any code host.
type Activity struct {
	Kind         ActivityKind `json:"kind"`
	Conversation Conversation `json:"conversation"`
	// Host tells code hosts apart in a queue that serves several. Adapters leave it empty.
	Host string `json:"host,omitempty"`
	// Actor is who did it. A host may leave it out for a changed thread.
	Actor User `json:"actor"`
	// PullRequest is set if the webhook held all of it, as it was at that moment.
	PullRequest *PullRequest `json:"pullRequest,omitempty"`
	// Label is the one that was added or removed. A host may leave out a removed one.
	Label string `json:"label,omitempty"`
	// OldTitle is the title that a retitled pull request had before.
	OldTitle string `json:"oldTitle,omitempty"`
	// Surface and Comment are set for a comment. Its ID is the [ThreadStore]'s.
	Surface Surface `json:"surface,omitempty"`
	Comment Comment `json:"comment,omitzero"`
	// ReplyTo is the ID of the first comment of its thread, which may be its own.
	// It is empty outside a thread.
	ReplyTo string `json:"replyTo,omitempty"`

	// Deferred is set if only the host's API can say what happened, or if several
	// things did. It is the adapter's note to itself, for [ActivityExpander]. Until
	// then, only Conversation can be relied on, and Kind is the adapter's best guess.
	Deferred string `json:"deferred,omitempty"`
}

// ActivityExpander is a [ThreadStore] whose webhooks do not always say what happened.
// A queue stores such an activity first, so the host need not wait for its own API.
type ActivityExpander interface {
	// ExpandActivity returns the activities that a deferred one stands for, in order.
	// There may be none, and none of them is deferred. It writes nothing, and gives
	// the same comments if it is asked again.
	ExpandActivity(ctx context.Context, activity Activity) ([]Activity, error)
}
