package publish

import (
	"cmp"
	"context"
	"slices"

	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/text"
)

// Fix is an entry that the session's commit was shown to fix.
type Fix struct {
	Entry *ledger.Entry
	// Detail is filtered Markdown for the reply.
	Detail string
	// Evidence is the line of EvidencePath whose change shows the fix, if one does.
	Evidence, EvidencePath string
	// Answers is the ID of the comment that asked for the check, if one did.
	Answers string
}

// Close marks entries as fixed. It saves the verdicts before it resolves their
// threads, because a resolved thread with no reply would otherwise be read as
// declined.
func (s *Session) Close(ctx context.Context, fixes []Fix) error {
	return s.CloseAt(ctx, s.pr.Change.Head, fixes)
}

// CloseAt is Close for fixes that were made in commit, which the session's commit includes.
func (s *Session) CloseAt(ctx context.Context, commit string, fixes []Fix) error {
	state := &s.Ledger.State
	for _, id := range state.Closing.IDs {
		e := s.Ledger.Find(id)
		if e != nil && e.HalfClosed() && !slices.ContainsFunc(fixes, func(fix Fix) bool { return fix.Entry == e }) {
			if err := s.close(ctx, Fix{Entry: e}, state.Closing.Commit); err != nil {
				return err
			}
		}
	}
	for fixes := range slices.Chunk(fixes, maxPending) {
		state.Closing = ledger.Closing{Commit: commit}
		for _, fix := range fixes {
			s.markUnreviewed(fix.Entry, commit)
			if fix.Entry.Thread != nil && fix.Entry.Last.Outcome != ledger.OutcomeFixed {
				state.Closing.IDs = append(state.Closing.IDs, fix.Entry.ID)
			}
		}
		if len(state.Closing.IDs) > 0 {
			if err := s.Save(ctx); err != nil {
				return err
			}
		}
		for _, fix := range fixes {
			if err := s.close(ctx, fix, commit); err != nil {
				return err
			}
		}
	}
	state.Closing = ledger.Closing{}
	return nil
}

func (s *Session) close(ctx context.Context, fix Fix, commit string) error {
	e := fix.Entry
	proof, err := s.Ledger.ProofOf(ctx, e, fix.EvidencePath, fix.Evidence)
	if err != nil {
		return err
	}
	if e.Last.Commit == commit {
		proof = cmp.Or(proof, e.Last.Proof)
	}
	reply := text.Paragraphs("✅ "+s.Markers.Language.Text("This issue has been addressed in {1}.", ledger.ShortSHA(commit)), fix.Detail)
	err = s.RecordEvent(ctx, e, ledger.Event{Outcome: ledger.OutcomeFixed, Commit: commit, Answers: fix.Answers, Proof: proof}, reply)
	if err == nil && e.State.Closed() {
		s.Outcome.Fixed, s.fixed = append(s.Outcome.Fixed, e.ID), append(s.fixed, e)
	}
	return err
}

// markUnreviewed makes the next review read the whole diff of a fixed entry's
// file, unless a review has seen the fix. Otherwise a push that undid the fix
// would equal the reviewed commit, and would not be read.
func (s *Session) markUnreviewed(e *ledger.Entry, fixedAt string) {
	if reviewed := s.Ledger.State.Baseline.Head; reviewed != fixedAt && reviewed != s.newest() {
		s.Ledger.MarkMissed(e.Origin.Path, e.Path)
	}
}
