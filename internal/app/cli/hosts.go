package cli

import (
	"context"
	"errors"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
)

// codeHost is a kind of host, as the environment sets it up.
type codeHost struct {
	hosts.Host
	site hostkit.Site
	// siteErr says why the host has no address, and so cannot be used.
	siteErr error
	// setUp is set if the environment has its address or a credential.
	setUp bool
}

func (h codeHost) isGitHub() bool { return h.Key == hosts.GitHub }

// codeHosts returns every kind of host, GitHub first.
func (a *app) codeHosts() []codeHost {
	var all []codeHost
	for _, kind := range hosts.All() {
		h := codeHost{Host: kind, setUp: kind.HasCredential(a.variable) || kind.HasAddress(a.variable)}
		h.site, h.siteErr = kind.Site(a.variable)
		all = append(all, h)
	}
	// The runners of Gitea and Forgejo put their own server and token in GitHub's variables.
	gitHub := &all[0]
	onGiteaRunner := a.variable("GITEA_ACTIONS") == "true" || a.variable("FORGEJO_ACTIONS") == "true"
	isGiteas := slices.ContainsFunc(all, func(h codeHost) bool { return h.Key == hosts.Gitea && h.siteErr == nil && h.site == gitHub.site })
	if isGiteas || onGiteaRunner && gitHub.site.String() != "https://github.com" {
		gitHub.setUp = false
		gitHub.siteErr = reviewkit.Errorf(reviewkit.ErrInvalid, "GITHUB_SERVER_URL names a Gitea server, not GitHub: for that one, set GITEA_SERVER_URL and GITEA_TOKEN")
	}
	return all
}

func (a *app) codeHost(key string) codeHost {
	all := a.codeHosts()
	return all[slices.IndexFunc(all, func(h codeHost) bool { return h.Key == key })]
}

// path returns what follows the host in the address of a page or a git remote.
func (h codeHost) path(address string) (string, bool) {
	if h.siteErr != nil {
		return "", false
	}
	path, ok := h.site.Path(address)
	if u, err := url.Parse(h.site.String()); !ok && err == nil && h.isGitHub() {
		name := strings.TrimPrefix(u.Host, "www.")
		for _, other := range []string{name, "www." + name, "ssh." + name} {
			if site, err := hostkit.ParseSite(h.URLVariable, u.Scheme+"://"+other); err == nil && !ok {
				path, ok = site.Path(address)
			}
		}
	}
	return path, ok
}

// hostsAt returns the hosts that the address of a page or a git remote may be on. Of
// two with one name, that is the one whose own address is the longer match.
func (a *app) hostsAt(address string) (found []codeHost) {
	var shortest string
	for _, h := range a.codeHosts() {
		switch path, ok := h.path(address); {
		case !ok:
		case found == nil || len(path) < len(shortest):
			found, shortest = []codeHost{h}, path
		case len(path) == len(shortest):
			found = append(found, h)
		}
	}
	return found
}

// hostAt returns the one host that an address is on.
func (a *app) hostAt(address string) (codeHost, error) {
	found := a.hostsAt(address)
	if len(found) == 1 {
		return found[0], nil
	} else if len(found) > 1 {
		return codeHost{}, ambiguous(hostkit.QuoteAddress(address), found)
	}
	var (
		settings []string
		broken   error
	)
	for _, h := range a.codeHosts() {
		if settings = append(settings, h.URLVariable+" and "+h.TokenVariable); h.setUp {
			broken = errors.Join(broken, h.siteErr)
		}
	}
	return codeHost{}, errors.Join(reviewkit.Errorf(reviewkit.ErrInvalid, "%q is on no code host that is set up: set %s",
		hostkit.QuoteAddress(address), strings.Join(settings, ", or ")), broken)
}

func ambiguous(name string, candidates []codeHost) error {
	var places []string
	for _, h := range candidates {
		places = append(places, h.Traits.Name+" ("+h.URLVariable+")")
	}
	return reviewkit.Errorf(reviewkit.ErrInvalid, "%q could be on %s: give the URL of its page", name, strings.Join(places, " or "))
}

// hostOf returns the host of a repository or a pull request that is named by its URL,
// or as in owner/repo#7. Dir may be in a clone.
func (a *app) hostOf(ctx context.Context, name, dir string) (codeHost, error) {
	if strings.Contains(name, "://") {
		return a.hostAt(name)
	}
	// Outside a clone, or in one from elsewhere, these find nothing.
	_, remote, _ := remoteOfClone(ctx, dir)
	ofClone := a.hostsAt(remote)

	repo, _, _ := strings.Cut(strings.ToLower(strings.ReplaceAll(name, "!", "#")), "#")
	isRepo := func(path string) bool { return strings.TrimSuffix(strings.ToLower(path), ".git") == repo }
	namesClone := slices.ContainsFunc(ofClone, func(h codeHost) bool {
		path, _ := h.path(remote)
		return isRepo(path)
	})

	host, err := a.hostForName(ctx, name, ofClone, namesClone)
	if err != nil || host.isGitHub() || slices.ContainsFunc(ofClone, func(h codeHost) bool { return h.Key == host.Key }) {
		return host, err
	}
	// In a clone from an unknown host, a token with no address is likely that host's.
	mayBeClones := remote != "" && len(ofClone) == 0 && host.HasCredential(a.variable) && !host.HasAddress(a.variable)
	if !mayBeClones && !strings.HasSuffix(strings.TrimSuffix(strings.ToLower(remote), ".git"), repo) {
		return host, nil
	}
	// A name that means this clone's repository does not mean one on another host.
	return codeHost{}, reviewkit.Errorf(reviewkit.ErrInvalid, "this clone is from %q, which is not the %s that is set up: "+
		"set the address and the token of its host, or give a URL", hostkit.QuoteAddress(remote), host.Traits.Name)
}

func (a *app) hostForName(ctx context.Context, name string, ofClone []codeHost, namesClone bool) (codeHost, error) {
	gitHub, gitLab := a.codeHost(hosts.GitHub), a.codeHost(hosts.GitLab)
	others := slices.DeleteFunc(a.codeHosts(), func(h codeHost) bool { return h.isGitHub() || !h.setUp })
	hasGitHub := sync.OnceValue(func() bool { return gitHub.setUp || gitHub.siteErr == nil && a.loadSavedToken(ctx) == nil })
	switch {
	case strings.Contains(name, "!"), strings.Count(name, "/") > 1 && gitLab.setUp:
		return gitLab, nil
	case len(others) == 0, !namesClone && hasGitHub():
		return gitHub, nil
	case len(ofClone) > 1:
		return codeHost{}, ambiguous(hostkit.Quote(name), ofClone)
	case len(ofClone) == 1 && (ofClone[0].setUp || ofClone[0].isGitHub()):
		return ofClone[0], nil
	case hasGitHub():
		return gitHub, nil
	case len(others) == 1:
		return others[0], nil
	}
	return codeHost{}, ambiguous(hostkit.Quote(name), others)
}

// connect returns a client with the host's own credential. It makes no request, so any
// error is a usage error. The lack of a credential is [reviewkit.ErrUnauthorized].
func (a *app) connect(ctx context.Context, host codeHost, progress *progress) (hosts.Client, error) {
	opts := hosts.Options{Pacer: a.env.Pacer, Logger: slog.New(warnings{progress})}
	switch {
	case host.siteErr != nil:
		return nil, host.siteErr
	case host.HasCredential(a.variable):
	case host.isGitHub():
		if err := a.loadSavedToken(ctx); err != nil {
			return nil, err
		}
		opts.Token = a.savedToken
	default:
		return nil, reviewkit.Errorf(reviewkit.ErrUnauthorized, "no credential for %s: set %s", host.site, host.TokenVariable)
	}
	return host.Connect(a.variable, opts)
}
