package ledger

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/text"
)

// Where code has changed, wording has to show that a fault is the old one: a
// little of it at the old place, and more anywhere else in the file.
const (
	nearbyLines      = 2
	nearbyOverlap    = 0.25
	elsewhereOverlap = 0.6
)

// WorstFirst orders findings by severity, then by place.
func WorstFirst(a, b reviewkit.Finding) int {
	return cmp.Or(
		b.Severity.Compare(a.Severity), cmp.Compare(a.Path, b.Path), cmp.Compare(a.StartLine, b.StartLine),
		cmp.Compare(a.Line, b.Line), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Title, b.Title),
	)
}

// Match returns the entry that a finding at the tracked head repeats, or nil.
func (l *Ledger) Match(finding reviewkit.Finding) *Entry { return match(l.Entries, finding) }

func match(entries []*Entry, finding reviewkit.Finding) *Entry {
	var best *Entry
	bestScore := -1.0
	for _, e := range entries {
		if e.Path != finding.Path || e.Kind != "" && finding.Kind != "" && e.Kind != finding.Kind {
			continue
		}
		wording := max(text.WordsOf(e.Title).Overlap(text.WordsOf(finding.Title)),
			text.WordsOf(e.Title+" "+e.Body).Overlap(text.WordsOf(finding.Title+" "+finding.Body)))
		score := wording
		switch {
		case e.onSameCode(finding):
			score++
		case e.isNear(finding) && wording >= nearbyOverlap:
		case (!e.Intact || e.Line == 0 || finding.Line == 0) && wording >= elsewhereOverlap:
		default:
			continue
		}
		if score > bestScore {
			best, bestScore = e, score
		}
	}
	return best
}

// onSameCode reports whether a finding is on the entry's code, and on none newer.
func (e *Entry) onSameCode(finding reviewkit.Finding) bool {
	if e.Side != finding.Side {
		return false
	}
	if e.Line == 0 || finding.Line == 0 || e.Side == reviewkit.SideLeft && !e.Intact {
		return e.Origin.Print.Size > 0 && e.Origin.Print == diffmap.FingerprintOf(finding.Code)
	}
	shared := false
	for n := finding.StartLine; n <= finding.Line; n++ {
		if e.added[n] && !e.kept[n] {
			return false
		}
		shared = shared || e.kept[n]
	}
	return shared
}

func (e *Entry) isNear(finding reviewkit.Finding) bool {
	span := diffmap.SpanOf(e.Finding)
	if !e.Intact {
		span.Start, span.End = span.Start-nearbyLines, span.End+nearbyLines
	}
	return e.Line > 0 && span.Overlaps(diffmap.SpanOf(finding))
}

// Silences reports whether a finding that repeats the entry is no news.
func (l *Ledger) Silences(e *Entry) bool {
	switch {
	case e.State == reviewkit.StateDeclined:
		return e.Intact
	case slices.Contains(l.State.Reopening, e.ID):
		// A run was cut off, perhaps between reopening the thread and saying why.
		return e.Last.Outcome == OutcomeBack && e.Last.Commit == l.head
	case e.Last.Outcome == OutcomeFixed && !e.Last.Stuck:
		// Nothing can have come back at the very commit that fixed it.
		return e.Last.Commit == l.head
	}
	return e.State != reviewkit.StateFixed
}

// Reconcile takes in the findings of a review of the tracked head. Those that
// are news become entries in StateNew, or put theirs in StateBack.
func (l *Ledger) Reconcile(findings []reviewkit.Finding) {
	// An entry that a cut-off run made of one of these findings stands for that
	// one alone. The review has already told it from its neighbours.
	claimed := map[*Entry]bool{}
	findings = slices.DeleteFunc(slices.Clone(findings), func(f reviewkit.Finding) bool {
		e := l.Find(f.ID)
		own := e != nil && e.Origin == NewOrigin(f, l.head, l.mergeBase) && e.Title == l.Bot.record(&Entry{Finding: f}).Title
		if own && l.Silences(e) {
			claimed[e], e.Reviewers = true, f.Reviewers
		}
		return own && claimed[e]
	})
	known := slices.DeleteFunc(slices.Clone(l.Entries), func(e *Entry) bool { return claimed[e] })

	for _, finding := range findings {
		e := match(known, finding)
		switch {
		case e == nil:
			l.add(finding)
		case e.State == reviewkit.StateBack || l.Silences(e):
			e.Reviewers = finding.Reviewers
		default:
			finding.ID, finding.ThreadID, finding.URL, finding.State = e.ID, e.ThreadID, e.URL, reviewkit.StateBack
			finding.Title, finding.Severity = e.Title, e.Severity
			e.Finding, e.Intact, e.raw = finding, true, true
		}
	}
}

func (l *Ledger) add(finding reviewkit.Finding) {
	origin := NewOrigin(finding, l.head, l.mergeBase)
	if !validID.MatchString(finding.ID) {
		finding.ID = shortHash(finding.Path + origin.Print.Hash)
	}
	for n, id := 2, finding.ID; l.Find(finding.ID) != nil; n++ {
		finding.ID = id + "-" + strconv.Itoa(n)
	}
	if !finding.Severity.AtLeast(reviewkit.SeveritySuggestion) {
		finding.Severity = reviewkit.SeverityImportant
	}
	finding.State = reviewkit.StateNew
	e := &Entry{Finding: finding, Intact: true, raw: true, round: l.State.Round + 1}
	e.moveTo(origin)
	l.Entries = append(l.Entries, e)
}

// BackEvent is the event of an entry in StateBack.
func (l *Ledger) BackEvent(e *Entry) Event {
	return Event{Outcome: OutcomeBack, Commit: l.head, Origin: new(NewOrigin(e.Finding, l.head, l.mergeBase))}
}
