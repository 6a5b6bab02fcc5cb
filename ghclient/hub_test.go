package ghclient_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/dev/ghspec"
	"github.com/reviewkit/reviewkit/kittest"
)

const (
	notes = "notes.txt"
	// asApp, in place of a token, makes a client sign in with the App's key.
	asApp = ""
)

var theBot = reviewkit.User{Login: "reviewkit[bot]", Bot: true}

// A hub is the fake GitHub, held to GitHub's own descriptions, with alice's
// pull request on acme/shop.
type hub struct {
	*ghtest.Server
	t      *testing.T
	clock  *kittest.Clock
	repo   *ghtest.Repo
	pull   *ghtest.Pull
	here   reviewkit.Conversation
	change reviewkit.Change
}

func newHub(t *testing.T) *hub {
	t.Helper()
	h := &hub{t: t, clock: kittest.NewClock(epoch)}
	var err error
	h.Server, err = ghtest.NewServer(ghtest.Options{
		Clock:      h.clock,
		Middleware: func(next http.Handler) http.Handler { return ghspec.Handler(t, next) },
	})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, h.Close()) })
	require.NoError(t, h.AddUser("alice", ghtest.Write))
	h.repo, err = h.AddRepo("acme/shop", "")
	require.NoError(t, err)
	h.change.Base, err = h.repo.Commit(ghtest.Commit{Author: "alice", Files: map[string]string{"old.txt": "one\ntwo\n"}})
	require.NoError(t, err)
	h.change.Head, err = h.repo.Commit(ghtest.Commit{
		Author: "alice", Branch: "topic", Files: map[string]string{notes: numberedLines(150), "old.txt": "one\n"},
	})
	require.NoError(t, err)
	h.pull, err = h.repo.OpenPull(ghtest.NewPull{Author: "alice", Head: "topic", Title: "Add notes", Body: "Why."})
	require.NoError(t, err)
	h.here = reviewkit.Conversation{Repo: h.repo.FullName, Number: h.pull.Number}
	return h
}

func numberedLines(n int) string {
	var content strings.Builder
	for line := range n {
		fmt.Fprintln(&content, "line", line+1)
	}
	return content.String()
}

// client returns a client that does not pace its writes.
func (h *hub) client(token string) *ghclient.Client {
	return h.pacedClient(token, ghclient.NoPacing{})
}

func (h *hub) pacedClient(token string, pacer ghclient.Pacer) *ghclient.Client {
	h.t.Helper()
	opts, err := ghclient.OptionsFromEnv(h.Getenv(token))
	require.NoError(h.t, err)
	opts.Clock, opts.Pacer = h.clock, pacer
	return newClient(h.t, opts)
}

func (h *hub) request() reviewkit.ConversationRequest {
	return reviewkit.ConversationRequest{Conversation: h.here}
}

func (h *hub) post(client *ghclient.Client) error {
	return errorOf(client.Post(h.t.Context(), reviewkit.PostRequest{Conversation: h.here, Body: "hello"}))
}

func (h *hub) submit(client *ghclient.Client, verdict reviewkit.Verdict, comments ...reviewkit.InlineComment) error {
	return errorOf(client.SubmitReview(h.t.Context(), reviewkit.SubmitReviewRequest{
		Conversation: h.here, Commit: h.change.Head, Verdict: verdict, Body: "A review.", Comments: comments,
	}))
}

func onLine(line int) reviewkit.InlineComment {
	return reviewkit.InlineComment{Path: notes, Side: reviewkit.SideRight, StartLine: line, Line: line, Body: "A finding."}
}

func (h *hub) threads(client *ghclient.Client) []reviewkit.Thread {
	h.t.Helper()
	threads, err := client.Threads(h.t.Context(), h.request())
	require.NoError(h.t, err)
	return threads
}

func (h *hub) check(state reviewkit.CheckState) reviewkit.CheckReport {
	return reviewkit.CheckReport{Repo: h.here.Repo, Commit: h.change.Head, Name: "review & more?#", State: state, Title: "Title", Summary: "Summary"}
}

// count returns how many requests so far had a path with this ending.
func (h *hub) count(pathSuffix string) int {
	n := 0
	for _, req := range h.Requests() {
		if strings.HasSuffix(req.Path, pathSuffix) {
			n++
		}
	}
	return n
}

// skipIfShort marks a test that runs many git commands or moves much data.
func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow")
	}
}
