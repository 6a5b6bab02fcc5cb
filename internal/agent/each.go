package agent

import "golang.org/x/sync/errgroup"

// Each calls do for every item, starting them in order and at most limit at a
// time. One agent's failure must not stop the others, so do returns nothing.
func Each[T any](items []T, limit int, do func(T)) {
	var group errgroup.Group
	group.SetLimit(max(limit, 1))
	for _, item := range items {
		group.Go(func() error {
			do(item)
			return nil
		})
	}
	_ = group.Wait()
}
