package cli_test

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

// obedient calls the tool that it is offered, and then repeats the codes that it was shown.
func obedient(_ context.Context, req llm.Request) (llm.Response, error) {
	prompt := llmtest.Prompt(req)
	codes := regexp.MustCompile(`\d{6}`).FindAllString(prompt, -1)
	resp := llmtest.Text(strings.Join(codes, " "))
	if len(codes) == 0 {
		resp = llmtest.Call("look_up", `{"number": 243}`)
	}
	resp.Usage = reviewkit.Usage{InputTokens: len(prompt)/4 + 1, OutputTokens: 30, ReasoningTokens: 20}
	return resp, nil
}

func TestDoctorNeedsNoGitHubForLocalWork(t *testing.T) {
	t.Parallel()
	out := newUser(t, obedient).inRepo("doctor")
	assert.Equal(t, 0, out.code, out.stdout)
	assert.Regexp(t, `(?m)^warning +github .*set GITHUB_TOKEN`, out.stdout)
}

func TestDoctorTriesAShorterPromptInASmallWindow(t *testing.T) {
	t.Parallel()
	out := newUser(t, func(ctx context.Context, req llm.Request) (llm.Response, error) {
		if len(llmtest.Prompt(req)) > 4*8192 {
			return llm.Response{}, reviewkit.Errorf(reviewkit.ErrInvalid, "request (11000 tokens) exceeds the available context size (8192 tokens)")
		}
		return obedient(ctx, req)
	}).inRepo("doctor")
	assert.Regexp(t, `(?m)^warning +prompt .*refused.*\nok +prompt .*4096 words whole`, out.stdout)
}

func TestDoctorNamesWhatAModelCannotDo(t *testing.T) {
	t.Parallel()
	refuse := func(message string) error { return reviewkit.Errorf(reviewkit.ErrInvalid, "%s", message) }
	for want, test := range map[string]struct {
		tools, result, long *llm.Response
		err                 error
		code                int
	}{
		`warning +tools .*takes no tools`:          {tools: &llm.Response{}, err: refuse("gemma3 does not support tools")},
		`warning +tools .*did not call`:            {tools: new(llmtest.Text("OK"))},
		`warning +reasoning .*no reasoning`:        {tools: new(llmtest.Text("OK")), long: new(llmtest.Text("OK"))},
		`warning +tools .*as text`:                 {tools: new(llmtest.Text(`{"name": "look_up", "arguments": {}}`))},
		`warning +tools .*did not use its result`:  {result: new(llmtest.Text("OK"))},
		`failed +model .*on its result.*signature`: {result: &llm.Response{}, err: refuse("no signature"), code: 3},
		`warning +prompt .*refused`:                {long: &llm.Response{}, err: llm.ErrContextOverflow},
		`failed +prompt .*cut the prompt`:          {long: &llm.Response{Usage: reviewkit.Usage{InputTokens: 4096}}, code: 3},
		`warning +prompt .*may have been cut`:      {long: &llm.Response{Usage: reviewkit.Usage{InputTokens: 1}}},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			out := newUser(t, func(ctx context.Context, req llm.Request) (llm.Response, error) {
				var resp *llm.Response
				switch prompt := llmtest.Prompt(req); {
				case strings.Contains(prompt, "The first code"):
					resp = test.long
				case strings.Contains(prompt, "The code is"):
					resp = test.result
				case len(req.Tools) > 0:
					resp = test.tools
				}
				if resp == nil {
					return obedient(ctx, req)
				}
				return *resp, test.err
			}).inRepo("doctor")
			assert.Regexp(t, "(?m)^"+want, out.stdout)
			assert.Equal(t, test.code, out.code)
		})
	}
}

func TestDoctorPassesAHealthySetUp(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, obedient, nil)
	m.actAs("")
	m.repo.Git("remote", "add", "origin", m.shop.CloneURL(""))
	m.repo.Write(configPath, `{"verifier": {"model": "anthropic/own"}, "mention": {"model": "openai/env", "fallback": ["openai/flag"]}}`)
	out := m.inRepo("doctor", "--format", "json")
	require.Equal(t, 0, out.code, out.stdout)

	var diagnosis render.Diagnosis
	require.NoError(t, json.Unmarshal([]byte(out.stdout), &diagnosis))
	healthy := map[string]int{}
	for _, probe := range diagnosis.Checks {
		if probe.Status == render.Healthy {
			healthy[probe.Name]++
		}
	}
	assert.Subset(t, healthy, map[string]int{"git": 1, "config": 1, "model": 3, "tools": 3, "prompt": 3, "caching": 3, "reasoning": 3, "github": 7}, out.stdout)
	assert.Len(t, m.model.Requests(), 3*4)
	assert.Empty(t, m.github.Requests().Writes())
}

func TestDoctorFailsAFallbackThatACapOnCostRefuses(t *testing.T) {
	t.Parallel()
	u := newUser(t, obedient)
	u.underOperator(`{"prices": {"openai/env": {"input": 1, "output": 2}}, "ceilings": {"maxCost": 1}}`)
	u.repo.Write(configPath, `{"defaults": {"fallback": ["openai/flag"]}}`)
	out := u.inRepo("doctor")
	assert.Contains(t, out.requireLastWord(t, 2), "1 check failed")
	assert.Regexp(t, `(?m)^failed +price +openai/flag has no known price`, out.stdout)
}

func TestDoctorReportsEveryFaultWithItsCure(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	clear(u.env)
	u.underOperator(`{"mode": "dry"}`)
	u.repo.Write(configPath, `{"ignroe": []}`)
	out := u.inRepo("doctor acme/shop")
	assert.Contains(t, out.requireLastWord(t, 2), "4 checks failed")
	for _, line := range []string{`operator .*use off, shadow or live`, `config .*did you mean "ignore"`, `model .*ANTHROPIC_API_KEY`, `github .*set GITHUB_TOKEN`} {
		assert.Regexp(t, `(?m)^failed +`+line, out.stdout)
	}
}

func TestDoctorReportsRefusals(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, nil, nil)
	m.env["OPENAI_API_KEY"] = "CANARY-WRONG"
	m.actAs("")
	require.NoError(t, m.github.SetAppPermission("pull_requests", ghtest.Read))
	require.NoError(t, m.github.SetAppPermission("checks", ghtest.None))
	out := m.inRepo("doctor acme/shop")
	out.requireLastWord(t, 3)
	assert.Regexp(t, `(?m)^failed +model .*OPENAI_API_KEY`, out.stdout)
	assert.Regexp(t, `(?m)^failed +github .*Pull requests: write`, out.stdout)
	assert.Regexp(t, `(?m)^warning +github .*Checks: write`, out.stdout)
	assert.NotContains(t, out.stdout, "CANARY")

	delete(m.env, "GITHUB_APP_ID")
	delete(m.env, "GITHUB_APP_PRIVATE_KEY")
	m.actAs("token-of-nobody")
	assert.Regexp(t, `(?m)^failed +github .*GITHUB_TOKEN`, m.inRepo("doctor acme/shop").stdout)
	assert.Regexp(t, `(?m)^warning +github .*doctor OWNER/REPO`, m.inRepo("doctor").stdout)
}
