package review

import (
	"cmp"
	"context"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/agent"
	"github.com/reviewkit/reviewkit/llm"
)

// maxSlicesAtOnce bounds the prompts held in memory while they wait for a call.
const maxSlicesAtOnce = 16

// job is one review.
type job struct {
	*Engine
	req Request
	// history is nil unless the change is a pull request.
	history *history

	caller   *llm.Caller
	progress *agent.Progress
	change   change
	tools    []llm.Tool
	locator  *locator
	tally    tally

	strategy Strategy
	findings []reviewkit.Finding
	summary  string
}

func (j *job) run(ctx context.Context) error {
	limits := j.opts.Limits
	limits.Budget = cmp.Or(limits.Budget, llm.NewBudget(cmp.Or(limits.MaxTokens, llm.DefaultMaxTokens)))
	var err error
	if j.caller, err = llm.NewCaller(llm.CallerOptions{Limits: limits, Clock: j.opts.Clock, Logger: j.opts.Logger}); err != nil {
		return err
	}
	j.progress = agent.NewProgress(j.opts.Notifier, j.req.JobID, j.caller, j.opts.Logger)
	defer j.progress.Step(ctx, "complete", "Finished", 100)

	j.progress.Step(ctx, "preparing", "Reading the change", 0)
	if err := j.loadChange(ctx); err != nil {
		// Nothing may pass for reviewed.
		j.change.since = ""
		j.tally.lose("", pathsOf(piecesOf(j.change.files)), cause(ctx, err))
		return nil
	}
	if len(j.change.shown) == 0 {
		return nil
	}
	view := agent.View{Workspace: j.workspace, Revision: j.change.head, Hidden: j.ignore, Deleted: j.change.deleted()}
	j.tools = view.Tools()
	j.locator = newLocator(view, j.change)

	plan := j.plan(limits.Budget.Remaining())
	j.strategy = plan.strategy
	j.review(ctx, plan)

	j.findings = slices.DeleteFunc(j.withoutKnown(merge(append(j.tally.reported(), j.req.Suspicions...))), func(f reviewkit.Finding) bool {
		return !f.Severity.AtLeast(j.opts.MinSeverity)
	})
	if len(j.findings) > 0 && !j.opts.Verifier.Disabled {
		j.verify(ctx)
	}
	return nil
}

// review runs the plan's rounds in order, and the slices of each side by side.
func (j *job) review(ctx context.Context, plan plan) {
	j.progress.Begin(ctx, "reviewing", plan.describe(), plan.agents(), 80)
	for _, round := range plan.rounds {
		earlier := merge(j.tally.reported())
		agent.Each(round, maxSlicesAtOnce, func(pieces []piece) {
			slice := &slice{pieces: pieces, earlier: earlier}
			agent.Each(plan.seats, len(plan.seats), func(seat seat) {
				j.reviewSlice(ctx, slice, seat)
				j.progress.Advance(ctx, seat.name)
			})
		})
	}
	if plan.crossModule && j.tally.anyFinished() {
		j.reviewAcrossModules(ctx)
		j.progress.Advance(ctx, crossModuleName)
	}
}
