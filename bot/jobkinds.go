package bot

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot/safetext"
	"github.com/reviewkit/reviewkit/internal/app/runner"
	"github.com/reviewkit/reviewkit/internal/publish"
)

func (r *run) review(ctx context.Context) (err error) {
	if done, err := r.publishStored(ctx); done {
		return err
	}
	if r.job.Capped {
		if !r.runs.hasRoom(r.job.Conversation, r.job.ID, r.opts.Clock.Now(), r.runner.Config().Access.RunsPerHour) {
			return r.refuseOverLimit(ctx)
		}
		defer func() {
			if usage := r.result.Usage; usage.Tokens() > 0 || usage.Calls > 0 && !r.job.waitsOut(err) {
				r.runs.add(r.job.Conversation, r.job.ID, r.opts.Clock.Now())
			}
		}()
	}
	draft, err := r.runner.Review(ctx, runner.ReviewRequest{PullRequest: r.pr, Full: r.job.Full, NoCheck: r.job.NoCheck})
	if draft == nil {
		return err
	}
	return r.publishNew(ctx, draft, err)
}

// refuseOverLimit ends a review whose conversation reached its limit while it waited.
func (r *run) refuseOverLimit(ctx context.Context) error {
	s := r.requestContext()
	if err := s.readComments(ctx, false); err != nil {
		return err
	}
	err := errors.Join(r.refresh(ctx), s.reportLimit(ctx, ""))
	r.result.Markdown = "Not reviewed: " + limitReached + "."
	return err
}

func (r *run) refresh(ctx context.Context) error {
	return r.publishingStep(ctx, "Updating the summary", func(ctx context.Context) error {
		defer r.lockPublishing(r.job.Conversation)()
		outcome, err := r.runner.Refresh(ctx, *r.pr)
		if r.record(outcome); err == nil {
			r.result.Markdown = r.lang().Text("The summary, the verdict and the check are up to date.") + r.summaryLink()
		}
		return err
	})
}

// lockPublishing lets one of Accept and Run change a conversation's summary at a time.
func (b *Bot) lockPublishing(conversation reviewkit.Conversation) (unlock func()) {
	return b.locks.lock("publish " + conversation.String())
}

func (r *run) check(ctx context.Context) error {
	if done, err := r.publishStored(ctx); done {
		return err
	}
	var commentID string
	if r.job.Mention != nil && r.job.TrackingID == "" {
		commentID = r.job.Mention.Comment.ID
	}
	draft, err := r.runner.Check(ctx, *r.pr, commentID)
	if draft == nil {
		return err
	}
	return r.publishNew(ctx, draft, err)
}

// publishNew posts incomplete work too, but not work that was cancelled. It returns
// workErr, the error of making the draft, joined with its own.
func (r *run) publishNew(ctx context.Context, draft *runner.Draft, workErr error) error {
	r.record(draft.Outcome())
	r.draft.Findings = draft.Store(workErr)
	r.stampDraft()
	if workErr != nil && (ctx.Err() != nil || r.job.waitsOut(workErr)) {
		// The next attempt starts anew, unless only the check was cut off.
		if review := r.result.Review; review == nil || review.Status != reviewkit.StatusComplete {
			r.draft.Findings = nil
		}
		r.dropResult()
		return workErr
	}
	return errors.Join(workErr, r.publish(ctx, draft, workErr == nil))
}

// publishStored publishes the review or the check of an earlier attempt. It reports
// false if there is still work to do.
func (r *run) publishStored(ctx context.Context) (done bool, _ error) {
	stored := r.draft.Findings
	if stored == nil {
		return false, nil
	}
	draft, err := r.runner.Restore(ctx, *stored)
	if err == nil {
		err = r.publish(ctx, draft, !stored.Incomplete)
	}
	return err != nil || !stored.Incomplete, err
}

func (r *run) publish(ctx context.Context, draft *runner.Draft, complete bool) error {
	r.dropResult()
	return r.publishing(ctx, func(ctx context.Context) error {
		// The progress of work that failed stays where it stopped.
		if complete {
			r.showPublishing(ctx, "Posting the "+string(r.job.Kind))
		}
		defer r.lockPublishing(r.job.Conversation)()
		err := draft.Publish(ctx)
		if r.record(draft.Outcome()); r.result.Review != nil {
			r.brief, r.result.Markdown = r.describeReview(*r.result.Review)
		} else {
			r.result.Markdown = r.describeCheck(*r.result.Check)
		}
		if err != nil || complete {
			return err
		}
		r.draft.Findings = nil
		return r.checkpoint(ctx, false)
	})
}

func (r *run) record(outcome runner.Outcome) {
	r.result.Review, r.result.Check, r.result.Resolve, r.result.Usage = outcome.Review, outcome.Check, outcome.Resolve, outcome.Usage
	if p := outcome.Publication; p != nil && (p.SummaryURL != "" || len(p.Fixed) > 0) {
		r.result.Publication = p
	}
}

func (r *run) decline(ctx context.Context) error {
	m := r.job.Mention
	_, reason := r.markers.Command(m.Comment.Body)
	d := publish.Declining{Comment: m.Comment, Reason: reason}
	if parts := declineWords.FindStringSubmatch(m.Directive); parts != nil && r.tracked != nil {
		d.FindingID, d.Reason = parts[1], parts[2]
	}
	return r.declineFor(ctx, d)
}

func (r *run) declineFor(ctx context.Context, d publish.Declining) error {
	return r.publishingStep(ctx, "Closing the finding", func(ctx context.Context) error {
		defer r.lockPublishing(r.job.Conversation)()
		outcome, err := r.runner.Decline(ctx, *r.pr, d)
		if r.record(outcome); err == nil {
			r.result.Markdown = r.lang().Text("The finding was declined.")
		}
		return err
	})
}

func (r *run) customCommand(ctx context.Context) error {
	command, ok := r.command(r.job.Command)
	if !ok {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "this bot has no command named %q", r.job.Command)
	}
	model, err := r.runner.CommandModel()
	if err != nil {
		return err
	}
	defer func() { r.result.Usage = model.Usage() }()
	cfg := r.runner.Config()
	ctx, cancel := context.WithTimeout(ctx, time.Duration(cfg.Limits.Timeout))
	defer cancel()
	answer, err := command.Run(ctx, Call{
		Args: r.job.Args, Mention: *r.job.Mention, PullRequest: r.pr, Workspace: r.workspace, Revision: r.head(),
		Store: r.forge, Filter: safetext.NewFilter(r.identity(nil)), Config: cfg, Model: model,
	})
	if r.result.Markdown = r.markers.Filter.Markdown(answer, publish.MaxAnswerChars); err == nil {
		r.result.Markdown = cmp.Or(r.result.Markdown, r.lang().Text("Done."))
	}
	return err
}
