package langchain

import (
	"net"
	"net/url"
	"regexp"
	"strings"

	"github.com/reviewkit/reviewkit"
)

const (
	providerAnthropic = "anthropic"
	providerOpenAI    = "openai"
	providerAzure     = "azure"
	providerOllama    = "ollama"
)

type provider struct {
	name    string
	keyVar  string
	urlVar  string
	baseURL string
	// model is chosen when the provider's key is set and no model is named.
	model string
}

// providers are in order of preference.
func providers() []provider {
	return []provider{
		{providerAnthropic, "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "https://api.anthropic.com/v1", "claude-sonnet-5-5"},
		{providerOpenAI, "OPENAI_API_KEY", "OPENAI_BASE_URL", "https://api.openai.com/v1", "gpt-6-sol"},
		{"gemini", "GEMINI_API_KEY", "GEMINI_BASE_URL", "https://generativelanguage.googleapis.com/v1beta/openai", "gemini-3.8-flash"},
		{"openrouter", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL", "https://openrouter.ai/api/v1", "anthropic/claude-sonnet-5.5"},
		{providerAzure, "AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT", "", ""},
		{providerOllama, "OLLAMA_API_KEY", "OLLAMA_HOST", "http://127.0.0.1:" + ollamaPort + "/v1", ""},
	}
}

const ollamaPort = "11434"

func defaultName(getenv func(string) string) (string, error) {
	var keyVars []string
	for _, p := range providers() {
		if p.model == "" {
			continue
		}
		if getenv(p.keyVar) != "" {
			return p.name + "/" + p.model, nil
		}
		keyVars = append(keyVars, p.keyVar)
	}
	return "", reviewkit.Errorf(reviewkit.ErrInvalid,
		"no model is set up: set one of %s, or name a model in %s, such as ollama/qwen3", strings.Join(keyVars, ", "), modelVar)
}

var (
	modelName = regexp.MustCompile(`^[^\s\p{C}]+$`)
	// A deployment's name becomes part of a URL's path.
	deploymentName = regexp.MustCompile(`^\w[\w.-]*$`)
)

func parseName(name string) (provider, string, error) {
	prefix, model, _ := strings.Cut(name, "/")
	var known []string
	for _, p := range providers() {
		known = append(known, p.name)
		if !strings.EqualFold(prefix, p.name) || !modelName.MatchString(model) {
			continue
		}
		if p.name == providerAzure && !deploymentName.MatchString(model) {
			return provider{}, "", reviewkit.Errorf(reviewkit.ErrInvalid,
				"%q is not the name of an Azure deployment: use letters, digits, dots, hyphens and underscores", model)
		}
		return p, model, nil
	}
	return provider{}, "", reviewkit.Errorf(reviewkit.ErrInvalid,
		"%q is not a model's name: write provider/model, where the provider is one of %s", name, strings.Join(known, ", "))
}

// parseBaseURL completes a base URL as people write it. Its errors leave the
// URL out, since a wrong one may hold a secret.
func (p provider) parseBaseURL(raw string) (*url.URL, error) {
	bareHost := p.name == providerOllama && !strings.Contains(raw, "://")
	if bareHost {
		raw = "http://" + raw
	}
	base, err := url.Parse(raw)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "%s needs a base URL that starts with https:// or http://: set %s", p.name, p.urlVar)
	}
	if base.User != nil || strings.ContainsAny(raw, "?#") {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid,
			"the base URL (%s) cannot hold a password or a query: put credentials in %s or %s", p.urlVar, p.keyVar, headersVar)
	}
	if bareHost && base.Port() == "" {
		base.Host = net.JoinHostPort(base.Hostname(), ollamaPort)
	}
	base.Path = strings.TrimRight(base.Path, "/")
	versioned := p.name == providerAnthropic || p.name == providerOllama || p.name != providerAzure && base.Path == ""
	if versioned && !strings.HasSuffix(base.Path, "/v1") {
		base.Path += "/v1"
	}
	return base, nil
}
