package bot

import (
	"maps"
	"sync"
	"time"

	"github.com/reviewkit/reviewkit"
)

// runLog remembers the jobs of the last hour. The zero value works.
type runLog struct {
	mu sync.Mutex
	// runs holds when each job was admitted, by its ID.
	runs  map[reviewkit.Conversation]map[string]time.Time
	swept time.Time
}

// admit records a job unless its conversation has had limit others within the hour.
func (l *runLog) admit(conversation reviewkit.Conversation, id string, now time.Time, limit int) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	expire := func(runs map[string]time.Time) {
		maps.DeleteFunc(runs, func(_ string, at time.Time) bool { return now.Sub(at) >= time.Hour })
	}
	if l.runs == nil || now.Sub(l.swept) >= time.Hour {
		kept := map[reviewkit.Conversation]map[string]time.Time{}
		for key, runs := range l.runs {
			if expire(runs); len(runs) > 0 {
				kept[key] = runs
			}
		}
		l.runs, l.swept = kept, now
	}
	if l.runs[conversation] == nil {
		l.runs[conversation] = map[string]time.Time{}
	}
	runs := l.runs[conversation]
	expire(runs)
	if _, known := runs[id]; !known && len(runs) >= limit {
		return false
	}
	runs[id] = now
	return true
}

// keyedMutex is a lock for each key that is in use. The zero value works.
type keyedMutex struct {
	mu    sync.Mutex
	locks map[string]*countedMutex
}

type countedMutex struct {
	sync.Mutex
	users int
}

func (k *keyedMutex) lock(key string) (unlock func()) {
	k.mu.Lock()
	if k.locks == nil {
		k.locks = map[string]*countedMutex{}
	}
	if k.locks[key] == nil {
		k.locks[key] = &countedMutex{}
	}
	lock := k.locks[key]
	lock.users++
	k.mu.Unlock()

	lock.Lock()
	return func() {
		lock.Unlock()
		k.mu.Lock()
		defer k.mu.Unlock()
		if lock.users--; lock.users == 0 {
			delete(k.locks, key)
		}
	}
}
