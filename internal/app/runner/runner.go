// Package runner builds and runs every kind of job from a host, a config and
// models. The CLI and the bot both call it, so a feature is wired here once.
//
// Nothing that it returns or reports holds a secret: not a result, an error, an
// event or a log record.
package runner

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/redact"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/resolution"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
	"github.com/reviewkit/reviewkit/review"
)

// Options are what a job is built from. Workspace, Config and Models are required.
type Options struct {
	// Host is nil for a change in a local repository.
	Host      reviewkit.ThreadStore
	Workspace reviewkit.Workspace
	Config    config.Config
	Operator  config.Operator
	// Models may return a [NotSetUpError] error.
	Models config.Models
	// Model outranks the config's default model, but not an agent's own.
	Model string
	// Name and Secrets are those of [reviewkit.Identity].
	Name    string
	Secrets []string

	// Reviewers join those of the config. One replaces a reviewer with its name.
	Reviewers []review.Reviewer
	// These are those of [review.Options]. The mention agent gets Tools too.
	Tools          []llm.Tool
	ContextSources []review.ContextSource
	FindingSources []review.FindingSource
	EditFindings   review.EditFindings

	// Memory is that of [MemoryOf].
	Memory reviewkit.Memory

	// SpentTokens is taken from the config's budget. MaxTokens, if set, caps what is left.
	SpentTokens, MaxTokens int
	// SpentCost and MaxCost are the same in dollars.
	SpentCost, MaxCost float64
	// AlwaysCheck is that of [reviewkit.Publishing].
	AlwaysCheck bool

	JobID    string
	Notifier reviewkit.Notifier
	Logger   *slog.Logger
	Clock    reviewkit.Clock
}

// Runner runs one job. All of its engines share one budget.
type Runner struct {
	opts     Options
	identity reviewkit.Identity
	limits   llm.Limits
	redactor *redact.Redactor
	progress *progress
	// reads is nil unless [Runner.ReviewInputs] has read the host for the review to come.
	reads *sharedReads
}

// New returns the runner of a job.
func New(opts Options) *Runner {
	opts.Config.Defaults.Model = cmp.Or(opts.Model, opts.Config.Defaults.Model)
	if opts.Clock == nil {
		opts.Clock = reviewkit.SystemClock{}
	}
	opts.Models = opts.Operator.WithPrices(opts.Models)
	redactor := redact.New(opts.Secrets...)
	opts.Logger = redactor.Logger(opts.Logger)
	return &Runner{
		opts:     opts,
		identity: reviewkit.Identity{Name: opts.Name, Logins: opts.Config.Logins, Secrets: opts.Secrets},
		limits:   llm.Limits{Budget: opts.budget(), MaxConcurrent: opts.Config.Limits.MaxConcurrent, IdleTimeout: time.Duration(opts.Config.Limits.IdleTimeout)},
		redactor: redactor,
		progress: &progress{notifier: opts.Notifier, redactor: redactor},
	}
}

func (o Options) budget() *llm.Budget {
	limits := o.Config.Limits
	tokens := limits.MaxTokens - o.SpentTokens
	budget := llm.NewBudget(min(tokens, cmp.Or(o.MaxTokens, tokens)))
	if dollars := limits.MaxCost - o.SpentCost; limits.MaxCost > 0 {
		budget.CapCost(min(dollars, cmp.Or(o.MaxCost, dollars)))
	} else if o.MaxCost > 0 {
		budget.CapCost(o.MaxCost)
	}
	return budget
}

// Config returns the job's config, with the model that outranks its default.
func (r *Runner) Config() config.Config { return r.opts.Config }

// publishing has RecheckSkipped, since all of a job's engines get one list to ignore.
func (r *Runner) publishing() reviewkit.Publishing {
	policy := r.opts.Config.Publishing()
	policy.RecheckSkipped, policy.AlwaysCheck = true, r.opts.AlwaysCheck
	// A bad name is reported by the engine.
	if markers, err := ledger.NewCodec(r.identity); err == nil {
		policy.Memory = MemoryOf(r.opts.Config, r.opts.Memory, publish.Writer{Store: r.opts.Host, Markers: markers.In(r.opts.Config.Language), Clock: r.opts.Clock})
	}
	return policy
}

// MemoryOf returns a program's own memory, or else the one in the writer's comments.
// It is nil if the config has memory off, or there is no host that can keep one.
func MemoryOf(cfg config.Config, own reviewkit.Memory, writer publish.Writer) reviewkit.Memory {
	switch {
	case !cfg.Memory.Enabled:
		return nil
	case own != nil:
		return own
	}
	return publish.NewCommentMemory(writer.Store, writer.Markers, writer.Clock)
}

// Outcome is what came of a job. Each part is set if its engine ran.
type Outcome struct {
	Review  *review.Result
	Check   *resolution.Result
	Resolve *fixloop.Result
	// Publication is set once publishing has been tried.
	Publication *reviewkit.Publication
	Usage       reviewkit.Usage
}
