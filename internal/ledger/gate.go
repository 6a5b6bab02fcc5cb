package ledger

import (
	"cmp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/locale"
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
// It is in English.
func (l *Ledger) Caveat(head string) Caveat { return l.caveat(locale.Language{}, head) }

func (l *Ledger) caveat(lang locale.Language, head string) Caveat {
	state, report, baseline := l.State, l.State.Report, l.State.Baseline
	tracked := l.Tracked(head)
	ask := lang.Text("To have that reviewed, comment {1} or rerun the command.", l.Markers.CommandSpan("review"))
	switch {
	case report.Head == "":
		return Caveat{Headline: lang.Text("Not reviewed yet"), Incomplete: true}
	case report.Resolved == head && report.Status == reviewkit.StatusComplete:
		return Caveat{
			Headline: lang.Text("Fixes pushed and self-reviewed"),
			Advice: lang.Text("Since this review, only my own fixes were added. I reviewed them as I made them, which is no all-clear. "+
				"For that, comment {1} or rerun the command.", l.Markers.CommandSpan("review")),
		}
	case report.Head != head:
		return Caveat{
			Headline: lang.Text("Newer commits are not reviewed"), Advice: lang.Text("The head has moved since this review.") + " " + ask,
			Incomplete: report.Status != reviewkit.StatusComplete,
		}
	case report.Status == reviewkit.StatusFailed:
		return Caveat{Headline: lang.Text("The review failed"), Incomplete: true}
	case report.Status != reviewkit.StatusComplete:
		return Caveat{Headline: lang.Text("The review is incomplete"), Incomplete: true}
	case !l.Current(head), baseline.Head != head, len(baseline.Missed) > 0, l.RulesChanged, tracked && baseline.MergeBase != l.mergeBase:
		return Caveat{Headline: lang.Text("Some changes are not reviewed"), Advice: lang.Text("The diff holds code that this review does not cover.") + " " + ask, Incomplete: true}
	case report.NothingRead || report.Unconfirmed > 0:
		return coverageCaveat(lang, report.NothingRead, report.Unconfirmed)
	case !tracked && state.Passed == head, len(l.Open()) > 0:
	case l.Author != "" && slices.ContainsFunc(l.Entries, func(e *Entry) bool { return e.closedOnlyBy(l.Author, tracked) }):
		return Caveat{
			Headline: lang.Text("The author declined a finding"),
			Advice: lang.Text("Nothing that the author declined, or had me withdraw, blocks the merge. " +
				"But I give no all-clear until another writer replies \"won't fix\" in its thread, or declines it by its id."),
		}
	case slices.ContainsFunc(l.Entries, (*Entry).declinedByNobody):
		return Caveat{
			Headline: lang.Text("A decline is not confirmed"),
			Advice:   lang.Text("My own account resolved a finding's thread, and I cannot tell on whose word. To confirm it, a writer replies \"won't fix\" there."),
		}
	case !tracked:
		return Caveat{Headline: lang.Text("Earlier fixes are not confirmed"), Advice: lang.Text("To have them confirmed, comment {1}.", l.Markers.CommandSpan("check"))}
	}
	return Caveat{}
}

// CoverageCaveat says why a complete review with this coverage is no all-clear.
func CoverageCaveat(coverage reviewkit.Coverage) Caveat {
	return coverageCaveat(locale.Language{}, len(coverage.Reviewed) == 0, countUnconfirmed(coverage.Skipped))
}

// TranslateCaveat translates the headline of a caveat of the review with this coverage.
func TranslateCaveat(lang locale.Language, headline string, coverage reviewkit.Coverage) string {
	// Only the coverage's headline may hold a number.
	if headline == CoverageCaveat(coverage).Headline {
		return coverageCaveat(lang, len(coverage.Reviewed) == 0, countUnconfirmed(coverage.Skipped)).Headline
	}
	return lang.Text(headline)
}

func coverageCaveat(lang locale.Language, nothingRead bool, unconfirmed int) Caveat {
	switch {
	case nothingRead:
		return Caveat{Headline: lang.Text("Nothing was read"), Advice: lang.Text("No changed file was left to review, so this is not an all-clear.")}
	case unconfirmed > 0:
		return Caveat{
			Headline: lang.Plural(unconfirmed, "{n} skipped file may be hand-written", "{n} skipped files may be hand-written"),
			Advice:   lang.Text("Only this change says that they need no review, so a person should look. To confirm it, list them under `ignore` on the base branch."),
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
	var parts []string
	lang, open := l.Markers.Language, l.Open()
	if caveat := l.caveat(lang, head); caveat.Headline != "" {
		parts = append(parts, caveat.Headline)
	}
	if len(open) > 0 {
		parts = append(parts, lang.Plural(len(open), "{n} open finding ({1})", "{n} open findings ({1})", severityCounts(lang, open)))
	}
	return cmp.Or(strings.Join(parts, " · "), lang.Text("No open findings"))
}

func severityCounts(lang locale.Language, entries []*Entry) string {
	tally := map[reviewkit.Severity]int{}
	for _, e := range entries {
		tally[e.Severity]++
	}
	var counts []string
	if n := tally[reviewkit.SeverityCritical]; n > 0 {
		counts = append(counts, lang.Plural(n, "{n} critical", "{n} critical"))
	}
	if n := tally[reviewkit.SeverityImportant]; n > 0 {
		counts = append(counts, lang.Plural(n, "{n} important", "{n} important"))
	}
	if n := tally[reviewkit.SeveritySuggestion]; n > 0 {
		counts = append(counts, lang.Plural(n, "{n} suggestion", "{n} suggestion"))
	}
	return strings.Join(counts, ", ")
}
