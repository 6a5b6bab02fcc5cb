package gitlabtest_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
)

// These tests check the fake with GitLab's own client and command line.

// fieldsOf returns the path of each field in a JSON value.
func fieldsOf(t *testing.T, encoded []byte) (paths []string) {
	var walk func(prefix string, value any)
	walk = func(prefix string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, field := range value {
				// A null is left out when it is written again.
				if field != nil {
					paths = append(paths, prefix+"."+name)
					walk(prefix+"."+name, field)
				}
			}
		case []any:
			for _, item := range value {
				walk(prefix, item)
			}
		}
	}
	var value any
	require.NoError(t, json.Unmarshal(encoded, &value))
	walk("", value)
	return paths
}

// unknownFields returns those of a reply that a value of an official type has not kept. The
// decoder's own strictness would not reach the types that decode themselves.
func unknownFields(t *testing.T, reply []byte, decoded any) []string {
	again, err := json.Marshal(decoded)
	require.NoError(t, err)
	known := fieldsOf(t, again)
	return slices.DeleteFunc(fieldsOf(t, reply), func(path string) bool { return slices.Contains(known, path) })
}

type lastReply struct{ body []byte }

func (l *lastReply) RoundTrip(r *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	l.body, err = io.ReadAll(resp.Body)
	resp.Body = io.NopCloser(bytes.NewReader(l.body))
	return resp, err
}

func TestOfficialClient(t *testing.T) {
	w, last := newWorld(t), &lastReply{}
	api, err := gl.NewClient(w.alice.Token, gl.WithBaseURL(w.server.URL), gl.WithHTTPClient(&http.Client{Transport: last}), gl.WithoutRetries(), gl.WithNilOptionsOmitted())
	require.NoError(t, err)
	check := func(value any, _ *gl.Response, err error) {
		t.Helper()
		require.NoError(t, err)
		require.NotEmpty(t, value)
		assert.Empty(t, unknownFields(t, last.body, value), "%T", value)
	}
	p, body, userID := w.project.Path, new("Words."), int64(w.alice.ID)
	w.project.AddPipeline(w.head, "topic", gitlabtest.Job{Name: "test", Status: "failed", Trace: "FAIL"})

	check(api.Users.CurrentUser())
	check(api.Users.GetUser(userID, nil))
	check(api.Users.ListUsers(&gl.ListUsersOptions{Username: new("ALICE")}))
	check(api.PersonalAccessTokens.GetSinglePersonalAccessToken())
	check(api.Projects.GetProject(w.project.ID, nil))
	check(api.ProjectMembers.GetInheritedProjectMember(p, userID))
	check(api.Branches.ListBranches(p, nil))
	check(api.Branches.GetBranch(p, "topic"))
	check(api.Commits.GetCommit(p, w.head, nil))
	nodes, resp, err := api.Repositories.ListTree(p, &gl.ListTreeOptions{Ref: &w.base})
	check(nodes, resp, err)
	blob, _, err := api.Repositories.RawBlobContent(p, nodes[0].ID)
	require.NoError(t, err)
	assert.Equal(t, "one\ntwo\nthree\n", string(blob))

	check(api.Issues.CreateIssue(p, &gl.CreateIssueOptions{Title: body}))
	check(api.Issues.GetIssue(p, 1))
	check(api.Notes.CreateIssueNote(p, 1, &gl.CreateIssueNoteOptions{Body: body}))
	check(api.Discussions.ListIssueDiscussions(p, 1, nil))
	check(api.MergeRequests.GetMergeRequest(p, 1, nil))
	check(api.MergeRequests.ListProjectMergeRequests(p, &gl.ListProjectMergeRequestsOptions{State: new("opened"), CreatedAfter: new(time.Unix(0, 0))}))
	check(api.MergeRequests.GetIssuesClosedOnMerge(p, 1, nil))
	check(api.MergeRequests.GetMergeRequestDiffVersions(p, 1, nil))
	check(api.MergeRequests.UpdateMergeRequest(p, 1, &gl.UpdateMergeRequestOptions{Title: new("Draft: Better"), AddLabels: &gl.LabelOptions{"a"}}))
	check(api.MergeRequestApprovals.ApproveMergeRequest(p, 1, &gl.ApproveMergeRequestOptions{SHA: &w.head}))
	check(api.MergeRequests.GetMergeRequestApprovals(p, 1))
	_, err = api.MergeRequestApprovals.UnapproveMergeRequest(p, 1)
	require.NoError(t, err)

	const hash = "cfc7b4885384957ae445bc14914d4588f607651c" // The SHA-1 of "a.txt".
	thread, resp, err := api.Discussions.CreateMergeRequestDiscussion(p, 1, &gl.CreateMergeRequestDiscussionOptions{Body: body, Position: &gl.PositionOptions{
		BaseSHA: &w.base, StartSHA: &w.base, HeadSHA: &w.head, PositionType: new("text"), OldPath: new("a.txt"), NewPath: new("a.txt"), NewLine: new(int64(2)),
		LineRange: &gl.LineRangeOptions{
			Start: &gl.LinePositionOptions{LineCode: new(hash + "_1_1"), Type: new("old")}, End: &gl.LinePositionOptions{LineCode: new(hash + "_3_2"), Type: new("new")},
		},
	}})
	check(thread, resp, err)
	check(api.Discussions.AddMergeRequestDiscussionNote(p, 1, thread.ID, &gl.AddMergeRequestDiscussionNoteOptions{Body: body}))
	check(api.Discussions.ResolveMergeRequestDiscussion(p, 1, thread.ID, &gl.ResolveMergeRequestDiscussionOptions{Resolved: new(true)}))
	check(api.Discussions.GetMergeRequestDiscussion(p, 1, thread.ID))
	check(api.Notes.UpdateMergeRequestNote(p, 1, thread.Notes[0].ID, &gl.UpdateMergeRequestNoteOptions{Body: body}))
	check(api.AwardEmoji.CreateMergeRequestAwardEmojiOnNote(p, 1, thread.Notes[0].ID, &gl.CreateAwardEmojiOptions{Name: "eyes"}))
	w.project.Commit(w.alice, "topic", map[string]string{"a.txt": "other\n"})
	check(api.Discussions.ListMergeRequestDiscussions(p, 1, nil))
	notes, err := gl.ScanAndCollect(func(page gl.PaginationOptionFunc) ([]*gl.Note, *gl.Response, error) {
		return api.Notes.ListMergeRequestNotes(p, 1, &gl.ListMergeRequestNotesOptions{ListOptions: gl.ListOptions{PerPage: 2}}, page)
	})
	require.NoError(t, err)
	assert.Len(t, notes, 7, "two comments and five system notes")
	events, _, err := api.Events.ListProjectVisibleEvents(p, &gl.ListProjectVisibleEventsOptions{TargetType: new(gl.NoteEventTargetType)})
	require.NoError(t, err)
	assert.Len(t, events, 3)

	check(api.Commits.SetCommitStatus(p, w.head, &gl.SetCommitStatusOptions{State: gl.Pending, Name: body}))
	check(api.Pipelines.ListProjectPipelines(p, &gl.ListProjectPipelinesOptions{SHA: &w.head}))
	statuses, resp, err := api.Commits.GetCommitStatuses(p, w.head, nil)
	check(statuses, resp, err)
	trace, _, err := api.Jobs.GetTraceFile(p, statuses[0].ID)
	require.NoError(t, err)
	assert.Equal(t, len("FAIL"), trace.Len())
	assert.Empty(t, w.server.Unknown())

	// A webhook's field is in the official type, or in an official sample.
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "gitlab.com/gitlab-org/api/client-go/v3").Output()
	require.NoError(t, err)
	var sampled []string
	for _, name := range []string{"merge_request", "note_merge_request", "note_issue"} {
		sample, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "testdata", "webhooks", name+".json"))
		require.NoError(t, err)
		sampled = append(sampled, fieldsOf(t, sample)...)
	}
	require.NotEmpty(t, w.server.Deliveries())
	for _, delivery := range w.server.Deliveries() {
		r := delivery.Request(t.Context(), "/")
		event, err := gl.ParseWebhook(gl.HookEventType(r), delivery.Payload)
		require.NoError(t, err)
		assert.Equal(t, "secret", gl.HookEventToken(r))
		assert.Subset(t, sampled, unknownFields(t, delivery.Payload, event), "%T", event)
	}
}

func TestGlab(t *testing.T) {
	program, err := exec.LookPath(cmp.Or(os.Getenv("GLAB"), "glab"))
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("glab is not on PATH, and GLAB does not name it")
	}
	require.NoError(t, err)
	w, home := newWorld(t), t.TempDir()
	host := strings.TrimPrefix(w.server.URL, "http://")
	config := fmt.Sprintf("check_update: false\ntelemetry: false\nhost: %[1]s\nhosts:\n  %[1]s:\n    api_protocol: http\n    api_host: %[1]s\n    token: %s\n", host, w.alice.Token)
	require.NoError(t, os.WriteFile(filepath.Join(home, "config.yml"), []byte(config), 0o600))
	glab := func(args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, append(args, "--repo", w.server.URL+"/"+w.project.Path)...)
		cmd.Dir, cmd.Env = home, []string{
			"HOME=" + home, "PATH=" + os.Getenv("PATH"), "GLAB_CONFIG_DIR=" + home, "GITLAB_HOST=" + host,
			"GLAB_CHECK_UPDATE=false", "GLAB_SEND_TELEMETRY=false", "NO_COLOR=1",
		}
		out, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s\nunknown: %v", out, w.server.Unknown())
		return string(out)
	}
	w.alice.Do("POST", w.project.API+"/issues", object{"title": "A fault"})

	glab("mr", "note", "1", "--message", "From the command line.\n/label ~seen")
	assert.Regexp(t, `(?s)A change.*seen.*From the command line`, glab("mr", "view", "1", "--comments"))
	assert.Contains(t, glab("mr", "list"), "acme/web/shop!1")
	assert.Contains(t, glab("issue", "view", "1"), "A fault")
	glab("mr", "approve", "1", "--sha", w.head)
	assert.Equal(t, true, w.alice.Do("GET", w.mr+"/approvals", nil)["approved"])
	glab("mr", "revoke", "1")
	assert.Equal(t, false, w.alice.Do("GET", w.mr+"/approvals", nil)["approved"])
	glab("mr", "close", "1")
	assert.Equal(t, "closed", w.alice.Do("GET", w.mr, nil)["state"])
	assert.Empty(t, w.server.Unknown())
}
