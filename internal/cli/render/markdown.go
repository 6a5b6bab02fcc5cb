package render

import (
	"fmt"
	"strings"

	"github.com/reviewkit/reviewkit"
)

func (r Review) markdown() string {
	blocks := []string{"# " + strings.TrimSuffix(r.verdict(), ".")}
	var problems []string
	for _, problem := range r.Problems {
		problems = append(problems, "- "+escape(problem))
	}
	blocks = append(blocks, strings.Join(problems, "\n"), contain(r.Summary))

	for _, f := range r.Findings {
		blocks = append(blocks, findingMarkdown(f)...)
	}
	for _, group := range r.skipGroups() {
		var items []string
		for _, file := range group.files {
			item := "- " + codeSpan(file.Path)
			if file.Detail != "" {
				item += ": " + escape(file.Detail)
			}
			items = append(items, item)
		}
		blocks = append(blocks, "## "+group.heading(), strings.Join(items, "\n"))
	}

	var facts []string
	for _, fact := range r.facts() {
		facts = append(facts, "- "+fact.label+": "+link(fact.value, fact.url))
	}
	blocks = append(blocks, "---", strings.Join(facts, "\n"))
	return joinBlocks(blocks) + "\n"
}

func findingMarkdown(f reviewkit.Finding) []string {
	where := append([]string{codeSpan(location(f))}, each(labels(f), escape)...)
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
		fmt.Sprintf("## %s: %s", escape(string(f.Severity)), title(f.Title)),
		strings.Join(where, " · "),
		codeBlock(language, code),
		contain(f.Body),
	}
}

// joinBlocks sets the blocks that are not empty a blank line apart.
func joinBlocks(blocks []string) string {
	var kept []string
	for _, block := range blocks {
		if block != "" {
			kept = append(kept, block)
		}
	}
	return strings.Join(kept, "\n\n")
}
