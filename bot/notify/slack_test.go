package notify_test

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot/notify"
	"github.com/reviewkit/reviewkit/kittest"
)

func TestSlackConforms(t *testing.T) {
	kittest.TestNotifier(t, func(t *testing.T) (reviewkit.Notifier, func() int) {
		slack, m := newSlack(t)
		return slack, func() int { return len(m.messages) }
	})
}

func TestSlackPostsReportsAsMrkdwn(t *testing.T) {
	for markdown, want := range map[string]string{
		"#### Nil map\n**a** *b* ~~c~~ `x<y`":                "*Nil map*\n\n*a* _b_ ~c~ `x&lt;y`",
		"[see](https://example.com/?a=1&b=2|3)":              "<https://example.com/?a=1&amp;b=2%7C3|see>",
		"[a](!channel) [b](@U123) [c](docs/x.md)":            "a b c",
		"Hi <!channel> &lt;!here&gt; \\*x\\* \\&lt;":         "Hi &lt;!channel&gt; &lt;!here&gt; *x* &amp;lt;",
		"- a\n- b\n\n3. c\n4. d":                             "• a\n• b\n3. c\n4. d",
		"> a\n> b":                                           "> a\n> b",
		"```go\nch <- 1\n```":                                "```\nch &lt;- 1\n```",
		"|a|b|\n|-|-|\n|1|2|":                                "*a* | *b*\n\n1 | 2",
		"<details><summary>Log</summary>\n\nx\n\n</details>": "Log\n\nx",
	} {
		slack, m := newSlack(t)
		require.NoError(t, slack.Notify(t.Context(), reviewkit.Event{Kind: reviewkit.EventProgress}))
		require.NoError(t, slack.Notify(t.Context(), report("review", "r1", "", markdown)))
		assert.Equal(t, []string{"*Review of acme/shop#7*\n\n" + want}, m.messages)
	}
}

func TestSlackSaysThatAJobFailedAndThatAReportWasCut(t *testing.T) {
	slack, m := newSlack(t)
	event := report("resolve", "f1", "", "```\n"+strings.Repeat("a < b\n", 9000)+"```")
	event.Error = "no <!everyone>"
	require.NoError(t, slack.Notify(t.Context(), event))
	assert.Contains(t, m.messages[0], "Failed: no &lt;!everyone&gt;")
	assert.Contains(t, m.messages[0], "was cut here")
	assert.Zero(t, strings.Count(m.messages[0], "```")%2, "a code block was left open")
}

func TestSlackObeysRetryAfter(t *testing.T) {
	slack, m := newSlack(t)
	m.faults = map[int]fault{1: {status: 429, retryAfter: "30"}, 3: {status: 429, retryAfter: "3600"}}
	event := report("review", "r1", "", "Done.")
	require.NoError(t, slack.Notify(t.Context(), event))
	assert.Equal(t, []time.Duration{30 * time.Second}, m.clock.Sleeps())

	for range 2 {
		err := slack.Notify(t.Context(), event)
		require.ErrorIs(t, err, reviewkit.ErrRateLimited)
		assert.Equal(t, time.Hour, reviewkit.RetryAfter(err))
	}
	assert.Len(t, m.arrivals, 3)
}

func TestSlackErrorsHaveAKindAndNoSecret(t *testing.T) {
	check := func(err, kind error) {
		require.ErrorIs(t, err, kind)
		for ; err != nil; err = errors.Unwrap(err) {
			assert.NotContains(t, err.Error(), webhookSecret)
			assert.NotContains(t, err.Error(), "\n")
		}
	}
	for status, kind := range map[int]error{
		http.StatusFound: reviewkit.ErrInvalid, 400: reviewkit.ErrInvalid, 403: reviewkit.ErrForbidden,
		410: reviewkit.ErrNotFound, 500: reviewkit.ErrUnknownOutcome,
	} {
		slack, m := newSlack(t)
		m.faults = map[int]fault{1: {status: status}}
		check(slack.Notify(t.Context(), report("review", "r1", "", "Done.")), kind)
		assert.Len(t, m.arrivals, 1)
	}

	slack, m := newSlack(t)
	m.Close()
	check(slack.Notify(t.Context(), report("review", "r1", "", "Done.")), reviewkit.ErrUnavailable)

	_, err := notify.NewSlack(notify.SlackOptions{WebhookURL: "://" + webhookSecret})
	check(err, reviewkit.ErrInvalid)
}

func FuzzAnyReportIsWithinTheLimits(f *testing.F) {
	for _, seed := range []string{
		"", "> - <@U1> [`a`](https://example.com/<!here>)\n\n````\n```\n````",
		strings.Repeat("😀", 5000), strings.Repeat("**a** b ", 400), strings.Repeat("&", 5000), strings.Repeat("[", 5000),
		"[" + strings.Repeat("x", 4000) + "](https://example.com/?" + strings.Repeat("&", 900) + ")",
	} {
		f.Add(seed, "<!here> \xff")
	}
	f.Fuzz(func(t *testing.T, markdown, name string) {
		event := report("review", name, "", markdown)
		event.Error, event.Conversation.Repo = name, name
		slack, _ := newSlack(t)
		require.NoError(t, slack.Notify(t.Context(), event))

		m := newNotionMock(t)
		require.NoError(t, m.process(t).Notify(t.Context(), event))
		written := len(m.lines["page1"])
		require.NoError(t, m.process(t).Notify(t.Context(), event))
		assert.Len(t, m.titles, 1)
		assert.Len(t, m.lines["page1"], written)
	})
}
