// Package gitlab adapts GitLab: a [Client] is a [reviewkit.Forge] and a [reviewkit.FixHost].
// No text that it sends runs a quick action, and it never returns an internal note.
//
// It is tested on package gitlabtest alone, and has never met a live GitLab.
package gitlab

import (
	"cmp"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	gl "gitlab.com/gitlab-org/api/client-go/v3"
	"golang.org/x/time/rate"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

const (
	defaultServerURL = "https://gitlab.com"
	urlSetting       = "GITLAB_SERVER_URL"
	signInAdvice     = "set GITLAB_TOKEN to a current access token with the api scope (CI_JOB_TOKEN cannot post)"
	maxKnownUsers    = 4096
)

// Options configure a [Client]. Only Token is required.
type Options struct {
	// ServerURL is the address of GitLab's pages. Empty means https://gitlab.com.
	ServerURL string
	// Token is a personal, project or group access token with the api scope.
	Token string
	// The rest are as in [hostkit.TransportOptions], except that a nil Pacer keeps to
	// the usual limit on notes: 60 a minute on GitLab.com, and 300 elsewhere.
	HTTPClient       *http.Client
	Timeout, MaxWait time.Duration
	Pacer            hostkit.Pacer
	Clock            reviewkit.Clock
	Logger           *slog.Logger
}

// OptionsFromEnv reads GITLAB_TOKEN and GITLAB_SERVER_URL with getenv, or if that is nil, [os.Getenv].
// A missing token is no error here. Without that address, it takes glab's or GitLab CI's, whose
// token would otherwise go to gitlab.com. With none, ServerURL is empty.
func OptionsFromEnv(getenv func(string) string) (Options, error) {
	if getenv == nil {
		getenv = os.Getenv
	}
	token := strings.TrimSpace(getenv("GITLAB_TOKEN"))
	for _, name := range []string{urlSetting, "GITLAB_HOST", "GITLAB_URI", "GL_HOST", "CI_SERVER_URL"} {
		if address := strings.TrimSpace(getenv(name)); address != "" {
			if name != urlSetting && !strings.Contains(address, "://") {
				address = "https://" + address
			}
			site, err := hostkit.ParseSite(name, address)
			return Options{ServerURL: site.String(), Token: token}, err
		}
	}
	return Options{Token: token}, nil
}

// Client talks to one GitLab as one account. It is safe for concurrent use.
type Client struct {
	api   *gl.Client
	site  hostkit.Site
	token string
	clock reviewkit.Clock
	self  atomic.Pointer[gl.User]
	// bots says by a user's ID whether it is a bot.
	bots *lru.Cache[int64, bool]
}

// New checks the options and returns a client. It makes no request.
func New(opts Options) (*Client, error) {
	site, err := hostkit.ParseSite(urlSetting, cmp.Or(opts.ServerURL, defaultServerURL))
	if err != nil {
		return nil, err
	}
	if opts.Token == "" || strings.ContainsFunc(opts.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, reviewkit.Errorf(reviewkit.ErrUnauthorized, "there is no usable token for GitLab; %s", signInAdvice)
	}
	c := &Client{site: site, token: opts.Token, clock: cmp.Or[reviewkit.Clock](opts.Clock, reviewkit.SystemClock{})}
	c.bots, _ = lru.New[int64, bool](maxKnownUsers) // It fails only for a size below 1.
	interval := time.Minute / 300
	if site.String() == defaultServerURL {
		interval = time.Minute / 60
	}
	base, err := hostkit.NewTransport(hostkit.TransportOptions{
		Host: "GitLab", URLSetting: urlSetting, Routes: routes, HTTPClient: opts.HTTPClient, Timeout: opts.Timeout, MaxWait: opts.MaxWait,
		Pacer: cmp.Or(opts.Pacer, hostkit.NewPacer(interval, c.clock)), Clock: c.clock, Logger: opts.Logger,
	})
	if err != nil {
		return nil, err
	}
	c.api, err = gl.NewClient(opts.Token, gl.WithBaseURL(site.String()+"/api/v4"), gl.WithHTTPClient(&http.Client{Transport: transport{base, c.clock}}),
		gl.WithoutRetries(), gl.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)), gl.WithDetailedNotFoundErrors(), gl.WithNilOptionsOmitted())
	return c, err
}

// Traits implements [reviewkit.TraitsReporter]. The client may be nil.
func (*Client) Traits() reviewkit.Traits {
	return reviewkit.Traits{
		Name: "GitLab", MovesThreads: true, PartialReviews: true, NoBotFlag: true, SeparateNumbers: true, Suggestions: reviewkit.SuggestionsWithOffsets,
		PullRequestNoun: "merge request", PullRequestSign: "!",
		ConfigPaths: []string{".gitlab/pr-review.json", ".github/pr-review.json"},
		CIPaths:     []string{".gitlab-ci.yml", ".gitlab-ci", ".gitlab/ci"},
	}
}
