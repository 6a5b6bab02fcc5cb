package kittest

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/linesearch"
)

// Workspace is a [reviewkit.Workspace] in memory. It holds regular files, and
// commits with at most one parent.
type Workspace struct {
	mu      sync.RWMutex
	commits map[string]*commit
}

type commit struct {
	reviewkit.Commit
	parent *commit
	files  map[string]string
}

// NewWorkspace returns a workspace without commits.
func NewWorkspace() *Workspace { return &Workspace{commits: map[string]*commit{}} }

// Commit adds a commit and returns its revision. Files is its whole tree: the
// content of each file, by path. Parent is empty for a root commit; any other
// value that this method did not return is a mistake in the test, and panics.
func (w *Workspace) Commit(parent, message string, files map[string]string) string {
	w.mu.Lock()
	defer w.mu.Unlock()
	if parent != "" && w.commits[parent] == nil {
		panic(fmt.Sprintf("kittest: unknown parent %q", parent))
	}
	serial := len(w.commits)
	sum := sha256.Sum256(fmt.Appendf(nil, "%d %q %q %q", serial, parent, message, files))
	sha := hex.EncodeToString(sum[:20])
	w.commits[sha] = &commit{
		Commit: reviewkit.Commit{
			SHA:     sha,
			Author:  "Test",
			Time:    time.Date(2024, time.January, 1, 0, serial, 0, 0, time.UTC),
			Message: strings.TrimRight(message, "\n"),
		},
		parent: w.commits[parent],
		files:  maps.Clone(files),
	}
	return sha
}

// filesAt returns a copy of the tree of a revision that Commit returned.
func (w *Workspace) filesAt(revision string) map[string]string {
	w.mu.RLock()
	defer w.mu.RUnlock()
	return maps.Collect(maps.All(w.commits[revision].files))
}

// Close does nothing. With it, a bot can open the workspace for a job.
func (w *Workspace) Close() error { return nil }

// Read implements [reviewkit.Workspace].
func (w *Workspace) Read(ctx context.Context, req reviewkit.ReadRequest) ([]reviewkit.File, error) {
	maxBytes, err := limitOrDefault(req.MaxBytes, reviewkit.DefaultMaxReadBytes)
	if err != nil {
		return nil, err
	}
	c, err := w.find(ctx, req.Revision)
	if err != nil {
		return nil, err
	}
	var files []reviewkit.File
	for _, name := range req.Paths {
		if content, ok := c.files[name]; ok {
			files = append(files, reviewkit.File{
				Path:    name,
				Mode:    reviewkit.ModeRegular,
				Content: []byte(content[:min(len(content), maxBytes)]),
				Size:    int64(len(content)),
			})
		}
	}
	return files, nil
}

// List implements [reviewkit.Workspace].
func (w *Workspace) List(ctx context.Context, req reviewkit.ListRequest) (reviewkit.Listing, error) {
	limit, err := limitOrDefault(req.Limit, reviewkit.DefaultLimit)
	if err != nil {
		return reviewkit.Listing{}, err
	}
	c, err := w.find(ctx, req.Revision)
	if err != nil {
		return reviewkit.Listing{}, err
	}
	paths, err := c.paths(req.Scope)
	if err != nil {
		return reviewkit.Listing{}, err
	}
	return reviewkit.Listing{Paths: paths[:min(len(paths), limit)], Truncated: len(paths) > limit}, nil
}

// Search implements [reviewkit.Workspace].
func (w *Workspace) Search(ctx context.Context, req reviewkit.SearchRequest) (reviewkit.SearchResult, error) {
	var result reviewkit.SearchResult
	limit, err := limitOrDefault(req.Limit, reviewkit.DefaultLimit)
	if err != nil {
		return result, err
	}
	pattern, err := linesearch.Compile(req.Pattern)
	if err != nil {
		return result, err
	}
	c, err := w.find(ctx, req.Revision)
	if err != nil {
		return result, err
	}
	paths, err := c.paths(req.Scope)
	if err != nil {
		return result, err
	}
	for _, name := range paths {
		if isBinary(c.files[name]) {
			continue
		}
		for i, line := range splitLines(c.files[name]) {
			text := strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
			at, err := pattern.Index(ctx, []byte(text))
			if err != nil {
				return reviewkit.SearchResult{}, err
			}
			if at < 0 {
				continue
			}
			if len(result.Matches) == limit {
				result.Truncated = true
				return result, nil
			}
			result.Matches = append(result.Matches, reviewkit.Match{Path: name, Line: i + 1, Text: text})
		}
	}
	return result, nil
}

// Log implements [reviewkit.Workspace].
func (w *Workspace) Log(ctx context.Context, req reviewkit.LogRequest) ([]reviewkit.Commit, error) {
	limit, err := limitOrDefault(req.Limit, reviewkit.DefaultLimit)
	if err != nil {
		return nil, err
	}
	head, err := w.find(ctx, req.Head)
	if err != nil {
		return nil, err
	}
	var shared *commit
	if req.Base != "" {
		base, err := w.find(ctx, req.Base)
		if err != nil {
			return nil, err
		}
		shared = mergeBase(base, head)
	}
	var commits []reviewkit.Commit
	for c := head; c != shared && len(commits) < limit; c = c.parent {
		commits = append(commits, c.Commit)
	}
	return commits, nil
}

func (w *Workspace) find(ctx context.Context, revision string) (*commit, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if revision == "" || strings.HasPrefix(revision, "-") {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "%q is not a revision: use one that Commit returned", revision)
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	c := w.commits[revision]
	if c == nil {
		return nil, reviewkit.Errorf(reviewkit.ErrNotFound, "unknown revision %q: use one that Commit returned", revision)
	}
	return c, nil
}

// paths returns the files in scope, sorted.
func (c *commit) paths(scope reviewkit.Scope) ([]string, error) {
	dir := path.Clean(scope.Dir)
	if !fs.ValidPath(strings.ToValidUTF8(dir, "?")) {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "directory %q is outside the repository", scope.Dir)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(c.files)), func(name string) bool {
		inDir := dir == "." || strings.HasPrefix(name, dir+"/")
		return !inDir || scope.Keep != nil && !scope.Keep(name)
	}), nil
}

// mergeBase returns the newest commit in both histories, or nil.
func mergeBase(a, b *commit) *commit {
	seen := map[*commit]bool{}
	for ; a != nil; a = a.parent {
		seen[a] = true
	}
	for b != nil && !seen[b] {
		b = b.parent
	}
	return b
}

func limitOrDefault(asked, fallback int) (int, error) {
	if asked < 0 {
		return 0, reviewkit.Errorf(reviewkit.ErrInvalid, "the limit %d is negative: use 0 for the default", asked)
	}
	return cmp.Or(asked, fallback), nil
}
