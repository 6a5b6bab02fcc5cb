package compat_test

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

// story takes one pull request through everything that leaves a marker, a job or
// a task behind, and keeps what the product printed on the way.
type story struct {
	*world
	database string
	// outputs holds JSON by its file's name.
	outputs map[string][]byte
	// jobs, also by name, have been accepted and have not ended.
	jobs map[string]bot.Job
}

func newStory(t *testing.T) *story {
	t.Helper()
	return &story{world: newWorld(t, ""), database: filepath.Join(t.TempDir(), "tasks.db"), outputs: map[string][]byte{}, jobs: map[string]bot.Job{}}
}

func play(t *testing.T) *story {
	t.Helper()
	s := newStory(t)
	s.commit("main", map[string]string{config.Path: fmt.Sprintf(`{
  "effort": "fast", "verifier": {"enabled": false}, "limits": {"maxComments": %d},
  "resolve": {"ciTimeout": "0s", "checks": [{"name": "test", "run": "echo passed"}]}
}
`, len(threadFaults()))})
	s.push(allFaults(), nil)
	s.openPull("")
	s.reviewOnTheServer()
	s.fixAndDecline()
	s.talk()
	s.leaveWorkWaiting()
	return s
}

func (s *story) reviewOnTheServer() {
	server := openServer(s.t, s.database)
	require.NoError(s.t, server.Deliver(s.t.Context(), reviewkit.Delivery{ID: "opened", Activity: s.activity("pull_request")}))
	s.outputs["api-create"] = server.call(http.StatusAccepted, "POST /api/tasks", `{"repo": "acme/shop", "itemNumber": 1, "taskType": "check"}`)
	s.outputs["api-cancel"] = server.call(http.StatusOK, "POST /api/tasks/"+server.tasks()[0].ID+"/cancel", "")
	server.call(http.StatusAccepted, "POST /api/tasks", `{"repo": "acme/shop", "itemNumber": 404, "taskType": "review"}`)
	server.drain(s.bot)

	review := "GET /api/tasks/" + server.tasks()[2].ID
	s.outputs["api-task"] = server.call(http.StatusOK, review, "")
	s.outputs["api-report"] = server.call(http.StatusOK, review+"/report", "")
	var events [][]byte
	for line := range bytes.Lines(server.call(http.StatusOK, review+"/events", "")) {
		if data, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			events = append(events, data)
		}
	}
	s.outputs["api-events"] = fmt.Appendf(nil, "[%s]", bytes.Join(events, []byte(",")))
	s.outputs["api-list"] = server.call(http.StatusOK, "GET /api/tasks?limit=2", "")
	s.outputs["api-usage"] = server.call(http.StatusOK, "GET /api/usage?days=2", "")
	s.outputs["api-health"] = server.call(http.StatusOK, "GET /healthz", "")
	s.outputs["api-refusal"] = server.call(http.StatusBadRequest, "POST /api/tasks", `{"repo": "acme/shop", "itemNumber": 1, "taskType": "x"}`)
	require.NoError(s.t, server.Close())
}

func (s *story) fixAndDecline() {
	s.push(nil, []fault{fixedByPush, cameBack, minorFault(0)})
	s.outputs["cli-check"] = s.run("check", pullRef, "--post", "--format", "json")

	s.reply(declinedReply, "won't fix: the first price is a header")
	payload := filepath.Join(s.t.TempDir(), "event.json")
	require.NoError(s.t, os.WriteFile(payload, s.github.LastDelivery("pull_request_review_comment").Payload, 0o600))
	s.outputs["cli-event"] = s.run("event", "--event", "pull_request_review_comment", "--payload", payload, "--post", "--format", "json")
	require.NoError(s.t, s.pull.Resolve("alice", s.threadOn(declinedClick).ID))

	s.push([]fault{cameBack}, []fault{fixedLater})
	s.outputs["cli-review"] = s.run("review", pullRef, "--post", "--format", "json")
	s.outputs["cli-resolve"] = s.run("resolve", pullRef, "--post", "--format", "json")
}

func (s *story) talk() {
	for _, activity := range []reviewkit.Activity{
		s.reply(leftOpen, "fixed"),
		s.comment("alice", "@reviewkit what does this add?"),
		s.comment("guest", "@reviewkit review"),
		s.comment("alice", "@reviewkit pause"),
	} {
		s.handle(activity)
	}
}

func (s *story) leaveWorkWaiting() {
	_, err := s.pull.Review(ghtest.NewReview{
		Author: "alice", Body: "See below.", Comments: []ghtest.NewThread{{Path: leftOpen.path(), Line: 4, Body: "Keep the first price."}},
	})
	require.NoError(s.t, err)
	for _, activity := range []reviewkit.Activity{
		s.comment("alice", "@reviewkit review full"),
		s.comment("alice", "@reviewkit check"),
		s.comment("alice", "@reviewkit resolve"),
		s.comment("alice", "@reviewkit echo one two"),
		s.reply(declinedReply, "@reviewkit why does it matter?"),
		s.reply(cameBack, "won't fix"),
	} {
		job := s.accept(activity)
		s.jobs[string(job.Kind)] = job
	}

	server := openServer(s.t, s.database)
	server.call(http.StatusAccepted, "POST /api/tasks", `{"repo": "acme/shop", "itemNumber": 1, "taskType": "resolve"}`)
	require.NoError(s.t, server.Deliver(s.t.Context(), reviewkit.Delivery{ID: "waiting", Activity: s.comment("alice", "@reviewkit echo from the queue")}))
	require.NoError(s.t, server.Close())
}

func (s *story) handle(activity reviewkit.Activity) {
	s.t.Helper()
	_, err := s.bot.Handle(s.t.Context(), activity)
	require.NoError(s.t, err)
}

func (s *story) accept(activity reviewkit.Activity) bot.Job {
	s.t.Helper()
	job, err := s.bot.Accept(s.t.Context(), activity)
	require.NoError(s.t, err)
	require.NotEmpty(s.t, job.Kind, job.Reason)
	return job
}

func (s *story) commit(branch string, files map[string]string) {
	s.t.Helper()
	_, err := s.repo.Commit(ghtest.Commit{Author: "alice", Branch: branch, Message: "Work on the prices", Files: files})
	require.NoError(s.t, err)
}

func (s *story) push(wrong, right []fault) {
	files := map[string]string{}
	for _, f := range wrong {
		files[f.path()] = f.file(f.wrong())
	}
	for _, f := range right {
		files[f.path()] = f.file(f.right())
	}
	s.commit(branch, files)
}

func (s *story) comment(login, body string) reviewkit.Activity {
	s.t.Helper()
	_, err := s.pull.Comment(login, body)
	require.NoError(s.t, err)
	return s.activity("issue_comment")
}

func (s *story) reply(f fault, body string) reviewkit.Activity {
	s.t.Helper()
	_, err := s.pull.Reply("alice", s.threadOn(f).ID, body)
	require.NoError(s.t, err)
	return s.activity("pull_request_review_comment")
}
