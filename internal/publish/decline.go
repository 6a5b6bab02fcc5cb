package publish

import (
	"cmp"
	"context"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// Declining is a writer's word that closes a finding with no fix.
type Declining struct {
	// Comment is the writer's. It is in the finding's thread, unless FindingID names the finding.
	Comment   reviewkit.Comment
	FindingID string
	// Reason is the writer's own words, or else a model's. It may be empty.
	Reason string
	// Withdrawn is set if the writer disputed the finding, and the bot agrees.
	Withdrawn bool
}

// Decline closes a finding that a writer turned down, or that the bot withdraws.
func (s *Session) Decline(ctx context.Context, d Declining) error {
	e := s.Ledger.InThreadOf(d.Comment.ID)
	if d.FindingID != "" {
		if e = s.Ledger.Find(d.FindingID); e == nil {
			return reviewkit.Errorf(reviewkit.ErrNotFound, "this %s has no finding with the id %q", s.traits().PullRequestNoun, d.FindingID)
		}
	}
	if e == nil {
		return reviewkit.Errorf(reviewkit.ErrNotFound, "comment %s is in none of the threads that %s started", d.Comment.ID, s.Markers.Name)
	}
	// A thread that the bot resolved and left without a reply reads as fixed. It may be
	// this very decline, cut off.
	if !e.Answered(d.Comment.ID) && (e.State != reviewkit.StateFixed || e.Last.Outcome != ledger.OutcomeFixed || e.Last.ResolvedByBot && e.ResolvedByWriter()) {
		if err := s.recordDecline(ctx, e, d); err != nil {
			return err
		}
	}
	return s.Finish(ctx)
}

// recordDecline writes the event of every decline and every withdrawal.
func (s *Session) recordDecline(ctx context.Context, e *ledger.Entry, d Declining) error {
	event := ledger.Event{
		Outcome: ledger.OutcomeDeclined, Commit: s.pr.Change.Head, Answers: d.Comment.ID, By: cmp.Or(e.AuthorOf(d.Comment.ID), d.Comment.Author.Login),
		Reason: s.Markers.StoredReason(d.Reason), Withdrawn: d.Withdrawn,
	}
	for _, earlier := range e.ClosedBy() {
		if strings.EqualFold(event.By, s.Ledger.Author) {
			event.By = earlier // The author's word does not replace another writer's.
		}
	}
	reply := s.Markers.Language.Text("Understood. I will not raise this again unless this code changes.")
	if d.Withdrawn {
		reply = s.Markers.Language.Text("Withdrawn. I will not raise this again unless this code changes.")
	}
	return s.RecordEvent(ctx, e, event, strings.TrimSpace(reply+" "+s.teach(ctx, e, d)))
}
