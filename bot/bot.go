// Package bot decides which activity on a code host starts which engine, and
// who may ask. It knows no particular host: package ghbot assembles one for GitHub.
//
// An activity takes three steps. [Bot.Accept] is quick: it decides, checks the
// person's permission and posts the tracking comment. [Bot.Run] does the work of
// the [Job] that Accept returned. [Bot.Fail] posts the final status of a job that
// will not be run again. [Bot.Handle] is the first two, for a program with no queue.
package bot

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"

	"go.opentelemetry.io/otel/trace"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/runner"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/redact"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/review"
)

// Options configure a [Bot]. Open and Models are required.
type Options struct {
	// Open fetches the code that a job is about.
	Open func(ctx context.Context, source Source) (Workspace, error)
	// Models returns a model by name. It gets "" if nothing names one.
	Models config.Models
	// Model outranks a repository's default model, but not an agent's own.
	Model string
	// Config, if set, is used in place of every repository's. Load it, or start
	// from [config.Default].
	Config *config.Config
	// Operator outranks every repository.
	Operator config.Operator
	// Name and Secrets are those of [reviewkit.Identity].
	Name    string
	Secrets []string
	// Reviewers join those that a repository has chosen, in every review and
	// self-review. One replaces a reviewer with its name.
	Reviewers []review.Reviewer
	// Commands are added to the built-in ones. One named fix, describe, remember or
	// forget replaces that built-in one, and the other built-in names are refused.
	Commands []Command
	// Extensions add tools, sources and hooks to every job.
	Extensions Extensions
	// Memory keeps what writers teach. Nil keeps it in the bot's own comments, if the
	// forge is a [reviewkit.RecentCommentReader].
	Memory reviewkit.Memory
	// Resolving lets the bot fix code.
	Resolving Resolving
	// Notifier, if set, gets each job's progress and its report.
	Notifier reviewkit.Notifier
	// TracerProvider gets a span for each job, and for all that the job does. Nil
	// means the provider of the span in the caller's context, if there is one.
	TracerProvider trace.TracerProvider
	// Logger gets decisions and failures, with secrets removed. Nil discards them.
	Logger *slog.Logger
	Clock  reviewkit.Clock
}

// Source is the code that a job is about.
type Source struct {
	Repo string
	// PullRequest is nil for an issue, and then Commit is the default branch's tip.
	PullRequest *reviewkit.PullRequest
	Commit      string
}

// Workspace is one that a job closes when it is done.
type Workspace interface {
	reviewkit.Workspace
	io.Closer
}

// Bot serves every repository that its forge reaches. It is safe for concurrent use.
type Bot struct {
	forge reviewkit.Forge
	// fixHost is nil if the forge is not one. Shadow mode does not wrap it: there,
	// a resolve is a dry run.
	fixHost reviewkit.FixHost
	opts    Options
	// markers knows the bot's name, but none of the logins that a repository lists.
	markers  ledger.Codec
	redactor *redact.Redactor
	runs     runLog
	// locks lets one conversation have one Accept, one exclusive job and one
	// writer of its summary at a time.
	locks keyedMutex
}

// New returns a bot that works on forge. Options that cannot work are
// [reviewkit.ErrInvalid].
func New(forge reviewkit.Forge, opts Options) (*Bot, error) {
	switch {
	case forge == nil:
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "the forge is nil: pass a code host's adapter, such as a ghclient.Client")
	case opts.Open == nil:
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "Options.Open is nil: set it to a function that fetches a job's code")
	case opts.Models == nil:
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "Options.Models is nil: set it to a function that returns a model by name")
	}
	markers, err := ledger.NewCodec(reviewkit.Identity{Name: opts.Name, Secrets: opts.Secrets})
	if err != nil {
		return nil, err
	}
	if err := cmp.Or(checkSettings(opts), checkCommands(opts.Commands), checkReviewOptions(opts)); err != nil {
		return nil, err
	}
	redactor := redact.New(opts.Secrets...)
	opts.Logger = redactor.Logger(opts.Logger)
	if opts.Clock == nil {
		opts.Clock = reviewkit.SystemClock{}
	}
	opts.Operator = opts.Operator.OnHost(reviewkit.TraitsOf(forge).Name)
	if len(opts.Operator.ConfigPaths) == 0 {
		opts.Operator.ConfigPaths = reviewkit.TraitsOf(forge).ConfigPaths
	}
	fixHost, _ := runner.AsFixHost(forge)
	if opts.Operator.Mode == config.ModeShadow {
		forge = newShadow(forge)
		if opts.Memory != nil {
			opts.Memory = shadowMemory{opts.Memory}
		}
	}
	return &Bot{forge: forge, fixHost: fixHost, opts: opts, markers: markers, redactor: redactor}, nil
}

// checkSettings refuses settings that no loader returns but a program can build. A
// mistyped mode would act as live, and a config without defaults would allow no
// run.
func checkSettings(opts Options) error {
	const bare = "%s has no Version, and so none of the defaults: start from config.Default()"
	switch mode := cmp.Or(opts.Operator.Mode, config.ModeLive); {
	case mode != config.ModeOff && mode != config.ModeShadow && mode != config.ModeLive:
		return reviewkit.Errorf(reviewkit.ErrInvalid, "Operator.Mode is %q: use off, shadow or live", mode)
	case opts.Config != nil && opts.Config.Version == 0:
		return reviewkit.Errorf(reviewkit.ErrInvalid, bare, "Config")
	case opts.Operator.Defaults != nil && opts.Operator.Defaults.Version == 0:
		return reviewkit.Errorf(reviewkit.ErrInvalid, bare, "Operator.Defaults")
	}
	return nil
}

// checkReviewOptions has an engine check the reviewers, tools and sources now,
// and not at the first job.
func checkReviewOptions(opts Options) error {
	var unused struct {
		llm.LLM
		reviewkit.Workspace
	}
	_, err := review.New(&unused, &unused, review.Options{
		Reviewers: opts.Reviewers, Tools: opts.Extensions.Tools,
		ContextSources: opts.Extensions.ContextSources, FindingSources: opts.Extensions.FindingSources,
	})
	return err
}

// Handle accepts an activity and runs its job to the end. Of a deferred one it handles
// each part, and returns the result of the last that had a job, with every error.
func (b *Bot) Handle(ctx context.Context, activity reviewkit.Activity) (Result, error) {
	parts, err := b.Expand(ctx, activity)
	last := Result{Job: Job{Version: JobVersion, Conversation: activity.Conversation}}
	if err == nil {
		last.Job.Reason = "the event calls for nothing"
	}
	if len(parts) == 1 {
		return b.handle(ctx, parts[0])
	}
	for _, part := range parts {
		result, partErr := b.handle(ctx, part)
		if err = errors.Join(err, partErr); result.Job.Kind != "" || last.Job.Kind == "" {
			last = result
		}
	}
	return last, err
}

func (b *Bot) handle(ctx context.Context, activity reviewkit.Activity) (Result, error) {
	job, err := b.Accept(ctx, activity)
	if err != nil {
		return Result{Job: job}, err
	}
	return b.Run(ctx, job)
}

func (b *Bot) identity(logins []string) reviewkit.Identity {
	return reviewkit.Identity{Name: b.markers.Name, Secrets: b.opts.Secrets, Logins: logins}
}

func (b *Bot) inHostWords(s string) string { return publish.InHostWords(b.forge, s) }

func (b *Bot) writer(conversation reviewkit.Conversation, logins []string, language string) publish.Writer {
	markers, _ := ledger.NewCodec(b.identity(logins)) // New has checked the name.
	return publish.Writer{Store: b.forge, Markers: markers.In(language), Conversation: conversation, Clock: b.opts.Clock}
}
