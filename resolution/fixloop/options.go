package fixloop

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/agent"
	"github.com/reviewkit/reviewkit/review"
)

const (
	defaultMaxRounds    = 5
	defaultTimeout      = 30 * time.Minute
	defaultCheckTimeout = 10 * time.Minute
	defaultCITimeout    = 10 * time.Minute
	// A transient failure is retried after this long, then twice and three times as long.
	retryWait  = 30 * time.Second
	maxRetries = 3
)

// Options configure an [Engine]. The zero value works.
type Options struct {
	// Review configures the self-review. Its Ignore, Language, Limits, Identity,
	// Publishing, Notifier, Logger and Clock are the whole loop's.
	Review review.Options
	// Fixer replaces the built-in agent.
	Fixer Fixer
	// MaxRounds bounds the rounds of fixing and self-review. Zero means 5.
	MaxRounds int
	// MinSeverity is the lowest that is fixed after the first self-review, which
	// takes all. Empty means important.
	MinSeverity reviewkit.Severity
	// Setup holds the shell lines that prepare for the Checks; only they have the
	// network. Each of the two is detected from the base revision if it is empty.
	Setup  []string
	Checks []Check
	// AllowUnchecked allows fixes to be delivered when no check applies to them.
	AllowUnchecked bool
	// FeedbackBots are the logins of other bots whose feedback counts.
	FeedbackBots []string
	// NoSupersede forbids opening a pull request in place of a fork's.
	NoSupersede bool
	// Timeout is the ceiling on fixing, replays included. Zero means 30 minutes.
	Timeout time.Duration
	// CITimeout is how long CI is watched after a push. Zero means 10 minutes,
	// and a negative value not at all.
	CITimeout time.Duration
}

// Check is a command that must pass before fixes are delivered.
type Check struct {
	// Name defaults to Run, which is a shell line.
	Name, Run string
	Dir       string
	// Paths are globs of the files whose change calls for it. None means any.
	Paths []string
	// Timeout is 10 minutes if zero.
	Timeout time.Duration
	// Optional lets delivery go ahead although it fails.
	Optional bool
}

// complete checks the options and returns a copy with the defaults filled in.
func (o Options) complete() (Options, error) {
	if err := agent.CheckOptions(nil, o.Timeout, o.Review.Limits); err != nil {
		return o, err
	}
	if o.MaxRounds < 0 {
		return o, reviewkit.Errorf(reviewkit.ErrInvalid, "MaxRounds cannot be negative")
	}
	var err error
	if o.MinSeverity, err = reviewkit.ParseSeverity(string(cmp.Or(o.MinSeverity, reviewkit.SeverityImportant))); err != nil {
		return o, fmt.Errorf("MinSeverity: %w", err)
	}
	o.MaxRounds, o.Timeout, o.CITimeout = cmp.Or(o.MaxRounds, defaultMaxRounds), cmp.Or(o.Timeout, defaultTimeout), cmp.Or(o.CITimeout, defaultCITimeout)
	o.Review.Limits.RetryWait = cmp.Or(o.Review.Limits.RetryWait, retryWait)
	o.Review.Logger = cmp.Or(o.Review.Logger, slog.New(slog.DiscardHandler))
	if o.Review.Clock == nil {
		o.Review.Clock = reviewkit.SystemClock{}
	}
	return o, nil
}
