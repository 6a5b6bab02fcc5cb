// Package gitlab adapts GitLab: a [Client] is a [reviewkit.Forge] and a [reviewkit.FixHost].
//
// It was written from GitLab's documents and source, and tested on package gitlabtest.
// It has never met a live GitLab.
//
// No text that it sends runs a quick action: a line that could is indented or escaped.
// Internal notes are never returned.
package gitlab

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strconv"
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
	pageSize         = 100
	// maxPages ends a list whose next page never stops coming.
	maxPages      = 500
	maxKnownUsers = 4096
)

// Options configure a [Client]. Only Token is required.
type Options struct {
	// ServerURL is the address of GitLab's pages. Empty means https://gitlab.com.
	ServerURL string
	// Token is a personal, project or group access token with the api scope.
	Token string
	// The rest are as in [hostkit.TransportOptions], except that a nil Pacer keeps
	// writes a second apart: GitLab.com takes 60 notes a minute.
	HTTPClient       *http.Client
	Timeout, MaxWait time.Duration
	Pacer            hostkit.Pacer
	Clock            reviewkit.Clock
	Logger           *slog.Logger
}

// OptionsFromEnv reads GITLAB_SERVER_URL and GITLAB_TOKEN with getenv, or if that is nil,
// [os.Getenv]. A missing token is no error here.
func OptionsFromEnv(getenv func(string) string) (Options, error) {
	if getenv == nil {
		getenv = os.Getenv
	}
	site, err := hostkit.ParseSite(urlSetting, cmp.Or(strings.TrimSpace(getenv(urlSetting)), defaultServerURL))
	if err != nil {
		return Options{}, err
	}
	return Options{ServerURL: site.String(), Token: strings.TrimSpace(getenv("GITLAB_TOKEN"))}, nil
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

var _ interface {
	reviewkit.Forge
	reviewkit.FixHost
	reviewkit.TraitsReporter
	reviewkit.ActivityExpander
	reviewkit.DiscussionReader
	reviewkit.Linker
	reviewkit.Acknowledger
	reviewkit.DescriptionEditor
	reviewkit.RecentCommentReader
	reviewkit.LinkedIssueReader
	reviewkit.HistoryReader
	reviewkit.CheckReporter
	reviewkit.CILogReader
} = (*Client)(nil)

// New checks the options and returns a client. It makes no request.
func New(opts Options) (*Client, error) {
	site, err := hostkit.ParseSite(urlSetting, cmp.Or(opts.ServerURL, defaultServerURL))
	switch {
	case err != nil:
		return nil, err
	case opts.Token == "":
		return nil, reviewkit.Errorf(reviewkit.ErrUnauthorized, "there is no token for GitLab; %s", tokenAdvice)
	case strings.ContainsFunc(opts.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return nil, invalid("GITLAB_TOKEN has a space or a character that no token has; copy it again")
	}
	c := &Client{site: site, token: opts.Token, clock: cmp.Or[reviewkit.Clock](opts.Clock, reviewkit.SystemClock{})}
	c.bots, _ = lru.New[int64, bool](maxKnownUsers) // It fails only for a size below 1.
	base, err := hostkit.NewTransport(hostkit.TransportOptions{
		Host: "GitLab", URLSetting: urlSetting, Routes: routes, HTTPClient: opts.HTTPClient, Timeout: opts.Timeout, MaxWait: opts.MaxWait,
		Pacer: cmp.Or(opts.Pacer, hostkit.NewPacer(time.Second, c.clock)), Clock: c.clock, Logger: opts.Logger,
	})
	if err != nil {
		return nil, err
	}
	c.api, err = gl.NewClient(opts.Token, gl.WithBaseURL(site.String()+"/api/v4"), gl.WithHTTPClient(&http.Client{Transport: transport{base, c.clock}}),
		gl.WithoutRetries(), gl.WithCustomLimiter(rate.NewLimiter(rate.Inf, 0)), gl.WithDetailedNotFoundErrors(), gl.WithNilOptionsOmitted())
	if err != nil {
		return nil, invalid("cannot use %s: %w", urlSetting, err)
	}
	return c, nil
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

// routes name the spans of requests.
var routes = []string{
	"/api/v4/projects/{id}/merge_requests/{iid}/discussions", "/api/v4/projects/{id}/merge_requests/{iid}/{rest...}",
	"/api/v4/projects/{id}/merge_requests/{iid}", "/api/v4/projects/{id}/issues/{rest...}",
	"/api/v4/projects/{id}/repository/{rest...}", "/api/v4/projects/{rest...}", "/api/v4/{rest...}",
}

// transport adds GitLab's rate limit header, and a write's precondition, to hostkit's.
type transport struct {
	base  *hostkit.Transport
	clock reviewkit.Clock
}

// preconditionKey holds a [hostkit.Call.Precondition] in a request's context.
type preconditionKey struct{}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	call := hostkit.Call{Write: req.Method != http.MethodGet, Check: t.checkRateLimit}
	call.Precondition, _ = req.Context().Value(preconditionKey{}).(func() error)
	reply, err := t.base.Do(req, call)
	if err != nil {
		return nil, err
	}
	return reply.Response(req), nil
}

func (t transport) checkRateLimit(reply hostkit.Reply) error {
	reset, err := strconv.ParseInt(reply.Header.Get("RateLimit-Reset"), 10, 64)
	if reply.Status != http.StatusTooManyRequests || err != nil {
		return nil //nolint:nilerr // The transport has its own rule for a 429 with no time.
	}
	wait := max(time.Unix(reset, 0).Sub(t.clock.Now()), time.Second)
	return &reviewkit.Error{Kind: reviewkit.ErrRateLimited, Message: "GitLab's rate limit is reached", RetryAfter: wait}
}

const tokenAdvice = "set GITLAB_TOKEN to a current access token with the api scope (CI_JOB_TOKEN cannot post)"

// explain gives the error of one of the official client's calls its kind.
func explain(action string, resp *gl.Response, err error) error {
	if resp == nil {
		return hostkit.Explain(action, nil, err)
	}
	if refusal, ok := errors.AsType[*gl.ErrorResponse](err); ok {
		err = errors.New(strings.TrimSuffix(strings.TrimPrefix(refusal.Message, "{message: "), "}"))
	}
	err = hostkit.Explain(action, resp.Response, err)
	if failure, ok := errors.AsType[*reviewkit.Error](err); ok {
		switch resp.StatusCode {
		case http.StatusUnauthorized:
			failure.Message += "; " + tokenAdvice
		case http.StatusForbidden:
			failure.Message += "; give the token the api scope, and its account the Developer role"
		case http.StatusMethodNotAllowed:
			failure.Message += "; if the project has moved, use its new name"
		}
	}
	return err
}

// A result is what one of the official client's calls returned.
type result[T any] struct {
	value *T
	resp  *gl.Response
	err   error
}

func got[T any](value *T, resp *gl.Response, err error) result[T] { return result[T]{value, resp, err} }

// to returns the value, or an error that starts "cannot ACTION".
func (r result[T]) to(action string) (*T, error) {
	if r.err == nil && r.value == nil {
		r.err = errors.New("it is null")
	}
	return r.value, explain(action, r.resp, r.err)
}

// A lister asks for one page of a list. The option holds the context and the page.
type lister[T any] func(options ...gl.RequestOptionFunc) ([]*T, *gl.Response, error)

var fullPage = gl.ListOptions{PerPage: pageSize}

// all reads a list to its end.
func all[T any](ctx context.Context, action string, list lister[T]) ([]*T, error) {
	items, more, err := pages(ctx, action, maxPages, list)
	if more {
		return nil, reviewkit.Errorf(reviewkit.ErrTooLarge, "cannot %s: the list has over %d pages", action, maxPages)
	}
	return items, err
}

// pages reads a list's first pages. Only the query of a next page's link is used, so the
// token stays on its site.
func pages[T any](ctx context.Context, action string, limit int, list lister[T]) (items []*T, more bool, _ error) {
	var next gl.RequestOptionFunc
	for more = true; more && limit > 0; limit-- {
		page, resp, err := list(gl.WithContext(ctx), next)
		if err != nil {
			return nil, false, explain(action, resp, err)
		}
		items = append(items, slices.DeleteFunc(page, func(item *T) bool { return item == nil })...)
		next, more = gl.WithNext(resp)
	}
	return items, more, nil
}

func invalid(format string, args ...any) error {
	return reviewkit.Errorf(reviewkit.ErrInvalid, format, args...)
}

// refused is a failure that the adapter has worked out from the host's answers.
func refused(kind error, action, cause string) error {
	return &reviewkit.Error{Kind: kind, Message: "cannot " + action + ": " + cause, Service: reviewkit.ServiceHost}
}

func isMissing(err error) bool { return errors.Is(err, reviewkit.ErrNotFound) }

// says reports whether an error quotes these words of GitLab's.
func says(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }

func timeOf(t *time.Time) time.Time { return *cmp.Or(t, &time.Time{}) }
