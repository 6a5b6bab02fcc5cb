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

// Each lane is a queue in River, with workers of its own. The names are stored, so
// they must not change.
const (
	laneAccept   = "accept"
	laneTasks    = "tasks"
	laneResolves = "resolves"
	laneFail     = "last-words"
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

// queueJob holds the arguments of a River job, which makes one call of the [Worker],
// for a delivery or a task.
type queueJob struct {
	Do string `json:"do"`
	ID string `json:"id"`
}

const (
	doAccept = "accept"
	doRun    = "run"
	doFail   = "fail"
	doWait   = "wait"
)

func (queueJob) Kind() string { return "reviewkit" }

const (
	// maxTries bounds the calls of Accept for a delivery and of Fail for a task.
	// By default they span half an hour. In an outage, they go on for MaxWait.
	maxTries = 12
	// maxDelay is the longest backoff, in units of RetryDelay: five minutes by default.
	maxDelay = 75
	// callTimeout bounds one such call.
	callTimeout = 2 * time.Minute
)

func (q *Queue) newRiver() (*river.Client[*sql.Tx], error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(q.work))
	lanes := map[string]river.QueueConfig{}
	for _, lane := range []string{laneAccept, laneTasks, laneResolves, laneFail} {
		lanes[lane] = river.QueueConfig{MaxWorkers: q.opts.workersIn(lane)}
	}
	return river.NewClient(q.db.driver, &river.Config{
		Workers: workers, Queues: lanes, Logger: q.opts.Logger,
		PollOnly: true, FetchPollInterval: q.opts.Poll, FetchCooldown: min(q.opts.Poll, 10*time.Millisecond),
		// River's timeout is off: a job has its own time limit, and leases detect a crash much sooner.
		JobTimeout:                  -1,
		CompletedJobRetentionPeriod: 10 * time.Minute,
		DiscardedJobRetentionPeriod: 24 * time.Hour,
	})
}

// enqueue adds a River job when the transaction commits. Inserting the jobs
// together is much cheaper than one by one.
func (tx *writeTx) enqueue(args queueJob, lane string) {
	tx.newJobs = append(tx.newJobs, river.InsertManyParams{Args: args, InsertOpts: &river.InsertOpts{Queue: lane}})
}

func (q *Queue) work(ctx context.Context, job *river.Job[queueJob]) error {
	l := q.newLease(ctx, job)
	defer l.close()
	var err error
	switch job.Args.Do {
	case doAccept:
		err = q.accept(l)
	case doRun:
		err = q.run(l)
	case doFail:
		err = q.callFail(l)
	case doWait:
		err = q.callWait(l)
	default:
		err = fmt.Errorf("unknown queue job %q: it may be from a newer version", job.Args.Do)
	}
	if errors.Is(err, errLeaseLost) {
		q.opts.Logger.WarnContext(ctx, "the lease expired, so another worker took over the job", "id", job.Args.ID)
		return nil
	}
	return err
}

// callFail calls Fail for a task that did not complete.
func (q *Queue) callFail(l *lease) error {
	var r record
	err := l.write(func(tx *writeTx) error {
		found, err := tx.records(`WHERE id = $1`, l.job.Args.ID)
		if len(found) > 0 {
			r = found[0]
		}
		return err
	})
	if err != nil {
		return err
	}
	if !r.NeedsFail {
		return l.finish(func(*writeTx) error { return nil })
	}
	ctx, cancel := context.WithTimeout(l.ctx, callTimeout)
	defer cancel()
	err = q.callWorker(ctx, r.Job.Host, func() error { return q.worker.Fail(ctx, r.Job, restoreError(r.ErrorKind, r.Task.Error)) })
	if err != nil {
		q.opts.Logger.WarnContext(ctx, "could not post the final status", "task", r.Task.ID, "repo", r.Task.Repo, "pr", r.Task.Number, "error", err)
		if again := l.tryAgain(err); again != nil {
			// The notifiers have been told, so the retry only has to write to the code host.
			return cmp.Or(l.write(func(tx *writeTx) error { return tx.markReported(r.Task.ID) }), again)
		}
	}
	return l.finish(func(tx *writeTx) error {
		// The task may have been retried meanwhile.
		r, err := tx.record(r.Task.ID)
		if err != nil {
			return err
		}
		r.NeedsFail = false
		return tx.save(r)
	})
}

func (tx *writeTx) markReported(id string) error {
	r, err := tx.record(id)
	if err != nil {
		return err
	}
	r.Job.Reported = true
	return tx.save(r)
}

// backoff returns the delay before a retry, given the number of failures and the latest one.
func (o Options) backoff(failures int, cause error) time.Duration {
	return max(o.RetryDelay*time.Duration(min(failures*failures, maxDelay)), min(reviewkit.RetryAfter(cause), time.Hour))
}

// callWorker makes one of the worker's short calls, which all hosts have the same lanes for.
func (q *Queue) callWorker(ctx context.Context, host string, call func() error) error {
	return q.hostCalls.do(host, func() error { return q.catchPanic(ctx, "the worker", call) })
}

// catchPanic logs a panic in the user's code, which name describes, and returns it as an error.
func (q *Queue) catchPanic(ctx context.Context, name string, call func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			q.opts.Logger.ErrorContext(ctx, name+" panicked", "panic", cause, "stack", string(debug.Stack()))
			err = fmt.Errorf("%s panicked: %v", name, cause)
		}
	}()
	return call()
}
