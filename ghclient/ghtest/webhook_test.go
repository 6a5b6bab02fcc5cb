package ghtest_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

func TestSignatureMatchesGitHubsTestVector(t *testing.T) {
	r := must(ghtest.Delivery{Payload: []byte("Hello, World!")}.Request(t.Context(), ghtest.Webhook{Secret: "It's a Secret to Everybody"}))
	assert.Equal(t, "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17", r.Header.Get("X-Hub-Signature-256"))
}

func TestEventsAreRecordedWithoutAReceiver(t *testing.T) {
	w := newWorld(t)
	skip := len(w.Deliveries())
	w.commit("feature", files{"new.txt": "new\n"})
	comment := must(w.pull.Comment("bob", "Hi."))
	require.NoError(t, w.pull.DeleteComment(comment.ID))
	thread := w.thread("bob", ghtest.NewThread{})
	require.NoError(t, w.pull.Resolve("alice", thread.ID))
	require.NoError(t, w.pull.Edit("alice", "New title", "New text."))
	w.pull.Close("alice")

	var events []string
	for _, d := range w.Deliveries()[skip:] {
		events = append(events, strings.TrimSpace(d.Event+" "+d.Action))
	}
	assert.Equal(t, []string{
		"push", "pull_request synchronize", "issue_comment created", "issue_comment deleted",
		"pull_request_review submitted", "pull_request_review_comment created", "pull_request_review_thread resolved",
		"pull_request edited", "pull_request closed",
	}, events)
	w.has(response{body: string(w.LastDelivery("issue_comment").Payload)}, "issue.pull_request.url", w.URL+"/api/v3/repos/acme/shop/pulls/1")
}

func TestFailedDeliveryIsSentAgainOnlyOnRequest(t *testing.T) {
	w := newWorld(t)
	ids := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		assert.Contains(t, r.FormValue("payload"), `"body":"Hi."`)
		assert.Len(t, w.pull.Comments(), 1, "a receiver may call back")
		if ids <- r.Header.Get("X-GitHub-Delivery"); len(ids) == 1 {
			reply.WriteHeader(http.StatusServiceUnavailable)
		}
	}))
	defer receiver.Close()
	require.NoError(t, w.SetWebhook(ghtest.Webhook{URL: receiver.URL, Secret: "secret", Form: true}))
	must(w.pull.Comment("bob", "Hi."))
	require.NoError(t, w.WaitForDeliveries(t.Context()))

	list := w.expect(200, w.goodJWT(), "GET /app/hook/deliveries?per_page=1", "")
	w.has(list, "#", "1", "0.status_code", "503")
	assert.Contains(t, list.header.Get("Link"), "cursor=")
	self := "/app/hook/deliveries/" + list.at("0.id")
	w.has(w.expect(200, w.goodJWT(), "GET "+self, ""), "request.payload.action", "created")
	w.expect(202, w.goodJWT(), "POST "+self+"/attempts", "")
	require.NoError(t, w.WaitForDeliveries(t.Context()))

	last := w.LastDelivery("issue_comment")
	require.Len(t, ids, 2)
	assert.Equal(t, []string{last.ID, last.ID}, []string{<-ids, <-ids})
	assert.True(t, last.Redelivery)
	assert.Equal(t, http.StatusOK, last.Status)
}
