// Package saved keeps results that were paid for, so that the same work is not done twice.
package saved

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
)

// Folder is the path of a folder with a file for each result. Several processes may share one.
type Folder string

// entry has a checksum, since a damaged result could still be JSON, and read as an all-clear.
type entry struct {
	Sum   string          `json:"sum"`
	Value json.RawMessage `json:"value"`
}

var ownFile = regexp.MustCompile(`^(?:[0-9a-f]{64}\.json|[0-9]+\.tmp)$`)

// Load returns the value saved under key, unless it is missing or damaged.
func Load[T, K any](f Folder, key K) (value T, found bool) {
	name, err := nameOf(key)
	if err != nil {
		return value, false
	}
	var e entry
	content, err := os.ReadFile(filepath.Join(string(f), name))
	found = err == nil && json.Unmarshal(content, &e) == nil && e.Sum == checksum(name, e.Value) && json.Unmarshal(e.Value, &value) == nil
	return value, found
}

// Save writes a file that only the user can read, and never part of one. Of the
// key it stores only a digest.
func Save[T, K any](f Folder, key K, value T) error {
	name, err := nameOf(key)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(string(f), "*.tmp")
	if err != nil {
		return err
	}
	if err = errors.Join(json.NewEncoder(file).Encode(entry{checksum(name, encoded), encoded}), file.Close()); err == nil {
		err = os.Rename(file.Name(), filepath.Join(string(f), name))
	}
	if err != nil {
		return errors.Join(err, os.Remove(file.Name()))
	}
	return nil
}

// Prune removes the results older than maxAge, and the oldest of the others until
// the rest fit in maxBytes. What it cannot remove is left for the next time.
func (f Folder) Prune(maxAge time.Duration, maxBytes int64) {
	entries, _ := os.ReadDir(string(f))
	var files []fs.FileInfo
	for _, e := range entries {
		if info, err := e.Info(); err == nil && ownFile.MatchString(e.Name()) {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		if maxBytes -= file.Size(); maxBytes < 0 || time.Since(file.ModTime()) > maxAge {
			_ = os.Remove(filepath.Join(string(f), file.Name()))
		}
	}
}

func nameOf[K any](key K) (string, error) {
	encoded, err := json.Marshal(key)
	return fmt.Sprintf("%x.json", sha256.Sum256(encoded)), err
}

func checksum(name string, value []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(append([]byte(name), value...)))
}
