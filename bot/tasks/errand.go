package tasks

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/riverqueue/river"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// Each lane is a queue in River, with workers of its own.
const (
	laneAccept   = "accept"
	laneTasks    = "tasks"
	laneResolves = "resolves"
	laneWords    = "last-words"
)

func laneOf(kind bot.JobKind) string {
	if kind == bot.JobResolve {
		return laneResolves
	}
	return laneTasks
}

func (o Options) workersIn(lane string) int {
	switch lane {
	case laneTasks:
		return o.Workers
	case laneResolves:
		return max(o.Workers/2, 1)
	default:
		return 16
	}
}

// errand is a job in River: one call of the [Worker], for a delivery or a task.
type errand struct {
	Do string `json:"do"`
	ID string `json:"id"`
}

const (
	doAccept = "accept"
	doRun    = "run"
	doFail   = "fail"
)

func (errand) Kind() string { return "reviewkit" }

const (
	// maxTries bounds the calls of Accept for a delivery and of Fail for a task.
	// By default they span about 40 minutes.
	maxTries = 12
	// callTimeout bounds one such call.
	callTimeout = 2 * time.Minute
)

func (q *Queue) newRiver() (*river.Client[*sql.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(q.work))
	lanes := map[string]river.QueueConfig{}
	for _, lane := range []string{laneAccept, laneTasks, laneResolves, laneWords} {
		lanes[lane] = river.QueueConfig{MaxWorkers: q.opts.workersIn(lane)}
	}
	return river.NewClient(q.db.driver, &river.Config{
		Workers: workers, Queues: lanes, Logger: q.opts.Logger,
		PollOnly: true, FetchPollInterval: q.opts.Poll, FetchCooldown: min(q.opts.Poll, 10*time.Millisecond),
		// A job has its own time limit, and leases tell of a crash much sooner than River could.
		JobTimeout:                  -1,
		CompletedJobRetentionPeriod: 10 * time.Minute,
		DiscardedJobRetentionPeriod: 24 * time.Hour,
	})
}

// enqueue adds a job when the change commits. One insert of many is much cheaper than many of one.
func (c *change) enqueue(e errand, lane string) {
	c.errands = append(c.errands, river.InsertManyParams{Args: e, InsertOpts: &river.InsertOpts{Queue: lane}})
}

func (q *Queue) work(ctx context.Context, job *river.Job[errand]) error {
	l := q.newLease(ctx, job)
	defer l.drop()
	var err error
	switch job.Args.Do {
	case doAccept:
		err = q.accept(l)
	case doRun:
		err = q.run(l)
	case doFail:
		err = q.lastWord(l)
	default:
		err = fmt.Errorf("this version cannot %q", job.Args.Do)
	}
	if errors.Is(err, errLeaseLost) {
		q.opts.Logger.WarnContext(ctx, "work was taken over after its lease ended", "id", job.Args.ID)
		return nil
	}
	return err
}

// lastWord calls Fail for a task that did not complete.
func (q *Queue) lastWord(l *lease) error {
	var r record
	err := l.write(func(c *change) error {
		found, err := c.records(`WHERE id = $1`, l.job.Args.ID)
		if len(found) > 0 {
			r = found[0]
		}
		return err
	})
	if err != nil {
		return err
	}
	if !r.OwesWord {
		return l.finish(func(*change) error { return nil })
	}
	ctx, cancel := context.WithTimeout(l.ctx, callTimeout)
	defer cancel()
	err = q.shield(ctx, func() error { return q.worker.Fail(ctx, r.Job, revive(r.ErrorKind, r.Task.Error)) })
	if err != nil {
		q.opts.Logger.WarnContext(ctx, "giving a task its last word failed", "task", r.Task.ID, "repo", r.Task.Repo, "pr", r.Task.Number, "error", err)
		if again := l.tryAgain(err); again != nil {
			// Only the host is owed another try.
			return cmp.Or(l.write(func(c *change) error { return c.markReported(r.Task.ID) }), again)
		}
	}
	return l.finish(func(c *change) error {
		r.OwesWord = false
		return c.save(&r)
	})
}

func (c *change) markReported(id string) error {
	r, err := c.record(id)
	if err != nil {
		return err
	}
	r.Job.Reported = true
	return c.save(r)
}

// backoff is the wait after a number of failures, the last of them with cause.
func (o Options) backoff(failures int, cause error) time.Duration {
	return max(o.RetryDelay*time.Duration(failures*failures), min(reviewkit.RetryAfter(cause), time.Hour))
}

// shield turns a worker's panic into an error.
func (q *Queue) shield(ctx context.Context, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			q.opts.Logger.ErrorContext(ctx, "the worker panicked", "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("the worker panicked: %v", cause)
		}
	}()
	return call()
}
