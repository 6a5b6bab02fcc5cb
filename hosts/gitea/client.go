// Package gitea adapts Gitea and Forgejo. A [Client] is a [reviewkit.Forge] and a
// [reviewkit.FixHost], and [ReadWebhook] reads their deliveries. It is tested on Gitea 1.25.
// Forgejo, and the routes of newer versions that resolve a thread and reply to one, are untried.
package gitea

import (
	"cmp"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

const urlSetting = "GITEA_SERVER_URL"

// Options configure a [Client]. ServerURL and Token are required.
type Options struct {
	// ServerURL is the address of the server's pages, such as "https://git.example.com".
	ServerURL string
	// Token needs the scopes write:repository, write:issue and read:user.
	Token string

	// HTTPClient sends the requests. Its redirect policy is not used.
	HTTPClient *http.Client
	// Timeout bounds each attempt at a request. Zero means 30 seconds.
	Timeout time.Duration
	// MaxWait bounds the time that one request waits for rate limits. Zero means
	// 65 minutes, and a negative value that a rate limit is an error at once.
	MaxWait time.Duration
	// Pacer spaces writes. With nil, they do not wait.
	Pacer hostkit.Pacer
	// Clock times the waits.
	Clock reviewkit.Clock
	// Logger gets each request at debug level, and each wait as a warning.
	Logger *slog.Logger
}

// OptionsFromEnv reads GITEA_SERVER_URL and GITEA_TOKEN with getenv, or if that is
// nil, [os.Getenv]. A missing one is no error here.
func OptionsFromEnv(getenv func(string) string) (Options, error) {
	if getenv == nil {
		getenv = os.Getenv
	}
	opts := Options{ServerURL: strings.TrimSpace(getenv(urlSetting)), Token: strings.TrimSpace(getenv("GITEA_TOKEN"))}
	if _, err := hostkit.ParseSite(urlSetting, opts.ServerURL); err != nil && opts.ServerURL != "" {
		return Options{}, err
	}
	return opts, nil
}

// Client is a server, seen through one token. It is safe for concurrent use.
// Share one, since it keeps an account's reviews from mixing.
type Client struct {
	site    hostkit.Site
	token   string
	api     *sdk.Client
	clock   reviewkit.Clock
	session atomic.Pointer[session]
	// drafts are chosen by a pull request's number. One is locked while a review is written,
	// since Gitea gathers all of an account's new comments in one draft.
	drafts [16]struct {
		sync.Mutex
		// lastReply names the operation of the last reply, which left no draft at repliedAt.
		lastReply string
		repliedAt time.Time
	}
}

// New checks the options and returns a client. It makes no request. With no
// token, the error is [reviewkit.ErrUnauthorized].
func New(opts Options) (*Client, error) {
	site, err := hostkit.ParseSite(urlSetting, opts.ServerURL)
	if err != nil {
		return nil, err
	}
	if opts.Token == "" || strings.ContainsFunc(opts.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, reviewkit.Errorf(reviewkit.ErrUnauthorized, "there is no usable token for Gitea; set GITEA_TOKEN to one from %s/user/settings/applications", site)
	}
	transport, err := hostkit.NewTransport(hostkit.TransportOptions{
		Host: "Gitea", URLSetting: urlSetting, Routes: routes,
		HTTPClient: opts.HTTPClient, Timeout: opts.Timeout, MaxWait: opts.MaxWait, Pacer: opts.Pacer, Clock: opts.Clock, Logger: opts.Logger,
	})
	if err != nil {
		return nil, err
	}
	c := &Client{site: site, token: opts.Token, clock: cmp.Or[reviewkit.Clock](opts.Clock, reviewkit.SystemClock{})}
	// The SDK's own checks of the version would take Forgejo's numbers for Gitea's.
	c.api, err = sdk.NewClient(site.String(), sdk.SetToken(opts.Token), sdk.SetGiteaVersion(""), sdk.SetHTTPClient(&http.Client{Transport: sender{transport}}))
	return c, err
}

// Traits implements [reviewkit.TraitsReporter], also on a nil client. Until a request
// has shown the server's version, it cannot resolve threads.
func (c *Client) Traits() reviewkit.Traits {
	return reviewkit.Traits{
		Name: "Gitea", CannotResolve: c == nil || !valueOf(c.session.Load()).resolves,
		RepliesApart: c == nil || !valueOf(c.session.Load()).replies,
		NoRanges:     true, PartialReviews: true, NoBotFlag: true, Suggestions: reviewkit.SuggestionsNone,
		ConfigPaths: []string{".gitea/pr-review.json", ".forgejo/pr-review.json", ".github/pr-review.json"},
		CIPaths:     []string{".gitea/workflows", ".gitea/actions", ".forgejo/workflows", ".forgejo/actions", ".github/workflows", ".github/actions"},
	}
}
