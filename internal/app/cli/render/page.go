package render

import (
	"regexp"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reviewkit/reviewkit/internal/locale"
)

// Style says what the reader's screen can show. The zero value suits a pipe.
type Style struct {
	Color bool
	// Width is the number of columns to wrap prose to, or 0 to leave lines whole.
	Width int
}

// ansiColor is the parameter of an ANSI colour sequence. Only the terminal's own
// palette is used, so that both light and dark themes work.
type ansiColor string

const (
	plain      ansiColor = ""
	bold       ansiColor = "1"
	dim        ansiColor = "2"
	red        ansiColor = "31"
	green      ansiColor = "32"
	cyan       ansiColor = "36"
	boldRed    ansiColor = "1;31"
	boldGreen  ansiColor = "1;32"
	boldYellow ansiColor = "1;33"
	boldBlue   ansiColor = "1;34"
)

// Prose is hard to read in lines much longer than maxWidth.
const (
	maxWidth = 100
	minWidth = 10
)

// span is a run of text in one colour. It is already safe to print.
type span struct {
	color ansiColor
	text  string
}

// page builds the text for a terminal or a pipe.
type page struct {
	style Style
	lang  locale.Language
	out   strings.Builder
}

// line writes spans as they are, and ends the line.
func (p *page) line(spans ...span) {
	for _, s := range spans {
		if p.style.Color && s.color != plain && s.text != "" {
			p.out.WriteString("\x1b[" + string(s.color) + "m" + s.text + "\x1b[0m")
		} else {
			p.out.WriteString(s.text)
		}
	}
	p.out.WriteByte('\n')
}

// gap leaves one empty line after whatever came before.
func (p *page) gap() {
	if out := p.out.String(); out != "" && !strings.HasSuffix(out, "\n\n") {
		p.line()
	}
}

// wrapped writes lead and then spans, with later lines indented as far as lead is wide.
func (p *page) wrapped(lead span, spans ...span) {
	if p.style.Width == 0 {
		p.line(append([]span{lead}, spans...)...)
		return
	}
	indent := ansi.StringWidth(lead.text)
	for _, row := range wrap(spans, max(min(p.style.Width, maxWidth)-indent, minWidth)) {
		p.line(append([]span{lead}, row...)...)
		lead = span{plain, strings.Repeat(" ", indent)}
	}
}

// wrap breaks spans into rows of at most width columns. It wraps the plain text
// and then cuts the spans at the same places, so that no colour runs past a row.
func wrap(spans []span, width int) [][]span {
	var all strings.Builder
	for _, s := range spans {
		all.WriteString(s.text)
	}
	// ansi.Wrap breaks at hyphens, which would split flags and paths, and can overrun
	// the width after an indent. So it is given underscores in place of both.
	words := strings.TrimLeft(all.String(), " ")
	rest := strings.Repeat("_", all.Len()-len(words)) + strings.ReplaceAll(words, "-", "_")
	spans = slices.Clone(spans)
	var rows [][]span
	for row := range strings.SplitSeq(ansi.Wrap(rest, width, ""), "\n") {
		gap := strings.Index(rest, row)
		if gap < 0 { // ansi.Wrap drops a combining mark after a wide space.
			return append(rows, spans)
		}
		var taken []span
		_, spans = cutSpans(spans, gap)
		taken, spans = cutSpans(spans, len(row))
		rows, rest = append(rows, taken), rest[gap+len(row):]
	}
	return rows
}

// cutSpans divides spans after n bytes of text. It changes the slice, which becomes the tail.
func cutSpans(spans []span, n int) (head, tail []span) {
	for len(spans) > 0 && len(spans[0].text) <= n {
		n -= len(spans[0].text)
		head, spans = append(head, spans[0]), spans[1:]
	}
	if n > 0 {
		head = append(head, span{spans[0].color, spans[0].text[:n]})
		spans[0].text = spans[0].text[n:]
	}
	return head, spans
}

var (
	fenceLine  = regexp.MustCompile("^\\s*(```+|~~~+)[^`]*$")
	listMarker = regexp.MustCompile(`^ *([-*+] +|\d+[.)] +|> ?)?`)
	inlineMark = regexp.MustCompile("`[^`]+`|\\B\\*\\*[^*`\\s][^*`]*\\*\\*\\B")
)

// prose writes a model's Markdown line by line, so that nothing in it is lost:
// text is wrapped, and fenced code is left whole.
func (p *page) prose(indent, markdown string) {
	fence := ""
	for _, line := range lines(strings.TrimSpace(markdown)) {
		line = expandTabs(line)
		match := fenceLine.FindStringSubmatch(line)
		switch {
		case match != nil && strings.HasPrefix(match[1], fence):
			if fence == "" {
				fence = match[1]
			} else {
				fence = ""
			}
			p.line(span{dim, indent + line})
		case fence != "":
			p.line(span{cyan, indent + line})
		case strings.TrimSpace(line) == "":
			p.gap()
		default:
			marker := listMarker.FindString(line)
			p.wrapped(span{plain, indent + marker}, p.inline(plain, line[len(marker):])...)
		}
	}
}

// inline turns the marks for code and bold text into colour, if the style has colour.
func (p *page) inline(base ansiColor, line string) []span {
	if !p.style.Color {
		return []span{{base, line}}
	}
	var spans []span
	done := 0
	for _, at := range inlineMark.FindAllStringIndex(line, -1) {
		marked := span{cyan, line[at[0]+1 : at[1]-1]}
		if line[at[0]] == '*' {
			marked = span{bold, line[at[0]+2 : at[1]-2]}
		}
		spans = append(spans, span{base, line[done:at[0]]}, marked)
		done = at[1]
	}
	return append(spans, span{base, line[done:]})
}

func expandTabs(line string) string { return strings.ReplaceAll(line, "\t", "    ") }

// Truncate cuts one line of text to a number of columns, and marks the cut.
func Truncate(line string, width int) string { return ansi.Truncate(line, width, "…") }
