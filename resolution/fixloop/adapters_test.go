package fixloop_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
)

// panickingNotifier panics at every event, and counts those with a check's output.
type panickingNotifier struct{ withOutput *int }

func (n panickingNotifier) Notify(_ context.Context, event reviewkit.Event) error {
	if strings.HasPrefix(event.Progress.Message, "Running tests: ") {
		*n.withOutput++
	}
	panic("no channel")
}

// tickingClock moves on at each reading, so that every line of output is an event.
type tickingClock struct{ *kittest.Clock }

func (c tickingClock) Now() time.Time {
	c.Advance(time.Second)
	return c.Clock.Now()
}

func TestNotifierThatPanicsIsLoggedAndTheRunGoesOn(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	var log bytes.Buffer
	var withOutput int
	s.opts.Notifier, s.opts.Clock, s.opts.Logger = panickingNotifier{&withOutput}, tickingClock{s.clock}, slog.New(slog.NewTextHandler(&log, nil))

	assert.True(t, s.resolve(fixing(theFix())).Delivered)
	assert.Positive(t, withOutput, "the sandbox sends output from a goroutine of its own")
	assert.Contains(t, log.String(), "no channel")
}

// wrappedHost hides the CI of the host inside it from a type assertion.
type wrappedHost struct{ reviewkit.FixHost }

func (w wrappedHost) Unwrap() reviewkit.ThreadStore { return w.FixHost }

func TestCIIsFoundThroughAWrapper(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	s.opts.CITimeout = 0
	engine := s.engine(fixing(theFix()))
	result, err := engine.Resolve(t.Context(), wrappedHost{withCI{s.client, s.client, s, "success"}}, s.req)

	require.NoError(t, err)
	assert.Equal(t, fixloop.CIPassed, result.CI)
}
