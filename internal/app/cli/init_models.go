package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/setup"
	"github.com/reviewkit/reviewkit/llm"
)

// jobProvider names the variables that a job in CI needs for a provider, the one that
// shows it to be in use first. The job gets the optional ones if they are set here.
type jobProvider struct{ name, needed, optional string }

var jobProviders = []jobProvider{
	{"anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL ANTHROPIC_WORKSPACE_ID"},
	{"openai", "OPENAI_API_KEY", "OPENAI_BASE_URL OPENAI_ORGANIZATION REVIEWKIT_OPENAI_API"},
	{"gemini", "GEMINI_API_KEY", "GEMINI_BASE_URL"},
	{"openrouter", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"},
	{"azure", "AZURE_OPENAI_API_KEY AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_VERSION REVIEWKIT_OPENAI_API"},
	{"ollama", "OLLAMA_HOST", "OLLAMA_API_KEY"},
	{"bedrock", "AWS_BEARER_TOKEN_BEDROCK AWS_REGION", "ANTHROPIC_BEDROCK_BASE_URL"},
	{"vertex", "GOOGLE_OAUTH_ACCESS_TOKEN ANTHROPIC_VERTEX_PROJECT_ID", "CLOUD_ML_REGION ANTHROPIC_VERTEX_BASE_URL"},
}

// jobModels is what a job in CI needs to call the models of a configuration.
type jobModels struct {
	// usual is the default model, or "" if nothing chooses one.
	usual string
	// variables are names only. Their values never leave the environment.
	variables []string
	found     []render.Row
}

func (a *app) chooseModels(cfg config.Config, flag string) (m jobModels, err error) {
	if m.usual, err = a.usualModel(cfg, flag); err != nil {
		return m, err
	}
	cfg.Defaults.Model = m.usual
	agents, err := a.listAgents(cfg)
	if err != nil {
		return m, err
	}
	var lines []string
	for _, name := range agents.models {
		provider, _, _ := strings.Cut(strings.ToLower(name), "/")
		at := slices.IndexFunc(jobProviders, func(p jobProvider) bool { return p.name == provider })
		if at < 0 {
			return m, fmt.Errorf("init cannot set up a job for %s", name)
		}
		needed, optional := strings.Fields(jobProviders[at].needed), strings.Fields(jobProviders[at].optional+" REVIEWKIT_LLM_HEADERS")
		for _, variable := range slices.Concat(needed, optional) {
			if (slices.Contains(needed, variable) || a.isSet(variable)) && !slices.Contains(m.variables, variable) {
				m.variables = append(m.variables, variable)
			}
		}
		state := " is not set here)"
		if a.isSet(needed[0]) {
			state = " is set)"
		}
		lines = append(lines, name+" ("+needed[0]+state)
	}
	if len(lines) == 0 {
		m.variables = []string{jobProviders[0].needed}
	}
	m.found = listRows("Model", lines, "none, since no provider's key is set. The job will use Anthropic, unless you give --model")
	return m, nil
}

// usualModel follows a review's order, but refuses a flag that the config would overrule in CI.
func (a *app) usualModel(cfg config.Config, flag string) (string, error) {
	if flag != "" && cfg.Defaults.Model != "" && flag != cfg.Defaults.Model {
		return "", invalid("%s names the model %s, and init changes no file: edit it, or leave out --model", cfg.Source, cfg.Defaults.Model)
	}
	if name := strings.TrimSpace(cmp.Or(flag, cfg.Defaults.Model, a.variable("REVIEWKIT_MODEL"))); name != "" {
		return name, setup.CheckModelName(name)
	}
	model, err := setup.EnvModels(a.env.Getenv)("")
	if err == nil {
		return llm.NameOf(model), nil
	}
	for _, provider := range jobProviders {
		if variable := strings.Fields(provider.needed)[0]; a.isSet(variable) {
			return "", invalid("%s is set, but gives no model to use: name one, as in --model %s/NAME", variable, provider.name)
		}
	}
	return "", nil
}
