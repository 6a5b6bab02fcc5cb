package render

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reviewkit/reviewkit"
)

const (
	indent = "  "
	// maxListed bounds each list of skipped files. JSON has them all.
	maxListed = 20
	// maxCodeWidth keeps a minified line from filling the screen.
	maxCodeWidth  = 400
	minLabelWidth = 8
)

// text puts the verdict last, since a terminal shows the end of a long report.
func (r Review) text(style Style) string {
	p := &page{style: style, lang: r.lang()}
	if len(r.Coverage.Reviewed) > 0 || len(r.Findings) > 0 {
		p.prose("", r.Summary)
	}
	for _, f := range r.Findings {
		p.finding(f)
	}
	for _, group := range r.skipGroups() {
		p.skipped(group)
	}
	if r.hasCheck() {
		p.judgements(r.Check.Results)
	}

	p.gap()
	if r.hasCheck() {
		p.checkVerdict(*r.Check)
	}
	mark, color := r.badge()
	p.verdict(span{color, mark}, r.verdict(), r.Problems)
	p.facts(r.facts())
	return p.out.String()
}

func (p *page) verdict(badge span, verdict string, problems []string) {
	p.wrapped(span{badge.color, badge.text + " "}, span{badge.color, verdict})
	for _, problem := range problems {
		p.wrapped(span{badge.color, indent + "- "}, span{plain, Line(problem)})
	}
}

func (p *page) facts(facts []fact) {
	width := minLabelWidth
	for _, fact := range facts {
		width = max(width, ansi.StringWidth(fact.label)+1)
	}
	padded := func(label string) string { return indent + label + strings.Repeat(" ", width-ansi.StringWidth(label)) }
	for _, fact := range facts {
		p.wrapped(span{dim, padded(fact.label)}, span{dim, Line(fact.value)})
		p.address(padded(""), fact.url)
	}
}

func (r Review) badge() (string, ansiColor) {
	switch {
	case r.Clean() && len(r.Coverage.Reviewed) == 0:
		return "○", bold // Nothing was read, so nothing has passed.
	case r.Clean():
		return "✓", boldGreen
	case r.Status == reviewkit.StatusComplete:
		return "●", bold
	case r.Status == reviewkit.StatusPartial:
		return "!", boldYellow
	}
	return "✗", boldRed
}

func severityColor(severity reviewkit.Severity) ansiColor {
	switch severity {
	case reviewkit.SeverityCritical:
		return boldRed
	case reviewkit.SeverityImportant:
		return boldYellow
	default:
		return boldBlue
	}
}

func (p *page) finding(f reviewkit.Finding) {
	p.gap()
	p.wrapped(span{severityColor(f.Severity), Line(p.lang.Text(string(f.Severity))) + ": "}, p.inline(bold, Line(f.Title))...)
	// The location is never wrapped, so that a terminal can open it.
	where := []span{{plain, indent}, {cyan, Line(location(f))}}
	for _, label := range labels(f) {
		where = append(where, span{dim, " · " + Line(label)})
	}
	p.line(where...)
	p.address(indent, f.URL)
	p.gap()
	p.code(snippet(f))
	p.gap()
	p.prose(indent, f.Body)
}

// address writes a URL, if there is one, unwrapped so that a terminal can open it.
func (p *page) address(indent, url string) {
	if url != "" {
		p.line(span{plain, indent}, span{cyan, Line(url)})
	}
}

func (p *page) code(snippet []snippetLine) {
	digits := 0
	for _, line := range snippet {
		digits = max(digits, len(strconv.Itoa(line.number)))
	}
	margin := commonIndent(snippet)
	for _, line := range snippet {
		number, color := "", plain
		if line.number > 0 {
			number = strconv.Itoa(line.number)
		}
		switch line.op {
		case reviewkit.LineDeleted:
			color = red
		case reviewkit.LineAdded:
			color = green
		case reviewkit.LineContext:
		}
		code := Truncate(expandTabs(strings.TrimPrefix(line.text, margin)), maxCodeWidth)
		p.line(span{dim, fmt.Sprintf("%s%*s │", indent, digits, number)}, span{color, fmt.Sprintf(" %c %s", line.op, code)})
	}
}

// commonIndent is the white space that every line but the blank ones starts with.
func commonIndent(snippet []snippetLine) string {
	margin, first := "", true
	for _, line := range snippet {
		code := strings.TrimLeft(line.text, " \t")
		if code == "" {
			continue
		}
		if first {
			margin, first = line.text[:len(line.text)-len(code)], false
		}
		for !strings.HasPrefix(line.text, margin) {
			margin = margin[:len(margin)-1]
		}
	}
	return margin
}

func (p *page) skipped(group skipGroup) {
	heading := boldYellow
	if group.reason.ByRule() {
		heading = dim
	}
	p.gap()
	p.line(span{heading, group.heading(p.lang)})
	for i, file := range group.files {
		if i == maxListed {
			p.line(span{dim, fmt.Sprintf("%sand %s more (--format json lists them all)", indent, number(len(group.files)-i))})
			break
		}
		spans := []span{{plain, Line(file.Path)}}
		if file.Detail != "" {
			spans = append(spans, span{dim, " · " + Line(file.Detail)})
		}
		p.wrapped(span{plain, indent}, spans...)
	}
}
