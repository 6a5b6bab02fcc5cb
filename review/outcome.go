package review

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/text"
)

// maxJoinedSummaries limits the slice summaries that are joined into the review's summary.
const maxJoinedSummaries = 8

// result builds the job's result. No agent is running by now.
func (j *job) result() (Result, error) {
	result := Result{
		Status: reviewkit.StatusComplete, Strategy: j.strategy, Change: j.req.Change, MergeBase: j.change.mergeBase, Since: j.change.since,
		Findings: append([]reviewkit.Finding{}, j.findings...), Coverage: j.coverage(), Problems: []string{},
		RuleFiles: j.collected.usedRules, Warnings: slices.Concat(j.warnings, j.ruleWarnings()),
		LeftOut: j.leftOut, NothingNew: len(j.change.shown) == 0 && len(j.findings)+len(j.leftOut) == 0,
	}
	if j.caller != nil {
		result.Usage, result.Warnings = j.caller.Usage(), slices.Concat(result.Warnings, j.caller.Fallbacks())
	}
	slices.SortStableFunc(result.Findings, worstFirst)
	assignIDs(result.Findings)
	if j.history != nil {
		j.history.addEarlierFindings(&result)
	}

	var err error
	if len(j.collected.problems) > 0 {
		result.Status = reviewkit.StatusFailed
		if !j.failed && (j.collected.anyFinished() || len(result.Coverage.Reviewed) > 0 && len(j.change.shown) == 0) {
			result.Status = reviewkit.StatusPartial
		}
		incomplete := &incompleteError{}
		for _, p := range j.collected.problems {
			// The names say nothing if one cause stopped every agent.
			if len(j.collected.problems) == 1 && !j.collected.anyFinished() {
				p.agents = nil
			}
			result.Problems = append(result.Problems, p.String())
			incomplete.causes = append(incomplete.causes, p.err)
		}
		incomplete.message = fmt.Sprintf("review %s: %s", result.Status, strings.Join(result.Problems, "; "))
		err = incomplete
	}
	result.Summary = j.summarise(result)
	return result, err
}

func (j *job) coverage() reviewkit.Coverage {
	coverage := reviewkit.Coverage{Reviewed: []string{}, Skipped: append([]reviewkit.SkippedFile{}, j.change.skipped...)}
	for _, file := range j.change.files {
		loss, lost := j.collected.lost[file.Path]
		if !lost {
			coverage.Reviewed = append(coverage.Reviewed, file.Path)
			continue
		}
		skipped := reviewkit.SkippedFile{Path: file.Path, Reason: loss.reason}
		if len(loss.agents) > 0 {
			skipped.Detail = "not reviewed by " + strings.Join(loss.agents, ", ")
		}
		coverage.Skipped = append(coverage.Skipped, skipped)
	}
	slices.SortFunc(coverage.Skipped, func(a, b reviewkit.SkippedFile) int { return cmp.Compare(a.Path, b.Path) })
	return coverage
}

// summarise returns the review's summary. For an incomplete review without
// findings it uses no model's text, which could read as an all-clear.
func (j *job) summarise(result Result) string {
	summaries, lang := j.collected.summaries(), j.markers.Language
	modelSummary := cmp.Or(j.summary, strings.Join(summaries[:min(len(summaries), maxJoinedSummaries)], " "))
	switch {
	case result.Status == reviewkit.StatusFailed:
		return lang.Text("The review failed. It says nothing about this change.")
	case result.Status == reviewkit.StatusPartial && len(result.Findings) == 0:
		return lang.Text("The review is incomplete. It is not an all-clear.")
	case result.Status == reviewkit.StatusPartial:
		return text.Paragraphs(lang.Text("The review is incomplete. There may be more to find."), j.summary)
	case len(j.change.shown) > 0:
		return cmp.Or(modelSummary, lang.Plural(len(j.change.shown), "Reviewed {n} file.", "Reviewed {n} files."))
	case len(j.findings) > 0:
		return cmp.Or(j.summary, lang.Plural(len(j.findings), "A program reported {n} finding.", "A program reported {n} findings."))
	case j.change.since != "":
		return lang.Text("There is nothing new to review since {1}.", ledger.ShortSHA(j.change.since))
	case len(j.change.skipped) > 0:
		return lang.Text("There is nothing to review: every changed file is skipped by rule.")
	}
	return lang.Text("There is nothing to review: the change is empty.")
}

// incompleteError is one line, where errors.Join would give one for each cause.
type incompleteError struct {
	message string
	causes  []error
}

func (e *incompleteError) Error() string   { return e.message }
func (e *incompleteError) Unwrap() []error { return e.causes }
