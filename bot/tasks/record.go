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

// phase is a task's scheduling state. It is separate from the status because a
// cancelled task blocks its pull request's other tasks until its worker has
// stopped.
type phase string

const (
	phaseWaiting  phase = "waiting"  // not yet passed to River
	phaseReleased phase = "released" // River has a job for it
	phaseHeld     phase = "held"     // a worker is running it
	phaseOver     phase = "over"     // it has ended, and no worker is running it
)

// maxUpdates is how many of a task's latest updates are all kept.
const maxUpdates = 100

// record is a stored task. The state column holds all of it as JSON, and the other
// columns repeat the fields that queries need.
type record struct {
	Task  bot.Task `json:"task"`
	Job   bot.Job  `json:"job"`
	Seq   int      `json:"seq"`
	Phase phase    `json:"phase"`
	// NotBefore delays a waiting task.
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Restart asks a running review to start again.
	Restart bool `json:"restart,omitempty"`
	// Reserved is what the attempt may still spend of the daily caps, in tokens, and
	// ReservedCost the same in billionths of a dollar. Counted is what it is known
	// to have spent.
	ReservedCost int64           `json:"reservedCost,omitempty"`
	Reserved     int             `json:"reserved,omitempty"`
	Counted      reviewkit.Usage `json:"counted,omitzero"`
	Outage       waitState       `json:"outage,omitzero"`
	// ErrorKind names the kind of Task.Error.
	ErrorKind string `json:"errorKind,omitempty"`
	// NeedsFail is set from when a task fails or is cancelled until the worker's Fail
	// has been called. Its column is owes_word.
	NeedsFail bool `json:"owesWord,omitempty"`
}

// records returns the tasks selected by rest, the part of a query after the table's name.
func (s session) records(rest string, args ...any) ([]record, error) {
	found, err := collect(s, scanJSON[record], `SELECT state FROM tasks `+rest, args...)
	for i := range found {
		host := s.hostOr(found[i].Job.Host)
		found[i].Job.Host, found[i].Task.Host = host, host
	}
	return found, err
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

// add queues a job as a task. Tasks run in order of their round. A new task's
// round follows those of its repository's other tasks, so a repository with no
// backlog does not wait behind a busy one. The takes_turns column marks the tasks
// that run one at a time on a pull request.
func (tx *writeTx) add(job bot.Job) (*record, error) {
	job.Host = tx.hostOr(job.Host)
	repo, lane := tx.repoKey(job.Host, job.Conversation.Repo), laneOf(job.Kind)
	var seq, front, own int
	err := tx.row(`SELECT (SELECT coalesce(max(seq), 0) + 1 FROM tasks),
		(SELECT coalesce(min(round), 0) FROM tasks WHERE phase = 'waiting' AND lane = $1),
		(SELECT coalesce(max(round) + 1, 0) FROM tasks WHERE phase <> 'over' AND lane = $1 AND repo_key = $2)`, lane, repo).Scan(&seq, &front, &own)
	if err != nil {
		return nil, err
	}
	job.ID, job.Posted = strings.ToLower(rand.Text()), bot.Posted{}
	r := &record{Job: job, Seq: seq, Phase: phaseWaiting, Task: bot.Task{
		ID: job.ID, Kind: job.Kind, Status: bot.TaskQueued, Repo: job.Conversation.Repo, Number: job.Conversation.Number,
		Host: job.Host, Issue: job.Conversation.Issue, ParentID: job.ParentID, CreatedAt: tx.now,
	}}
	err = tx.exec(`INSERT INTO tasks (seq, id, kind, repo_key, number, lane, takes_turns, round, created_at, issue,
			status, phase, not_before, reserved, owes_word, updated_at, state)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, '', '', 0, 0, FALSE, 0, '')`,
		seq, job.ID, string(job.Kind), repo, job.Conversation.Number, lane, job.Kind.Exclusive(), max(front, own), tx.now.UnixMilli(), job.Conversation.Issue)
	if err != nil {
		return nil, err
	}
	if err := tx.inheritTitle(r); err != nil {
		return nil, err
	}
	return r, tx.publish(r)
}

// save stores a record without adding to the task's history.
func (tx *writeTx) save(r *record) error {
	state, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return tx.exec(`UPDATE tasks SET status = $2, phase = $3, not_before = $4, reserved = $5, owes_word = $6, updated_at = $7, state = $8,
		reserved_cost = $9 WHERE id = $1`,
		r.Task.ID, string(r.Task.Status), string(r.Phase), r.NotBefore.UnixMilli(), r.Reserved, r.NeedsFail, r.Task.UpdatedAt.UnixMilli(), string(state),
		r.ReservedCost)
}

// publish stores a record, and adds a step to the task's history.
func (tx *writeTx) publish(r *record) error {
	task := &r.Task
	task.Revision++
	task.UpdatedAt = tx.now
	body, err := json.Marshal(bot.TaskUpdate{Revision: task.Revision, Status: task.Status, Progress: task.Progress})
	if err != nil {
		return err
	}
	if err := tx.exec(`INSERT INTO task_updates (task_id, revision, body) VALUES ($1, $2, $3)`, task.ID, task.Revision, string(body)); err != nil {
		return err
	}
	if err := tx.trimHistory(task); err != nil {
		return err
	}
	return tx.save(r)
}

// requeue makes a task wait again, at its original position in the queue.
func (tx *writeTx) requeue(r *record, wait time.Duration, why string) error {
	r.Phase, r.NotBefore, r.Reserved, r.ReservedCost, r.Restart = phaseWaiting, tx.now.Add(wait), 0, 0, false
	r.Job.Reported, r.Task.Conclusion = false, ""
	progress := reviewkit.Progress{Step: "queued", Message: why}
	if r.Task.Status == bot.TaskQueued && r.Task.Progress == progress {
		return tx.save(r)
	}
	r.Task.Status, r.Task.Progress = bot.TaskQueued, progress
	return tx.publish(r)
}

// end makes a task's status final, once no worker is running it.
func (tx *writeTx) end(r *record, status bot.TaskStatus) error {
	r.Task.Status, r.Phase, r.Reserved, r.ReservedCost = status, phaseOver, 0, 0
	// A task that was taken over as it stopped has lost its tracking comment.
	r.NeedsFail = status != bot.TaskCompleted && r.Task.RetriedAs == ""
	if err := tx.stopWaiting(r); err != nil {
		return err
	}
	r.showEnd()
	if r.NeedsFail {
		tx.enqueue(queueJob{Do: doFail, ID: r.Task.ID}, laneFail)
	}
	err := tx.publish(r)
	tx.ended = append(tx.ended, r.public())
	return err
}

func (tx *writeTx) fail(r *record, cause error) error {
	r.Task.Error, r.ErrorKind, r.Task.Cause = errorMessage(cause), kindOf(cause), causeOf(cause)
	if err := tx.exec(`UPDATE tasks SET retry_cause = $2 WHERE id = $1`, r.Task.ID, r.Task.Cause); err != nil {
		return err
	}
	return tx.end(r, bot.TaskFailed)
}

// stopCause returns why a task's worker should stop, or nil.
func (r *record) stopCause() error {
	switch {
	case r.Task.Status == bot.TaskCancelled:
		return restoreError(kindCancelled, r.Task.Error)
	case r.Restart && !r.Task.Publishing:
		return errRestart
	}
	return nil
}

// cancel ends a task, unless it has begun to publish. If it is running, the next
// heartbeat stops its worker.
func (tx *writeTx) cancel(r *record, why string) error {
	if r.Task.Publishing {
		return nil
	}
	r.Task.Status, r.Task.Error, r.ErrorKind = bot.TaskCancelled, why, kindCancelled
	if r.Phase == phaseHeld {
		r.showEnd()
		return tx.publish(r)
	}
	return tx.end(r, bot.TaskCancelled)
}

// releaseNext creates River jobs for the tasks that are next to run. River runs jobs
// in the order of insertion, so it is given only enough to keep the workers busy.
func (tx *writeTx) releaseNext() error {
	for _, lane := range []string{laneTasks, laneResolves} {
		released, err := tx.number(`SELECT count(*) FROM tasks WHERE phase = 'released' AND lane = $1`, lane)
		if err != nil {
			return err
		}
		freeSlots := tx.q.opts.workersIn(lane) - released
		if freeSlots <= 0 {
			continue
		}
		due, err := tx.records(`t WHERE phase = 'waiting' AND lane = $1 AND not_before <= $2 AND NOT (takes_turns AND EXISTS (
				SELECT 1 FROM tasks e WHERE e.phase <> 'over' AND e.repo_key = t.repo_key AND e.number = t.number AND e.issue = t.issue
					AND e.seq < t.seq AND e.takes_turns))
			AND NOT EXISTS (SELECT 1 FROM outages o WHERE o.service = t.waits_for AND o.probe <> t.id)
			ORDER BY round, seq LIMIT $3`, lane, tx.now.UnixMilli(), freeSlots)
		if err != nil {
			return err
		}
		for _, r := range due {
			r.Phase = phaseReleased
			if err := tx.save(&r); err != nil {
				return err
			}
			tx.enqueue(queueJob{Do: doRun, ID: r.Task.ID}, lane)
		}
	}
	return nil
}

// prune deletes the tasks and deliveries that are older than the retention, in
// small batches so that deliveries are not kept waiting.
func (q *Queue) prune(ctx context.Context) error {
	for _, statement := range []string{
		`DELETE FROM tasks WHERE id IN (SELECT id FROM tasks WHERE phase = 'over' AND NOT owes_word AND updated_at < $1 LIMIT 200)`,
		`DELETE FROM deliveries WHERE id IN (SELECT id FROM deliveries WHERE status <> 'pending' AND received_at < $1 LIMIT 200)`,
	} {
		for deleted := int64(1); deleted > 0; {
			err := q.write(ctx, func(tx *writeTx) (err error) {
				var result sql.Result
				if result, err = tx.sqlTx.ExecContext(tx.ctx, statement, tx.now.Add(-q.opts.Retention).UnixMilli()); err == nil {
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
