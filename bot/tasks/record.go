package tasks

import (
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
)

// phase says who has a task. It is apart from the status because a cancelled
// task keeps its pull request until its worker has stopped.
type phase string

const (
	phaseWaiting  phase = "waiting"
	phaseReleased phase = "released" // River has a job for it
	phaseHeld     phase = "held"
	phaseOver     phase = "over"
)

// maxUpdates bounds a task's history.
const maxUpdates = 100

// record is a stored task. The JSON is the whole of it, and the other columns
// of its row repeat what queries need.
type record struct {
	Task  bot.Task `json:"task"`
	Job   bot.Job  `json:"job"`
	Seq   int      `json:"seq"`
	Phase phase    `json:"phase"`
	// NotBefore delays a waiting task.
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Restart asks a running review to start again.
	Restart bool `json:"restart,omitempty"`
	// Reserved is what the attempt may still spend of the daily caps, and
	// Counted what it is known to have spent.
	Reserved int             `json:"reserved,omitempty"`
	Counted  reviewkit.Usage `json:"counted,omitzero"`
	// ErrorKind names the kind of Task.Error.
	ErrorKind string `json:"errorKind,omitempty"`
	// OwesWord is set until the worker's Fail has been called.
	OwesWord bool `json:"owesWord,omitempty"`
}

// repoKey makes one repository of names that differ in case, as code hosts do.
func repoKey(repo string) string { return strings.ToLower(repo) }

// records returns the tasks that the rest of a query picks.
func (s session) records(rest string, args ...any) ([]record, error) {
	return collect(s, scanJSON[record], `SELECT state FROM tasks `+rest, args...)
}

func (s session) record(id string) (*record, error) {
	found, err := s.records(`WHERE id = $1`, id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, reviewkit.Errorf(reviewkit.ErrNotFound, "there is no task %.80q: it may have been pruned", id)
	}
	return &found[0], nil
}

// add queues a job. Its round comes after those of its repository's other tasks,
// so a repository with none goes ahead of the backlog of the rest.
func (c *change) add(job bot.Job) (*record, error) {
	repo, lane := repoKey(job.Conversation.Repo), laneOf(job.Kind)
	var seq, front, own int
	err := c.row(`SELECT (SELECT coalesce(max(seq), 0) + 1 FROM tasks),
		(SELECT coalesce(min(round), 0) FROM tasks WHERE phase = 'waiting' AND lane = $1),
		(SELECT coalesce(max(round) + 1, 0) FROM tasks WHERE phase <> 'over' AND lane = $1 AND repo_key = $2)`, lane, repo).Scan(&seq, &front, &own)
	if err != nil {
		return nil, err
	}
	job.ID = strings.ToLower(rand.Text())
	r := &record{Job: job, Seq: seq, Phase: phaseWaiting, Task: bot.Task{
		ID: job.ID, Kind: job.Kind, Status: bot.TaskQueued, Repo: job.Conversation.Repo, Number: job.Conversation.Number,
		ParentID: job.ParentID, CreatedAt: c.now,
	}}
	err = c.exec(`INSERT INTO tasks (seq, id, kind, repo_key, number, lane, takes_turns, round, created_at,
			status, phase, not_before, reserved, owes_word, updated_at, state)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, '', '', 0, 0, FALSE, 0, '')`,
		seq, job.ID, string(job.Kind), repo, job.Conversation.Number, lane, job.Kind.Exclusive(), max(front, own), c.now.UnixMilli())
	if err != nil {
		return nil, err
	}
	return r, c.publish(r)
}

// save stores a change that only the queue cares about.
func (c *change) save(r *record) error {
	state, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return c.exec(`UPDATE tasks SET status = $2, phase = $3, not_before = $4, reserved = $5, owes_word = $6, updated_at = $7, state = $8 WHERE id = $1`,
		r.Task.ID, string(r.Task.Status), string(r.Phase), r.NotBefore.UnixMilli(), r.Reserved, r.OwesWord, r.Task.UpdatedAt.UnixMilli(), string(state))
}

// publish stores a change as a new step in the task's history.
func (c *change) publish(r *record) error {
	task := &r.Task
	task.Revision++
	task.UpdatedAt = c.now
	body, err := json.Marshal(bot.TaskUpdate{Revision: task.Revision, Status: task.Status, Progress: task.Progress})
	if err != nil {
		return err
	}
	if err := c.exec(`INSERT INTO task_updates (task_id, revision, body) VALUES ($1, $2, $3)`, task.ID, task.Revision, string(body)); err != nil {
		return err
	}
	if task.Revision > maxUpdates {
		if err := c.exec(`DELETE FROM task_updates WHERE task_id = $1 AND revision <= $2`, task.ID, task.Revision-maxUpdates); err != nil {
			return err
		}
	}
	return c.save(r)
}

// requeue puts a task back in its place in line.
func (c *change) requeue(r *record, wait time.Duration, why string) error {
	r.Phase, r.NotBefore, r.Reserved, r.Restart = phaseWaiting, c.now.Add(wait), 0, false
	r.Job.Reported = false
	progress := reviewkit.Progress{Step: "queued", Message: why}
	if r.Task.Status == bot.TaskQueued && r.Task.Progress == progress {
		return c.save(r)
	}
	r.Task.Status, r.Task.Progress = bot.TaskQueued, progress
	return c.publish(r)
}

// end makes a task's status final, once no worker has it.
func (c *change) end(r *record, status bot.TaskStatus) error {
	r.Task.Status, r.Phase, r.Reserved, r.OwesWord = status, phaseOver, 0, status != bot.TaskCompleted
	if r.OwesWord {
		c.enqueue(errand{Do: doFail, ID: r.Task.ID}, laneWords)
	}
	err := c.publish(r)
	c.ended = append(c.ended, r.public())
	return err
}

func (c *change) fail(r *record, cause error) error {
	r.Task.Error, r.ErrorKind = describe(cause), kindOf(cause)
	return c.end(r, bot.TaskFailed)
}

// cancel ends a task. A worker that has it finds out with its next heartbeat.
func (c *change) cancel(r *record, why string) error {
	r.Task.Status, r.Task.Error, r.ErrorKind = bot.TaskCancelled, why, kindCancelled
	if r.Phase == phaseHeld {
		return c.publish(r)
	}
	return c.end(r, bot.TaskCancelled)
}

// release hands River the tasks whose turn has come. River keeps to the order in
// which it gets them, so it is given only enough to keep the workers busy.
func (c *change) release() error {
	for _, lane := range []string{laneTasks, laneResolves} {
		released, err := c.number(`SELECT count(*) FROM tasks WHERE phase = 'released' AND lane = $1`, lane)
		if err != nil {
			return err
		}
		room := c.q.opts.workersIn(lane) - released
		if room <= 0 {
			continue
		}
		due, err := c.records(`t WHERE phase = 'waiting' AND lane = $1 AND not_before <= $2 AND NOT (takes_turns AND EXISTS (
				SELECT 1 FROM tasks e WHERE e.phase <> 'over' AND e.repo_key = t.repo_key AND e.number = t.number AND e.seq < t.seq AND e.takes_turns))
			ORDER BY round, seq LIMIT $3`, lane, c.now.UnixMilli(), room)
		if err != nil {
			return err
		}
		for _, r := range due {
			r.Phase = phaseReleased
			if err := c.save(&r); err != nil {
				return err
			}
			c.enqueue(errand{Do: doRun, ID: r.Task.ID}, lane)
		}
	}
	return nil
}

// prune deletes what has outlived the retention, a little at a time so that
// deliveries are not kept waiting.
func (q *Queue) prune(ctx context.Context) error {
	for _, statement := range []string{
		`DELETE FROM tasks WHERE id IN (SELECT id FROM tasks WHERE phase = 'over' AND NOT owes_word AND updated_at < $1 LIMIT 200)`,
		`DELETE FROM deliveries WHERE id IN (SELECT id FROM deliveries WHERE status <> 'pending' AND received_at < $1 LIMIT 200)`,
	} {
		for deleted := int64(1); deleted > 0; {
			err := q.write(ctx, func(c *change) (err error) {
				var result sql.Result
				if result, err = c.tx.ExecContext(c.ctx, statement, c.now.Add(-q.opts.Retention).UnixMilli()); err == nil {
					deleted, err = result.RowsAffected()
				}
				return err
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
