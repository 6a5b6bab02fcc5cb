package ledger

import (
	"slices"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/text"
)

// With the marker and the notes, these keep a summary within a comment's length.
const (
	maxOpenBytes   = 28_000
	maxClosedBytes = 6_000
	maxPathBytes   = 200
	// shownUnfolded is how many findings are listed before the rest fold away.
	shownUnfolded = 10
)

var linkEscaper = strings.NewReplacer("(", "%28", ")", "%29", " ", "%20")

func (l *Ledger) renderSummary(head string) string {
	report, lang := l.State.Report, l.Markers.Language
	var problems string
	if len(report.Problems) > 0 {
		problems = "> [!WARNING]\n> " + lang.Text("This is not an all-clear.") + "\n> - " + strings.Join(report.Problems, "\n> - ")
	}
	var warnings string
	if len(report.Warnings) > 0 {
		warnings = "> [!NOTE]\n> - " + strings.Join(report.Warnings, "\n> - ")
	}
	open, closed := l.Open(), l.Closed()
	first, rest := open[:min(len(open), shownUnfolded)], open[min(len(open), shownUnfolded):]
	listed := l.list(first, maxOpenBytes, 0)
	return text.Paragraphs(
		"### "+l.Markers.Name+": "+l.Headline(head),
		l.caveat(lang, head).Advice,
		UndismissedWarning(lang, l.State.Undismissed),
		problems,
		warnings,
		listed,
		folded(lang.Plural(len(rest), "{n} more open finding", "{n} more open findings"), l.list(rest, maxOpenBytes-len(listed), 0)),
		folded(closedCounts(lang, closed), l.list(closed, maxClosedBytes, 0)),
		l.leftOutList(),
		folded(lang.Plural(len(report.Skipped)+report.MoreSkipped, "{n} file not reviewed", "{n} files not reviewed"), skippedList(lang, report)),
		folded(lang.Text("Rule files used"), codeSpans(report.RuleFiles)),
		folded(lang.Text("Notes on {1}", ShortSHA(report.Head)), report.Notes),
		l.footer(),
	)
}

// UndismissedWarning tells people about a verdict that the bot could not take back.
// It is empty if the verdict is.
func UndismissedWarning(lang locale.Language, verdict reviewkit.Verdict) string {
	switch verdict {
	case reviewkit.VerdictApprove:
		return "> [!WARNING]\n> " + lang.Text("My earlier approval no longer holds, and I was not allowed to dismiss it. Do not merge on it: an administrator can dismiss it.")
	case reviewkit.VerdictRequestChanges:
		return "> [!NOTE]\n> " + lang.Text("My earlier request for changes no longer holds, and I was not allowed to dismiss it. An administrator can.")
	default:
		return ""
	}
}

func (l *Ledger) renderContinuation(number int, entries []*Entry) string {
	lang := l.Markers.Language
	title := lang.Plural(len(entries), "summary, part {1} ({n} finding)", "summary, part {1} ({n} findings)", strconv.Itoa(number+1))
	return folded(l.Markers.Name+": "+title, lang.Text("Keep this comment: it holds the state of these findings.")+"\n\n"+l.list(entries, maxOpenBytes, number))
}

// list renders entries within room bytes. An entry without a thread shows its body
// on the page that stores it. Such entries get room first, because they appear
// nowhere else.
func (l *Ledger) list(entries []*Entry, room, page int) string {
	items := make([]string, len(entries))
	left := len(entries)
	for _, storedHere := range []bool{true, false} {
		for i, e := range entries {
			if (e.Thread == nil && e.page == page) != storedHere {
				continue
			}
			item := l.item(e)
			if storedHere && !e.State.Closed() && e.Body != "" {
				item += "\n  " + strings.ReplaceAll(folded(l.Markers.Language.Text("Details"), e.Body), "\n", "\n  ")
			}
			if len(item) >= room {
				break
			}
			items[i], room, left = item+"\n", room-len(item)-1, left-1
		}
	}
	if left > 0 {
		items = append(items, "- "+l.Markers.Language.Plural(left,
			"and {n} more, in threads or in the comments that continue this one", "and {n} more, in threads or in the comments that continue this one"))
	}
	return strings.TrimSuffix(strings.Join(items, ""), "\n")
}

// label says how an entry stands, in a few words.
func (e *Entry) label(lang locale.Language) string {
	label := badge(lang, e.Severity)
	switch {
	case e.State == reviewkit.StateDeclined && e.Last.Withdrawn:
		label = lang.Text("Withdrawn")
	case e.State == reviewkit.StateDeclined:
		label = lang.Text("Declined")
	case e.State == reviewkit.StateFixed && e.Last.Outcome == OutcomeFixed:
		label = "✅ " + lang.Text("Fixed in {1}", ShortSHA(e.Last.Commit))
	case e.State == reviewkit.StateFixed:
		label = "✅ " + lang.Text("Fixed")
	case e.Undone():
		label = lang.Text("{1}, its fix is gone", label)
	case e.resolver == resolverOutsider && !e.Last.HostRefused:
		label = lang.Text("{1}, resolved without write permission", label)
	case e.Reopened():
		label = lang.Text("{1}, reopened", label)
	case e.Last.Outcome == OutcomeFixed && e.Last.HostRefused:
		label = lang.Text("{1}, fixed but not resolved", label)
	case e.LastReported.Outcome == OutcomePartial:
		label = lang.Text("{1}, partly fixed", label)
	case e.Last.Outcome == OutcomeBack:
		label = lang.Text("{1}, back again", label)
	}
	return label
}

func (l *Ledger) item(e *Entry) string {
	title, filtered := l.titles[e.Title]
	if !filtered {
		title = l.Markers.Filter.Line(e.Title, maxTitleBytes)
		l.titles[e.Title] = title
	}
	link := e.URL
	if link == "" {
		link = l.link(e)
	}
	if link != "" {
		title = "[" + title + "](" + link + ")"
	}
	item := "- " + e.label(l.Markers.Language) + ": " + title + " · " + l.place(e)
	if e.hasOnlyItsID() {
		item += " · id " + text.CodeSpan(e.ID)
	}
	return item
}

// hasOnlyItsID reports whether a person who wants to decline the entry must name it.
func (e *Entry) hasOnlyItsID() bool {
	return e.Thread == nil && e.State != reviewkit.StateFixed
}

func (l *Ledger) place(e *Entry) string {
	place := text.Truncate(l.Markers.Filter.Redact(diffmap.FormatPath(e.Path)), maxPathBytes)
	if e.StartLine > 0 {
		place += ":" + strconv.Itoa(e.StartLine)
	}
	return text.CodeSpan(place)
}

// link returns the URL of the code as it was when the finding was raised.
func (l *Ledger) link(e *Entry) string {
	linker, ok := reviewkit.As[reviewkit.Linker](l.store)
	if !ok {
		return ""
	}
	origin := e.Origin
	if e.State == reviewkit.StateBack && e.replaced {
		origin = NewOrigin(e.Finding, l.head, l.mergeBase)
	}
	req := reviewkit.LinkRequest{Repo: l.Conversation.Repo, Commit: origin.Commit, Path: origin.Path, StartLine: origin.StartLine, Line: origin.Line}
	if origin.Base != "" {
		req.Commit = origin.Base
	}
	return linkEscaper.Replace(l.Markers.Filter.Redact(linker.Link(req)))
}

func closedCounts(lang locale.Language, closed []*Entry) string {
	tally := map[reviewkit.FindingState]int{}
	for _, e := range closed {
		tally[e.State]++
	}
	var counts []string
	if n := tally[reviewkit.StateFixed]; n > 0 {
		counts = append(counts, lang.Plural(n, "{n} fixed", "{n} fixed"))
	}
	if n := tally[reviewkit.StateDeclined]; n > 0 {
		counts = append(counts, lang.Plural(n, "{n} declined", "{n} declined"))
	}
	return strings.Join(counts, ", ")
}

func skippedList(lang locale.Language, report Report) string {
	var lines []string
	for _, file := range report.Skipped {
		line := "- " + text.CodeSpan(file.Path) + ": " + lang.Text(string(file.Reason))
		if file.Unconfirmed {
			line = lang.Text("{1}, unconfirmed", line)
		}
		lines = append(lines, line)
	}
	if report.MoreSkipped > 0 {
		lines = append(lines, "- "+lang.Plural(report.MoreSkipped, "and {n} more", "and {n} more"))
	}
	return strings.Join(lines, "\n")
}

func codeSpans(names []string) string {
	var spans []string
	for _, name := range names {
		spans = append(spans, text.CodeSpan(name))
	}
	return strings.Join(spans, ", ")
}

func (l *Ledger) footer() string {
	var parts []string
	lang := l.Markers.Language
	if report := l.State.Report; report.Head != "" {
		parts = append(parts, lang.Text("Commit {1}", ShortSHA(report.Head)), DescribeUsage(lang, report.Usage))
	}
	decline := lang.Text("Resolve a thread to decline it")
	if reviewkit.TraitsOf(l.store).CannotResolve {
		decline = lang.Text("To decline a finding, reply `won't fix` in its thread")
	}
	parts = append(parts, lang.Text("To ask again, comment {1} or rerun the command", l.Markers.CommandSpan("review")), decline)
	if slices.ContainsFunc(l.Entries, (*Entry).hasOnlyItsID) {
		parts = append(parts, lang.Text("For a finding with an id, comment {1}", l.Markers.CommandSpan("won't fix ID: REASON")))
	}
	return "<sub>" + strings.Join(parts, " · ") + "</sub>"
}

func folded(title, content string) string {
	if content == "" {
		return ""
	}
	return "<details><summary>" + title + "</summary>\n\n" + content + "\n\n</details>"
}
