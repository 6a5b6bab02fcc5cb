package compat_test

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/httpapi"
	"github.com/reviewkit/reviewkit/ghclient"
)

// openTwoHosts is a server for the world's GitHub, and for a GitLab that it never calls.
func (w *world) openTwoHosts(database string) *server {
	w.t.Helper()
	return openServerWith(w.t, database, httpapi.Options{
		DefaultHost: "github", SenderOf: func(http.Header) string { return "github" },
		Hosts: []httpapi.Host{
			{Key: "github", ReadWebhook: ghclient.ReadWebhook, WebhookSecret: webhookSecret, FindPullRequest: w.bot.Client.PullRequest, Stats: w.bot.Stats},
			{Key: "gitlab", NestedNames: true, ReadWebhook: ghclient.ReadWebhook, WebhookSecret: webhookSecret},
		},
	})
}

// workLog is a worker that notes what the queue gives it. Each comment asks a question.
type workLog struct {
	mu    sync.Mutex
	lines []string
}

func (l *workLog) note(words ...string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lines = append(l.lines, fmt.Sprint(words))
}

func (l *workLog) Expand(_ context.Context, activity reviewkit.Activity) ([]reviewkit.Activity, error) {
	l.note("expand", activity.Host, activity.Conversation.String(), activity.Deferred)
	activity.Deferred = ""
	return []reviewkit.Activity{activity}, nil
}

func (*workLog) Accept(_ context.Context, activity reviewkit.Activity) (bot.Job, error) {
	return bot.Job{Version: bot.JobVersion, Kind: bot.JobQuestion, ID: activity.Comment.ID, Conversation: activity.Conversation}, nil
}

func (l *workLog) Run(_ context.Context, job bot.Job) (bot.Result, error) {
	l.note(string(job.Kind), job.Host, job.Conversation.String())
	if job.Conversation.Number == http.StatusNotFound {
		return bot.Result{Job: job}, reviewkit.Errorf(reviewkit.ErrNotFound, "there is no such merge request")
	}
	return bot.Result{Job: job, Markdown: "Done.", Usage: reviewkit.Usage{Calls: 1, InputTokens: 10}}, nil
}

func (*workLog) Fail(context.Context, bot.Job, error) error { return nil }

// commentOn returns the delivery of a comment on GitLab, where an issue and a merge request are both number 1.
func commentOn(issue bool, id, deferred string) reviewkit.Delivery {
	return reviewkit.Delivery{ID: id, Activity: reviewkit.Activity{
		Kind: reviewkit.ActivityCommented, Host: "gitlab", Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 1, Issue: issue},
		Comment: reviewkit.Comment{ID: id}, Deferred: deferred,
	}}
}

func lessonOf(id string) reviewkit.RememberRequest {
	return reviewkit.RememberRequest{Lesson: reviewkit.Lesson{
		ID: id, Text: keptLesson, FindingID: "f1", Title: string(taught), Path: taught.path(), By: "alice", ReplyTo: "7",
		Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 1}, URL: "https://example.com/7", CreatedAt: time.Unix(1_700_000_000, 0).UTC(),
	}}
}

func (s *story) serveTwoHosts() {
	ctx, server := s.t.Context(), s.openTwoHosts(s.database)
	for _, host := range []string{"github", "gitlab"} {
		require.NoError(s.t, server.MemoryOf(host).Remember(ctx, lessonOf(host)))
	}
	require.NoError(s.t, server.Memory().Forget(ctx, reviewkit.ForgetRequest{Conversation: lessonOf("").Lesson.Conversation, IDs: []string{"forgotten"}}))
	server.call(http.StatusAccepted, "POST /api/tasks", `{"host": "gitlab", "repo": "acme/shop", "itemNumber": 404, "taskType": "review"}`)
	server.call(http.StatusAccepted, "POST /api/tasks", `{"host": "gitlab", "repo": "acme/web/shop", "itemNumber": 404, "taskType": "check"}`)
	require.NoError(s.t, server.Deliver(ctx, commentOn(true, "on-issue", "")))
	require.NoError(s.t, server.Deliver(ctx, commentOn(false, "expanded", "an earlier note")))
	server.drain(&workLog{})
	require.NoError(s.t, server.Close())

	server = s.openTwoHosts(s.database)
	failed := server.tasks()
	s.outputs["api-retry"] = server.call(http.StatusAccepted, "POST /api/tasks/"+failed[0].ID+"/retry", "")
	s.outputs["api-retry-cause"] = server.call(http.StatusAccepted, "POST /api/tasks/"+failed[1].ID+"/retry?scope=cause", "")
	server.call(http.StatusAccepted, "POST /api/tasks", `{"repo": "acme/shop", "itemNumber": 1, "taskType": "review"}`)
	require.NoError(s.t, server.Deliver(ctx, commentOn(true, "waits-on-issue", "")))
	require.NoError(s.t, server.Deliver(ctx, commentOn(false, "waits-deferred", "the adapter's note")))
	for name, route := range map[string]string{
		"hosts": "hosts", "lessons": "lessons", "list": "tasks?host=gitlab", "usage": "usage?days=2",
		"stats": "stats?repo=acme/shop&days=2", "pull-request": "pull-request?repo=acme/shop&itemNumber=1",
	} {
		s.outputs["api-"+name] = server.call(http.StatusOK, "GET /api/"+route, "")
	}
	require.NoError(s.t, server.Close())
}

func TestAStoredDatabaseKeepsItsLessonsAndItsHostsApart(t *testing.T) {
	t.Parallel()
	eachSequel(t, func(t *testing.T, r release) {
		ctx, server := t.Context(), newWorld(t, "").openTwoHosts(r.database(t))
		assert.Empty(t, missing(values(t, r.read(t, "tasks.json")), values(t, encode(t, contentsOf(server)))))

		require.NoError(t, server.Memory().Remember(ctx, lessonOf("forgotten")), "a repeat, which must not bring it back")
		for _, host := range []string{"github", "gitlab"} {
			lessons, err := server.MemoryOf(host).Lessons(ctx, reviewkit.LessonsRequest{Repo: "acme/shop"})
			require.NoError(t, err)
			assert.Equal(t, []reviewkit.Lesson{lessonOf(host).Lesson}, lessons)
		}
		for _, issue := range []bool{false, true} {
			page, err := server.List(ctx, bot.TaskQuery{Host: "gitlab", Repo: "acme/shop", Number: 1, Issue: issue})
			require.NoError(t, err)
			assert.Len(t, page.Tasks, 1)
		}

		require.NoError(t, server.Deliver(ctx, commentOn(false, "expanded", "an earlier note")), "a repeat, which must start nothing")
		var log workLog
		server.drain(&log)
		assert.ElementsMatch(t, []string{
			"[review gitlab acme/shop#404]", "[check gitlab acme/web/shop#404]", "[review github acme/shop#1]",
			"[expand gitlab acme/shop#1 the adapter's note]", "[question gitlab acme/shop#1]", "[question gitlab acme/shop#issue-1]",
		}, log.lines)
	})
}
