package tasks

import (
	"cmp"
	"context"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

const (
	maxUnsavedSteps = 16
	maxOutputBytes  = 16 << 10
)

// attemptKey finds an attempt in its worker's context.
type attemptKey struct{}

// Notifier returns what records the progress and usage of running tasks: give it
// to the worker. It never waits for the database. Events are saved with the next
// heartbeat, and of those for one step only the latest is kept.
func (q *Queue) Notifier() reviewkit.Notifier {
	return reviewkit.NotifierFunc(func(ctx context.Context, event reviewkit.Event) error {
		// The context tells an attempt that lost its lease from the one that took over.
		a, _ := ctx.Value(attemptKey{}).(*attempt)
		if a == nil || a.job.Args.ID != event.JobID {
			q.mu.Lock()
			a = q.attempts[event.JobID]
			q.mu.Unlock()
		}
		if a != nil && (event.Kind == reviewkit.EventProgress || event.Kind == reviewkit.EventReport) {
			a.note(event)
		}
		return nil
	})
}

func (a *attempt) note(event reviewkit.Event) {
	a.count(event.Usage)
	a.mu.Lock()
	defer a.mu.Unlock()
	if event.Error != "" {
		// Whether this is the end is for the queue to say.
		a.reported = event.Error
		return
	}
	step := event.Progress
	if excess := len(step.Output) - maxOutputBytes; excess > 0 {
		step.Output = strings.ToValidUTF8(step.Output[excess:], "")
	}
	if event.Kind == reviewkit.EventReport {
		// A task that has ended still shows what its commands printed.
		step.Output = cmp.Or(step.Output, a.output)
	}
	a.output = step.Output
	if n := len(a.steps); n == maxUnsavedSteps || n > 0 && a.steps[n-1].Step == step.Step {
		a.steps = a.steps[:n-1]
	}
	a.steps = append(a.steps, step)
}

// count takes a running total, unless it has seen a later one.
func (a *attempt) count(total reviewkit.Usage) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if total.Tokens() > a.usage.Tokens() || total.Tokens() == a.usage.Tokens() && total.Calls > a.usage.Calls {
		a.usage = total
	}
}

// sync saves the attempt's progress, and stops it if that has been asked for.
func (a *attempt) sync(c *change) error {
	r, err := c.record(a.job.Args.ID)
	if err != nil {
		return err
	}
	switch {
	case r.Task.Status == bot.TaskCancelled:
		a.cancel(revive(kindCancelled, r.Task.Error))
	case r.Restart:
		a.cancel(errRestart)
	}
	return a.flush(c, r)
}

// flush saves what is new. If the change fails, steps are lost but usage is not.
func (a *attempt) flush(c *change, r *record) error {
	a.mu.Lock()
	steps, usage := a.steps, a.usage
	a.steps = nil
	a.mu.Unlock()
	if usage != r.Counted {
		if err := c.charge(r, usage); err != nil {
			return err
		}
		if len(steps) == 0 {
			steps = append(steps, r.Task.Progress)
		}
	}
	for _, step := range steps {
		r.Task.Progress = step
		if err := c.publish(r); err != nil {
			return err
		}
	}
	return nil
}
