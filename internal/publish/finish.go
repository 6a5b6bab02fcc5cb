package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/skip"
)

// maxPasses bounds how often a session corrects itself while others keep writing.
const maxPasses = 4

// Finish makes the summary, the verdict and the check agree with the ledger.
//
// A host has no transactions, so it reads again after it writes, until nobody else
// has changed anything. Of two runs at once, the one that writes last sees the work of both.
func (s *Session) Finish(ctx context.Context) error {
	if s.writes > s.writesAtRead || s.Outcome.HeadMoved {
		if _, err := s.reload(ctx); err != nil {
			return err
		}
	}
	for range maxPasses {
		// An edit may overwrite another run's summary, and then only the reviews show its work.
		edits := s.Ledger.HasSummary()
		if err := s.settle(ctx); err != nil || s.writes == s.writesAtRead {
			return err
		}
		before := s.now
		if err := s.lookUp(ctx); err != nil {
			return err
		}
		moved := s.newest() != before.Change.Head || s.now.BaseBranch != before.BaseBranch
		if changed, err := s.reload(ctx); err != nil || !changed && !moved && !edits {
			return err
		}
		s.reviews = nil
	}
	return nil
}

// reload reads the conversation again, and tracks the ledger to the newest head if
// the workspace has it. It reports whether anyone else has changed something.
func (s *Session) reload(ctx context.Context) (changed bool, _ error) {
	known := s.Ledger
	news, err := known.Reload(ctx, s.newest())
	if err != nil {
		return false, err
	}
	s.writesAtRead, known.BaseBranch = s.writes, s.now.BaseBranch
	if news.Changed {
		s.reviews = nil
	}
	for _, id := range s.started {
		if e := known.Find(id); e != nil && e.Thread != nil {
			s.Outcome.Threads[id] = *e.Thread
		}
	}
	s.Outcome.Comments = len(s.Outcome.Threads)
	// Another run's state may have replaced the one that had these marks.
	for _, e := range s.fixed {
		s.markUnreviewed(e, e.Last.Commit)
	}
	if s.workspace == nil || !news.Untracked && known.Tracked(s.newest()) {
		return news.Changed, nil
	}
	// The workspace is sure to have the base that was worked on, and a base that has
	// only gained commits gives the same diff.
	err = known.Track(ctx, s.workspace, reviewkit.Change{Base: s.pr.Change.Base, Head: s.newest()})
	if ledger.IsGone(err) {
		known.Untrack()
		err = nil
	}
	return news.Changed, err
}

// settle is one pass of Finish. The summary comes last, since it records that the
// others are done.
func (s *Session) settle(ctx context.Context) error {
	known, state := s.Ledger, &s.Ledger.State
	if err := s.foldDuplicates(ctx); err != nil {
		return err
	}
	if err := s.recordReopenings(ctx); err != nil {
		return err
	}
	if err := s.retitle(ctx); err != nil {
		return err
	}
	s.forgetOverruled(ctx)
	if err := s.recheckSkipped(ctx); err != nil {
		return err
	}
	s.Outcome.Open, s.Outcome.Caveat = len(known.Open()), known.Caveat(s.newest()).Headline
	passed := ""
	if known.AllClear(s.newest()) {
		passed = s.newest()
	}
	change, err := s.planVerdict(ctx, passed != "" && !known.UsedAuthorsLesson())
	if err != nil {
		return err
	}
	wasPassed := s.passedCommits()
	if err := s.withdrawChecks(ctx, wasPassed); err != nil {
		return err
	}
	if state.Report.ResolveIsPast(s.newest()) {
		state.Report.Resolved = ""
	}
	state.Stale, state.Undone = !known.Current(s.newest()), nil
	for _, e := range known.Open() {
		if e.Undone() && len(state.Undone) < maxPending {
			state.Undone = append(state.Undone, e.ID)
		}
	}
	state.AddDismissed(change.dismissedIDs()...)
	// Neither a passed check nor who dismissed a review can be read back from the
	// host, so both are recorded first.
	if known.HasSummary() && (len(change.dismiss) > 0 || passed != "" && passed != state.Passed) {
		state.Unfinished, state.Passed = true, cmp.Or(passed, state.Passed)
		if err := s.Save(ctx); err != nil {
			return err
		}
	}
	if err := s.changeVerdict(ctx, change); err != nil {
		return err
	}
	state.Unfinished, state.Passed, state.Undismissed = false, passed, s.undismissed().Verdict
	pages := known.Pages(s.newest())
	changed := pages[len(pages)-1].Changed()
	if err := s.reportCheck(ctx, changed); err != nil {
		return err
	}
	if err := s.write(ctx, pages); err != nil {
		return err
	}
	// An approval that the state did not know of may be that of a run whose summary was
	// just overwritten. Its check goes last, so that the run cannot pass it again unseen.
	if err := s.withdrawChecks(ctx, approvedCommits(change.dismiss, wasPassed...)); err != nil {
		return err
	}
	return s.supersede(ctx, changed)
}

// recheckSkipped looks, before an all-clear, for skipped files that today's rules
// would have reviewed or doubted. The base may have dropped a rule since the review.
func (s *Session) recheckSkipped(ctx context.Context) error {
	known := s.Ledger
	if !s.policy.RecheckSkipped || s.rulesChecked || !known.Tracked(s.newest()) || !known.AllClear(s.newest()) {
		return nil
	}
	base := s.pr.Change.Base
	switch diff, skipped, err := skip.Diff(ctx, s.workspace, reviewkit.Change{Base: base, Head: s.newest()}, base, s.ignore); {
	case err == nil:
		known.ApplyRules(diff.Files, skipped)
	case errors.Is(err, reviewkit.ErrTooLarge):
		known.RulesChanged = true
	default:
		return fmt.Errorf("comparing the review with today's rules: %w", err)
	}
	s.rulesChecked = true
	return nil
}

// recordReopenings marks each closing reply that does not say who resolved its thread,
// once the thread is seen reopened. An outsider who resolved it again would otherwise
// pass for the one who first did.
func (s *Session) recordReopenings(ctx context.Context) error {
	for _, e := range s.Ledger.Entries {
		marker, needed := s.Ledger.ReopenedMarker(e)
		if !needed || !e.LastReply.Mine || !s.first("reopened "+e.LastReply.ID) {
			continue
		}
		if err := s.Edit(ctx, e.LastReply.ID, s.Markers.Mark(marker, s.Markers.Visible(e.LastReply.Body))); err != nil && !isRefusal(err) {
			return fmt.Errorf("recording that a thread was reopened: %w", err)
		}
	}
	return nil
}

// retitle strikes out the titles of closed findings whose threads stay open, and restores
// those of findings that are back.
func (s *Session) retitle(ctx context.Context) error {
	for _, e := range s.Ledger.Entries {
		body := s.Ledger.Retitled(e)
		if body == "" || !e.Thread.Comments[0].Mine || !s.first("retitle "+e.ThreadID+" "+string(e.State)) {
			continue
		}
		if err := s.Edit(ctx, e.Thread.Comments[0].ID, body); err != nil && !isRefusal(err) {
			return fmt.Errorf("showing a finding's state in its thread: %w", err)
		}
	}
	return nil
}

// foldDuplicates resolves each thread that repeats another, and then takes away its
// finding's marker.
func (s *Session) foldDuplicates(ctx context.Context) error {
	for _, duplicate := range s.Ledger.Duplicates() {
		thread := duplicate.Entry.Thread
		if !thread.Comments[0].Mine || !s.first("fold "+thread.ID) {
			continue
		}
		if _, err := s.setResolved(ctx, duplicate.Entry, true); err != nil {
			return err
		}
		marker := ledger.Marker{Kind: ledger.KindDuplicate, Key: duplicate.Original.ID}
		err := s.Edit(ctx, thread.Comments[0].ID, s.Markers.Mark(marker, s.Markers.Language.Text("Another run reported this at the same moment: {1}", duplicate.Original.URL)))
		if err != nil && !errors.Is(err, reviewkit.ErrNotFound) {
			return fmt.Errorf("marking a duplicate thread: %w", err)
		}
		s.Ledger.Forget(thread.ID)
	}
	return nil
}
