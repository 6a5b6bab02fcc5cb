package render

import (
	"cmp"
	"strconv"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/text"
)

// qualityIssue is one entry of GitLab's Code Quality report.
type qualityIssue struct {
	Description string          `json:"description"`
	CheckName   string          `json:"check_name"`
	Fingerprint string          `json:"fingerprint"`
	Severity    string          `json:"severity"`
	Location    qualityLocation `json:"location"`
}

type qualityLocation struct {
	Path  string `json:"path"`
	Lines struct {
		Begin int `json:"begin"`
	} `json:"lines"`
}

// qualityPlace fills in what is unknown, since GitLab drops an entry that lacks a
// path or a line. With no file to name, it names the one that ran the review.
func qualityPlace(path string, line int) (place qualityLocation) {
	place.Path, place.Lines.Begin = cmp.Or(path, ".gitlab-ci.yml"), max(line, 1)
	return place
}

func (r Review) codeQuality() []qualityIssue {
	issues := []qualityIssue{}
	if r.Status != reviewkit.StatusComplete {
		issues = append(issues, r.incompleteIssue())
	}
	seen := map[string]int{}
	for _, f := range r.Findings {
		issue := qualityIssueFor(f)
		// GitLab keeps one entry for each fingerprint.
		if seen[f.ID]++; seen[f.ID] > 1 {
			issue.Fingerprint += "/" + strconv.Itoa(seen[f.ID])
		}
		issues = append(issues, issue)
	}
	return issues
}

// incompleteIssue stands for the status, which the format has no field for. Its
// fingerprint has the commit, since GitLab hides what the base's report has too.
func (r Review) incompleteIssue() qualityIssue {
	paragraphs := append([]string{r.verdict()}, r.Problems...)
	var firstLost string
	for _, group := range r.skipGroups() {
		if !group.reason.ByRule() {
			firstLost = cmp.Or(firstLost, group.files[0].Path)
			paragraphs = append(paragraphs, group.heading(english)+": "+count(len(group.files), "file")+".")
		}
	}
	return qualityIssue{
		Description: text.Paragraphs(paragraphs...), CheckName: "reviewkit/incomplete", Severity: "blocker",
		Fingerprint: "reviewkit/incomplete/" + r.Change.Head, Location: qualityPlace(firstLost, 0),
	}
}

func qualityIssueFor(f reviewkit.Finding) qualityIssue {
	line, note := firstLine(f), ""
	switch {
	case f.Line == 0:
		note = "The quoted code was not found in the file."
	case f.Side == reviewkit.SideLeft:
		line, note = 0, "This is about deleted code, at "+location(f)+" in the old version."
	}
	severities := map[reviewkit.Severity]string{reviewkit.SeverityCritical: "critical", reviewkit.SeverityImportant: "major"}
	return qualityIssue{
		Description: text.Paragraphs(f.Title, f.Body, note), CheckName: "reviewkit/" + ruleFor(f.Kind).ID,
		Fingerprint: "reviewkit/" + f.ID, Severity: cmp.Or(severities[f.Severity], "minor"), Location: qualityPlace(f.Path, line),
	}
}
