package demo_test

import (
	"context"
	"io"
	"os"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/app/cli"
)

// No test here is parallel, since a demo replaces the environment of its process.

// screen is a user's standard output.
type screen struct {
	strings.Builder
	columns int
	// stopAt, if set, is text at the sight of which the user presses Ctrl-C.
	stopAt string
	stop   context.CancelFunc
}

func (s *screen) WriteString(text string) (int, error) {
	if s.stopAt != "" && strings.Contains(text, s.stopAt) {
		s.stop()
	}
	return s.Builder.WriteString(text)
}

type outcome struct {
	code           int
	stdout, stderr string
}

func run(stdout *screen, getenv func(string) string) outcome {
	var ctx context.Context
	ctx, stdout.stop = context.WithCancel(context.Background())
	defer stdout.stop()
	var stderr strings.Builder
	code := cli.Main(ctx, []string{"demo"}, cli.Env{
		Stdout: stdout, Stderr: &stderr, Getenv: getenv, Columns: func(io.Writer) int { return stdout.columns },
	})
	return outcome{code, stdout.String(), stderr.String()}
}

const terminalColumns = 96

// onTerminal is one run in colour, for the tests that only read it.
var onTerminal = sync.OnceValue(func() outcome {
	return run(&screen{columns: terminalColumns}, func(string) string { return "" })
})

var colorCode = regexp.MustCompile("\x1b\\[([0-9;]*)m")

// requireStory checks the facts of a whole run into a pipe, in their order.
func requireStory(t *testing.T, got outcome) {
	t.Helper()
	require.Equal(t, 0, got.code, "%s\n%s", got.stdout, got.stderr)
	require.Empty(t, got.stderr)
	assert.NotRegexp(t, `\x1b|<!--|</?\w+>|\]\(|127\.0\.0\.1|\d tokens|cached`, got.stdout)
	rest := got.stdout
	for _, fact := range []string{
		"The model is scripted",
		"\n1. ", "acme/shop#1", "publish.sh:11 · open", "🔴 Critical", `+ while [ "$try" -le`, "4 open findings (1 critical, 3 important)",
		"\n2. ", "bob: @reviewkit does", "reviewkit[bot]: No.",
		"\n3. ", "publish.sh:9 · resolved", "bob: Let's leave it.", "I will remember", "3 open findings",
		"\n4. ", "alice: Fix the exit status", "+ return 1",
		"\n5. ", "publish.sh:11 · resolved", "publish.sh:7 · open", "Partially addressed", "2 open findings",
		"\n6. ", "@reviewkit resolve", "no sandbox", "Self-review 1", "FAIL  keeps a name whole", "Self-review 2", "ok    keeps a name whole",
		"reviewkit: Try three times", `"$@" && return 0`, "publish.sh:6 · resolved", "publish.sh:7 · resolved", "✅ sh test.sh", "No open findings",
		"\n7. ", "acme/shop#2", "sleep 5", "No open findings", "never grows", "Taught by bob", "exactly five seconds",
		"4 of 4 threads resolved", "The model was scripted", " review --repo",
	} {
		var found bool
		_, rest, found = strings.Cut(rest, fact)
		require.True(t, found, "%q is missing, or out of order:\n%s", fact, got.stdout)
	}
}

// ownTemp gives the demo a temporary folder, which it must leave empty.
func ownTemp(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Cleanup(func() {
		left, err := os.ReadDir(dir)
		require.NoError(t, err)
		assert.Empty(t, left)
	})
}

func TestFitsTheTerminal(t *testing.T) {
	if testing.Short() {
		t.Skip("slow; -short keeps only the main paths")
	}
	got := onTerminal()
	require.Equal(t, 0, got.code, got.stderr)
	assert.Regexp(t, colorCode, got.stdout)
	for line := range strings.Lines(colorCode.ReplaceAllString(got.stdout, "")) {
		assert.LessOrEqual(t, ansi.StringWidth(line), terminalColumns, line)
	}
}

func TestStopsCleanlyInAnyStep(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: runs the whole demo again")
	}
	for _, step := range []string{"1. ", "4. ", "6. "} {
		t.Run(step, func(t *testing.T) {
			ownTemp(t)
			t.Setenv("NO_COLOR", "1")
			got := run(&screen{columns: terminalColumns, stopAt: step}, os.Getenv)

			assert.Equal(t, 3, got.code)
			assert.Equal(t, "reviewkit: context canceled\n", got.stderr)
			assert.NotContains(t, got.stdout, "threads resolved")
			assert.NotContains(t, got.stdout, "\x1b")
		})
	}
}
