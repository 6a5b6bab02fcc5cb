package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

const maxAttempts = 3

var errCrashed = reviewkit.Errorf(reviewkit.ErrUnavailable, "the server stopped without warning while it ran the task")

// attempt is a task that this copy is running.
type attempt struct {
	*lease

	mu sync.Mutex
	// steps have not been saved yet, and usage is the attempt's total.
	steps []reviewkit.Progress
	usage reviewkit.Usage
	// output is that of the latest step, saved or not.
	output string
	// reported is the job's error as the worker told others of it, without secrets.
	reported string
}

func (q *Queue) run(l *lease) error {
	var job bot.Job
	err := l.write(func(c *change) (err error) {
		if job, err = c.claim(l.job.Args.ID); err != nil {
			return err
		}
		if job.Kind == "" {
			return l.complete(c)
		}
		return c.release()
	})
	if err != nil || job.Kind == "" {
		return err
	}

	a := &attempt{lease: l}
	q.mu.Lock()
	q.attempts[job.ID] = a
	q.mu.Unlock()
	var outcome bot.Result
	err = q.shield(l.ctx, func() (err error) {
		outcome, err = q.worker.Run(context.WithValue(l.ctx, attemptKey{}, a), job)
		return err
	})
	q.mu.Lock()
	if q.attempts[job.ID] == a {
		delete(q.attempts, job.ID)
	}
	q.mu.Unlock()
	return a.conclude(outcome, err)
}

// claim starts an attempt, and returns its job. That has no kind if the task is not to run now.
func (c *change) claim(id string) (bot.Job, error) {
	// A task is already held if this job claimed it, but did not learn that it had.
	found, err := c.records(`WHERE id = $1 AND phase IN ('released', 'held')`, id)
	if err != nil || len(found) == 0 {
		return bot.Job{}, err
	}
	r := &found[0]
	if r.Phase == phaseHeld {
		return bot.Job{}, c.settle(r, errShutdown)
	}
	switch r.Reserved, err = c.reserve(r); {
	case errors.Is(err, errAllReserved):
		return bot.Job{}, c.requeue(r, c.q.opts.RetryDelay, "Waiting for running tasks, which have reserved the day's tokens")
	case errors.Is(err, reviewkit.ErrForbidden):
		return bot.Job{}, c.fail(r, err)
	case err != nil:
		return bot.Job{}, err
	}
	r.Phase, r.Counted = phaseHeld, reviewkit.Usage{}
	r.Task.Status, r.Task.Progress = bot.TaskRunning, reviewkit.Progress{}
	r.Task.Attempts++
	job := r.Job
	job.Queued = true
	job.SpentTokens += r.Task.Usage.Tokens()
	job.MaxTokens = cmp.Or(r.Reserved, job.MaxTokens)
	return job, c.publish(r)
}

// conclude stores what came of the attempt.
func (a *attempt) conclude(outcome bot.Result, cause error) error {
	a.count(outcome.Usage)
	var result []byte
	if cause == nil || outcome.Markdown != "" {
		var err error
		if result, err = json.Marshal(outcome); err != nil {
			cause = fmt.Errorf("cannot store the outcome: %w", err)
		}
	}
	if cause != nil {
		cause = a.explain(cause)
	}
	return a.finish(func(c *change) error {
		r, err := c.record(a.job.Args.ID)
		if err != nil {
			return err
		}
		if err := a.flush(c, r); err != nil {
			return err
		}
		r.Job.Reported = outcome.Job.Reported
		if err := c.settle(r, cause); err != nil || r.Phase != phaseOver || result == nil {
			return err
		}
		return c.exec(`INSERT INTO task_results (task_id, result) VALUES ($1, $2)`, r.Task.ID, string(result))
	})
}

// explain prefers the reason for an interruption to the error that it caused.
func (a *attempt) explain(err error) error {
	if a.ctx.Err() != nil {
		return context.Cause(a.ctx)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.reported != "" {
		return &reviewkit.Error{Message: a.reported, Err: err}
	}
	return err
}

// settle decides what becomes of a task whose attempt is over.
func (c *change) settle(r *record, cause error) error {
	crashed := errors.Is(cause, errCrashed)
	switch {
	case r.Task.Status == bot.TaskCancelled:
		return c.end(r, bot.TaskCancelled)
	case r.Restart && !crashed, errors.Is(cause, errRestart):
		if cause == nil {
			// The request has had its answer, and a worker would not run it twice.
			r.Job.Mention, r.Job.TrackingID = nil, ""
		}
		r.Task.Attempts--
		return c.requeue(r, 0, "Starting again on the new head")
	case cause == nil:
		r.Task.Progress.Percent = 100
		return c.end(r, bot.TaskCompleted)
	case errors.Is(cause, errShutdown):
		r.Task.Attempts--
		return c.requeue(r, 0, "Waiting for a server")
	case !reviewkit.IsTransient(cause) || r.Task.Attempts >= maxAttempts:
		return c.fail(r, cause)
	case crashed:
		return c.requeue(r, 0, "Trying again: "+describe(cause))
	default:
		return c.requeue(r, c.q.opts.backoff(r.Task.Attempts, cause), "Trying again: "+describe(cause))
	}
}
