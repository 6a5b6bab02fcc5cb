package kittest

import (
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

// These are the subtests of [TestForge] on where threads are.

func (t *forgeTest) threadsOnOneLineStayApart() {
	t.openAdding()
	t.submit(reviewkit.VerdictComment, onLines(3, 3, "first"), onLines(3, 3, "second"))
	t.submit(reviewkit.VerdictComment, onLines(3, 3, "third"))
	require.Len(t, t.threads(), 3)
	for _, root := range []string{"second", "third", "first"} {
		t.post(t.threadOf(root).Comments[0].ID, "on "+root)
	}
	resolves := !t.traits().CannotResolve
	if resolves {
		require.NoError(t, t.store.Resolve(t.Context(), reviewkit.ResolveRequest{Conversation: t.pr.Conversation, ThreadID: t.threadOf("second").ID}))
	}

	threads := t.threads()
	require.Len(t, threads, 3)
	ids := map[string]bool{}
	for i, root := range []string{"first", "second", "third"} {
		assert.Equal(t, []string{root, "on " + root}, bodiesOf(threads[i].Comments))
		assert.Equal(t, resolves && root == "second", threads[i].Resolved, "Resolved, of the %s", root)
		ids[threads[i].ID] = true
	}
	assert.Len(t, ids, 3, "each thread has its own ID")
}

func (t *forgeTest) threadsStartAnywhere() {
	const renamedTo = "new name.txt"
	t.open("Why.", tree{
		editedPath: strings.Replace(numbered("kept", 20), "kept 5\nkept 6\n", "edited 5\n", 1),
		renamedTo:  strings.Replace(numbered("moved", 20), "moved 10\n", "edited 10\n", 1),
	}, renamedFrom, deletedPath)

	type position = reviewkit.DiffPosition
	added := func(old, line int) position { return position{Op: reviewkit.LineAdded, Old: old, New: line} }
	deleted := func(line, next int) position { return position{Op: reviewkit.LineDeleted, Old: line, New: next} }
	unchanged := func(old, line int) position { return position{Op: reviewkit.LineContext, Old: old, New: line} }
	cases := []struct {
		name, path, oldPath string
		start, end          position
		lastLine            string
	}{
		{"an added line", editedPath, editedPath, added(7, 5), added(7, 5), "edited 5"},
		{"a deleted line with the same number", editedPath, editedPath, deleted(5, 5), deleted(5, 5), "kept 5"},
		{"a deleted range", editedPath, editedPath, deleted(5, 5), deleted(6, 5), "kept 6"},
		{"a context line that moved", editedPath, editedPath, unchanged(8, 7), unchanged(8, 7), "kept 8"},
		{"a range between context lines", editedPath, editedPath, unchanged(4, 4), unchanged(7, 6), "kept 7"},
		{"the new side of a renamed file", renamedTo, renamedFrom, added(11, 10), added(11, 10), "edited 10"},
		{"the old side of a renamed file", renamedTo, renamedFrom, deleted(10, 10), deleted(10, 10), "moved 10"},
		{"a deleted file", deletedPath, deletedPath, deleted(2, 0), deleted(2, 0), "gone 2"},
	}
	var sent []reviewkit.InlineComment
	for _, c := range cases {
		inline := reviewkit.InlineComment{
			Path: c.path, OldPath: c.oldPath, Start: c.start, End: c.end, Body: c.name,
			Side: reviewkit.SideRight, StartLine: c.start.New, Line: c.end.New,
		}
		if c.end.Op == reviewkit.LineDeleted {
			inline.Side, inline.StartLine, inline.Line = reviewkit.SideLeft, c.start.Old, c.end.Old
		}
		sent = append(sent, inline)
	}
	t.submit(reviewkit.VerdictComment, sent...)
	require.Len(t, t.threads(), len(sent))
	for i, c := range cases {
		thread := t.threadOf(c.name)
		t.assertStarted(sent[i], thread)
		t.assertHunkEnds(thread, c.lastLine)
	}

	oldSide := cases[1].name
	t.post(t.threadOf(oldSide).Comments[0].ID, "reply")
	assert.Equal(t, []string{oldSide, "reply"}, bodiesOf(t.threadOf(oldSide).Comments))
}

func (t *forgeTest) threadsOutlastPush() {
	t.openAdding()
	t.submit(reviewkit.VerdictComment, onLines(2, 2, "changed"), onLines(10, 10, "moved"))
	t.post(t.threadOf("changed").Comments[0].ID, "before the push")
	before, earlier := t.threads(), t.storeTest

	// Line 2 becomes three others, so each later line moves down by two.
	t.push(tree{reviewedPath: strings.Replace(numbered("line", reviewedLines), "line 2\n", numbered("pushed", 3), 1)})
	after := t.threads()
	require.Len(t, after, len(before))
	for i, thread := range after {
		assert.Equal(t, before[i].ID, thread.ID)
		assert.Equal(t, idsOf(before[i].Comments), idsOf(thread.Comments))
		assert.Equal(t, bodiesOf(before[i].Comments), bodiesOf(thread.Comments))
		assert.Equal(t, thread.Resolved, thread.ResolvedByPush, "nobody resolved it, so only the push can have")
	}
	// A host that moves threads may do so later, but a line goes with its commit.
	assertPlace := func(root string, line, lineNow int, text string) {
		t.Helper()
		thread := t.threadOf(root)
		want := reviewkit.Thread{Path: reviewedPath, Side: reviewkit.SideRight, StartLine: line, Line: line, Commit: earlier.pr.Change.Head}
		if t.traits().MovesThreads && thread.Commit == t.pr.Change.Head {
			want.StartLine, want.Line, want.Commit = lineNow, lineNow, thread.Commit
		}
		assert.Equal(t, want, placeOf(thread), root)
		t.assertHunkEnds(thread, text)
	}
	assertPlace("changed", 2, 2, "line 2")
	assertPlace("moved", 10, 12, "line 10")

	fresh := []reviewkit.InlineComment{onLines(2, 2, "new on 2"), onLines(10, 10, "new on 10"), onLines(12, 12, "new on 12")}
	t.submit(reviewkit.VerdictComment, fresh...)
	t.post(before[0].Comments[0].ID, "after the push")
	t.post(before[1].Comments[0].ID, "after the push")
	require.Len(t, t.threads(), len(before)+len(fresh), "a new finding at an old line number starts its own thread")
	for _, sent := range fresh {
		t.assertStarted(sent, t.threadOf(sent.Body))
	}
	assert.Equal(t, []string{"changed", "before the push", "after the push"}, bodiesOf(t.threadOf("changed").Comments))
	assert.Equal(t, []string{"moved", "after the push"}, bodiesOf(t.threadOf("moved").Comments))

	late := earlier.submit(reviewkit.VerdictComment, onLines(20, 20, "late"))
	assert.Equal(t, earlier.pr.Change.Head, t.listed(late.ID).Commit, "a review keeps the commit that it names")
	assertPlace("late", 20, 22, "line 20")
}

// threadOf returns the thread whose first comment has that body.
func (t storeTest) threadOf(root string) reviewkit.Thread {
	t.Helper()
	threads := t.threads()
	i := slices.IndexFunc(threads, func(thread reviewkit.Thread) bool { return len(thread.Comments) > 0 && thread.Comments[0].Body == root })
	require.GreaterOrEqual(t, i, 0, "no thread starts with %q: %+v", root, threads)
	return threads[i]
}

// assertHunkEnds passes without a hunk. The engines take a hunk's end for the code that a thread is about.
func (t storeTest) assertHunkEnds(thread reviewkit.Thread, text string) {
	t.Helper()
	if hunk := strings.TrimRight(thread.Hunk, "\n"); hunk != "" {
		assert.True(t, strings.HasSuffix(hunk, text), "the hunk must end with %q, or be left out:\n%s", text, hunk)
	}
}

func idsOf(comments []reviewkit.Comment) []string {
	var ids []string
	for _, comment := range comments {
		ids = append(ids, comment.ID)
	}
	return ids
}
