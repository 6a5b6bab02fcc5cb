package render

import (
	"io"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/apply"
	"github.com/reviewkit/reviewkit/internal/text"
)

// Applied is the result of applying a review's suggestions.
type Applied struct{ apply.Result }

// Write prints the result in one of the [PlainFormats].
func (a Applied) Write(w io.Writer, format Format, style Style) error {
	if format == FormatJSON {
		return JSON(w, a)
	}
	return writeProse(w, a, format, style)
}

func (a Applied) verdict() string {
	if a.DryRun {
		return "Dry run: " + count(len(a.Applied), "suggestion") + " would be applied, " + number(len(a.Skipped)) + " skipped"
	}
	return count(len(a.Applied), "suggestion") + " applied, " + number(len(a.Skipped)) + " skipped"
}

func (a Applied) describe(item apply.Item) (label span, place string) {
	place = location(reviewkit.Finding{Path: item.Path, StartLine: item.StartLine, Line: item.Line})
	switch {
	case item.Reason != "":
		return span{boldYellow, "skipped: "}, place
	case a.DryRun:
		return span{boldGreen, "would apply: "}, place
	}
	return span{boldGreen, "applied: "}, place
}

func (a Applied) text(style Style) string {
	p := &page{style: style}
	for _, item := range slices.Concat(a.Applied, a.Skipped) {
		label, place := a.describe(item)
		p.wrapped(label, p.inline(bold, Line(item.Title))...)
		p.line(span{plain, indent}, span{cyan, Line(place)}, span{dim, " · " + Line(item.ID)})
		if item.Detail != "" {
			p.wrapped(span{plain, indent}, span{plain, Line(item.Detail)})
		}
	}
	p.gap()
	p.verdict(span{bold, "●"}, a.verdict()+".", nil)
	return p.out.String()
}

func (a Applied) markdown() string {
	items := each(slices.Concat(a.Applied, a.Skipped), func(item apply.Item) string {
		label, place := a.describe(item)
		return strings.TrimSuffix("- "+label.text+safeLine(item.Title)+" · "+codeSpan(place)+" · "+safeLine(item.Detail), " · ")
	})
	return text.Paragraphs("# "+a.verdict(), strings.Join(items, "\n")) + "\n"
}
