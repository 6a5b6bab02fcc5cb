package cli_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reviewkit/reviewkit"
)

func TestBadUsageIsOneLineWithTheCure(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	for want, flags := range map[string][]string{
		"git repository":                        {"--repo", t.TempDir()},
		"no-such-dir":                           {"--repo", filepath.Join(t.TempDir(), "no-such-dir")},
		"no-such-base":                          {"--base", "no-such-base"},
		"no-such-head":                          {"--head", "no-such-head"},
		"reviewkit review --help":               {"--frmat", "json"},
		"json, sarif or codequality":            {"--format", "xml"},
		"use critical, important or suggestion": {"--fail-on", "high"},
		"write provider/model":                  {"--model", "gpt"},
		"missing.json":                          {"--config", "missing.json"},
		"give --trace a directory":              {"--trace", filepath.Join(u.repo.Dir, "cart.go")},
		`unexpected argument "main"`:            {"main"},
		"--post needs a pull request":           {"--post"},
		"--full needs a pull request":           {"--full"},
		"<U+001B>[2J":                           {"--\x1b[2J"},
	} {
		t.Run(want, func(t *testing.T) {
			assert.Contains(t, u.inRepo("review --format json", flags...).requireOneLine(t, 2), want)
		})
	}
	assert.Empty(t, u.server.Requests())
}

func TestAMistypedCommandNamesTheNearest(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	assert.Contains(t, u.run(t.Context(), "revie").requireOneLine(t, 2), `did you mean "review"?`)
	assert.Contains(t, u.run(t.Context(), "config", "chek").requireOneLine(t, 2), `did you mean "check"?`)

	help := u.run(t.Context())
	assert.Equal(t, 0, help.code)
	assert.Contains(t, help.stdout, "Available Commands")
}

func TestAMissingKeyIsBadUsage(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	u.env = nil

	out := u.inRepo("review")

	assert.Contains(t, out.requireOneLine(t, 2), "ANTHROPIC_API_KEY")
	assert.NotContains(t, out.stderr, "%]")
}

func TestABrokenConfigurationStopsTheReview(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	u.repo.Write(configPath, "{\n\"ignroe\": [\"cart.go\"],\n\"effort\": \"none\"\n}")

	assert.Regexp(t, `pr-review.json:2: .*"ignore"`, u.inRepo("review").requireOneLine(t, 2))
	assert.Empty(t, u.server.Requests())
}

func TestAProvidersRefusalIsOneLineAndAFailedReview(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for _, provider := range []struct{ name, keyVar string }{{"anthropic", "ANTHROPIC_API_KEY"}, {"openai", "OPENAI_API_KEY"}} {
		t.Run(provider.name, func(t *testing.T) {
			u := newUser(t, answers(noFindings))
			assert.Contains(t, u.inRepo("review", "--model", provider.name+"/no-such-model").requireOneLine(t, 3), "no-such-model")

			u.env["REVIEWKIT_MODEL"], u.env[provider.keyVar] = provider.name+"/env", "WRONG-0000"
			refused := u.inRepo("review")
			line := refused.requireOneLine(t, 3)
			assert.NotContains(t, refused.stderr, "100%")
			assert.Contains(t, line, provider.keyVar)
			assert.NotContains(t, line, "WRONG-0000")

			out := u.inRepo("review", "--format", "json")
			assert.Equal(t, 3, out.code)
			assert.Equal(t, reviewkit.StatusFailed, out.report(t).Status)
		})
	}
}
