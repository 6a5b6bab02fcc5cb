package kittest_test

import (
	"context"
	"fmt"
	"log"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
)

func TestWorkspaceConforms(t *testing.T) {
	kittest.TestWorkspace(t, func(*testing.T) (reviewkit.Workspace, kittest.CommitFunc) {
		w := kittest.NewWorkspace()
		return w, w.Commit
	})
}

func TestWorkspaceCommitsAreImmutable(t *testing.T) {
	w := kittest.NewWorkspace()
	files := map[string]string{"a": "first"}
	rev := w.Commit("", "first", files)
	files["a"] = "second"

	got, err := w.Read(t.Context(), reviewkit.ReadRequest{Revision: rev, Paths: []string{"a"}})
	require.NoError(t, err)
	assert.Equal(t, "first", string(got[0].Content))
	assert.Panics(t, func() { w.Commit("unknown", "second", files) })
}

func TestNotifierConforms(t *testing.T) {
	kittest.TestNotifier(t, func(*testing.T) (reviewkit.Notifier, func() int) {
		var n kittest.Notifier
		return &n, func() int { return len(n.Events()) }
	})
}

func TestNotifierKeepsEventsAsTheyWereSent(t *testing.T) {
	var n kittest.Notifier
	findings := []reviewkit.Finding{{Title: "sent"}}
	require.NoError(t, n.Notify(t.Context(), reviewkit.Event{Findings: findings}))
	findings[0].Title = "changed by the sender"
	n.Events()[0].Findings[0].Title = "changed by a reader"
	assert.Equal(t, "sent", n.Events()[0].Findings[0].Title)
}

func TestClockRecordsOnlyTheSleepsThatHappened(t *testing.T) {
	start := time.Unix(1000, 0)
	clock := kittest.NewClock(start)
	ctx, cancel := context.WithCancel(t.Context())
	require.NoError(t, clock.Sleep(ctx, time.Hour))
	clock.Advance(time.Minute)
	cancel()
	require.ErrorIs(t, clock.Sleep(ctx, time.Second), context.Canceled)

	assert.Equal(t, []time.Duration{time.Hour}, clock.Sleeps())
	assert.Equal(t, start.Add(61*time.Minute), clock.Now())
}

func Example() {
	w := kittest.NewWorkspace()
	base := w.Commit("", "Add the price", map[string]string{"price.go": "const price = 10\n"})
	head := w.Commit(base, "Raise the price", map[string]string{"price.go": "const price = 12\n"})

	diff, err := w.Diff(context.Background(), reviewkit.DiffRequest{Base: base, Head: head})
	if err != nil {
		log.Fatal(err)
	}
	for _, line := range diff.Files[0].Hunks[0].Lines {
		fmt.Printf("%c%s\n", line.Op, line.Text)
	}
	// Output:
	// -const price = 10
	// +const price = 12
}
