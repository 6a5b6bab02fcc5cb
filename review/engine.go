// Package review is the engine that turns a change into findings.
//
// Several reviewers read the diff, with tools to read the rest of the
// repository. The engine places each finding by the code that it quotes, merges
// duplicates, and has a verifier try to refute what is left. A large diff is
// divided by a [Strategy].
//
// An incomplete review never looks complete: the [Result] lists every changed file
// as reviewed or skipped, and [Engine.Review] returns an error unless the review
// is complete.
//
// [Engine.ReviewPullRequest] also remembers earlier rounds, so that it reads and
// reports only what is new. Reviewing writes nothing; [Engine.Publish] does.
package review

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/agent"
	"github.com/reviewkit/reviewkit/internal/glob"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/panics"
	"github.com/reviewkit/reviewkit/internal/rules"
	"github.com/reviewkit/reviewkit/llm"
)

const defaultTimeout = 30 * time.Minute

// Engine reviews changes to one repository. It is cheap to build, and safe for
// concurrent use.
type Engine struct {
	workspace     reviewkit.Workspace
	opts          Options
	ignore        glob.Set
	rules         rules.Set
	reviewerPaths map[string]glob.Set
	markers       ledger.Codec
	verdictsForm  agent.Form[verdicts]
}

// New returns an engine that reads from workspace and asks model, unless an
// agent has its own. Options that cannot work are [reviewkit.ErrInvalid].
func New(model llm.LLM, workspace reviewkit.Workspace, opts Options) (*Engine, error) {
	if workspace == nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "review.New needs a workspace")
	}
	opts, err := opts.complete(byPointer(model))
	if err != nil {
		return nil, err
	}
	ignore, err := glob.Compile(opts.Ignore...)
	if err != nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "Ignore: %w", err)
	}
	var configured []reviewkit.Rule
	for _, rule := range opts.Rules {
		configured = append(configured, reviewkit.Rule(rule))
	}
	ruleSet, err := rules.Compile(configured, ignore)
	if err != nil {
		return nil, err
	}
	reviewerPaths, err := compileReviewerPaths(opts.Reviewers)
	if err != nil {
		return nil, err
	}
	markers, err := ledger.NewCodec(opts.Identity)
	if err != nil {
		return nil, err
	}
	return &Engine{
		workspace: workspace, opts: opts, markers: markers.In(opts.Language), ignore: ignore, rules: ruleSet,
		reviewerPaths: reviewerPaths, verdictsForm: newVerdictsForm(),
	}, nil
}

// complete checks the options and returns a copy with the defaults filled in.
func (o Options) complete(model llm.LLM) (Options, error) {
	var err error
	if o.Reviewers, err = completeReviewers(o.Reviewers, model); err != nil {
		return o, err
	}
	if o.Tools, err = agent.CustomTools(o.Tools, o.Identity.Secrets); err != nil {
		return o, err
	}
	o.Verifier.Prompt = cmp.Or(o.Verifier.Prompt, prompt("verifier"))
	if o.Verifier.Model == nil {
		o.Verifier.Model = model
	}
	if !o.Verifier.Disabled {
		if err := checkAgent("the verifier", o.Verifier.Model, o.Verifier.Temperature); err != nil {
			return o, err
		}
	}
	if o.MinSeverity, err = reviewkit.ParseSeverity(string(cmp.Or(o.MinSeverity, reviewkit.SeveritySuggestion))); err != nil {
		return o, fmt.Errorf("MinSeverity: %w", err)
	}
	switch o.Effort = cmp.Or(o.Effort, EffortNormal); o.Effort {
	case EffortFast, EffortNormal, EffortThorough:
	default:
		return o, reviewkit.Errorf(reviewkit.ErrInvalid, "unknown Effort %q: use fast, normal or thorough", o.Effort)
	}
	if o.Timeout < 0 || o.Context.MaxFileBytes < 0 || o.Context.MaxTotalBytes < 0 {
		return o, reviewkit.Errorf(reviewkit.ErrInvalid, "Timeout and the sizes in Context cannot be negative")
	}
	o.Timeout = cmp.Or(o.Timeout, defaultTimeout)
	o.Context.MaxFileBytes = cmp.Or(o.Context.MaxFileBytes, 100<<10)
	o.Context.MaxTotalBytes = cmp.Or(o.Context.MaxTotalBytes, 500<<10)
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	if o.Clock == nil {
		o.Clock = reviewkit.SystemClock{}
	}
	return o, cmp.Or(o.checkSources(), o.Limits.Validate())
}

// Request is a change to review.
type Request struct {
	Change reviewkit.Change
	// Title and Description are the author's, and may be empty. They are treated as untrusted.
	Title, Description string
	// Trusted is the revision that instruction files and attributes are read
	// from. Empty means the change's Base.
	Trusted string
	// Suspicions are the caller's own findings. They are treated as those of a
	// [FindingSource].
	Suspicions []reviewkit.Finding
	// JobID labels the review's events.
	JobID string
}

// Review reviews a change.
//
// The error is nil exactly when the review is complete. Otherwise it wraps every
// cause, for [errors.Is], and the Result still holds all that was found and what
// it cost. That is so too when ctx is cancelled.
func (e *Engine) Review(ctx context.Context, req Request) (Result, error) {
	return e.runJob(ctx, &job{req: req})
}

func (e *Engine) runJob(ctx context.Context, j *job) (Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, e.opts.Timeout,
		fmt.Errorf("the review exceeded its time limit of %s: %w", e.opts.Timeout, context.DeadlineExceeded))
	defer cancel()

	j.Engine, j.strategy = e, StrategyStandard
	if err := panics.Catch(func() error { return j.run(ctx) }); err != nil {
		panics.Log(ctx, e.opts.Logger, err)
		j.fail(cause(ctx, err))
	}
	return j.result()
}

// cause returns the reason why ctx ended if it has, and otherwise err.
func cause(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}
