package tasks

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver"

	"github.com/reviewkit/reviewkit"
)

// Why work is interrupted.
var (
	errLeaseLost = reviewkit.Errorf(reviewkit.ErrUnavailable, "the worker lost touch with the queue")
	errShutdown  = errors.New("the server is shutting down")
	errRestart   = errors.New("the pull request has a new head")
)

// lease is this copy's right to work on a job. River would leave the job of a
// dead process running until its time limit, so jobs are kept alive by
// heartbeats, and replaced when those stop.
type lease struct {
	q   *Queue
	job *river.Job[errand]
	// ctx is the worker's. The books are kept under outer, which outlasts it.
	ctx, outer context.Context
	cancel     context.CancelCauseFunc
	// expiry stops the worker before another copy may take over.
	expiry  *time.Timer
	unwatch func() bool
}

func (q *Queue) newLease(ctx context.Context, job *river.Job[errand]) *lease {
	l := &lease{q: q, job: job, outer: context.WithoutCancel(ctx)}
	l.ctx, l.cancel = context.WithCancelCause(ctx)
	l.expiry = time.AfterFunc(l.term(), func() { l.cancel(errLeaseLost) })
	l.unwatch = context.AfterFunc(q.working, func() { l.cancel(errShutdown) })
	q.mu.Lock()
	defer q.mu.Unlock()
	q.leases[job.ID] = l
	return l
}

// term leaves the worker a fifth of the lease to stop in.
func (l *lease) term() time.Duration { return l.q.opts.Lease * 4 / 5 }

func (l *lease) drop() {
	l.expiry.Stop()
	l.unwatch()
	l.cancel(nil)
	l.q.mu.Lock()
	defer l.q.mu.Unlock()
	if l.q.leases[l.job.ID] == l {
		delete(l.q.leases, l.job.ID)
	}
}

// renew extends the lease, or returns errLeaseLost.
func (l *lease) renew(c *change) error {
	running, err := c.number(`SELECT count(*) FROM river_job WHERE id = $1 AND state = 'running'`, l.job.ID)
	if err != nil {
		return err
	}
	if running == 0 {
		return errLeaseLost
	}
	return c.exec(`INSERT INTO leases (job_id, expires) VALUES ($1, $2) ON CONFLICT (job_id) DO UPDATE SET expires = excluded.expires`,
		l.job.ID, c.now.Add(l.q.opts.Lease).UnixMilli())
}

// write makes a change if the job is still this copy's. It waits out a database
// that is down, so that finished work is not lost.
func (l *lease) write(do func(*change) error) error {
	for {
		err := l.q.write(l.outer, func(c *change) error {
			if err := l.renew(c); err != nil {
				return err
			}
			return do(c)
		})
		if !reviewkit.IsTransient(err) || errors.Is(err, errLeaseLost) {
			return err
		}
		l.q.opts.Logger.WarnContext(l.outer, "saving work failed", "id", l.job.Args.ID, "error", err)
		select {
		case <-l.q.working.Done():
			return err
		case <-time.After(l.q.opts.Poll * 4):
		}
	}
}

// finish makes a change and completes the job, both or neither.
func (l *lease) finish(do func(*change) error) error {
	return l.write(func(c *change) error {
		if err := do(c); err != nil {
			return err
		}
		return l.complete(c)
	})
}

func (l *lease) complete(c *change) error {
	if _, err := river.JobCompleteTx[riverdriver.Driver[*sql.Tx]](c.ctx, c.tx, l.job); err != nil {
		return err
	}
	return c.release()
}

// tryAgain returns the error that has River repeat the job, or nil if it has had its tries.
func (l *lease) tryAgain(cause error) error {
	if l.ctx.Err() != nil {
		return river.JobSnooze(0)
	}
	var past struct {
		Snoozes int `json:"snoozes"`
	}
	if err := json.Unmarshal(l.job.Metadata, &past); err != nil || past.Snoozes+1 >= maxTries {
		return err
	}
	return river.JobSnooze(l.q.opts.backoff(past.Snoozes+1, cause))
}

// beat renews this copy's leases, saves its progress, and takes back the work
// of copies that have gone silent.
func (q *Queue) beat(ctx context.Context) error {
	q.mu.Lock()
	leases, attempts := slices.Collect(maps.Values(q.leases)), slices.Collect(maps.Values(q.attempts))
	q.mu.Unlock()
	began := time.Now()
	err := q.write(ctx, func(c *change) error {
		lost := map[*lease]bool{}
		for _, l := range leases {
			if err := l.renew(c); errors.Is(err, errLeaseLost) {
				lost[l] = true
				l.cancel(err)
			} else if err != nil {
				return err
			}
		}
		for _, a := range attempts {
			if lost[a.lease] {
				continue
			}
			if err := a.sync(c); err != nil {
				return err
			}
		}
		if err := c.rescue(); err != nil {
			return err
		}
		return c.release()
	})
	if err == nil {
		for _, l := range leases {
			l.expiry.Reset(l.term() - time.Since(began))
		}
	}
	return err
}

// orphan is a job whose lease has ended.
type orphan struct {
	id     int64
	lane   string
	errand errand
}

// rescue discards orphans and queues their work anew. Since a job is never
// reused, a worker that was only slow cannot write over its successor.
func (c *change) rescue() error {
	// A copy can die between fetching a job and taking its lease.
	err := c.exec(`INSERT INTO leases (job_id, expires) SELECT id, CAST($1 AS BIGINT) FROM river_job
		WHERE state = 'running' AND queue IN ($2, $3, $4, $5) ON CONFLICT (job_id) DO NOTHING`,
		c.now.Add(c.q.opts.Lease).UnixMilli(), laneAccept, laneTasks, laneResolves, laneWords)
	if err != nil {
		return err
	}
	if err := c.exec(`DELETE FROM leases WHERE job_id NOT IN (SELECT id FROM river_job WHERE state = 'running')`); err != nil {
		return err
	}
	orphans, err := collect(c.session, func(rows *sql.Rows, o *orphan) error {
		return rows.Scan(&o.id, &o.lane, &o.errand.Do, &o.errand.ID)
	}, `UPDATE river_job SET state = 'discarded', finalized_at = attempted_at
		WHERE state = 'running' AND id IN (SELECT job_id FROM leases WHERE expires < $1)
		RETURNING id, queue, args ->> 'do', args ->> 'id'`, c.now.UnixMilli())
	if err != nil {
		return err
	}
	for _, o := range orphans {
		c.q.opts.Logger.WarnContext(c.ctx, "resuming work that was cut off", "do", o.errand.Do, "id", o.errand.ID)
		if o.errand.Do != doRun {
			c.enqueue(o.errand, o.lane)
		} else if err := c.recoverTask(o.errand.ID); err != nil {
			return err
		}
	}
	return nil
}

func (c *change) recoverTask(id string) error {
	found, err := c.records(`WHERE id = $1 AND phase IN ('released', 'held')`, id)
	if err != nil || len(found) == 0 {
		return err
	}
	r := &found[0]
	if r.Phase == phaseReleased {
		r.Phase = phaseWaiting
		return c.save(r)
	}
	return c.settle(r, errCrashed)
}
