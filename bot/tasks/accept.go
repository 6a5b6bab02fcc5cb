package tasks

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// accept passes a delivery to the worker's Accept, and queues the job that it returns.
// A deferred delivery is expanded instead.
func (q *Queue) accept(l *lease) error {
	d := storedDelivery{id: l.job.Args.ID}
	err := l.write(func(tx *writeTx) error {
		return tx.row(`SELECT conversation, activity, parent FROM deliveries WHERE id = $1`, d.id).Scan(&d.conversation, &d.activity, &d.parent)
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(l.ctx, callTimeout)
	defer cancel()
	var activity reviewkit.Activity
	var expansion []reviewkit.Activity
	var job bot.Job
	err = json.Unmarshal([]byte(d.activity), &activity)
	activity.Host, _ = q.keys.splitKey(d.conversation)
	expander, expands := q.worker.(Expander)
	expands = expands && activity.Deferred != "" && d.parent == ""
	if err == nil {
		err = q.callWorker(ctx, activity.Host, func() (err error) {
			if expands {
				expansion, err = expander.Expand(ctx, activity)
			} else {
				job, err = q.worker.Accept(ctx, activity)
			}
			return err
		})
	}
	status := "accepted"
	if err != nil {
		q.opts.Logger.WarnContext(ctx, "accepting a delivery failed",
			"delivery", d.id, "repo", activity.Conversation.Repo, "pr", activity.Conversation.Number, "error", err)
		if again := l.tryAgain(err); again != nil && (reviewkit.IsTransient(err) || ctx.Err() != nil) {
			return again
		}
		status, job, expansion = "failed", bot.Job{}, nil
	}
	if activity.Deferred != "" {
		// Its Kind is a guess, so it must cancel or restart nothing.
		activity.Kind = ""
	}
	job.Host, job.Conversation = activity.Host, cmp.Or(job.Conversation, activity.Conversation)
	return l.finish(func(tx *writeTx) (err error) {
		var taskID string
		if expands {
			err = tx.storeExpansion(d, expansion)
		} else {
			taskID, err = tx.apply(activity, job)
		}
		if err != nil {
			return err
		}
		if err := tx.exec(`UPDATE deliveries SET status = $2, task_id = $3, activity = '' WHERE id = $1`, d.id, status, taskID); err != nil {
			return err
		}
		next, err := tx.text(`SELECT id FROM deliveries WHERE status = 'pending' AND conversation = $1 ORDER BY seq LIMIT 1`, d.conversation)
		if next != "" {
			tx.enqueue(queueJob{Do: doAccept, ID: next}, laneAccept)
		}
		return err
	})
}

// apply creates, restarts or cancels tasks for an activity and its job. It returns
// the ID of the job's task, if there is one.
func (tx *writeTx) apply(activity reviewkit.Activity, job bot.Job) (string, error) {
	jobKey := tx.key(job.Host, job.ID)
	earlier, err := tx.records(`WHERE id = (SELECT task_id FROM task_keys WHERE job_id = $1)`, jobKey)
	if err != nil {
		return "", err
	}
	var taskID string
	if len(earlier) > 0 && earlier[0].Task.Status != bot.TaskFailed && earlier[0].Task.Status != bot.TaskCancelled {
		taskID = earlier[0].Task.ID
	}
	switch activity.Kind {
	case reviewkit.ActivityClosed:
		err = tx.cancelAll(activity.Host, activity.Conversation)
	case reviewkit.ActivityPushed:
		var restarted string
		if restarted, err = tx.restartReviews(activity, job, taskID); job.Kind == bot.JobReview {
			taskID = cmp.Or(restarted, taskID)
		}
	default:
	}
	if err != nil || job.Kind == "" {
		return "", err
	}
	if job.Kind == bot.JobRefresh {
		if taskID, err = tx.waitingRefresh(job.Host, job.Conversation); err != nil {
			return "", err
		}
	}
	if taskID == "" {
		if job.Kind == bot.JobResolve && job.ParentID == "" && job.Instruction == "" {
			if err := tx.linkReview(&job, ""); err != nil {
				return "", err
			}
		}
		r, err := tx.add(job)
		if pr := activity.PullRequest; err == nil && pr != nil {
			err = tx.setTitle(r, pr.Title, pr.URL)
		}
		if err != nil {
			return "", err
		}
		taskID = r.Task.ID
		if len(earlier) > 0 {
			if err := tx.takeOver(&earlier[0], r); err != nil {
				return "", err
			}
		}
	}
	if job.ID == "" {
		return taskID, nil
	}
	return taskID, tx.exec(`INSERT INTO task_keys (job_id, task_id) VALUES ($1, $2) ON CONFLICT (job_id) DO UPDATE SET task_id = $2`, jobKey, taskID)
}

// exclusiveTasks returns a pull request's unfinished tasks that must run one at a time, in order.
func (tx *writeTx) exclusiveTasks(host string, conversation reviewkit.Conversation) ([]record, error) {
	return tx.conversationTasks(host, conversation, `phase <> 'over' AND takes_turns AND status <> 'cancelled' ORDER BY seq`)
}

// waitingRefresh returns the ID of a refresh that has not started, and so will see
// every thread that has changed by now.
func (tx *writeTx) waitingRefresh(host string, conversation reviewkit.Conversation) (string, error) {
	unfinished, err := tx.exclusiveTasks(host, conversation)
	for _, r := range unfinished {
		if r.Job.Kind == bot.JobRefresh && r.Task.Status == bot.TaskQueued {
			return r.Task.ID, nil
		}
	}
	return "", err
}

func (tx *writeTx) cancelAll(host string, conversation reviewkit.Conversation) error {
	unfinished, err := tx.conversationTasks(host, conversation, `phase <> 'over' AND status <> 'cancelled' ORDER BY seq`)
	if err != nil {
		return err
	}
	for _, r := range unfinished {
		if err := tx.cancel(&r, "the pull request was closed"); err != nil {
			return err
		}
	}
	return nil
}

// restartReviews points a pull request's reviews at its new head, and returns the
// ID of one of them. Known is the ID of the task that this push was already
// applied to, if any.
func (tx *writeTx) restartReviews(push reviewkit.Activity, job bot.Job, known string) (taskID string, err error) {
	unfinished, err := tx.exclusiveTasks(push.Host, push.Conversation)
	if err != nil {
		return "", err
	}
	head := job.Head
	if head == "" && push.PullRequest != nil {
		head = push.PullRequest.Change.Head
	}
	for _, r := range unfinished {
		if r.Job.Kind != bot.JobReview {
			continue
		}
		if taskID = r.Task.ID; taskID == known && r.Job.Head == head {
			continue
		}
		r.Job.Head, r.Restart = cmp.Or(head, r.Job.Head), r.Phase == phaseHeld
		if job.Kind == bot.JobReview {
			r.Job.NoCheck = r.Job.NoCheck && job.NoCheck
		}
		if err := tx.save(&r); err != nil {
			return "", err
		}
	}
	return taskID, nil
}
