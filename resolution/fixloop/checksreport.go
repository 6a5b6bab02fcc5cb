package fixloop

import (
	"strings"

	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/text"
)

// checkSections returns the report's sections on the checks, the new tests and what no check covers.
func (r report) checkSections() string {
	line := func(s string) string { return r.markers.Filter.Line(s, maxLineChars) }
	lang := r.markers.Language
	var checks, tests, unchecked []string
	for _, check := range r.result.Checks {
		checks = append(checks, describeCheck(lang, check, line))
	}
	for _, test := range r.tests {
		tests = append(tests, line(test.path)+": "+test.verdict)
	}
	for _, file := range r.result.Unchecked {
		unchecked = append(unchecked, line(file))
	}
	return text.Paragraphs(
		section(lang, lang.Text("Checks"), checks, maxListed),
		section(lang, lang.Text("New tests"), tests, maxListed),
		section(lang, lang.Text("Covered by no check"), unchecked, maxListed))
}

func describeCheck(lang locale.Language, check CheckResult, line func(string) string) string {
	entry := "❌ "
	if check.Passed {
		entry = "✅ "
	} else if check.Excused {
		entry = "⚠️ "
	}
	entry += line(check.Name)
	if check.Optional && !check.Passed {
		entry = lang.Text("{1} (optional)", entry)
	}
	if check.FailedBefore {
		entry = lang.Text("{1}, which failed before the fixes too", entry)
	}
	if check.Note != "" {
		entry += ". " + line(check.Note)
	}
	if output := text.Truncate(lastLines(check.Output, 10), maxOutputBytes); output != "" {
		entry += "\n  " + strings.ReplaceAll(text.CodeBlock("", output), "\n", "\n  ")
	}
	return entry
}
