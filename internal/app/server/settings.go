package server

import (
	"cmp"
	"io"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
	"github.com/reviewkit/reviewkit/internal/app/setup"
	"github.com/reviewkit/reviewkit/internal/redact"
)

// settings are the server's own variables. Package assembly reads the bot's.
type settings struct {
	listen, database   string
	apiToken           string
	workers, maxQueued int
	// paused is set to store deliveries and work on none.
	paused         bool
	drain, maxWait time.Duration
	operator       config.Operator
}

func readSettings(getenv func(string) string) (s settings, err error) {
	get := func(name string) string { return strings.TrimSpace(getenv(name)) }
	number := func(name string, fallback int) int {
		n, parseErr := strconv.Atoi(cmp.Or(get(name), strconv.Itoa(fallback)))
		if parseErr != nil || n < 0 {
			err = reviewkit.Errorf(reviewkit.ErrInvalid, "%s is %q: give a whole number", name, get(name))
		}
		return n
	}
	s = settings{
		listen: cmp.Or(get("REVIEWKIT_LISTEN"), "127.0.0.1:8080"), database: cmp.Or(get("REVIEWKIT_DATABASE_URL"), "reviewkit.db"),
		apiToken: get("REVIEWKIT_API_TOKEN"),
		workers:  number("REVIEWKIT_WORKERS", 4), maxQueued: number("REVIEWKIT_MAX_QUEUED", 0),
		drain:   time.Duration(number("REVIEWKIT_DRAIN_MS", 25_000)) * time.Millisecond,
		maxWait: time.Duration(number("REVIEWKIT_MAX_WAIT_MS", 0)) * time.Millisecond,
	}
	s.paused = s.workers == 0
	if err == nil {
		s.operator, err = setup.Operator(getenv, nil)
	}
	for _, pattern := range s.operator.Repositories {
		key, _, named := strings.Cut(pattern, ":")
		if _, known := hosts.Find(strings.ToLower(key)); named && !known {
			err = reviewkit.Errorf(reviewkit.ErrInvalid, "%s lists the repositories %q, but there is no such host: use github, gitea or gitlab", setup.OperatorVariable, pattern)
		}
	}
	return s, err
}

// newLogger writes JSON lines with no secret in them.
func newLogger(out io.Writer, getenv func(string) string) *slog.Logger {
	redactor := redact.New(hosts.Secrets(getenv)...)
	var level slog.Level
	_ = level.UnmarshalText([]byte(getenv("REVIEWKIT_LOG_LEVEL"))) // Anything else leaves it at info.
	return redactor.Logger(slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{Level: level})))
}
