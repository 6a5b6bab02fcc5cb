// Package gitea adapts Gitea and Forgejo. A [Client] is a [reviewkit.Forge] and a
// [reviewkit.FixHost], and [ReadWebhook] reads their deliveries.
//
// It is tested on Gitea 1.25. Forgejo, and the routes of newer versions that
// resolve a thread and reply to one, are untried. docs/gitea.md says how to set
// it up, and what the host cannot do.
package gitea

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	sdk "gitea.dev/sdk"
	lru "github.com/hashicorp/golang-lru/v2"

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
	// reviewing is held while a review is written, chosen by the pull request's number.
	// Gitea gathers an account's comments in one draft until then.
	reviewing [16]sync.Mutex
	// settled holds old replies by their review's ID, since each costs a request.
	settled *lru.Cache[int64, settledReply]
}

// A session is what the server says about itself and the token.
type session struct {
	userID int64
	// resolves and replies say whether it has those routes.
	resolves, replies bool
}

var _ interface {
	reviewkit.Forge
	reviewkit.FixHost
	reviewkit.CI
	reviewkit.TraitsReporter
	reviewkit.ActivityExpander
	reviewkit.CheckReporter
	reviewkit.Linker
	reviewkit.Acknowledger
	reviewkit.DescriptionEditor
	reviewkit.DiscussionReader
	reviewkit.RecentCommentReader
	reviewkit.LinkedIssueReader
	reviewkit.HistoryReader
} = (*Client)(nil)

// New checks the options and returns a client. It makes no request. With no
// token, the error is [reviewkit.ErrUnauthorized].
func New(opts Options) (*Client, error) {
	if opts.ServerURL == "" {
		return nil, invalid("Gitea's address is not set; set %s to it, as in https://git.example.com", urlSetting)
	}
	site, err := hostkit.ParseSite(urlSetting, opts.ServerURL)
	if err != nil {
		return nil, err
	}
	if opts.Token == "" || strings.ContainsFunc(opts.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, reviewkit.Errorf(reviewkit.ErrUnauthorized, "there is no usable token for Gitea; set GITEA_TOKEN to one from %s/user/settings/applications", site)
	}
	transport, err := hostkit.NewTransport(hostkit.TransportOptions{
		Host: "Gitea", URLSetting: urlSetting, Routes: routesOf(site),
		HTTPClient: opts.HTTPClient, Timeout: opts.Timeout, MaxWait: opts.MaxWait, Pacer: opts.Pacer, Clock: opts.Clock, Logger: opts.Logger,
	})
	if err != nil {
		return nil, err
	}
	c := &Client{site: site, token: opts.Token, clock: cmp.Or[reviewkit.Clock](opts.Clock, reviewkit.SystemClock{})}
	c.settled, _ = lru.New[int64, settledReply](maxSettledReplies) // Only a size below 1 fails.
	// The SDK's own checks of the version would take Forgejo's numbers for Gitea's.
	c.api, err = sdk.NewClient(site.String(), sdk.SetToken(opts.Token), sdk.SetGiteaVersion(""),
		sdk.SetHTTPClient(&http.Client{Transport: sender{transport}}))
	return c, err
}

// Traits implements [reviewkit.TraitsReporter], also on a nil client. Until a request
// has shown the server's version, it cannot resolve threads.
func (c *Client) Traits() reviewkit.Traits {
	return reviewkit.Traits{
		Name:          "Gitea",
		CannotResolve: c == nil || c.session.Load() == nil || !c.session.Load().resolves,
		NoRanges:      true, PartialReviews: true, NoBotFlag: true, Suggestions: reviewkit.SuggestionsNone,
		ConfigPaths: []string{".gitea/pr-review.json", ".forgejo/pr-review.json", ".github/pr-review.json"},
		CIPaths: []string{
			".gitea/workflows", ".gitea/actions", ".forgejo/workflows", ".forgejo/actions", ".github/workflows", ".github/actions",
		},
	}
}

// Notifier returns [hostkit.NewProgressNotifier] on this client.
func (c *Client) Notifier() reviewkit.Notifier {
	return hostkit.NewProgressNotifier(c, hostkit.ProgressOptions{Clock: c.clock, Secrets: []string{c.token}})
}

// connect asks who the token is and which version the server has, until it has had an answer.
func (c *Client) connect(ctx context.Context) (*session, error) {
	if known := c.session.Load(); known != nil || ctx.Err() != nil {
		return known, ctx.Err()
	}
	user, resp, err := c.api.Users.GetMyUserInfo(ctx)
	if err != nil {
		return nil, explain("look up the account of GITEA_TOKEN on "+c.site.String(), resp, err)
	}
	version, resp, err := c.api.Meta.ServerVersion(ctx)
	if err != nil {
		return nil, explain("read Gitea's version", resp, err)
	}
	found := &session{userID: user.ID, resolves: atLeast(version, 1, 26), replies: atLeast(version, 1, 27, 3)}
	c.session.Store(found)
	return found, nil
}

// atLeast compares Gitea's versions. Forgejo's, as in "13.0.1+gitea-1.22.0", ends with
// the one whose API it has.
func atLeast(version string, least ...int) bool {
	if _, compatible, ok := strings.Cut(version, "gitea-"); ok {
		version = compatible
	}
	var numbers []int
	for part := range strings.FieldsFuncSeq(version, func(r rune) bool { return strings.ContainsRune(".+-", r) }) {
		number, _ := strconv.Atoi(part)
		numbers = append(numbers, number)
	}
	return slices.Compare(numbers, least) >= 0
}
