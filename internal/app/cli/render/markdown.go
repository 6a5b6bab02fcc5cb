package render

import (
	"fmt"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/text"
)

func (r Review) markdown() string {
	blocks := []string{verdictHeading("#", r.verdict()), problemsMarkdown(r.Problems), safeBlocks(r.Summary)}
	for _, f := range r.Findings {
		blocks = append(blocks, findingMarkdown(r.lang(), f)...)
	}
	for _, group := range r.skipGroups() {
		var items []string
		for _, file := range group.files {
			item := "- " + codeSpan(file.Path)
			if file.Detail != "" {
				item += ": " + safeLine(file.Detail)
			}
			items = append(items, item)
		}
		blocks = append(blocks, "## "+group.heading(r.lang()), strings.Join(items, "\n"))
	}
	if r.hasCheck() {
		blocks = append(blocks, checkMarkdown(r.lang(), "##", *r.Check)...)
	}
	return markdownPage(blocks, r.facts())
}

// verdictHeading leaves out the sentence's full stop, in whatever script.
func verdictHeading(marks, verdict string) string {
	return marks + " " + strings.TrimRight(verdict, ".。")
}

func problemsMarkdown(problems []string) string {
	return strings.Join(each(problems, func(problem string) string { return "- " + safeLine(problem) }), "\n")
}

// markdownPage ends blocks with a footer of facts.
func markdownPage(blocks []string, facts []fact) string {
	var footer []string
	for _, fact := range facts {
		footer = append(footer, "- "+fact.label+": "+link(fact.value, fact.url))
	}
	return text.Paragraphs(append(blocks, "---", strings.Join(footer, "\n"))...) + "\n"
}

func findingMarkdown(lang locale.Language, f reviewkit.Finding) []string {
	where := append([]string{codeSpan(location(f))}, each(labels(f), safeLine)...)
	if f.URL != "" {
		where = append(where, link("thread", f.URL))
	}
	language := ""
	var code []string
	for _, line := range snippet(f) {
		if f.Suggestion != "" {
			language, line.text = "diff", string(line.op)+line.text
		}
		code = append(code, line.text)
	}
	return []string{
		fmt.Sprintf("## %s: %s", safeLine(lang.Text(string(f.Severity))), safeLine(f.Title)),
		strings.Join(where, " · "),
		codeBlock(language, code),
		safeBlocks(f.Body),
	}
}
