package tasks

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

const (
	// maxPaidWaits bounds the runs that cost tokens and then met an outage. Later ones
	// count as attempts, since the fault may lie with the task.
	maxPaidWaits = 8
	// maxProbeDelay is the longest time between two probes, in units of RetryDelay.
	maxProbeDelay = 15
	// noticeTimeout is short because a task cannot start while its notice is written.
	noticeTimeout = 15 * time.Second
)

// Waiter is a [Worker] that tells people when their job has to wait for an outage.
// [bot.Bot] implements it. Wait is never called while the job runs, and its error
// is only logged.
type Waiter interface {
	Wait(ctx context.Context, job bot.Job, wait bot.TaskWait) error
}

// waitState is what a task has had of outages.
type waitState struct {
	// Wait lasts through the runs that probe, unlike the task's Waiting.
	Wait bot.TaskWait `json:"wait,omitzero"`
	// Error is the message of the task's own latest failure, if it has had one.
	Error string `json:"error,omitempty"`
	// Runs have ended in an outage, and PaidRuns of them had cost tokens.
	Runs     int `json:"runs,omitempty"`
	PaidRuns int `json:"paidRuns,omitempty"`
	// NeedsNotice is set until the worker's Wait has been called, and Noticing during the call.
	NeedsNotice bool `json:"needsNotice,omitempty"`
	Noticing    bool `json:"noticing,omitempty"`
}

func (w waitState) mayWait() bool { return w.PaidRuns < maxPaidWaits }

// outage is a service that is down. All instances share it.
type outage struct {
	// key is stored in the column service, and in a waiting task's waits_for.
	key      string
	service  reviewkit.Service
	failures int
	// probe is the task that may try the service, and probing is set while it does.
	probe   string
	probing bool
	probeAt int64
}

func (tx *writeTx) outages() ([]outage, error) {
	return collect(tx.session, func(rows *sql.Rows, o *outage) error {
		err := rows.Scan(&o.key, &o.failures, &o.probe, &o.probeAt, &o.probing)
		_, service := tx.splitKey(o.key)
		o.service = reviewkit.Service(service)
		return err
	}, `SELECT service, failures, probe, probe_at, EXISTS (SELECT 1 FROM tasks WHERE id = probe AND phase = 'held') FROM outages ORDER BY service`)
}

// setProbe gives a task a while to start, after which another is chosen.
func (tx *writeTx) setProbe(o outage, id string) error {
	return tx.exec(`UPDATE outages SET probe = $2, probe_at = $3 WHERE service = $1`,
		o.key, id, tx.now.Add(tx.q.opts.RetryDelay+2*tx.q.opts.Poll).UnixMilli())
}

// holdBack makes a task that is about to start wait instead, if a service that it
// needs is down and it is not the probe.
func (tx *writeTx) holdBack(r *record) (held bool, _ error) {
	outages, err := tx.outages()
	if err != nil {
		return false, err
	}
	outages = slices.DeleteFunc(outages, func(o outage) bool {
		return o.key != tx.serviceKey(r.Job, o.service) ||
			o.service == reviewkit.ServiceModel && (r.Job.Kind == bot.JobRefresh || r.Job.Kind == bot.JobDecline || r.Job.Publishing)
	})
	// Once a probe is due, the first task to start is it. The chosen one may lack a worker.
	if due := slices.IndexFunc(outages, func(o outage) bool { return o.probe != "" && !o.probing }); due >= 0 {
		r.Task.Waiting = nil
		return false, tx.setProbe(outages[due], r.Task.ID)
	}
	if len(outages) == 0 {
		r.Task.Waiting = nil
		return false, nil
	}
	service := outages[0].service
	return true, tx.waitFor(r, service, 0, service != reviewkit.ServiceHost && r.Task.Waiting == nil)
}

// waitOut requeues a task whose run ended in an outage. That run is not an attempt.
func (tx *writeTx) waitOut(r *record, cause error) error {
	service, _ := reviewkit.ServiceOf(cause)
	w := &r.Outage
	if r.Counted.Tokens() > 0 {
		// The service worked during this run, so the wait starts anew.
		w.Wait, w.PaidRuns = bot.TaskWait{}, w.PaidRuns+1
	}
	w.Runs, w.Error = w.Runs+1, errorMessage(cause)
	r.Task.Attempts--
	return tx.waitFor(r, service, tx.q.opts.backoff(w.Runs, cause), true)
}

func (tx *writeTx) waitFor(r *record, service reviewkit.Service, delay time.Duration, notice bool) error {
	w := &r.Outage
	if w.Wait.For == "" {
		w.Wait = bot.TaskWait{Since: tx.now, Until: tx.now.Add(tx.q.opts.MaxWait)}
	}
	w.Wait.For = service
	r.Task.Waiting = new(w.Wait)
	if notice && !w.NeedsNotice {
		w.NeedsNotice = true
		tx.enqueue(queueJob{Do: doWait, ID: r.Task.ID}, laneFail)
	}
	if err := tx.exec(`UPDATE tasks SET waits_for = $2, wait_until = $3 WHERE id = $1`, r.Task.ID, tx.serviceKey(r.Job, service), w.Wait.Until.UnixMilli()); err != nil {
		return err
	}
	return tx.requeue(r, delay, "Waiting for the "+string(service)+", which is down or limiting requests")
}

// stopWaiting is for a task that has ended, or whose run met no outage.
func (tx *writeTx) stopWaiting(r *record) error {
	if r.Outage.Wait.For == "" {
		return nil
	}
	r.Task.Waiting, r.Outage.Wait, r.Outage.Error = nil, bot.TaskWait{}, ""
	return tx.exec(`UPDATE tasks SET waits_for = '' WHERE id = $1`, r.Task.ID)
}

// noteServices records what a run that has ended found out about the services.
func (tx *writeTx) noteServices(r *record, cause error) error {
	outages, err := tx.outages()
	if err != nil {
		return err
	}
	service, down := reviewkit.ServiceOf(cause)
	down = down && (service != reviewkit.ServiceHost || hostIsDown(cause))
	key, failures := tx.serviceKey(r.Job, service), 1
	for _, o := range outages {
		switch again := down && o.key == key; {
		case o.probe != r.Task.ID:
			down = down && !again
		case again:
			failures = o.failures + 1
		case r.Counted.Models != "", cause == nil && o.service != reviewkit.ServiceModel:
			err = tx.endOutage(o)
		default:
			err = tx.exec(`UPDATE outages SET probe = '', probe_at = 0 WHERE service = $1`, o.key)
		}
		if err != nil {
			return err
		}
	}
	if !down {
		return nil
	}
	delay := min(tx.q.opts.backoff(failures, cause), maxProbeDelay*tx.q.opts.RetryDelay)
	tx.q.opts.Logger.WarnContext(tx.ctx, "a service is down, so tasks wait", "service", service, "host", r.Job.Host, "error", cause)
	return tx.exec(`INSERT INTO outages (service, failures, probe, probe_at) VALUES ($1, $2, '', $3)
		ON CONFLICT (service) DO UPDATE SET failures = $2, probe = '', probe_at = $3`, key, failures, tx.now.Add(delay).UnixMilli())
}

func (tx *writeTx) endOutage(o outage) error {
	tx.q.opts.Logger.InfoContext(tx.ctx, "tasks no longer wait for a service", "service", o.key)
	return tx.exec(`DELETE FROM outages WHERE service = $1`, o.key)
}

// followOutages fails the tasks that have waited too long, ends the outages that are
// over, and chooses the next probes.
func (tx *writeTx) followOutages() error {
	// A task that outlasted the outage, and now only lacks a worker, is not late.
	late, err := tx.records(`WHERE waits_for <> '' AND wait_until <= $1 AND phase = 'waiting'
		AND (not_before > wait_until OR waits_for IN (SELECT service FROM outages)) LIMIT 50`, tx.now.UnixMilli())
	if err != nil {
		return err
	}
	for _, r := range late {
		wait := r.Outage.Wait
		message := fmt.Sprintf("the %s was still down or limiting requests after %s", wait.For, wait.Until.Sub(wait.Since))
		if r.Outage.Error != "" {
			message += ": " + r.Outage.Error
		}
		if err := tx.fail(&r, &reviewkit.Error{Kind: reviewkit.ErrUnavailable, Service: wait.For, Message: message}); err != nil {
			return err
		}
	}
	outages, err := tx.outages()
	for i := 0; i < len(outages) && err == nil; i++ {
		err = tx.follow(outages[i])
	}
	return err
}

func (tx *writeTx) follow(o outage) error {
	if o.probing {
		// The others need not wait for the probe to finish, once a model has answered it.
		probe, err := tx.record(o.probe)
		if err != nil || probe.Outage.Noticing || probe.Counted.Models == "" {
			return err
		}
		return tx.endOutage(o)
	}
	if o.probeAt > tx.now.UnixMilli() {
		return nil
	}
	// Tasks take turns, so that one which always fails cannot keep the others waiting.
	next, err := tx.text(`SELECT id FROM tasks WHERE waits_for <> '' AND waits_for = $1 AND phase = 'waiting' AND not_before <= $2
		ORDER BY not_before, seq LIMIT 1`, o.key, tx.now.UnixMilli())
	if err != nil {
		return err
	}
	if next != "" {
		return tx.setProbe(o, next)
	}
	if waiting, err := tx.text(`SELECT id FROM tasks WHERE waits_for <> '' AND waits_for = $1 LIMIT 1`, o.key); err != nil || waiting != "" {
		return err
	}
	return tx.endOutage(o)
}

// callWait calls Wait for a task that waits. The task is held meanwhile, so that
// the notice cannot overwrite an answer or a final status.
func (q *Queue) callWait(l *lease) error {
	var r record
	err := l.write(func(tx *writeTx) error {
		found, err := tx.records(`WHERE id = $1`, l.job.Args.ID)
		if err != nil || len(found) == 0 {
			return err
		}
		if r = found[0]; r.Phase == phaseWaiting && r.Task.Waiting != nil {
			r.Phase, r.Outage.Noticing = phaseHeld, true
		}
		r.Outage.NeedsNotice = false
		return tx.save(&r)
	})
	if err != nil {
		return err
	}
	if !r.Outage.Noticing {
		return l.finish(func(*writeTx) error { return nil })
	}
	if waiter, ok := q.worker.(Waiter); ok {
		ctx, cancel := context.WithTimeout(l.ctx, noticeTimeout)
		defer cancel()
		if err := q.callWorker(ctx, r.Job.Host, func() error { return waiter.Wait(ctx, r.Job, r.Outage.Wait) }); err != nil {
			q.opts.Logger.WarnContext(ctx, "could not say that a task waits", "task", r.Task.ID, "repo", r.Task.Repo, "pr", r.Task.Number, "error", err)
		}
	}
	return l.finish(func(tx *writeTx) error {
		r, err := tx.record(r.Task.ID)
		if err != nil {
			return err
		}
		r.Phase, r.Outage.Noticing, r.Restart = phaseWaiting, false, false
		if r.Task.Status == bot.TaskCancelled {
			return tx.end(r, bot.TaskCancelled)
		}
		return tx.save(r)
	})
}
