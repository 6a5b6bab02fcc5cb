package tasks

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/reviewkit/reviewkit"
)

const (
	maxDeliveryIDBytes = 200
	maxRepoBytes       = 300
	maxBatch           = 256
)

// storedDelivery has a delivery's columns.
type storedDelivery struct {
	id, conversation, activity, parent string
}

// pendingDelivery is a delivery that is waiting to be written to the database.
type pendingDelivery struct {
	storedDelivery
	stored chan error
}

// Deliver stores a delivery's activity, which is safe on disk once it returns nil.
// A repeated ID is ignored, unless that delivery or its task failed: then it is
// processed again. A full queue, or a database that is down, is
// [reviewkit.ErrUnavailable].
func (q *Queue) Deliver(ctx context.Context, delivery reviewkit.Delivery) error {
	id, activity := delivery.ID, delivery.Activity
	switch {
	case id == "" || len(id) > maxDeliveryIDBytes || strings.ContainsFunc(id, func(r rune) bool { return r < ' ' || r > '~' }):
		return reviewkit.Errorf(reviewkit.ErrInvalid, "a delivery needs an ID of 1 to %d printable ASCII characters", maxDeliveryIDBytes)
	case len(activity.Conversation.Repo) > maxRepoBytes || strings.Contains(activity.Conversation.Repo, hostSeparator):
		return reviewkit.Errorf(reviewkit.ErrInvalid, "a repository's name may have at most %d bytes, and no tab", maxRepoBytes)
	}
	body, err := encodeActivity(activity)
	if err = cmp.Or(err, checkHost(activity.Host)); err != nil {
		return err
	}
	a := &pendingDelivery{stored: make(chan error, 1), storedDelivery: storedDelivery{
		id: q.keys.key(activity.Host, id), conversation: q.keys.repoKey(activity.Host, activity.Conversation.String()), activity: body,
	}}
	select {
	case q.intake <- a:
	case <-q.alive.Done():
		return reviewkit.Errorf(reviewkit.ErrUnavailable, "the queue is closed")
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
	select {
	case err := <-a.stored:
		return err
	case <-ctx.Done():
		return unavailable(ctx.Err())
	}
}

func encodeActivity(activity reviewkit.Activity) (string, error) {
	body, err := json.Marshal(activity)
	if err != nil {
		return "", reviewkit.Errorf(reviewkit.ErrInvalid, "cannot store the activity: %w", err)
	}
	return string(body), nil
}

// storeDeliveries writes in one transaction all the deliveries that arrived during
// the previous commit, so that a burst does not wait for the disk once per
// delivery.
func (q *Queue) storeDeliveries() {
	for {
		var batch []*pendingDelivery
		select {
		case <-q.alive.Done():
			return
		case a := <-q.intake:
			batch = append(batch, a)
		}
		for more := true; more && len(batch) < maxBatch; {
			select {
			case a := <-q.intake:
				batch = append(batch, a)
			default:
				more = false
			}
		}
		q.storeBatch(batch)
	}
}

func (q *Queue) storeBatch(batch []*pendingDelivery) {
	errs := make([]error, len(batch))
	err := q.write(q.alive, func(tx *writeTx) error {
		freeSlots, err := tx.freeSlots()
		if err != nil {
			return err
		}
		for i, a := range batch {
			known, err := tx.isKnown(a.id)
			switch {
			case err != nil || known:
			case freeSlots <= 0:
				errs[i] = q.full()
			default:
				freeSlots--
				err = tx.store(a.storedDelivery)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	q.health.refusing.Store(err != nil)
	for i, a := range batch {
		a.stored <- cmp.Or(err, errs[i])
	}
}

// isKnown reports whether a delivery waits to be accepted, or has been, with no failure
// of itself, of what it expanded to or of their tasks.
func (tx *writeTx) isKnown(id string) (bool, error) {
	const failed = `(d.status = 'failed' OR EXISTS (SELECT 1 FROM tasks t WHERE t.id = d.task_id AND t.status = 'failed'))`
	count, err := tx.number(`SELECT count(*) FROM deliveries d WHERE id = $1 AND (status = 'pending' OR NOT `+failed+`
		AND NOT EXISTS (SELECT 1 FROM deliveries d WHERE d.parent <> '' AND d.parent = $1 AND `+failed+`))`, id)
	return count > 0, err
}

// store inserts a delivery. A conversation's deliveries are accepted in order, so
// only its oldest pending one has a River job.
func (tx *writeTx) store(a storedDelivery) error {
	ahead, err := tx.number(`SELECT coalesce(max(seq), 0) FROM deliveries WHERE status = 'pending' AND conversation = $1`, a.conversation)
	if err != nil {
		return err
	}
	if ahead == 0 {
		tx.enqueue(queueJob{Do: doAccept, ID: a.id}, laneAccept)
	}
	return tx.insert(a, ahead+1)
}

func (tx *writeTx) insert(a storedDelivery, seq int) error {
	return tx.exec(`INSERT INTO deliveries (id, conversation, seq, status, activity, task_id, received_at, parent) VALUES ($1, $2, $3, 'pending', $4, '', $5, $6)
		ON CONFLICT (id) DO UPDATE SET conversation = $2, seq = $3, status = 'pending', activity = $4, task_id = '', received_at = $5, parent = $6`,
		a.id, a.conversation, seq, a.activity, tx.now.UnixMilli(), a.parent)
}

// freeSlots returns how many more deliveries and tasks may wait.
func (tx *writeTx) freeSlots() (int, error) {
	waiting, err := tx.number(`SELECT (SELECT count(*) FROM deliveries WHERE status = 'pending') + (SELECT count(*) FROM tasks WHERE status = 'queued')`)
	return tx.q.opts.MaxQueued - waiting, err
}

func (q *Queue) full() error {
	return reviewkit.Errorf(reviewkit.ErrUnavailable, "the queue is full, with %d waiting: try again later, or add workers", q.opts.MaxQueued)
}
