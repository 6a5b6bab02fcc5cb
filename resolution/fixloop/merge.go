package fixloop

import (
	"context"
	"regexp"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
)

var (
	conflictMarker = regexp.MustCompile(`(?m)^(?:<{7}|>{7}|\|{7})(?: |\r?$)`)
	conflictStart  = regexp.MustCompile(`(?m)^<{7}(?: |\r?$)`)
	// separator divides a conflict's sides, but may also underline a heading.
	separator = regexp.MustCompile(`(?m)^={7}\r?$`)
)

// underlines counts the lines that look like a separator, and are in no conflict.
func underlines(content []byte) int {
	return len(separator.FindAll(content, -1)) - len(conflictStart.FindAll(content, -1))
}

// editable stops at a conflict that no fixer may or can settle.
func (r *run) editable(conflicts []reviewkit.Conflict) error {
	for _, conflict := range conflicts {
		if !conflict.Markers || r.whyProtected(conflict.Path) != "" {
			return stop("%s has a conflict that the bot cannot edit: merge the base branch yourself, then ask again", diffmap.FormatPath(conflict.Path))
		}
	}
	return nil
}

// mergeBase merges the base in. Our changes are then measured from the merge
// with its markers, so that the resolution is reviewed and the base's work is not.
func (r *run) mergeBase(ctx context.Context) error {
	r.merging = true
	raw, err := r.merge(ctx, reviewkit.MergeRequest{Revision: r.req.Change.Base})
	if err == nil {
		r.start, r.merged = raw, r.now
	}
	return err
}

// merge brings changes in and has their conflicts resolved. It returns the merge
// as it was before that. If it fails, the run stands where it stood.
func (r *run) merge(ctx context.Context, req reviewkit.MergeRequest) (_ reviewkit.Snapshot, err error) {
	raw, err := r.tree.Merge(ctx, req)
	if err != nil {
		return raw.Snapshot, err
	}
	if err := r.editable(raw.Conflicts); err != nil {
		return raw.Snapshot, err
	}
	allowed := map[string]int{}
	for _, conflict := range raw.Conflicts {
		content, err := r.tree.ReadFile(ctx, reviewkit.FileRequest{Path: conflict.Path})
		if err != nil {
			return raw.Snapshot, err
		}
		allowed[conflict.Path] = underlines(content)
	}
	before := r.now
	defer func() {
		if err != nil {
			r.now = before
		}
	}()
	r.now = raw.Snapshot
	const tries = 2
	for try, left := 0, raw.Conflicts; len(left) > 0; try++ {
		if try == tries {
			return raw.Snapshot, stop("conflict markers remain in %s: merge the base branch yourself, then ask again", diffmap.FormatPath(left[0].Path))
		}
		r.progress.step(ctx, "fixing-conflicts", "Resolving conflicts", 12)
		var items []Item
		for _, conflict := range left {
			items = append(items, Item{Title: "Conflict markers", Path: conflict.Path})
		}
		if _, err := r.attempt(ctx, prompt("merge-fix"), items); err != nil {
			return raw.Snapshot, err
		}
		left = slices.DeleteFunc(slices.Clone(raw.Conflicts), func(conflict reviewkit.Conflict) bool {
			content, err := r.tree.ReadFile(ctx, reviewkit.FileRequest{Path: conflict.Path})
			return err == nil && !conflictMarker.Match(content) && underlines(content) <= allowed[conflict.Path]
		})
	}
	return raw.Snapshot, nil
}
