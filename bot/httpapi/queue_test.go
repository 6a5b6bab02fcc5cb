package httpapi_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// queue is a Tasks in memory, whose tasks move only when a test moves them.
type queue struct {
	mu         sync.Mutex
	tasks      []bot.Task
	updates    map[string][]bot.TaskUpdate
	deliveries map[string]reviewkit.Activity
	usage      []bot.DailyUsage
	lessons    []reviewkit.Lesson
	// heads are those of the resolves that were asked for.
	heads []string
	err   error
}

func newQueue() *queue {
	return &queue{updates: map[string][]bot.TaskUpdate{}, deliveries: map[string]reviewkit.Activity{}}
}

func (q *queue) locked(f func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	f()
}

func (q *queue) failWith(err error) { q.locked(func() { q.err = err }) }

func (q *queue) add(kind bot.JobKind, repo string, number int) string {
	task, _ := q.Create(context.Background(), bot.TaskRequest{Kind: kind, Conversation: reviewkit.Conversation{Repo: repo, Number: number}})
	return task.ID
}

func (q *queue) change(id string, edit func(*bot.Task)) {
	q.locked(func() {
		task := &q.tasks[q.index(id)]
		edit(task)
		task.Revision++
		q.updates[id] = append(q.updates[id], bot.TaskUpdate{Revision: task.Revision, Status: task.Status, Progress: task.Progress})
	})
}

// edit changes a task without adding to its history.
func (q *queue) edit(id string, edit func(*bot.Task)) {
	q.locked(func() { edit(&q.tasks[q.index(id)]) })
}

func (q *queue) resolves() (heads []string) {
	q.locked(func() { heads = slices.Clone(q.heads) })
	return heads
}

func (q *queue) advance(id string, progress reviewkit.Progress) {
	q.change(id, func(task *bot.Task) { task.Status, task.Progress, task.Attempts = bot.TaskRunning, progress, 1 })
}

func (q *queue) complete(id string, outcome bot.Result) {
	q.change(id, func(task *bot.Task) {
		task.Status, task.Usage, task.Attempts = bot.TaskCompleted, outcome.Usage, 1
		task.Progress = reviewkit.Progress{Step: "complete", Message: "Finished the " + string(task.Kind), Percent: 100}
		task.Conclusion, task.Shadow = outcome.Conclusion, outcome.Shadow
		task.Result, _ = json.Marshal(outcome)
	})
}

func (q *queue) index(id string) int {
	return slices.IndexFunc(q.tasks, func(task bot.Task) bool { return task.ID == id })
}

func (q *queue) Deliver(_ context.Context, delivery reviewkit.Delivery) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err == nil {
		q.deliveries[delivery.ID] = delivery.Activity
	}
	return q.err
}

func (q *queue) Create(_ context.Context, req bot.TaskRequest) (bot.Task, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.err != nil {
		return bot.Task{}, q.err
	}
	if req.ReviewTaskID != "" && q.index(req.ReviewTaskID) < 0 {
		return bot.Task{}, reviewkit.Errorf(reviewkit.ErrNotFound, "there is no task %s", req.ReviewTaskID)
	}
	if req.Kind == bot.JobResolve {
		q.heads = append(q.heads, req.Head)
	}
	now := time.Date(2026, 3, 9, 9, 7*len(q.tasks), 0, 0, time.UTC)
	task := bot.Task{
		ID: "t" + strconv.Itoa(len(q.tasks)+1), Kind: req.Kind, Status: bot.TaskQueued, Revision: 1,
		Host: req.Host, Repo: req.Conversation.Repo, Number: req.Conversation.Number, ParentID: req.ReviewTaskID, CreatedAt: now, UpdatedAt: now,
	}
	q.tasks = append(q.tasks, task)
	q.updates[task.ID] = []bot.TaskUpdate{{Revision: 1, Status: bot.TaskQueued}}
	return task, nil
}

func (q *queue) Get(_ context.Context, id string) (bot.Task, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if i := q.index(id); i >= 0 {
		return q.tasks[i], q.err
	}
	return bot.Task{}, reviewkit.Errorf(reviewkit.ErrNotFound, "there is no task %s", id)
}

func (q *queue) List(_ context.Context, query bot.TaskQuery) (bot.TaskPage, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	tasks := q.tasks
	if i := q.index(query.After); i >= 0 {
		tasks = tasks[:i]
	}
	var page bot.TaskPage
	for _, task := range slices.Backward(tasks) {
		if cmp.Or(query.Repo, task.Repo) != task.Repo || cmp.Or(query.Number, task.Number) != task.Number ||
			cmp.Or(query.Kind, task.Kind) != task.Kind || cmp.Or(query.Status, task.Status) != task.Status ||
			!strings.Contains(fmt.Sprintf("%s#%d %s", task.Repo, task.Number, task.Title), query.Search) {
			continue
		}
		if len(page.Tasks) == cmp.Or(query.Limit, 50) {
			page.Next = page.Tasks[len(page.Tasks)-1].ID
			break
		}
		task.Result = nil
		page.Tasks = append(page.Tasks, task)
	}
	return page, q.err
}

func (q *queue) Cancel(ctx context.Context, id string) (bot.Task, error) {
	task, err := q.Get(ctx, id)
	if err != nil {
		return task, err
	}
	if task.Status.Ended() {
		return task, reviewkit.Errorf(reviewkit.ErrConflict, "task %s has ended", id)
	}
	q.change(id, func(task *bot.Task) { task.Status = bot.TaskCancelled })
	return q.Get(ctx, id)
}

func (q *queue) Updates(_ context.Context, id string, after int64) ([]bot.TaskUpdate, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(q.updates[id]), func(u bot.TaskUpdate) bool { return u.Revision <= after }), q.err
}

func (q *queue) Usage(_ context.Context, since time.Time) ([]bot.DailyUsage, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(q.usage), func(u bot.DailyUsage) bool { return u.Day < since.Format(time.DateOnly) }), q.err
}

func (q *queue) Lessons(context.Context) ([]reviewkit.Lesson, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.lessons, q.err
}

func (q *queue) Ping(context.Context) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.err
}
