package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/internal/words"
)

const (
	maxListedThreads = 20
	maxThreadBytes   = 500
	// samePointOverlap is the share of their words that a finding and a comment on its
	// lines must have in common. A wrong match costs the finding only its thread.
	samePointOverlap = 0.25
)

// peopleThread is an open thread that the bot did not start.
//
// A finding that makes the same point gets no thread of its own, but stays a finding.
// If it were dropped, an author could hide a fault by naming it and resolving that thread.
type peopleThread struct {
	reviewkit.Thread
	// point is its first comment, cleaned.
	point string
}

// keepPeopleThreads keeps the threads on the files under review, newest first. Any
// other may quote an ignored file or a secret.
func (j *job) keepPeopleThreads() {
	if j.history == nil {
		return
	}
	shown := byPath(j.change.shown)
	for _, thread := range slices.Backward(j.history.threads) {
		if _, reviewed := shown[thread.Path]; !reviewed || ledger.IsResolved(thread) || len(thread.Comments) == 0 || j.markers.Owns(thread.Comments[0]) {
			continue
		}
		if point := strings.Join(strings.Fields(markdown.Clean(thread.Comments[0].Body)), " "); point != "" {
			j.threads = append(j.threads, peopleThread{thread, text.Truncate(j.markers.Filter.Redact(point), maxThreadBytes)})
		}
	}
}

// listThreads shows the reviewers of paths what people have said there.
func (j *job) listThreads(paths []string) string {
	var lines []string
	for i, thread := range j.threads {
		if len(lines) < maxListedThreads && slices.Contains(paths, thread.Path) {
			place := strings.TrimSuffix(fmt.Sprintf("%s near line %d", diffmap.FormatPath(thread.Path), thread.Line), " near line 0")
			lines = append(lines, fmt.Sprintf("thread %d, %s: %s", i+1, place, thread.point))
		}
	}
	if len(lines) == 0 {
		return ""
	}
	return prompt("threads") + "\n" + text.Fence("threads", strings.Join(lines, "\n"))
}

// threadOn returns the ID of the thread that a reviewer named, if it is on that file.
func (j *job) threadOn(path string, number int) string {
	if number < 1 || number > len(j.threads) || j.threads[number-1].Path != path {
		return ""
	}
	return j.threads[number-1].ID
}

// creditThreads links each finding to the thread that made its point first: the one
// that its reviewer named, or else one on its lines with much the same words.
func (j *job) creditThreads() {
	for i := range j.findings {
		finding := &j.findings[i]
		at := slices.IndexFunc(j.threads, func(t peopleThread) bool {
			return t.ID == finding.RaisedIn || finding.RaisedIn == "" && t.isOn(*finding, j.change.head) && t.isWordedLike(*finding)
		})
		if finding.RaisedIn = ""; at < 0 {
			continue
		}
		first := j.threads[at].Comments[0]
		credit := "Already raised by " + cmp.Or(first.Author.Login, "a deleted user")
		if first.URL != "" {
			credit = "[" + credit + "](" + first.URL + ")"
		}
		finding.RaisedIn, finding.Body = j.threads[at].ID, text.Paragraphs(credit+".", finding.Body)
	}
}

// isOn goes by the code for a thread of an earlier commit, whose lines may have moved.
func (t peopleThread) isOn(finding reviewkit.Finding, head string) bool {
	if t.Path != finding.Path || t.Line == 0 {
		return false
	}
	if t.Commit == head {
		return diffmap.Span{Side: t.Side, Start: t.StartLine, End: t.Line}.Overlaps(diffmap.SpanOf(finding))
	}
	hunk := strings.TrimRight(t.Hunk, "\n")
	last := hunk[strings.LastIndexByte(hunk, '\n')+1:]
	code := diffmap.Squeeze(last[min(len(last), 1):])
	return code != "" && strings.Contains(diffmap.Squeeze(finding.Code), code)
}

func (t peopleThread) isWordedLike(finding reviewkit.Finding) bool {
	// Any two remarks on a line name its code, so those words show nothing.
	code := words.Of(finding.Code)
	point := words.Of(t.point).Without(code)
	return max(point.Overlap(words.Of(finding.Title).Without(code)), point.Overlap(words.Of(finding.Title+" "+finding.Body).Without(code))) >= samePointOverlap
}
