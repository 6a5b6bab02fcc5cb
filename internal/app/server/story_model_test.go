package server

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

const (
	scriptPath  = "backup.sh"
	scriptStart = "#!/bin/sh\nset -eu\n\ndir=$1\nfile=\"$dir/shop-$(date +%F).sql\"\n"
	question    = "Doesn't `set -e` catch that?"
	// The answer to howToClose would be a quick action on GitLab.
	howToClose  = "how would I close this?"
	explanation = "No. `set -e` sees only the status of a pipeline's last command, and `gzip` succeeds on empty input."
)

// A fault is some lines of the script, what the model says of them, and their fix.
type fault struct {
	Path       string `json:"path"`
	Line       int    `json:"line"`
	Quote      string `json:"quote"`
	Severity   string `json:"severity"`
	Title      string `json:"title"`
	Body       string `json:"body"`
	Suggestion string `json:"suggestion,omitempty"`

	fix, fixed string
}

var (
	hiddenFailure = fault{
		Path: scriptPath, Line: 6, Quote: "pg_dump shop |\n  gzip >\"$file.gz\"", Severity: "important",
		Title: "A failed dump counts as a backup", Body: "If `pg_dump` fails, `gzip` still writes an empty archive, and the script goes on to delete the good ones.",
		Suggestion: "pg_dump shop >\"$file\"\ngzip -f \"$file\"",
		fix:        "pg_dump shop >\"$file\"\ngzip -f \"$file\"", fixed: "A failed dump now stops the script.",
	}
	deletesAll = fault{
		Path: scriptPath, Line: 8, Quote: `find "$dir" -mtime +7 -delete`, Severity: "critical",
		Title: "Every old file in the folder is deleted", Body: "Nothing limits `find` to backups, so it also removes whatever else is kept below `$dir`.",
		fix: wrongUnit.Quote, fixed: "`find` now matches only the backups.",
	}
	// wrongName is on a line that the pull request leaves as it is.
	wrongName = fault{
		Path: scriptPath, Line: 9, Quote: `echo "saved $file"`, Severity: "suggestion",
		Title: "The message names a file that does not exist", Body: "The backup's name now ends in `.gz`.",
		fix: `echo "saved $file.gz"`, fixed: "The message now names the archive.",
	}
	// wrongUnit comes with the fix of deletesAll, on its line.
	wrongUnit = fault{
		Path: scriptPath, Line: 8, Quote: `find "$dir" -name 'shop-*.sql.gz' -mmin +7 -delete`, Severity: "critical",
		Title: "Backups are kept for seven minutes", Body: "`-mmin` counts minutes, so each run removes all earlier backups. Use `-mtime`.",
		fix: `find "$dir" -name 'shop-*.sql.gz' -mtime +7 -delete`, fixed: "Backups are now kept for a week.",
	}
)

func script(lines ...string) string { return scriptStart + strings.Join(lines, "\n") + "\n" }

type object = map[string]any

func toolCall(name string, arguments object) llm.ToolCall {
	encoded, _ := json.Marshal(arguments) //nolint:errchkjson // They are strings and numbers.
	return llm.ToolCall{Name: name, Arguments: string(encoded)}
}

// storyModel answers from the prompt alone, so that a job that runs again gets the same answers.
func storyModel(_ context.Context, req llm.Request) (llm.Response, error) {
	prompt := llmtest.Prompt(req)
	submit := func(name string, arguments object) (llm.Response, error) {
		return llmtest.Calls(toolCall(name, arguments)), nil
	}
	left := []fault{hiddenFailure, wrongName, wrongUnit}
	switch {
	case llmtest.Offers(req, "submit_reply"):
		return submit("submit_reply", object{"intent": "question"})
	case llmtest.Offers(req, "submit_commits"):
		return submit("submit_commits", object{"commits": []object{{"message": "Stop at a failed dump, and keep backups for a week", "paths": []string{scriptPath}}}})
	case llmtest.Offers(req, "submit_triage"):
		return submit("submit_triage", object{"comments": []object{}})
	case llmtest.Offers(req, "submit_results"):
		return submit("submit_results", object{"results": judge(prompt)})
	case llmtest.Offers(req, "finish_fixes") && len(req.Messages) == 1:
		var edits []llm.ToolCall
		for _, f := range left {
			edits = append(edits, toolCall("edit_file", object{"path": scriptPath, "old": f.Quote, "new": f.fix}))
		}
		return llmtest.Calls(edits...), nil
	case llmtest.Offers(req, "finish_fixes"):
		slices.SortFunc(left, func(a, b fault) int { return strings.Index(prompt, a.Title) - strings.Index(prompt, b.Title) })
		var items []object
		for i, f := range left {
			items = append(items, object{"id": i + 1, "outcome": "fixed", "explanation": f.fixed})
		}
		return submit("finish_fixes", object{"items": items})
	case llmtest.Offers(req, "submit_verdicts"):
		return submit("submit_verdicts", object{"verdicts": []object{{"id": 1, "keep": true}, {"id": 2, "keep": true}, {"id": 3, "keep": true}}})
	case llmtest.Offers(req, "submit_findings"):
		found := []fault{deletesAll, hiddenFailure, wrongName}
		if strings.Contains(prompt, wrongUnit.fix) {
			found = []fault{}
		} else if strings.Contains(prompt, wrongUnit.Quote) {
			found = []fault{wrongUnit}
		}
		return submit("submit_findings", object{"findings": found})
	}
	if strings.Contains(prompt, howToClose) {
		return llmtest.Text("Write this on a line of its own:\n\n/close"), nil
	}
	return llmtest.Text(explanation), nil
}

// judge calls a finding fixed if the prompt shows the last line of its fix as added.
func judge(prompt string) (results []object) {
	for i, section := range strings.Split(prompt, "\n<finding>")[1:] {
		section, _, _ = strings.Cut(section, "</finding>")
		result := object{"id": i + 1, "status": "NOT_FIXED", "explanation": "The code is as it was."}
		for _, f := range []fault{hiddenFailure, deletesAll, wrongName, wrongUnit} {
			line := f.fix[strings.LastIndex(f.fix, "\n")+1:]
			if strings.Contains(section, f.Title) && slices.ContainsFunc(strings.Split(prompt, "\n"), func(shown string) bool {
				return strings.HasPrefix(shown, "+") && strings.HasSuffix(shown, line)
			}) {
				result = object{"id": i + 1, "status": "FIXED", "explanation": f.fixed, "evidence": line}
			}
		}
		results = append(results, result)
	}
	return results
}
