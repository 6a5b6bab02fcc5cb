package ghclient

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/reviewkit/reviewkit"
)

// writeInterval is the gap between writes that GitHub asks for.
const writeInterval = time.Second

// Pacer spaces writes, to keep under GitHub's secondary rate limits. Replace
// the default when several processes share an installation. An implementation
// is safe for concurrent use.
type Pacer interface {
	// Wait returns when the installation may send its next write. The
	// installation is 0 for a token. After an error the write is not sent.
	Wait(ctx context.Context, installation int64) error
}

// NoPacing is the [Pacer] that never waits, for tests and benchmarks.
type NoPacing struct{}

// Wait returns at once.
func (NoPacing) Wait(context.Context, int64) error { return nil }

// steadyPacer gives each write the installation's next free turn.
type steadyPacer struct {
	clock reviewkit.Clock

	mu   sync.Mutex
	next map[int64]time.Time
}

func newSteadyPacer(clock reviewkit.Clock) *steadyPacer {
	return &steadyPacer{clock: clock, next: map[int64]time.Time{}}
}

func (p *steadyPacer) Wait(ctx context.Context, installation int64) error {
	if wait := p.reserve(installation); wait > 0 {
		return p.clock.Sleep(ctx, wait)
	}
	return nil
}

func (p *steadyPacer) reserve(installation int64) time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := p.clock.Now()
	maps.DeleteFunc(p.next, func(_ int64, turn time.Time) bool { return !turn.After(now) })
	turn, busy := p.next[installation]
	if !busy {
		turn = now
	}
	p.next[installation] = turn.Add(writeInterval)
	return turn.Sub(now)
}
