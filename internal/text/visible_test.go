package text_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/text"
)

// inTags spells s in Unicode's tag characters, which are never drawn.
func inTags(s string) string {
	return strings.Map(func(r rune) rune { return r + 0xE0000 }, s)
}

func TestVisibleSpellsOutWhatCannotBeSeen(t *testing.T) {
	for in, want := range map[string]string{
		"a\u202Eb\u2066":            "a<U+202E>b<U+2066>",
		"is\u200BAdmin":             "is<U+200B>Admin",
		"is\u200DAdmin\u200C":       "is<U+200D>Admin<U+200C>",
		"\uFEFFpackage":             "<U+FEFF>package",
		"\x00\x1b[2J\x7f\u0085":     "<U+0000><U+001B>[2J<U+007F><U+0085>",
		"old\rnew":                  "old<U+000D>new",
		"a\u2028b":                  "a<U+2028>b",
		"const \u3164 = 1":          "const <U+3164> = 1",
		"caf\xe9 \xf0\x9f":          "caf<0xE9> <0xF0><0x9F>",
		inTags("hi"):                "<U+E0068><U+E0069>",
		"🏴" + inTags("hi\x7f"):      "🏴<U+E0068><U+E0069><U+E007F>",
		"a\uFE0F":                   "a<U+FE0F>",
		"❤\uFE0F\uFE0F\U000E0100":   "❤\uFE0F<U+FE0F><U+E0100>",
		"\u0645\u200C\u200D\u200Cx": "\u0645\u200C<U+200D><U+200C>x",
	} {
		assert.Equal(t, want, text.Visible(in), "%+q", in)
	}
}

func TestVisibleLeavesReadableTextAloneWithoutAllocating(t *testing.T) {
	for _, in := range []string{
		"",
		"func main() {\r\n\treturn\n}",
		"café e\u0301 日本語 \uFFFD",
		"👩\u200D👩\u200D👧 👩🏽\u200D💻 🏳\uFE0F\u200D🌈 ⚠\uFE0F 1\uFE0F\u20E3 ℹ\uFE0F",
		"🏴" + inTags("gbsct\x7f"),
		"می\u200Cخواهم",
		"क्\u200Dष",
	} {
		assert.Equal(t, in, text.Visible(in))
		assert.Zero(t, testing.AllocsPerRun(10, func() { text.Visible(in) }), "%+q", in)
	}
}

func FuzzVisible(f *testing.F) {
	f.Add("a\u202E\xe9\r\n👩\u200D💻\u200D" + inTags("x"))
	f.Fuzz(func(t *testing.T, in string) {
		out := text.Visible(in)
		require.True(t, utf8.ValidString(out))
		require.False(t, strings.ContainsAny(out, "\x00\x1b\u200B\u202E"))
		require.Equal(t, strings.Count(in, "\n"), strings.Count(out, "\n"))
		require.Equal(t, out, text.Visible(out))
	})
}

func BenchmarkVisible(b *testing.B) {
	code := strings.Repeat("\tif err != nil { return err } // plain\n", 1000)
	b.SetBytes(int64(len(code)))
	for b.Loop() {
		text.Visible(code)
	}
}
