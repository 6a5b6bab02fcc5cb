package notify_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot/notify"
	"github.com/reviewkit/reviewkit/kittest"
)

func progress(id string) reviewkit.Event {
	return reviewkit.Event{Kind: reviewkit.EventProgress, JobID: id}
}

func newLogger() (*slog.Logger, *bytes.Buffer) {
	var out bytes.Buffer
	return slog.New(slog.NewTextHandler(&out, &slog.HandlerOptions{Level: slog.LevelDebug})), &out
}

func TestLogConforms(t *testing.T) {
	kittest.TestNotifier(t, func(*testing.T) (reviewkit.Notifier, func() int) {
		logger, out := newLogger()
		return notify.Log(logger), func() int { return strings.Count(out.String(), "\n") }
	})
}

func TestLogNamesTheTaskAtTheEventsLevel(t *testing.T) {
	logger, out := newLogger()
	require.NoError(t, notify.Log(logger).Notify(t.Context(), progress("r1")))
	require.NoError(t, notify.Log(logger).Notify(t.Context(), report("review", "r1", "", "Private.")))
	assert.Contains(t, out.String(), `level=DEBUG msg="task progress" task=r1`)
	assert.Contains(t, out.String(), `level=INFO msg="task report" task=r1 repo=acme/shop pr=7`)
	assert.NotContains(t, out.String(), "Private")
}

func TestFanoutConforms(t *testing.T) {
	kittest.TestNotifier(t, func(*testing.T) (reviewkit.Notifier, func() int) {
		var last kittest.Notifier
		return notify.Fanout(notify.Log(nil), &last), func() int { return len(last.Events()) }
	})
}

func TestFanoutGoesOnInOrderPastFailures(t *testing.T) {
	var order []int
	step := func(n int, then func() error) reviewkit.Notifier {
		return reviewkit.NotifierFunc(func(context.Context, reviewkit.Event) error {
			order = append(order, n)
			return then()
		})
	}
	down := errors.New("down")
	err := notify.Fanout(step(1, func() error { return down }), nil, step(2, func() error { panic("oops") }), step(3, func() error { return nil })).
		Notify(t.Context(), progress("a"))
	assert.Equal(t, []int{1, 2, 3}, order)
	require.ErrorIs(t, err, down)
	assert.ErrorContains(t, err, "panicked: oops")
}

func TestQueueConforms(t *testing.T) {
	kittest.TestNotifier(t, func(t *testing.T) (reviewkit.Notifier, func() int) {
		var sink kittest.Notifier
		flushed := make(chan struct{})
		queue := notify.NewBackground(reviewkit.NotifierFunc(func(ctx context.Context, event reviewkit.Event) error {
			if event.JobID == "flush" {
				flushed <- struct{}{}
				return nil
			}
			return sink.Notify(ctx, event)
		}), notify.BackgroundOptions{})
		t.Cleanup(func() { assert.NoError(t, queue.Close(context.WithoutCancel(t.Context()))) })
		return queue, func() int {
			require.NoError(t, queue.Notify(t.Context(), progress("flush")))
			<-flushed
			return len(sink.Events())
		}
	})
}

func TestAFullQueueDropsProgressBeforeReports(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var got []string
		queue := notify.NewBackground(reviewkit.NotifierFunc(func(_ context.Context, event reviewkit.Event) error {
			time.Sleep(time.Second)
			got = append(got, event.JobID)
			for _, f := range event.Findings {
				got = append(got, f.Reviewers...)
			}
			return nil
		}), notify.BackgroundOptions{Capacity: 3})
		require.NoError(t, queue.Notify(t.Context(), progress("running")))
		synctest.Wait()

		first := report("review", "r1", "", "")
		first.Findings = []reviewkit.Finding{{Reviewers: []string{"as sent"}}}
		for _, event := range []reviewkit.Event{first, progress("p1"), progress("p2"), report("review", "r2", "", ""), report("review", "r3", "", ""), progress("p3")} {
			require.NoError(t, queue.Notify(t.Context(), event))
		}
		first.Findings[0].Reviewers[0] = "changed"
		require.ErrorIs(t, queue.Notify(t.Context(), report("review", "r4", "", "")), reviewkit.ErrUnavailable)
		require.NoError(t, queue.Close(t.Context()))
		assert.Equal(t, []string{"running", "r1", "as sent", "r2", "r3"}, got)
		assert.ErrorIs(t, queue.Notify(t.Context(), first), reviewkit.ErrConflict)
	})
}

func TestQueueLogsEveryReportThatItCouldNotDeliver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		logger, out := newLogger()
		queue := notify.NewBackground(reviewkit.NotifierFunc(func(ctx context.Context, event reviewkit.Event) error {
			if event.JobID == "panics" {
				panic("oops")
			}
			<-ctx.Done()
			return ctx.Err()
		}), notify.BackgroundOptions{Timeout: time.Minute, Logger: logger})
		for _, id := range []string{"panics", "hangs", "cut", "waits"} {
			require.NoError(t, queue.Notify(t.Context(), report("review", id, "", "")))
		}
		ctx, cancel := context.WithTimeout(t.Context(), 90*time.Second)
		defer cancel()
		require.ErrorIs(t, queue.Close(ctx), context.DeadlineExceeded)
		require.NoError(t, queue.Close(t.Context()))
		for _, line := range []string{"task=panics .*oops", "task=hangs .*deadline", "task=cut .*canceled", "task=waits .*deadline"} {
			assert.Regexp(t, line, out.String())
		}
	})
}

func Example() {
	chat := reviewkit.NotifierFunc(func(_ context.Context, event reviewkit.Event) error {
		fmt.Println(event.JobID, "says:", event.Markdown)
		return nil
	})
	queue := notify.NewBackground(chat, notify.BackgroundOptions{Logger: slog.Default()})
	notifier := notify.Fanout(notify.Log(slog.Default()), queue)

	ctx := context.Background()
	if err := notifier.Notify(ctx, reviewkit.Event{Kind: reviewkit.EventReport, JobID: "42", Markdown: "No open findings."}); err != nil {
		log.Fatal(err)
	}
	if err := queue.Close(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: 42 says: No open findings.
}
