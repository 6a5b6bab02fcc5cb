package reviewkit

import "context"

// Notifier receives a job's progress and reports.
//
// An implementation is safe for concurrent use, accepts kinds of event that it
// does not know, and does not modify an event. Engines call it synchronously and
// in order, so it should return quickly; an error is logged and never fails the
// job.
type Notifier interface {
	Notify(ctx context.Context, event Event) error
}

// NotifierFunc makes a [Notifier] of a function.
type NotifierFunc func(ctx context.Context, event Event) error

// Notify calls f.
func (f NotifierFunc) Notify(ctx context.Context, event Event) error { return f(ctx, event) }

// EventKind says what an [Event] reports.
type EventKind string

// The kinds of event.
const (
	// EventProgress is a step of a job that is still running.
	EventProgress EventKind = "progress"
	// EventReport is the outcome of a job.
	EventReport EventKind = "report"
)

// Event is one message from a job.
type Event struct {
	Kind EventKind `json:"kind"`
	// JobID is the caller's name for the job. ParentID names the job that this
	// one follows up, if any.
	JobID    string   `json:"jobId,omitempty"`
	ParentID string   `json:"parentId,omitempty"`
	Progress Progress `json:"progress"`
	// JobKind, such as "review", Conversation and Display are set by a bot.
	JobKind      string       `json:"jobKind,omitempty"`
	Conversation Conversation `json:"conversation,omitzero"`
	Display      Display      `json:"-"`
	// Reference names the conversation as its host does, such as "acme/shop!7".
	Reference string `json:"reference,omitempty"`
	// Title and URL are the conversation's, once the bot has read it.
	Title string `json:"title,omitempty"`
	URL   string `json:"url,omitempty"`
	// Markdown and Findings are set on a report, and Error on that of a job that failed.
	Error    string    `json:"error,omitempty"`
	Markdown string    `json:"markdown,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
	// Usage is the job's total so far.
	Usage Usage `json:"usage"`
}

// Display says where on the code host a job's progress may be shown. The zero
// value is nowhere.
type Display struct {
	// CommentID is a comment that may be overwritten, as long as it starts with Header.
	CommentID, Header string
	// Check is the name of a check on Commit, for a job that has no comment.
	Check, Commit string
}

// Progress says how far a job has got.
type Progress struct {
	Step    string `json:"step"`
	Message string `json:"message"`
	// Percent is an estimate from 0 to 100 that never falls.
	Percent int `json:"percent"`
	// Output is the last lines printed by the job's commands.
	Output string `json:"output"`
}
