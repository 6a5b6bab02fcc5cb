package kittest

import (
	"context"
	"slices"
	"sync"

	"github.com/reviewkit/reviewkit"
)

// Notifier is a [reviewkit.Notifier] that keeps its events. The zero value is
// ready to use.
type Notifier struct {
	mu     sync.Mutex
	events []reviewkit.Event
}

// Notify keeps a copy of the event.
func (n *Notifier) Notify(_ context.Context, event reviewkit.Event) error {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.events = append(n.events, cloneEvent(event))
	return nil
}

// Events returns the events so far, in order.
func (n *Notifier) Events() []reviewkit.Event {
	n.mu.Lock()
	defer n.mu.Unlock()
	var events []reviewkit.Event
	for _, event := range n.events {
		events = append(events, cloneEvent(event))
	}
	return events
}

func cloneEvent(event reviewkit.Event) reviewkit.Event {
	event.Findings = slices.Clone(event.Findings)
	for i := range event.Findings {
		event.Findings[i].Reviewers = slices.Clone(event.Findings[i].Reviewers)
	}
	return event
}
