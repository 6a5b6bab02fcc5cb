package ledger

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/readable"
)

// Suppresses reports whether a finding that repeats the entry should not be
// reported. A fresh report outranks any check, but not a writer.
func (l *Ledger) Suppresses(e *Entry) bool {
	switch {
	case e.State == reviewkit.StateDeclined:
		return e.Intact
	case e.reopening:
		// A run was cut off, perhaps between reopening the thread and saying why.
		return e.Last.Outcome == OutcomeBack && e.Last.Commit == l.head
	case e.Reopened():
		return true
	}
	return e.Last.Outcome != OutcomeFixed && !e.life().closedAsFixed()
}

// Adds reports whether a finding tells anything that the ledger does not hold.
func (l *Ledger) Adds(finding reviewkit.Finding) bool {
	e := l.entryFor(l.Entries, finding)
	return e == nil || !l.Suppresses(e) || e.raisedBy(finding)
}

// entryFor is match for a finding that may be an entry's own, as an earlier
// Reconcile returned it.
func (l *Ledger) entryFor(entries []*Entry, finding reviewkit.Finding) *Entry {
	if e := l.Find(finding.ID); finding.State == reviewkit.StateOpen && e != nil {
		return e
	}
	return match(entries, finding)
}

func (e *Entry) raisedBy(finding reviewkit.Finding) bool {
	return !e.State.Closed() && finding.Severity.Compare(e.Severity) > 0
}

// Raised reports whether the last Reconcile made an open entry more severe.
func (e *Entry) Raised() bool { return e.raised && e.State == reviewkit.StateOpen }

// Reconcile adds the findings of a review of the tracked head. A new finding
// becomes an entry in StateNew. One that repeats a closed entry puts that entry in
// StateBack, unless it is suppressed.
func (l *Ledger) Reconcile(findings []reviewkit.Finding) {
	// An interrupted run may already have made an entry of one of these findings. That
	// entry must match no other, since the review found them to be distinct.
	claimed := map[*Entry]bool{}
	findings = slices.DeleteFunc(slices.Clone(findings), func(f reviewkit.Finding) bool {
		e := l.Find(f.ID)
		own := e != nil && e.Origin == l.Markers.storedOrigin(NewOrigin(f, l.head, l.mergeBase)) && e.Title == l.Markers.stored(f.Title, maxTitleBytes)
		if own && l.Suppresses(e) && !e.raisedBy(f) {
			if claimed[e], e.Reviewers = true, f.Reviewers; e.round == l.State.Round+1 {
				l.resumedBatch = cmp.Or(l.resumedBatch, e.batch)
			}
		}
		return own && claimed[e]
	})
	known := slices.DeleteFunc(slices.Clone(l.Entries), func(e *Entry) bool { return claimed[e] })

	for _, finding := range findings {
		e := l.entryFor(known, finding)
		switch {
		case e == nil && finding.State == reviewkit.StateOpen:
			continue // Its thread has just been deleted.
		case e == nil:
			l.add(finding)
			continue
		case e.State == reviewkit.StateBack || l.Suppresses(e):
			if e.Reviewers = finding.Reviewers; e.raisedBy(finding) {
				e.Severity, e.raised, e.edited = finding.Severity, true, true
			}
		case finding.State == reviewkit.StateOpen:
			// It was closed while the reviewers worked.
			e.State = reviewkit.StateBack
		default:
			finding.ID, finding.ThreadID, finding.URL, finding.State = e.ID, e.ThreadID, e.URL, reviewkit.StateBack
			finding.Title, finding.Severity = e.Title, worse(e.Severity, finding.Severity)
			e.Finding, e.Intact, e.unfiltered, e.replaced, e.words = finding, true, true, true, nil
		}
		l.State.Closing.IDs = slices.DeleteFunc(l.State.Closing.IDs, func(id string) bool { return id == e.ID })
	}
}

// DeclineIgnoredSecrets closes the finding on each secrets file that the base now
// ignores. It has no thread to resolve, and no check may read its file.
func (l *Ledger) DeclineIgnoredSecrets(skipped []reviewkit.SkippedFile) {
	for _, e := range l.Open() {
		if e.Thread == nil && e.Code == readable.Notice && slices.ContainsFunc(skipped, func(file reviewkit.SkippedFile) bool {
			return file.Path == e.Origin.Path && file.Reason == reviewkit.SkipIgnored
		}) {
			e.Apply(Event{Outcome: OutcomeDeclined, Commit: l.head})
		}
	}
}

func (l *Ledger) add(finding reviewkit.Finding) {
	origin := NewOrigin(finding, l.head, l.mergeBase)
	if !validID.MatchString(finding.ID) || l.Markers.Filter.Redact(finding.ID) != finding.ID {
		finding.ID = shortHash(finding.Path + origin.Fingerprint.Hash)
	}
	for n, id := 2, finding.ID; l.Find(finding.ID) != nil; n++ {
		finding.ID = id + "-" + strconv.Itoa(n)
	}
	if !finding.Severity.AtLeast(reviewkit.SeveritySuggestion) {
		finding.Severity = reviewkit.SeverityImportant
	}
	finding.State = reviewkit.StateNew
	e := &Entry{Finding: finding, RaisedBy: finding.Reviewers, Intact: true, unfiltered: true, edited: true, round: l.State.Round + 1}
	e.moveTo(origin)
	l.Entries = append(l.Entries, e)
}

// BackEvent is the event of an entry that is back. It keeps its origin unless a
// reviewer has reported it afresh.
func (l *Ledger) BackEvent(e *Entry) Event {
	event := Event{Outcome: OutcomeBack, Commit: l.head, Severity: e.Severity}
	if e.replaced {
		event.Origin = new(l.Markers.storedOrigin(NewOrigin(e.Finding, l.head, l.mergeBase)))
	}
	return event
}
