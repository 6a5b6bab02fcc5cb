package reviewkit_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

func TestErrorMatchesItsKindAndItsCause(t *testing.T) {
	err := fmt.Errorf("outer: %w", reviewkit.Errorf(reviewkit.ErrUnavailable, "cut off: %w", io.EOF))
	require.EqualError(t, err, "outer: cut off: EOF")
	require.ErrorIs(t, err, reviewkit.ErrUnavailable)
	require.ErrorIs(t, err, io.EOF)
	require.NotErrorIs(t, err, reviewkit.ErrInvalid)
	assert.EqualError(t, &reviewkit.Error{Kind: reviewkit.ErrNotFound}, "not found")
}

func TestOnlyPassingFaultsAreTransient(t *testing.T) {
	for kind, want := range map[error]bool{
		reviewkit.ErrRateLimited: true, reviewkit.ErrUnavailable: true,
		reviewkit.ErrInvalid: false, reviewkit.ErrNotFound: false, reviewkit.ErrTooLarge: false,
		reviewkit.ErrUnauthorized: false, reviewkit.ErrForbidden: false,
	} {
		assert.Equal(t, want, reviewkit.IsTransient(reviewkit.Errorf(kind, "failed")), kind)
	}
}

func TestRetryAfterSurvivesWrapping(t *testing.T) {
	limited := &reviewkit.Error{Kind: reviewkit.ErrRateLimited, RetryAfter: time.Minute}
	assert.Equal(t, time.Minute, reviewkit.RetryAfter(fmt.Errorf("outer: %w", limited)))
	assert.Equal(t, time.Minute, reviewkit.RetryAfter(reviewkit.Errorf(reviewkit.ErrUnavailable, "outer: %w", limited)))
	assert.Zero(t, reviewkit.RetryAfter(io.EOF))
	assert.Zero(t, reviewkit.RetryAfter(nil))
}

func TestRetryAfterIsTheLongestOfSeveral(t *testing.T) {
	err := errors.Join(
		reviewkit.Errorf(reviewkit.ErrUnavailable, "one reviewer stalled"),
		&reviewkit.Error{Kind: reviewkit.ErrRateLimited, RetryAfter: time.Hour},
		&reviewkit.Error{Kind: reviewkit.ErrRateLimited, RetryAfter: time.Minute},
	)
	assert.Equal(t, time.Hour, reviewkit.RetryAfter(err))
}

func TestSeveritiesParseFromBothVocabularies(t *testing.T) {
	for text, want := range map[string]reviewkit.Severity{
		"CRITICAL":   reviewkit.SeverityCritical,
		"important":  reviewkit.SeverityImportant,
		"Warning":    reviewkit.SeverityImportant,
		"suggestion": reviewkit.SeveritySuggestion,
		"info":       reviewkit.SeveritySuggestion,
	} {
		got, err := reviewkit.ParseSeverity(text)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := reviewkit.ParseSeverity("fatal")
	assert.ErrorIs(t, err, reviewkit.ErrInvalid)
}

func TestSeveritiesAreOrdered(t *testing.T) {
	mildestFirst := []reviewkit.Severity{"", reviewkit.SeveritySuggestion, reviewkit.SeverityImportant, reviewkit.SeverityCritical}
	for i, severity := range mildestFirst {
		for j, floor := range mildestFirst {
			assert.Equal(t, i >= j, severity.AtLeast(floor), "%q against %q", severity, floor)
		}
	}
}

func TestLostFilesAreNotSkippedByRule(t *testing.T) {
	for _, reason := range []reviewkit.SkipReason{reviewkit.SkipIgnored, reviewkit.SkipBinary, reviewkit.SkipGenerated, reviewkit.SkipVendored, reviewkit.SkipLockFile} {
		assert.True(t, reason.ByRule(), reason)
	}
	for _, reason := range []reviewkit.SkipReason{reviewkit.SkipTooLarge, reviewkit.SkipBudget, reviewkit.SkipTimeout, reviewkit.SkipCancelled, reviewkit.SkipError, "unknown"} {
		assert.False(t, reason.ByRule(), reason)
	}
}

func TestUsageCountsCachedTokensOnce(t *testing.T) {
	one := reviewkit.Usage{Calls: 1, InputTokens: 100, CachedTokens: 60, CacheWriteTokens: 30, OutputTokens: 5}
	two := one.Add(one)
	assert.Equal(t, reviewkit.Usage{Calls: 2, InputTokens: 200, CachedTokens: 120, CacheWriteTokens: 60, OutputTokens: 10}, two)
	assert.Equal(t, 210, two.Tokens())
}

func TestFileIsTruncatedWhenShorterThanItsSize(t *testing.T) {
	assert.True(t, reviewkit.File{Content: []byte("ab"), Size: 3}.Truncated())
	assert.False(t, reviewkit.File{Content: []byte("ab"), Size: 2}.Truncated())
}

func TestSystemClockSleepsUntilTheContextEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var clock reviewkit.SystemClock
		start := clock.Now()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		require.NoError(t, clock.Sleep(ctx, time.Second))
		assert.Equal(t, time.Second, clock.Now().Sub(start))
		require.ErrorIs(t, clock.Sleep(ctx, time.Hour), context.DeadlineExceeded)
		assert.Equal(t, time.Minute, clock.Now().Sub(start))
	})
}

// An adapter gives its errors a kind, so that callers need not know the adapter.
func Example() {
	err := reviewkit.Errorf(reviewkit.ErrNotFound, "unknown revision %q: run git fetch", "topic")

	fmt.Println(err)
	fmt.Println("not found:", errors.Is(err, reviewkit.ErrNotFound))
	fmt.Println("worth a retry:", reviewkit.IsTransient(err))
	// Output:
	// unknown revision "topic": run git fetch
	// not found: true
	// worth a retry: false
}

func ExampleNotifierFunc() {
	var notifier reviewkit.Notifier = reviewkit.NotifierFunc(func(_ context.Context, event reviewkit.Event) error {
		_, err := fmt.Printf("%d%% %s\n", event.Progress.Percent, event.Progress.Message)
		return err
	})

	progress := reviewkit.Progress{Percent: 40, Message: "Reviewing 3 files"}
	_ = notifier.Notify(context.Background(), reviewkit.Event{Kind: reviewkit.EventProgress, Progress: progress})
	// Output: 40% Reviewing 3 files
}
