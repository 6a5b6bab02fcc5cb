package bot

import (
	"context"
	"errors"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// Wait says that a job is waiting for an outage to pass: in its tracking comment, or
// in the check of a review that has none. Do not call it while the job runs.
func (b *Bot) Wait(ctx context.Context, job Job, wait TaskWait) error {
	r := b.newRun(job)
	title := r.lang().Text("Waiting for the " + string(wait.For))
	notice := "⏳ " + r.lang().Text("{1}, which is down or limiting requests. I will keep trying until {2}, so there is no need to ask again.",
		title, wait.Until.UTC().Format("15:04 UTC"))
	if r.tracked != nil {
		phase, err := r.tracked.Start(ctx)
		if err == nil && phase != ledger.PhaseDone {
			err = r.tracked.Set(ctx, ledger.Tracking{Phase: ledger.PhaseWorking}, notice)
		}
		return b.redactor.Error(err)
	}
	reporter, ok := reviewkit.As[reviewkit.CheckReporter](b.forge)
	if !ok || job.Kind != JobReview || job.Head == "" {
		return nil
	}
	err := reporter.ReportCheck(ctx, reviewkit.CheckReport{
		Repo: job.Conversation.Repo, Commit: job.Head, Name: b.markers.Name, State: reviewkit.CheckRunning, Title: title, Summary: notice,
	})
	if errors.Is(err, reviewkit.ErrForbidden) {
		return nil
	}
	return b.redactor.Error(err)
}

// waitsOut reports whether the job's queue will wait for err to pass, so that it is no outcome yet.
func (j Job) waitsOut(err error) bool {
	_, down := reviewkit.ServiceOf(err)
	return down && j.WaitsOutOutages
}
