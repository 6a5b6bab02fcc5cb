package apply_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/apply"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
)

// everyFile has one content at any path, so that a review of a forbidden path gets its hashes.
type everyFile struct {
	reviewkit.Workspace
	content string
}

func (w everyFile) Read(context.Context, reviewkit.ReadRequest) ([]reviewkit.File, error) {
	return []reviewkit.File{{Content: []byte(w.content)}}, nil
}

type edit struct {
	start, end int
	with       string
}

func reviewOf(t *testing.T, path, content string, edits ...edit) apply.Review {
	t.Helper()
	review := apply.Review{Status: reviewkit.StatusComplete}
	lines := strings.Split(strings.ReplaceAll(strings.TrimPrefix(content, "\uFEFF"), "\r", ""), "\n")
	for i, e := range edits {
		review.Findings = append(review.Findings, reviewkit.Finding{
			ID: fmt.Sprint(i), Path: path, Side: reviewkit.SideRight, StartLine: e.start, Line: e.end, Suggestion: e.with,
			Code: strings.Join(lines[e.start-1:min(e.end, len(lines))], "\n"),
		})
	}
	var err error
	review.Hashes, err = apply.Hash(t.Context(), everyFile{content: content}, "head", review.Findings)
	require.NoError(t, err)
	return review
}

// run returns the reasons for what was skipped.
func run(t *testing.T, dir string, review apply.Review) (reasons []apply.Reason) {
	t.Helper()
	result, err := apply.Run(t.Context(), review, apply.Options{Root: dir, GitDir: filepath.Join(dir, ".git")})
	require.NoError(t, err)
	require.Len(t, result.Applied, len(review.Findings)-len(result.Skipped))
	for _, item := range result.Skipped {
		reasons = append(reasons, item.Reason)
	}
	return reasons
}

func contentOf(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

func utf16(s string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s)
	return encoded
}

func TestOnlyTheSuggestedLinesOfAnUnchangedFileAreReplaced(t *testing.T) {
	repo := gittest.New(t)
	repo.Write(".gitattributes", "*.crlf text eol=crlf\n*.ps1 text working-tree-encoding=UTF-16\n* !diff\n")
	type reasons = []apply.Reason
	for name, c := range map[string]struct {
		reviewed, now, want string
		edits               []edit
		skipped             reasons
	}{
		"several":        {reviewed: "a\nb\nc\nd\ne\n", edits: []edit{{3, 4, "C"}, {1, 1, "A\nA\nA"}, {5, 5, "E"}}, want: "A\nA\nA\nb\nC\nE\n"},
		"overlapping":    {reviewed: "a\nb\nc\n", edits: []edit{{2, 3, "B"}, {1, 2, "A"}}, want: "a\nB\n", skipped: reasons{apply.Overlaps}},
		"mixed endings":  {reviewed: "a\nb\r\nc\n", edits: []edit{{2, 2, "B\nB"}}, want: "a\nB\r\nB\r\nc\n"},
		"no last ending": {reviewed: "a\r\nb", edits: []edit{{2, 2, "B\nB"}}, want: "a\r\nB\r\nB"},
		"mark":           {reviewed: "\uFEFFa\nb\n", edits: []edit{{1, 1, "é"}}, want: "\uFEFFé\nb\n"},
		"latin":          {reviewed: "\xe9\nb\n", edits: []edit{{2, 2, "B"}}, want: "\xe9\nB\n"},
		"by git.crlf":    {reviewed: "a\nb\n", now: "a\r\nb\r\n", edits: []edit{{1, 1, "A\nA"}}, want: "A\r\nA\r\nb\r\n"},
		"by git.ps1":     {reviewed: "a\nb\n", now: utf16("a\nb\n"), edits: []edit{{2, 2, "é"}}, want: utf16("a\né\n")},
		"by the user":    {reviewed: "a\nb\n", now: "a\r\nb\r\n", edits: []edit{{1, 1, "A"}}, skipped: reasons{apply.Changed}},
		"edited below":   {reviewed: "a\nb\n", now: "a\nb \n", edits: []edit{{1, 1, "A"}}, skipped: reasons{apply.Changed}},
		"fixed by hand":  {reviewed: "a\nb\n", now: "z\nb\n", edits: []edit{{1, 1, "A"}}, skipped: reasons{apply.Changed}},
		"not ASCII":      {reviewed: "\xe9\nb\n", edits: []edit{{2, 2, "é"}}, skipped: reasons{apply.Unsafe}},
		"invisible":      {reviewed: "a\n", edits: []edit{{1, 1, "a\u202E"}}, skipped: reasons{apply.Unsafe}},
		"past the end":   {reviewed: "a\n", edits: []edit{{1, 9, "A"}}, skipped: reasons{apply.Unchecked}},
	} {
		t.Run(name, func(t *testing.T) {
			now, review := cmp.Or(c.now, c.reviewed), reviewOf(t, name, c.reviewed, c.edits...)
			repo.Write(name, now)
			assert.Equal(t, c.skipped, run(t, repo.Dir, review))
			assert.Equal(t, cmp.Or(c.want, now), contentOf(t, repo.Dir, name))

			again := run(t, repo.Dir, review)
			assert.Len(t, again, len(c.edits))
			assert.Equal(t, c.want != "", again[len(again)-1] == apply.AlreadyApplied, again)
			assert.Equal(t, cmp.Or(c.want, now), contentOf(t, repo.Dir, name))
		})
	}
}

func TestAReviewReachesOnlyTheTreesOwnFiles(t *testing.T) {
	outside := t.TempDir()
	dir := filepath.Join(outside, "tree")
	targets := []string{"secret", "tree/real/file", "tree/meta/config", "tree/nested/.git/config"}
	for _, name := range targets {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(outside, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(outside, name), []byte("a\n"), 0o600))
	}
	for link, target := range map[string]string{".git": "meta", "link": "real/file", "folder": "real", "out": ".."} {
		require.NoError(t, os.Symlink(target, filepath.Join(dir, link)))
	}
	for _, path := range []string{
		"../secret", filepath.Join(outside, "secret"), "real/../../secret", "out/secret", "link", "folder/file", "real", ".", "", "a\x00",
		".git/config", ".GIT/config", "meta/config", "nested/.git/config",
	} {
		assert.Equal(t, []apply.Reason{apply.Unsafe}, run(t, dir, reviewOf(t, path, "a\n", edit{1, 1, "A"})), path)
	}
	for _, name := range targets {
		assert.Equal(t, "a\n", contentOf(t, outside, name))
	}
	assert.Equal(t, []apply.Reason{apply.Changed}, run(t, dir, reviewOf(t, "gone", "a\n", edit{1, 1, "A"})))
}

func TestASavedReviewIsAppliedOnlyAsItWasChecked(t *testing.T) {
	repo := gittest.New(t)
	saved, err := json.Marshal(reviewOf(t, "f", "a\nb\n", edit{1, 1, "é"}))
	require.NoError(t, err)
	for content, applies := range map[string]bool{
		utf16(string(saved)): true, "\uFEFF" + string(saved) + "\r\n": true,
		// PowerShell decodes a program's output with the console's code page.
		utf16(strings.Replace(string(saved), "é", "├⌐", 1)):                  false,
		strings.Replace(string(saved), `"line":1`, `"line":2`, 1):            false,
		strings.Replace(string(saved), "suggestionHashes", "olderReview", 1): false,
	} {
		repo.Write("f", "a\nb\n")
		review, err := apply.Parse([]byte(content))
		require.NoError(t, err)
		if skipped := run(t, repo.Dir, review); applies {
			assert.Equal(t, "é\nb\n", contentOf(t, repo.Dir, "f"))
		} else {
			assert.Equal(t, []apply.Reason{apply.Unchecked}, skipped)
		}
	}
}
