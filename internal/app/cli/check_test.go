package cli_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/resolution"
)

func TestCheckClosesAFixedThreadOnlyWithPostAndOnlyOnce(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := maintainerAfterAFix(t, `{}`, judges(resolution.StatusFixed, mendedLine), noFindings)

	dry := m.checked(0)
	require.Len(t, dry.Results, 1)
	assert.Equal(t, m.pull.Threads()[0].ID, dry.Results[0].ThreadID)
	assert.Equal(t, "cart.go", dry.Results[0].Path)
	assert.Equal(t, resolution.StatusFixed, dry.Results[0].Status)
	assert.Equal(t, 1, dry.Usage.Calls)
	assert.Empty(t, m.github.Requests().Writes())
	assert.Contains(t, m.check("--format", "markdown").stdout, "# Check complete: 1 fixed\n\n## fixed: Skips the first item\n\n`cart.go:4` · [thread](")
	assert.Contains(t, m.check("--name", "other").stdout, "Nothing to check")

	posted := m.check("--post")
	require.Equal(t, 0, posted.code, posted.stderr)
	for _, part := range []string{"fixed: Skips the first item\n  cart.go:4\n", "Changed in cart.go: " + mendedLine, "✓ Check complete: 1 fixed.", "1 finding closed"} {
		assert.Contains(t, posted.stdout, part)
	}
	assert.Equal(t, 1, m.resolvedThreads())
	assert.Contains(t, m.pull.Threads()[0].Comments[1].Body, "✅")

	again := m.checked(0, "--post")
	assert.Empty(t, again.Results)
	assert.Zero(t, again.Usage.Calls)
	assert.Empty(t, m.github.Requests().Writes())
}

func TestInventedEvidenceClosesNothingAndIsNotPaidForTwice(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := maintainerAfterAFix(t, `{}`, judges(resolution.StatusFixed, "for i := 0; i < len(prices); i++ {"), noFindings)

	assert.Equal(t, resolution.StatusNotFixed, m.checked(0, "--post").Results[0].Status)
	assert.Zero(t, m.resolvedThreads())
	assert.Len(t, m.pull.Threads()[0].Comments, 1)

	assert.Zero(t, m.checked(0, "--post", "--model", "gemini/keyless").Usage.Calls)
}

func TestTheCheckHasItsOwnModelPromptAndTemperature(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	config := `{"resolution": {"model": "anthropic/own", "promptFile": "check.md", "temperature": 0.25}}`
	m := maintainerAfterAFix(t, config, judges(resolution.StatusPartiallyFixed, mendedLine), noFindings)

	assert.Equal(t, []string{"anthropic/own"}, m.checked(0, "--post", "--model", "openai/flag").Models)
	asked := m.model.Requests()[slices.IndexFunc(m.model.Requests(), isCheck)]
	assert.Contains(t, llmtest.Prompt(asked), "Ask for proof.")
	assert.Equal(t, new(0.25), asked.Temperature)
	assert.Contains(t, m.pull.Threads()[0].Comments[1].Body, "⚠️")
	assert.Zero(t, m.resolvedThreads())
}

func TestACheckThatCannotFinishSaysWhy(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := maintainerAfterAFix(t, `{}`, refusesTheRequest, noFindings)

	failed := m.checked(3, "--post")
	assert.Equal(t, resolution.StatusNotFixed, failed.Results[0].Status)
	assert.Contains(t, failed.Problems[0], "this model takes no tools")
	assert.Contains(t, m.check().stdout, "✗ CHECK FAILED")
	assert.Zero(t, m.resolvedThreads())

	m.env["OPENAI_API_KEY"] = "wrong-key"
	assert.Contains(t, m.check().requireOneLine(t, 3), "OPENAI_API_KEY")
	assert.Contains(t, m.check("--post", "--model", "gemini/keyless").requireOneLine(t, 2), "GEMINI_API_KEY")
	assert.Empty(t, m.github.Requests().Writes())

	m.ref = "acme/shop#99"
	assert.Len(t, m.checked(3).Problems, 1)
	m.check().requireOneLine(t, 3)
}

func TestResultsArePrintedWhenGitHubRefusesToResolve(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := maintainerAfterAFix(t, `{"logins": ["alice"]}`, judges(resolution.StatusFixed, mendedLine), noFindings)
	m.actAs("")
	require.NoError(t, m.github.SetAppPermission("contents", ghtest.Read))

	report := m.checked(3, "--post")
	assert.Equal(t, resolution.StatusFixed, report.Results[0].Status)
	assert.Regexp(t, `(?i)contents`, report.Publication.Error)
	assert.Empty(t, report.Publication.Fixed)
	assert.Zero(t, m.resolvedThreads())
}

func TestBadUsageOfCheckCostsNoRequest(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answers(noFindings), nil)
	m.github.ResetRequests()
	for cure, args := range map[string][]string{
		"a pull request is needed":      {"check"},
		"or by its number (see":         {"check", "main"},
		"one pull request at a time":    {"check", m.ref, m.ref},
		"use text, markdown or json":    {"check", m.ref, "--format", "sarif"},
		"unknown flag: --fail-on (see ": {"check", m.ref, "--fail-on", "critical"},
	} {
		assert.Contains(t, m.run(t.Context(), args...).requireOneLine(t, 2), cure)
	}
	assert.Empty(t, m.github.Requests())
}

func TestClosingManyThreadsTakesOneCallAndNoMoreReadsThanOne(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	var reads []int
	for _, threads := range []int{1, 10} {
		m := maintainerWithThreads(t, threads, judges(resolution.StatusFixed, mendedLine))
		assert.Equal(t, 1, m.checked(0, "--post").Usage.Calls)
		assert.Equal(t, threads, m.resolvedThreads())
		reads = append(reads, len(m.github.Requests().Reads()))
	}
	assert.Equal(t, reads[0], reads[1])
}
