package publish

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

const defaultMaxComments = 20

// Review publishes a review of the session's commit, with the findings that it reported.
func (s *Session) Review(ctx context.Context, review ledger.Review, findings []reviewkit.Finding) error {
	known := s.Ledger
	// A slow review of an old commit must not overwrite what is known of the newest.
	outdated := s.Outcome.HeadMoved && known.State.Report.Head == s.newest()
	if s.Outcome.HeadMoved {
		findings = slices.DeleteFunc(slices.Clone(findings), func(f reviewkit.Finding) bool {
			e := known.Match(f)
			return e != nil && e.Last.Outcome == ledger.OutcomeFixed && (outdated || e.Last.Commit == s.newest())
		})
	}
	if err := s.withdrawBeforeReporting(ctx, findings); err != nil {
		return err
	}
	known.Reconcile(findings)
	known.DeclineIgnoredSecrets(review.Coverage.Skipped)
	reported := slices.DeleteFunc(known.Open(), func(e *ledger.Entry) bool { return e.State == reviewkit.StateOpen })
	if len(reported) > 0 {
		known.ForgetEarlierCheck()
	}
	if err := s.submitNewFindings(ctx, reported); err != nil {
		return err
	}
	if err := s.Reopen(ctx, slices.DeleteFunc(reported, func(e *ledger.Entry) bool { return e.State != reviewkit.StateBack })); err != nil {
		return err
	}
	for _, e := range known.Entries {
		// The others are left to the check, since the push may have fixed them.
		if foundAgain := len(e.Reviewers) > 0; foundAgain {
			if err := s.ReopenAfterPush(ctx, e); err != nil {
				return err
			}
		}
		if e.Raised() {
			event := ledger.Event{Outcome: ledger.OutcomeRaised, Commit: s.pr.Change.Head, Severity: e.Severity}
			if err := s.RecordEvent(ctx, e, event, known.RaisedReply(e)); err != nil {
				return err
			}
		}
	}
	if !outdated {
		known.Record(review)
		s.rulesChecked = true
	}
	return s.Finish(ctx)
}

// withdrawBeforeReporting takes back the head's all-clear before findings appear
// under it. If the run is then cut off, the next review reads their files.
func (s *Session) withdrawBeforeReporting(ctx context.Context, findings []reviewkit.Finding) error {
	known := s.Ledger
	if known.State.Passed != s.newest() {
		return nil
	}
	baseline, adds := known.State.Baseline, false
	for _, finding := range findings {
		if known.Adds(finding) {
			known.MarkMissed(finding.Path)
			adds = true
		}
	}
	if !adds {
		return nil
	}
	err := s.settle(ctx)
	known.State.Baseline, s.reviews = baseline, nil
	return err
}

// submitNewFindings starts the threads of new findings, worst first, in one
// review. Findings that get no thread are stored in the summary.
func (s *Session) submitNewFindings(ctx context.Context, reported []*ledger.Entry) error {
	req := reviewkit.SubmitReviewRequest{Commit: s.pr.Change.Head, Verdict: reviewkit.VerdictComment}
	room := cmp.Or(s.policy.MaxComments, defaultMaxComments) - s.Ledger.ThreadsThisRound()
	var inline []*ledger.Entry
	for _, e := range reported {
		if e.State == reviewkit.StateNew && e.Inline && e.Line > 0 && e.RaisedIn == "" && len(inline) < room {
			inline = append(inline, e)
		}
	}
	s.Ledger.SetBatch(inline)
	for _, e := range inline {
		req.Comments = append(req.Comments, s.Ledger.InlineComment(e))
	}
	if err := s.place(ctx, req.Comments); err != nil {
		return err
	}
	if s.policy.RequestChanges && slices.ContainsFunc(reported, isBlocking) {
		own, err := s.ownReviews(ctx)
		if err != nil {
			return err
		}
		if latestVerdict(own).Verdict != reviewkit.VerdictRequestChanges {
			req.Verdict = reviewkit.VerdictRequestChanges
		}
	}
	req.Body = s.Markers.Language.Plural(len(reported), "{n} new finding in {1}. The summary comment lists all that is open.",
		"{n} new findings in {1}. The summary comment lists all that is open.", ledger.ShortSHA(req.Commit))

	marker, partial := s.Ledger.ReviewMarker(), s.traits().PartialReviews
	if partial {
		s.noteStarted(inline) // Some may start even if the review fails.
	}
	for len(req.Comments) > 0 || req.Verdict != reviewkit.VerdictComment {
		err := s.submitReview(ctx, marker, req)
		switch {
		case err == nil:
			s.noteStarted(inline)
			return nil
		case errors.Is(err, reviewkit.ErrForbidden) && req.Verdict != reviewkit.VerdictComment:
			s.noteRefusedVerdict(req.Verdict, err)
			req.Verdict = reviewkit.VerdictComment
			if req.Comments, err = s.unstarted(ctx, req.Comments); err != nil {
				return err
			}
		case isRefusal(err) && !errors.Is(err, reviewkit.ErrForbidden):
			// The host does not say which comment it refused, and may have kept
			// the review's body. The verdict is tried alone only if it did not.
			what := "the findings are"
			if partial {
				what = "the findings that got no thread are"
			}
			s.note(what+" in the summary, because the review was refused", err)
			kept, err := s.hasReview(ctx, func(r reviewkit.Review) bool { return s.Markers.Has(r.Comment, marker) })
			if kept || err != nil || len(req.Comments) == 0 {
				return err
			}
			req.Comments, inline = nil, nil
		default:
			return err
		}
	}
	return nil
}

// place says where each comment is on both sides of the diff.
func (s *Session) place(ctx context.Context, comments []reviewkit.InlineComment) error {
	if len(comments) == 0 {
		return nil
	}
	diff, err := s.workspace.Diff(ctx, reviewkit.DiffRequest{Base: s.pr.Change.Base, Head: s.pr.Change.Head, Omit: func(path string) bool {
		return !slices.ContainsFunc(comments, func(c reviewkit.InlineComment) bool { return c.Path == path })
	}})
	if err != nil {
		return fmt.Errorf("placing the findings in the diff: %w", err)
	}
	for i := range comments {
		c := &comments[i]
		file := reviewkit.FileDiff{OldPath: c.Path}
		if at := slices.IndexFunc(diff.Files, func(f reviewkit.FileDiff) bool { return f.Path == c.Path }); at >= 0 {
			file = diff.Files[at]
		}
		c.OldPath, c.Start, c.End = file.OldPath, diffmap.Position(file, c.Side, c.StartLine), diffmap.Position(file, c.Side, c.Line)
	}
	return nil
}

// Reopen reopens the threads of findings that are back, and replies in them. It
// saves their IDs first, because a reopened thread with no reply would look as if
// it had never been closed.
func (s *Session) Reopen(ctx context.Context, back []*ledger.Entry) error {
	state := &s.Ledger.State
	// An earlier run may have been cut off between reopening a thread and saying why.
	for _, e := range s.Ledger.Entries {
		if e.HalfReopened() && !slices.Contains(back, e) {
			back = append(back, e)
		}
	}
	for back := range slices.Chunk(back, maxPending) {
		s.Ledger.ForgetEarlierCheck()
		state.Reopening = nil
		for _, e := range back {
			state.Closing.IDs = slices.DeleteFunc(state.Closing.IDs, func(id string) bool { return id == e.ID })
			if e.Thread != nil && e.Thread.Resolved || e.Last.ByReply || e.HalfReopened() {
				state.Reopening = append(state.Reopening, e.ID)
			}
		}
		if len(state.Reopening) > 0 {
			if err := s.Save(ctx); err != nil {
				return err
			}
		}
		for _, e := range back {
			if err := s.RecordEvent(ctx, e, s.Ledger.BackEvent(e), s.Ledger.BackReply(e)); err != nil {
				return err
			}
		}
	}
	state.Reopening = nil
	return nil
}

// noteStarted remembers the entries whose threads the next reload will find.
func (s *Session) noteStarted(inline []*ledger.Entry) {
	if len(inline) > 0 {
		s.Outcome.Threads = map[string]reviewkit.Thread{}
	}
	for _, e := range inline {
		s.started = append(s.started, e.ID)
	}
}
