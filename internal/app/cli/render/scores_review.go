package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/eval"
)

const (
	// excerptWidth is the number of columns of a comment that a list shows.
	excerptWidth = 100
	shareFormat  = "%.1f%% (%.1f to %.1f)"
	pointsFormat = "%+.1f (%+.1f to %+.1f)"
)

// ReviewScores is the result of an evaluation of reviews.
type ReviewScores struct {
	eval.ReviewReport
	// Judge is the model that matched the findings, or empty if they were matched by location.
	Judge string `json:"judge,omitempty"`
}

// Write prints the scores in one of the [PlainFormats].
func (s ReviewScores) Write(w io.Writer, format Format, style Style) error {
	if format == FormatJSON {
		return JSON(w, s)
	}
	return writeProse(w, s, format, style)
}

// text ends with the scores, so that a long list does not push them off the screen.
func (s ReviewScores) text(style Style) string {
	p := &page{style: style}
	p.groups(s.misses())
	p.figures(s.table())
	return p.endScores(s.Errors, s.verdict("pull request"), s.problems(), s.facts())
}

func (s ReviewScores) markdown() string {
	blocks := []string{"# " + s.verdict("pull request"), problemsMarkdown(s.problems()), figuresMarkdown(s.table())}
	return markdownPage(append(blocks, groupsMarkdown(s.misses())...), s.facts())
}

func (p *page) figures(rows [][]string) {
	for _, row := range rows {
		cells := each(row[1:], func(cell string) string { return fmt.Sprintf(" %24s", cell) })
		line := fmt.Sprintf("%-13s%s", row[0], strings.Join(cells, ""))
		p.line(span{plain, strings.TrimRight(line, " ")})
	}
}

func addColumn(rows [][]string, cells ...string) {
	for i, cell := range cells {
		rows[i] = append(rows[i], cell)
	}
}

// trialLabel returns prefix and "A" or "B", or "" if there is only one trial.
func (s ReviewScores) trialLabel(prefix string, trial int) string {
	if len(s.Trials) == 1 {
		return ""
	}
	return prefix + string("AB"[trial])
}

func (s ReviewScores) table() [][]string {
	rows := [][]string{{""}, {"Precision"}, {"Recall"}, {"F1"}, {"Golden"}, {"Findings"}, {"Matched"}, {"Tokens/review"}}
	for i, t := range s.Trials {
		addColumn(rows, "Score"+s.trialLabel(" of ", i), estimate(shareFormat, t.Precision), estimate(shareFormat, t.Recall), estimate(shareFormat, t.F1),
			number(t.Golden), number(t.Findings), number(t.Matched), number(t.TokensPerReview))
	}
	if d := s.Difference; d != nil {
		a, b := s.Trials[0], s.Trials[1]
		addColumn(rows, "B less A", estimate(pointsFormat, d.Precision), estimate(pointsFormat, d.Recall), estimate(pointsFormat, d.F1),
			"", signed(b.Findings-a.Findings), signed(b.Matched-a.Matched), signed(b.TokensPerReview-a.TokensPerReview))
	}
	return rows
}

func estimate(format string, e *eval.Estimate) string {
	if e == nil {
		return "-"
	}
	return fmt.Sprintf(format, 100*e.Value, 100*e.Low, 100*e.High)
}

func signed(n int) string {
	if n < 0 {
		return "-" + number(-n)
	}
	return "+" + number(n)
}

func (s ReviewScores) verdict(noun string) string {
	if s.Errors > 0 {
		return "INCOMPLETE: " + number(s.Errors) + " of " + count(s.Pulls, noun) + " failed, and the scores leave those out"
	}
	return "Scored " + count(s.Pulls, noun) + ", with 95% intervals"
}

func (s ReviewScores) problems() []string {
	var failures []failure
	for i, t := range s.Trials {
		for _, r := range t.Results {
			failures = append(failures, failure{r.ID + s.trialLabel(" under ", i), r.Error})
		}
	}
	return byCause(failures)
}

func (s ReviewScores) facts() []fact {
	var facts []fact
	var judged reviewkit.Usage
	resumed := 0
	for i, t := range s.Trials {
		for _, f := range runFacts(english, t.Models, t.Usage, t.Config) {
			f.value = strings.TrimPrefix(s.trialLabel("", i)+": ", ": ") + f.value
			facts = append(facts, f)
		}
		judged = judged.Add(t.JudgeUsage)
		for _, r := range t.Results {
			if r.Resumed {
				resumed++
			}
		}
	}
	if resumed > 0 {
		facts = append(facts, resumedFact(resumed))
	}
	if s.Judge == "" {
		return append(facts, fact{label: "Matched", value: "by place, whatever a finding says"})
	}
	return append(facts, fact{label: "Judge", value: s.Judge + ": " + tokens(english, judged) + knownCost(judged)})
}

func knownCost(usage reviewkit.Usage) string {
	if usage.Cost.Dollars == 0 {
		return ""
	}
	return ", " + usage.Cost.String()
}

func resumedFact(reviews int) fact {
	return fact{label: "Resumed", value: count(reviews, "review") + " that an earlier run paid for"}
}

func (s ReviewScores) misses() []listGroup {
	var groups []listGroup
	for i, t := range s.Trials {
		for _, r := range t.Results {
			group := listGroup{heading: "Missed" + s.trialLabel(" by ", i) + " in " + r.ID}
			for _, c := range r.Missed {
				group.add(commentPlace(c), c.Body)
			}
			if len(group.items) > 0 {
				groups = append(groups, group)
			}
		}
	}
	return groups
}

func commentPlace(c eval.Comment) string {
	return location(reviewkit.Finding{Path: c.Path, StartLine: c.StartLine, Line: c.Line})
}

// listGroup is a heading over a list of labelled excerpts.
type listGroup struct {
	heading string
	items   []listItem
}

type listItem struct{ label, excerpt string }

func (g *listGroup) add(label, text string) {
	g.items = append(g.items, listItem{label, excerpt(text)})
}

func excerpt(text string) string {
	return Truncate(Line(strings.Join(strings.Fields(text), " ")), excerptWidth)
}

func (p *page) groups(groups []listGroup) {
	for _, group := range groups {
		p.line(span{boldYellow, Line(group.heading)})
		for _, item := range group.items {
			p.wrapped(span{plain, indent}, span{cyan, Line(item.label)}, span{plain, " " + item.excerpt})
		}
		p.gap()
	}
}

func groupsMarkdown(groups []listGroup) []string {
	var blocks []string
	for _, group := range groups {
		var items []string
		for _, item := range group.items {
			items = append(items, "- "+codeSpan(item.label)+" "+safeLine(item.excerpt))
		}
		blocks = append(blocks, "## "+safeLine(group.heading), strings.Join(items, "\n"))
	}
	return blocks
}
