package fixloop

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/publish"
)

const maxExplanationChars = 1500

// replier answers the feedback in its threads.
type replier struct {
	pr        reviewkit.PullRequest
	writer    publish.Writer
	publisher publish.Publisher
}

// run tells each thread its outcome, and resolves those whose fix is on this pull request.
func (r replier) run(ctx context.Context, rec record, result Result) error {
	pr := r.pr
	onThisPull := rec.Branch == ""
	if onThisPull && !rec.resumed {
		pr.Change.Head = rec.Commit
	}
	threads, err := r.writer.Store.Threads(ctx, reviewkit.ConversationRequest{Conversation: pr.Conversation})
	if err != nil {
		return err
	}
	host := reviewkit.TraitsOf(r.writer.Store)
	var findings []Item
	for _, item := range result.Items {
		closes := onThisPull && item.Outcome == OutcomeFixed && !item.Unconfirmed
		at := slices.IndexFunc(threads, func(thread reviewkit.Thread) bool { return thread.ID == item.threadID })
		if closes && item.findingID != "" {
			findings = append(findings, item)
		} else if at >= 0 {
			reply := describeOutcome(r.writer.Markers.Language, host, item, result.Superseding) + " " + r.writer.Markers.Filter.Markdown(item.Explanation, maxExplanationChars)
			if host.RepliesApart {
				reply = r.writer.Markers.Regarding(item.Title, item.URL) + "\n\n" + reply
			}
			if err := r.replyIn(ctx, threads[at], "resolve."+rec.key, reply, closes && !host.CannotResolve); err != nil {
				return err
			}
		}
	}
	if !onThisPull || rec.Commit == rec.From {
		return nil
	}
	return r.closeFindings(ctx, pr, rec, findings)
}

// replyIn posts reply, unless the thread already has the one with that key.
func (r replier) replyIn(ctx context.Context, thread reviewkit.Thread, key, reply string, closes bool) error {
	w := r.writer
	marker := ledger.Marker{Kind: ledger.KindAnswer, Key: key}
	if slices.ContainsFunc(thread.Comments, func(c reviewkit.Comment) bool { return r.writer.Markers.Has(c, marker) }) {
		return nil
	}
	// The push may have resolved it, whatever came of the feedback.
	if thread.ResolvedByPush {
		if err := w.Resolve(ctx, thread.ID, true); err == nil {
			thread.Resolved = false
		} else if !errors.Is(err, reviewkit.ErrForbidden) {
			return err
		}
	}
	if closes && !thread.Resolved {
		switch err := w.Resolve(ctx, thread.ID, false); {
		case errors.Is(err, reviewkit.ErrForbidden):
			reply += "\n\n" + w.Markers.Language.Text("I could not resolve this thread: {1}", w.Markers.Filter.Line(err.Error(), maxExplanationChars))
		case err != nil:
			return err
		}
	}
	_, err := w.Post(ctx, thread.Comments[0].ID, marker, reply)
	return err
}

func describeOutcome(lang locale.Language, host reviewkit.Traits, item Item, superseding *reviewkit.PullRequest) string {
	where := ledger.ShortSHA(item.Commit)
	if superseding != nil {
		where = lang.Text("{1}, in {2}", where, host.FullReference(superseding.Conversation))
	}
	switch {
	case item.Unconfirmed:
		return "🔎 " + lang.Text("Changed in {1}. I could not confirm the fix, so this stays open.", where)
	case item.Outcome == OutcomeFixed:
		return "✅ " + lang.Text("Fixed in {1}.", where)
	case item.Outcome == OutcomeDeferred:
		return "⏭️ " + lang.Text("Deferred, with a note in the code in {1}.", where)
	case item.Outcome == OutcomeDeclined:
		return "💬 " + lang.Text("Not changed.")
	case item.Commit != "":
		return "⚠️ " + lang.Text("Changed in {1}, but not fixed.", where)
	default:
		return "⚠️ " + lang.Text("Not fixed.")
	}
}

// closeFindings closes the bot's own findings through the ledger, and brings the
// summary and the verdict up to date with the push.
func (r replier) closeFindings(ctx context.Context, pr reviewkit.PullRequest, rec record, items []Item) error {
	session, err := r.publisher.Open(ctx, pr)
	if err != nil || len(items) == 0 && !session.Ledger.HasSummary() {
		return err
	}
	session.Ledger.RecordResolve(rec.From, rec.Commit)
	byCommit := map[string][]publish.Fix{}
	for _, item := range items {
		if e := session.Ledger.Find(item.findingID); e != nil && !e.State.Closed() {
			byCommit[item.Commit] = append(byCommit[item.Commit], publish.Fix{
				Entry: e, Detail: r.writer.Markers.Filter.Markdown(item.Explanation, maxExplanationChars),
				Evidence: item.judgement.Evidence, EvidencePath: item.judgement.EvidencePath,
			})
		}
	}
	// An interrupted run's threads are finished first, even if nothing else is left to close.
	if err := session.Close(ctx, nil); err != nil {
		return err
	}
	for _, commit := range slices.Sorted(maps.Keys(byCommit)) {
		fixes := slices.DeleteFunc(byCommit[commit], func(fix publish.Fix) bool { return fix.Entry.State.Closed() })
		if err := session.CloseAt(ctx, commit, fixes); err != nil {
			return err
		}
	}
	return session.Finish(ctx)
}
