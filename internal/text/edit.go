package text

import (
	"cmp"
	"slices"
	"strings"
)

// An edit replaces the bytes of a text from start up to end.
type edit struct {
	start, end int
	with       string
}

// applyEdits makes all the edits at once. Where edits overlap, the first one
// stands for them all, so no byte that any of them covers is left.
func applyEdits(s string, edits []edit) string {
	if len(edits) == 0 {
		return s
	}
	slices.SortStableFunc(edits, func(a, b edit) int {
		return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.end, a.end))
	})
	var out strings.Builder
	out.Grow(len(s))
	done := 0
	for _, e := range edits {
		if e.start >= done {
			out.WriteString(s[done:e.start])
			out.WriteString(e.with)
		}
		done = max(done, e.end)
	}
	out.WriteString(s[done:])
	return out.String()
}
