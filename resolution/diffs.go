package resolution

import (
	"context"
	"slices"
	"sync"

	"github.com/reviewkit/reviewkit"
)

// diffCache holds the diffs of one check. Following the findings, proving their
// fixes and publishing mostly need the same ones, and revisions do not change.
type diffCache struct {
	mu    sync.Mutex
	known []cachedDiff
}

type cachedDiff struct {
	base, head string
	direct     bool
	diff       reviewkit.Diff
	// omitted is what the request said of each of the diff's files.
	omitted []bool
}

func (c cachedDiff) answers(req reviewkit.DiffRequest) bool {
	return c.base == req.Base && c.head == req.Head && c.direct == req.Direct && slices.Equal(c.omitted, omissions(req, c.diff))
}

func omissions(req reviewkit.DiffRequest, diff reviewkit.Diff) []bool {
	omitted := make([]bool, len(diff.Files))
	for i, file := range diff.Files {
		omitted[i] = req.Omit != nil && req.Omit(file.Path)
	}
	return omitted
}

// cachingWorkspace makes each diff once. Callers must not change its hunks.
type cachingWorkspace struct {
	reviewkit.Workspace
	cache *diffCache
}

func (w cachingWorkspace) Diff(ctx context.Context, req reviewkit.DiffRequest) (reviewkit.Diff, error) {
	c := w.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	at := slices.IndexFunc(c.known, func(known cachedDiff) bool { return known.answers(req) })
	if at < 0 {
		diff, err := w.Workspace.Diff(ctx, req)
		if err != nil {
			return reviewkit.Diff{}, err
		}
		at = len(c.known)
		c.known = append(c.known, cachedDiff{base: req.Base, head: req.Head, direct: req.Direct, diff: diff, omitted: omissions(req, diff)})
	}
	diff := c.known[at].diff
	diff.Files = slices.Clone(diff.Files)
	return diff, nil
}
