package ghclient

import (
	"context"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/reviewkit/reviewkit"
)

const maxLeases = 4096

// leases holds values that expire. Callers who want the same one share a fetch.
type leases[K, V comparable] struct {
	clock reviewkit.Clock
	held  *lru.Cache[K, *lease[V]]
}

type lease[V comparable] struct {
	// lock is a channel so that a caller can stop waiting for it.
	lock  chan struct{}
	value V
	until time.Time
}

func newLeases[K, V comparable](clock reviewkit.Clock) leases[K, V] {
	held, _ := lru.New[K, *lease[V]](maxLeases) // Only a size below 1 fails.
	return leases[K, V]{clock: clock, held: held}
}

// get returns the key's value. It fetches one if that has expired or equals stale.
func (l leases[K, V]) get(ctx context.Context, key K, stale V, fetch func() (V, time.Time, error)) (V, error) {
	var none V
	entry := l.entry(key)
	select {
	case entry.lock <- struct{}{}:
		defer func() { <-entry.lock }()
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if entry.value != stale && l.clock.Now().Before(entry.until) {
		return entry.value, nil
	}
	value, until, err := fetch()
	if err != nil {
		entry.until = time.Time{}
		return none, err
	}
	entry.value, entry.until = value, until
	return value, nil
}

func (l leases[K, V]) entry(key K) *lease[V] {
	if entry, ok := l.held.Get(key); ok {
		return entry
	}
	fresh := &lease[V]{lock: make(chan struct{}, 1)}
	if entry, ok, _ := l.held.PeekOrAdd(key, fresh); ok {
		return entry
	}
	return fresh
}
