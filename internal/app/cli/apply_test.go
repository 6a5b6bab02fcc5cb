package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/app/apply"
)

func (u *user) apply(review string, flags ...string) outcome {
	u.stdin = strings.NewReader(review)
	return u.inRepo("apply -", flags...)
}

func TestAReviewsSuggestionIsAppliedOnceAndNotStaged(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	u := newUser(t, answers(oneFinding))
	path := filepath.Join(u.repo.Dir, "cart.go")
	require.NoError(t, os.Chmod(path, 0o750))
	u.repo.Git("add", "cart.go")
	reviewed := u.inRepo("review --format json")
	review, id, calls := reviewed.stdout, reviewed.report(t).Findings[0].ID, len(u.model.Requests())

	assert.Contains(t, u.apply(review, "--dry-run").stdout, "1 suggestion would be applied")
	assert.Contains(t, u.apply(review, "--id", "other").requireOneLine(t, 2), `no finding with the id "other"`)
	assert.Contains(t, u.apply(`{"findings": []}`).requireOneLine(t, 2), "not the output of `reviewkit review --format json`")
	assert.Contains(t, u.apply(`{"status": "failed", "findings": []}`).requireLastWord(t, 3), "the review is not complete")
	assert.Empty(t, u.repo.Git("diff"))

	out := u.apply(review, "--id", id, "--format", "json")
	require.Equal(t, 0, out.code, out.stderr)
	var result apply.Result
	require.NoError(t, json.Unmarshal([]byte(out.stdout), &result))
	assert.Equal(t, apply.Result{
		Applied: []apply.Item{{ID: id, Path: "cart.go", StartLine: 4, Line: 4, Title: "Skips the first item"}}, Skipped: []apply.Item{},
	}, result)
	assert.Contains(t, u.repo.Git("diff"), "-\t"+faultyLine+"\n+\tfor i := range prices {\n")
	assert.Equal(t, "AM cart.go", strings.TrimSpace(u.repo.Git("status", "--short")))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.EqualValues(t, 0o750, info.Mode())
	assert.Equal(t, 0, u.apply(review).code, "a second run")

	u.repo.Write("cart.go", cartSource+"// More.\n")
	out = u.apply(review, "--format", "markdown")
	assert.Contains(t, out.requireLastWord(t, 3), "1 suggestion could not be applied")
	assert.Contains(t, out.stdout, "not as it was reviewed")
	assert.Len(t, u.model.Requests(), calls)
}
