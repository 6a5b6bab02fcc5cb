package cli_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func isJudge(req llm.Request) bool { return llmtest.Offers(req, "submit_matches") }

// readsThenFinds is a script in which reviewers look through the repository first.
func readsThenFinds(ctx context.Context, req llm.Request) (llm.Response, error) {
	switch {
	case isJudge(req):
		return llmtest.Call("submit_matches", `{"matches": [{"golden": 1, "finding": 1}]}`), nil
	case !strings.Contains(llmtest.Prompt(req), "# Shop"):
		return llmtest.Calls(
			llm.ToolCall{ID: "1", Name: "search", Arguments: `{"pattern": "."}`},
			llm.ToolCall{ID: "2", Name: "list_files", Arguments: `{}`},
			llm.ToolCall{ID: "3", Name: "read_file", Arguments: `{"path": "cart.go"}`},
		), nil
	}
	return answers(oneFinding)(ctx, req)
}

// newHistorian has merged the cart, and fixed it later. All that came later says LATER.
func newHistorian(t *testing.T) *user {
	t.Helper()
	u := newEvaluator(t, readsThenFinds)
	u.repo.Commit("Add a total")
	u.repo.Git("switch", "--quiet", "-")
	u.repo.Git("merge", "--quiet", "--no-ff", "--message", "Merge pull request #12 from ann/total", "feature")
	u.repo.Write("cart.go", strings.Replace(cartSource, "i := 1", "i := 0 /* LATER */", 1))
	u.repo.Write("AGENTS.md", "LATER: loops start at 0.\n")
	u.repo.Write("LATER.txt", "A note.\n")
	u.repo.Commit("Count the first item LATER\n\nRegression from #12.")
	u.repo.Write(configPath, `{"effort": "fast"}`)
	return u
}

func (o outcome) history(t *testing.T) (report render.History) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(o.stdout), &report), o.stderr)
	return report
}

func TestEvalHistoryShowsTheFixToTheJudgeAloneAndResumes(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	u := newHistorian(t)
	u.repo.Git("commit", "--quiet", "--allow-empty", "--reuse-message", "HEAD") // A repeated fix is one bug.
	out := u.inRepo("eval history", "--yes")
	require.Equal(t, 0, out.code, out.stderr)
	assert.Regexp(t, `(?s)blamed by \w+ Count the first item.*Tokens +about [1-9].*\[100%\]`, out.stderr)
	assert.Regexp(t, `Merge pull request #12 .*\(8 lines\)\n  caught \w+ Count the first item LATER\n  as cart.go:4 Skips the first item`, out.stdout)
	assert.Regexp(t, `\nRecall +100.0%`, out.stdout)
	requests := u.model.Requests()
	for _, req := range requests {
		assert.Equal(t, isJudge(req), strings.Contains(llmtest.Prompt(req), "LATER"), llmtest.Prompt(req))
	}
	assert.Contains(t, llmtest.Prompt(requests[len(requests)-1]), "i := 0 /* LATER */")

	again := u.inRepo("eval history", "--yes", "--format", "json").history(t)
	assert.Equal(t, 1, again.Estimate.Resumed)
	assert.Zero(t, again.Estimate.Tokens)
	assert.Equal(t, 1, again.Scores.Trials[0].Matched)
	assert.Len(t, u.model.Requests(), len(requests))

	strict := dataFile(t, `{"effort": "fast", "verifier": {"level": "critical"}}`)
	out = u.inRepo("eval history", "--yes", "--compare", strict, "--format", "markdown")
	assert.Regexp(t, "(?s)\\| Caught \\| 1 \\| 0 \\| \\\\?-1 \\|.*`caught by A`.*`missed by B`", out.stdout)
}

func TestEvalHistorySpendsNothingWithoutConsent(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	u := newHistorian(t)
	out := u.inRepo("eval history")
	assert.Contains(t, out.requireLastWord(t, 2), "add --yes")
	assert.Regexp(t, `(?s)1 commit to review, of 1 blamed in a history of 4.*Cost +unknown`, out.stdout)

	// At a dollar a token, the two estimates can be compared.
	operator := filepath.Join(t.TempDir(), "operator.json")
	require.NoError(t, os.WriteFile(operator, []byte(`{"prices": {"openai/*": {"input": 1e6, "output": 1e6, "cacheRead": 1}}}`), 0o600))
	u.env["REVIEWKIT_OPERATOR_CONFIG"] = operator
	estimate := u.inRepo("eval history", "--list", "--yes", "--format", "json").history(t).Estimate
	assert.Greater(t, estimate.Tokens, 1000)
	assert.InDelta(t, estimate.Tokens, estimate.UncachedCost.Dollars, 0.01)
	assert.Less(t, estimate.Cost.Dollars, estimate.UncachedCost.Dollars)

	for _, answer := range []string{"", "\n", "no\n"} {
		u.terminal = strings.NewReader(answer)
		out = u.inRepo("eval history")
		assert.Regexp(t, `(?s)Cost +about \$.*\[y/N\] Nothing was spent`, out.stderr)
		assert.Equal(t, 0, out.code)
	}
	assert.Empty(t, u.server.Requests())

	u.terminal = strings.NewReader("Y\n")
	assert.Contains(t, u.inRepo("eval history").stdout, "Scored 1 commit")
}

func TestEvalHistorySaysWhyThereIsNoCase(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	u := newHistorian(t)
	assert.Contains(t, u.inRepo("eval history", "--head", "feature").stdout, "No message in 2 commits blames another")
	assert.Contains(t, u.inRepo("eval history", "--max-lines", "7").stdout, "changes more than 7 lines")
	assert.Contains(t, u.inRepo("eval history", "--head", "nowhere").requireOneLine(t, 2), `unknown revision "nowhere"`)
	assert.Contains(t, u.inRepo("eval history", "--limit", "0").requireOneLine(t, 2), "--limit")

	capped := dataFile(t, `{"limits": {"maxCost": 1}}`)
	assert.Contains(t, u.inRepo("eval history", "--config", capped).requireOneLine(t, 2), "price")

	// A review of this merge would be shown the fix that it brings in.
	u.repo.Git("switch", "--quiet", "feature")
	u.repo.Write("tax.go", "package shop\n")
	u.repo.Commit("Repair what #13 broke")
	u.repo.Git("switch", "--quiet", "-")
	u.repo.Git("merge", "--quiet", "--no-ff", "--message", "Merge pull request #13 from ann/tax", "feature")
	u.repo.Write("more.go", "package shop\n")
	u.repo.Commit("Add more\n\nFixes: " + strings.TrimSpace(u.repo.Git("rev-list", "--max-parents=0", "HEAD")))
	out := u.inRepo("eval history", "--list")
	assert.Contains(t, out.stdout, "is not an ancestor of its fix")
	assert.Contains(t, out.stdout, "has no parent in this clone")
	assert.Empty(t, u.server.Requests())
}
