package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/text"
)

// languageOf returns the language of a report's verdict, headings and figures. What names
// a flag or says what went wrong stays in English.
func languageOf(name string) locale.Language { return locale.Of(name).Grouped() }

var english = languageOf("")

func (r Review) lang() locale.Language { return languageOf(r.Language) }

// verdict is the outcome in a sentence. Only a clean review says "no findings".
func (r Review) verdict() string {
	lang := r.lang()
	nothing := func(why string) string { return lang.Text("Nothing to review: {1}.", why) }
	complete := func(found string) string { return lang.Text("Review complete: {1}.", found) }
	reviewed, changed := len(r.Coverage.Reviewed), len(r.Coverage.Reviewed)+len(r.Coverage.Skipped)
	switch {
	case r.Clean() && changed == 0 && len(r.Paths) > 0:
		return nothing(lang.Text("nothing changed in these paths"))
	case r.Clean() && changed == 0 && r.Staged:
		return nothing(lang.Text("no change of your own is staged"))
	case r.Clean() && changed == 0:
		return nothing(lang.Text("the change is empty"))
	case r.Clean() && reviewed == 0:
		return nothing(lang.Text("every changed file was skipped by rule"))
	case r.Clean() && len(r.Closed) > 0:
		return complete(lang.Text("no open findings"))
	case r.Clean():
		return complete(lang.Text("no findings"))
	case r.Status == reviewkit.StatusComplete:
		return complete(r.tally())
	}
	headline := lang.Text("REVIEW FAILED")
	if r.Status == reviewkit.StatusPartial {
		headline = lang.Text("PARTIAL REVIEW")
	}
	if len(r.Findings) == 0 {
		return lang.Text("{1}: this is not an all-clear.", headline)
	}
	return lang.Text("{1}: {2} so far; there may be more.", headline, r.tally())
}

// tally counts the findings, as in "3 findings (1 critical, 2 suggestions)".
func (r Review) tally() string {
	lang, counts := r.lang(), map[reviewkit.Severity]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	var parts []string
	if n := counts[reviewkit.SeverityCritical]; n > 0 {
		parts = append(parts, lang.Plural(n, "{n} critical", "{n} critical"))
	}
	if n := counts[reviewkit.SeverityImportant]; n > 0 {
		parts = append(parts, lang.Plural(n, "{n} important", "{n} important"))
	}
	if n := counts[reviewkit.SeveritySuggestion]; n > 0 {
		parts = append(parts, lang.Plural(n, "{n} suggestion", "{n} suggestions"))
	}
	return lang.Plural(len(r.Findings), "{n} finding ({1})", "{n} findings ({1})", strings.Join(parts, ", "))
}

// fact is one labelled line of a report's footer.
type fact struct {
	label, value string
	// url, if set, is where to see more.
	url string
}

func (r Review) facts() []fact {
	facts := append(r.pullFacts(), r.scopeFacts()...)
	lang, reviewed := r.lang(), len(r.Coverage.Reviewed)
	if changed := reviewed + len(r.Coverage.Skipped); changed > 0 {
		facts = append(facts, fact{label: lang.Text("Files"), value: lang.Text("{1} of {2} reviewed", lang.Number(reviewed), lang.Number(changed))})
	} else if r.Clean() && r.DefaultBase {
		facts = append(facts, fact{label: "Note", value: r.emptyAdvice()})
	}
	facts = append(facts, runFacts(lang, r.Models, r.Usage, r.Config)...)
	for _, left := range r.LeftOut {
		facts = append(facts, fact{
			label: "Omitted", url: left.Lesson.URL,
			value: left.Finding.Title + " (" + location(left.Finding) + "). Taught by " + left.Lesson.By + ": " + left.Lesson.Text,
		})
	}
	if len(r.RuleFiles) > 0 {
		facts = append(facts, fact{label: lang.Text("Rules"), value: strings.Join(r.RuleFiles, ", ")})
	}
	for _, warning := range r.Warnings {
		facts = append(facts, fact{label: "Note", value: warning})
	}
	if r.PullRequest == nil {
		return facts
	}
	return append(facts, r.Publication.facts(true)...)
}

// emptyAdvice says how to review what an empty change has left out.
func (r Review) emptyAdvice() string {
	const lastCommit = "--base HEAD~1 reviews the last commit"
	if r.Staged {
		return "git add stages a file, and " + lastCommit
	}
	return "compared with the default branch; " + lastCommit
}

// scopeFacts say what the review was limited to, and whether it is an earlier one.
func (r Review) scopeFacts() (facts []fact) {
	if r.Staged {
		facts = append(facts, fact{label: "Change", value: "what is staged"})
	}
	if len(r.Paths) > 0 {
		facts = append(facts, fact{label: "Paths", value: "limited to " + strings.Join(r.Paths, ", ")})
	}
	if r.Reused {
		facts = append(facts, fact{label: "Reused", value: "an earlier review of the same change (--fresh asks again)"})
	}
	return facts
}

// runFacts say what a command was run with, and what it cost.
func runFacts(lang locale.Language, models []string, usage reviewkit.Usage, config string) []fact {
	var facts []fact
	if len(models) > 0 {
		facts = append(facts, fact{label: lang.Text("Model"), value: strings.Join(noteSilent(models, usage.Models.List()), ", ")})
	}
	facts = append(facts, fact{label: lang.Text("Tokens"), value: tokens(lang, usage)})
	if usage.Cost.Unknown {
		facts = append(facts, fact{label: lang.Text("Cost"), value: lang.Text("unknown (a model's price is not known)")})
	} else if usage.Calls > 0 {
		facts = append(facts, fact{label: lang.Text("Cost"), value: usage.Cost.String()})
	}
	if config != "" {
		facts = append(facts, fact{label: lang.Text("Config"), value: config})
	}
	return facts
}

// noteSilent marks the models that were called and never answered, if others did.
func noteSilent(called, answered []string) []string {
	names := slices.Clone(called)
	for i, name := range names {
		if len(answered) > 0 && !slices.Contains(answered, name) {
			names[i] += " (no answer)"
		}
	}
	return names
}

func tokens(lang locale.Language, usage reviewkit.Usage) string {
	if usage.Calls == 0 {
		return lang.Text("0 (no model call)")
	}
	input := lang.Text("{1} in", lang.Number(usage.InputTokens))
	if usage.CachedTokens > 0 {
		input += " (" + lang.Text("{1} cached", lang.Number(usage.CachedTokens)) + ")"
	}
	output := lang.Text("{1} out", lang.Number(usage.OutputTokens))
	if usage.ReasoningTokens > 0 {
		output += " (" + lang.Text("{1} reasoning", lang.Number(usage.ReasoningTokens)) + ")"
	}
	return input + ", " + output + ", " + lang.Plural(usage.Calls, "{n} call", "{n} calls")
}

// skipGroup is the files skipped for one reason.
type skipGroup struct {
	reason reviewkit.SkipReason
	files  []reviewkit.SkippedFile
}

// skipGroups puts the files that could not be reviewed before those skipped by rule.
func (r Review) skipGroups() []skipGroup {
	var groups []skipGroup
	for _, byRule := range []bool{false, true} {
		for _, file := range r.Coverage.Skipped {
			if file.Reason.ByRule() != byRule {
				continue
			}
			i := slices.IndexFunc(groups, func(g skipGroup) bool { return g.reason == file.Reason })
			if i < 0 {
				i, groups = len(groups), append(groups, skipGroup{reason: file.Reason})
			}
			groups[i].files = append(groups[i].files, file)
		}
	}
	return groups
}

func (g skipGroup) heading(lang locale.Language) string {
	if g.reason.ByRule() {
		return lang.Text("Skipped ({1})", lang.Text(string(g.reason)))
	}
	return lang.Text("Not reviewed ({1})", lang.Text(string(g.reason)))
}

// location is "path:line", the form that editors and terminals open.
func location(f reviewkit.Finding) string {
	if f.Line == 0 {
		return f.Path
	}
	return f.Path + ":" + lineRange(f)
}

func lineRange(f reviewkit.Finding) string {
	if firstLine(f) < f.Line {
		return fmt.Sprintf("%d-%d", f.StartLine, f.Line)
	}
	return strconv.Itoa(f.Line)
}

func firstLine(f reviewkit.Finding) int {
	if f.StartLine == 0 {
		return f.Line
	}
	return f.StartLine
}

// labels give a finding's state, its kind, and how reliable its location is.
func labels(f reviewkit.Finding) []string {
	var labels []string
	if f.State != "" {
		labels = append(labels, stateLabel(f.State))
	}
	if f.Kind != "" {
		labels = append(labels, string(f.Kind))
	}
	switch {
	case f.Line == 0:
		labels = append(labels, "quoted code not found")
	case f.Side == reviewkit.SideLeft:
		labels = append(labels, "deleted code, old line numbers")
	case !f.Inline && !isFromEarlierRound(f):
		labels = append(labels, "outside the diff")
	}
	if !f.Verified {
		labels = append(labels, "unverified")
	}
	return labels
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return number(n) + " " + noun
}

// number groups the digits of n in threes.
func number(n int) string { return english.Number(n) }

// Line makes s safe to print as part of one line.
func Line(s string) string {
	return text.Visible(strings.ReplaceAll(strings.ReplaceAll(s, "\n", "<U+000A>"), "\t", "<U+0009>"))
}

// lines splits s into lines that are safe to print. Tabs stay.
func lines(s string) []string {
	var lines []string
	for line := range strings.Lines(s) {
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		lines = append(lines, text.Visible(line))
	}
	return lines
}
