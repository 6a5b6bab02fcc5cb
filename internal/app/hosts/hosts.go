// Package hosts is the table of code hosts that the CLI and the server share.
package hosts

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot/assembly"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/hosts/gitlab"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
	"github.com/reviewkit/reviewkit/internal/app/setup"
)

// The keys of the hosts. They are stored with tasks, so they must not change.
const (
	GitHub = "github"
	Gitea  = "gitea"
	GitLab = "gitlab"
)

// Client is what the programs need of every adapter. [reviewkit.As] finds the rest.
type Client interface {
	reviewkit.Forge
	assembly.Remotes
	ParseRef(ref string) (reviewkit.Conversation, error)
	RepoOf(remoteURL string) (string, error)
	RepoByID(ctx context.Context, id int64) (string, error)
}

// Access calls a client's method of that name. GitHub's was released with a type of its own.
func Access(ctx context.Context, client Client, repo string) (report []hostkit.Access, _ error) {
	switch client := client.(type) {
	case interface {
		Access(ctx context.Context, repo string) ([]hostkit.Access, error)
	}:
		return client.Access(ctx, repo)
	case *ghclient.Client:
		own, err := client.Access(ctx, repo)
		for _, access := range own {
			report = append(report, hostkit.Access(access))
		}
		return report, err
	}
	return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "%T cannot report its permissions", client)
}

// Options are those of a client that the environment does not give. The zero value works.
type Options struct {
	// Token replaces the one in the environment.
	Token      string
	HTTPClient *http.Client
	MaxWait    time.Duration
	Pacer      hostkit.Pacer
	Logger     *slog.Logger
}

// Host is one kind of code host. None of its functions makes a request.
type Host struct {
	Key string
	// Traits has the host's name and its config paths, with no field left out.
	Traits reviewkit.Traits
	// NestedNames is set if a repository's name may have more than two parts.
	NestedNames bool
	// These name the variables with its address, its token and its webhook's secret.
	URLVariable, TokenVariable, SecretVariable string

	// Site returns the host's address in the environment, or else its public one. It
	// needs no credential. With neither address, the error is [reviewkit.ErrInvalid].
	Site func(getenv func(string) string) (hostkit.Site, error)
	// Connect returns a client for the address and the credential in the environment.
	Connect func(getenv func(string) string, opts Options) (Client, error)

	ReadWebhook  func(r *http.Request, secret string) (reviewkit.Delivery, error)
	ParseWebhook func(event string, payload []byte) (reviewkit.Activity, error)

	// otherCredentials are the variables that can stand in for TokenVariable.
	otherCredentials []string
	// eventHeaders are sent by this host alone.
	eventHeaders []string
}

// All returns every host, GitHub first.
func All() []Host { return []Host{gitHubHost(), giteaHost(), gitLabHost()} }

// Find returns the host with a key.
func Find(key string) (Host, bool) {
	for _, host := range All() {
		if host.Key == key {
			return host, true
		}
	}
	return Host{}, false
}

// HasCredential reports whether the environment has any part of a credential for the host.
func (h Host) HasCredential(getenv func(string) string) bool {
	isSet := func(name string) bool { return read(getenv, name) != "" }
	return isSet(h.TokenVariable) || slices.ContainsFunc(h.otherCredentials, isSet)
}

// HasAddress reports whether the environment says where the host is, well or badly.
func (h Host) HasAddress(getenv func(string) string) bool {
	if h.Key == GitLab {
		opts, err := gitlab.OptionsFromEnv(getenv)
		return err != nil || opts.ServerURL != ""
	}
	return read(getenv, h.URLVariable) != ""
}

// SenderOf returns the key of the host that a delivery claims to be from. Gitea sends
// GitHub's headers too, so a delivery is GitHub's only if it is no other's.
func SenderOf(header http.Header) string {
	for _, host := range All() {
		if slices.ContainsFunc(host.eventHeaders, func(name string) bool { return header.Get(name) != "" }) {
			return host.Key
		}
	}
	return GitHub
}

// Secrets lists every secret in the environment, whichever host is in use.
func Secrets(getenv func(string) string) []string {
	return setup.Secrets(getenv, ghclient.SecretsFromEnv(getenv)...)
}
