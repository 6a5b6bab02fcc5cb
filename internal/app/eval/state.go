package eval

import (
	"fmt"
	"os"

	"github.com/reviewkit/reviewkit/internal/app/saved"
)

// State keeps finished work in a folder, so that a run can resume.
type State struct {
	folder saved.Folder
	warn   func(error)
}

// OpenState makes dir if need be. Warn is told of work that could not be kept.
func OpenState(dir string, warn func(error)) (State, error) {
	return State{saved.Folder(dir), warn}, os.MkdirAll(dir, 0o700)
}

// loadOrCompute returns the value saved under key. If there is none, it calls work and
// saves a successful result.
func loadOrCompute[K, T any](s State, key K, work func() (T, error)) (value T, resumed bool, err error) {
	if value, resumed = saved.Load[T](s.folder, key); resumed {
		return value, true, nil
	}
	if value, err = work(); err != nil {
		return value, false, err
	}
	if err := saved.Save(s.folder, key, value); err != nil {
		s.warn(fmt.Errorf("a result could not be kept, so the next run pays for it again: %w", err))
	}
	return value, false, nil
}
