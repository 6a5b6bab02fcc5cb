// Package apply writes a review's checked suggestions to a working tree. The
// review comes from a file, so nothing in it is trusted.
package apply

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/internal/textfile"
)

// Review is the part of a review's JSON that is needed.
type Review struct {
	Status   reviewkit.Status    `json:"status"`
	Findings []reviewkit.Finding `json:"findings"`
	Hashes   map[string]Hashes   `json:"suggestionHashes"`
}

// Parse reads a review's JSON.
func Parse(content []byte) (Review, error) {
	if decoded, ok := textfile.Decode(content, ""); ok {
		content = []byte(decoded)
	}
	var review Review
	err := json.Unmarshal([]byte(strings.TrimPrefix(string(content), bom)), &review)
	if err == nil && (review.Status == "" || review.Findings == nil) {
		err = errors.New("`status` or `findings` is missing")
	}
	if err != nil {
		return Review{}, reviewkit.Errorf(reviewkit.ErrInvalid, "it is not the output of `reviewkit review --format json`: %w", err)
	}
	return review, nil
}

// Reason says why a finding was skipped.
type Reason string

// The reasons. Scripts rely on them.
const (
	NoSuggestion   Reason = "no-suggestion"
	AlreadyApplied Reason = "already-applied"
	Unchecked      Reason = "unchecked"
	Overlaps       Reason = "overlaps"
	Changed        Reason = "changed"
	Unsafe         Reason = "unsafe"
	Failed         Reason = "failed"
)

// Item is a finding that was applied or skipped. Its lines are those of the review.
type Item struct {
	ID        string `json:"id"`
	Path      string `json:"path"`
	StartLine int    `json:"startLine"`
	Line      int    `json:"line"`
	Title     string `json:"title"`
	Reason    Reason `json:"reason,omitempty"`
	Detail    string `json:"detail,omitempty"`
}

// Result says what became of each finding. No list is nil.
type Result struct {
	DryRun  bool   `json:"dryRun"`
	Applied []Item `json:"applied"`
	Skipped []Item `json:"skipped"`
}

// Options say where and what to apply.
type Options struct {
	// Root is the top of the working tree, and GitDir the repository's git directory.
	Root, GitDir string
	// IDs choose findings. With none, all are chosen.
	IDs    []string
	DryRun bool
}

// refusal is an error that names its reason. Any other error is [Failed].
type refusal struct {
	reason Reason
	detail string
}

func (r refusal) Error() string { return r.detail }

var errChanged = refusal{Changed, "the file is not as it was reviewed: review it again"}

// Run applies a review's suggestions. Each file gets all of its own in one write.
// If it returns an error, it has written nothing.
func Run(ctx context.Context, review Review, opts Options) (Result, error) {
	for _, id := range opts.IDs {
		if !slices.ContainsFunc(review.Findings, func(f reviewkit.Finding) bool { return f.ID == id }) {
			return Result{}, reviewkit.Errorf(reviewkit.ErrInvalid, "the review has no finding with the id %q", id)
		}
	}
	tree, err := openTree(opts.Root, opts.GitDir)
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = tree.root.Close() }()

	result := Result{DryRun: opts.DryRun, Applied: []Item{}, Skipped: []Item{}}
	for _, group := range byPath(review.Findings) {
		var edits []reviewkit.Finding
		for _, f := range group {
			if len(opts.IDs) > 0 && !slices.Contains(opts.IDs, f.ID) {
				continue
			}
			if err := review.check(f, edits); err != nil {
				result.add(f, err)
			} else {
				edits = append(edits, f)
			}
		}
		if len(edits) == 0 {
			continue
		}
		err := tree.edit(ctx, review.Hashes[edits[0].ID].File, edits, opts.DryRun)
		for _, f := range edits {
			result.add(f, err)
		}
	}
	return result, nil
}

func (r *Result) add(f reviewkit.Finding, err error) {
	item := Item{ID: f.ID, Path: f.Path, StartLine: f.StartLine, Line: f.Line, Title: f.Title}
	if err == nil {
		r.Applied = append(r.Applied, item)
		return
	}
	refused, _ := errors.AsType[refusal](err)
	item.Reason, item.Detail = cmp.Or(refused.reason, Failed), err.Error()
	r.Skipped = append(r.Skipped, item)
}

// check says why a finding cannot join the edits of its file. A review lists the worst
// first, so of two that overlap, that one is applied.
func (r Review) check(f reviewkit.Finding, edits []reviewkit.Finding) error {
	hashes, found := r.Hashes[f.ID]
	switch {
	case f.Suggestion == "":
		return refusal{NoSuggestion, "it has no suggestion"}
	case !found, f.Side != reviewkit.SideRight, f.StartLine < 1, f.Line < f.StartLine, len(edits) > 0 && r.Hashes[edits[0].ID].File != hashes.File:
		return refusal{Unchecked, "the review does not say what it was checked against: review again"}
	case hashes.Edit != editDigest(f):
		return refusal{Unchecked, "it was edited or garbled after the review; in PowerShell, set [Console]::OutputEncoding to UTF-8 before you save one"}
	case text.Visible(f.Suggestion) != f.Suggestion:
		return refusal{Unsafe, "it has invisible or control characters"}
	}
	for _, other := range edits {
		if f.StartLine <= other.Line && other.StartLine <= f.Line {
			return refusal{Overlaps, "it overlaps the suggestion of " + other.ID}
		}
	}
	return nil
}

// edit makes edits, which do not overlap, in a file that must still have the hash reviewed.
func (t tree) edit(ctx context.Context, reviewed string, edits []reviewkit.Finding, dryRun bool) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	slices.SortFunc(edits, func(a, b reviewkit.Finding) int { return a.Line - b.Line })
	path := edits[0].Path
	before, err := t.read(path)
	if err != nil {
		return err
	}
	after, err := textfile.Edit(before, "", func(current string) (string, error) {
		stored, same := storedForm(current, reviewed)
		switch {
		case !same && wasApplied(current, reviewed, edits):
			return "", refusal{AlreadyApplied, "the file has it already"}
		case !same, stored != string(before) && !t.storesAs(ctx, path, before, stored):
			return "", errChanged
		case !utf8.ValidString(current) && slices.ContainsFunc(edits, hasNonASCII):
			return "", refusal{Unsafe, "the file's encoding is unknown, and a suggestion for it is not ASCII"}
		}
		return splice(current, edits)
	})
	if err != nil || dryRun {
		return err
	}
	return t.replace(path, before, after)
}

func hasNonASCII(f reviewkit.Finding) bool {
	return utf8.RuneCountInString(f.Suggestion) != len(f.Suggestion)
}

const bom = "\uFEFF"

// storedForm looks for the text with a hash among those that a checkout can turn into current.
func storedForm(current, hash string) (string, bool) {
	withLF := strings.ReplaceAll(current, "\r\n", "\n")
	for _, form := range []string{current, withLF, strings.TrimPrefix(current, bom), strings.TrimPrefix(withLF, bom)} {
		if digest(form) == hash {
			return form, true
		}
	}
	return "", false
}

// wasApplied reports whether current is the reviewed text with these edits, by undoing them.
func wasApplied(current, reviewed string, edits []reviewkit.Finding) bool {
	var undo []reviewkit.Finding
	shift := 0
	for _, f := range edits {
		start, added := f.StartLine+shift, strings.Count(f.Suggestion, "\n")
		undo = append(undo, reviewkit.Finding{StartLine: start, Line: start + added, Suggestion: f.Code})
		shift += added - (f.Line - f.StartLine)
	}
	original, err := splice(current, undo)
	if _, same := storedForm(original, reviewed); err != nil || !same {
		return false
	}
	again, _ := splice(original, edits)
	return slices.Equal(diffmap.SplitLines(again), diffmap.SplitLines(current))
}

// splice replaces whole lines. The edits are in order. The file keeps its byte order mark,
// the line endings in each place, and its lack of a last one.
func splice(current string, edits []reviewkit.Finding) (string, error) {
	body := strings.TrimPrefix(current, bom)
	lines := slices.Collect(strings.Lines(body))
	var out strings.Builder
	out.WriteString(current[:len(current)-len(body)])
	done := 0
	for _, f := range edits {
		if f.StartLine <= done || f.Line < f.StartLine || f.Line > len(lines) {
			return "", refusal{Unchecked, "a suggestion is for lines that the file does not have"}
		}
		between := cmp.Or(lineEnding(lines[f.StartLine-1]), lineEnding(lines[max(f.StartLine-2, 0)]), "\n")
		out.WriteString(strings.Join(lines[done:f.StartLine-1], ""))
		out.WriteString(strings.ReplaceAll(f.Suggestion, "\n", between) + lineEnding(lines[f.Line-1]))
		done = f.Line
	}
	return out.String() + strings.Join(lines[done:], ""), nil
}

func lineEnding(line string) string {
	return line[len(strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")):]
}
