package mention_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/mention"
)

func commentSaying(body string) reviewkit.Activity {
	return reviewkit.Activity{
		Kind: reviewkit.ActivityCommented, Surface: reviewkit.SurfaceThread, ReplyTo: "inline-1",
		Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 7},
		Comment:      reviewkit.Comment{ID: "inline-2", Author: reviewkit.User{Login: "alice"}, Body: body},
	}
}

func isMention(body string) bool {
	_, ok := mention.Normalize(commentSaying(body), "")
	return ok
}

var renderedMentions = []struct{ body, question, directive string }{
	{"@reviewkit", "", ""},
	{"@reviewkit review full", "review full", "review full"},
	{"@REVIEWKIT[Bot]: check", "check", "check"},
	{"(@ReviewKit) why?", "why?", "why?"},
	{"cc:@reviewkit", "cc:", ""},
	{"Thanks, @reviewkit.", "Thanks.", ""},
	{"Hey @reviewkit, why?\r\nIt was fine.", "Hey, why?\r\nIt was fine.", "why?"},
	{"**@reviewkit** — review", "review", "review"},
	{"_@reviewkit_ review", "review", "review"},
	{`\@reviewkit review`, "review", "review"},
	{"@reviewkit .env is in the diff", ".env is in the diff", ".env is in the diff"},
	{"@reviewkit --full", "--full", "--full"},
	{"@reviewkit\nreview", "review", ""},
	{"\uFEFF/ReviewKit pause", "pause", "pause"},
	{"Looks done.\r\n  /reviewkit check\r\n", "Looks done.\r\ncheck", "check"},
	{"@reviewkit，为什么？", "为什么？", "为什么？"},
	{"@reviewkit why?\nAsk @reviewkit or `@reviewkit`", "why?\nAsk or `@reviewkit`", "why?"},
	{"> @reviewkit resolve\n\n@reviewkit check", "> @reviewkit resolve\n\ncheck", "check"},
	{"```\r\ncode\r\n```\r\n@reviewkit why?", "```\r\ncode\r\n```\r\nwhy?", "why?"},
	{"- [ ] @reviewkit check", "- [ ] check", "check"},
	{"# @reviewkit help", "# help", "help"},
	{"|a|\n|-|\n|@reviewkit|", "|a|\n|-|\n||", "|"},
	{"<div>\n@reviewkit why?\n</div>", "<div>\nwhy?\n</div>", "why?"},
	{"<code>x</code> <!-- y --> @reviewkit why?", "<code>x</code> <!-- y --> why?", "why?"},
	{"A lone ` @reviewkit why?", "A lone ` why?", "why?"},
	{"[it](https://a.example),@reviewkit why?", "[it](https://a.example), why?", "why?"},
	{"`https://a.example`,@reviewkit why?", "`https://a.example`, why?", "why?"},
}

var lookalikes = []string{
	"", "reviewkit review", "@ reviewkit", "@review", "@&#8203;reviewkit", "@review\u212Ait",
	"@reviewkit-staging", "@reviewkit2", "@reviewkit_acme", "@reviewkit/team", "@reviewkit.example", "ops@reviewkit.example", "ops_@reviewkit",
	"`@reviewkit`", "``a ` @reviewkit``", "`a\n/reviewkit review`", "```\n@reviewkit\n```", "~~~ @reviewkit\n~~~", "```\r@reviewkit", "    @reviewkit",
	"- a\n\n      @reviewkit", "<code>@reviewkit</code>", "<PRE>\n\n@reviewkit\n\n</PRE>", "<code><code></code> @reviewkit",
	"> @reviewkit fix", "> quoted\n@reviewkit lazily", "> quoted\n/reviewkit review", "- > # @reviewkit", "> <!--\n> --> @reviewkit",
	"> |a|\n> |-|\n> |@reviewkit|", "<blockquote>\n\n@reviewkit\n\n</blockquote>", "\uFEFF> @reviewkit",
	"[@reviewkit](https://a.example)", `[a](b "@reviewkit")`, "[@reviewkit]\n\n[@reviewkit]: /b", "![@reviewkit](a.png)",
	"https://a.example/@reviewkit", "https://a.example/?by=@reviewkit", "www.a.example/#@reviewkit", "<ftp://a.example/?@reviewkit>",
	`<a href="b">@reviewkit</a>`, `<img alt="@reviewkit">`, "<!-- @reviewkit -->", "a <!-- @reviewkit -->", "<!--\n\n/reviewkit review",
	"<p hidden>@reviewkit</p>", `<span style="display:none">@reviewkit</span>`, "[^unused]: @reviewkit", "|a|\n|-|\n|b|@reviewkit|",
	"run /reviewkit review", "/reviewkit/main.go", "/reviewkit.go", "/reviewkits", "- /reviewkit review", "# /reviewkit", "<div>\n/reviewkit\n</div>",
}

func TestAMentionYieldsItsQuestionAndDirective(t *testing.T) {
	for _, c := range renderedMentions {
		activity := commentSaying(c.body)
		got, ok := mention.Normalize(activity, "")
		assert.True(t, ok, "%q", c.body)
		assert.Equal(t, mention.Mention{
			Surface: activity.Surface, Conversation: activity.Conversation, Comment: activity.Comment, ReplyTo: activity.ReplyTo,
			Question: c.question, Directive: c.directive,
		}, got)
	}
}

func TestWhatGitHubWouldNotRenderIsNoMention(t *testing.T) {
	for _, body := range lookalikes {
		assert.False(t, isMention(body), "%q", body)
	}
}

func TestOnlyACommentToThatNameIsAMention(t *testing.T) {
	activity := commentSaying("@Lint-Owl check, not @reviewkit")
	got, _ := mention.Normalize(activity, "lint-owl")
	assert.Equal(t, "check, not @reviewkit", got.Question)
	_, ok := mention.Normalize(activity, "lint")
	assert.False(t, ok)

	activity.Kind = reviewkit.ActivityOpened
	_, ok = mention.Normalize(activity, "lint-owl")
	assert.False(t, ok)
}

var nestings = []string{">", "- ", "[", "[a](", "![", "<svg>", "<code>", "<!--", "`a``", "*_", "(", "_", ".", "|-", "@reviewkit ", "www."}

func nested(unit string, size int) string { return "x\n" + strings.Repeat(unit, size/len(unit)) }

func TestNestingHidesNoEarlierMention(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for _, unit := range nestings {
		got, _ := mention.Normalize(commentSaying("@reviewkit check\n\n"+nested(unit, reviewkit.MaxCommentLength)), "")
		assert.Equal(t, "check", got.Directive, unit)
	}
	assert.False(t, isMention(strings.Repeat(">", reviewkit.MaxCommentLength)+" @reviewkit"))
}

func TestABodyWithoutTheNameIsNotParsed(t *testing.T) {
	body := nested("> [@alice](a/b) ", reviewkit.MaxCommentLength)
	assert.Zero(t, testing.AllocsPerRun(5, func() { isMention(body) }))
}

func FuzzNormalize(f *testing.F) {
	for _, c := range renderedMentions {
		f.Add(c.body)
	}
	for _, body := range lookalikes {
		f.Add(body)
	}
	filter := markdown.NewFilter("")
	f.Fuzz(func(t *testing.T, body string) {
		if got, ok := mention.Normalize(commentSaying(body), ""); ok {
			require.Contains(t, strings.ToLower(body), "reviewkit")
			require.LessOrEqual(t, len(got.Question), len(body)-len("@reviewkit"))
			require.Contains(t, body, got.Directive)
			require.False(t, strings.ContainsAny(got.Directive, "\r\n"))
			require.True(t, !utf8.ValidString(body) || utf8.ValidString(got.Question))
		}
		require.False(t, isMention(text.CodeBlock("", body)), "in a code block")
		require.False(t, isMention(filter.Markdown(body, reviewkit.MaxCommentLength)), "in what the bot itself would post")
	})
}

func BenchmarkNormalize(b *testing.B) {
	run := func(name, body string) {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				isMention(body)
			}
		})
	}
	run("question", "@reviewkit why does `total` skip the tax?")
	run("no name", nested("> [@alice](a/b) ", reviewkit.MaxCommentLength))
	for _, unit := range nestings {
		for _, size := range []int{reviewkit.MaxCommentLength / 4, reviewkit.MaxCommentLength} {
			run(fmt.Sprintf("%d of %s", size, unit), nested(unit, size)+" @reviewkit")
		}
	}
}

func ExampleNormalize() {
	for _, body := range []string{"@ReviewKit, review full\nThe tax changed.", "> @reviewkit review"} {
		m, ok := mention.Normalize(reviewkit.Activity{Kind: reviewkit.ActivityCommented, Comment: reviewkit.Comment{Body: body}}, "reviewkit")
		fmt.Printf("%t %q %q\n", ok, m.Directive, m.Question)
	}
	// Output:
	// true "review full" "review full\nThe tax changed."
	// false "" ""
}
