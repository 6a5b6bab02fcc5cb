package ledger

import (
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// SetBatch marks entries as those whose threads one review starts.
func (l *Ledger) SetBatch(entries []*Entry) {
	ids := []string{l.head}
	for _, e := range entries {
		ids = append(ids, e.ID)
	}
	batch := shortHash(strings.Join(ids, " "))
	// The rest of a review that was cut off is still that review, whose findings are distinct.
	if l.resumedBatch != "" && reviewkit.TraitsOf(l.store).PartialReviews {
		batch = l.resumedBatch
	}
	for _, e := range entries {
		e.batch = batch
	}
}

// Duplicate is a thread that says what another says, because two runs published at once.
type Duplicate struct {
	Entry, Original *Entry
}

// Duplicates returns the threads that can go. Every run picks the same one of a
// pair: the milder, or else the later. A thread that anyone has acted on stays.
func (l *Ledger) Duplicates() []Duplicate {
	byRound := map[int][]*Entry{}
	for _, e := range l.Entries {
		if e.Thread != nil && e.batch != "" {
			byRound[e.round] = append(byRound[e.round], e)
		}
	}
	var duplicates []Duplicate
	for _, e := range l.Entries {
		entries := byRound[e.round]
		at := slices.Index(entries, e)
		if at < 0 || len(e.Thread.Comments) > 1 || e.resolver != resolverNobody && e.resolver != resolverBot || e.closing != "" {
			continue
		}
		for i, other := range entries {
			order := other.Severity.Compare(e.Severity)
			if (order > 0 || order == 0 && i < at) && other.State != reviewkit.StateFixed && l.postedTwice(e, other) {
				duplicates = append(duplicates, Duplicate{Entry: e, Original: other})
				break
			}
		}
	}
	return duplicates
}

// postedTwice is for two entries of one round. Those of one review are distinct,
// unless two runs submitted that very review.
func (l *Ledger) postedTwice(a, b *Entry) bool {
	if a.Path != b.Path {
		return false
	}
	if a.batch != b.batch {
		return match([]*Entry{b}, a.Finding) != nil && match([]*Entry{a}, b.Finding) != nil
	}
	marker, _ := l.Markers.Marker(a.Thread.Comments[0])
	return l.Markers.Has(b.Thread.Comments[0], marker)
}

func (l *Ledger) isDuplicate(thread reviewkit.Thread) bool {
	marker, _ := l.Markers.Marker(thread.Comments[0])
	return marker.Kind == KindDuplicate
}

// Forget removes the entry of a thread that is marked as a duplicate.
func (l *Ledger) Forget(threadID string) {
	l.Entries = slices.DeleteFunc(l.Entries, func(e *Entry) bool { return e.ThreadID == threadID })
}
