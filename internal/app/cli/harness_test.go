package cli_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/internal/app/cli"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

const (
	apiKey     = "CANARY-0000"
	configPath = ".github/pr-review.json"
	cartSource = "package shop\n\nfunc Total(prices []int) (sum int) {\n\tfor i := 1; i < len(prices); i++ {\n\t\tsum += prices[i]\n\t}\n\treturn sum\n}\n"
	oneFinding = `{"summary": "Adds a total.", "findings": [{"path": "cart.go", "line": 2, "quote": "for i := 1; i < len(prices); i++ {",
		"severity": "important", "kind": "bug", "title": "Skips the first item", "body": "One item costs nothing.",
		"suggestion": "\tfor i := range prices {"}]}`
	noFindings = `{"summary": "Adds a total.", "findings": []}`
	keepIt     = `{"summary": "Adds a total.", "verdicts": [{"id": 1, "keep": true, "reason": "It starts at 1."}]}`
)

// TestMain hides the machine's git configuration from the git that the command runs.
func TestMain(m *testing.M) {
	for _, entry := range gittest.Env() {
		if name, value, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "GIT_") {
			if err := os.Setenv(name, value); err != nil {
				panic(err)
			}
		}
	}
	m.Run()
}

// skipIfShort is for a test that starts many git processes and is not on a main path.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("starts many git processes")
	}
}

// answers is a script in which reviewers submit findings, the verifier keeps the
// first, and the check sees no fix.
func answers(findings string) llmtest.Script {
	return func(_ context.Context, req llm.Request) (llm.Response, error) {
		if isVerifier(req) {
			return llmtest.Call("submit_verdicts", keepIt), nil
		}
		if isCheck(req) {
			return llmtest.Call("submit_results", `{"results": []}`), nil
		}
		return llmtest.Call("submit_findings", findings), nil
	}
}

// verifiedBy is a script in which reviewers find one fault and verify is the verifier.
func verifiedBy(verify llmtest.Script) llmtest.Script {
	return func(ctx context.Context, req llm.Request) (llm.Response, error) {
		if isVerifier(req) {
			return verify(ctx, req)
		}
		return answers(oneFinding)(ctx, req)
	}
}

func isVerifier(req llm.Request) bool { return llmtest.Offers(req, "submit_verdicts") }
func isCheck(req llm.Request) bool    { return llmtest.Offers(req, "submit_results") }

// user has a repository with a new file in it, and a provider on loopback.
type user struct {
	tb     testing.TB
	repo   *gittest.Repo
	model  *llmtest.Model
	server *llmtest.Server
	env    map[string]string
	// columns is the width of the user's terminal, or 0 for pipes.
	columns int
	// terminal is what the user types, or nil in a script.
	terminal io.Reader
	stdin    io.Reader
	// ghLogins holds the tokens that gh has saved, by host.
	ghLogins map[string]string
	// reuse lets a review be answered from an earlier one.
	reuse bool
}

func newUser(tb testing.TB, script llmtest.Script) *user {
	tb.Helper()
	u := &user{tb: tb, repo: gittest.New(tb), model: llmtest.New(script)}
	u.repo.Write("README.md", "# Shop\n")
	u.repo.Commit("Start")
	u.repo.Git("switch", "--quiet", "--create", "feature")
	u.repo.Write("cart.go", cartSource)

	u.server = llmtest.NewServer(u.model, llmtest.ServerOptions{APIKey: apiKey, Models: []string{"env", "flag", "default", "own"}})
	tb.Cleanup(u.server.Close)
	u.env = map[string]string{
		"REVIEWKIT_MODEL": "openai/env",
		"OPENAI_API_KEY":  apiKey, "OPENAI_BASE_URL": u.server.URL + "/v1",
		"ANTHROPIC_API_KEY": apiKey, "ANTHROPIC_BASE_URL": u.server.URL,
	}
	return u
}

type outcome struct {
	code           int
	stdout, stderr string
}

func (u *user) run(ctx context.Context, args ...string) outcome {
	var stdout, stderr strings.Builder
	code := cli.Main(ctx, args, cli.Env{
		Stdout: &stdout, Stderr: &stderr, Stdin: u.stdin, Terminal: u.terminal,
		Getenv:  func(name string) string { return u.env[name] },
		Columns: func(io.Writer) int { return u.columns },
		SavedToken: func(_ context.Context, host string) (string, error) {
			if token, ok := u.ghLogins[host]; ok {
				return token, nil
			}
			return "", errors.New("not logged in")
		},
		Pacer: ghclient.NoPacing{}, ReuseReviews: u.reuse,
	})
	return outcome{code, stdout.String(), stderr.String()}
}

// inRepo runs a command on the user's repository.
func (u *user) inRepo(command string, flags ...string) outcome {
	return u.run(u.tb.Context(), slices.Concat(strings.Fields(command), []string{"--repo", u.repo.Dir}, flags)...)
}

func (o outcome) report(tb testing.TB) render.Review {
	tb.Helper()
	var report render.Review
	require.NoError(tb, json.Unmarshal([]byte(o.stdout), &report), "stdout: %s\nstderr: %s", o.stdout, o.stderr)
	return report
}

var progressLine = regexp.MustCompile(`(?m)^\[ *\d+%\] .*\n`)

// requireOneLine checks that a run said one thing, progress aside, and returns it.
func (o outcome) requireOneLine(tb testing.TB, code int) string {
	tb.Helper()
	line := o.requireLastWord(tb, code)
	require.Empty(tb, o.stdout)
	return line
}

// requireLastWord is requireOneLine for a run that also printed a report.
func (o outcome) requireLastWord(tb testing.TB, code int) string {
	tb.Helper()
	line := progressLine.ReplaceAllString(o.stderr, "")
	require.Equal(tb, code, o.code, o.stderr)
	require.Regexp(tb, `^reviewkit: .+\n$`, line)
	return line
}
