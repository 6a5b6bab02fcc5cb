package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"
)

// Guide prints what a command found out about a set-up, and what the user should do.
// It takes any text, and makes it safe to print.
type Guide struct {
	page   page
	w      io.Writer
	redact func(string) string
}

// Row is one line of a table. One with no Label continues the row above.
type Row struct{ Label, Text string }

// Task is something for the user to do, with any lines to type or paste.
type Task struct {
	Text  string
	Lines []string
}

// NewGuide returns a guide that [Guide.Flush] prints to w.
func NewGuide(w io.Writer, style Style, redact func(string) string) *Guide {
	return &Guide{page: page{style: style}, w: w, redact: redact}
}

func (g *Guide) safe(s string) string { return Line(g.redact(s)) }

// Say adds a paragraph.
func (g *Guide) Say(text string) {
	g.page.gap()
	g.page.wrapped(span{}, span{plain, g.safe(text)})
}

// Table adds rows under a heading.
func (g *Guide) Table(heading string, rows []Row) {
	g.page.gap()
	g.page.line(span{bold, heading})
	width := 0
	for _, row := range rows {
		width = max(width, ansi.StringWidth(g.safe(row.Label)))
	}
	for _, row := range rows {
		label := g.safe(row.Label)
		g.page.wrapped(span{cyan, "  " + label + strings.Repeat(" ", width-ansi.StringWidth(label)+2)}, span{plain, g.safe(row.Text)})
	}
}

// Tasks adds a numbered list under a heading. Their lines are never wrapped.
func (g *Guide) Tasks(heading string, tasks []Task) {
	g.page.gap()
	g.page.line(span{bold, heading})
	for i, task := range tasks {
		g.page.wrapped(span{plain, fmt.Sprintf("  %d. ", i+1)}, span{plain, g.safe(task.Text)})
		for _, line := range task.Lines {
			g.page.line(span{plain, "       "}, span{cyan, g.safe(line)})
		}
	}
}

// Flush prints what has been added since it was last called.
func (g *Guide) Flush() error {
	defer g.page.out.Reset()
	if _, err := io.WriteString(g.w, g.page.out.String()); err != nil {
		return fmt.Errorf("cannot print the result: %w", err)
	}
	return nil
}
