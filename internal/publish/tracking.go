package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/llm"
)

const (
	// MaxAnswerChars leaves room in a comment for its marker and a note.
	MaxAnswerChars = reviewkit.MaxCommentLength - 2000
	maxCauseChars  = 600
	// finalWriteTimeout is how long a job's last writes get once its context is done.
	finalWriteTimeout = 30 * time.Second
)

// Tracked is the comment that answers one request.
type Tracked struct {
	Writer
	// Trigger is the comment that asked, and ReplyTo the ID of its thread's first
	// comment, if it is in one.
	Trigger            reviewkit.Comment
	ReplyTo, CommentID string
	// Head is the commit that the request was made on. Begin takes it from a comment that exists.
	Head string
}

// Begin posts the tracking comment, unless it is already in seen, the comments of
// its thread or conversation. It returns the comment's phase.
func (t *Tracked) Begin(ctx context.Context, seen []reviewkit.Comment) (ledger.Phase, error) {
	marker := ledger.TrackingMarker(t.Trigger.ID, ledger.Tracking{Phase: ledger.PhaseWorking, Head: t.Head})
	if at := slices.IndexFunc(seen, func(c reviewkit.Comment) bool { return t.Markers.Has(c, marker) }); at >= 0 {
		t.CommentID = seen[at].ID
		state, _ := t.Markers.Tracking(seen[at])
		t.Head = cmp.Or(state.Head, t.Head)
		return state.Phase, nil
	}
	comment, err := t.Post(ctx, t.ReplyTo, marker, t.Regarding(t.ReplyTo)+"👀 "+t.Markers.Language.Text("Working on it. This comment will be updated."))
	if err != nil {
		return "", fmt.Errorf("posting the tracking comment: %w", err)
	}
	t.CommentID = comment.ID
	if acknowledger, ok := reviewkit.As[reviewkit.Acknowledger](t.Store); ok {
		// The comment already says that the request was seen.
		_ = acknowledger.Acknowledge(ctx, reviewkit.AcknowledgeRequest{Conversation: t.Conversation, CommentID: t.Trigger.ID})
	}
	return ledger.PhaseWorking, nil
}

// Start is Begin for a caller that has not read the conversation.
func (t *Tracked) Start(ctx context.Context) (ledger.Phase, error) {
	seen, err := t.commentsAt(ctx, t.ReplyTo)
	if err != nil {
		return "", err
	}
	return t.Begin(ctx, seen)
}

// Header is what the comment starts with while it shows progress.
func (t *Tracked) Header() string {
	return t.Markers.Mark(ledger.TrackingMarker(t.Trigger.ID, ledger.Tracking{Phase: ledger.PhaseWorking, Head: t.Head}), t.Regarding(t.ReplyTo))
}

// Regarding returns the paragraph that starts a reply which may show away from its
// thread, or "". It quotes the request.
func (t *Tracked) Regarding(replyTo string) string {
	if replyTo == "" || !t.traits().RepliesApart {
		return ""
	}
	var words []string
	for line := range strings.Lines(markdown.Clean(t.Trigger.Body)) {
		if !strings.HasPrefix(line, ">") {
			words = append(words, strings.Fields(line)...)
		}
	}
	return t.Markers.Regarding(cmp.Or(strings.Join(words, " "), t.Markers.Language.Text("your comment")), t.Trigger.URL) + "\n\n"
}

// Set replaces the comment's state and its text, which must be filtered. If
// someone has deleted the comment, a new one takes its place.
func (t *Tracked) Set(ctx context.Context, state ledger.Tracking, visible string) error {
	state.Head, visible = t.Head, t.Regarding(t.ReplyTo)+visible
	marker := ledger.TrackingMarker(t.Trigger.ID, state)
	err := t.Edit(ctx, t.CommentID, t.Markers.Mark(marker, visible))
	if !errors.Is(err, reviewkit.ErrNotFound) {
		return err
	}
	comment, err := t.Post(ctx, t.ReplyTo, marker, visible)
	if err == nil {
		t.CommentID = comment.ID
	}
	return err
}

// Outlast returns a context for a job's last writes. Its time starts to run only when
// ctx ends, so a long queue of writes does not use it up.
func Outlast(ctx context.Context) (context.Context, context.CancelFunc) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		select {
		case <-time.After(finalWriteTimeout):
			cancel()
		case <-lasting.Done():
		}
	})
	return lasting, func() { stop(); cancel() }
}

// Reason returns an error's text, with plain words for a cancellation.
func Reason(err error) string {
	if errors.Is(err, context.Canceled) && strings.Contains(err.Error(), context.Canceled.Error()) {
		return "it was cancelled"
	}
	return err.Error()
}

// End writes the final status, even if ctx is done.
func (t *Tracked) End(ctx context.Context, state ledger.Tracking, visible string) error {
	ctx, cancel := Outlast(ctx)
	defer cancel()
	if err := t.Set(ctx, state, visible); err != nil {
		return fmt.Errorf("finishing the tracking comment: %w", err)
	}
	return nil
}

// Explain says, for a comment, why a job ended early and what to do about it.
func Explain(markers ledger.Codec, err error) string {
	lang := markers.Language
	advice := lang.Text("Ask again. If it keeps failing, tell whoever runs this bot.")
	switch {
	case errors.Is(err, context.Canceled):
		return "⏹️ " + lang.Text("This was cancelled before it finished. Ask again if you still need it.")
	case errors.Is(err, context.DeadlineExceeded):
		return "⏱️ " + lang.Text("This timed out. Ask again, for less at once.")
	case errors.Is(err, llm.ErrBudget), errors.Is(err, llm.ErrContextOverflow), errors.Is(err, reviewkit.ErrTooLarge):
		advice = lang.Text("Ask for less at once, or have the limit raised.")
	case reviewkit.IsTransient(err):
		advice = lang.Text("Ask again in a few minutes.")
	case errors.Is(err, reviewkit.ErrUnauthorized), errors.Is(err, reviewkit.ErrForbidden), errors.Is(err, reviewkit.ErrInvalid):
		advice = lang.Text("Fix that, or tell whoever runs this bot, then ask again.")
	case errors.Is(err, llm.ErrNoAnswer):
		advice = lang.Text("Ask again in other words.")
	}
	return "❌ " + lang.Text("This did not finish: {1}", markers.Filter.Line(err.Error(), maxCauseChars)) + "\n\n" + advice
}
