package pass

import (
	"context"
	"slices"
	"sync"

	"github.com/reviewkit/reviewkit"
)

// sharedReads lets the engines of one pass decide from a single reading of one
// conversation. It is never for publishing, which must read afresh.
type sharedReads struct {
	reviewkit.ThreadStore
	comments sharedList[reviewkit.Comment]
	threads  sharedList[reviewkit.Thread]
}

func (s *sharedReads) Comments(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Comment, error) {
	return s.comments.get(func() ([]reviewkit.Comment, error) { return s.ThreadStore.Comments(ctx, req) })
}

func (s *sharedReads) Threads(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Thread, error) {
	return s.threads.get(func() ([]reviewkit.Thread, error) { return s.ThreadStore.Threads(ctx, req) })
}

// sharedList keeps the first list that was read. It keeps no failure, so one
// engine's timeout is not the other's.
type sharedList[T any] struct {
	mu    sync.Mutex
	known bool
	items []T
}

func (l *sharedList[T]) get(read func() ([]T, error)) ([]T, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.known {
		items, err := read()
		if err != nil {
			return nil, err
		}
		l.items, l.known = items, true
	}
	return slices.Clone(l.items), nil
}
