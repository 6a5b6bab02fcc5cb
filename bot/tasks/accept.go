package tasks

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// accept asks the worker what a delivery calls for, and acts on the answer.
func (q *Queue) accept(l *lease) error {
	id := l.job.Args.ID
	var conversation, body string
	err := l.write(func(c *change) error {
		return c.row(`SELECT conversation, activity FROM deliveries WHERE id = $1`, id).Scan(&conversation, &body)
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(l.ctx, callTimeout)
	defer cancel()
	var activity reviewkit.Activity
	var job bot.Job
	err = q.shield(ctx, func() (err error) {
		if err = json.Unmarshal([]byte(body), &activity); err == nil {
			job, err = q.worker.Accept(ctx, activity)
		}
		return err
	})
	status := "accepted"
	if err != nil {
		q.opts.Logger.WarnContext(ctx, "accepting a delivery failed",
			"delivery", id, "repo", activity.Conversation.Repo, "pr", activity.Conversation.Number, "error", err)
		if again := l.tryAgain(err); again != nil && (reviewkit.IsTransient(err) || ctx.Err() != nil) {
			return again
		}
		status, job = "failed", bot.Job{}
	}
	job.Conversation = cmp.Or(job.Conversation, activity.Conversation)
	return l.finish(func(c *change) error {
		taskID, err := c.apply(activity, job)
		if err != nil {
			return err
		}
		if err := c.exec(`UPDATE deliveries SET status = $2, task_id = $3, activity = '' WHERE id = $1`, id, status, taskID); err != nil {
			return err
		}
		next, err := c.text(`SELECT id FROM deliveries WHERE status = 'pending' AND conversation = $1 ORDER BY seq LIMIT 1`, conversation)
		if next != "" {
			c.enqueue(errand{Do: doAccept, ID: next}, laneAccept)
		}
		return err
	})
}

// apply changes the tasks as an activity and its job call for. It returns the
// task that stands for the job, if there is one.
func (c *change) apply(activity reviewkit.Activity, job bot.Job) (string, error) {
	earlier, err := c.records(`WHERE id = (SELECT task_id FROM task_keys WHERE job_id = $1)`, job.ID)
	if err != nil {
		return "", err
	}
	var taskID string
	if len(earlier) > 0 && earlier[0].Task.Status != bot.TaskFailed && earlier[0].Task.Status != bot.TaskCancelled {
		taskID = earlier[0].Task.ID
	}
	switch activity.Kind {
	case reviewkit.ActivityClosed:
		err = c.cancelAll(activity.Conversation)
	case reviewkit.ActivityPushed:
		var restarted string
		if restarted, err = c.restartReviews(activity, job, taskID); job.Kind == bot.JobReview {
			taskID = cmp.Or(restarted, taskID)
		}
	default:
	}
	if err != nil || job.Kind == "" {
		return "", err
	}
	if taskID == "" {
		if job.Kind == bot.JobResolve && job.ParentID == "" {
			if err := c.link(&job, ""); err != nil {
				return "", err
			}
		}
		r, err := c.add(job)
		if err != nil {
			return "", err
		}
		taskID = r.Task.ID
		// The new task takes over the tracking comment, which a late Fail would overwrite.
		if len(earlier) > 0 && earlier[0].OwesWord {
			earlier[0].OwesWord = false
			if err := c.save(&earlier[0]); err != nil {
				return "", err
			}
		}
	}
	if job.ID == "" {
		return taskID, nil
	}
	return taskID, c.exec(`INSERT INTO task_keys (job_id, task_id) VALUES ($1, $2) ON CONFLICT (job_id) DO UPDATE SET task_id = $2`, job.ID, taskID)
}

// line returns the tasks that take turns at a pull request, and have not ended.
func (c *change) line(conversation reviewkit.Conversation) ([]record, error) {
	return c.records(`WHERE phase <> 'over' AND repo_key = $1 AND number = $2 AND takes_turns AND status <> 'cancelled' ORDER BY seq`,
		repoKey(conversation.Repo), conversation.Number)
}

func (c *change) cancelAll(conversation reviewkit.Conversation) error {
	unfinished, err := c.records(`WHERE phase <> 'over' AND repo_key = $1 AND number = $2 AND status <> 'cancelled' ORDER BY seq`,
		repoKey(conversation.Repo), conversation.Number)
	if err != nil {
		return err
	}
	for _, r := range unfinished {
		if err := c.cancel(&r, "the pull request was closed"); err != nil {
			return err
		}
	}
	return nil
}

// restartReviews points a pull request's reviews at its new head, and returns
// one of them. Known is the task that has already heard of this push, if any has.
func (c *change) restartReviews(push reviewkit.Activity, job bot.Job, known string) (taskID string, err error) {
	line, err := c.line(push.Conversation)
	if err != nil {
		return "", err
	}
	head := job.Head
	if head == "" && push.PullRequest != nil {
		head = push.PullRequest.Change.Head
	}
	for _, r := range line {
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
		if err := c.save(&r); err != nil {
			return "", err
		}
	}
	return taskID, nil
}
