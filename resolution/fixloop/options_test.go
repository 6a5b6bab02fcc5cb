package fixloop_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
	"github.com/reviewkit/reviewkit/review"
)

// configured returns the options of a config that ignores *.env and asks for German.
func configured(t *testing.T, maxTokens int) fixloop.Options {
	t.Helper()
	cfg := config.Default()
	cfg.Ignore, cfg.Language, cfg.Limits.MaxTokens = []string{"*.env"}, "Deutsch", maxTokens
	cfg.Verifier.Enabled = false
	opts, _, err := cfg.FixOptions(nil)
	require.NoError(t, err)
	opts.Checks, opts.CITimeout = []fixloop.Check{{Run: "grep max calc.py"}}, -1
	return opts
}

func TestCallerAddsToTheConfigsSettingsInEitherPlace(t *testing.T) {
	skipIfShort(t)
	identity := reviewkit.Identity{Name: "fixbot", Secrets: []string{"divides by"}}
	for name, adapt := range map[string]func(*shop, *llm.Budget){
		"in the loop's options": func(s *shop, budget *llm.Budget) {
			s.opts.Identity, s.opts.Limits.Budget, s.opts.Notifier = identity, budget, &s.events
			s.opts.Ignore = append(s.opts.Ignore, "*.key")
		},
		"in Review, the older way": func(s *shop, budget *llm.Budget) {
			s.opts.Review.Identity, s.opts.Review.Limits.Budget, s.opts.Review.Notifier = identity, budget, &s.events
			s.opts.Review.Ignore = append(s.opts.Review.Ignore, "*.key")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, false, files{"prod.env": "PINEAPPLE\n", "prod.key": "PINEAPPLE\n"})
			// The config's limit would stop the run, if the budget did not replace it.
			s.opts = configured(t, 1)
			adapt(s, llm.NewBudget(llm.DefaultMaxTokens))
			result := s.resolve(fixing(theFix()))

			assert.Contains(t, result.Report, "### fixbot: 1 Commit gepusht")
			assert.NotContains(t, result.Report, "divides by")
			assert.NotEmpty(t, s.events.Events())
			assert.NotContains(t, s.prompts("fixer"), "PINEAPPLE")
			assert.Contains(t, s.prompts("fixer"), "Deutsch")
			assert.Contains(t, s.prompts("reviewer"), "Deutsch")
		})
	}
}

func TestLoopsOwnSettingWinsAndTheSelfReviewInheritsIt(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	s.opts = configured(t, 1)
	s.opts.Language, s.opts.Limits.MaxTokens = "Suomi", llm.DefaultMaxTokens
	s.resolve(fixing(theFix()))

	for _, agent := range []string{"fixer", "reviewer"} {
		assert.Contains(t, s.prompts(agent), "Suomi")
		assert.NotContains(t, s.prompts(agent), "Deutsch")
	}
}

func TestSettingOneLimitKeepsTheConfigsOthers(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	s.opts = configured(t, 1)
	s.opts.Limits.MaxAttempts = 2
	s.stopped(fixing(theFix()), "cannot pay")
}

func TestReportSaysWhichFixerRanAndWhy(t *testing.T) {
	skipIfShort(t)
	for name, tc := range map[string]struct {
		fixer              fixloop.Fixer
		note, report, json string
	}{
		"built-in": {
			note:   "The author is an outsider.",
			report: "**Fixer:** built-in. The author is an outsider.\n", json: `"fixer":"built-in","fixerNote":"The author is an outsider."`,
		},
		"external": {
			fixer:  fixloop.CommandFixer{Command: "KEY=PINEAPPLE; echo 'total = max(1)' > calc.py"},
			report: "**Fixer:** external.\n", json: `"fixer":"external","rounds"`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newShop(t, false, nil)
			s.opts.Fixer, s.opts.FixerNote = tc.fixer, tc.note
			encoded, err := json.Marshal(s.resolve(fixing(theFix())))
			require.NoError(t, err)

			assert.Contains(t, visible(s.pull.Comments())[0], tc.report)
			assert.Contains(t, string(encoded), tc.json)
			assert.NotContains(t, string(encoded), "PINEAPPLE")

			again := s.resolve(cast{})
			assert.Empty(t, again.Fixer, "no feedback is left, so no fixer runs")
			assert.NotContains(t, again.Report, "Fixer")
		})
	}
}

func TestASourceBlocksOnlyOnLinesThatTheFixChanged(t *testing.T) {
	skipIfShort(t)
	flag := func(path string, line int) review.FindingSource {
		return review.FindingSource{Name: "lint", Find: func(context.Context, review.Subject) ([]reviewkit.Finding, error) {
			return []reviewkit.Finding{{Path: path, Line: line, Title: "Lint in " + path}}, nil
		}}
	}
	t.Run("elsewhere", func(t *testing.T) {
		s := newShop(t, false, files{"other.py": "print(1)\n"})
		s.opts.Review.FindingSources = []review.FindingSource{flag("other.py", 1), flag("other.py", 0), flag("calc.py", 1)}
		assert.Empty(t, s.resolve(fixing(theFix())).Remaining)
		assert.Equal(t, fixed, s.file("calc.py"))
		assert.NotContains(t, s.prompts("fixer"), "Lint in")
	})
	t.Run("on the fix", func(t *testing.T) {
		s := newShop(t, false, nil)
		s.opts.Review.FindingSources = []review.FindingSource{flag("calc.py", 2)}
		s.stopped(fixing(theFix()), "left 1 finding of the self-review unfixed")
	})
}
