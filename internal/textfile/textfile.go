// Package textfile decodes a file's text, and edits it while leaving the rest as
// it was: its encoding, its byte order mark and its line endings.
package textfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reviewkit/reviewkit/internal/text"
)

const bom = "\uFEFF"

// Replace replaces old, which must occur exactly once, whatever its line endings.
// Both texts are as a model is shown them. The attribute is as in [Declares].
func Replace(content []byte, attribute, old, replacement string) ([]byte, error) {
	return Edit(content, attribute, func(current string) (string, error) {
		if old == "" {
			return "", errors.New(`"old" must be text from the file`)
		}
		start, end, count := find(current, old)
		if count != 1 {
			return "", fmt.Errorf(`"old" occurs %d times in the file, and must occur once: copy it exactly, with enough lines around it`, count)
		}
		replacement, err := fromShown(replacement, current[start:end], current)
		// The replacement gets the line ending of the lines that it replaces.
		lineEnd := end + strings.IndexByte(current[end:], '\n') + 1
		near := current[start:lineEnd]
		if !strings.Contains(near, "\n") {
			near = current
		}
		return current[:start] + withLineEndingsOf(near, replacement) + current[end:], err
	})
}

// Rewrite returns replacement with the encoding, byte order mark and line endings
// of content, which may be empty.
func Rewrite(content []byte, attribute, replacement string) ([]byte, error) {
	return Edit(content, attribute, func(current string) (string, error) {
		replacement, err := fromShown(replacement, current, current)
		if current == "" {
			return replacement, err
		}
		if strings.HasPrefix(current, bom) {
			replacement = bom + strings.TrimPrefix(replacement, bom)
		}
		return withLineEndingsOf(current, replacement), err
	})
}

// Edit decodes content, calls change and encodes the result. A byte order mark is part of the text.
func Edit(content []byte, attribute string, change func(current string) (string, error)) ([]byte, error) {
	// Encoding the text again must not change the bytes that the edit leaves alone.
	if current, codec := decode(content, attribute); codec != nil && encodesTo(codec, current, content) {
		changed, err := change(current)
		if err != nil {
			return nil, err
		}
		edited, err := codec.NewEncoder().Bytes([]byte(changed))
		if err != nil {
			return nil, fmt.Errorf("the file's encoding, %v, lacks a character of the new text", codec)
		}
		return edited, nil
	}
	if !IsText(content) {
		return nil, errors.New("the file is binary")
	}
	changed, err := change(string(content))
	return []byte(changed), err
}

// fromShown converts a model's text, which takes the place of replaced, to the form
// that the file's text is in. In an unknown encoding, only ASCII and bytes are safe to write.
func fromShown(shown, replaced, file string) (string, error) {
	if !utf8.ValidString(file) && strings.ContainsFunc(shown, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return "", errors.New("the file is not UTF-8: use ASCII, and write any other byte as it is shown, such as <0xE9>")
	}
	return text.FromVisible(shown, replaced, file)
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// withLineEndingsOf gives s the line ending that most lines of sample have.
func withLineEndingsOf(sample, s string) string {
	if 2*strings.Count(sample, "\r\n") > strings.Count(sample, "\n") {
		return strings.ReplaceAll(toLF(s), "\n", "\r\n")
	}
	return toLF(s)
}

// find counts the places where needle occurs in the file as it is shown, with either
// line ending, including overlapping ones, and returns the bounds of the last.
func find(file, needle string) (start, end, count int) {
	shown, needle := toLF(text.Visible(file)), toLF(text.Visible(needle))
	offsets := offsetsOf(file, shown)
	for at := 0; ; at++ {
		next := strings.Index(shown[at:], needle)
		if next < 0 {
			return start, end, count
		}
		if at += next; offsets[at] >= 0 && offsets[at+len(needle)] >= 0 {
			start, end, count = offsets[at], offsets[at+len(needle)], count+1
		}
	}
}

// offsetsOf maps each position in shown to that in file, or to -1 within a character or its stand-in.
func offsetsOf(file, shown string) []int {
	offsets := slices.Repeat([]int{-1}, len(shown)+1)
	for at, shownAt := 0, 0; at < len(file); {
		offsets[shownAt] = at
		_, size := utf8.DecodeRuneInString(file[at:])
		switch {
		case strings.HasPrefix(file[at:], "\r\n"):
			at, shownAt = at+2, shownAt+1
		case strings.HasPrefix(shown[shownAt:], file[at:at+size]):
			at, shownAt = at+size, shownAt+size
		default:
			at, shownAt = at+size, shownAt+strings.IndexByte(shown[shownAt:], '>')+1
		}
	}
	offsets[len(shown)] = len(file)
	return offsets
}
