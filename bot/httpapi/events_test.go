package httpapi_test

import (
	"bufio"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/httpapi"
)

// listen opens the events of task t1. Its result returns the next line that
// starts with a prefix, without it, or "EOF".
func (f *fixture) listen(headers ...string) func(prefix string) string {
	resp, err := f.server.Client().Do(f.request("GET /api/tasks/t1/events", "", headers...))
	require.NoError(f.t, err)
	f.t.Cleanup(func() { resp.Body.Close() })
	lines := bufio.NewScanner(resp.Body)
	return func(prefix string) string {
		for lines.Scan() {
			if rest, ok := strings.CutPrefix(lines.Text(), prefix); ok {
				return rest
			}
		}
		require.NoError(f.t, lines.Err())
		return "EOF"
	}
}

func TestEventsFollowATaskToItsEnd(t *testing.T) {
	f := serve(t)
	id := f.add(bot.JobResolve, "acme/shop", 7)
	next := f.listen()
	assert.Equal(t, "1", next("id: "))

	f.advance(id, reviewkit.Progress{Step: "checking", Message: "go test", Percent: 40, Output: "ok\n\nid: 99\r"})
	assert.Equal(t, "2", next("id: "))
	data := next("data: ")
	assert.JSONEq(t, `{"step":"checking","message":"go test","percent":40,"output":"ok\n\nid: 99\r","status":"running"}`, data)
	require.NoError(t, matchesSchema(t, "Event", data))

	f.complete(id, bot.Result{})
	assert.Contains(t, next("data: "), `"status":"completed"`)
	assert.Equal(t, "EOF", next("id: "))
}

func TestEventsResumeAfterTheLastOneSeen(t *testing.T) {
	f := serve(t)
	id := f.add(bot.JobReview, "acme/shop", 7)
	f.change(id, func(task *bot.Task) { task.Status = bot.TaskFailed })
	f.advance(id, reviewkit.Progress{Step: "again"})
	resumed, ahead := f.listen("Last-Event-ID", "1"), f.listen("Last-Event-ID", "99")
	f.complete(id, bot.Result{})
	for _, want := range []string{"2", "3", "4", "EOF"} {
		assert.Equal(t, want, resumed("id: "), "a failure that was run again does not end the stream")
	}
	assert.Equal(t, "4", ahead("id: "))

	assert.Equal(t, http.StatusNoContent, f.call("GET /api/tasks/t1/events", "", "Last-Event-ID", "4").status)
	assert.Equal(t, "Last-Event-ID", decode[refusal](t, f.call("GET /api/tasks/t1/events", "", "Last-Event-ID", "x").body).Field)
}

func TestEventsEndWithTheStatusEvenWithoutAHistory(t *testing.T) {
	f := serve(t)
	f.complete(f.add(bot.JobReview, "acme/shop", 7), bot.Result{})
	f.locked(func() { clear(f.updates) })
	assert.Contains(t, f.call("GET /api/tasks/t1/events", "").body, `"status":"completed"`)
}

func TestAQuietStreamHasHeartbeatsAndOutlivesTheTimeout(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	f := serve(t, func(o *httpapi.Options) { o.ClientTimeout = 500 * time.Millisecond })
	f.add(bot.JobReview, "acme/shop", 7)
	next := f.listen()
	for range 4 {
		require.Equal(t, "heartbeat", next(": "))
	}
	f.failWith(reviewkit.ErrUnavailable)
	assert.Equal(t, "EOF", next("id: "), "the client is left to reconnect")
}

func TestAClientThatDoesNotReadIsDropped(t *testing.T) {
	returned := make(chan struct{})
	f := serveBehind(t, func(h http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			defer close(returned)
			h.ServeHTTP(w, r)
		})
	}, func(o *httpapi.Options) { o.ClientTimeout = 50 * time.Millisecond })
	id := f.add(bot.JobResolve, "acme/shop", 7)
	output := strings.Repeat("x", 1<<20)
	for range 64 {
		f.advance(id, reviewkit.Progress{Output: output})
	}
	f.dial("GET /api/tasks/t1/events", "\r\n")
	select {
	case <-returned:
	case <-time.After(time.Minute):
		t.Fatal("the handler is still writing")
	}
}
