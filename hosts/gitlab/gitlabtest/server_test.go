package gitlabtest_test

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
)

type object = gitlabtest.Object

// A world is a private project with one merge request, which changes the second of three lines.
type world struct {
	server     *gitlabtest.Server
	project    *gitlabtest.Project
	alice      *gitlabtest.User
	base, head string
	// mr is the merge request's route.
	mr string
}

func newWorld(t *testing.T) world {
	t.Parallel()
	s := gitlabtest.Start(t)
	w := world{server: s, project: s.AddProject("acme/web/shop", gitlabtest.ProjectOptions{ResolveOutdated: true}), alice: s.AddUser("alice", gitlabtest.UserOptions{})}
	s.AddMember("acme", w.alice, gitlabtest.Developer)
	w.project.AddWebhook("", "secret")
	w.base = w.project.Commit(w.alice, "main", map[string]string{"a.txt": "one\ntwo\nthree\n"})
	w.head = w.project.Commit(w.alice, "topic", map[string]string{"a.txt": "one\nTWO\nthree\n"})
	created := w.alice.Do("POST", w.project.API+"/merge_requests", object{"source_branch": "topic", "target_branch": "main", "title": "A change", "description": "Closes #1"})
	require.Nil(t, created["diff_refs"])
	w.mr = w.project.API + "/merge_requests/1"
	return w
}

func (w world) position(lines object) object {
	at := object{"base_sha": w.base, "start_sha": w.base, "head_sha": w.head, "position_type": "text", "old_path": "a.txt", "new_path": "a.txt"}
	maps.Copy(at, lines)
	return object{"body": "Here.", "position": at}
}

func TestRefusals(t *testing.T) {
	w := newWorld(t)
	statuses := w.project.API + "/statuses/" + w.head
	for i, step := range []struct {
		method, path string
		params       object
		want         int
	}{
		{"GET", "/projects/acme/web/shop", nil, 404},
		{"POST", w.mr + "/notes", object{"body": "x", "colour": "red"}, 400},
		{"POST", w.mr + "/notes", object{"body": " "}, 400},
		{"GET", w.project.API + "/issues/1", nil, 404},
		{"POST", w.mr + "/discussions", w.position(object{"new_line": 2}), 201},
		{"POST", w.mr + "/discussions", w.position(object{"old_line": 2}), 201},
		{"POST", w.mr + "/discussions", w.position(object{"old_line": 3, "new_line": 3}), 201},
		{"POST", w.mr + "/discussions", w.position(object{"new_line": 3}), 400},
		{"POST", w.mr + "/discussions", w.position(object{"old_line": 2, "new_line": 2}), 400},
		{"POST", w.mr + "/discussions", w.position(object{"new_line": 2, "old_path": nil}), 400},
		{"POST", w.mr + "/discussions", w.position(object{"new_line": 2, "head_sha": w.base}), 400},
		{"POST", w.mr + "/discussions", w.position(object{"new_line": 2, "line_range": object{"start": object{"line_code": "x_1_1"}}}), 400},
		{"POST", w.mr + "/unapprove", nil, 404},
		{"POST", w.mr + "/approve", object{"sha": w.base}, 409},
		{"POST", w.mr + "/approve", object{"sha": w.head}, 201},
		{"POST", w.mr + "/approve", nil, 401},
		{"POST", statuses, object{"state": "neutral"}, 400},
		{"POST", statuses, object{"state": "running"}, 201},
		{"POST", statuses, object{"state": "running"}, 400},
		{"POST", statuses, object{"state": "skipped"}, 400},
		{"POST", statuses, object{"state": "success"}, 201},
	} {
		status, body := w.alice.Try(step.method, step.path, step.params)
		assert.Equal(t, step.want, status, "step %d: %s", i, body)
	}
	assert.Len(t, w.server.Unknown(), 2)
}

func TestQuickActionsRun(t *testing.T) {
	w := newWorld(t)
	note := w.alice.Do("POST", w.mr+"/notes", object{"body": "Done.\r\n/LABEL ~a\r\n```\n/close\n```\n /close\n/usr/bin  \n"})
	assert.Equal(t, "Done.\n```\n/close\n```\n /close\n/usr/bin", note["body"])
	w.alice.Do("PUT", fmt.Sprint(w.mr, "/notes/", note["id"]), object{"body": "```\n/\rapprove"})
	status, _ := w.alice.Try("POST", w.mr+"/notes", object{"body": "/close"})
	assert.Equal(t, http.StatusAccepted, status)

	assert.Equal(t, []gitlabtest.QuickAction{{Login: "alice", Name: "label", Argument: "~a"}, {Login: "alice", Name: "approve"}, {Login: "alice", Name: "close"}}, w.server.QuickActions())
	assert.Subset(t, w.alice.Do("GET", w.mr, nil), object{"state": "closed", "labels": []any{"a"}})
	assert.Equal(t, true, w.alice.Do("GET", w.mr+"/approvals", nil)["approved"])
}

func TestPushOverHTTP(t *testing.T) {
	w := newWorld(t)
	thread := w.alice.Do("POST", w.mr+"/discussions", w.position(object{"new_line": 2}))
	events := make(chan string, 9)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		events <- r.Header.Get("X-Gitlab-Token") + " " + r.Header.Get("X-Gitlab-Event") + " " + string(body)
	}))
	defer receiver.Close()
	w.project.AddWebhook(receiver.URL, "secret")

	clone := gittest.New(t)
	clone.Git("fetch", w.project.GitURL(w.alice), "refs/merge-requests/1/head")
	clone.Git("checkout", "--detach", "FETCH_HEAD")
	clone.Write("a.txt", "one\n2\nthree\n")
	head := clone.Commit("Mend it")
	reader := w.server.AddUser("reader", gitlabtest.UserOptions{})
	w.server.AddMember("acme/web", reader, gitlabtest.Reporter)
	require.Error(t, clone.Command("push", w.project.GitURL(reader), "HEAD:topic").Run())
	require.Error(t, clone.Command("push", w.project.GitURL(w.alice), "HEAD:refs/merge-requests/1/head").Run())
	clone.Git("push", w.project.GitURL(w.alice), "HEAD:topic")

	assert.Equal(t, head, w.alice.Do("GET", w.mr, nil)["sha"])
	_, body := w.alice.Try("GET", fmt.Sprint(w.mr, "/discussions/", thread["id"]), nil)
	assert.Regexp(t, `"resolved":true.*changed this line in \[version 2`, string(body))
	w.server.WaitForWebhooks()
	require.Len(t, events, 1)
	assert.Regexp(t, `^secret Merge Request Hook .*"oldrev":"`+w.head, <-events)
}
