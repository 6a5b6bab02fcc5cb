package kittest

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

// TestNotifier checks that an adapter keeps the contract of
// [reviewkit.Notifier]. Run it with -race.
//
// Each subtest calls open for a new notifier, and for a function that counts
// the messages which have reached its destination. An adapter may drop or merge
// progress, but must deliver reports.
func TestNotifier(t *testing.T, open func(t *testing.T) (notifier reviewkit.Notifier, delivered func() int)) {
	t.Run("delivers a report after progress", func(t *testing.T) {
		notifier, delivered := open(t)
		progress := reviewkit.Progress{Step: "review", Message: "Reading the diff", Percent: 10}
		require.NoError(t, notifier.Notify(t.Context(), reviewkit.Event{Kind: reviewkit.EventProgress, JobID: "job", Progress: progress}))
		before := delivered()
		require.NoError(t, notifier.Notify(t.Context(), sampleReport()))
		assert.Greater(t, delivered(), before)
	})
	t.Run("accepts unknown kinds, empty events and any text", func(t *testing.T) {
		notifier, _ := open(t)
		for _, event := range []reviewkit.Event{
			{},
			{Kind: "from-a-later-version", JobID: "job"},
			{Kind: reviewkit.EventReport},
			{Kind: reviewkit.EventReport, Markdown: strings.Repeat("größe <b> \"\x00\xff\n", 10_000)},
		} {
			assert.NoError(t, notifier.Notify(t.Context(), event), "kind %q", event.Kind)
		}
	})
	t.Run("leaves the event as it was", func(t *testing.T) {
		notifier, _ := open(t)
		event := sampleReport()
		require.NoError(t, notifier.Notify(t.Context(), event))
		assert.Equal(t, sampleReport(), event)
	})
	t.Run("loses no report under concurrent use", func(t *testing.T) {
		notifier, delivered := open(t)
		const jobs = "abcdefgh"
		var running sync.WaitGroup
		for _, job := range jobs {
			running.Go(func() {
				event := sampleReport()
				event.JobID = string(job)
				assert.NoError(t, notifier.Notify(t.Context(), event))
			})
		}
		running.Wait()
		assert.GreaterOrEqual(t, delivered(), len(jobs))
	})
	t.Run("delivers or says why not when the context is done", func(t *testing.T) {
		notifier, delivered := open(t)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if err := notifier.Notify(ctx, sampleReport()); err != nil {
			assert.ErrorIs(t, err, context.Canceled)
		} else {
			assert.Positive(t, delivered())
		}
	})
}

// sampleReport has its findings and reviewers out of order, to expose an
// adapter that sorts them in place.
func sampleReport() reviewkit.Event {
	return reviewkit.Event{
		Kind:     reviewkit.EventReport,
		JobID:    "job",
		Markdown: "Two findings.",
		Findings: []reviewkit.Finding{
			{ID: "2", Path: "b.go", StartLine: 9, Line: 9, Severity: reviewkit.SeveritySuggestion, Title: "Unclear name", Reviewers: []string{"tests", "design"}},
			{ID: "1", Path: "a.go", StartLine: 3, Line: 4, Severity: reviewkit.SeverityCritical, Title: "Nil map"},
		},
		Usage: reviewkit.Usage{Calls: 2, InputTokens: 900, OutputTokens: 80},
	}
}
