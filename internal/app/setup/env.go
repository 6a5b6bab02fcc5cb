// Package setup reads the environment and picks the adapters that are the same
// on every code host: for the CLI, the server and any assembled bot alike.
package setup

import (
	"net/url"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/llm/langchain"
)

// OperatorVariable names the operator's file.
const OperatorVariable = "REVIEWKIT_OPERATOR_CONFIG"

// Operator returns given or, if that is nil, the file that the environment names, if any.
func Operator(getenv func(string) string, given *config.Operator) (config.Operator, error) {
	if given != nil {
		return *given, nil
	}
	if path := strings.TrimSpace(getenv(OperatorVariable)); path != "" {
		return config.LoadOperator(path)
	}
	return config.Operator{}, nil
}

// Secrets lists the values to keep out of all text: those in the environment,
// and own, such as a code host's credentials.
func Secrets(getenv func(string) string, own ...string) []string {
	secrets := slices.Concat(own, langchain.SecretsFromEnv(getenv))
	for _, name := range []string{
		"GITHUB_TOKEN", "GH_TOKEN", "GITHUB_WEBHOOK_SECRET", "GITEA_TOKEN", "GITEA_WEBHOOK_SECRET", "GITLAB_TOKEN", "GITLAB_WEBHOOK_SECRET",
		"REVIEWKIT_API_TOKEN", "SLACK_WEBHOOK_URL", "NOTION_TOKEN",
	} {
		secrets = append(secrets, strings.TrimSpace(getenv(name)))
	}
	// A SQLite file's path is no secret.
	if database := getenv("REVIEWKIT_DATABASE_URL"); strings.Contains(database, "://") {
		secrets = append(secrets, database)
	}
	for header := range strings.SplitSeq(getenv("OTEL_EXPORTER_OTLP_HEADERS")+","+getenv("OTEL_EXPORTER_OTLP_TRACES_HEADERS"), ",") {
		_, value, _ := strings.Cut(header, "=")
		decoded, _ := url.PathUnescape(value) // The exporter does not use a malformed one.
		// In "Bearer TOKEN", the token is a secret without the word before it too.
		for _, part := range slices.Compact([]string{decoded, decoded[strings.LastIndexByte(decoded, ' ')+1:]}) {
			// The name of a tenant or a project is no secret, and may well be in the code.
			if len(part) >= minTokenBytes {
				secrets = append(secrets, part)
			}
		}
	}
	return slices.DeleteFunc(secrets, func(secret string) bool { return strings.TrimSpace(secret) == "" })
}

const minTokenBytes = 20
