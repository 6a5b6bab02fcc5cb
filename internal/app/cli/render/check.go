package render

import (
	"io"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/resolution"
)

const checkDisabled = "Nothing was checked: resolution.enabled is false"

// Check is the result of a resolution check, with what it was run with.
type Check struct {
	resolution.Result
	// Host says how the pull request is named.
	Host reviewkit.Traits `json:"-"`
	// Language is that of the text and the Markdown, as the config names it.
	Language string `json:"-"`
	// Disabled is set if the configuration turns the check off.
	Disabled bool `json:"disabled,omitempty"`
	// Models, Config and Publication are as for a [Review].
	Models      []string     `json:"models"`
	Config      string       `json:"config"`
	Publication *Publication `json:"publication,omitempty"`
}

// Write prints the check in one of the [PlainFormats].
func (c Check) Write(w io.Writer, format Format, style Style) error {
	if format == FormatJSON {
		c.Results, c.Problems = append([]resolution.Judgement{}, c.Results...), append([]string{}, c.Problems...)
		c.Models, c.Publication = append([]string{}, c.Models...), c.Publication.withLists()
		return JSON(w, c)
	}
	return writeProse(w, c, format, style)
}

func (c Check) text(style Style) string {
	p := &page{style: style, lang: languageOf(c.Language)}
	p.judgements(c.Results)
	p.gap()
	if c.Disabled {
		p.verdict(span{bold, "●"}, checkDisabled+".", nil)
	} else {
		p.checkVerdict(c.Result)
	}
	p.facts(c.facts())
	return p.out.String()
}

func (c Check) markdown() string {
	if c.Disabled {
		return markdownPage([]string{"# " + checkDisabled}, c.facts())
	}
	return markdownPage(checkMarkdown(languageOf(c.Language), "#", c.Result), c.facts())
}

func (c Check) facts() []fact {
	run := runFacts(languageOf(c.Language), c.Models, c.Usage, c.Config)
	if c.PullRequest.Conversation.Number == 0 {
		return run
	}
	facts := append([]fact{pullFact(c.Host, c.PullRequest, c.PullRequest.Change.Head)}, run...)
	if c.Disabled {
		return facts
	}
	return append(facts, c.Publication.facts(false)...)
}

// hasCheck reports whether a review's check has results or problems.
func (r Review) hasCheck() bool {
	return r.Check != nil && len(r.Check.Results)+len(r.Check.Problems) > 0
}

// checkVerdict is the outcome in a sentence. For a failed check it does not count
// the "not fixed", since some findings were never judged.
func checkVerdict(lang locale.Language, check resolution.Result) string {
	counts := map[resolution.Status]int{}
	for _, j := range check.Results {
		counts[j.Status]++
	}
	var parts []string
	if n := counts[resolution.StatusFixed]; n > 0 {
		parts = append(parts, lang.Plural(n, "{n} fixed", "{n} fixed"))
	}
	switch {
	case len(check.Problems) > 0 && len(parts) > 0:
		return lang.Text("PARTIAL CHECK: {1}; the other earlier findings stay open.", parts[0])
	case len(check.Problems) > 0:
		return lang.Text("CHECK FAILED: the earlier findings stay open.")
	case len(check.Results) == 0:
		return lang.Text("Nothing to check: no earlier finding is open.")
	}
	if n := counts[resolution.StatusPartiallyFixed]; n > 0 {
		parts = append(parts, lang.Plural(n, "{n} partly fixed", "{n} partly fixed"))
	}
	if n := counts[resolution.StatusNotFixed]; n > 0 {
		parts = append(parts, lang.Plural(n, "{n} not fixed", "{n} not fixed"))
	}
	return lang.Text("Check complete: {1}.", strings.Join(parts, ", "))
}

func statusLabel(lang locale.Language, status resolution.Status) span {
	switch status {
	case resolution.StatusFixed:
		return span{boldGreen, lang.Text("fixed")}
	case resolution.StatusPartiallyFixed:
		return span{boldYellow, lang.Text("partly fixed")}
	default:
		return span{bold, lang.Text("not fixed")}
	}
}

func placeOf(j resolution.Judgement) string {
	return location(reviewkit.Finding{Path: j.Path, Line: j.Line})
}

func (p *page) checkVerdict(check resolution.Result) {
	badge := span{boldGreen, "✓"}
	switch {
	case len(check.Problems) > 0:
		badge = span{boldRed, "✗"}
	case slices.ContainsFunc(check.Results, func(j resolution.Judgement) bool { return j.Status != resolution.StatusFixed }):
		badge = span{bold, "●"}
	}
	p.verdict(badge, checkVerdict(p.lang, check), check.Problems)
}

func (p *page) judgements(judgements []resolution.Judgement) {
	for _, j := range judgements {
		label := statusLabel(p.lang, j.Status)
		p.gap()
		p.wrapped(span{label.color, label.text + ": "}, p.inline(bold, Line(j.Title))...)
		p.line(span{plain, indent}, span{cyan, Line(placeOf(j))})
		p.address(indent, j.URL)
		p.prose(indent, j.Explanation)
		if j.Evidence != "" {
			p.line(span{dim, indent + p.lang.Text("Changed in {1}: {2}", Line(j.EvidencePath), "")}, span{plain, Truncate(Line(expandTabs(j.Evidence)), maxCodeWidth)})
		}
	}
}

// checkMarkdown returns the blocks of a check. Marks is the "#" or "##" of its heading.
func checkMarkdown(lang locale.Language, marks string, check resolution.Result) []string {
	blocks := []string{verdictHeading(marks, checkVerdict(lang, check)), problemsMarkdown(check.Problems)}
	for _, j := range check.Results {
		where := codeSpan(placeOf(j))
		if j.URL != "" {
			where += " · " + link("thread", j.URL)
		}
		blocks = append(blocks, marks+"# "+statusLabel(lang, j.Status).text+": "+safeLine(j.Title), where, safeBlocks(j.Explanation))
		if j.Evidence != "" {
			blocks = append(blocks, lang.Text("Changed in {1}: {2}", codeSpan(j.EvidencePath), codeSpan(expandTabs(j.Evidence))))
		}
	}
	return blocks
}
