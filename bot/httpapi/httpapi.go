// Package httpapi serves a queue of tasks over HTTP: a webhook that fills it,
// a JSON API with server-sent events, and a page for people.
//
// [New] returns all of that as one handler, and [NewWebhook] the webhook alone.
// The package knows no code host and no database: it is given a [Tasks], such
// as that of package tasks, and a function that reads a delivery.
package httpapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"log/slog"
	"net/http"
	"path"
	"strings"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

const (
	defaultPollInterval  = 500 * time.Millisecond
	defaultClientTimeout = 30 * time.Second
	pingTimeout          = 3 * time.Second
)

// Inbox stores deliveries. An implementation is safe for concurrent use.
type Inbox interface {
	// Deliver returns nil only once the activity is safely stored, since the host
	// does not retry on its own. It has eight seconds. An ID may come twice.
	Deliver(ctx context.Context, delivery reviewkit.Delivery) error
}

// InboxFunc makes an [Inbox] of a function.
type InboxFunc func(ctx context.Context, delivery reviewkit.Delivery) error

// Deliver calls f.
func (f InboxFunc) Deliver(ctx context.Context, delivery reviewkit.Delivery) error {
	return f(ctx, delivery)
}

// Tasks is a queue. Its errors have the kinds of package reviewkit, which
// decide the status of a reply. It must be safe for concurrent use.
type Tasks interface {
	Inbox
	// Create queues a task, which the handler has authorised.
	Create(ctx context.Context, req bot.TaskRequest) (bot.Task, error)
	// Get returns a task with its result, or [reviewkit.ErrNotFound].
	Get(ctx context.Context, id string) (bot.Task, error)
	// List returns a page of tasks, newest first, without their results.
	List(ctx context.Context, query bot.TaskQuery) (bot.TaskPage, error)
	// Cancel ends a task. One that has already ended is [reviewkit.ErrConflict].
	Cancel(ctx context.Context, id string) (bot.Task, error)
	// Updates returns a task's steps with a revision above after, oldest first.
	Updates(ctx context.Context, id string, after int64) ([]bot.TaskUpdate, error)
	// Usage returns what was spent on the day of since and later.
	Usage(ctx context.Context, since time.Time) ([]bot.DailyUsage, error)
	// Ping reports whether the queue's storage works.
	Ping(ctx context.Context) error
}

// Options configure a handler. It needs ReadWebhook and WebhookSecret, or else Hosts.
type Options struct {
	// ReadWebhook authenticates and parses a delivery, and bounds its size, as that
	// of package ghclient does. [reviewkit.ErrUnauthorized] is answered 401,
	// [reviewkit.ErrTooLarge] 413 and [reviewkit.ErrInvalid] 400. An activity with
	// no Kind is not stored, unless it is deferred.
	ReadWebhook func(r *http.Request, secret string) (reviewkit.Delivery, error)
	// WebhookSecret is passed to ReadWebhook.
	WebhookSecret string
	// Token is the bearer token of the API and the metrics. If it is empty, they are off.
	Token string
	// FindRepo returns the name of the repository that the code host knows by id.
	// If it is nil, a request must name its repository.
	FindRepo func(ctx context.Context, id int64) (string, error)
	// FindPullRequest pins a resolve to the head at the time of its request, and lets
	// the page name the branch before it pushes. If it is nil,
	// only a resolve that names its head can give code the repository's CI.
	FindPullRequest func(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.PullRequest, error)
	// Stats, if set, counts what became of a repository's findings, as [bot.Bot.Stats] does.
	// Its answers are kept for five minutes.
	Stats func(ctx context.Context, req reviewkit.HistoryRequest) (bot.Stats, error)
	// Shadow tells the page that the bot is in shadow mode. It stops no push by itself.
	Shadow bool
	// AllowRepo reports whether the API may start a task in a repository, or ask the
	// code host about it. Nil allows all.
	AllowRepo func(repo string) bool
	// Hosts serves several code hosts. It replaces the fields above that a [Host] has.
	Hosts []Host
	// SenderOf returns the Key of the host that a delivery's headers claim. The delivery is
	// checked against that host's secret alone. It may be nil if there is one host.
	SenderOf func(header http.Header) string
	// DefaultHost is the Key for a request that names none of several hosts. If no
	// host has it, such a request is refused.
	DefaultHost string
	// Metrics, if set, answers GET /metrics.
	Metrics http.Handler
	// Logger gets the failures that are not the client's. Nil discards them.
	Logger *slog.Logger
	// PollInterval is how often an event stream looks for updates. Zero means 500 ms.
	PollInterval time.Duration
	// ClientTimeout is how long a client may take to send a body, or to read a
	// reply or an event. A quiet stream sends a heartbeat after half of it. Zero means 30 s.
	ClientTimeout time.Duration
}

func (o Options) withDefaults() (Options, error) {
	var err error
	switch o.Hosts, err = o.checkedHosts(); {
	case err != nil:
		return o, err
	case o.PollInterval < 0 || o.ClientTimeout < 0:
		return o, reviewkit.Errorf(reviewkit.ErrInvalid, "httpapi: Options.PollInterval and Options.ClientTimeout must not be negative")
	case strings.ContainsFunc(o.Token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return o, reviewkit.Errorf(reviewkit.ErrInvalid, "the API token cannot be sent in a header: use printable ASCII without spaces or line breaks")
	}
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	o.PollInterval = cmp.Or(o.PollInterval, defaultPollInterval)
	o.ClientTimeout = cmp.Or(o.ClientTimeout, defaultClientTimeout)
	return o, nil
}

type server struct {
	responder
	tasks Tasks
	opts  Options
	stats *lru.Cache[statsKey, cachedStats]
}

// New returns the handler of every route. It also works below a prefix, behind
// [http.StripPrefix].
//
// An event stream lasts until its task or its request's context ends, so cancel
// the server's BaseContext when it shuts down. Middleware that wraps the
// ResponseWriter needs an Unwrap method, or events cannot be flushed.
//
// The handler sets its own deadlines on bodies and replies. Set ReadHeaderTimeout
// and IdleTimeout on the server.
func New(tasks Tasks, opts Options) (http.Handler, error) {
	if tasks == nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "httpapi: tasks is required")
	}
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	s := &server{responder: newResponder(opts), tasks: tasks, opts: opts}
	s.stats, _ = lru.New[statsKey, cachedStats](maxCachedStats) // Only a size below 1 fails.
	mux := http.NewServeMux()
	for pattern, handler := range s.publicRoutes() {
		mux.Handle(pattern, handler)
	}
	for pattern, handler := range s.privateRoutes() {
		mux.Handle(pattern, s.requireToken(handler))
	}
	return s.withHeadersAndDeadlines(withLeadingSlash(mux)), nil
}

func (s *server) publicRoutes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"POST /webhook":      webhook{s.responder, s.tasks, s.opts}.ServeHTTP,
		"GET /healthz":       s.health,
		"GET /{$}":           servePage,
		"GET /static/{file}": serveStatic,
	}
}

func (s *server) privateRoutes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"POST /api/tasks":             s.createTask,
		"GET /api/tasks":              s.listTasks,
		"GET /api/tasks/{id}":         s.getTask,
		"GET /api/tasks/{id}/events":  s.streamEvents,
		"GET /api/tasks/{id}/report":  s.getReport,
		"POST /api/tasks/{id}/cancel": s.cancelTask,
		"POST /api/tasks/{id}/retry":  s.retryTask,
		"GET /api/tasks/{id}/patch":   s.getPatch,
		"GET /api/pull-request":       s.getPullRequest,
		"GET /api/hosts":              s.getHosts,
		"GET /api/stats":              s.getStats,
		"GET /api/lessons":            s.getLessons,
		"GET /api/usage":              s.getUsage,
		"GET /api/openapi.json":       serveOpenAPI,
		"GET /metrics":                s.metrics,
	}
}

func (s *server) requireToken(next http.Handler) http.Handler {
	// Comparing digests hides the token's length too.
	want := sha256.Sum256([]byte(s.opts.Token))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		got := sha256.Sum256([]byte(strings.TrimSpace(token)))
		switch {
		case s.opts.Token == "":
			s.refuse(w, http.StatusNotFound, "the API is off: start the server with an API token")
		case subtle.ConstantTimeCompare(got[:], want[:]) != 1 || !strings.EqualFold(scheme, "Bearer"):
			w.Header().Set("WWW-Authenticate", "Bearer")
			s.refuse(w, http.StatusUnauthorized, `the API token is missing or wrong: send "Authorization: Bearer TOKEN"`)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// withLeadingSlash restores the leading slash that [http.StripPrefix] may have taken.
func withLeadingSlash(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/") {
			next.ServeHTTP(w, r)
			return
		}
		if asked, _, _ := strings.Cut(r.RequestURI, "?"); r.URL.Path == "" && !strings.HasSuffix(asked, "/") {
			// The page's relative addresses need the prefix to end in a slash.
			w.Header().Set("Location", "./"+path.Base(asked)+"/")
			w.WriteHeader(http.StatusTemporaryRedirect)
			return
		}
		r = r.Clone(r.Context())
		r.URL.Path, r.URL.RawPath = "/"+r.URL.Path, ""
		next.ServeHTTP(w, r)
	})
}

func (s *server) health(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), pingTimeout)
	defer cancel()
	if err := s.tasks.Ping(ctx); err != nil {
		s.logFailure(r, err)
		s.refuse(w, http.StatusServiceUnavailable, "the database is down or takes no writes: see the server's log")
		return
	}
	s.reply(w, http.StatusOK, statusReply{"ok"})
}

func (s *server) metrics(w http.ResponseWriter, r *http.Request) {
	if s.opts.Metrics == nil {
		s.refuse(w, http.StatusNotFound, "this server keeps no metrics")
		return
	}
	s.opts.Metrics.ServeHTTP(w, r)
}
