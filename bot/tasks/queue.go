// Package tasks is a durable queue for a bot's work, on a SQLite file or on a
// PostgreSQL database that any number of instances share.
//
// [Queue.Deliver] stores a webhook's activity. Dedicated workers pass it to
// [Worker.Accept] at once, and queue the resulting job as a task. [Queue.Create]
// queues a task directly. Tasks that change a pull request's findings run one at a
// time, in order. Repositories are served round-robin, and resolves have workers
// of their own.
//
// An outage or a rate limit of a [reviewkit.Service] is waited out: one task probes
// the service, across all instances, and the others hold back. Any other transient
// failure or a crash gets three attempts, which share one token
// budget. Every task that does not complete is handed to [Worker.Fail]. Work may
// be repeated, so a worker must check for its earlier writes before it writes, as
// a [bot.Bot] does.
package tasks

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/riverqueue/river"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/config"
)

// Worker does a queue's work. [bot.Bot] implements it, and documents each method.
// An implementation is safe for concurrent use, returns soon after its context
// ends, and may be given the same activity or job more than once.
type Worker interface {
	Accept(ctx context.Context, activity reviewkit.Activity) (bot.Job, error)
	Run(ctx context.Context, job bot.Job) (bot.Result, error)
	Fail(ctx context.Context, job bot.Job, cause error) error
}

// Options configure a [Queue]. The zero value works.
type Options struct {
	// Workers is how many reviews, checks and questions this instance runs at once.
	// The default is 4. Resolves have workers of their own: half as many, and at least
	// one.
	Workers int
	// MaxQueued bounds the deliveries and tasks that wait. The default is 5,000.
	MaxQueued int
	// DailyTokens cap what all instances together spend in a day, in UTC.
	DailyTokens config.DailyTokens
	// DailyCost does the same in dollars. A model whose price is unknown is then refused.
	DailyCost config.DailyCost
	// Retention is how long ended tasks and deliveries are kept. The default is 30 days.
	Retention time.Duration
	// DefaultHost is the Host of the activities and tasks that name none, stored ones
	// included. A queue that serves several hosts keeps their work, lessons, caps and
	// outages apart. Once a database holds work, this must not change from one name to another.
	DefaultHost string
	// Logger defaults to one that discards.
	Logger *slog.Logger
	// OnEnd is called once for a task that has ended, on the instance that ended it.
	// The task has no Result. It must be quick, and safe for concurrent use. If it
	// panics, the panic is logged and the queue carries on.
	OnEnd func(bot.Task)

	// Lease is how long an instance keeps its work after its last heartbeat. The
	// default is 15 seconds.
	Lease time.Duration
	// Poll is how often an instance looks for work, saves progress and renews its
	// leases. The default is 250 ms, and it may be at most a quarter of Lease.
	Poll time.Duration
	// RetryDelay is the first wait after a transient failure. The default is 4 seconds.
	RetryDelay time.Duration
	// MaxWait is how long a task waits for an outage to pass. The default is an hour.
	MaxWait time.Duration
}

func (o Options) withDefaults() (Options, error) {
	o.Workers, o.MaxQueued = cmp.Or(o.Workers, 4), cmp.Or(o.MaxQueued, 5000)
	o.Retention, o.RetryDelay = cmp.Or(o.Retention, 30*24*time.Hour), cmp.Or(o.RetryDelay, 4*time.Second)
	o.Lease, o.MaxWait = cmp.Or(o.Lease, 15*time.Second), cmp.Or(o.MaxWait, time.Hour)
	o.Poll = cmp.Or(o.Poll, min(250*time.Millisecond, o.Lease/4))
	o.Logger = cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	switch {
	case min(o.Workers, o.MaxQueued, o.DailyTokens.Total, o.DailyTokens.PerRepository) < 0, min(o.Retention, o.RetryDelay, o.Lease, o.MaxWait) < 0,
		min(o.DailyCost.Total, o.DailyCost.PerRepository) < 0:
		return o, reviewkit.Errorf(reviewkit.ErrInvalid, "a number or a duration in the queue's options is negative: use zero for the default")
	case o.Workers > river.QueueNumWorkersMax:
		return o, reviewkit.Errorf(reviewkit.ErrInvalid, "%d workers are too many: use at most %d", o.Workers, river.QueueNumWorkersMax)
	case o.Poll < time.Millisecond || o.Poll > o.Lease/4:
		return o, reviewkit.Errorf(reviewkit.ErrInvalid, "the queue's Poll is %s: use from 1ms to a quarter of its Lease", o.Poll)
	}
	return o, checkHost(o.DefaultHost)
}

// stopGrace is how long interrupted work gets to finish its tracking comment.
const stopGrace = 30 * time.Second

// Queue keeps deliveries and tasks. It is safe for concurrent use.
type Queue struct {
	opts      Options
	db        *database
	river     *river.Client[*sql.Tx]
	intake    chan *pendingDelivery
	health    health
	keys      keys
	hostCalls hostCalls

	// alive is cancelled by Close, and working when Stop's context ends.
	alive, working   context.Context
	close, interrupt context.CancelFunc
	background       sync.WaitGroup

	lifecycle sync.Mutex
	worker    Worker
	// stopMaintenance is set between Start and Stop.
	stopMaintenance func()

	mu       sync.Mutex
	leases   map[int64]*lease
	attempts map[string]*attempt
}

// Open opens a SQLite file, which it creates if need be, or a postgres:// URL,
// and brings the schema up to date. It refuses a database that a newer version
// has written. Give it a database or schema that holds no other River queue.
// No work is done until [Queue.Start].
func Open(ctx context.Context, databaseURL string, opts Options) (*Queue, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	db, err := openDatabase(ctx, databaseURL, opts.Lease)
	if err != nil {
		return nil, err
	}
	q := &Queue{opts: opts, db: db, intake: make(chan *pendingDelivery), leases: map[int64]*lease{}, attempts: map[string]*attempt{}}
	q.keys, q.hostCalls = keys{opts.DefaultHost}, hostCalls{running: map[string]int{}, down: map[string]bool{}}
	if q.river, err = q.newRiver(); err != nil {
		_ = db.Close()
		return nil, fmt.Errorf("setting up the queue: %w", err)
	}
	q.alive, q.close = context.WithCancel(context.WithoutCancel(ctx))
	q.working, q.interrupt = context.WithCancel(q.alive)
	q.background.Go(q.storeDeliveries)
	return q, nil
}

// Start processes work in the background until [Queue.Stop], even if ctx ends. A
// queue can be started only once.
func (q *Queue) Start(ctx context.Context, worker Worker) error {
	q.lifecycle.Lock()
	defer q.lifecycle.Unlock()
	switch {
	case worker == nil:
		return reviewkit.Errorf(reviewkit.ErrInvalid, "the queue needs a worker")
	case q.worker != nil || q.alive.Err() != nil:
		return reviewkit.Errorf(reviewkit.ErrConflict, "the queue has been started or closed: open another")
	}
	q.worker = worker
	ctx = context.WithoutCancel(ctx)
	if err := q.river.Start(ctx); err != nil {
		q.worker = nil
		return unavailable(err)
	}
	ctx, cancel := context.WithCancel(ctx)
	var maintenance sync.WaitGroup
	maintenance.Go(func() { q.repeat(ctx, q.opts.Poll, "renewing leases", q.heartbeat) })
	maintenance.Go(func() { q.repeat(ctx, min(max(q.opts.Retention, q.opts.Poll), time.Minute), "pruning", q.prune) })
	q.stopMaintenance = func() { cancel(); maintenance.Wait() }
	return nil
}

// Stop takes no more work, and waits for what is running. When ctx ends, it
// interrupts and requeues the rest, which does not count as an attempt and is not
// an error. A stopped queue still stores deliveries and serves queries about
// tasks.
func (q *Queue) Stop(ctx context.Context) error {
	q.lifecycle.Lock()
	defer q.lifecycle.Unlock()
	if q.stopMaintenance == nil {
		return nil
	}
	defer func() { q.stopMaintenance(); q.stopMaintenance = nil }()
	graceCtx, endGrace := context.WithCancel(context.WithoutCancel(ctx))
	defer endGrace()
	defer context.AfterFunc(ctx, func() {
		q.interrupt()
		time.AfterFunc(stopGrace, endGrace)
	})()
	if err := q.river.Stop(graceCtx); err != nil {
		return reviewkit.Errorf(reviewkit.ErrUnavailable, "some work did not stop within %s, and will resume when its lease ends", stopGrace)
	}
	return nil
}

// Close requeues any work that is still running, and closes the database.
func (q *Queue) Close() error {
	q.interrupt()
	err := q.Stop(q.working)
	q.close()
	q.background.Wait()
	return cmp.Or(err, q.db.Close())
}

func (q *Queue) repeat(ctx context.Context, every time.Duration, what string, do func(context.Context) error) {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for failing := false; ; {
		err := do(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			q.opts.Logger.ErrorContext(ctx, what+" failed", "error", err)
		}
		failing = err != nil
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
	}
}
