package config

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/reviewkit/reviewkit"
)

// maxListed keeps the error for a file that is no config at all readable.
const maxListed = 100

// document is one settings file being read: where its keys are, and what is
// wrong with it. Keys are named by path, such as "reviewers[0].name".
type document struct {
	name     string
	revision string // empty for a file on disk
	// readsEveryPrompt is set if the prompt files of disabled agents are read too.
	readsEveryPrompt bool

	lineStarts []int
	lines      map[string]int  // the line of each key that the file sets
	refused    map[string]bool // keys that have a problem
	nested     *hujson.Object  // the config inside an operator's file, left for later
	problems   []problem
	tooLarge   bool
}

type problem struct {
	line    int
	message string
}

func newDocument(name, revision string) *document {
	return &document{name: name, revision: revision, lines: map[string]int{}, refused: map[string]bool{}}
}

func (d *document) source() string {
	if d.revision == "" {
		return d.name
	}
	return d.name + "@" + d.revision
}

// documentOf parses the result of source, for errors about a config that is already loaded.
func documentOf(source string) *document {
	name := path.Base(Path)
	if folder, revision, ok := strings.Cut(source, name+"@"); ok {
		return newDocument(folder+name, revision)
	}
	return newDocument(cmp.Or(source, "config"), "")
}

// wrap adds the file's name and revision to an error, in the format of a problem,
// and keeps its kind. The revision comes last, so that the rest of the message is
// the same at every revision with the same file.
func (d *document) wrap(cause error) error {
	if d.revision == "" {
		return fmt.Errorf("%s: %w", d.name, cause)
	}
	return fmt.Errorf("%s: %w (at %s)", d.name, cause, d.revision)
}

func (d *document) indexLines(text string) {
	offset := 0
	for line := range strings.Lines(text) {
		d.lineStarts = append(d.lineStarts, offset)
		offset += len(line)
	}
}

func (d *document) lineAt(offset int) int {
	line, _ := slices.BinarySearch(d.lineStarts, offset+1)
	return line
}

func (d *document) has(path string) bool { return d.lines[path] != 0 }

// report records a problem on a line, or with the whole file if line is 0.
func (d *document) report(line int, format string, args ...any) {
	d.problems = append(d.problems, problem{line, fmt.Sprintf(format, args...)})
}

// refuse records a problem with a key, on the line of the nearest enclosing one
// that the file sets. It drops one that only follows from an earlier problem.
func (d *document) refuse(path string, cause error) {
	line := 0
	for at := path; at != ""; at = at[:max(strings.LastIndexAny(at, ".["), 0)] {
		if d.refused[at] {
			return
		}
		line = cmp.Or(line, d.lines[at])
	}
	d.refused[path] = true
	d.tooLarge = d.tooLarge || errors.Is(cause, reviewkit.ErrTooLarge)
	d.report(line, "%s: %v", path, cause)
}

// unreadable returns the error for a file that cannot be read.
func (d *document) unreadable(cause error) error {
	d.tooLarge = errors.Is(cause, reviewkit.ErrTooLarge)
	d.report(0, "%v", cause)
	return d.err()
}

// err lists the problems in the file's order, or returns nil.
func (d *document) err() error {
	if len(d.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(d.problems, func(a, b problem) int { return a.line - b.line })
	var lines []string
	for _, p := range d.problems[:min(len(d.problems), maxListed)] {
		lines = append(lines, d.format(p))
	}
	if more := len(d.problems) - maxListed; more > 0 {
		lines = append(lines, d.format(problem{message: fmt.Sprintf("and %d more problems", more)}))
	}
	kind := reviewkit.ErrInvalid
	if d.tooLarge {
		kind = reviewkit.ErrTooLarge
	}
	return reviewkit.Errorf(kind, "%s", strings.Join(lines, "\n"))
}

func (d *document) format(p problem) string {
	text := d.name
	if p.line > 0 {
		text += ":" + strconv.Itoa(p.line)
	}
	text += ": " + p.message
	if d.revision != "" {
		text += " (at " + d.revision + ")"
	}
	return text
}

// quote shows a user's text in a message: on one line, and short.
func quote(text string) string { return strconv.Quote(shorten(text)) }

func shorten(text string) string {
	const maxRunes = 100
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return text
}

func orList(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
