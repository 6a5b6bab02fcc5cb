package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// Create queues a task that the caller has authorised. A resolve starts from the
// findings of the review that it names, or else of the latest completed one.
func (q *Queue) Create(ctx context.Context, request bot.TaskRequest) (bot.Task, error) {
	switch kind, at := request.Kind, request.Conversation; {
	case kind != bot.JobReview && kind != bot.JobCheck && kind != bot.JobResolve:
		return bot.Task{}, reviewkit.Errorf(reviewkit.ErrInvalid, "taskType is %.40q: use review, check or resolve", kind)
	case at.Repo == "" || len(at.Repo) > maxRepoBytes || strings.Contains(at.Repo, hostSeparator):
		return bot.Task{}, reviewkit.Errorf(reviewkit.ErrInvalid, "repo must name a repository, as owner/name")
	case at.Number < 1:
		return bot.Task{}, reviewkit.Errorf(reviewkit.ErrInvalid, "itemNumber must be the number of a pull request")
	case request.ReviewTaskID != "" && kind != bot.JobResolve:
		return bot.Task{}, reviewkit.Errorf(reviewkit.ErrInvalid, "reviewTaskId is only for a resolve: leave it out")
	}
	if err := checkHost(request.Host); err != nil {
		return bot.Task{}, err
	}
	var r *record
	err := q.write(ctx, func(tx *writeTx) (err error) {
		job := bot.Job{Version: bot.JobVersion, Kind: request.Kind, Host: request.Host, Conversation: request.Conversation, Head: request.Head}
		if job.Kind == bot.JobResolve {
			job.AskedAt = tx.now.UTC()
			if err := tx.linkReview(&job, request.ReviewTaskID); err != nil {
				return err
			}
		}
		if freeSlots, err := tx.freeSlots(); err != nil || freeSlots <= 0 {
			return cmp.Or(err, q.full())
		}
		if r, err = tx.add(job); err != nil {
			return err
		}
		return tx.releaseNext()
	})
	if err != nil {
		return bot.Task{}, err
	}
	return r.Task, nil
}

// linkReview gives a resolve the findings of a review.
func (tx *writeTx) linkReview(job *bot.Job, reviewID string) (err error) {
	job.ParentID, err = tx.text(`SELECT id FROM tasks WHERE repo_key = $1 AND number = $2 AND kind = 'review' AND status = 'completed'
		AND $3 IN ('', id) ORDER BY seq DESC LIMIT 1`, tx.repoKey(job.Host, job.Conversation.Repo), job.Conversation.Number, reviewID)
	if err == nil && job.ParentID == "" && reviewID != "" {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "reviewTaskId %.80q is not a completed review of %s: name one, or leave it out", reviewID, job.Conversation)
	}
	if err != nil {
		return err
	}
	outcomes, err := collect(tx.session, scanJSON[bot.Result], `SELECT result FROM task_results WHERE task_id = $1`, job.ParentID)
	if len(outcomes) > 0 && outcomes[0].Review != nil {
		job.Findings = outcomes[0].Review.Findings
	}
	return err
}

// public returns the task without its result, which JSON would leave as the text "null".
func (r *record) public() bot.Task {
	task := r.Task
	task.Result = nil
	return task
}

// Get returns a task with its result, or [reviewkit.ErrNotFound].
func (q *Queue) Get(ctx context.Context, id string) (bot.Task, error) {
	r, err := q.read(ctx).record(id)
	if err != nil {
		return bot.Task{}, unavailable(err)
	}
	task := r.public()
	if r.Phase != phaseOver {
		return task, nil
	}
	result, err := q.read(ctx).text(`SELECT result FROM task_results WHERE task_id = $1`, id)
	if result != "" {
		task.Result = json.RawMessage(result)
	}
	return task, unavailable(err)
}

// Cancel ends a task, whichever instance is running it. One that has already ended,
// or has begun to publish, is [reviewkit.ErrConflict].
func (q *Queue) Cancel(ctx context.Context, id string) (bot.Task, error) {
	var r *record
	err := q.write(ctx, func(tx *writeTx) (err error) {
		if r, err = tx.record(id); err != nil {
			return err
		}
		if r.Task.Status.Ended() {
			return reviewkit.Errorf(reviewkit.ErrConflict, "task %s has already ended, as %s", id, r.Task.Status)
		}
		if r.Task.Publishing {
			return reviewkit.Errorf(reviewkit.ErrConflict, "it is too late to cancel: the task has begun to publish its result, and will finish that")
		}
		return tx.cancel(r, "the task was cancelled")
	})
	if err != nil {
		return bot.Task{}, err
	}
	return r.public(), nil
}

// Updates returns the steps of a task whose revisions come after a given one: the
// latest 100, and up to 100 earlier ones that began something. The last is the task's present state. There are none if after
// is the current revision.
func (q *Queue) Updates(ctx context.Context, id string, after int64) ([]bot.TaskUpdate, error) {
	r, err := q.read(ctx).record(id)
	if err != nil {
		return nil, unavailable(err)
	}
	if after > r.Task.Revision {
		// The caller is ahead of a database that was restored, or is mistaken.
		after = r.Task.Revision - 1
	}
	updates, err := collect(q.read(ctx), scanJSON[bot.TaskUpdate],
		`SELECT body FROM task_updates WHERE task_id = $1 AND revision > $2 ORDER BY revision`, id, after)
	return updates, unavailable(err)
}

// Stats describe the work of all instances.
type Stats struct {
	// Deliveries have been stored, but not yet accepted.
	Deliveries, Queued, Running int
	// OldestQueued is the age of the oldest queued task.
	OldestQueued time.Duration
}

// Stats counts what is waiting and running.
func (q *Queue) Stats(ctx context.Context) (Stats, error) {
	var stats Stats
	var oldest int64
	err := q.read(ctx).row(`SELECT (SELECT count(*) FROM deliveries WHERE status = 'pending'),
		(SELECT count(*) FROM tasks WHERE status = 'running'), count(*), coalesce(min(created_at), 0) FROM tasks WHERE status = 'queued'`).
		Scan(&stats.Deliveries, &stats.Running, &stats.Queued, &oldest)
	if stats.Queued > 0 {
		stats.OldestQueued = max(time.Since(time.UnixMilli(oldest)), 0)
	}
	return stats, unavailable(err)
}
