package fixloop

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/llm"
)

// run is one job. It calls the steps in order and keeps their outputs, across
// replays and until they are published. No step has access to it.
type run struct {
	engine   *Engine
	host     reviewkit.FixHost
	paths    *hostPaths
	req      Request
	budget   *budget
	progress *progress
	retry    retrier
	// timeLeft is how much of Options.Timeout remains for a replay.
	timeLeft time.Duration

	history  history
	work     draft
	verified verification
	result   Result
	// failure is the error that ended the run before it delivered anything.
	failure error
}

func newRun(e *Engine, host reviewkit.FixHost, req Request) (*run, error) {
	if pr := req.PullRequest; pr != nil {
		req.PullRequest, req.Change = new(*pr), pr.Change
	}
	if req.Change.Base == "" || req.Change.Head == "" || req.PullRequest != nil && host == nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "a Request needs a Change, or a PullRequest and a host")
	}
	if err := req.Instruction.check(req.PullRequest); err != nil {
		return nil, err
	}
	budget, err := newBudget(e.opts)
	if err != nil {
		return nil, err
	}
	progress := &progress{
		notifier: e.opts.Notifier, logger: e.opts.Logger, clock: e.opts.Clock,
		filter: e.markers.Filter, jobID: req.JobID, usage: budget.usage,
	}
	return &run{
		engine: e, host: host, paths: &hostPaths{host: host}, req: req, budget: budget, progress: progress,
		retry: retrier{clock: e.opts.Clock, progress: progress}, timeLeft: e.opts.Timeout, result: Result{CI: CINotWatched},
	}, nil
}

// fix runs steps 1 to 6, which end with commits that are ready to deliver. In a
// replay, earlier is the work to move onto the new head; otherwise it is nil.
//
// A step returns what it has done even when it fails, for the report and the patch.
func (r *run) fix(ctx context.Context, earlier *draft) (err error) {
	steps := newSteps(r)
	needsFeedback := r.req.PullRequest != nil && earlier == nil

	// 1. Build the context: read the feedback, and set the project up.
	if needsFeedback {
		if err := r.readFeedback(ctx, steps.feedback); err != nil || r.history.fixesExist() {
			return err
		}
	}
	var conflicted bool
	if r.work, conflicted, err = steps.merger.checkOut(ctx, r.work); err != nil {
		return err
	}
	if needsFeedback && !conflicted && len(r.result.Items) == 0 {
		return nil
	}
	checker, err := steps.setup.run(ctx, conflicted)
	if err != nil {
		return err
	}
	if err := r.prepareCheckout(ctx, checker); err != nil {
		return err
	}

	if needsFeedback {
		r.result.Items, r.result.PassedOver = steps.triage.run(ctx, r.result.Items, r.result.PassedOver)
	}

	// 2. Merge the base, if the branch conflicts with it.
	if conflicted {
		if r.work, err = steps.merger.mergeBase(ctx, r.work); err != nil {
			return err
		}
	}

	// A merge or a newer head moves the lines that the feedback is on.
	if from := r.req.Change.Head; conflicted || earlier != nil {
		if earlier != nil {
			from = earlier.beforeFixes()
		}
		if r.result.Items, err = steps.merger.follow(ctx, r.result.Items, from, r.work); err != nil {
			return err
		}
	}

	// 3. Fix the feedback.
	if earlier == nil {
		r.work, r.result.Items, err = steps.fixes.run(ctx, r.work, r.result.Items)
	} else {
		r.work, err = steps.merger.replay(ctx, r.work, *earlier)
	}
	if err != nil || !r.work.changed() {
		return err
	}

	// 4 and 5. Self-review, check and confirm the fixes, and mend what that finds.
	r.work.feedback = r.result.Items
	r.work, r.verified, err = steps.rounds.run(ctx, checker, r.work, r.verified)
	if r.result.Items = r.work.feedback; err != nil {
		return err
	}

	// 6. Arrange the work into commits.
	r.result.Commits, r.result.Items, err = steps.committer.run(ctx, checker.project, r.work, r.result.Items)
	r.result.Items = withTests(r.result.Items, r.verified.tests)
	return err
}

// deliver is step 7: push, reply and watch CI. It is the only one that writes
// outside the worktree, so a dry run leaves it out.
func (r *run) deliver(ctx context.Context) error {
	err := r.retry.do(ctx, func() (err error) {
		if r.req.PullRequest == nil {
			r.result, err = deliverLocally(ctx, r.engine.tree, r.req.Change.Head, r.result)
		} else {
			r.result, err = newDelivery(r).run(ctx, &r.history, r.result)
		}
		return err
	})
	if err == nil {
		r.progress.step(ctx, "complete", "Finished", 100)
	}
	return err
}

// fixInTime calls fix with the time that is left.
func (r *run) fixInTime(ctx context.Context, earlier *draft) error {
	opts := r.engine.opts
	began := opts.Clock.Now()
	ctx, cancel := context.WithTimeoutCause(ctx, r.timeLeft, stop("it reached its time limit of %s", opts.Timeout))
	defer cancel()
	err := r.fix(ctx, earlier)
	r.timeLeft -= opts.Clock.Now().Sub(began)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// readFeedback reads what earlier runs did, and then the feedback that they left.
func (r *run) readFeedback(ctx context.Context, reader feedbackReader) error {
	r.progress.step(ctx, "preparing", "Reading the feedback", 2)
	return r.retry.do(ctx, func() error {
		comments, err := reader.comments(ctx)
		if err != nil {
			return err
		}
		var found feedback
		r.history, found, err = reader.read(ctx, comments)
		r.result.Items, r.result.PassedOver, r.result.Commits = found.items, found.passedOver, r.history.pushed
		return err
	})
}

// replay moves the fixes onto the pull request's new head.
func (r *run) replay(ctx context.Context) (Result, error) {
	var pr reviewkit.PullRequest
	err := r.retry.do(ctx, func() (err error) {
		pr, err = r.host.PullRequest(ctx, reviewkit.ConversationRequest{Conversation: r.req.PullRequest.Conversation})
		if err == nil && !pr.Closed && pr.Change.Head == r.req.Change.Head {
			return reviewkit.Errorf(reviewkit.ErrUnavailable, "the branch has moved or was deleted, but the %s does not show it", reviewkit.TraitsOf(r.host).PullRequestNoun)
		}
		return err
	})
	if err != nil {
		return r.conclude(ctx, err)
	}
	r.progress.say(ctx, "The branch has moved: replaying the fixes")
	earlierReq, earlier := r.req, r.work
	r.req.PullRequest, r.req.Change = &pr, pr.Change
	r.work.revisions, r.result.Commits = revisions{}, nil
	if err = r.fixInTime(ctx, &earlier); err != nil && !r.work.changed() {
		// Nothing was carried over, so the patch is made from the earlier work.
		r.req, r.work.revisions = earlierReq, earlier.revisions
	}
	return r.conclude(ctx, err)
}

// conclude sets the status from how the last step ended, and returns the result.
func (r *run) conclude(ctx context.Context, err error) (Result, error) {
	result := &r.result
	r.failure, result.Problems, result.Patch = nil, nil, ""
	switch {
	case len(result.Commits) > 0 && (err == nil || result.Delivered):
		result.Status = StatusResolved
	case err == nil:
		result.Status = StatusUnchanged
	case errors.Is(err, ErrStopped), errors.Is(err, ErrHeadMoved), errors.Is(err, llm.ErrBudget), errors.Is(err, context.Canceled):
		r.failure, result.Status = err, StatusStopped
	default:
		r.failure, result.Status = err, StatusFailed
	}
	if err != nil {
		result.Problems = []string{r.engine.markers.Filter.Redact(strings.Join(strings.Fields(publish.Reason(err)), " "))}
	}
	if !result.Delivered && r.work.changed() {
		var patchErr error
		req := reviewkit.PatchRequest{From: r.req.Change.Head, To: r.work.current.Revision}
		if result.Patch, patchErr = r.engine.tree.Patch(context.WithoutCancel(ctx), req); patchErr != nil {
			err = errors.Join(err, fmt.Errorf("making the patch: %w", patchErr))
		}
	}
	return r.complete(r.result), err
}

// complete returns a copy of result with the other steps' outputs, the usage and the report.
func (r *run) complete(result Result) Result {
	result.Change, result.Usage, result.ReportURL, result.run = r.req.Change, r.budget.usage(), r.history.record.url, r
	result.Rounds, result.Conflicts, result.Corrections = r.verified.rounds, slices.Clone(r.work.conflicts), slices.Clone(r.work.corrections)
	if pr := r.req.PullRequest; pr != nil && result.Delivered {
		result.Branch = cmp.Or(r.history.record.Branch, pr.HeadBranch)
	}
	if result.Fixer = r.work.fixer; result.Fixer != "" {
		result.FixerNote = r.engine.markers.Filter.Redact(r.engine.opts.FixerNote)
	}
	result.Items, result.PassedOver = append([]Item{}, result.Items...), append([]string{}, result.PassedOver...)
	result.Remaining, result.Checks = append([]reviewkit.Finding{}, r.verified.remaining()...), append([]CheckResult{}, r.verified.checks...)
	result.Commits, result.Problems = append([]Commit{}, result.Commits...), append([]string{}, result.Problems...)
	result.Unchecked = append([]string{}, r.verified.unchecked...)
	result.Report = report{
		result: result, markers: r.engine.markers, record: r.history.record, local: r.req.PullRequest == nil, host: reviewkit.TraitsOf(r.host),
		notes: slices.Concat(r.work.notes, result.ciNotes), unreviewed: r.verified.unreviewed,
		tests: r.verified.tests,
	}.markdown()
	return result
}

// reportFailure posts the report of a run that delivers nothing. A later run reuses its comment.
func (r *run) reportFailure(ctx context.Context) error {
	rec := &r.history.record
	if pr := r.req.PullRequest; pr == nil || pr.Closed || rec.key == "" || rec.resumed {
		return nil
	}
	// A push whose outcome is unknown stays in the record, so that the next run looks for it.
	mayHavePushed := rec.Commit != "" && (reviewkit.IsTransient(r.failure) || errors.Is(r.failure, context.Canceled))
	if !mayHavePushed {
		rec.Delivery = ledger.Delivery{From: r.req.Change.Head, Commit: r.req.Change.Head, Abandoned: true}
	}
	return rec.save(ctx, r.complete(r.result).Report)
}
