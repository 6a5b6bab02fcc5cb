package notify_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot/notify"
	"github.com/reviewkit/reviewkit/kittest"
)

func TestNotionConformsForReviews(t *testing.T) {
	kittest.TestNotifier(t, func(t *testing.T) (reviewkit.Notifier, func() int) {
		m := newNotionMock(t)
		notion := m.process(t)
		return reviewkit.NotifierFunc(func(ctx context.Context, event reviewkit.Event) error {
			event.JobKind, event.Progress.Step = "review", "complete"
			return notion.Notify(ctx, event)
		}), func() int { return len(m.lines) }
	})
}

func TestNotionAddsAFollowUpOnceFromAnotherProcess(t *testing.T) {
	m := newNotionMock(t)
	for range 230 {
		m.children[parentPage] = append(m.children[parentPage], `{"id":"x","type":"divider","divider":{}}`)
	}
	for range 2 {
		for _, event := range []reviewkit.Event{
			report("review", "11", "", "Other."),
			report("review", "1", "", "#### Nil map\n\n- a\n\n1. b\n\n> c\n\n```zig\nd\n```\n\n**See** [this](https://example.com/x)."),
			report("resolve", "2", "1", "Fixed."),
			report("resolve", "3", "1", "Fixed."),
		} {
			require.NoError(t, m.process(t).Notify(t.Context(), event))
		}
	}
	assert.Equal(t, []string{"Review of acme/shop#7 [11]", "Review of acme/shop#7 [1]"}, m.titles)
	assert.Equal(t, []string{"paragraph: Other."}, m.page(1))
	assert.Equal(t, []string{
		"heading_3: Nil map", "bulleted_list_item: a", "numbered_list_item: b", "quote: c", "code: d", "paragraph: See this.",
		"heading_2: Follow-up: Resolve of acme/shop#7 [2]", "paragraph: Fixed.",
		"heading_2: Follow-up: Resolve of acme/shop#7 [3]", "paragraph: Fixed.",
	}, m.page(2))
	assert.Contains(t, m.children["page2"][5], `"annotations":{"bold":true}`)
	assert.Contains(t, m.children["page2"][5], `"link":{"url":"https://example.com/x"}`)
}

func TestNotionPassesOverOtherEvents(t *testing.T) {
	m := newNotionMock(t)
	progress, interim := report("review", "1", "", "a"), report("review", "1", "", "a")
	progress.Kind, interim.Progress.Step = reviewkit.EventProgress, "review"
	for _, event := range []reviewkit.Event{progress, interim, report("check", "2", "", "a")} {
		require.NoError(t, m.process(t).Notify(t.Context(), event))
	}
	assert.Empty(t, m.arrivals)
	require.NoError(t, m.process(t).Notify(t.Context(), report("resolve", "2", "unknown", "a")))
	assert.Empty(t, m.titles)
}

func TestNotionKeepsTheReportOfAReviewThatFailedBefore(t *testing.T) {
	m := newNotionMock(t)
	failed := report("review", "1", "", "")
	failed.Error = "the model is down"
	require.NoError(t, m.process(t).Notify(t.Context(), failed))
	require.NoError(t, m.process(t).Notify(t.Context(), report("review", "1", "", "Done.")))
	assert.Equal(t, []string{"paragraph: Failed: the model is down", "paragraph: Done."}, m.page(1))
}

func TestNotionWritesALongReportExactlyOnceWhicheverRequestFails(t *testing.T) {
	var markdown strings.Builder
	var want []string
	for i := range 250 {
		fmt.Fprintf(&markdown, "Line %d\n\n", i)
		want = append(want, fmt.Sprintf("paragraph: Line %d", i))
	}
	const requests = 6 // Find, create, read, and three parts.
	for n := 1; n <= requests; n++ {
		for _, f := range []fault{{status: 502}, {status: 504, lands: true}, {status: 409}, {status: 529}} {
			m := newNotionMock(t)
			m.faults = map[int]fault{n: f}
			require.NoError(t, m.process(t).Notify(t.Context(), report("review", "1", "", markdown.String())))
			assert.GreaterOrEqual(t, len(m.arrivals), requests+1)
			assert.Len(t, m.titles, 1)
			assert.Equal(t, want, m.page(1), "request %d, %+v", n, f)
		}
	}
}

func TestNotionSplitsABlockOfOver500KBAndLosesNoText(t *testing.T) {
	m := newNotionMock(t)
	code := strings.Repeat("<<<😀", 25_000)
	require.NoError(t, m.process(t).Notify(t.Context(), report("review", "1", "", "```\n"+code+"\n```")))
	assert.Equal(t, code, strings.ReplaceAll(strings.Join(m.page(1), ""), "code: ", ""))
}

func TestNotionObeysRetryAfterAndGivesUp(t *testing.T) {
	m := newNotionMock(t)
	limited := fault{status: 429, retryAfter: "7"}
	m.faults = map[int]fault{1: limited, 2: limited, 3: limited, 4: limited}
	require.ErrorIs(t, m.process(t).Notify(t.Context(), report("review", "1", "", "a")), reviewkit.ErrRateLimited)
	assert.Equal(t, []time.Duration{7 * time.Second, 7 * time.Second, 7 * time.Second}, m.clock.Sleeps())
}

func TestNotionNamesTheCureButNotTheToken(t *testing.T) {
	m := newNotionMock(t)
	m.faults = map[int]fault{1: {status: 401}}
	err := m.process(t).Notify(t.Context(), report("review", "1", "", "a"))
	require.ErrorIs(t, err, reviewkit.ErrUnauthorized)
	assert.Contains(t, err.Error(), "check the token")
	assert.NotContains(t, err.Error(), notionToken)
}

func TestNotionRefusesBadOptions(t *testing.T) {
	for _, opts := range []notify.NotionOptions{
		{ParentPageID: parentPage},
		{Token: "two\nlines", ParentPageID: parentPage},
		{Token: notionToken, ParentPageID: "Reviews"},
		{Token: notionToken, ParentPageID: parentPage, BaseURL: "notion"},
	} {
		_, err := notify.NewNotion(opts)
		assert.ErrorIs(t, err, reviewkit.ErrInvalid, "%+v", opts)
	}
}
