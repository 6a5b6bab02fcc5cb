// Package gitpatch turns the parts of a parsed git patch into reviewkit's types.
package gitpatch

import (
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"

	"github.com/reviewkit/reviewkit"
)

// Hunk gives each line of a fragment its number on the sides that have it.
func Hunk(fragment *gitdiff.TextFragment) reviewkit.Hunk {
	lines := make([]reviewkit.DiffLine, len(fragment.Lines))
	oldNumber, newNumber := int(fragment.OldPosition), int(fragment.NewPosition)
	for i, source := range fragment.Lines {
		text, ended := strings.CutSuffix(source.Line, "\n")
		line := reviewkit.DiffLine{Op: reviewkit.LineOp(source.Op.String()[0]), Text: text, NoNewline: !ended}
		if source.Old() {
			line.Old = oldNumber
			oldNumber++
		}
		if source.New() {
			line.New = newNumber
			newNumber++
		}
		lines[i] = line
	}
	return reviewkit.Hunk{Section: fragment.Comment, Lines: lines}
}
