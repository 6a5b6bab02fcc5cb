package bot

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync/atomic"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/runner"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/panics"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/telemetry"
	"github.com/reviewkit/reviewkit/internal/text"
)

// Run does a job. However it ends, even by a panic or a cancellation, its tracking
// comment says so and the notifier gets a report. The exception is a [Job.Queued]
// job whose ctx ends: its queue does that. The result has the usage, even with an
// error.
//
// A job that has begun to publish gets 30 seconds more to finish when ctx ends,
// unless it is Queued. See [WithCheckpoint] for a queue's part in that.
//
// A job may be run again: one that has finished does nothing, and one that was
// cut off writes nothing twice. If [reviewkit.IsTransient] holds for the error,
// that is worth doing. Within one process, the jobs of a pull request that are
// [JobKind.Exclusive] run one at a time.
func (b *Bot) Run(ctx context.Context, job Job) (Result, error) {
	switch {
	case job.Version > JobVersion:
		return Result{Job: job}, reviewkit.Errorf(reviewkit.ErrInvalid, "the job has format %d, and this version reads up to %d: upgrade it", job.Version, JobVersion)
	case job.Kind == "":
		return Result{Job: job}, nil
	case b.opts.Operator.Mode == config.ModeOff || !b.opts.Operator.AllowsRepo(job.Conversation.Repo):
		return Result{Job: job}, reviewkit.Errorf(reviewkit.ErrForbidden, "the operator's config does not let the bot work on %s", job.Conversation.Repo)
	case job.Kind.Exclusive():
		defer b.locks.lock("run " + job.Conversation.String())()
	default:
		defer b.locks.lock("run " + job.ID)()
	}
	ctx, span := telemetry.StartJob(ctx, b.opts.TracerProvider, telemetry.Job{Kind: string(job.Kind), ID: job.ID, Conversation: job.Conversation})
	result, err := b.attempt(ctx, job)
	telemetry.End(span, err)
	return result, b.redactor.Error(err)
}

func (b *Bot) attempt(ctx context.Context, job Job) (Result, error) {
	job.Reported = false
	r := b.newRun(job)
	r.save, _ = ctx.Value(checkpointKey{}).(Checkpoint)
	// A draft that cannot be read costs only the work that it held.
	if job.Draft != nil && json.Unmarshal(job.Draft, &r.draft) != nil {
		r.draft = draft{}
	}
	var err error
	if r.draft.Finished != nil || !r.isAnswered(ctx) {
		err = r.workAndEnd(ctx)
	}
	if err == nil {
		r.draft, r.result.Job.Publishing = draft{}, false
	} else {
		r.result.Conclusion = ""
	}
	r.result.Job = r.nextJob(r.result.Usage)
	return r.result, err
}

func (r *run) isAnswered(ctx context.Context) bool {
	if r.tracked == nil {
		return false
	}
	phase, err := r.tracked.Start(ctx)
	return err == nil && phase == ledger.PhaseDone
}

func (r *run) workAndEnd(ctx context.Context) error {
	err := r.workWithHooks(ctx)
	panics.Log(ctx, r.logger, err)
	if err == nil {
		err = r.finish(ctx)
	}
	if err != nil && ctx.Err() != nil {
		if cause := context.Cause(ctx); !errors.Is(err, cause) {
			err = errors.Join(cause, err)
		}
		if r.job.Queued {
			r.result.Markdown = text.Paragraphs(r.result.Markdown, r.explain(err))
			return err
		}
	}
	if job := &r.result.Job; job.waitsOut(err) {
		if job.Kind == JobReview && r.pr != nil {
			// Wait and Fail need the commit whose check may show progress.
			job.Head = r.pr.Change.Head
		}
		return err
	}
	if err != nil && r.draft.Finished != nil && r.isAnswered(ctx) {
		return err
	}
	return errors.Join(err, r.end(ctx, err))
}

// run is one attempt at a job.
type run struct {
	*Bot
	job    Job
	writer publish.Writer
	logger *slog.Logger
	// tracked is nil if the job has no tracking comment, or its engine has ended it.
	tracked *publish.Tracked

	subject
	workspace Workspace
	runner    *runner.Runner

	result Result
	// brief is the tracking comment's final text, where it is shorter than the report.
	brief string
	// next is the job that a question has asked for. earlier is the cost of the
	// steps before the present one, and headMoved is set if one saw a new head.
	next      *Job
	earlier   reviewkit.Usage
	headMoved bool

	// save is nil if the job's queue takes no checkpoints.
	save   Checkpoint
	draft  draft
	posted postedLog
	// percent is the highest that has been shown.
	percent atomic.Int64
}

func (b *Bot) newRun(job Job) *run {
	r := &run{Bot: b, job: job, writer: b.writer(job.Conversation, job.Logins, job.Language), result: Result{Job: job}}
	r.logger = b.opts.Logger.With("task", job.ID, "repo", job.Conversation.Repo, "pr", job.Conversation.Number)
	r.result.Shadow, r.posted.posted = b.opts.Operator.Mode == config.ModeShadow, job.Posted
	r.trackAt(job.TrackingID)
	return r
}

// lang is the language of the job's comments.
func (r *run) lang() locale.Language { return r.writer.Markers.Language }

// trackAt makes a comment the job's tracking comment. It ignores an empty ID.
func (r *run) trackAt(commentID string) {
	if m := r.job.Mention; m != nil && commentID != "" {
		if r.tracked == nil {
			r.tracked = &publish.Tracked{Writer: r.writer, Trigger: m.Comment, ReplyTo: m.ReplyTo, Head: r.job.Head}
		}
		r.tracked.CommentID, r.job.TrackingID = commentID, commentID
	}
}

func (r *run) work(ctx context.Context) error {
	defer func() { r.result.Usage, r.earlier = r.earlier.Add(r.result.Usage), reviewkit.Usage{} }()
	return panics.Catch(func() error {
		if r.draft.Finished != nil {
			if resumed, err := r.resumeFinished(ctx); resumed || err != nil {
				return err
			}
		}
		return r.openAndDo(ctx)
	})
}

func (r *run) openAndDo(ctx context.Context) error {
	do, known := map[JobKind]func(context.Context) error{
		JobReview: r.review, JobCheck: r.check, JobResolve: r.resolve, JobDecline: r.decline, JobQuestion: r.answer, JobCommand: r.customCommand,
		JobRefresh: r.refresh, JobReply: r.reply, JobDescribe: r.describe,
	}[r.job.Kind]
	if !known || r.job.Mention == nil && (!r.job.Kind.Exclusive() || r.job.Kind == JobDecline || r.job.Kind == JobReply) {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "cannot run a job of kind %q with these fields", r.job.Kind)
	}
	err := r.withWorkspace(ctx, func(ctx context.Context) error {
		if err := r.openDraft(ctx); err != nil {
			return err
		}
		return do(ctx)
	})
	if err == nil && r.next != nil {
		return r.runNext(ctx)
	}
	if p := r.result.Publication; (r.headMoved || p != nil && p.HeadMoved) && ctx.Err() == nil {
		r.catchUp(ctx)
	}
	return err
}

// catchUp follows the findings to a head that was pushed while the job ran, and that
// its workspace may lack. The job's own work is done, so a failure is only logged.
func (r *run) catchUp(ctx context.Context) {
	defer func(worked subject) { r.subject = worked }(r.subject)
	err := r.withWorkspace(ctx, func(ctx context.Context) error {
		defer r.lockPublishing(r.job.Conversation)()
		_, err := r.runner.Refresh(ctx, *r.pr)
		return err
	})
	if err != nil {
		r.logger.WarnContext(ctx, "could not update the summary for the new head", "error", err)
	}
}
