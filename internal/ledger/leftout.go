package ledger

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/text"
)

// These limit what the summary's marker stores of the findings that were left out.
const (
	maxLeftOut      = 10
	maxLeftOutBytes = 160
)

// LeftOut is a finding that a lesson kept from being reported. It is stored, as
// the types in format.go are.
type LeftOut struct {
	Title string `json:"title"`
	Path  string `json:"path"`
	// The rest are the lesson's.
	Lesson string `json:"lesson"`
	Text   string `json:"text"`
	By     string `json:"by"`
	URL    string `json:"url,omitempty"`
}

// carryLeftOut lists in the report what a review left out. A review of only the later
// changes does not find the earlier ones again, so those stay until a full one.
func (l *Ledger) carryLeftOut(earlier Report, review Review) {
	stored := func(s string) string { return l.Markers.stored(s, maxLeftOutBytes) }
	var all []LeftOut
	report := &l.State.Report
	for _, left := range review.LeftOut {
		all = append(all, LeftOut{
			Title: stored(left.Finding.Title), Path: stored(left.Finding.Path),
			Lesson: left.Lesson.ID, Text: stored(left.Lesson.Text), By: left.Lesson.By, URL: l.Markers.Filter.Redact(left.Lesson.URL),
		})
	}
	report.MoreLeftOut = 0
	if review.Incremental || review.Status != reviewkit.StatusComplete {
		report.MoreLeftOut = earlier.MoreLeftOut
		for _, left := range earlier.LeftOut {
			if !slices.Contains(all, left) {
				all = append(all, left)
			}
		}
	}
	// The author's own come first, since they keep the approval back.
	slices.SortStableFunc(all, func(a, b LeftOut) int { return count(l.isAuthors(b)) - count(l.isAuthors(a)) })
	report.LeftOut = all
	report.keepLeftOut(maxLeftOut)
}

func (r *Report) keepLeftOut(n int) {
	if more := len(r.LeftOut) - n; more > 0 {
		r.LeftOut, r.MoreLeftOut = r.LeftOut[:n], r.MoreLeftOut+more
	}
}

// UsedAuthorsLesson reports whether a lesson of the pull request's own author left out
// a finding. An approval would then be the author's own.
func (l *Ledger) UsedAuthorsLesson() bool {
	return slices.ContainsFunc(l.State.Report.LeftOut, l.isAuthors)
}

func (l *Ledger) isAuthors(left LeftOut) bool {
	return l.Author != "" && strings.EqualFold(left.By, l.Author)
}

func (l *Ledger) leftOutList() string {
	report, filter, lang := l.State.Report, l.Markers.Filter, l.Markers.Language
	var lines []string
	for _, left := range report.LeftOut {
		lines = append(lines, fmt.Sprintf("- %s · %s. %s: %s · %s", filter.Line(left.Title, maxLeftOutBytes), text.CodeSpan(text.Visible(left.Path)),
			l.Markers.LessonLink(reviewkit.Lesson{By: left.By, URL: left.URL}), filter.Line(left.Text, maxLeftOutBytes),
			lang.Text("To undo: {1}", l.Markers.ForgetCommand(left.Lesson))))
	}
	if report.MoreLeftOut > 0 {
		lines = append(lines, "- "+lang.Plural(report.MoreLeftOut, "and {n} more", "and {n} more"))
	}
	if l.UsedAuthorsLesson() {
		lines = append(lines, "", lang.Text("I give no approval on the author's own lesson. To make it a rule of the repository, add it to `REVIEW.md`."))
	}
	title := lang.Plural(len(report.LeftOut)+report.MoreLeftOut, "{n} finding left out because of a lesson", "{n} findings left out because of a lesson")
	return folded(title, strings.Join(lines, "\n"))
}
