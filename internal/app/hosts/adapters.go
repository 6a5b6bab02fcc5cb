package hosts

import (
	"cmp"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/hosts/gitea"
	"github.com/reviewkit/reviewkit/hosts/gitlab"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

func read(getenv func(string) string, name string) string { return strings.TrimSpace(getenv(name)) }

// asClient keeps a nil pointer out of the interface.
func asClient(client Client, err error) (Client, error) {
	if err != nil {
		return nil, err
	}
	return client, nil
}

func gitHubHost() Host {
	return Host{ //nolint:gosec // These are the names of variables.
		Key: GitHub, Traits: reviewkit.TraitsOf(nil),
		URLVariable: "GITHUB_SERVER_URL", TokenVariable: "GITHUB_TOKEN", SecretVariable: "GITHUB_WEBHOOK_SECRET",
		otherCredentials: []string{"GH_TOKEN", "GITHUB_APP_ID", "GITHUB_APP_PRIVATE_KEY", "GITHUB_APP_PRIVATE_KEY_FILE"},
		ReadWebhook:      ghclient.ReadWebhook, ParseWebhook: ghclient.ParseWebhook,
		Site: func(getenv func(string) string) (hostkit.Site, error) {
			at := ghclient.Options{
				APIURL: read(getenv, "GITHUB_API_URL"), GraphQLURL: read(getenv, "GITHUB_GRAPHQL_URL"), WebURL: read(getenv, "GITHUB_SERVER_URL"),
			}
			name, err := at.Host()
			if err != nil {
				return hostkit.Site{}, err
			}
			return hostkit.ParseSite("GITHUB_SERVER_URL", cmp.Or(at.WebURL, "https://"+name))
		},
		Connect: func(getenv func(string) string, o Options) (Client, error) {
			opts, err := ghclient.OptionsFromEnv(getenv)
			if err != nil {
				return nil, err
			}
			opts.Token, opts.HTTPClient, opts.MaxWait, opts.Pacer, opts.Logger = cmp.Or(o.Token, opts.Token), o.HTTPClient, o.MaxWait, o.Pacer, o.Logger
			return asClient(ghclient.New(opts))
		},
	}
}

func giteaHost() Host {
	return Host{ //nolint:gosec // These are the names of variables.
		Key: Gitea, Traits: reviewkit.TraitsOf(&gitea.Client{}),
		URLVariable: "GITEA_SERVER_URL", TokenVariable: "GITEA_TOKEN", SecretVariable: "GITEA_WEBHOOK_SECRET",
		eventHeaders: []string{"X-Gitea-Event", "X-Gitea-Event-Type", "X-Forgejo-Event", "X-Forgejo-Event-Type"},
		ReadWebhook:  gitea.ReadWebhook, ParseWebhook: gitea.ParseWebhook,
		Site: func(getenv func(string) string) (hostkit.Site, error) {
			return hostkit.ParseSite("GITEA_SERVER_URL", getenv("GITEA_SERVER_URL"))
		},
		Connect: func(getenv func(string) string, o Options) (Client, error) {
			opts, err := gitea.OptionsFromEnv(getenv)
			if err != nil {
				return nil, err
			}
			opts.Token, opts.HTTPClient, opts.MaxWait, opts.Pacer, opts.Logger = cmp.Or(o.Token, opts.Token), o.HTTPClient, o.MaxWait, o.Pacer, o.Logger
			return asClient(gitea.New(opts))
		},
	}
}

func gitLabHost() Host {
	return Host{ //nolint:gosec // These are the names of variables.
		Key: GitLab, Traits: reviewkit.TraitsOf(&gitlab.Client{}), NestedNames: true,
		URLVariable: "GITLAB_SERVER_URL", TokenVariable: "GITLAB_TOKEN", SecretVariable: "GITLAB_WEBHOOK_SECRET",
		eventHeaders: []string{"X-Gitlab-Event"},
		ReadWebhook:  gitlab.ReadWebhook, ParseWebhook: gitlab.ParseWebhook,
		Site: func(getenv func(string) string) (hostkit.Site, error) {
			opts, err := gitlab.OptionsFromEnv(getenv)
			if err != nil {
				return hostkit.Site{}, err
			}
			return hostkit.ParseSite("GITLAB_SERVER_URL", cmp.Or(opts.ServerURL, "https://gitlab.com"))
		},
		Connect: func(getenv func(string) string, o Options) (Client, error) {
			opts, err := gitlab.OptionsFromEnv(getenv)
			if err != nil {
				return nil, err
			}
			opts.Token, opts.HTTPClient, opts.MaxWait, opts.Pacer, opts.Logger = cmp.Or(o.Token, opts.Token), o.HTTPClient, o.MaxWait, o.Pacer, o.Logger
			return asClient(gitlab.New(opts))
		},
	}
}
