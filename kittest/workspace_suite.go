package kittest

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

// CommitFunc adds a commit to a workspace under test, as [Workspace.Commit] does.
type CommitFunc func(parent, message string, files map[string]string) (revision string)

type tree = map[string]string

// TestWorkspace checks that an adapter keeps the contract of
// [reviewkit.Workspace]. Run it with -race.
//
// Each subtest calls open for a workspace on a new, empty repository, and for
// the function that adds commits to it.
func TestWorkspace(t *testing.T, open func(t *testing.T) (reviewkit.Workspace, CommitFunc)) {
	for _, test := range []struct {
		name string
		run  func(*testing.T, reviewkit.Workspace, CommitFunc)
	}{
		{"diff gives each file its status", diffGivesStatuses},
		{"diff starts at the merge base unless direct", diffStartsAtMergeBase},
		{"diff keeps names exact", diffKeepsNames},
		{"diff has three lines of context", diffHasContext},
		{"diff keeps every byte of a line", diffKeepsBytes},
		{"diff tells binary files by content", diffTellsBinaryByContent},
		{"diff lists omitted files without hunks", diffOmits},
		{"diff maps every line of generated trees", diffMapsGeneratedTrees},
		{"read answers in order and leaves out what is no file", readAnswersInOrder},
		{"list is sorted, scoped and limited", listIsScoped},
		{"search uses Go patterns on text files", searchUsesGoPatterns},
		{"search is scoped and limited", searchIsScoped},
		{"log gives what only the head has", logGivesNewCommits},
		{"bad requests fail with their kind", badRequestsFail},
		{"requests may be concurrent", requestsMayBeConcurrent},
	} {
		t.Run(test.name, func(t *testing.T) {
			workspace, commit := open(t)
			test.run(t, workspace, commit)
		})
	}
}

func readAnswersInOrder(t *testing.T, w reviewkit.Workspace, commit CommitFunc) {
	files := tree{"a.txt": "0123456789", "dir/deep/b.txt": "b", "empty": ""}
	paths := oddNames()
	for _, name := range paths {
		files[name] = name
	}
	rev := commit("", "first", files)
	commit(rev, "later", tree{"a.txt": "changed"})

	got, err := w.Read(t.Context(), reviewkit.ReadRequest{Revision: rev, MaxBytes: 4, Paths: []string{
		"dir/deep/b.txt", "absent", "dir", "dir/", "", ".", "../a.txt", "/a.txt", ".git/config", "*.txt", "a.txt/x", "a.txt\x00", "a.txt", "empty",
	}})
	require.NoError(t, err)
	assert.Equal(t, []reviewkit.File{
		{Path: "dir/deep/b.txt", Mode: reviewkit.ModeRegular, Content: []byte("b"), Size: 1},
		{Path: "a.txt", Mode: reviewkit.ModeRegular, Content: []byte("0123"), Size: 10},
		{Path: "empty", Mode: reviewkit.ModeRegular, Content: []byte{}},
	}, withEmptyContent(got))

	got, err = w.Read(t.Context(), reviewkit.ReadRequest{Revision: rev, Paths: paths})
	require.NoError(t, err)
	require.Len(t, got, len(paths))
	for i, name := range paths {
		assert.Equal(t, name, got[i].Path)
		assert.Equal(t, name, string(got[i].Content))
	}
}

// withEmptyContent lets an adapter give an empty file nil content.
func withEmptyContent(files []reviewkit.File) []reviewkit.File {
	for i := range files {
		files[i].Content = append([]byte{}, files[i].Content...)
	}
	return files
}

func listIsScoped(t *testing.T, w reviewkit.Workspace, commit CommitFunc) {
	rev := commit("", "first", tree{"a.go": "", "a/x.go": "", "a/y/z.md": "", "a0": "", "ab/x.go": "", "*/star": ""})
	isGo := func(path string) bool { return strings.HasSuffix(path, ".go") }
	for name, test := range map[string]struct {
		scope reviewkit.Scope
		limit int
		want  reviewkit.Listing
	}{
		"all":               {want: reviewkit.Listing{Paths: []string{"*/star", "a.go", "a/x.go", "a/y/z.md", "a0", "ab/x.go"}}},
		"directory":         {scope: reviewkit.Scope{Dir: "a"}, want: reviewkit.Listing{Paths: []string{"a/x.go", "a/y/z.md"}}},
		"final slash":       {scope: reviewkit.Scope{Dir: "a/y/"}, want: reviewkit.Listing{Paths: []string{"a/y/z.md"}}},
		"literal directory": {scope: reviewkit.Scope{Dir: "*"}, want: reviewkit.Listing{Paths: []string{"*/star"}}},
		"file as directory": {scope: reviewkit.Scope{Dir: "a0"}},
		"absent directory":  {scope: reviewkit.Scope{Dir: "nowhere"}},
		"at the limit":      {scope: reviewkit.Scope{Keep: isGo}, limit: 3, want: reviewkit.Listing{Paths: []string{"a.go", "a/x.go", "ab/x.go"}}},
		"past the limit":    {scope: reviewkit.Scope{Keep: isGo}, limit: 1, want: reviewkit.Listing{Paths: []string{"a.go"}, Truncated: true}},
	} {
		got, err := w.List(t.Context(), reviewkit.ListRequest{Revision: rev, Scope: test.scope, Limit: test.limit})
		require.NoError(t, err, name)
		got.Paths = append([]string(nil), got.Paths...)
		assert.Equal(t, test.want, got, name)
	}
}

func searchUsesGoPatterns(t *testing.T, w reviewkit.Workspace, commit CommitFunc) {
	rev := commit("", "first", tree{
		".gitattributes": "*.go binary\n",
		"a:1.go":         "package a\nfunc Get42() {}\r\n--flag",
		"b.bin":          "\x00\nfunc Get42() {}\n",
		"latin1.txt":     "caf\xe9 noir\n",
	})
	function := reviewkit.Match{Path: "a:1.go", Line: 2, Text: "func Get42() {}"}
	for pattern, want := range map[string]reviewkit.Match{
		`\bGet\d+\(`:      function,
		`(?i)FUNC get`:    function,
		`(?:Put|Get)42`:   function,
		`(absent)?\{\}$`:  function,
		`--flag`:          {Path: "a:1.go", Line: 3, Text: "--flag"},
		`caf.\s+n[aeiou]`: {Path: "latin1.txt", Line: 1, Text: "caf\xe9 noir"},
	} {
		got, err := w.Search(t.Context(), reviewkit.SearchRequest{Revision: rev, Pattern: pattern})
		require.NoError(t, err, pattern)
		assert.Equal(t, reviewkit.SearchResult{Matches: []reviewkit.Match{want}}, got, pattern)
	}
	got, err := w.Search(t.Context(), reviewkit.SearchRequest{Revision: rev, Pattern: `a\sfunc`})
	require.NoError(t, err)
	assert.Empty(t, got.Matches, "a match never spans lines")
}

func searchIsScoped(t *testing.T, w reviewkit.Workspace, commit CommitFunc) {
	rev := commit("", "first", tree{"a": "x\n", "d/ignored": "x\nx\nx\n", "d/kept": "x\ny\nx\n", "e": "x\n"})
	scope := reviewkit.Scope{Dir: "d", Keep: func(path string) bool { return path != "d/ignored" }}
	want := []reviewkit.Match{{Path: "d/kept", Line: 1, Text: "x"}, {Path: "d/kept", Line: 3, Text: "x"}}
	for _, limit := range []int{1, 2} {
		got, err := w.Search(t.Context(), reviewkit.SearchRequest{Revision: rev, Pattern: "x", Scope: scope, Limit: limit})
		require.NoError(t, err)
		assert.Equal(t, reviewkit.SearchResult{Matches: want[:limit], Truncated: limit < len(want)}, got)
	}
}

func logGivesNewCommits(t *testing.T, w reviewkit.Workspace, commit CommitFunc) {
	root := commit("", "root", tree{"a": "1"})
	base := commit(root, "base", tree{"a": "2"})
	first := commit(root, "first", tree{"a": "3"})
	head := commit(first, "Größe\n\ncommit body", tree{"a": "4"})
	for _, test := range []struct {
		req  reviewkit.LogRequest
		want []string
	}{
		{reviewkit.LogRequest{Base: base, Head: head}, []string{head, first}},
		{reviewkit.LogRequest{Head: head}, []string{head, first, root}},
		{reviewkit.LogRequest{Head: head, Limit: 1}, []string{head}},
		{reviewkit.LogRequest{Base: head, Head: first}, nil},
	} {
		commits, err := w.Log(t.Context(), test.req)
		require.NoError(t, err)
		var got []string
		for _, c := range commits {
			got = append(got, c.SHA)
			assert.NotEmpty(t, c.Author)
			assert.False(t, c.Time.IsZero())
		}
		require.Equal(t, test.want, got)
		if len(commits) > 0 {
			assert.Equal(t, "Größe\n\ncommit body", commits[0].Message)
		}
	}
}

func badRequestsFail(t *testing.T, w reviewkit.Workspace, commit CommitFunc) {
	good := commit("", "first", tree{"a": "1"})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for name, call := range everyRequest(w, good) {
		require.ErrorIs(t, call(t.Context(), strings.Repeat("1", len(good))), reviewkit.ErrNotFound, name)
		require.ErrorIs(t, call(t.Context(), ""), reviewkit.ErrInvalid, name)
		require.ErrorIs(t, call(cancelled, good), context.Canceled, name)
	}
	for name, err := range map[string]error{
		"pattern":           errorOf(w.Search(t.Context(), reviewkit.SearchRequest{Revision: good, Pattern: "("})),
		"search limit":      errorOf(w.Search(t.Context(), reviewkit.SearchRequest{Revision: good, Pattern: "x", Limit: -1})),
		"list limit":        errorOf(w.List(t.Context(), reviewkit.ListRequest{Revision: good, Limit: -1})),
		"log limit":         errorOf(w.Log(t.Context(), reviewkit.LogRequest{Head: good, Limit: -1})),
		"read limit":        errorOf(w.Read(t.Context(), reviewkit.ReadRequest{Revision: good, MaxBytes: -1})),
		"outside directory": errorOf(w.List(t.Context(), reviewkit.ListRequest{Revision: good, Scope: reviewkit.Scope{Dir: "a/../.."}})),
	} {
		assert.ErrorIs(t, err, reviewkit.ErrInvalid, name)
	}
}

func requestsMayBeConcurrent(t *testing.T, w reviewkit.Workspace, commit CommitFunc) {
	base := commit("", "first", tree{"a": "1"})
	head := commit(base, "second", tree{"a": "2"})
	var running sync.WaitGroup
	for range 3 {
		for name, call := range everyRequest(w, base) {
			running.Go(func() { assert.NoError(t, call(t.Context(), head), name) })
		}
	}
	running.Wait()
}

// everyRequest returns a call of each method, on a revision yet to be given.
func everyRequest(w reviewkit.Workspace, other string) map[string]func(context.Context, string) error {
	return map[string]func(context.Context, string) error{
		"Diff from": func(ctx context.Context, rev string) error {
			return errorOf(w.Diff(ctx, reviewkit.DiffRequest{Base: rev, Head: other}))
		},
		"Diff to": func(ctx context.Context, rev string) error {
			return errorOf(w.Diff(ctx, reviewkit.DiffRequest{Base: other, Head: rev}))
		},
		"Read": func(ctx context.Context, rev string) error {
			return errorOf(w.Read(ctx, reviewkit.ReadRequest{Revision: rev, Paths: []string{"a"}}))
		},
		"List": func(ctx context.Context, rev string) error {
			return errorOf(w.List(ctx, reviewkit.ListRequest{Revision: rev}))
		},
		"Search": func(ctx context.Context, rev string) error {
			return errorOf(w.Search(ctx, reviewkit.SearchRequest{Revision: rev, Pattern: "."}))
		},
		"Log": func(ctx context.Context, rev string) error {
			return errorOf(w.Log(ctx, reviewkit.LogRequest{Head: rev}))
		},
	}
}

func errorOf[T any](_ T, err error) error { return err }
