package cli_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func TestReviewsTheWorkingTreeInBothWireFormats(t *testing.T) {
	t.Parallel()
	for model, path := range map[string]string{"anthropic/flag": "/v1/messages", "openai/flag": "/v1/chat/completions"} {
		t.Run(model, func(t *testing.T) {
			u := newUser(t, answers(oneFinding))
			u.repo.Write("go.sum", "example.test/x v1.0.0 h1:abc\n")

			out := u.inRepo("review", "--model", model, "--format", "json")

			require.Equal(t, 0, out.code, out.stderr)
			report := out.report(t)
			assert.Equal(t, reviewkit.StatusComplete, report.Status)
			require.Len(t, report.Findings, 1)
			assert.Equal(t, 4, report.Findings[0].Line)
			assert.Equal(t, []string{"cart.go"}, report.Coverage.Reviewed)
			assert.Equal(t, reviewkit.SkipLockFile, report.Coverage.Skipped[0].Reason)
			assert.Equal(t, []string{model}, report.Models)
			assert.Len(t, u.server.Requests(), report.Usage.Calls)
			assert.Equal(t, path, u.server.Requests()[0].Path)
			assert.NotEmpty(t, out.stderr)
			assert.Empty(t, progressLine.ReplaceAllString(out.stderr, ""))
		})
	}
}

func TestEachFormatShowsTheFinding(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(oneFinding))
	for format, want := range map[string]string{
		"text":     "  4 │ - for i := 1; i < len(prices); i++ {\n    │ + for i := range prices {\n",
		"markdown": "## important: Skips the first item\n\n`cart.go:4`",
		"SARIF":    `"startLine": 4`,
	} {
		assert.Contains(t, u.inRepo("review", "--format", format).stdout, want)
	}
}

func TestColourAndRedrawingAreForTerminals(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	u := newUser(t, answers(noFindings))
	piped := u.inRepo("review")
	assert.Contains(t, piped.stdout, "no findings")
	assert.NotContains(t, piped.stdout+piped.stderr, "\x1b")

	u.columns = 80
	terminal := u.inRepo("review")
	assert.Contains(t, terminal.stdout, "\x1b[")
	assert.NotContains(t, terminal.stderr, "\n")
	assert.True(t, strings.HasSuffix(terminal.stderr, "\r\x1b[K"), "progress is erased")

	u.env["NO_COLOR"] = "1"
	assert.NotContains(t, u.inRepo("review").stdout, "\x1b")

	u.env["NO_COLOR"], u.env["TERM"] = "", "dumb"
	dumb := u.inRepo("review")
	assert.NotContains(t, dumb.stdout+dumb.stderr, "\x1b")
}

func TestFailOnCountsFindingsAtOrAboveASeverity(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(oneFinding))
	for severity, code := range map[string]int{"critical": 0, "important": 1, "INFO": 1} {
		out := u.inRepo("review", "--fail-on", severity)
		assert.Equal(t, code, out.code, severity)
		assert.Contains(t, out.stdout, "Skips the first item")
	}
}

func TestAPartialReviewOutranksItsFindings(t *testing.T) {
	t.Parallel()
	u := newUser(t, verifiedBy(func(context.Context, llm.Request) (llm.Response, error) { return llmtest.Text("Fine by me."), nil }))

	out := u.inRepo("review", "--fail-on", "suggestion")

	assert.Equal(t, 3, out.code)
	assert.Contains(t, out.stdout, "PARTIAL REVIEW: 1 finding")
	assert.Contains(t, out.stdout, "unverified")
}

func TestAFailedReviewIsNoAllClear(t *testing.T) {
	t.Parallel()
	u := newUser(t, func(context.Context, llm.Request) (llm.Response, error) { return llmtest.Text("Looks good!"), nil })

	out := u.inRepo("review")

	assert.Equal(t, 3, out.code)
	assert.Contains(t, out.stdout, "REVIEW FAILED")
	assert.Contains(t, out.stdout, "Not reviewed (error)\n  cart.go")
	assert.NotContains(t, strings.ToLower(out.stdout), "no findings")
}

func TestARetryShowsInTheProgress(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	u := newUser(t, answers(noFindings))
	u.server.Inject(llmtest.FaultCutStream)

	out := u.inRepo("review")

	assert.Equal(t, 0, out.code)
	assert.Contains(t, strings.Join(progressLine.FindAllString(out.stderr, -1), ""), "openai/env")
}

func TestAChangeThatNeedsNoCallNeedsNoKey(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(oneFinding))
	u.env = nil
	u.repo.Remove("cart.go")
	empty := u.inRepo("review")
	u.repo.Write("go.sum", "example.test/x v1.0.0 h1:abc\n")
	skipped := u.inRepo("review")

	assert.Equal(t, 0, empty.code, empty.stderr)
	assert.Contains(t, empty.stdout, "the change is empty")
	assert.Equal(t, 0, skipped.code, skipped.stderr)
	assert.Contains(t, skipped.stdout, "Skipped (lock file)\n  go.sum")
}

func TestModelPrecedence(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(oneFinding))
	called := func(flags ...string) []string {
		return u.inRepo("review --format json", flags...).report(t).Models
	}
	assert.Equal(t, []string{"openai/env"}, called())

	u.repo.Write(configPath, `{"defaults": {"model": "openai/default"}, "verifier": {"model": "anthropic/own"}}`)
	assert.Equal(t, []string{"anthropic/own", "openai/default"}, called())
	assert.Equal(t, []string{"anthropic/own", "openai/flag"}, called("--model", "openai/flag"))
}

func TestTheDefaultModelNeedsAKeyOnlyIfAnAgentUsesIt(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(oneFinding))
	delete(u.env, "OPENAI_API_KEY")
	delete(u.env, "OPENAI_BASE_URL")
	const reviewers = `"reviewers": [{"name": "one", "model": "anthropic/own"}]`

	u.repo.Write(configPath, `{`+reviewers+`}`)
	assert.Contains(t, u.inRepo("review").requireOneLine(t, 2), "OPENAI_API_KEY")
	assert.Empty(t, u.server.Requests(), "nothing is spent on a review that cannot finish")

	for _, verifier := range []string{`{"model": "anthropic/own"}`, `{"enabled": false}`} {
		u.repo.Write(configPath, `{`+reviewers+`, "verifier": `+verifier+`}`)
		assert.Equal(t, 0, u.inRepo("review").code)
	}
}

func TestANamedHeadCannotChooseItsOwnConfiguration(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	u.repo.Write(configPath, `{"language": "Basque"}`)
	u.repo.Git("add", configPath)
	u.repo.Git("commit", "--quiet", "--message", "Configure")
	base := u.repo.Git("rev-parse", "HEAD")
	u.repo.Write(configPath, `{"ignore": ["**"]}`)
	u.repo.Commit("Hide everything")

	named := u.inRepo("review --format json", "--base", base, "--head", "feature").report(t)
	assert.Equal(t, []string{configPath, "cart.go"}, named.Coverage.Reviewed)
	assert.Contains(t, named.Config, configPath+"@"+base[:7])

	assert.Empty(t, u.inRepo("review --format json").report(t).Coverage.Reviewed, "the working tree is the user's own")

	own := filepath.Join(t.TempDir(), "own.json")
	require.NoError(t, os.WriteFile(own, []byte(`{"ignore": ["*.json"]}`), 0o600))
	replaced := u.inRepo("review --format json", "--head", "feature", "--config", own).report(t)
	assert.Equal(t, []string{"cart.go"}, replaced.Coverage.Reviewed)
}

func TestAnInterruptBeforeTheReviewStillPrintsJSON(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()

	out := u.run(ctx, "review", "--repo", u.repo.Dir, "--format", "json")

	assert.Equal(t, 3, out.code)
	assert.Equal(t, reviewkit.StatusFailed, out.report(t).Status)
	assert.NotContains(t, strings.ReplaceAll(out.stdout, `"cost": null`, ""), "null")
}
