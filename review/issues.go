package review

import (
	"context"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/text"
)

const (
	maxIssues     = 5
	maxIssueBytes = 8 << 10
)

// readLinkedIssues keeps the text of the issues that a pull request says it closes.
// Reviewers can do without them, so a failure is only a warning.
func (j *job) readLinkedIssues(ctx context.Context) {
	if j.history == nil {
		return
	}
	reader, ok := reviewkit.As[reviewkit.LinkedIssueReader](j.history.store)
	if !ok {
		return
	}
	host := reviewkit.TraitsOf(j.history.store)
	issues, err := reader.LinkedIssues(ctx, reviewkit.LinkedIssuesRequest{PullRequest: j.history.pr, Limit: maxIssues})
	if err != nil {
		j.warnings = append(j.warnings, "reviewed without an issue that the "+host.PullRequestNoun+" closes: "+oneLine(err))
	}
	if issues = issues[:min(len(issues), maxIssues)]; len(issues) == 0 {
		return
	}
	parts, room := []string{prompt("issues")}, maxIssueBytes
	for i, issue := range issues {
		content := text.Paragraphs(host.FullReference(issue.Conversation)+": "+markdown.Clean(issue.Title), markdown.Clean(issue.Description))
		content = text.Truncate(j.markers.Filter.Redact(content), room/(len(issues)-i))
		parts, room = append(parts, text.Fence("issue", content)), room-len(content)
	}
	j.linkedIssues = strings.Join(parts, "\n")
}
