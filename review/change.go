package review

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/skip"
)

// maxLineBytes is the longest changed line that a model is asked to read.
const maxLineBytes = 64 << 10

// change is what a review works from.
type change struct {
	mergeBase, head string
	// files are those to review, and skipped the rest.
	files   []reviewkit.FileDiff
	skipped []reviewkit.SkippedFile
	// whole holds the files that are shown in full, as one hunk each.
	whole  map[string]reviewkit.FileDiff
	guides guides
}

func (e *Engine) loadChange(ctx context.Context, revisions reviewkit.Change) (change, error) {
	if revisions.Base == "" || revisions.Head == "" {
		return change{}, reviewkit.Errorf(reviewkit.ErrInvalid, "the request's Change needs a Base and a Head")
	}
	diff, skipped, err := skip.Diff(ctx, e.workspace, revisions, e.ignore)
	if err != nil {
		return change{}, err
	}
	c := change{mergeBase: diff.From, head: diff.To, skipped: skipped}
	for _, file := range diff.Files {
		if size := longestChangedLine(file); size > maxLineBytes {
			c.skipped = append(c.skipped, reviewkit.SkippedFile{
				Path: file.Path, Reason: reviewkit.SkipTooLarge,
				Detail: fmt.Sprintf("it has a line of %d KB; add it to ignore if it needs no review", size>>10),
			})
			continue
		}
		c.files = append(c.files, file)
	}
	if c.guides, err = e.loadGuides(ctx, revisions.Base, c.files); err != nil {
		return change{}, fmt.Errorf("reading the repository's instructions: %w", err)
	}
	if c.whole, err = e.loadWholeFiles(ctx, c); err != nil {
		return change{}, fmt.Errorf("reading the changed files: %w", err)
	}
	return c, nil
}

func longestChangedLine(file reviewkit.FileDiff) int {
	longest := 0
	for _, hunk := range file.Hunks {
		for _, line := range hunk.Lines {
			longest = max(longest, diffmap.Size(line))
		}
	}
	return longest
}

// loadWholeFiles reads the changed files that Options.Context has room for.
func (e *Engine) loadWholeFiles(ctx context.Context, c change) (map[string]reviewkit.FileDiff, error) {
	whole := map[string]reviewkit.FileDiff{}
	if !e.opts.Context.WholeFiles {
		return whole, nil
	}
	edited := map[string]reviewkit.FileDiff{}
	var paths []string
	for _, file := range byRisk(piecesOf(c.files)) {
		if file.OldMode != "" && file.Mode != "" && file.Mode != reviewkit.ModeSubmodule && len(file.Hunks) > 0 {
			edited[file.Path] = file.FileDiff
			paths = append(paths, file.Path)
		}
	}
	// Batches keep a change of thousands of files from being read all at once.
	const batch, enough = 500, 1 << 10
	room := e.opts.Context.MaxTotalBytes
	for paths := range slices.Chunk(paths, batch) {
		files, err := e.workspace.Read(ctx, reviewkit.ReadRequest{Revision: c.head, Paths: paths, MaxBytes: e.opts.Context.MaxFileBytes})
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			if !file.Truncated() && len(file.Content) <= room && bytes.IndexByte(file.Content, 0) < 0 {
				whole[file.Path] = diffmap.Expand(edited[file.Path], string(file.Content))
				room -= len(file.Content)
			}
		}
		if room < enough {
			break
		}
	}
	return whole, nil
}

// deleted leaves out a file whose lines the diff withholds.
func (c change) deleted() map[string]string {
	deleted := map[string]string{}
	for _, file := range c.files {
		if file.Status == reviewkit.FileDeleted && len(file.Hunks) > 0 {
			deleted[file.Path] = c.mergeBase
		}
	}
	return deleted
}
