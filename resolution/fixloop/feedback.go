package fixloop

import (
	"context"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/glob"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
)

const (
	maxCommentBytes = 4 << 10
	maxHunkLines    = 8
	maxTitleBytes   = 100
)

// The reasons to pass over a comment. In the report, each follows "N comments by LOGIN,".
const (
	whyUntrusted = "who is not a writer, the author or a listed bot"
	whyUnlisted  = "which writes as this bot does: if it is yours, add it to logins in the config"
	whyLate      = "written or edited after the request: ask again to include it"
	whyUnknown   = "whose permission this credential may not look up"
)

// feedback is what a run is to fix, and what it leaves out.
type feedback struct {
	items      []Item
	passedOver []string
}

// feedbackReader is the first half of step 1. It reads a pull request's conversation.
type feedbackReader struct {
	host      reviewkit.FixHost
	workspace reviewkit.Workspace
	markers   ledger.Codec
	clock     reviewkit.Clock
	req       Request
	ignore    glob.Set
	// bots are the other bots whose feedback counts.
	bots []string
}

// comments returns the top-level comments of a pull request that can be fixed.
func (f feedbackReader) comments(ctx context.Context) ([]reviewkit.Comment, error) {
	pr := f.req.PullRequest
	switch {
	case pr.Closed:
		return nil, reviewkit.Errorf(reviewkit.ErrConflict, "%s is closed: reopen it first", publish.NameOn(f.host, pr.Conversation))
	case pr.HeadRepo == pr.Conversation.Repo && pr.HeadBranch == pr.BaseBranch:
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "%s has one branch as head and base", publish.NameOn(f.host, pr.Conversation))
	}
	return f.host.Comments(ctx, reviewkit.ConversationRequest{Conversation: pr.Conversation})
}

// read returns what earlier runs did, and the feedback for this one. If an
// earlier run has already made the fixes, it reads no new feedback.
func (f feedbackReader) read(ctx context.Context, comments []reviewkit.Comment) (history, feedback, error) {
	pr := f.req.PullRequest
	writer := publish.Writer{Store: f.host, Markers: f.markers, Conversation: pr.Conversation, Clock: f.clock}
	past, err := readHistory(ctx, f.workspace, writer, f.req, comments)
	switch {
	case past.supersededBy != "":
		return past, feedback{passedOver: []string{"all feedback, since this commit's fixes are on the branch " + past.supersededBy}}, err
	case past.record.resumed:
		return past, feedback{items: past.record.items()}, err
	case err != nil:
		return past, feedback{}, err
	}
	found, err := f.readNew(ctx, comments, past.handled)
	if err != nil || len(found.items) > 0 || past.sinceAsked == nil {
		return past, found, err
	}
	// That run may be this one, cut off before it could answer. "Nothing to change" would hide its push.
	commits, pushed, err := findPushed(ctx, f.workspace, f.req.Change, past.sinceAsked.Delivery)
	if err != nil || !pushed {
		return past, found, err
	}
	past.record, past.pushed = *past.sinceAsked, commits
	past.record.resumed, past.finished = true, true
	return past, feedback{items: past.record.items()}, nil
}

// readNew returns the feedback whose keys are not in handled.
func (f feedbackReader) readNew(ctx context.Context, comments []reviewkit.Comment, handled map[string]bool) (feedback, error) {
	pr := f.req.PullRequest
	known, err := ledger.Read(ctx, f.host, f.markers, pr.Conversation)
	if err != nil {
		return feedback{}, err
	}
	if err := known.Track(ctx, f.workspace, pr.Change); err != nil {
		return feedback{}, err
	}
	req := reviewkit.ConversationRequest{Conversation: pr.Conversation}
	threads, err := f.host.Threads(ctx, req)
	if err != nil {
		return feedback{}, err
	}
	reviews, err := f.host.Reviews(ctx, req)
	if err != nil {
		return feedback{}, err
	}
	verdicts := map[string]reviewkit.Verdict{}
	for _, review := range reviews {
		if verdicts[review.ID] = review.Verdict; review.Verdict != reviewkit.VerdictDismissed {
			comments = append(comments, review.Comment)
		}
	}
	c := collector{
		markers: f.markers, req: f.req, ignore: f.ignore, bots: f.bots, known: known, host: reviewkit.TraitsOf(f.host), handled: handled,
		answered: answeredKeys(f.markers, threads, comments), verdicts: verdicts, skipped: map[skippedAuthor]int{},
	}
	c.ci, _ = newCIReader(f.host, *pr, f.markers)
	threads = slices.DeleteFunc(threads, func(t reviewkit.Thread) bool { return !f.takes(t) })
	if c.places, err = ledger.TrackThreads(ctx, f.workspace, pr.Change, f.markers, threads); err != nil {
		return feedback{}, err
	}
	if f.req.Instruction != nil {
		err = c.collectInstruction(ctx, threads, comments)
	} else {
		err = c.collect(ctx, threads, comments)
	}
	return c.found, err
}

// takes reports whether a thread is the instruction's or, with none, another person's open one.
func (f feedbackReader) takes(thread reviewkit.Thread) bool {
	switch {
	case len(thread.Comments) == 0:
		return false
	case f.req.Instruction != nil:
		return thread.Comments[0].ID == f.req.Instruction.ReplyTo
	}
	return !ledger.IsResolved(thread) && !f.markers.Owns(thread.Comments[0])
}

// answeredKeys returns the keys of the comments that the bot has finished answering.
func answeredKeys(markers ledger.Codec, threads []reviewkit.Thread, comments []reviewkit.Comment) map[string]bool {
	comments = slices.Clone(comments)
	for _, thread := range threads {
		comments = append(comments, thread.Comments...)
	}
	answered := map[string]bool{}
	for _, comment := range comments {
		if state, tracks := markers.Tracking(comment); tracks && state.Phase == ledger.PhaseDone {
			marker, _ := markers.Marker(comment)
			answered[marker.Key] = true
		}
	}
	return answered
}
