package bot

import (
	"encoding/json"
	"time"

	"github.com/reviewkit/reviewkit"
)

// TaskStatus is the state of a [Task].
type TaskStatus string

// The statuses of a task. The last three are final.
const (
	TaskQueued    TaskStatus = "queued"
	TaskRunning   TaskStatus = "running"
	TaskCompleted TaskStatus = "completed"
	TaskFailed    TaskStatus = "failed"
	TaskCancelled TaskStatus = "cancelled"
)

// Ended reports whether a task with this status will not run again by itself.
func (s TaskStatus) Ended() bool { return s == TaskCompleted || s == TaskFailed || s == TaskCancelled }

// Task is a [Job] in a queue. Package tasks keeps them, and package httpapi
// serves them.
type Task struct {
	ID     string     `json:"id"`
	Kind   JobKind    `json:"taskType"`
	Status TaskStatus `json:"status"`
	Repo   string     `json:"repo"`
	Number int        `json:"itemNumber"`
	// Host is that of the [Job], and Issue that of its conversation.
	Host  string `json:"host,omitempty"`
	Issue bool   `json:"issue,omitempty"`
	// Title and URL are those of the pull request or issue, once they are known.
	Title string `json:"title,omitempty"`
	URL   string `json:"url,omitempty"`
	// ParentID is the review that a resolve is linked to, or that was published as this one's head was pushed.
	ParentID string             `json:"parentId,omitempty"`
	Attempts int                `json:"attempts"`
	Progress reviewkit.Progress `json:"progress"`
	// Revision rises with every change to the task.
	Revision int64 `json:"revision"`
	// Result is the JSON of a [Result], or null. A list of tasks leaves it null.
	Result json.RawMessage `json:"result"`
	Error  string          `json:"error"`
	// Conclusion and Shadow are those of the [Result], once the task has ended.
	Conclusion Conclusion `json:"conclusion,omitempty"`
	Shadow     bool       `json:"shadow,omitempty"`
	// Publishing is set while it is too late to cancel the task.
	Publishing bool `json:"publishing,omitempty"`
	// Posted is what all attempts have left on the code host.
	Posted Posted `json:"posted,omitzero"`
	// Cause is a short name that the tasks which failed in the same way share, such as
	// "model-unauthorized", "host-unavailable" or "budget". Only a failed task has one.
	Cause string `json:"cause,omitempty"`
	// Waiting is set while a queued task waits for a service that is down.
	Waiting *TaskWait `json:"waiting,omitempty"`
	// RetryOf is the task that this one repeats, and RetriedAs the one that repeats it.
	RetryOf   string `json:"retryOf,omitempty"`
	RetriedAs string `json:"retriedAs,omitempty"`
	// Usage is that of all attempts.
	Usage     reviewkit.Usage `json:"usage"`
	CreatedAt time.Time       `json:"createdAt"`
	UpdatedAt time.Time       `json:"updatedAt"`
}

// TaskWait describes a task's wait for an outage or a rate limit to pass.
type TaskWait struct {
	For   reviewkit.Service `json:"for"`
	Since time.Time         `json:"since"`
	// Until is when the task fails, if the service is still down.
	Until time.Time `json:"until"`
}

// TaskRequest asks for a review, a check or a resolve of a pull request.
type TaskRequest struct {
	Kind         JobKind
	Conversation reviewkit.Conversation
	// ReviewTaskID links a resolve to a completed review of the same pull
	// request. Empty means the latest one, if there is one.
	ReviewTaskID string
	// Head is the pull request's head as the requester saw it. A resolve lets the
	// repository's CI run on this commit only, and on none if Head is empty.
	Head string
	// Host is that of the [Job].
	Host string
}

// TaskQuery asks for tasks, newest first. Fields that are zero match all.
type TaskQuery struct {
	Repo   string
	Number int
	Kind   JobKind
	Status TaskStatus
	// Host is that of the tasks. If Repo is set, an empty one is the queue's default host.
	Host string
	// Issue counts only beside Number, and is that of [reviewkit.Conversation].
	Issue bool
	// Search holds words that must all match, in any letter case. A word is a part of
	// a repository's name or a title; a number, kind, status or task's ID; or a pull
	// request, as "owner/name#7", "name#7", "#7", "name!7" or its URL.
	Search string
	// After is the Next of the page before.
	After string
	// Limit bounds the page. Zero means 50.
	Limit int
}

// TaskPage is the answer to a [TaskQuery].
type TaskPage struct {
	Tasks []Task `json:"tasks"`
	// Next is empty on the last page.
	Next string `json:"next"`
}

// TaskUpdate is one step in a task's history.
type TaskUpdate struct {
	// Revision is the task's, after this step.
	Revision int64              `json:"revision"`
	Status   TaskStatus         `json:"status"`
	Progress reviewkit.Progress `json:"progress"`
}

// DailyUsage is what one repository's tasks cost on one day, in UTC.
type DailyUsage struct {
	// Day has the form 2006-01-02.
	Day   string          `json:"day"`
	Repo  string          `json:"repo"`
	Usage reviewkit.Usage `json:"usage"`
	// Host is that of the tasks.
	Host string `json:"host,omitempty"`
}
