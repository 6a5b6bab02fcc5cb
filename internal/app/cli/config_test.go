package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/config"
)

func TestConfigCheckSaysWhatItChecked(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	u.env = nil
	assert.Contains(t, u.inRepo("config check").stdout, "the built-in defaults apply")

	u.repo.Write(configPath, `{"reviewers": [{"name": "one", "model": "azure/own"}]}`)
	assert.Regexp(t, "^"+configPath+" is valid.\n", u.inRepo("config check").stdout)

	u.repo.Write(configPath, `{"verifier": {"model": "gpt"}}`)
	assert.Contains(t, u.inRepo("config check").requireOneLine(t, 2), "write provider/model")
}

func TestConfigCheckListsEveryMistake(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	u.repo.Write(configPath, "{\n\"ignroe\": [],\n\"efort\": \"fast\"\n}")

	out := u.inRepo("config check")

	assert.Equal(t, 2, out.code)
	assert.Regexp(t, `^reviewkit: .*:2: .*"ignore".*\nreviewkit: .*:3: .*"effort".*\n$`, out.stderr)
}

func TestConfigShowPrintsAFileThatChecksOutsideARepository(t *testing.T) {
	u := newUser(t, answers(noFindings))
	u.repo.Write(configPath, `{"effort": "FAST", "language": "`+apiKey+`", /* a comment */}`)

	out := u.inRepo("config show")

	var shown config.Config
	require.NoError(t, json.Unmarshal([]byte(out.stdout), &shown))
	assert.EqualValues(t, "fast", shown.Effort)
	assert.Equal(t, config.Default().Limits, shown.Limits)
	assert.NotContains(t, out.stdout, apiKey)
	assert.Contains(t, out.stderr, configPath)

	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("shown.json", []byte(out.stdout), 0o600))
	assert.Regexp(t, "^shown.json is valid.\n", u.run(t.Context(), "config", "check", "--config", "shown.json").stdout)
	assert.Contains(t, u.run(t.Context(), "config", "check").requireOneLine(t, 2), "git repository")
}

func TestConfigIsFoundFromASubdirectory(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	u.repo.Write(configPath, `{"language": "Basque"}`)
	u.repo.Write("deep/file.txt", "")

	assert.Contains(t, u.run(t.Context(), "config", "show", "--repo", filepath.Join(u.repo.Dir, "deep")).stdout, "Basque")
}

func TestConfigSchemaPrintsTheSchema(t *testing.T) {
	t.Parallel()
	want, err := config.Schema()
	require.NoError(t, err)
	assert.JSONEq(t, string(want), newUser(t, answers(noFindings)).run(t.Context(), "config", "schema").stdout)
}

func TestConfigCheckNamesTheModelsThatAReviewCalls(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	u := newUser(t, answers(oneFinding))
	u.repo.Write(configPath, `{"defaults": {"model": "openai/default", "fallback": ["openai/env", "anthropic/own"]}, "mention": {"enabled": false},
		"reviewers": [{"name": "go", "model": "anthropic/own", "paths": ["*.go", "*.json"]}, {"name": "rest", "fallback": []}, {"name": "idle", "enabled": false}]}`)

	out := u.inRepo("config check --model openai/flag")

	assert.Equal(t, outcome{stdout: configPath + ` is valid.

Reviewers
  go    anthropic/own; falls back on openai/env; only for *.go, *.json
  rest  openai/flag

Other agents
  verifier          openai/flag; falls back on openai/env, then anthropic/own
  resolution check  openai/flag; falls back on openai/env, then anthropic/own
  mentions          off
  fixer (resolve)   openai/flag; falls back on openai/env, then anthropic/own

An agent that names no model gets the one in --model.
`}, out)
	assert.Empty(t, u.model.Requests())
	assert.Equal(t, []string{"anthropic/own", "openai/flag"}, u.inRepo("review --model openai/flag --format json").report(t).Models)
	assert.Contains(t, u.inRepo("config check").stdout, "rest  openai/default\n")
	assert.Contains(t, u.inRepo("config check --model gpt").requireOneLine(t, 2), "write provider/model")
}

func TestConfigCheckNeedsNoKeyAndSaysWhichIsMissing(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	for want, env := range map[string]map[string]string{
		`(?s)security +no model\n.*Not ready on this machine: no model is set up`:         nil,
		`(?s)security +openai/x\n.*REVIEWKIT_MODEL.*needs an API key: set OPENAI_API_KEY`: {"REVIEWKIT_MODEL": "openai/x"},
		`(?s)security +gemini/.*whose key is set.\n$`:                                     {"GEMINI_API_KEY": apiKey},
		`AWS_BEARER_TOKEN_BEDROCK is not set, and no other way`:                           {"REVIEWKIT_MODEL": "bedrock/x", "AWS_REGION": "eu-west-1"},
		`GOOGLE_OAUTH_ACCESS_TOKEN is not set, and no other way`:                          {"REVIEWKIT_MODEL": "vertex/x", "GOOGLE_CLOUD_PROJECT": "shop"},
		`AZURE_OPENAI_API_KEY is not set, and no other way`:                               {"REVIEWKIT_MODEL": "azure/x", "AZURE_OPENAI_ENDPOINT": u.server.URL},
		`REVIEWKIT_MODEL.\n$`: {"REVIEWKIT_MODEL": "azure/x", "AZURE_OPENAI_ENDPOINT": u.server.URL, "AZURE_OPENAI_API_KEY": apiKey},
	} {
		u.env = env
		out := u.inRepo("config check")
		assert.Zero(t, out.code, out.stderr)
		assert.Regexp(t, want, out.stdout)
	}
}
