// Package publish makes every write to a code host, and makes each once.
//
// A write carries a key in its marker. If its outcome is unknown, the key is
// looked for before it is repeated. Writes are ordered so that running a job
// again repairs one that was cut off at any point.
package publish

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/locale"
)

const (
	maxAttempts = 3
	// settleTime is how long a write with an unknown outcome gets to finish before it
	// is looked for.
	settleTime = 2 * time.Second
)

// Writer writes to one conversation.
type Writer struct {
	Store        reviewkit.ThreadStore
	Markers      ledger.Codec
	Conversation reviewkit.Conversation
	Clock        reviewkit.Clock
	// attempts counts the writes, if it is set.
	attempts *int
}

func (w Writer) request() reviewkit.ConversationRequest {
	return reviewkit.ConversationRequest{Conversation: w.Conversation}
}

// traits asks each time, since a host may claim more once it has answered.
func (w Writer) traits() reviewkit.Traits { return reviewkit.TraitsOf(w.Store) }

// Noun is the host's word for a pull request, in the writer's language.
func (w Writer) Noun() string { return w.Markers.Language.Text(w.traits().PullRequestNoun) }

// InHostWords puts the host's word for a pull request into a text that is not translated.
func InHostWords(store reviewkit.ThreadStore, s string) string {
	return strings.ReplaceAll(s, "pull request", reviewkit.TraitsOf(store).PullRequestNoun)
}

// NameOn returns the words that link a conversation on the store's host.
func NameOn(store reviewkit.ThreadStore, conversation reviewkit.Conversation) string {
	return reviewkit.TraitsOf(store).FullReference(conversation)
}

// once calls write. If the outcome is unknown, it calls write again only after
// tookEffect has shown that the first call had no effect.
func (w Writer) once(ctx context.Context, write func() error, tookEffect func() (bool, error)) error {
	if w.attempts != nil {
		*w.attempts++
	}
	for attempt := 1; ; attempt++ {
		err := write()
		if !errors.Is(err, reviewkit.ErrUnknownOutcome) {
			return err
		}
		if w.Clock.Sleep(ctx, time.Duration(attempt)*settleTime) != nil {
			return err
		}
		switch done, lookErr := tookEffect(); {
		case done:
			return nil
		case lookErr != nil || attempt == maxAttempts:
			return err
		}
	}
}

// Repeatable makes an idempotent write, and retries it if the outcome is unknown.
func (w Writer) Repeatable(ctx context.Context, write func() error) error {
	return w.once(ctx, write, func() (bool, error) { return false, nil })
}

// Post adds a marked comment, to a thread if replyTo names its first comment.
func (w Writer) Post(ctx context.Context, replyTo string, marker ledger.Marker, visible string) (reviewkit.Comment, error) {
	return w.post(ctx, replyTo, marker, w.Markers.Mark(marker, visible), "")
}

// post adds a comment once. The comment with the ID old has the same marker, and
// does not count as this write.
func (w Writer) post(ctx context.Context, replyTo string, marker ledger.Marker, body, old string) (comment reviewkit.Comment, err error) {
	err = w.once(ctx, func() (err error) {
		comment, err = w.Store.Post(ctx, reviewkit.PostRequest{Conversation: w.Conversation, ReplyTo: replyTo, Body: body})
		return err
	}, func() (found bool, err error) {
		comment, found, err = w.Find(ctx, replyTo, marker)
		return found && comment.ID != old, err
	})
	return comment, err
}

// Find looks for the latest comment with a marker, at the top level or in a thread.
func (w Writer) Find(ctx context.Context, replyTo string, marker ledger.Marker) (reviewkit.Comment, bool, error) {
	comments, err := w.commentsAt(ctx, replyTo)
	for _, comment := range slices.Backward(comments) {
		if w.Markers.Has(comment, marker) {
			return comment, true, nil
		}
	}
	return reviewkit.Comment{}, false, err
}

func (w Writer) commentsAt(ctx context.Context, replyTo string) ([]reviewkit.Comment, error) {
	if replyTo == "" {
		return w.Store.Comments(ctx, w.request())
	}
	threads, err := w.Store.Threads(ctx, w.request())
	for _, thread := range threads {
		if len(thread.Comments) > 0 && thread.Comments[0].ID == replyTo {
			return thread.Comments, nil
		}
	}
	return nil, err
}

// Edit replaces a comment's whole body.
func (w Writer) Edit(ctx context.Context, commentID, body string) error {
	return w.Repeatable(ctx, func() error {
		return w.Store.Edit(ctx, reviewkit.EditRequest{Conversation: w.Conversation, CommentID: commentID, Body: body})
	})
}

// Resolve resolves a thread, or reopens it.
func (w Writer) Resolve(ctx context.Context, threadID string, reopen bool) error {
	return w.Repeatable(ctx, func() error {
		return w.Store.Resolve(ctx, reviewkit.ResolveRequest{Conversation: w.Conversation, ThreadID: threadID, Reopen: reopen})
	})
}

func (w Writer) submit(ctx context.Context, marker ledger.Marker, req reviewkit.SubmitReviewRequest) (review reviewkit.Review, err error) {
	req.Conversation, req.Body = w.Conversation, w.Markers.Mark(marker, req.Body)
	err = w.once(ctx, func() (err error) {
		review, err = w.Store.SubmitReview(locale.NewContext(ctx, w.Markers.Language), req)
		return err
	}, func() (bool, error) {
		found, err := w.hasReview(ctx, func(r reviewkit.Review) bool {
			review = r
			return w.Markers.Has(r.Comment, marker)
		})
		if !found && err == nil {
			req.Comments, err = w.unstarted(ctx, req.Comments)
		}
		return found, err
	})
	return review, err
}

// unstarted returns those comments of a failed review that have no thread.
func (w Writer) unstarted(ctx context.Context, comments []reviewkit.InlineComment) ([]reviewkit.InlineComment, error) {
	if len(comments) == 0 || !w.traits().PartialReviews {
		return comments, nil
	}
	threads, err := w.Store.Threads(ctx, w.request())
	return slices.DeleteFunc(slices.Clone(comments), func(c reviewkit.InlineComment) bool {
		marker, _ := w.Markers.Marker(reviewkit.Comment{Mine: true, Body: c.Body})
		return slices.ContainsFunc(threads, func(t reviewkit.Thread) bool { return len(t.Comments) > 0 && w.Markers.Has(t.Comments[0], marker) })
	}), err
}

func (w Writer) dismiss(ctx context.Context, reviewID, message string) error {
	req := reviewkit.DismissRequest{Conversation: w.Conversation, ReviewID: reviewID, Message: message}
	return w.once(ctx, func() error {
		return w.Store.Dismiss(locale.NewContext(ctx, w.Markers.Language), req)
	}, func() (bool, error) {
		return w.hasReview(ctx, func(r reviewkit.Review) bool { return r.ID == reviewID && r.Verdict == reviewkit.VerdictDismissed })
	})
}

func (w Writer) hasReview(ctx context.Context, is func(reviewkit.Review) bool) (bool, error) {
	reviews, err := w.Store.Reviews(ctx, w.request())
	return slices.ContainsFunc(reviews, is), err
}
