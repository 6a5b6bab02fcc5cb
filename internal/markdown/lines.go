package markdown

import (
	"regexp"
	"strings"

	"github.com/yuin/goldmark/ast"

	"github.com/reviewkit/reviewkit/internal/textedit"
)

// LineKind says where a line is, for a host that looks for commands in some places only.
type LineKind int

// The kinds of line.
const (
	// LineProse is in a top-level paragraph, or in anything that may be taken for one.
	LineProse LineKind = iota
	// LineBlock is in code or raw HTML.
	LineBlock
	// LinePlainFence is in a code block that is one in every dialect, and to a program that
	// only pairs the lines that start with three backticks.
	LinePlainFence
)

var (
	pairedFences = regexp.MustCompile("(?ms)^```.+?\n```$")
	// quoteFence starts or ends a quote in some dialects, even from within code.
	quoteFence = regexp.MustCompile(`(?m)^[ \t]*>>>+[ \t]*(\[!.*)?$`)
)

// EscapeLines moves the lines that isCommand picks out of the first column, with a space, which
// prose does not show. The first line gets a backslash instead, and is looked at without its
// indent, in case the text is trimmed. The text has no carriage returns.
func EscapeLines(s string, isCommand func(line string, kind LineKind) bool) string {
	var edits []textedit.Edit
	kinds, start, escape := lineKinds(s), len(s)-len(strings.TrimLeft(s, " \t\n\v\f")), `\`
	for line := range strings.Lines(s[start:]) {
		if isCommand(strings.TrimSuffix(line, "\n"), kinds[start]) {
			edits = append(edits, textedit.Edit{Start: start, End: start, With: escape})
		}
		start, escape = start+len(line), " "
	}
	return textedit.Apply(s, edits)
}

// lineKinds is by the offsets at which the lines start.
func lineKinds(s string) map[int]LineKind {
	kinds := map[int]LineKind{}
	doc, ok := parseMarkdown([]byte(s))
	if !ok {
		return kinds
	}
	pairedUntil := map[int]int{}
	if !quoteFence.MatchString(s) {
		for _, pair := range pairedFences.FindAllStringIndex(s, -1) {
			pairedUntil[pair[0]] = pair[1]
		}
	}
	for block := doc.root.FirstChild(); block != nil; block = block.NextSibling() {
		start, plainUntil := doc.spans[block].Start, 0
		switch block := block.(type) {
		case *ast.FencedCodeBlock:
			// Dialects differ on which HTML a blank line must end first.
			if start == 0 || strings.HasSuffix(s[:start], "\n\n") {
				plainUntil = pairedUntil[start]
			}
		case *ast.HTMLBlock:
			if block.HasClosure() {
				kinds[block.ClosureLine.Start] = LineBlock
			}
		default:
			continue
		}
		for _, line := range block.Lines().Sliced(0, block.Lines().Len()) {
			if kinds[line.Start] = LineBlock; line.Start < plainUntil {
				kinds[line.Start] = LinePlainFence
			}
		}
	}
	return kinds
}
