package mention

import (
	"context"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/llm"
)

// TrackerOptions configure a [Tracker]. The zero value works.
type TrackerOptions struct {
	Identity reviewkit.Identity
	// Language is that of the tracker's own words, if it has them in it. Empty means English.
	Language string
	// Clock times the wait after a write whose outcome is unknown.
	Clock reviewkit.Clock
}

// Tracker manages the comments that answer mentions, for a program that has some
// other agent do the answering. An [Engine] has its own. It is safe for concurrent
// use.
type Tracker struct {
	store   reviewkit.ThreadStore
	markers ledger.Codec
	clock   reviewkit.Clock
}

// NewTracker returns a tracker that writes to store.
func NewTracker(store reviewkit.ThreadStore, opts TrackerOptions) (*Tracker, error) {
	if store == nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "a mention needs a store")
	}
	markers, err := ledger.NewCodec(opts.Identity)
	if err != nil {
		return nil, err
	}
	if opts.Clock == nil {
		opts.Clock = reviewkit.SystemClock{}
	}
	return &Tracker{store: store, markers: markers.In(opts.Language), clock: opts.Clock}, nil
}

// Tracking is a mention with the comment that answers it.
type Tracking struct {
	Mention   Mention `json:"mention"`
	CommentID string  `json:"commentId"`
	// Answered is set if the mention already had its answer.
	Answered bool `json:"answered,omitempty"`
}

// Start acknowledges a mention and posts its tracking comment, in its thread if it
// is in one. A mention gets one such comment, however often it is started.
// Mentions are told apart by their comment's ID, so one without is
// [reviewkit.ErrInvalid].
func (t *Tracker) Start(ctx context.Context, m Mention) (Tracking, error) {
	if m.Comment.ID == "" {
		return Tracking{}, reviewkit.Errorf(reviewkit.ErrInvalid, "the mention has no Comment.ID: post the question to the store, and use that comment")
	}
	comment := t.comment(Tracking{Mention: m})
	phase, err := comment.Start(ctx)
	return Tracking{Mention: m, CommentID: comment.CommentID, Answered: phase == ledger.PhaseDone}, err
}

// Tools returns update_comment, create_comment and create_review_comment_reply.
// They are bound to the mention's conversation, capped in number, and filter all
// that they write. An update counts as the answer.
func (t *Tracker) Tools(tracking Tracking) []llm.Tool {
	return (&commentTools{comment: t.comment(tracking)}).tools()
}

// Finish makes a tracking comment the answer. It writes even if ctx is over.
func (t *Tracker) Finish(ctx context.Context, tracking Tracking, answer string) error {
	return t.comment(tracking).End(ctx, ledger.Tracking{Phase: ledger.PhaseDone}, t.markers.Filter.Markdown(answer, publish.MaxAnswerChars))
}

// Fail ends a tracking comment that has no answer with the cause and what to do
// about it. It writes even if ctx is over.
func (t *Tracker) Fail(ctx context.Context, tracking Tracking, cause error) error {
	ctx, cancel := publish.Outlast(ctx)
	defer cancel()
	comment := t.comment(tracking)
	if phase, err := comment.Start(ctx); err != nil || phase == ledger.PhaseDone {
		return err
	}
	return comment.End(ctx, ledger.Tracking{Phase: ledger.PhaseFailed}, publish.Explain(t.markers, cause))
}

func (t *Tracker) comment(tracking Tracking) *publish.Tracked {
	m := tracking.Mention
	return &publish.Tracked{
		Writer:  publish.Writer{Store: t.store, Markers: t.markers, Conversation: m.Conversation, Clock: t.clock},
		Trigger: m.Comment, ReplyTo: m.ReplyTo, CommentID: tracking.CommentID,
	}
}
