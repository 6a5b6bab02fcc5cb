package render

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/text"
)

// verdict is the outcome in a sentence. Only a clean review says "no findings".
func (r Review) verdict() string {
	reviewed, changed := len(r.Coverage.Reviewed), len(r.Coverage.Reviewed)+len(r.Coverage.Skipped)
	switch {
	case r.Clean() && changed == 0 && len(r.Paths) > 0:
		return "Nothing to review: nothing changed in these paths."
	case r.Clean() && changed == 0 && r.Staged:
		return "Nothing to review: no change of your own is staged."
	case r.Clean() && changed == 0:
		return "Nothing to review: the change is empty."
	case r.Clean() && reviewed == 0:
		return "Nothing to review: every changed file was skipped by rule."
	case r.Clean() && len(r.Closed) > 0:
		return "Review complete: no open findings."
	case r.Clean():
		return "Review complete: no findings."
	case r.Status == reviewkit.StatusComplete:
		return "Review complete: " + r.tally() + "."
	}
	headline := "REVIEW FAILED"
	if r.Status == reviewkit.StatusPartial {
		headline = "PARTIAL REVIEW"
	}
	if len(r.Findings) == 0 {
		return headline + ": this is not an all-clear."
	}
	return headline + ": " + r.tally() + " so far; there may be more."
}

// tally counts the findings, as in "3 findings (1 critical, 2 suggestions)".
func (r Review) tally() string {
	counts := map[reviewkit.Severity]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
	}
	var parts []string
	for _, severity := range []reviewkit.Severity{reviewkit.SeverityCritical, reviewkit.SeverityImportant} {
		if n := counts[severity]; n > 0 {
			parts = append(parts, number(n)+" "+string(severity))
		}
	}
	if n := counts[reviewkit.SeveritySuggestion]; n > 0 {
		parts = append(parts, count(n, "suggestion"))
	}
	return count(len(r.Findings), "finding") + " (" + strings.Join(parts, ", ") + ")"
}

// fact is one labelled line of a report's footer.
type fact struct {
	label, value string
	// url, if set, is where to see more.
	url string
}

func (r Review) facts() []fact {
	facts := append(r.pullFacts(), r.scopeFacts()...)
	reviewed := len(r.Coverage.Reviewed)
	if changed := reviewed + len(r.Coverage.Skipped); changed > 0 {
		facts = append(facts, fact{label: "Files", value: fmt.Sprintf("%s of %s reviewed", number(reviewed), number(changed))})
	} else if r.Clean() && r.DefaultBase {
		facts = append(facts, fact{label: "Note", value: r.emptyAdvice()})
	}
	facts = append(facts, runFacts(r.Models, r.Usage, r.Config)...)
	for _, left := range r.LeftOut {
		facts = append(facts, fact{
			label: "Omitted", url: left.Lesson.URL,
			value: left.Finding.Title + " (" + location(left.Finding) + "). Taught by " + left.Lesson.By + ": " + left.Lesson.Text,
		})
	}
	if len(r.RuleFiles) > 0 {
		facts = append(facts, fact{label: "Rules", value: strings.Join(r.RuleFiles, ", ")})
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
func runFacts(models []string, usage reviewkit.Usage, config string) []fact {
	var facts []fact
	if len(models) > 0 {
		facts = append(facts, fact{label: "Model", value: strings.Join(noteSilent(models, usage.Models.List()), ", ")})
	}
	facts = append(facts, fact{label: "Tokens", value: tokens(usage)})
	if usage.Cost.Unknown {
		facts = append(facts, fact{label: "Cost", value: "unknown (a model's price is not known)"})
	} else if usage.Calls > 0 {
		facts = append(facts, fact{label: "Cost", value: usage.Cost.String()})
	}
	if config != "" {
		facts = append(facts, fact{label: "Config", value: config})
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

func tokens(usage reviewkit.Usage) string {
	if usage.Calls == 0 {
		return "0 (no model call)"
	}
	input := number(usage.InputTokens) + " in"
	if usage.CachedTokens > 0 {
		input += " (" + number(usage.CachedTokens) + " cached)"
	}
	output := number(usage.OutputTokens) + " out"
	if usage.ReasoningTokens > 0 {
		output += " (" + number(usage.ReasoningTokens) + " reasoning)"
	}
	return input + ", " + output + ", " + count(usage.Calls, "call")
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

func (g skipGroup) heading() string {
	if g.reason.ByRule() {
		return fmt.Sprintf("Skipped (%s)", g.reason)
	}
	return fmt.Sprintf("Not reviewed (%s)", g.reason)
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
func number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", number(n/1000), n%1000)
}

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
