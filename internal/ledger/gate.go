package ledger

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/text"
)

// Caveat is why a commit has no all-clear, whatever is open. The zero value is none.
type Caveat struct {
	// Headline says it in a few words, and Advice what a person can do.
	Headline, Advice string
	// Incomplete is set if code that should have been read was not.
	Incomplete bool
}

// Current reports whether the latest review is of head, against the present base branch.
func (l *Ledger) Current(head string) bool {
	reviewedOn := l.State.Baseline.BaseBranch
	return l.State.Report.Head == head && (reviewedOn == l.BaseBranch || reviewedOn == "" || l.BaseBranch == "")
}

// Caveat returns the first reason why head cannot have an all-clear. Unless the
// entries are tracked to head, the ledger can keep an all-clear but not give one.
func (l *Ledger) Caveat(head string) Caveat {
	state, report, baseline := l.State, l.State.Report, l.State.Baseline
	tracked := l.Tracked(head)
	ask := "To have that reviewed, comment `@" + l.Markers.Name + " review` or rerun the command."
	switch {
	case report.Head == "":
		return Caveat{Headline: "Not reviewed yet", Incomplete: true}
	case report.Resolved == head && report.Status == reviewkit.StatusComplete:
		return Caveat{
			Headline: "Fixes pushed and self-reviewed",
			Advice: "Since this review, only my own fixes were added. I reviewed them as I made them, which is no all-clear. " +
				"For that, comment `@" + l.Markers.Name + " review` or rerun the command.",
		}
	case report.Head != head:
		return Caveat{
			Headline: "Newer commits are not reviewed", Advice: "The head has moved since this review. " + ask,
			Incomplete: report.Status != reviewkit.StatusComplete,
		}
	case report.Status == reviewkit.StatusFailed:
		return Caveat{Headline: "The review failed", Incomplete: true}
	case report.Status != reviewkit.StatusComplete:
		return Caveat{Headline: "The review is incomplete", Incomplete: true}
	case !l.Current(head), baseline.Head != head, len(baseline.Missed) > 0, l.RulesChanged, tracked && baseline.MergeBase != l.mergeBase:
		return Caveat{Headline: "Some changes are not reviewed", Advice: "The diff holds code that this review does not cover. " + ask, Incomplete: true}
	case report.NothingRead || report.Unconfirmed > 0:
		return coverageCaveat(report.NothingRead, report.Unconfirmed)
	case !tracked && state.Passed == head, len(l.Open()) > 0:
	case l.Author != "" && slices.ContainsFunc(l.Entries, func(e *Entry) bool { return e.closedOnlyBy(l.Author, tracked) }):
		return Caveat{
			Headline: "The author declined a finding",
			Advice: "Nothing that the author declined, or had me withdraw, blocks the merge. " +
				"But I give no all-clear until another writer replies \"won't fix\" in its thread, or declines it by its id.",
		}
	case slices.ContainsFunc(l.Entries, (*Entry).declinedByNobody):
		return Caveat{
			Headline: "A decline is not confirmed",
			Advice:   "My own account resolved a finding's thread, and I cannot tell on whose word. To confirm it, a writer replies \"won't fix\" there.",
		}
	case !tracked:
		return Caveat{Headline: "Earlier fixes are not confirmed", Advice: "To have them confirmed, comment `@" + l.Markers.Name + " check`."}
	}
	return Caveat{}
}

// CoverageCaveat says why a complete review with this coverage is no all-clear.
func CoverageCaveat(coverage reviewkit.Coverage) Caveat {
	return coverageCaveat(len(coverage.Reviewed) == 0, countUnconfirmed(coverage.Skipped))
}

func coverageCaveat(nothingRead bool, unconfirmed int) Caveat {
	switch {
	case nothingRead:
		return Caveat{Headline: "Nothing was read", Advice: "No changed file was left to review, so this is not an all-clear."}
	case unconfirmed > 0:
		return Caveat{
			Headline: text.Count(unconfirmed, "skipped file") + " may be hand-written",
			Advice:   "Only this change says that they need no review, so a person should look. To confirm it, list them under `ignore` on the base branch.",
		}
	}
	return Caveat{}
}

func countUnconfirmed(skipped []reviewkit.SkippedFile) (n int) {
	for _, file := range skipped {
		n += count(file.Unconfirmed)
	}
	return n
}

// AllClear reports whether all of head has been read, and nothing is open.
func (l *Ledger) AllClear(head string) bool { return l.Caveat(head) == Caveat{} && len(l.Open()) == 0 }

// Headline summarises the pull request's state at head in a few words.
func (l *Ledger) Headline(head string) string {
	var parts, counts []string
	if caveat := l.Caveat(head); caveat.Headline != "" {
		parts = append(parts, caveat.Headline)
	}
	open := l.Open()
	for _, severity := range []reviewkit.Severity{reviewkit.SeverityCritical, reviewkit.SeverityImportant, reviewkit.SeveritySuggestion} {
		if n := len(slices.DeleteFunc(slices.Clone(open), func(e *Entry) bool { return e.Severity != severity })); n > 0 {
			counts = append(counts, strconv.Itoa(n)+" "+string(severity))
		}
	}
	if len(open) > 0 {
		parts = append(parts, text.Count(len(open), "open finding")+" ("+strings.Join(counts, ", ")+")")
	}
	return cmp.Or(strings.Join(parts, " · "), "No open findings")
}
