package notify

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/reviewkit/reviewkit"
)

const (
	defaultCapacity = 256
	defaultTimeout  = 2 * time.Minute
)

// BackgroundOptions configures [Background]. The zero value is ready to use.
type BackgroundOptions struct {
	// Capacity is how many events may wait. The default is 256.
	Capacity int
	// Timeout ends the context of each delivery. The default is two minutes.
	Timeout time.Duration
	// Logger takes the deliveries that failed. The default logs nothing.
	Logger *slog.Logger
}

// Queue is a notifier that hands events to another in the background, one at a
// time and in order. It lives in memory: a crash loses the events that wait.
type Queue struct {
	notifier reviewkit.Notifier
	opts     BackgroundOptions
	abort    context.CancelFunc
	stopped  chan struct{}

	mu      sync.Mutex
	changed *sync.Cond
	waiting []reviewkit.Event
	closed  bool
}

// Background starts a [Queue] in front of notifier. The caller must close it.
func Background(notifier reviewkit.Notifier, opts BackgroundOptions) *Queue {
	opts.Capacity = cmp.Or(max(opts.Capacity, 0), defaultCapacity)
	opts.Timeout = cmp.Or(max(opts.Timeout, 0), defaultTimeout)
	opts.Logger = orDiscard(opts.Logger)
	ctx, abort := context.WithCancel(context.Background())
	q := &Queue{notifier: notifier, opts: opts, abort: abort, stopped: make(chan struct{})}
	q.changed = sync.NewCond(&q.mu)
	go q.work(ctx)
	return q
}

// Notify queues a copy of event and returns at once, even if the job's context
// is done. A full queue drops its oldest progress. The only error is for a
// report that finds the queue closed, or full of reports.
func (q *Queue) Notify(_ context.Context, event reviewkit.Event) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case !q.closed && q.makeRoom():
		q.waiting = append(q.waiting, clone(event))
		q.changed.Signal()
		return nil
	case isProgress(event):
		return nil
	case q.closed:
		return reviewkit.Errorf(reviewkit.ErrConflict, "the report was dropped: close the notifier's queue after its jobs have ended")
	default:
		return reviewkit.Errorf(reviewkit.ErrUnavailable, "the report was dropped: the notifier's queue is full of reports (%d); check its service", len(q.waiting))
	}
}

// Close stops taking events and waits for the delivery of those that it has. If
// ctx ends first, Close gives up on them and returns the context's error. It
// may be called more than once.
func (q *Queue) Close(ctx context.Context) error {
	q.mu.Lock()
	q.closed = true
	q.changed.Signal()
	q.mu.Unlock()

	defer q.abort()
	select {
	case <-q.stopped:
		return nil
	case <-ctx.Done():
	}
	q.mu.Lock()
	lost := slices.DeleteFunc(q.waiting, isProgress)
	q.waiting = nil
	q.mu.Unlock()
	for _, event := range lost {
		q.logFailure(ctx, event, ctx.Err())
	}
	return fmt.Errorf("the notifier's queue was closed before it had drained: %w", ctx.Err())
}

func (q *Queue) makeRoom() bool {
	if len(q.waiting) < q.opts.Capacity {
		return true
	}
	oldest := slices.IndexFunc(q.waiting, isProgress)
	if oldest >= 0 {
		q.waiting = slices.Delete(q.waiting, oldest, oldest+1)
	}
	return oldest >= 0
}

func (q *Queue) work(ctx context.Context) {
	defer close(q.stopped)
	for event, ok := q.next(); ok; event, ok = q.next() {
		limited, cancel := context.WithTimeout(ctx, q.opts.Timeout)
		if err := deliver(limited, q.notifier, event); err != nil {
			q.logFailure(ctx, event, err)
		}
		cancel()
	}
}

// next waits for an event. It returns false once the queue is closed and empty.
func (q *Queue) next() (reviewkit.Event, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for len(q.waiting) == 0 {
		if q.closed {
			return reviewkit.Event{}, false
		}
		q.changed.Wait()
	}
	event := q.waiting[0]
	q.waiting = slices.Delete(q.waiting, 0, 1)
	return event, true
}

func (q *Queue) logFailure(ctx context.Context, event reviewkit.Event, err error) {
	q.opts.Logger.LogAttrs(ctx, slog.LevelWarn, "a notification failed",
		append(jobAttrs(event), slog.String("event", string(event.Kind)), slog.Any("error", err))...)
}

func isProgress(event reviewkit.Event) bool { return event.Kind != reviewkit.EventReport }

// clone lets the sender change its findings while the event waits.
func clone(event reviewkit.Event) reviewkit.Event {
	event.Findings = slices.Clone(event.Findings)
	for i := range event.Findings {
		event.Findings[i].Reviewers = slices.Clone(event.Findings[i].Reviewers)
	}
	return event
}
