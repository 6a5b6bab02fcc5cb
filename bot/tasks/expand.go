package tasks

import (
	"context"
	"strconv"

	"github.com/reviewkit/reviewkit"
)

// Expander is a [Worker] for a host whose activities can be deferred. [bot.Bot]
// implements it, and documents Expand. The queue stores the results in the place of
// their delivery, and accepts each in order. It accepts a comment once, however many
// deliveries expand to it.
type Expander interface {
	Expand(ctx context.Context, activity reviewkit.Activity) ([]reviewkit.Activity, error)
}

// storeExpansion puts activities at the front of the line of the delivery that they are from.
func (tx *writeTx) storeExpansion(parent storedDelivery, activities []reviewkit.Activity) error {
	err := tx.exec(`UPDATE deliveries SET seq = seq + $2 WHERE status = 'pending' AND conversation = $1`, parent.conversation, len(activities))
	if err != nil {
		return err
	}
	for i, activity := range activities {
		// A host's own ID has the separator at most once, so these cannot collide with one.
		scope, name := parent.id, strconv.Itoa(i)
		if activity.Comment.ID != "" {
			scope, name = parent.conversation, activity.Comment.ID
		}
		d := storedDelivery{id: scope + hostSeparator + string(activity.Kind) + hostSeparator + name, conversation: parent.conversation, parent: parent.id}
		if d.activity, err = encodeActivity(activity); err != nil {
			return err
		}
		known, err := tx.isKnown(d.id)
		if err == nil && !known {
			err = tx.insert(d, i+1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
