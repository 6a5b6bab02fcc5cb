package fixloop

import (
	"cmp"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/agent"
	"github.com/reviewkit/reviewkit/llm"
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
	// Review configures the self-review, which inherits the loop's Ignore,
	// Language, Limits, Identity, Publishing, Notifier, Logger and Clock.
	//
	// The older way is to set those eight in Review, and it still configures the
	// whole loop. Where both are set, lists are joined, and otherwise the loop's
	// own value wins. Limits and Identity are combined field by field.
	Review review.Options
	// FixCheck configures the resolution check, which confirms each claimed fix.
	FixCheck FixCheck
	// Fixer replaces the built-in agent.
	Fixer Fixer
	// FixerNote is one sentence for the report on why this fixer was chosen. It
	// may be empty.
	FixerNote string
	// MaxRounds bounds the rounds of fixing and self-review. Zero means 5.
	MaxRounds int
	// MinSeverity is the lowest severity that is fixed after the first self-review,
	// whose findings all go to the fixer. Empty means important.
	MinSeverity reviewkit.Severity
	// Setup holds the shell lines that prepare for the Checks. They have the network,
	// and Checks do not. Either list is detected from the base revision if it is empty.
	Setup  []string
	Checks []Check
	// SetupTimeout limits each set-up command. Zero means 10 minutes.
	SetupTimeout time.Duration
	// AllowUnchecked allows fixes to be delivered although no check covers them.
	AllowUnchecked bool
	// FeedbackBots are the logins of other bots whose feedback counts.
	FeedbackBots []string
	// NoSupersede forbids opening a pull request in place of a fork's.
	NoSupersede bool
	// Timeout limits the time spent on fixing, replays included. Zero means 30 minutes.
	Timeout time.Duration
	// CITimeout is how long CI is watched after a push. Zero means 10 minutes,
	// and a negative value not at all.
	CITimeout time.Duration

	// Ignore lists globs of files that no model is shown and no fix may change,
	// as in [review.Options].
	Ignore []string
	// Language is the one that explanations are written in, and the report's headings if
	// the bot has them in that language. Empty means English.
	Language string
	// Limits bound the model calls of a whole run, self-reviews included.
	Limits llm.Limits
	// Identity is the bot's name, its other accounts and its secrets.
	Identity reviewkit.Identity
	// Publishing says whether the bot may approve once its findings are fixed.
	Publishing reviewkit.Publishing
	// Notifier, if set, gets progress events.
	Notifier reviewkit.Notifier
	// Logger gets retries and failures. Nil discards them.
	Logger *slog.Logger
	// Clock times the waits before retries and between looks at CI.
	Clock reviewkit.Clock
}

// FixCheck is the agent that judges whether a fix meets its feedback.
type FixCheck struct {
	// Disabled takes the fixer's word, and closes the threads that it calls fixed.
	Disabled bool
	// Model defaults to the engine's.
	Model llm.LLM
	// Prompt and Temperature are as in the options of package resolution.
	Prompt      string
	Temperature *float64
}

// Check is a command that must pass before fixes are delivered.
type Check struct {
	// Name defaults to Run, which is a shell line.
	Name, Run string
	Dir       string
	// Paths are globs of the files that it checks: it runs only if one has changed. None means all files.
	Paths []string
	// Timeout is 10 minutes if zero.
	Timeout time.Duration
	// Optional lets delivery go ahead although it fails.
	Optional bool
}

// complete checks the options and returns a copy with the defaults filled in.
func (o Options) complete() (Options, error) {
	o = o.withReviewFallbacks()
	if err := agent.CheckOptions(o.FixCheck.Temperature, o.Timeout, o.Limits); err != nil {
		return o, err
	}
	if o.MaxRounds < 0 {
		return o, reviewkit.Errorf(reviewkit.ErrInvalid, "MaxRounds cannot be negative")
	}
	if o.SetupTimeout < 0 {
		return o, reviewkit.Errorf(reviewkit.ErrInvalid, "SetupTimeout cannot be negative")
	}
	var err error
	if o.MinSeverity, err = reviewkit.ParseSeverity(string(cmp.Or(o.MinSeverity, reviewkit.SeverityImportant))); err != nil {
		return o, fmt.Errorf("MinSeverity: %w", err)
	}
	o.MaxRounds, o.Timeout, o.CITimeout = cmp.Or(o.MaxRounds, defaultMaxRounds), cmp.Or(o.Timeout, defaultTimeout), cmp.Or(o.CITimeout, defaultCITimeout)
	o.Limits.RetryWait = cmp.Or(o.Limits.RetryWait, retryWait)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Clock == nil {
		o.Clock = reviewkit.SystemClock{}
	}
	return o, nil
}

// withReviewFallbacks takes the loop's settings that were given the older way,
// in Review. Nothing else reads them there.
func (o Options) withReviewFallbacks() Options {
	old := o.Review
	o.Ignore = slices.Concat(old.Ignore, o.Ignore)
	o.Language = cmp.Or(o.Language, old.Language)
	o.Limits.MaxTokens = cmp.Or(o.Limits.MaxTokens, old.Limits.MaxTokens)
	o.Limits.MaxCost = cmp.Or(o.Limits.MaxCost, old.Limits.MaxCost)
	o.Limits.Budget = cmp.Or(o.Limits.Budget, old.Limits.Budget)
	o.Limits.MaxConcurrent = cmp.Or(o.Limits.MaxConcurrent, old.Limits.MaxConcurrent)
	o.Limits.IdleTimeout = cmp.Or(o.Limits.IdleTimeout, old.Limits.IdleTimeout)
	o.Limits.MaxAttempts = cmp.Or(o.Limits.MaxAttempts, old.Limits.MaxAttempts)
	o.Limits.RetryWait = cmp.Or(o.Limits.RetryWait, old.Limits.RetryWait)
	o.Identity.Name = cmp.Or(o.Identity.Name, old.Identity.Name)
	o.Identity.Logins = slices.Concat(old.Identity.Logins, o.Identity.Logins)
	o.Identity.Secrets = slices.Concat(old.Identity.Secrets, o.Identity.Secrets)
	o.Publishing = cmp.Or(o.Publishing, old.Publishing)
	o.Logger = cmp.Or(o.Logger, old.Logger)
	if o.Notifier == nil {
		o.Notifier = old.Notifier
	}
	if o.Clock == nil {
		o.Clock = old.Clock
	}
	return o
}

// rules returns those of Review, which every agent of the loop is given.
func (o Options) rules() (rules []reviewkit.Rule) {
	for _, rule := range o.Review.Rules {
		rules = append(rules, reviewkit.Rule(rule))
	}
	return rules
}

// selfReview returns a copy of Review that has the loop's settings.
func (o Options) selfReview() review.Options {
	opts := o.Review
	opts.Ignore, opts.Language, opts.Limits = o.Ignore, o.Language, o.Limits
	opts.Identity, opts.Publishing = o.Identity, o.Publishing
	opts.Notifier, opts.Logger, opts.Clock = o.Notifier, o.Logger, o.Clock
	return opts
}
