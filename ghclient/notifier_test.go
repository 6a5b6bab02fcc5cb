package ghclient_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

func progressOf(job string) reviewkit.Event {
	return reviewkit.Event{
		Kind: reviewkit.EventProgress, JobID: job, Conversation: shop7, Display: reviewkit.Display{CommentID: "comment-1"},
		Progress: reviewkit.Progress{Step: "verify", Message: "Running tests", Percent: 40},
	}
}

// showProgress sends an event twice, far enough apart for it to be shown.
func (h *hub) showProgress(display reviewkit.Display, progress reviewkit.Progress) {
	h.t.Helper()
	notifier := h.client(ghtest.AppToken).Notifier()
	for range 2 {
		require.NoError(h.t, notifier.Notify(h.t.Context(), reviewkit.Event{
			Kind: reviewkit.EventProgress, Conversation: h.here, Display: display, Progress: progress,
		}))
		h.clock.Advance(10 * time.Second)
	}
}

func TestProgressIsShownAsSafeTextInItsComment(t *testing.T) {
	h := newHub(t)
	comment := must(h.client(asApp).Post(t.Context(), reviewkit.PostRequest{Conversation: h.here, Body: "Working."}))
	h.showProgress(reviewkit.Display{CommentID: comment.ID, Header: "<!-- header -->\n", Check: "review", Commit: h.change.Head}, reviewkit.Progress{
		Step: "verify", Message: "Asking\n@alice <img src=x>", Percent: 140,
		Output: numberedLines(100) + "\x1b[31mFAIL\x1b[0m\r\n```\n<!-- owl -->\u202E\n" + strings.Repeat("x", 192) + " " + ghtest.AppToken + " and more",
	})
	body := h.pull.Comments()[0].Body
	assert.True(t, strings.HasPrefix(body, "<!-- header -->\n⏳ 100% · verify: Asking `@alice` &lt;img src=x>\n\n````text\nline 90\n"), body)
	assert.Contains(t, body, "line 100\nFAIL\n```\n<! -- owl --><U+202E>\n")
	assert.True(t, strings.HasSuffix(body, "…\n````"), body)
	assert.NotContains(t, body, ghtest.AppToken[:4])
	assert.Empty(t, h.pull.CheckRuns())
}

func TestProgressWithoutACommentIsShownAsARunningCheck(t *testing.T) {
	h := newHub(t)
	h.showProgress(reviewkit.Display{}, progressOf("").Progress)
	assert.Empty(t, h.Requests())

	h.showProgress(reviewkit.Display{Check: "review", Commit: h.change.Head}, progressOf("").Progress)
	runs := h.pull.CheckRuns()
	require.Len(t, runs, 1)
	assert.Equal(t, []string{"review", "in_progress", "40% done", "⏳ 40% · verify: Running tests"},
		[]string{runs[0].Name, runs[0].Status, runs[0].Title, runs[0].Summary})
}

func TestEachJobWritesAtMostOnceInTenSeconds(t *testing.T) {
	s := play(t, ghclient.Options{}, created)
	notifier := s.Notifier()
	for second := range 35 {
		var sending sync.WaitGroup
		for _, job := range []string{"a", "a", "b", "b"} {
			sending.Go(func() { assert.NoError(t, notifier.Notify(t.Context(), progressOf(job))) })
		}
		sending.Wait()
		require.Equal(t, 2*(second/10), s.count(), "after %d s", second)
		s.clock.Advance(time.Second)
	}
}

func TestOnlyProgressIsShownAndAReportEndsIt(t *testing.T) {
	s := play(t, ghclient.Options{}, created)
	notifier, event := s.Notifier(), progressOf("job")
	for _, event.Kind = range []reviewkit.EventKind{reviewkit.EventProgress, "from-a-later-version", "", reviewkit.EventReport, reviewkit.EventProgress} {
		require.NoError(t, notifier.Notify(t.Context(), event))
		s.clock.Advance(time.Minute)
	}
	assert.Zero(t, s.count())
}

func TestJobsThatNeverReportAreForgotten(t *testing.T) {
	s := play(t, ghclient.Options{}, created)
	notifier := s.Notifier()
	for job := range 5000 {
		require.NoError(t, notifier.Notify(t.Context(), progressOf(fmt.Sprint(job))))
	}
	s.clock.Advance(time.Minute)
	require.NoError(t, notifier.Notify(t.Context(), progressOf("0")))
	assert.Zero(t, s.count())
	require.NoError(t, notifier.Notify(t.Context(), progressOf("4999")))
	assert.Equal(t, 1, s.count())
}

func TestProgressNeitherWaitsForALimitNorRepeatsARefusal(t *testing.T) {
	s := play(t, ghclient.Options{}, answer(http.StatusTooManyRequests, "{}", "Retry-After", "100"), answer(http.StatusForbidden, "{}"))
	notifier := s.Notifier()
	for minute, want := range []error{nil, reviewkit.ErrRateLimited, nil, reviewkit.ErrForbidden, nil} {
		require.ErrorIs(t, notifier.Notify(t.Context(), progressOf("job")), want, "minute %d", minute)
		s.clock.Advance(time.Minute)
	}
	assert.Equal(t, 2, s.count())
	assert.Empty(t, s.clock.Sleeps())
}
