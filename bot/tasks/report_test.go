package tasks_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/tasks"
)

func TestFailIsToldWhetherTheEndWasReported(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		q, s := open(t, url, tasks.Options{}), newScript()
		var hostIsDown atomic.Bool
		s.fail = func() error { return map[bool]error{true: reviewkit.ErrUnavailable}[hostIsDown.Swap(false)] }
		require.NoError(t, q.Start(t.Context(), s))
		reported := bot.Result{Job: bot.Job{Reported: true}}

		hostIsDown.Store(true)
		create(t, q, bot.JobReview, shop(1))
		next(t, s.runs).end(reported, reviewkit.ErrUnavailable)
		next(t, s.runs).end(bot.Result{}, reviewkit.ErrForbidden)
		assert.False(t, next(t, s.fails).job.Reported, "only an earlier attempt was")
		assert.True(t, next(t, s.fails).job.Reported, "by the call before")

		create(t, q, bot.JobReview, shop(1))
		next(t, s.runs).end(reported, reviewkit.ErrForbidden)
		assert.True(t, next(t, s.fails).job.Reported)
	})
}

func TestACompletedTaskKeepsItsOutput(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		q, s := start(t, url, tasks.Options{})
		id := create(t, q, bot.JobResolve, shop(1))
		run := next(t, s.runs)
		for _, event := range []reviewkit.Event{
			{Kind: reviewkit.EventProgress, JobID: id, Progress: reviewkit.Progress{Step: "checking", Output: "ok"}},
			{Kind: reviewkit.EventReport, JobID: id, Progress: reviewkit.Progress{Step: "complete"}},
		} {
			require.NoError(t, q.Notifier().Notify(run.ctx, event))
		}
		run.succeed()

		assert.Equal(t, reviewkit.Progress{Step: "complete", Percent: 100, Output: "ok"}, await(t, q, id, bot.TaskCompleted).Progress)
	})
}
