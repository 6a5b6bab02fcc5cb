package publish

import (
	"context"
	"fmt"
	"slices"

	"github.com/reviewkit/reviewkit"
)

// checkedCommit is the commit whose check the session keeps, or "". A head that is not
// reviewed gets no check, because a required check that is neutral lets a merge through.
func (s *Session) checkedCommit() string {
	if reviewed := s.Ledger.State.Report.Head; reviewed == s.newest() || reviewed == s.pr.Change.Head {
		return reviewed
	}
	return ""
}

// reportCheck shows the latest review among its commit's CI results. A check cannot
// be read back, so the session's first one is sent only if it may be out of date.
func (s *Session) reportCheck(ctx context.Context, summaryChanged bool) error {
	known, commit := s.Ledger, s.checkedCommit()
	state := reviewkit.CheckNeutral
	switch {
	case known.AllClear(s.newest()):
		state = reviewkit.CheckPassed
	case known.Caveat(s.newest()).Incomplete, s.policy.RequestChanges && slices.ContainsFunc(known.Open(), isBlocking):
		state = reviewkit.CheckFailed
	}
	check := s.checkOf(commit, state, known.Headline(s.newest()))
	upToDate := s.check == check || s.check.Commit == "" && !s.policy.AlwaysCheck
	if commit == "" || upToDate && !summaryChanged {
		return nil
	}
	return s.sendCheck(ctx, check)
}

// passedCommits returns the commits whose check is known to have passed.
func (s *Session) passedCommits() []string {
	if s.check.State == reviewkit.CheckPassed {
		return []string{s.Ledger.State.Passed, s.check.Commit}
	}
	return []string{s.Ledger.State.Passed}
}

// approvedCommits returns the commits that reviews approve, other than those known.
func approvedCommits(reviews []reviewkit.Review, known ...string) (commits []string) {
	for _, review := range reviews {
		if review.Verdict == reviewkit.VerdictApprove && !slices.Contains(known, review.Commit) {
			commits = append(commits, review.Commit)
		}
	}
	return commits
}

// withdrawChecks takes the pass from commits other than the reviewed one, since a
// force-push could make one of them the head again.
func (s *Session) withdrawChecks(ctx context.Context, commits []string) error {
	for _, commit := range slices.Compact(slices.Sorted(slices.Values(commits))) {
		if commit != "" && commit != s.checkedCommit() {
			if err := s.sendCheck(ctx, s.checkOf(commit, reviewkit.CheckNeutral, s.Markers.Language.Text("The all-clear was withdrawn"))); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Session) checkOf(commit string, state reviewkit.CheckState, title string) reviewkit.CheckReport {
	return reviewkit.CheckReport{
		Repo: s.Conversation.Repo, Commit: commit, Name: s.Markers.Name, State: state,
		Title: title, Summary: s.Markers.Language.Text("The summary comment on {1} has the details.", NameOn(s.Store, s.Conversation)),
	}
}

// sendCheck takes a refusal as no error: most credentials other than an App's cannot report a check.
func (s *Session) sendCheck(ctx context.Context, check reviewkit.CheckReport) error {
	reporter, ok := reviewkit.As[reviewkit.CheckReporter](s.Store)
	if !ok {
		return nil
	}
	if err := s.Repeatable(ctx, func() error { return reporter.ReportCheck(ctx, check) }); err != nil && !isRefusal(err) {
		return fmt.Errorf("reporting the check: %w", err)
	}
	s.check = check
	return nil
}
