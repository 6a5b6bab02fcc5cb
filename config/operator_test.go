package config_test

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/kittest"
)

func loadOperator(t testing.TB, text string) (config.Operator, error) {
	t.Helper()
	root := writeTree(t, files{"operator.json": text, "doubt.md": "The operator doubts."})
	return config.LoadOperator(filepath.Join(root, "operator.json"))
}

func mustLoadOperator(t *testing.T, text string) config.Operator {
	t.Helper()
	operator, err := loadOperator(t, text)
	require.NoError(t, err)
	return operator
}

func loadUnder(t *testing.T, operator config.Operator, tree files) (config.Config, error) {
	t.Helper()
	ws := kittest.NewWorkspace()
	return operator.Load(t.Context(), ws, ws.Commit("", "Configure", tree))
}

func TestZeroOperatorChangesNothing(t *testing.T) {
	for _, operator := range []config.Operator{{}, mustLoadOperator(t, "// Nothing yet.")} {
		assert.True(t, operator.AllowsRepo("acme/shop"))
		require.NoError(t, operator.CheckModel("openai/big"))
		assert.False(t, operator.AllowResolve)
		assert.Equal(t, config.Default(), operator.Default())
		cfg, err := operator.Apply(mustLoad(t, everyKey))
		require.NoError(t, err)
		assert.Equal(t, mustLoad(t, everyKey), cfg)
	}
}

func TestOperatorReadsEveryKey(t *testing.T) {
	assert.Equal(t, config.Operator{
		Mode: config.ModeShadow, Repositories: []string{"acme/*"}, Models: []string{"openai/*"},
		Ceilings:     config.Ceilings{MaxTokens: 1e6, MaxComments: 2, MaxConcurrent: 3, Timeout: config.Duration(time.Minute), RunsPerHour: 4, MaxRounds: 5},
		DailyTokens:  config.DailyTokens{Total: 9, PerRepository: 8},
		AllowResolve: true, AllowFixerOnOutsiders: true,
		Sandbox: mustLoadOperator(t, "{}").Sandbox,
	}, mustLoadOperator(t, `{"mode": "Shadow", "repositories": ["acme/*"], "models": ["openai/*"],
		"ceilings": {"maxTokens": 1e6, "maxComments": 2, "maxConcurrent": 3, "timeout": "1m", "runsPerHour": 4, "maxRounds": 5},
		"dailyTokens": {"total": 9, "perRepository": 8}, "allowResolve": true, "allowFixerOnOutsiders": true,}`))
}

func TestOperatorGlobsMatchWholeNames(t *testing.T) {
	operator := config.Operator{Repositories: []string{"acme/*", "bob/{shop,till}"}, Models: []string{"openrouter/*", "openai/gpt-5"}}
	for repo, allowed := range map[string]bool{"ACME/shop": true, "bob/till": true, "bob/shop2": false, "evil/acme": false, "acme2/shop": false, "": false} {
		assert.Equal(t, allowed, operator.AllowsRepo(repo), repo)
	}
	for model, allowed := range map[string]bool{"openrouter/meta/llama": true, "openai/gpt-5": true, "openai/gpt-5-pro": false, "x/openai/gpt-5": false} {
		assert.Equal(t, allowed, operator.CheckModel(model) == nil, model)
	}
}

func TestRepositoryOverridesTheOperatorsDefaultsKeyByKey(t *testing.T) {
	operator := mustLoadOperator(t, `{"defaults": {
		"ignore": ["docs/"], "limits": {"maxComments": 3, "timeout": "5m"},
		"verifier": {"enabled": false, "promptFile": "doubt.md", "temperature": 1},
		"reviewers": [{"name": "sql"}, {"name": "style"}]}}`)
	before := operator.Default()

	cfg, err := loadUnder(t, operator, files{"doubt.md": "The repository's.", config.Path: `{
		"limits": {"timeout": "1m"}, "verifier": {"enabled": true}, "reviewers": [{"name": "style", "enabled": false}]}`})
	require.NoError(t, err)
	assert.Equal(t, config.Limits{MaxTokens: 5e6, MaxComments: 3, MaxConcurrent: 16, Timeout: config.Duration(time.Minute)}, cfg.Limits)
	assert.Equal(t, "The operator doubts.", cfg.Verifier.Prompt)
	assert.Equal(t, []config.Reviewer{{Name: "sql", Agent: config.Agent{Enabled: true}}, {Name: "style"}}, cfg.Reviewers)

	cfg.Ignore[0], *cfg.Verifier.Temperature = "changed", 2
	cfg, err = loadUnder(t, operator, files{"README.md": ""})
	require.NoError(t, err)
	assert.Equal(t, before, cfg)
	assert.Equal(t, []string{"docs/"}, cfg.Ignore)
	assert.InDelta(t, 1, *cfg.Verifier.Temperature, 0)
}

func TestCeilingsLowerAndNeverRaise(t *testing.T) {
	minute := config.Duration(time.Minute)
	operator := config.Operator{Ceilings: config.Ceilings{MaxTokens: 100, MaxComments: 2, MaxConcurrent: 50, Timeout: minute, RunsPerHour: 4, MaxRounds: 1}}
	cfg := operator.Default()
	assert.Equal(t, config.Limits{MaxTokens: 100, MaxComments: 2, MaxConcurrent: 16, Timeout: minute}, cfg.Limits)
	assert.Equal(t, 4, cfg.Access.RunsPerHour)
	assert.Equal(t, 1, cfg.Resolve.MaxRounds)

	cfg, err := loadUnder(t, operator, files{config.Path: everyKey})
	require.NoError(t, err)
	assert.Equal(t, config.Limits{MaxTokens: 100, MaxComments: 0, MaxConcurrent: 2, Timeout: minute}, cfg.Limits)

	cfg, err = operator.Apply(config.Config{})
	require.NoError(t, err)
	assert.Equal(t, 100, cfg.Limits.MaxTokens, "an unset limit would get the engine's default")
}

func TestModelOutsideTheListIsRefused(t *testing.T) {
	operator := config.Operator{Models: []string{"anthropic/*"}}
	for key, text := range map[string]string{
		"defaults.model":     `{"defaults": {"model": "openai/big"}}`,
		"verifier.model":     `{"verifier": {"model": "openai/big"}}`,
		"resolution.model":   `{"resolution": {"model": "openai/big"}}`,
		"mention.model":      `{"mention": {"model": "openai/big"}}`,
		"reviewers[0].model": `{"reviewers": [{"name": "a", "model": "openai/big"}]}`,
	} {
		want := key + `: the operator does not allow the model "openai/big": use one that matches anthropic/*`
		_, err := loadUnder(t, operator, files{config.Path: text})
		require.ErrorIs(t, err, reviewkit.ErrInvalid)
		require.ErrorContains(t, err, config.Path+":1: "+want)
		_, err = operator.Apply(mustLoad(t, text))
		require.ErrorIs(t, err, reviewkit.ErrInvalid)
		require.ErrorContains(t, err, want)
	}
	_, err := loadUnder(t, operator, files{config.Path: `{"verifier": {"enabled": false, "model": "openai/big"}}`})
	require.NoError(t, err)
}

func TestLoadSettingsReadsOnce(t *testing.T) {
	ws := &watchedWorkspace{Workspace: kittest.NewWorkspace()}
	revision := ws.Commit("", "Configure", files{config.Path: `{"mention": {"promptFile": "ask.md"}, "access": {"ask": "anyone"}}`, "ask.md": "Be brief."})
	cfg, err := config.Operator{}.LoadSettings(t.Context(), ws, revision)
	require.NoError(t, err)
	assert.Equal(t, 1, ws.reads)
	assert.Equal(t, config.AskAnyone, cfg.Access.Ask)
	assert.Equal(t, config.Agent{Enabled: true, PromptFile: "ask.md"}, cfg.Mention)

	cfg, err = config.Load(t.Context(), ws, revision)
	require.NoError(t, err)
	assert.Equal(t, config.Agent{Enabled: true, Prompt: "Be brief."}, cfg.Mention)
}

func TestErrorsDifferBetweenRevisionsOnlyInTheirEnding(t *testing.T) {
	operator := config.Operator{Models: []string{"anthropic/*"}}
	for _, text := range []string{`{`, `{"a": 1, "effort": "x"}`, `{"verifier": {"promptFile": "gone.md"}}`, `{"verifier": {"model": "openai/big"}}`} {
		ws := kittest.NewWorkspace()
		first := ws.Commit("", "Configure", files{config.Path: text})
		messagesAt := func(revision string) (messages []string) {
			_, err := operator.Load(t.Context(), ws, revision)
			errs := []error{err}
			if cfg, err := config.Load(t.Context(), ws, revision); err == nil {
				_, applyErr := operator.Apply(cfg)
				_, _, optionsErr := cfg.ReviewOptions(nil)
				errs = append(errs, applyErr, optionsErr)
			}
			for _, err := range errs {
				require.Error(t, err)
				messages = append(messages, strings.ReplaceAll(err.Error(), " (at "+revision+")", ""))
			}
			return messages
		}
		assert.Equal(t, messagesAt(first), messagesAt(ws.Commit(first, "Move on", files{config.Path: text, "README.md": "# Shop"})))
	}
}

func TestOperatorsMistakesNameTheLineAndTheCure(t *testing.T) {
	for text, want := range map[string]string{
		`{"mode": "dry"}`:                                                 `:1: mode: unknown value "dry": use off, shadow or live`,
		`{"maxRounds": 1}`:                                                `did you mean ceilings.maxRounds?`,
		`{"repositories": []}`:                                            `repositories: the list is empty: remove the key`,
		`{"repositories": ["acme"]}`:                                      `repositories[0]: "acme" matches no repository`,
		`{"repositories": ["https://host/a/b"]}`:                          `matches no repository`,
		`{"models": ["!openai/*"]}`:                                       `negation`,
		`{"models": ["openai/[a"]}`:                                       `check its brackets`,
		`{"ceilings": {"maxComments": 0}}`:                                `ceilings.maxComments: 0 is too small`,
		`{"ceilings": {"timeout": "0s"}}`:                                 `ceilings.timeout: 0 is too small`,
		`{"dailyTokens": {"total": -1}}`:                                  `dailyTokens.total: -1 is too small`,
		`{"defaults": []}`:                                                `defaults: found a list: write an object`,
		`{"defaults": {"version": 2}}`:                                    `version 2 is newer`,
		"{\"defaults\": {\n\"ignroe\": []}}":                              `:2: under defaults: unknown key "ignroe": did you mean "ignore"?`,
		`{"defaults": {"mention": {"promptFile": "../x"}}}`:               `leaves the repository`,
		`{"models": ["a/b"], "defaults": {"defaults": {"model": "c/d"}}}`: `under defaults: defaults.model: the operator does not allow`,
	} {
		_, err := loadOperator(t, text)
		require.ErrorIs(t, err, reviewkit.ErrInvalid, text)
		require.ErrorContains(t, err, want)
	}
	_, err := config.LoadOperator(filepath.Join(t.TempDir(), "absent.json"))
	require.ErrorIs(t, err, reviewkit.ErrInvalid)
}

func FuzzLoadOperator(f *testing.F) {
	f.Add(`{"mode": "off", "models": ["*"], "ceilings": {"timeout": "1m"}, "defaults": ` + everyKey + `}`)
	f.Add(`{"defaults": {"reviewers": [{"name": "design", "enabled": false, "promptFile": "doubt.md"}]}}`)
	f.Fuzz(func(t *testing.T, text string) {
		operator, err := loadOperator(t, text)
		if err == nil {
			_, err = loadUnder(t, operator, files{config.Path: "{}"})
			require.NoError(t, err, "defaults that load are valid for a repository")
		}
	})
}

func TestARepositoryGlobCanBeForOneHost(t *testing.T) {
	operator := mustLoadOperator(t, `{"repositories": ["acme/*", "GitLab:web/*"]}`)
	assert.True(t, operator.OnHost("gitea").AllowsRepo("acme/sub/shop"))
	assert.True(t, operator.OnHost("gitlab").AllowsRepo("web/sub/shop"))
	assert.False(t, operator.OnHost("gitea").AllowsRepo("web/shop"))
	assert.False(t, operator.AllowsRepo("web/shop"))
	assert.False(t, mustLoadOperator(t, `{"repositories": ["gitlab:*"]}`).OnHost("github").AllowsRepo("acme/shop"))
}
