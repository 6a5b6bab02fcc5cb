package render_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
)

type qualityIssue struct {
	Description, Fingerprint, Severity string
	Location                           struct {
		Path  string
		Lines struct{ Begin int }
	}
}

func codeQuality(t *testing.T, r render.Review) (issues []qualityIssue) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(printed(t, r, render.FormatCodeQuality, render.Style{})), &issues))
	return issues
}

func TestCodeQualityHasTheFieldsThatGitLabReads(t *testing.T) {
	f := finding()
	assert.JSONEq(t, `[{"description": "`+f.Title+`\n\n`+f.Body+`", "check_name": "reviewkit/bug", "fingerprint": "reviewkit/f1",
		"severity": "critical", "location": {"path": "shop/cart.go", "lines": {"begin": 9}}}]`,
		printed(t, complete(f), render.FormatCodeQuality, render.Style{}))
	assert.Equal(t, "[]\n", printed(t, complete(), render.FormatCodeQuality, render.Style{}))
}

func TestCodeQualityFingerprintsAreUniqueAndOutlastAPush(t *testing.T) {
	moved := finding()
	moved.Title, moved.StartLine, moved.Line, moved.State, moved.Severity = "Reworded", 20, 22, reviewkit.StateOpen, reviewkit.SeverityImportant
	pushed := complete(moved, finding())
	pushed.Change.Head = "later"
	issues := codeQuality(t, pushed)

	assert.Equal(t, codeQuality(t, complete(finding()))[0].Fingerprint, issues[0].Fingerprint)
	assert.NotEqual(t, issues[0].Fingerprint, issues[1].Fingerprint)
	assert.Equal(t, "major", issues[0].Severity)
}

func TestCodeQualityPutsAFindingWithNoNewLineAtTheTop(t *testing.T) {
	deleted, lineless := finding(), finding()
	deleted.Side = reviewkit.SideLeft
	lineless.StartLine, lineless.Line = 0, 0
	issues := codeQuality(t, complete(deleted, lineless))

	assert.Equal(t, []int{1, 1}, []int{issues[0].Location.Lines.Begin, issues[1].Location.Lines.Begin})
	assert.Contains(t, issues[0].Description, "shop/cart.go:9-11 in the old version")
	assert.Contains(t, issues[1].Description, "not found")
}

func TestCodeQualityOfAnIncompleteReviewIsNeverEmpty(t *testing.T) {
	base, head, failed := partial(), partial(), render.Review{}
	base.Change.Head, head.Change.Head, failed.Status = "base", "head", reviewkit.StatusFailed
	issues := codeQuality(t, head)

	require.Len(t, issues, 1)
	assert.Equal(t, "blocker", issues[0].Severity)
	assert.Equal(t, "shop/big.go", issues[0].Location.Path)
	assert.Contains(t, issues[0].Description, "PARTIAL REVIEW")
	assert.Contains(t, issues[0].Description, head.Problems[0])
	assert.NotEqual(t, codeQuality(t, base)[0].Fingerprint, issues[0].Fingerprint)
	assert.Equal(t, ".gitlab-ci.yml", codeQuality(t, failed)[0].Location.Path)
}
