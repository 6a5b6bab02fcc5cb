package resolution

import (
	"cmp"
	"context"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/text"
)

const (
	maxExplanationChars = 2000
	maxEvidenceBytes    = 300
)

// Publish acts on a result of [Engine.Check]. It resolves a fixed finding's thread
// and then replies in it, says what is left of a partly fixed one, and updates the
// summary and the verdict. It calls no model.
//
// Publish even a result with nothing fixed: that records the check, and
// completes an earlier run that was cut off. If the host refuses to resolve a
// thread, the rest is still done, and the error is [reviewkit.ErrForbidden].
func (e *Engine) Publish(ctx context.Context, store reviewkit.ThreadStore, result Result) (reviewkit.Publication, error) {
	workspace := cachingWorkspace{e.workspace, cmp.Or(result.diffs, &diffCache{})}
	publisher := publish.Publisher{Store: store, Workspace: workspace, Markers: e.markers, Policy: e.opts.Publishing, Clock: e.opts.Clock, Ignore: e.ignore}
	session, err := publisher.Open(ctx, result.PullRequest)
	if err != nil {
		return reviewkit.Publication{Notes: []string{}}, err
	}
	if len(session.Ledger.Entries) == 0 && !session.Ledger.HasSummary() {
		return session.Outcome, nil
	}
	p := publication{Engine: e, workspace: workspace, session: session, result: result, head: result.PullRequest.Change.Head}
	err = p.run(ctx)
	return session.Outcome, err
}

// publication is one call of Publish.
type publication struct {
	*Engine
	// workspace wraps the engine's, and caches its diffs.
	workspace cachingWorkspace
	session   *publish.Session
	result    Result
	head      string
}

func (p publication) run(ctx context.Context) error {
	known := p.session.Ledger
	p.result.recordIntents(known)
	var fixes []publish.Fix
	var others []Judgement
	var undone []*ledger.Entry
	for _, judgement := range p.result.Results {
		e := known.Find(judgement.FindingID)
		if e == nil {
			continue
		}
		// Someone may have replied since the check read the thread.
		held, err := holdOn(ctx, known, e, p.result.PullRequest.Author)
		if err != nil {
			return err
		}
		if held.reason != "" && (held.unread == nil || judgement.Status != StatusNotFixed) {
			judgement.Status, judgement.Explanation = StatusNotFixed, held.reason
		}
		if judgement.Status == StatusFixed && (!e.State.Closed() || e.HalfClosed()) && e.Origin.Commit == judgement.Since {
			fixes = append(fixes, publish.Fix{
				Entry: e, Detail: p.detail(judgement), Evidence: judgement.Evidence, EvidencePath: judgement.EvidencePath, Answers: p.result.CommentID,
			})
			continue
		}
		others = append(others, judgement)
		if e.Undone() && judgement.Status != StatusFixed && len(p.result.Problems) == 0 && !p.session.Outcome.HeadMoved {
			undone = append(undone, e)
		}
	}
	if err := p.session.Reopen(ctx, undone); err != nil {
		return err
	}
	if err := p.session.Close(ctx, fixes); err != nil {
		return err
	}
	for _, judgement := range others {
		e := known.Find(judgement.FindingID)
		if err := p.session.ReopenAfterPush(ctx, e); err != nil {
			return err
		}
		if err := p.reply(ctx, e, judgement); err != nil {
			return err
		}
	}
	p.result.recordCheck(&known.State)
	if err := p.session.Finish(ctx); err != nil {
		return err
	}
	return p.session.Refusal()
}

// reply answers for a finding that stays as it is, if there is something to say.
func (p publication) reply(ctx context.Context, e *ledger.Entry, judgement Judgement) error {
	held, err := holdOn(ctx, p.session.Ledger, e, p.result.PullRequest.Author)
	if err != nil {
		return err
	}
	if unasked := p.result.CommentID == ""; unasked && judgement.Status != StatusPartiallyFixed {
		return p.explainHold(ctx, e, held)
	}
	event := ledger.Event{Outcome: ledger.OutcomeNotFixed, Commit: p.head, Answers: p.result.CommentID}
	lang := p.markers.Language
	// The explanation may be the reason for a hold, which is in English.
	explanation := p.markers.Filter.Markdown(lang.Text(judgement.Explanation), maxExplanationChars)
	reply := lang.Text("This is still open at {1}.", ledger.ShortSHA(p.head)) + " " + explanation
	switch {
	case len(p.result.Problems) > 0 && event.Answers != "":
		problem := p.markers.Filter.Line(p.result.Problems[0], maxExplanationChars)
		event.Outcome, reply = ledger.OutcomeAnswered, text.Paragraphs(lang.Text("I could not check this: {1}", problem), lang.Text("Reply \"check\" to try again."))
	case e.State.Closed():
		event.Outcome, reply = ledger.OutcomeAnswered, lang.Text("This finding is already closed.")
	case judgement.Status == StatusPartiallyFixed:
		event.Outcome, reply = ledger.OutcomePartial, "⚠️ "+lang.Text("Partially addressed in {1}: {2}", ledger.ShortSHA(p.head), explanation)
	}
	if event.Answers != "" {
		// Only a model's judgement counts as a check of this commit.
		if held.reason != "" || !p.result.Judged {
			event.Outcome = ledger.OutcomeAnswered
		}
		return p.session.RecordEvent(ctx, e, event, reply)
	}
	if event.Outcome != ledger.OutcomePartial || judgement.Evidence == "" {
		return nil
	}
	if reported, err := p.alreadyReported(ctx, e, judgement); reported || err != nil {
		return err
	}
	return p.session.RecordEvent(ctx, e, event, reply)
}

// explainHold says once for each objection why a change to the finding's file closed nothing.
func (p publication) explainHold(ctx context.Context, e *ledger.Entry, held hold) error {
	// The objection's own ID is left for the job that answers it.
	event := ledger.Event{Outcome: ledger.OutcomeAnswered, Commit: p.head, Answers: "held." + held.objection}
	if held.objection == "" || e.State.Closed() || e.Answered(event.Answers) {
		return nil
	}
	if same, err := p.unchangedSince(ctx, e.Origin.Commit, e.Path); same || err != nil {
		return err
	}
	return p.session.RecordEvent(ctx, e, event, p.markers.Language.Text("This file has changed.")+" "+p.markers.Language.Text(held.reason))
}

// alreadyReported reports whether a thread has a reply about a partial fix, and
// the files that it is about have not changed since.
func (p publication) alreadyReported(ctx context.Context, e *ledger.Entry, judgement Judgement) (bool, error) {
	if e.LastReported.Outcome != ledger.OutcomePartial {
		return false, nil
	}
	return p.unchangedSince(ctx, e.LastReported.Commit, e.Path, judgement.EvidencePath)
}

func (p publication) unchangedSince(ctx context.Context, commit string, paths ...string) (bool, error) {
	diff, found, err := ledger.Between(ctx, p.workspace, commit, p.head, omitAll)
	return found && !slices.ContainsFunc(diff.Files, func(file reviewkit.FileDiff) bool { return slices.Contains(paths, file.Path) }), err
}

func (p publication) detail(judgement Judgement) string {
	if judgement.Evidence == "" {
		return ""
	}
	filter := p.markers.Filter
	evidence := text.CodeSpan(text.Truncate(filter.Redact(text.Visible(judgement.Evidence)), maxEvidenceBytes))
	change := p.markers.Language.Text("Changed in {1}: {2}", text.CodeSpan(judgement.EvidencePath), evidence)
	return filter.Markdown(text.Paragraphs(judgement.Explanation, change), 2*maxExplanationChars)
}
