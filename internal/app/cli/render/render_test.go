package render_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/redact"
)

func TestOnlyACleanReviewSaysNoFindings(t *testing.T) {
	failed := partial()
	failed.Status = reviewkit.StatusFailed
	unread := complete()
	unread.Coverage.Reviewed = nil
	empty := unread
	empty.Coverage.Skipped = nil

	for verdict, r := range map[string]render.Review{
		"Review complete: no findings":                                     complete(),
		"Review complete: 1 finding (1 critical)":                          complete(finding()),
		"PARTIAL REVIEW: this is not an all-clear":                         partial(),
		"PARTIAL REVIEW: 1 finding (1 critical) so far; there may be more": partial(finding()),
		"REVIEW FAILED: this is not an all-clear":                          failed,
		"Nothing to review: every changed file was skipped by rule":        unread,
		"Nothing to review: the change is empty":                           empty,
	} {
		for _, format := range []render.Format{render.FormatText, render.FormatMarkdown} {
			out := printed(t, r, format, render.Style{})
			assert.Contains(t, out, verdict)
			if !r.Clean() {
				assert.NotContains(t, strings.ToLower(out), "no findings")
			}
		}
	}
}

func TestOnlyTheFormatsForPeopleFollowTheLanguage(t *testing.T) {
	english := partial(finding())
	translated := english
	for language, wants := range map[string][]string{
		"de": {
			"# UNVOLLSTÄNDIGES REVIEW: bisher 1 Befund (1 kritisch); es kann weitere geben\n", "## kritisch: ", "## Nicht geprüft (zu groß)\n",
			"- Dateien: 1 von 3 geprüft\n", "1.012.045 Eingabe",
		},
		"zh": {"# 审查不完整：目前有 1 个问题（严重 1 个），可能还有更多\n", "\n  Token   输入 1,012,045", "\n  费用    $2.01"},
		"es": {"\n  Coste         $2.01\n  Configuración .github"},
	} {
		translated.Language = language
		out := printed(t, translated, render.FormatMarkdown, render.Style{}) + printed(t, translated, render.FormatText, render.Style{})
		for _, want := range wants {
			assert.Contains(t, out, want)
		}
		for _, format := range []render.Format{render.FormatJSON, render.FormatSARIF, render.FormatCodeQuality} {
			assert.Equal(t, printed(t, english, format, render.Style{}), printed(t, translated, format, render.Style{}))
		}
	}
}

func TestRedactionReachesEveryFieldAndLeavesTheOriginal(t *testing.T) {
	original := everywhere(`CANARY"0000`)
	redacted := redact.Value(redact.New(`CANARY"0000`), original)

	for _, format := range formats() {
		assert.NotContains(t, printed(t, redacted, format, render.Style{}), "CANARY", format)
	}
	assert.Equal(t, everywhere(`CANARY"0000`), original)
}

func TestJSONHasNoNullLists(t *testing.T) {
	assert.NotContains(t, printed(t, render.Review{Publication: &render.Publication{}}, render.FormatJSON, render.Style{}), "null")
}

func TestJSONKeepsHiddenCharactersButEscapesThem(t *testing.T) {
	want := everywhere("größe \u202e \u009b \U000e0041 <b>")
	out := printed(t, want, render.FormatJSON, render.Style{})

	assert.Contains(t, out, `größe \u202e \u009b \udb40\udc41 <b>`)
	var got render.Review
	require.NoError(t, json.Unmarshal([]byte(out), &got))
	assert.Equal(t, want, got)
}

// textTags can shape or fold text, but cannot hide it or load anything.
var textTags = strings.Fields(`a b blockquote br code del details em h1 h2 h3 h4 h5 h6 hr i input ins kbd li ol p pre s strong sub summary sup
	table tbody td th thead tr ul`)

func FuzzNoContentEscapesItsPlace(f *testing.F) {
	for _, seed := range []string{
		"", "plain", "\x1b]0;title\a\x1b[2J", "a\rb\r\n", "\u009b31m\u202e", "\xff\xfe", "```", "````go\nx", "~~~\nx", "<!--", "<script>",
		"<details>\n```\nx", "a <b> `<i>`", "| a |\n|---|\n| `x|<b>` |", "![x](y)", "[x]: y", "`a` <b> `", "\\", "- ```\n  x",
		"# heading\n===", "日本語の文章には空白がありません", "**bold** `code`", "\t\tx\n\t y",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, s string) {
		r := everywhere(s)
		for _, format := range formats() {
			out := printed(t, r, format, render.Style{Width: 20})
			assert.False(t, strings.ContainsFunc(out, func(r rune) bool {
				return unicode.IsControl(r) && r != '\n' && r != '\t' || r == '\u202e'
			}), "%s has a control character: %q", format, out)
			if format == render.FormatJSON || format == render.FormatSARIF {
				assert.True(t, json.Valid([]byte(out)))
			}
		}
		assert.Contains(t, printed(t, r, render.FormatText, render.Style{Color: true, Width: 20}), "PARTIAL REVIEW")

		page := html(t, r)
		assert.Contains(t, page, "<h2>Not reviewed (error)</h2>")
		assert.Equal(t, strings.Count(page, "<details"), strings.Count(page, "</details>"), page)
		for _, tag := range regexp.MustCompile(`<([^\s/>]+)`).FindAllStringSubmatch(page, -1) {
			assert.Contains(t, textTags, tag[1], page)
		}
	})
}
