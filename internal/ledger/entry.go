package ledger

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/text"
)

// These limit the texts of a finding that a marker stores.
const (
	maxTitleBytes  = 200
	maxCodeBytes   = 300
	maxBodyChars   = 1200
	maxKindBytes   = 40
	maxOriginBytes = 1024
	maxNameBytes   = 40
	maxRaisedBy    = 8
)

// Entry is one finding over the life of a pull request.
type Entry struct {
	// Finding has the entry's state and, once tracked, its present place.
	reviewkit.Finding
	Origin Origin
	// RaisedBy names those who first reported it. Reviewers are those of this round.
	RaisedBy []string
	// Thread is nil for a finding that lives in the summary.
	Thread *reviewkit.Thread
	// Last is the latest event that changed the state. LastReported is the latest that
	// changed it or reported the result of a check.
	Last, LastReported Event
	// LastReply is the reply that recorded Last.
	LastReply reviewkit.Comment
	// ClosedAt is when the bot last replied that it was fixed or declined, if it ever did.
	ClosedAt time.Time
	// Intact is set if the finding's code is still there, unchanged.
	Intact bool

	// unfiltered is set while Body is as a model wrote it.
	unfiltered bool
	round      int
	events     []Event
	resolver   resolver
	// closing is the commit at which a run that was cut off found it fixed. reopening
	// is set if a run was cut off while it reopened the thread.
	closing   string
	reopening bool
	// maybeBot is set if the writer who resolved the thread may be the bot itself.
	maybeBot bool
	// undone is set if the tracked head does not have the fix.
	undone bool
	// replaced is set if a fresh report has replaced the Finding, and raised if one
	// has made it more severe.
	replaced, raised bool
	// edited is set once an event has been applied that was not read from the host.
	edited bool
	// rebuilt is set if its thread has no marker that can be read.
	rebuilt bool
	// batch identifies the review that started its thread.
	batch string
	// page is where an entry without a thread is stored.
	page int
	// kept holds the lines where its code survives, and added the file's lines
	// that are newer than the finding.
	kept, added map[int]bool
	// words caches the result of the wording method.
	words *wording
}

// NewOrigin returns the origin of a finding from the review of head.
func NewOrigin(finding reviewkit.Finding, head, mergeBase string) Origin {
	origin := Origin{
		Commit: head, Path: finding.Path, Side: cmp.Or(finding.Side, reviewkit.SideRight),
		StartLine: cmp.Or(finding.StartLine, finding.Line), Line: finding.Line, Fingerprint: diffmap.FingerprintOf(finding.Code),
	}
	origin.StartLine = max(min(origin.StartLine, origin.Line), origin.Line-maxSpan)
	if finding.Side == reviewkit.SideLeft {
		origin.Base = mergeBase
	}
	return origin
}

func entryOf(r record) *Entry {
	e := &Entry{round: r.Round, batch: r.Batch, RaisedBy: r.Reviewers, Finding: reviewkit.Finding{
		ID: r.ID, Severity: r.Severity, Kind: r.Kind, Title: r.Title, Body: r.Body, Code: r.Code,
		Verified: r.Verified, State: reviewkit.StateOpen,
	}}
	e.moveTo(r.Origin)
	if r.Last != nil {
		e.apply(*r.Last)
	}
	return e
}

func (e *Entry) moveTo(origin Origin) {
	e.Origin = origin
	e.Path, e.Side, e.StartLine, e.Line = origin.Path, origin.Side, origin.StartLine, origin.Line
}

// Apply adds an event to the entry's history.
func (e *Entry) Apply(event Event) {
	if event.Outcome.changesState() {
		// The reply that completes a close says nothing new about the head.
		e.undone = e.undone && event.Outcome == OutcomeFixed && event.Commit == e.closing
		e.closing, e.reopening = "", false
	}
	e.edited = true
	e.apply(event)
}

// ReplaceLast is Apply for an event whose reply was written over that of Last.
func (e *Entry) ReplaceLast(event Event) {
	e.events = slices.DeleteFunc(e.events, func(old Event) bool { return old == e.Last })
	e.Apply(event)
}

func (e *Entry) apply(event Event) {
	e.events = append(e.events, event)
	e.Severity = worse(e.Severity, event.Severity)
	if event.Outcome != OutcomeAnswered && event.Outcome != OutcomeRaised {
		e.LastReported = event
	}
	if !event.Outcome.changesState() {
		return
	}
	if event.Origin != nil {
		e.moveTo(*event.Origin)
	}
	e.Last = event
	e.State = e.life().state()
}

// AuthorOf returns the login that wrote a comment of the entry's thread, or "".
func (e *Entry) AuthorOf(commentID string) string {
	if e.Thread != nil {
		for _, comment := range e.Thread.Comments {
			if comment.ID == commentID {
				return comment.Author.Login
			}
		}
	}
	return ""
}

func worse(a, b reviewkit.Severity) reviewkit.Severity {
	if b.Compare(a) > 0 {
		return b
	}
	return a
}

// Answered reports whether the bot has answered a comment in the entry's thread.
func (e *Entry) Answered(commentID string) bool {
	return commentID != "" && slices.ContainsFunc(e.events, func(event Event) bool { return event.Answers == commentID })
}

// Quote returns the entry's code, if all of it is on record, and the lines that
// its thread shows above it.
func (e *Entry) Quote() (code, above []string) {
	if e.Thread != nil {
		if above, code = splitHunk(e.Thread); diffmap.FingerprintOf(strings.Join(code, "\n")) == e.Origin.Fingerprint {
			return code, above
		}
	}
	if diffmap.FingerprintOf(e.Code) == e.Origin.Fingerprint {
		return diffmap.SplitLines(e.Code), nil
	}
	return nil, nil
}

// record returns the stored form of an entry. It redacts every text, because
// anyone can decode a marker.
func (c Codec) record(e *Entry) record {
	var reviewers []string
	for _, name := range e.RaisedBy[:min(len(e.RaisedBy), maxRaisedBy)] {
		reviewers = append(reviewers, c.stored(name, maxNameBytes))
	}
	return record{
		Reviewers: reviewers,
		ID:        e.ID, Round: e.round, Batch: e.batch, Origin: c.storedOrigin(e.Origin), Severity: e.Severity, Verified: e.Verified,
		Kind:  reviewkit.FindingKind(c.stored(string(e.Kind), maxKindBytes)),
		Title: c.stored(e.Title, maxTitleBytes), Code: c.stored(e.Code, maxCodeBytes),
	}
}

// stored redacts before it cuts, since half of a secret is not recognised.
func (c Codec) stored(s string, limit int) string { return text.Truncate(c.Filter.Redact(s), limit) }

func (c Codec) storedOrigin(origin Origin) Origin {
	origin.Path = c.stored(origin.Path, maxOriginBytes)
	return origin
}

// entryOfThread reads one of the bot's threads. If its marker is missing or
// damaged, the entry is rebuilt from the thread itself, so that the finding stays
// open.
func (c Codec) entryOfThread(thread *reviewkit.Thread) *Entry {
	first := thread.Comments[0]
	marker, _ := c.Marker(first)
	r, ok := decode[record](marker)
	if !ok || marker.Kind != KindFinding {
		r = c.recordOfThread(thread)
	}
	r.Last = nil
	e := entryOf(r)
	e.Thread, e.ThreadID, e.URL, e.Body, e.Inline = thread, thread.ID, first.URL, c.Visible(first.Body), !thread.Outdated
	if e.rebuilt = !ok; ok {
		e.Body = bodyOf(e.Body, e.Verified)
	}
	for _, reply := range thread.Comments[1:] {
		if marker, _ := c.Marker(reply); marker.Kind == KindEvent {
			if event, ok := decode[Event](marker); ok {
				if e.apply(event); e.Last == event {
					e.LastReply = reply
				}
				if event.Outcome.Closes() {
					e.ClosedAt = reply.CreatedAt
				}
			}
		}
	}
	return e
}

func (c Codec) recordOfThread(thread *reviewkit.Thread) record {
	title, _, _ := strings.Cut(c.Visible(thread.Comments[0].Body), "\n")
	_, lines := splitHunk(thread)
	code := strings.Join(lines, "\n")
	return record{
		ID: "t" + shortHash(thread.ID), Severity: reviewkit.SeverityImportant, Code: code,
		Title: text.Truncate(strings.Trim(strings.ReplaceAll(title, "**", ""), "# \r"), maxTitleBytes),
		Origin: Origin{
			Commit: thread.Commit, Path: thread.Path, Side: cmp.Or(thread.Side, reviewkit.SideRight),
			StartLine: thread.StartLine, Line: thread.Line, Fingerprint: diffmap.FingerprintOf(code),
		},
	}
}

// splitHunk returns the code that a thread is on, which ends its hunk, and the lines above.
func splitHunk(thread *reviewkit.Thread) (above, code []string) {
	other := "-"
	if thread.Side == reviewkit.SideLeft {
		other = "+"
	}
	var lines []string
	for _, line := range diffmap.SplitLines(thread.Hunk) {
		if line != "" && !strings.ContainsAny(line[:1], other+`@\`) {
			lines = append(lines, line[1:])
		}
	}
	if thread.Line == 0 {
		return nil, nil
	}
	start := max(len(lines)-max(thread.Line-thread.StartLine, 0)-1, 0)
	return lines[:start], lines[start:]
}
