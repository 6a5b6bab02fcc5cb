// Package textfile edits a file's text and leaves the rest of it as it was: its
// encoding, its byte order mark and its line endings.
package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const bom = "\uFEFF"

// shownByte is how a byte that is not UTF-8 is shown to a model.
var shownByte = regexp.MustCompile(`<0x[89A-F][0-9A-F]>`)

// Replace replaces old, which must occur exactly once, whatever its line endings.
func Replace(content []byte, old, replacement string) ([]byte, error) {
	return edit(content, func(text string, native func(string) (string, error)) (string, error) {
		old, err := native(old)
		if err != nil || old == "" {
			return "", errors.Join(err, errors.New(`"old" must be text from the file`))
		}
		replacement, err := native(replacement)
		if err != nil {
			return "", err
		}
		start, end, count := find(text, toLF(old))
		if count != 1 {
			return "", fmt.Errorf(`"old" occurs %d times in the file, and must occur once: copy it exactly, with enough lines around it`, count)
		}
		// The lines at the edit say how its own should end.
		lineEnd := end + strings.IndexByte(text[end:], '\n') + 1
		near := text[start:lineEnd]
		if !strings.Contains(near, "\n") {
			near = text
		}
		return text[:start] + endLike(near, replacement) + text[end:], nil
	})
}

// Rewrite returns text in the form of the file that it replaces, which may be empty.
func Rewrite(content []byte, replacement string) ([]byte, error) {
	return edit(content, func(text string, native func(string) (string, error)) (string, error) {
		replacement, err := native(replacement)
		if text == "" {
			return replacement, err
		}
		if strings.HasPrefix(text, bom) {
			replacement = bom + strings.TrimPrefix(strings.TrimPrefix(replacement, bom), "<U+FEFF>")
		}
		return endLike(text, replacement), err
	})
}

// edit gives change the file's text, and a way to put a model's text in its encoding.
func edit(content []byte, change func(text string, native func(string) (string, error)) (string, error)) ([]byte, error) {
	same := func(s string) (string, error) { return s, nil }
	for mark, order := range map[string]unicode.Endianness{"\xFF\xFE": unicode.LittleEndian, "\xFE\xFF": unicode.BigEndian} {
		if !bytes.HasPrefix(content, []byte(mark)) {
			continue
		}
		codec := unicode.UTF16(order, unicode.IgnoreBOM)
		text, _ := codec.NewDecoder().String(string(content))
		if again, _ := codec.NewEncoder().String(text); again != string(content) {
			return nil, errors.New("the file is not valid UTF-16")
		}
		text, err := change(text, same)
		if err != nil {
			return nil, err
		}
		return codec.NewEncoder().Bytes([]byte(text))
	}
	if bytes.IndexByte(content, 0) >= 0 {
		return nil, errors.New("the file is binary")
	}
	native := same
	if !utf8.Valid(content) {
		native = toLegacy
	}
	text, err := change(string(content), native)
	return []byte(text), err
}

// toLegacy writes text for a file whose encoding is unknown, so only ASCII and
// bytes that are spelled out are safe.
func toLegacy(s string) (string, error) {
	if strings.ContainsFunc(s, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return "", errors.New("the file is not UTF-8: use ASCII, and write any other byte as it is shown, such as <0xE9>")
	}
	return shownByte.ReplaceAllStringFunc(s, func(shown string) string {
		value, _ := strconv.ParseUint(shown[3:5], 16, 8)
		return string([]byte{byte(value)})
	}), nil
}

func toLF(s string) string { return strings.ReplaceAll(s, "\r\n", "\n") }

// endLike gives s the line ending that most lines of model have.
func endLike(model, s string) string {
	if 2*strings.Count(model, "\r\n") > strings.Count(model, "\n") {
		return strings.ReplaceAll(toLF(s), "\n", "\r\n")
	}
	return toLF(s)
}

// find counts the places where needle stands in text with either line ending,
// overlapping ones too, and returns the bounds of the first.
func find(text, needle string) (start, end, count int) {
	plain := toLF(text)
	first := strings.Index(plain, needle)
	for at := first; at >= 0; count++ {
		next := strings.Index(plain[at+1:], needle)
		if next < 0 {
			return offset(text, first), offset(text, first+len(needle)), count + 1
		}
		at += next + 1
	}
	return 0, 0, 0
}

// offset finds in text a position that was counted without its carriage returns.
func offset(text string, plain int) (at int) {
	for ; plain > 0; plain, at = plain-1, at+1 {
		if strings.HasPrefix(text[at:], "\r\n") {
			at++
		}
	}
	return at
}
