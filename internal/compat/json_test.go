package compat_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func encode(t *testing.T, value any) []byte {
	t.Helper()
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	require.NoError(t, encoder.Encode(value))
	return out.Bytes()
}

// decodeWhole fails if T has no place for a key, or loses or changes a value.
func decodeWhole[T any](t *testing.T, data []byte) (value T) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&value))
	assert.Empty(t, missing(values(t, data), values(t, encode(t, value))), "lost on the way through %T", value)
	return value
}

// values lists what a document says, as in `.findings[2].line = 4`.
func values(t *testing.T, data []byte) (lines []string) {
	t.Helper()
	walk(parse(t, data), "", true, func(path string, leaf any) { lines = append(lines, fmt.Sprintf("%s = %#v", path, leaf)) })
	return lines
}

// shape lists a document's keys and their types, as in `.findings[].line float64`.
func shape(t *testing.T, data []byte) (lines []string) {
	t.Helper()
	walk(parse(t, data), "", false, func(path string, leaf any) { lines = append(lines, fmt.Sprintf("%s %T", path, leaf)) })
	slices.Sort(lines)
	return slices.Compact(lines)
}

func parse(t *testing.T, data []byte) (document any) {
	t.Helper()
	require.NoError(t, json.Unmarshal(data, &document))
	return document
}

// walk visits every node. An object or a list is shown to visit as an empty one.
func walk(node any, path string, numbered bool, visit func(path string, leaf any)) {
	switch node := node.(type) {
	case map[string]any:
		visit(path, struct{}{})
		for _, key := range slices.Sorted(maps.Keys(node)) {
			walk(node[key], path+"."+key, numbered, visit)
		}
	case []any:
		visit(path, []struct{}{})
		for i, item := range node {
			index := "[]"
			if numbered {
				index = fmt.Sprintf("[%d]", i)
			}
			walk(item, path+index, numbered, visit)
		}
	default:
		visit(path, node)
	}
}

// missing returns the old lines that today lacks. Additions do not count.
func missing(old, today []string) []string {
	return slices.DeleteFunc(slices.Clone(old), func(line string) bool { return slices.Contains(today, line) })
}

func TestOnlyAnAdditionPassesForTheSame(t *testing.T) {
	old := []byte(`{"list": [{"n": 1}], "empty": []}`)
	for today, want := range map[string]struct{ shape, values bool }{
		`{"list": [{"n": 1, "new": true}], "empty": [], "more": 2}`: {true, true},
		`{"list": [{"n": 2}], "empty": []}`:                         {true, false},
		`{"list": [{"n": "1"}], "empty": []}`:                       {false, false},
		`{"list": [{"N": 1}], "empty": []}`:                         {false, false},
		`{"list": [{"n": 1}], "empty": null}`:                       {false, false},
	} {
		assert.Equal(t, want.shape, len(missing(shape(t, old), shape(t, []byte(today)))) == 0, today)
		assert.Equal(t, want.values, len(missing(values(t, old), values(t, []byte(today)))) == 0, today)
	}
}
