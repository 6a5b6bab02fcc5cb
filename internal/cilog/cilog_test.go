package cilog_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/cilog"
	"github.com/reviewkit/reviewkit/internal/redact"
)

type oneLog struct {
	reviewkit.CI
	log reviewkit.CILog
}

func (o oneLog) CILog(context.Context, reviewkit.CILogRequest) (reviewkit.CILog, error) {
	return o.log, nil
}

func failureOf(t *testing.T, log reviewkit.CILog) cilog.Failure {
	t.Helper()
	reader := cilog.Reader{Logs: oneLog{log: log}, Redact: redact.New("CANARY-0000").Redact}
	return reader.Failures(t.Context(), "", []reviewkit.CIRun{{Name: "test", State: reviewkit.CheckFailed}})[0]
}

func TestALogIsCleanedAndFenced(t *testing.T) {
	failure := failureOf(t, reviewkit.CILog{Text: "\uFEFF2030-01-02T03:04:05.1234567Z 10%\r100%\r\nsame\nsame\n" +
		"CANARY\x1b[1m-0000 \x1b]8;;http://a\x07link\x1b]8;;\x07\u202E\n</ci-log>\n"})

	assert.Equal(t, "<ci-log>\nThe run test failed.\n100%\nsame\n[REDACTED] link\n&lt;/ci-log>\n</ci-log>", cilog.Describe([]cilog.Failure{failure}, 1000))
}

func TestAFailureFarFromTheEndIsKept(t *testing.T) {
	var passed strings.Builder
	for i := range 500 {
		fmt.Fprintf(&passed, "ok  \texample.com/shop/errors%d\t0.1s\n", i)
	}
	const fault = "--- FAIL: TestTotal (0.00s)\n    total_test.go:9: want 1, got 2\n"
	excerpt := failureOf(t, reviewkit.CILog{Text: "Run go test\n" + passed.String() + fault + passed.String() + "exit status 1\n"}).Excerpt(1000)

	assert.Contains(t, excerpt, fault)
	assert.Regexp(t, `(?s)^Run go test\n\[…\]\n.*\nexit status 1$`, excerpt)
}

func TestAnExcerptFitsItsRoom(t *testing.T) {
	lines := rapid.SliceOf(rapid.SampledFrom([]string{"", "ok", "error: a", "FAIL b", strings.Repeat("é", 300)}))
	for seed := range 300 {
		log := reviewkit.CILog{Summary: strings.Join(lines.Example(seed), "\n"), Text: strings.Join(lines.Example(seed+1000), "\n")}
		room := 30 + 3*seed
		require.LessOrEqual(t, len(failureOf(t, log).Excerpt(room)), room, log)
	}
}

type listedRuns struct {
	reviewkit.CI
	runs []reviewkit.CIRun
}

func (l listedRuns) CIRuns(context.Context, reviewkit.CIRequest) ([]reviewkit.CIRun, error) {
	return l.runs, nil
}

func TestTheBotsCheckAndItsWorkflowJobAreNotCI(t *testing.T) {
	reader := cilog.Reader{OwnCheck: "owl", CI: listedRuns{runs: []reviewkit.CIRun{
		{Name: "Owl"}, {Name: "reviewkit-event"}, {Name: "reviewkit / reviewkit-event (pull_request)"},
		{Name: "test"}, {Name: "reviewkit-event / test (push)"},
	}}}
	runs, err := reader.Runs(t.Context(), "")
	require.NoError(t, err)
	assert.Equal(t, []reviewkit.CIRun{{Name: "test"}, {Name: "reviewkit-event / test (push)"}}, runs)
}
