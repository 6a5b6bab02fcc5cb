package render

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit/internal/app/eval"
)

// Scores is the result of an evaluation, with what it was run with.
type Scores struct {
	eval.Report
	// Models and Config are as for a [Review].
	Models []string `json:"models"`
	Config string   `json:"config"`
}

// Write prints the scores in one of the [PlainFormats].
func (s Scores) Write(w io.Writer, format Format, style Style) error {
	if format == FormatJSON {
		s.Models = append([]string{}, s.Models...)
		return JSON(w, s)
	}
	return writeProse(w, s, format, style)
}

func (s Scores) text(style Style) string {
	p := &page{style: style}
	for i, row := range s.table() {
		color := plain
		if i == 0 {
			color = dim
		}
		p.line(span{color, fmt.Sprintf("%-20s %6s %14s %17s %16s", row[0], row[1], row[2], row[3], row[4])})
	}
	if ids := s.falseCloses(); len(ids) > 0 {
		p.gap()
		p.line(span{boldYellow, "Closed, but not addressed"})
		for _, id := range capList(ids) {
			p.line(span{plain, indent + Line(id)})
		}
	}
	return p.endScores(s.Errors, s.verdict(), s.problems(), s.facts())
}

func (s Scores) markdown() string {
	blocks := []string{"# " + s.verdict(), problemsMarkdown(s.problems()), figuresMarkdown(s.table())}
	if ids := s.falseCloses(); len(ids) > 0 {
		blocks = append(blocks, "## Closed, but not addressed", "- "+strings.Join(each(ids, codeSpan), "\n- "))
	}
	return markdownPage(blocks, s.facts())
}

// endScores closes a page of scores with its verdict, and returns the page.
func (p *page) endScores(failures int, verdict string, problems []string, facts []fact) string {
	badge := span{bold, "●"}
	if failures > 0 {
		badge = span{boldRed, "✗"}
	}
	p.gap()
	p.verdict(badge, verdict+".", capList(problems))
	p.facts(facts)
	return p.out.String()
}

// figuresMarkdown is a table of a row of headings, and rows of a label and figures.
func figuresMarkdown(rows [][]string) string {
	var table []string
	for _, row := range rows {
		table = append(table, "| "+strings.Join(each(row, safeLine), " | ")+" |")
	}
	return strings.Join(slices.Insert(table, 1, "|---|"+strings.Repeat("--:|", len(rows[0])-1)), "\n")
}

// table has a row of headings, and then the false closes.
func (s Scores) table() [][]string {
	rows := [][]string{{"", "Cases", "Model", "Always addressed", "If file changed"}, tallyRow("False closes", s.FalseCloses)}
	for _, class := range s.Classes {
		rows = append(rows, tallyRow("Closed of "+string(class.Outcome), class.Closed))
	}
	return append(rows, tallyRow("Right answers", s.Right))
}

func tallyRow(label string, t eval.Tally) []string {
	share := func(n int) string {
		if t.Of == 0 {
			return "-"
		}
		return fmt.Sprintf("%s (%.1f%%)", number(n), 100*float64(n)/float64(t.Of))
	}
	return []string{label, number(t.Of), share(t.Model), share(t.AlwaysAddressed), share(t.IfFileChanged)}
}

func (s Scores) verdict() string {
	if s.Errors > 0 {
		return "INCOMPLETE: " + number(s.Errors) + " of " + count(s.Cases, "case") + " failed, and the scores leave those out"
	}
	return "Scored " + count(s.Cases, "case") + ": " + count(s.FalseCloses.Model, "false close")
}

func (s Scores) facts() []fact {
	var partial, noCall int
	for _, class := range s.Classes {
		partial, noCall = partial+class.Partial, noCall+class.NoCall
	}
	kept := fact{label: "Open", value: number(partial) + " as partly fixed, " + number(noCall) + " without a model call"}
	return append([]fact{kept}, runFacts(english, s.Models, s.Usage, s.Config)...)
}

func (s Scores) falseCloses() (ids []string) {
	for _, r := range s.Results {
		if r.FalseClose() {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

func (s Scores) problems() []string {
	var failures []failure
	for _, r := range s.Results {
		failures = append(failures, failure{r.ID, r.Error})
	}
	return byCause(failures)
}

// failure is why a case failed. The cause is empty if it did not.
type failure struct{ id, cause string }

// byCause lists each cause of failure once, with the cases that it affected.
func byCause(failures []failure) []string {
	var causes []string
	ids := map[string][]string{}
	for _, f := range failures {
		if f.cause == "" {
			continue
		}
		if ids[f.cause] = append(ids[f.cause], f.id); len(ids[f.cause]) == 1 {
			causes = append(causes, f.cause)
		}
	}
	return each(causes, func(cause string) string {
		if more := len(ids[cause]) - 1; more > 0 {
			return ids[cause][0] + " and " + number(more) + " more: " + cause
		}
		return ids[cause][0] + ": " + cause
	})
}

func capList(items []string) []string {
	if len(items) <= maxListed {
		return items
	}
	return append(items[:maxListed:maxListed], "and "+number(len(items)-maxListed)+" more (--format json lists them all)")
}
