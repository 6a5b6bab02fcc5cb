package ghclient_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/kittest"
)

func conversationData(fields string) string {
	return `{"data": {"repository": {"issueOrPullRequest": {` + fields + `}}}}`
}

func TestAListIsWholeOrAnError(t *testing.T) {
	for name, test := range map[string]struct {
		body string
		kind error
	}{
		"no conversation": {`{"data": {"repository": null}}`, reviewkit.ErrUnavailable},
		"a cursor that never moves": {
			conversationData(`"comments": {"nodes": [], "pageInfo": {"hasNextPage": true, "endCursor": "x"}}`), reviewkit.ErrUnavailable,
		},
		"a field of the wrong type": {conversationData(`"comments": {"nodes": [{"body": 7}]}`), reviewkit.ErrUnavailable},
		"errors under an escaped name": {
			`{"data": {"repository": {"issueOrPullRequest": {}}}, "\u0065rrors": [{"type": "FORBIDDEN"}]}`, reviewkit.ErrUnavailable,
		},
		"partial data": {
			`{"data": {"repository": {"issueOrPullRequest": {"comments": {"nodes": [null]}}}}, "errors": [{"type": "FORBIDDEN"}]}`,
			reviewkit.ErrForbidden,
		},
	} {
		require.ErrorIs(t, play(t, ghclient.Options{}, answer(200, test.body)).readComments(t), test.kind, name)
		_, err := play(t, ghclient.Options{}, answer(200, test.body)).Discussion(t.Context(), reviewkit.ConversationRequest{Conversation: shop7})
		assert.ErrorIs(t, err, test.kind, name)
	}
}

func TestResolveBelievesOnlyTheThreadsState(t *testing.T) {
	for payload, kind := range map[string]error{
		`{"thread": {"isResolved": false}}`: reviewkit.ErrConflict,
		`{"thread": null}`:                  reviewkit.ErrUnknownOutcome,
		`null`:                              reviewkit.ErrUnknownOutcome,
	} {
		s := play(t, ghclient.Options{}, answer(200, `{"data": {"resolveReviewThread": `+payload+`}}`))
		assert.ErrorIs(t, s.resolve(t), kind, payload)
	}
}

func TestThreadsSurviveWhatGitHubMayLeaveOut(t *testing.T) {
	const comments = `"comments": {"nodes": [{"fullDatabaseId": "5000000001", "author": null, "state": "SUBMITTED"},
		{"fullDatabaseId": "5000000002", "state": "PENDING"}]}`
	s := play(t, ghclient.Options{}, answer(200, conversationData(`"reviewThreads": {"nodes": [
		{"id": "lost commit", "diffSide": "LEFT", "originalLine": 4, "originalStartLine": null,
			"opening": {"nodes": [{"originalCommit": null}]}, `+comments+`},
		{"id": "whole file", "subjectType": "FILE", "diffSide": "RIGHT", "originalLine": 1, `+comments+`},
		{"id": "both sides", "startDiffSide": "LEFT", "diffSide": "RIGHT", "originalStartLine": 2, "originalLine": 9, `+comments+`},
		{"id": "draft", "comments": {"nodes": [{"fullDatabaseId": "3", "state": "PENDING"}]}}]}`)))
	threads, err := s.Threads(t.Context(), reviewkit.ConversationRequest{Conversation: shop7})
	require.NoError(t, err)
	submitted := []reviewkit.Comment{{ID: "inline-5000000001"}}
	assert.Equal(t, []reviewkit.Thread{
		{ID: "lost commit", Side: reviewkit.SideLeft, StartLine: 4, Line: 4, Comments: submitted},
		{ID: "whole file", Side: reviewkit.SideRight, Comments: submitted},
		{ID: "both sides", Side: reviewkit.SideRight, StartLine: 9, Line: 9, Comments: submitted},
	}, threads)
}

func TestTheCacheIsBounded(t *testing.T) {
	var conditional bool
	padding := ""
	transport := inMemory(func(w http.ResponseWriter, r *http.Request) {
		conditional = r.Header.Get("If-None-Match") != ""
		answer(200, `{"permission": "read"}`+padding, "ETag", `"1"`)(w, r)
	})
	s := play(t, ghclient.Options{HTTPClient: &http.Client{Transport: transport}})
	wasCached := func(login string) bool {
		require.NoError(t, errorOf(s.Permission(t.Context(), reviewkit.PermissionRequest{Repo: shop7.Repo, Login: login})))
		return conditional
	}
	assert.Equal(t, []bool{false, true}, []bool{wasCached("first"), wasCached("first")})
	for i := range 256 {
		wasCached(fmt.Sprint("user", i))
	}
	assert.False(t, wasCached("first"))

	padding = strings.Repeat(" ", 128<<10)
	assert.Equal(t, []bool{false, false}, []bool{wasCached("large"), wasCached("large")})
}

func FuzzReply(f *testing.F) {
	f.Add(uint16(0), conversationData(`"reviewThreads": {"nodes": [{"comments": {"nodes": [null]}}, null]}`), "")
	f.Add(uint16(0), `null`, "")
	f.Add(uint16(1), `{"id": 1, "user": null, "check_runs": [null], "labels": [null]}`, "")
	f.Add(uint16(222), `{"message": "x", "errors": ["a", {"code": "abuse"}, 3]}`, "4294967295")
	f.Fuzz(func(t *testing.T, status uint16, body, retryAfter string) {
		transport := inMemory(answer(200+int(status%400), body, "Retry-After", retryAfter))
		client := newClient(t, ghclient.Options{Token: canary, Clock: kittest.NewClock(epoch), HTTPClient: &http.Client{Transport: transport}})
		ctx, req := t.Context(), reviewkit.ConversationRequest{Conversation: shop7}
		for _, err := range []error{
			errorOf(client.Threads(ctx, req)),
			errorOf(client.Discussion(ctx, req)),
			errorOf(client.PullRequest(ctx, req)),
			errorOf(client.Post(ctx, reviewkit.PostRequest{Conversation: shop7, Body: "x"})),
			client.ReportCheck(ctx, reviewkit.CheckReport{Repo: shop7.Repo, Commit: someCommit, Name: "x", State: reviewkit.CheckPassed}),
		} {
			if err != nil {
				var known *reviewkit.Error
				require.ErrorAs(t, err, &known)
				assert.NotContains(t, err.Error(), "\n")
				assert.GreaterOrEqual(t, int64(known.RetryAfter), int64(0))
			}
		}
	})
}
