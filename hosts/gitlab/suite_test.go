package gitlab_test

import (
	"encoding/json"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitlab"
	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
	"github.com/reviewkit/reviewkit/kittest"
)

const (
	repo   = "acme/web/shop.io"
	secret = "a-secret"
)

type (
	object = gitlabtest.Object
	tree   = map[string]string
)

// A world is a project in a nested group, in which a bot and a person are Developers.
type world struct {
	*testing.T
	server     *gitlabtest.Server
	project    *gitlabtest.Project
	bot, alice *gitlabtest.User
	client     *gitlab.Client
	clock      *kittest.Clock
	// mr is the merge request that open made, api its route, and head its newest commit.
	mr        reviewkit.Conversation
	api, head string
	delivered int
}

func newWorld(t *testing.T, opts gitlabtest.ProjectOptions) *world {
	server := gitlabtest.Start(t)
	w := &world{
		T: t, server: server, project: server.AddProject(repo, opts), clock: kittest.NewClock(time.Now().Truncate(time.Second)),
		bot: server.AddUser("review-bot", gitlabtest.UserOptions{Bot: true}), alice: server.AddUser("alice", gitlabtest.UserOptions{}),
	}
	server.AddMember(repo, w.bot, gitlabtest.Developer)
	server.AddMember("acme", w.alice, gitlabtest.Developer)
	w.project.Commit(w.alice, gitlabtest.DefaultBranch, tree{"README.md": "A shop.\n"})
	w.project.AddWebhook("", secret)
	w.client = w.clientOf(w.bot)
	t.Cleanup(func() { assert.Empty(t, server.Unknown()) })
	return w
}

// newMergeRequest is a world in which the person has proposed a file of five lines.
func newMergeRequest(t *testing.T, opts gitlabtest.ProjectOptions) *world {
	w := newWorld(t, opts)
	w.push("one\ntwo\nthree\nfour\nfive\n")
	w.mr = reviewkit.Conversation{Repo: repo, Number: w.open("topic", "A change", "Why.")}
	w.api = w.project.API + "/merge_requests/" + strconv.Itoa(w.mr.Number)
	return w
}

func (w *world) clientOf(user *gitlabtest.User) *gitlab.Client {
	client, err := gitlab.New(gitlab.Options{ServerURL: w.server.URL, Token: user.Token, Clock: w.clock, Pacer: hostkit.NewPacer(0, w.clock)})
	require.NoError(w, err)
	return client
}

func (w *world) push(content string) {
	w.head = w.project.Commit(w.alice, "topic", tree{"a.txt": content})
}

func (w *world) iidOf(created object) int {
	iid, err := created["iid"].(json.Number).Int64()
	require.NoError(w, err)
	return int(iid)
}

func (w *world) open(branch, title, description string) int {
	return w.iidOf(w.alice.Do("POST", w.project.API+"/merge_requests",
		object{"source_branch": branch, "target_branch": gitlabtest.DefaultBranch, "title": title, "description": description}))
}

// deliveries returns the webhooks since the last call.
func (w *world) deliveries() (requests []*http.Request) {
	for _, delivery := range w.server.Deliveries()[w.delivered:] {
		requests = append(requests, delivery.Request(w.Context(), "/webhook"))
		w.delivered++
	}
	return requests
}

func (w *world) fixture() kittest.Fixture {
	w.server.AddMember("acme/web", w.server.AddUser("reader", gitlabtest.UserOptions{}), gitlabtest.Reporter)
	w.server.AddUser("outsider", gitlabtest.UserOptions{})
	return kittest.Fixture{
		Forge: w.client, AsWriter: w.clientOf(w.alice), Repo: repo, Branch: gitlabtest.DefaultBranch,
		Writer: w.alice.Login, Reader: "reader", Outsider: "outsider",
		Commit: func(_ *testing.T, branch string, write map[string]string, remove ...string) string {
			return w.project.Commit(w.alice, branch, write, remove...)
		},
		OpenPullRequest: func(_ *testing.T, branch, title, description string) int { return w.open(branch, title, description) },
		OpenIssue: func(_ *testing.T, title, description string) int {
			return w.iidOf(w.alice.Do("POST", w.project.API+"/issues", object{"title": title, "description": description}))
		},
	}
}

func TestForge(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	kittest.TestForge(t, newWorld(t, gitlabtest.ProjectOptions{ResolveOutdated: true, DiffDelay: 3}).fixture())
}

func TestFixHost(t *testing.T) {
	t.Parallel()
	kittest.TestFixHost(t, newWorld(t, gitlabtest.ProjectOptions{DiffDelay: 1}).fixture())
}

func TestWebhookReader(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	opened := w.server.Deliveries()[0]
	kittest.TestWebhookReader(t, kittest.Webhooks{
		Read: gitlab.ReadWebhook, Event: opened.Event, Payload: opened.Payload, SendsSecret: true,
		Request: func(t *testing.T, id, event string, payload []byte, secret string) *http.Request {
			return gitlabtest.Delivery{ID: id, Event: event, Payload: payload, Secret: secret}.Request(t.Context(), "/webhook")
		},
		Deliveries: func(*testing.T) []*http.Request { return w.deliveries() }, Secret: secret, Fixture: w.fixture(),
	})
}
