package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

const (
	backlog     = 1000
	maxAttempts = 3
	retryWait   = 10 * time.Second
	acceptTime  = time.Minute
	drainTime   = 20 * time.Second
)

// queue stands in for a message broker with partitions. Its lanes are channels,
// so a crash loses what is in them: a real one stores each message first.
type queue struct {
	bot   *bot.Bot
	clock reviewkit.Clock
	inbox chan reviewkit.Activity
	// Each lane holds jobs as JSON, and has one worker.
	lanes   [5]chan []byte
	workers sync.WaitGroup
	cancel  context.CancelFunc
}

func newQueue(b *bot.Bot, clock reviewkit.Clock) *queue {
	return &queue{bot: b, clock: clock, inbox: make(chan reviewkit.Activity, backlog)}
}

// Deliver implements httpapi.Inbox. It leaves Accept for later, since that can
// wait on GitHub for longer than GitHub waits for an answer.
func (q *queue) Deliver(_ context.Context, delivery reviewkit.Delivery) error {
	select {
	case q.inbox <- delivery.Activity:
		return nil
	default:
		return reviewkit.Errorf(reviewkit.ErrUnavailable, "the queue is full")
	}
}

func (q *queue) start() {
	var ctx context.Context
	ctx, q.cancel = context.WithCancel(context.Background())
	for i := range q.lanes {
		q.lanes[i] = make(chan []byte, backlog)
		q.workers.Go(func() {
			for message := range q.lanes[i] {
				report("running a job", q.run(ctx, message))
			}
		})
	}
	q.workers.Go(func() {
		for activity := range q.inbox {
			report("accepting a delivery", q.expand(activity))
		}
		for _, lane := range q.lanes {
			close(lane)
		}
	})
}

// stop gives the jobs some time to finish, and cancels the rest.
func (q *queue) stop() {
	close(q.inbox)
	defer q.cancel()
	defer time.AfterFunc(drainTime, q.cancel).Stop()
	q.workers.Wait()
}

// expand accepts all that a delivery stands for: on some hosts, several activities. It
// goes on during a shutdown, so that whoever asked is told of it.
func (q *queue) expand(delivered reviewkit.Activity) error {
	ctx, cancel := context.WithTimeout(context.Background(), acceptTime)
	defer cancel()
	var activities []reviewkit.Activity
	err := q.retry(ctx, func() (err error) {
		activities, err = q.bot.Expand(ctx, delivered)
		return err
	})
	for _, activity := range activities {
		err = errors.Join(err, q.accept(ctx, activity))
	}
	return err
}

func (q *queue) accept(ctx context.Context, activity reviewkit.Activity) error {
	var job bot.Job
	err := q.retry(ctx, func() (err error) {
		job, err = q.bot.Accept(ctx, activity)
		return err
	})
	if err != nil || job.Kind == "" {
		return err
	}
	job.Queued = true
	message, err := json.Marshal(job)
	if err != nil {
		return errors.Join(err, q.bot.Fail(ctx, job, err))
	}
	q.laneOf(job) <- message
	return nil
}

// laneOf keeps a pull request's exclusive jobs in order, and out of the way of questions.
func (q *queue) laneOf(job bot.Job) chan<- []byte {
	if !job.Kind.Exclusive() {
		return q.lanes[0]
	}
	return q.lanes[1+job.Conversation.Number%(len(q.lanes)-1)]
}

func (q *queue) run(ctx context.Context, message []byte) error {
	var job bot.Job
	if err := json.Unmarshal(message, &job); err != nil {
		return err
	}
	err := q.retry(ctx, func() error {
		result, err := q.bot.Run(ctx, job)
		job = result.Job // It remembers what this attempt spent and reported.
		return err
	})
	if err != nil {
		return errors.Join(err, q.bot.Fail(ctx, job, err))
	}
	return nil
}

func (q *queue) retry(ctx context.Context, try func() error) error {
	for attempt := 1; ; attempt++ {
		err := try()
		if !reviewkit.IsTransient(err) || attempt == maxAttempts {
			return err
		}
		if q.clock.Sleep(ctx, max(retryWait, reviewkit.RetryAfter(err))) != nil {
			return err
		}
	}
}

func report(step string, err error) {
	if err != nil {
		slog.Error(step, "error", err)
	}
}
