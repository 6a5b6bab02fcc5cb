// Package fixloop is the engine that turns feedback into checked, pushed commits.
//
// It gathers a pull request's feedback, merges the base in if they conflict,
// fixes each item, reviews its own changes until a complete round finds nothing
// to act on, runs the project's checks in a sandbox, and regroups the work into
// commits. [Engine.Run] does all that and writes nothing outside its worktree;
// [Engine.Publish] pushes and replies, and calls no model. [Engine.Resolve] is
// both, and repeats them if someone else pushes in between.
//
// It never delivers a tree other than the one that was reviewed and checked, and
// never forces a push. A run that stops returns its work as a patch.
package fixloop

import (
	"context"
	"embed"
	"errors"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/agent"
	"github.com/reviewkit/reviewkit/internal/glob"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/rules"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/review"
)

// maxReplays is how many times the fixes are moved onto a new head after someone else pushes.
const maxReplays = 2

var (
	// ErrStopped means that a rule or a limit ended the run.
	ErrStopped = errors.New("stopped")
	// ErrHeadMoved means that nothing was pushed, because someone else pushed first.
	// It is a [reviewkit.ErrConflict] too.
	ErrHeadMoved = reviewkit.Errorf(reviewkit.ErrConflict, "the branch has moved")
)

//go:embed prompts/*.md
var prompts embed.FS

func prompt(name string) string { return agent.Prompt(prompts, name) }

// Engine fixes changes in one worktree, so it does one run at a time.
type Engine struct {
	rules   rules.Set
	model   llm.LLM
	tree    reviewkit.Worktree
	runner  reviewkit.Runner
	opts    Options
	markers ledger.Codec
	guard   guard
}

// New returns an engine that edits tree, runs commands there with runner, and
// asks model. Options that cannot work are [reviewkit.ErrInvalid].
func New(model llm.LLM, tree reviewkit.Worktree, runner reviewkit.Runner, opts Options) (*Engine, error) {
	if model == nil || tree == nil || runner == nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "fixloop.New needs a model, a worktree and a runner")
	}
	opts, err := opts.complete()
	if err != nil {
		return nil, err
	}
	if _, err := review.New(model, tree, opts.selfReview()); err != nil {
		return nil, err
	}
	e := &Engine{model: model, tree: tree, runner: runner, opts: opts}
	// review.New has validated the identity.
	e.markers, _ = ledger.NewCodec(opts.Identity)
	e.markers = e.markers.In(opts.Language)
	if e.guard, err = newGuard(opts); err != nil {
		return nil, err
	}
	if e.rules, err = rules.Compile(opts.rules(), e.guard.ignore); err != nil {
		return nil, err
	}
	for i, check := range opts.Checks {
		if _, err := glob.Compile(check.Paths...); err != nil || strings.TrimSpace(check.Run) == "" {
			return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "Checks[%d] needs a Run, and valid Paths", i)
		}
	}
	return e, nil
}

// Request is a change to fix.
type Request struct {
	// PullRequest is the one whose feedback to fix. With none, the loop starts
	// with a review of Change, whose Head is the local branch's tip.
	PullRequest *reviewkit.PullRequest
	Change      reviewkit.Change
	// Findings come from a linked review. They are fixed along with the feedback.
	Findings []reviewkit.Finding
	// Instruction, if set, is the only thing to fix. Findings and other feedback are
	// left out, and a branch that conflicts with its base is not merged.
	Instruction *Instruction
	// Consent is the head commit on which a writer asked for this. Only that code
	// may run in the repository's CI, through a superseding pull request or an
	// approved run. If it is empty, no code may.
	Consent string
	// AskedAt, if set, is when the writer asked. If the author has no write access,
	// what they wrote or edited later is skipped, as no writer has agreed to it.
	AskedAt time.Time
	// WrapDelivery, if set, runs around the push, the replies and the report of a pull
	// request, and not around the wait for CI. It may refuse them, or keep them from
	// being cancelled. It returns the error of write, and is called again for a retry.
	WrapDelivery func(ctx context.Context, write func(context.Context) (Result, error)) error
	// JobID labels the run's events.
	JobID string
}

// Run fixes a change, and leaves the commits in the worktree. The host may be nil
// if there is no pull request.
//
// The error is nil exactly when the status is resolved or unchanged. The Result
// is usable either way.
func (e *Engine) Run(ctx context.Context, host reviewkit.FixHost, req Request) (Result, error) {
	return e.start(ctx, host, req, false)
}

func (e *Engine) start(ctx context.Context, host reviewkit.FixHost, req Request, toPublish bool) (Result, error) {
	r, err := newRun(e, host, req)
	if err != nil {
		return Result{Status: StatusFailed, Problems: []string{err.Error()}, CI: CINotWatched}, err
	}
	if toPublish && req.PullRequest == nil {
		// A push that moves nothing shows whether the local branch can take commits.
		if err := moveLocalBranch(ctx, e.tree, req.Change.Head, req.Change.Head); err != nil {
			return r.conclude(ctx, err)
		}
	}
	return r.conclude(ctx, r.fixInTime(ctx, nil))
}

// Publish delivers a result of [Engine.Run], while its worktree is still open.
// For a pull request it pushes, replies in each thread, posts the report and
// watches CI; for a local change it moves the local branch.
//
// If the branch has moved, it pushes nothing and fails with [ErrHeadMoved]. A
// result that is stopped or failed is only reported. If a run is killed, the
// next one completes it, with one set of commits and replies.
func (e *Engine) Publish(ctx context.Context, result Result) (Result, error) {
	r := result.run
	if r == nil || r.engine != e {
		return result, reviewkit.Errorf(reviewkit.ErrInvalid, "only a result of this engine's Run can be published")
	}
	if r.failure != nil {
		err := r.retry.do(ctx, func() error { return r.reportFailure(ctx) })
		return r.complete(r.result), err
	}
	return r.conclude(ctx, r.deliver(ctx))
}

// Resolve runs and publishes. If someone pushes in between, it replays the fixes
// on the new head, and reviews and checks them again, at most twice. A local
// change with no branch that could take the commits is stopped before any work.
func (e *Engine) Resolve(ctx context.Context, host reviewkit.FixHost, req Request) (Result, error) {
	result, err := e.start(ctx, host, req, true)
	for replays := 0; err == nil; replays++ {
		result, err = e.Publish(ctx, result)
		if !errors.Is(err, ErrHeadMoved) || replays == maxReplays || req.PullRequest == nil {
			break
		}
		result, err = result.run.replay(ctx)
	}
	if err == nil || result.run == nil {
		return result, err
	}
	// The report is posted even if the job was cancelled, so that the work is not lost.
	reportCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	if result.Delivered {
		// The record is not marked as done, so that the next run finishes the delivery.
		return result, errors.Join(err, result.run.history.record.save(reportCtx, result.Report))
	}
	result, reportErr := e.Publish(reportCtx, result)
	return result, errors.Join(err, reportErr)
}

// stop returns an [ErrStopped] with a reason.
func stop(format string, args ...any) error { return reviewkit.Errorf(ErrStopped, format, args...) }
