package ledger

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/text"
)

// These limits together keep an inline comment well within the host's maximum length.
const (
	maxCommentChars    = 16_000
	maxSuggestionBytes = 24_000
	strike             = "~~"
)

// maxSuggestionOffset is that of [reviewkit.SuggestionsWithOffsets].
const maxSuggestionOffset = 100

// InlineComment renders the comment that starts an entry's thread.
func (l *Ledger) InlineComment(e *Entry) reviewkit.InlineComment {
	filter := l.Markers.Filter
	parts := []string{l.heading(e), filter.Markdown(e.Body, maxCommentChars)}
	// A suggestion is committed verbatim, so one that needs filtering is left out.
	if e.Suggestion != "" && len(e.Suggestion) <= maxSuggestionBytes && filter.Redact(e.Suggestion) == e.Suggestion {
		parts = append(parts, suggestionBlock(l.Markers.Language, reviewkit.TraitsOf(l.store), e.Finding))
	}
	if !e.Verified {
		parts = append(parts, "<sub>"+l.Markers.Language.Text("Not verified.")+"</sub>")
	}
	return reviewkit.InlineComment{
		Path: e.Path, Side: e.Side, StartLine: e.StartLine, Line: e.Line,
		Body: l.Markers.Mark(newMarker(KindFinding, e.ID, l.Markers.record(e)), text.Paragraphs(parts...)),
	}
}

// heading is the first line that people see of an entry's comment.
func (l *Ledger) heading(e *Entry) string {
	title := l.Markers.Filter.Line(e.Title, maxTitleBytes)
	if e.State.Closed() {
		return e.label(l.Markers.Language) + ": " + strike + title + strike
	}
	return badge(l.Markers.Language, e.Severity) + ": **" + title + "**"
}

// Retitled returns the body that an entry's first comment needs, so that a closed finding does
// not look open in a thread that the bot cannot resolve. It is "" if the comment is right.
func (l *Ledger) Retitled(e *Entry) string {
	if e.Thread == nil {
		return ""
	}
	body := e.Thread.Comments[0].Body
	shown, _, _ := strings.Cut(l.Markers.Visible(body), "\n")
	shown = strings.TrimSpace(shown)
	looksOpen := e.State.Closed() && !e.Thread.Resolved && reviewkit.TraitsOf(l.store).CannotResolve
	if shown == "" || !looksOpen && !strings.HasSuffix(shown, strike) || shown == l.heading(e) {
		return ""
	}
	// Without a marker the title is read from this very line, so each edit would lengthen it.
	if e.rebuilt && e.State.Closed() && strings.HasSuffix(shown, strike) {
		return ""
	}
	return strings.Replace(body, "\n"+shown, "\n"+l.heading(e), 1)
}

// suggestionBlock renders a suggestion so that the host applies it to the finding's
// lines, or else as code with the lines that it is for.
func suggestionBlock(lang locale.Language, host reviewkit.Traits, finding reviewkit.Finding) string {
	above := finding.Line - cmp.Or(finding.StartLine, finding.Line)
	var info string
	switch {
	case host.Suggestions == reviewkit.SuggestionsOnRange && (above == 0 || !host.NoRanges):
		info = "suggestion"
	case host.Suggestions == reviewkit.SuggestionsWithOffsets && above <= maxSuggestionOffset:
		info = fmt.Sprintf("suggestion:-%d+0", above)
	case above == 0:
		return lang.Text("Suggested in place of line {1}:", strconv.Itoa(finding.Line)) + suggestionAsText(finding)
	default:
		return lang.Text("Suggested in place of lines {1}–{2}:", strconv.Itoa(finding.StartLine), strconv.Itoa(finding.Line)) + suggestionAsText(finding)
	}
	// A host with offsets runs no command in a plain fence.
	if host.Suggestions == reviewkit.SuggestionsWithOffsets && !strings.Contains(finding.Suggestion, "```") {
		return "```" + info + "\n" + strings.TrimSuffix(finding.Suggestion, "\n") + "\n```"
	}
	if text.HasSlashCommand(finding.Suggestion) {
		info = "" // Such a block is indented, and a host might commit the indent.
	}
	return text.CodeBlock(info, finding.Suggestion)
}

var suggestionFence = regexp.MustCompile("```suggestion(?::-\\d+\\+\\d+)?\n")

// Regarding returns the line that says what a reply is about, for a host that may
// show it apart from its thread. The link may be empty.
func (c Codec) Regarding(title, link string) string {
	if title = c.Filter.Line(title, maxTitleBytes); link != "" {
		title = "[" + title + "](" + linkEscaper.Replace(link) + ")"
	}
	return "> " + c.Language.Text("Re: {1}", title)
}

// closingNote is the note that ends an unverified finding, in whatever language.
var closingNote = regexp.MustCompile(`(?:^|\n)<sub>[^\n<]*</sub>$`)

// bodyOf extracts a finding's body from the visible text of its comment.
func bodyOf(visible string, verified bool) string {
	_, body, _ := strings.Cut(strings.ReplaceAll(visible, "\r\n", "\n"), "\n\n")
	// The suggestion was checked for the lines of an earlier commit.
	body = suggestionFence.ReplaceAllString(body, "```\n")
	if !verified {
		body = closingNote.ReplaceAllString(body, "")
	}
	return strings.TrimSpace(body)
}

// BackReply renders the reply that says that an entry's fault was found again.
func (l *Ledger) BackReply(e *Entry) string {
	place := l.place(e)
	if link := l.link(e); link != "" {
		place = "[" + place + "](" + link + ")"
	}
	return text.Paragraphs("🔁 "+l.Markers.Language.Text("This is back in {1}, at {2}.", ShortSHA(l.head), place), l.Markers.Filter.Markdown(e.Body, maxCommentChars))
}

func suggestionAsText(finding reviewkit.Finding) string {
	if finding.Suggestion == "" {
		return ""
	}
	return "\n\n" + text.CodeBlock("", finding.Suggestion)
}

func badge(lang locale.Language, severity reviewkit.Severity) string {
	return cmp.Or(map[reviewkit.Severity]string{
		reviewkit.SeverityCritical:   "🔴 " + lang.Text("Critical"),
		reviewkit.SeveritySuggestion: "🔵 " + lang.Text("Suggestion"),
	}[severity], "🟠 "+lang.Text("Important"))
}

// ShortSHA abbreviates a commit as code hosts do, which then link it.
func ShortSHA(commit string) string { return commit[:min(len(commit), 7)] }

// RaisedReply renders the reply that gives an entry's new severity.
func (l *Ledger) RaisedReply(e *Entry) string {
	return l.Markers.Language.Text("The review of {1} found this again, and rates it {2}.", ShortSHA(l.head), badge(l.Markers.Language, e.Severity))
}
