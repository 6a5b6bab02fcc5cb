package render

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/text"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

func (r Review) sarif() sarifLog {
	rules, results := []sarifRule{}, []sarifResult{}
	for _, f := range r.Findings {
		rule := ruleFor(f.Kind)
		if !slices.Contains(rules, rule) {
			rules = append(rules, rule)
		}
		result := resultFor(f)
		result.RuleID, result.RuleIndex = rule.ID, slices.Index(rules, rule)
		results = append(results, result)
	}
	return sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{{
		Tool:        sarifTool{Driver: sarifDriver{Name: "reviewkit", Rules: rules}},
		Invocations: []sarifInvocation{r.invocation()},
		ColumnKind:  "unicodeCodePoints",
		Results:     results,
		Properties:  sarifRunProperties{Status: r.Status, Usage: r.Usage, Config: r.Config, Since: r.Since},
	}}}
}

func (r Review) invocation() sarifInvocation {
	var notes []sarifNotification
	for _, problem := range r.Problems {
		notes = append(notes, sarifNotification{Level: "error", Message: message(problem)})
	}
	for _, group := range r.skipGroups() {
		level := "error"
		if group.reason.ByRule() {
			level = "note"
		}
		for _, file := range group.files {
			notes = append(notes, sarifNotification{
				Level:     level,
				Message:   message(group.heading(english)+": "+file.Path, file.Detail),
				Locations: locations(file.Path, sarifRegion{}),
			})
		}
	}
	if r.Check != nil {
		for _, problem := range r.Check.Problems {
			notes = append(notes, sarifNotification{Level: "error", Message: message("The check of earlier findings failed: " + problem)})
		}
	}
	if r.Publication != nil {
		for _, note := range r.Publication.notes() {
			notes = append(notes, sarifNotification{Level: "warning", Message: message(note)})
		}
	}
	if r.Publication.Failed() {
		notes = append(notes, sarifNotification{Level: "error", Message: message(r.Publication.Error)})
	}
	for _, fact := range r.scopeFacts() {
		notes = append(notes, sarifNotification{Level: "note", Message: message(fact.label + ": " + fact.value)})
	}
	return sarifInvocation{ExecutionSuccessful: r.Status == reviewkit.StatusComplete, Notifications: notes}
}

func ruleFor(kind reviewkit.FindingKind) sarifRule {
	descriptions := map[reviewkit.FindingKind]string{
		reviewkit.KindBug:           "The code gives a wrong result",
		reviewkit.KindSecurity:      "The code has a security weakness",
		reviewkit.KindErrorHandling: "A failure is lost or mishandled",
		reviewkit.KindConcurrency:   "The code is unsafe when run concurrently",
		reviewkit.KindPerformance:   "The code wastes time or memory",
		reviewkit.KindTest:          "A test is missing or proves too little",
		reviewkit.KindDesign:        "The design is flawed or breaks a convention",
	}
	return sarifRule{
		ID:               cmp.Or(string(kind), "general"),
		ShortDescription: message(cmp.Or(descriptions[kind], "A reviewer found a fault")),
	}
}

// resultFor places a finding on its lines. A region counts in the new version of
// a file, so one on deleted lines, like one without a line, gets the whole file.
func resultFor(f reviewkit.Finding) sarifResult {
	result := sarifResult{
		Level:               levelFor(f.Severity),
		Message:             message(f.Title, f.Body),
		Locations:           locations(f.Path, sarifRegion{}),
		PartialFingerprints: sarifFingerprints{FindingID: f.ID},
		Properties:          sarifResultProperties{Severity: f.Severity, Verified: f.Verified, State: f.State},
	}
	if f.URL != "" {
		result.WorkItems = []string{f.URL}
	}
	switch {
	case f.Line == 0:
		result.Message = message(f.Title, f.Body, "The quoted code was not found in the file:", f.Code)
	case f.Side == reviewkit.SideLeft:
		result.Message = message(f.Title, f.Body, "This is about deleted code, at "+location(f)+" in the old version:", f.Code)
	default:
		region := sarifRegion{StartLine: firstLine(f), EndLine: f.Line}
		if f.Suggestion != "" {
			result.Fixes = []sarifFix{{Description: message(f.Title), Changes: []sarifChange{{
				Artifact:     artifact(f.Path),
				Replacements: []sarifReplacement{{Deleted: region, Inserted: content(f.Suggestion)}},
			}}}}
		}
		if !isFromEarlierRound(f) {
			region.Snippet = content(f.Code)
		}
		result.Locations = locations(f.Path, region)
	}
	return result
}

func levelFor(severity reviewkit.Severity) string {
	switch severity {
	case reviewkit.SeverityCritical:
		return "error"
	case reviewkit.SeverityImportant:
		return "warning"
	default:
		return "note"
	}
}

// message doubles braces, which SARIF would take for placeholders.
func message(paragraphs ...string) sarifMessage {
	return sarifMessage{Text: strings.NewReplacer("{", "{{", "}", "}}").Replace(text.Paragraphs(paragraphs...))}
}

// content leaves out the last line's ending, as a region of whole lines does.
func content(code string) sarifContent { return sarifContent{Text: strings.TrimSuffix(code, "\r")} }

func locations(path string, region sarifRegion) []sarifLocation {
	if path == "" {
		return nil
	}
	return []sarifLocation{{Physical: sarifPhysicalLocation{Artifact: artifact(path), Region: region}}}
}

func artifact(path string) sarifArtifact {
	uri := strings.Join(each(strings.Split(path, "/"), url.PathEscape), "/")
	// A colon in the first segment would end a scheme.
	return sarifArtifact{URI: strings.ReplaceAll(uri, ":", "%3A"), URIBaseID: "%SRCROOT%"}
}
