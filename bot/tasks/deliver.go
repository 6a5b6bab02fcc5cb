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

// arrival is a delivery on its way to the database.
type arrival struct {
	id, conversation, activity string
	stored                     chan error
}

// Deliver stores a delivery's activity, which is safe on disk once it returns nil. To
// repeat an ID does nothing, unless that delivery or its task failed: then it is
// taken up again. A full queue, or a database that is down, is
// [reviewkit.ErrUnavailable].
func (q *Queue) Deliver(ctx context.Context, delivery reviewkit.Delivery) error {
	id, activity := delivery.ID, delivery.Activity
	switch {
	case id == "" || len(id) > maxDeliveryIDBytes || strings.ContainsFunc(id, func(r rune) bool { return r < ' ' || r > '~' }):
		return reviewkit.Errorf(reviewkit.ErrInvalid, "a delivery needs an ID of 1 to %d printable ASCII characters", maxDeliveryIDBytes)
	case len(activity.Conversation.Repo) > maxRepoBytes:
		return reviewkit.Errorf(reviewkit.ErrInvalid, "a repository's name may have at most %d bytes", maxRepoBytes)
	}
	body, err := json.Marshal(activity)
	if err != nil {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "cannot store the activity: %w", err)
	}
	a := &arrival{id: id, conversation: repoKey(activity.Conversation.String()), activity: string(body), stored: make(chan error, 1)}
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

// storeArrivals commits together all that arrived during the commit before, so
// a burst does not wait for the disk once for each delivery.
func (q *Queue) storeArrivals() {
	for {
		var batch []*arrival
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

func (q *Queue) storeBatch(batch []*arrival) {
	refusals := make([]error, len(batch))
	err := q.write(q.alive, func(c *change) error {
		room, err := c.room()
		if err != nil {
			return err
		}
		for i, a := range batch {
			known, err := c.number(`SELECT count(*) FROM deliveries d WHERE id = $1 AND status <> 'failed'
				AND NOT EXISTS (SELECT 1 FROM tasks t WHERE t.id = d.task_id AND t.status = 'failed')`, a.id)
			switch {
			case err != nil || known > 0:
			case room <= 0:
				refusals[i] = q.full()
			default:
				room--
				err = c.store(a)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	for i, a := range batch {
		a.stored <- cmp.Or(err, refusals[i])
	}
}

// store puts a delivery in its conversation's line. Only the first in a line has a job.
func (c *change) store(a *arrival) error {
	ahead, err := c.number(`SELECT coalesce(max(seq), 0) FROM deliveries WHERE status = 'pending' AND conversation = $1`, a.conversation)
	if err != nil {
		return err
	}
	err = c.exec(`INSERT INTO deliveries (id, conversation, seq, status, activity, task_id, received_at) VALUES ($1, $2, $3, 'pending', $4, '', $5)
		ON CONFLICT (id) DO UPDATE SET conversation = $2, seq = $3, status = 'pending', activity = $4, task_id = '', received_at = $5`,
		a.id, a.conversation, ahead+1, a.activity, c.now.UnixMilli())
	if ahead == 0 {
		c.enqueue(errand{Do: doAccept, ID: a.id}, laneAccept)
	}
	return err
}

// room returns how many more deliveries and tasks may wait.
func (c *change) room() (int, error) {
	waiting, err := c.number(`SELECT (SELECT count(*) FROM deliveries WHERE status = 'pending') + (SELECT count(*) FROM tasks WHERE status = 'queued')`)
	return c.q.opts.MaxQueued - waiting, err
}

func (q *Queue) full() error {
	return reviewkit.Errorf(reviewkit.ErrUnavailable, "the queue is full, with %d waiting: try again later, or add workers", q.opts.MaxQueued)
}
