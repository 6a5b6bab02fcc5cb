package bot

import (
	"context"
	"encoding/json"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/runner"
	"github.com/reviewkit/reviewkit/internal/describe"
	"github.com/reviewkit/reviewkit/internal/intent"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/text"
)

// publishingPercent is the least progress of a job that has begun to publish.
const publishingPercent = 90

// Checkpoint stores a running job, so that a crash loses nothing that was paid for.
// It gets the job to run after a crash, and the attempt's usage so far. It is called
// before a job publishes, and whenever [Job.Publishing] or [Job.Draft] changes.
//
// An error ends the attempt. To cancel a job with nothing half posted, refuse the
// first call that has Publishing set, and after accepting one, let the job run.
type Checkpoint func(ctx context.Context, job Job, usage reviewkit.Usage) error

type checkpointKey struct{}

// WithCheckpoint returns a context under which [Bot.Run] calls save.
func WithCheckpoint(ctx context.Context, save Checkpoint) context.Context {
	return context.WithValue(ctx, checkpointKey{}, save)
}

// draft is the content of [Job.Draft]. It holds no secret.
type draft struct {
	// Reading is what the job's reply means, and Next the job that its question asks for.
	Reading *intent.Answer `json:"reading,omitempty"`
	Next    *Job           `json:"next,omitempty"`

	// The rest is the work on one head, against one base branch.
	Head        string              `json:"head,omitempty"`
	BaseBranch  string              `json:"baseBranch,omitempty"`
	Findings    *runner.StoredDraft `json:"findings,omitempty"`
	Description *describe.Result    `json:"description,omitempty"`
	Finished    *finished           `json:"finished,omitempty"`
}

// finished is a job that has only its final status left to post. That of a question is the answer.
type finished struct {
	Kind       JobKind `json:"kind"`
	TrackingID string  `json:"trackingId,omitempty"`
	Brief      string  `json:"brief,omitempty"`
	Result     Result  `json:"result"`
}

func (d draft) isOf(pr *reviewkit.PullRequest) bool {
	return pr == nil || d.Head == pr.Change.Head && d.BaseBranch == pr.BaseBranch
}

// nextJob returns the job that continues this attempt.
func (r *run) nextJob(usage reviewkit.Usage) Job {
	job := r.result.Job
	job.SpentTokens += usage.Tokens()
	job.SpentCost += usage.Cost.Dollars
	job.Draft, job.Posted = nil, r.posted.get()
	if r.draft != (draft{}) {
		job.Draft, _ = json.Marshal(r.draft) // All of its types have a JSON form.
	}
	return job
}

// checkpoint hands the job to the queue, and says whether it is about to publish.
func (r *run) checkpoint(ctx context.Context, publishing bool) error {
	if r.save != nil {
		usage := r.earlier.Add(r.result.Usage)
		job := r.nextJob(usage)
		// A crash would lose the count of the writes that follow. A finished job has none to count.
		job.Publishing, job.Posted.AtLeast = publishing, job.Posted.AtLeast || publishing && r.draft.Finished == nil
		if err := r.save(ctx, job, usage); err != nil {
			return err
		}
	}
	r.result.Job.Publishing = publishing
	return nil
}

// publishing stores the draft, and then calls write. Once begun, the writes outlast
// ctx, unless the job's queue has ended that and will run the job again.
func (r *run) publishing(ctx context.Context, write func(context.Context) error) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	if err := r.checkpoint(ctx, true); err != nil {
		return err
	}
	if !r.job.Queued {
		var cancel context.CancelFunc
		ctx, cancel = publish.Outlast(ctx)
		defer cancel()
	}
	return write(ctx)
}

// publishingStep is publishing, shown as a step.
func (r *run) publishingStep(ctx context.Context, message string, write func(context.Context) error) error {
	return r.publishing(ctx, func(ctx context.Context) error {
		r.showPublishing(ctx, message)
		return write(ctx)
	})
}

// openDraft drops the work on another head. A job that is left with nothing to
// publish may be cancelled again.
func (r *run) openDraft(ctx context.Context) error {
	d := &r.draft
	if !d.isOf(r.pr) {
		*d = draft{Reading: d.Reading, Next: d.Next}
	}
	if r.result.Job.Publishing && d.Findings == nil && d.Description == nil {
		return r.checkpoint(ctx, false)
	}
	return nil
}

// stampDraft notes the head that the draft's work is on.
func (r *run) stampDraft() {
	if r.pr != nil {
		r.draft.Head, r.draft.BaseBranch = r.pr.Change.Head, r.pr.BaseBranch
	}
}

// finish stores a job that has done its work, before its final status is posted.
func (r *run) finish(ctx context.Context) error {
	r.result.Conclusion, _ = r.conclude()
	if r.draft.Finished != nil || r.tracked == nil && r.result.Job.Publishing {
		return nil
	}
	done := finished{Kind: r.job.Kind, Brief: r.brief, Result: r.result}
	if done.Result.Job = (Job{}); r.tracked != nil {
		done.TrackingID = r.tracked.CommentID
	}
	r.draft = draft{Finished: &done}
	r.stampDraft()
	err := r.checkpoint(ctx, true)
	if err != nil {
		r.dropResult()
	} else if r.tracked != nil {
		r.showPublishing(ctx, "Posting the answer")
	}
	return err
}

// dropResult forgets work that was stopped before it was published, so that no report shows it.
func (r *run) dropResult() {
	r.brief, r.result.Markdown, r.result.Review, r.result.Check = "", "", nil, nil
}

// resumeFinished takes the result of an attempt that finished. It reports false if the
// work has to be done again, for a new head.
func (r *run) resumeFinished(ctx context.Context) (_ bool, err error) {
	done := r.draft.Finished
	var note string
	if r.draft.Head != "" {
		if r.subject, err = r.lookUp(ctx, r.job.Conversation, reviewkit.SurfacePullRequest); err != nil {
			return false, err
		}
	}
	switch {
	case r.draft.isOf(r.pr):
	case done.Kind == JobReview && r.job.Kind == JobReview:
		r.draft = draft{}
		return false, nil
	case !done.Kind.Exclusive():
		note = "_This was written for " + ledger.ShortSHA(r.draft.Head) + r.inHostWords(". The pull request has changed since._")
	}
	job := r.result.Job
	r.result, r.job.Kind, r.brief = done.Result, done.Kind, done.Brief
	r.result.Job, r.result.Usage, r.result.Markdown = job, reviewkit.Usage{}, text.Paragraphs(done.Result.Markdown, note)
	r.trackAt(done.TrackingID)
	r.showPublishing(ctx, "Posting the answer")
	return true, nil
}
