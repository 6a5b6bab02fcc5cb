package bot

import (
	"cmp"
	"context"
	"errors"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/text"
)

// Fail posts the final status of a job that will not be run again: one that was
// cancelled in a queue, or whose process died. It leaves alone a request that has
// had its answer, marks the check of a review that nobody asked for as failed, and
// writes even if ctx is over.
//
// After an attempt, give it the Job of that attempt's [Result]. If Fail itself
// fails, set [Job.Reported] before you call it again: the notifier has been told.
func (b *Bot) Fail(ctx context.Context, job Job, cause error) error {
	if job.Kind == "" {
		return nil
	}
	ctx, cancel := publish.Outlast(ctx)
	defer cancel()
	r, cause := b.newRun(job), cmp.Or(cause, context.Canceled)
	if r.tracked != nil {
		switch phase, err := r.tracked.Start(ctx); {
		case err != nil:
			r.result.Markdown = r.explain(cause)
			r.report(ctx, cause)
			return err
		case phase != ledger.PhaseWorking:
			return nil
		}
	}
	return r.end(ctx, cause)
}

// end posts the job's final status, and sends its report to the notifier.
func (r *run) end(ctx context.Context, cause error) (err error) {
	ctx, cancel := publish.Outlast(ctx)
	defer cancel()
	state, explanation := ledger.Tracking{Phase: ledger.PhaseDone}, ""
	if cause != nil {
		state.Phase, explanation = ledger.PhaseFailed, r.explain(cause)
	}
	finalStatus := text.Paragraphs(cmp.Or(r.brief, r.result.Markdown), explanation)
	r.result.Markdown = text.Paragraphs(r.result.Markdown, explanation)
	defer func() {
		if cause != nil || !r.job.waitsOut(err) {
			r.report(ctx, cmp.Or(cause, err))
		}
	}()

	switch {
	case r.tracked != nil:
		return r.tracked.End(ctx, state, finalStatus)
	case cause == nil || r.result.Publication != nil:
		return nil
	case r.job.Kind == JobReview:
		return r.failCheck(ctx, r.lang().Text(r.failureTitle(cause)), explanation)
	case r.job.Mention != nil && r.job.Kind != JobQuestion:
		return r.answerReply(ctx, state, finalStatus)
	}
	return nil
}

// failCheck shows a review that nobody asked for, and that published nothing, as failed.
func (r *run) failCheck(ctx context.Context, title, explanation string) error {
	reporter, ok := reviewkit.As[reviewkit.CheckReporter](r.forge)
	commit := r.job.Head
	if r.pr != nil {
		commit = cmp.Or(r.pr.Change.Head, commit)
	}
	if !ok || commit == "" {
		return nil
	}
	err := reporter.ReportCheck(ctx, reviewkit.CheckReport{
		Repo: r.job.Conversation.Repo, Commit: commit, Name: r.markers.Name,
		State: reviewkit.CheckFailed, Title: title, Summary: explanation,
	})
	if errors.Is(err, reviewkit.ErrForbidden) {
		return nil
	}
	return err
}
