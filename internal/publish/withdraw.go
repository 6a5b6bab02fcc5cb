package publish

import (
	"context"
	"errors"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// Overstates reports whether the pull request may claim more for head than known
// allows: an all-clear with findings open, or a review of code that has changed.
func Overstates(known *ledger.Ledger, head string) bool {
	state := known.State
	saysStale := state.Stale && !state.Unfinished && !state.Report.ResolveIsPast(head)
	return known.HasSummary() && (!known.Current(head) && !saysStale || state.Passed != "" && !known.AllClear(head))
}

// Withdraw takes back an approval and a passed check that no longer hold, and marks
// the summary as stale. It needs no workspace, and so it never gives an all-clear.
func (p Publisher) Withdraw(ctx context.Context, pr reviewkit.PullRequest) (reviewkit.Publication, error) {
	s, err := p.read(ctx, pr)
	if err != nil {
		return reviewkit.Publication{}, err
	}
	s.workspace, s.pr = nil, s.now
	if Overstates(s.Ledger, s.newest()) {
		err = s.Finish(ctx)
	} else if !s.Ledger.HasSummary() {
		err = s.dismissOldApprovals(ctx)
	}
	return s.Outcome, err
}

// dismissOldApprovals is for a pull request whose summary was deleted, or not written
// by a run that was cut off. A run may be approving the head at this moment.
func (s *Session) dismissOldApprovals(ctx context.Context) error {
	change, err := s.planVerdict(ctx, false)
	if err != nil || len(change.dismiss) == 0 {
		return err
	}
	if err := s.lookUp(ctx); err != nil {
		return err
	}
	old := slices.DeleteFunc(change.dismiss, func(review reviewkit.Review) bool { return review.Commit == s.newest() })
	return errors.Join(s.changeVerdict(ctx, verdictChange{dismiss: old}), s.withdrawChecks(ctx, approvedCommits(old)), s.warnOfUndismissed(ctx))
}

// warnOfUndismissed says once what the summary would, if there were one.
func (s *Session) warnOfUndismissed(ctx context.Context) error {
	review := s.undismissed()
	if review.ID == "" {
		return nil
	}
	marker := ledger.Marker{Kind: ledger.KindNotice, Key: ledger.KeyOf("undismissed " + review.ID)}
	_, found, err := s.Find(ctx, "", marker)
	if err == nil && !found {
		_, err = s.Post(ctx, "", marker, ledger.UndismissedWarning(s.Markers.Language, review.Verdict))
	}
	return err
}
