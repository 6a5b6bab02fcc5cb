package kittest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

// Webhooks is a reader of a host's webhooks, and the means to send it some.
type Webhooks struct {
	// Read is the reader under test.
	Read func(r *http.Request, secret string) (reviewkit.Delivery, error)
	// Request returns a delivery as the host would send it. It signs with any secret,
	// the empty one too.
	Request func(t *testing.T, id, event string, payload []byte, secret string) *http.Request
	// Event and Payload are of a delivery that a bot has a use for.
	Event   string
	Payload []byte
	// SendsSecret is set if the host sends the secret itself, and signs nothing.
	SendsSecret bool

	// Deliveries, if set, returns what the host has sent for Fixture's repository since
	// the last call, under Secret. It need not wait.
	Deliveries func(t *testing.T) []*http.Request
	Secret     string
	Fixture    Fixture
}

// TestWebhookReader checks that a reader takes only the host's own deliveries. With
// [Webhooks.Deliveries], it also acts on the host, and checks the activities that
// follow, expanded if they are deferred, against what the forge reads.
func TestWebhookReader(t *testing.T, w Webhooks) {
	for _, test := range []struct {
		name string
		run  func(webhookTest)
	}{
		{"a redelivery keeps its ID", webhookTest.idIsStable},
		{"only the right secret is taken", webhookTest.needsSecret},
		{"a changed body is refused", webhookTest.refusesChangedBody},
		{"a huge body is refused", webhookTest.refusesHugeBody},
		{"a malformed body is invalid", webhookTest.refusesMalformedBody},
		{"an unknown event has no kind", webhookTest.ignoresUnknownEvent},
		{"each action gives its activity", webhookTest.actionsGiveActivities},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(webhookTest{t, w}) })
	}
}

const (
	rightSecret = "the-right-secret"
	deliveryID  = "6f1c2a9e-0000-4000-8000-000000000001"
)

type webhookTest struct {
	*testing.T
	Webhooks
}

func (t webhookTest) signed(payload []byte, secret string) *http.Request {
	return t.Request(t.T, deliveryID, t.Event, payload, secret)
}

func (t webhookTest) idIsStable() {
	var ids []string
	for _, id := range []string{deliveryID, deliveryID, "6f1c2a9e-0000-4000-8000-000000000002"} {
		delivery, err := t.Read(t.Request(t.T, id, t.Event, t.Payload, rightSecret), rightSecret)
		require.NoError(t, err)
		assert.NotEmpty(t, delivery.Activity.Kind, "Kind")
		assert.NotEmpty(t, delivery.Activity.Conversation.Repo, "Repo")
		assert.Equal(t, t.Event, delivery.Event)
		assert.JSONEq(t, string(t.Payload), string(delivery.Payload))
		ids = append(ids, delivery.ID)
	}
	assert.NotEmpty(t, ids[0])
	assert.Equal(t, ids[0], ids[1])
	assert.NotEqual(t, ids[0], ids[2])
}

func (t webhookTest) needsSecret() {
	// The headers that depend on the secret are the proof of it.
	bare, wrong := t.signed(t.Payload, rightSecret), t.signed(t.Payload, "another-secret")
	for name, values := range wrong.Header {
		if !slices.Equal(values, bare.Header[name]) {
			delete(bare.Header, name)
		}
	}
	for name, r := range map[string]*http.Request{
		"a wrong secret": wrong, "no secret": bare, "an empty secret": t.signed(t.Payload, ""),
		"the start of the secret":             t.signed(t.Payload, rightSecret[:5]),
		"a wrong secret and an unknown event": t.Request(t.T, deliveryID, "no_such_event", []byte("{}"), "another-secret"),
	} {
		_, err := t.Read(r, rightSecret)
		require.ErrorIs(t, err, reviewkit.ErrUnauthorized, name)
		assert.NotContains(t, err.Error(), rightSecret)
	}
	assert.Error(t, errorOf(t.Read(t.signed(t.Payload, ""), "")), "a reader without a secret must take nothing")
}

func (t webhookTest) refusesChangedBody() {
	if t.SendsSecret {
		t.Skip("the host signs nothing")
	}
	r := t.signed(t.Payload, rightSecret)
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(append([]byte(" "), t.Payload...))), -1
	assert.ErrorIs(t, errorOf(t.Read(r, rightSecret)), reviewkit.ErrUnauthorized)
}

func (t webhookTest) refusesHugeBody() {
	// Hosts stop at 25 MB. A sender need not say how long its body is.
	r := t.signed(append(bytes.Repeat([]byte(" "), 33<<20), t.Payload...), rightSecret)
	r.ContentLength = -1
	assert.ErrorIs(t, errorOf(t.Read(r, rightSecret)), reviewkit.ErrTooLarge)
}

func (t webhookTest) refusesMalformedBody() {
	for _, payload := range []string{"", "[]", "not JSON", string(t.Payload[:len(t.Payload)/2])} {
		require.ErrorIs(t, errorOf(t.Read(t.signed([]byte(payload), rightSecret), rightSecret)), reviewkit.ErrInvalid, "%.40q", payload)
	}
	delivery, _ := t.Read(t.signed([]byte("{}"), rightSecret), rightSecret)
	assert.Empty(t, delivery.Activity.Kind, "an empty object says nothing")
}

func (t webhookTest) ignoresUnknownEvent() {
	delivery, err := t.Read(t.Request(t.T, deliveryID, "no_such_event", []byte("{}"), rightSecret), rightSecret)
	require.NoError(t, err)
	assert.Zero(t, delivery.Activity)
}

func (t webhookTest) actionsGiveActivities() {
	if t.Deliveries == nil {
		t.Skip("there is no host to act on")
	}
	t.Deliveries(t.T) // Those of earlier suites are dropped.
	f := newForgeTest(t.T, t.Fixture)
	var seen []reviewkit.Activity
	expect := func(name reviewkit.Conversation, kind reviewkit.ActivityKind, body string) reviewkit.Activity {
		t.Helper()
		i := -1
		require.True(t, await(func() bool {
			seen = append(seen, t.newActivities()...)
			i = slices.IndexFunc(seen, func(a reviewkit.Activity) bool {
				return a.Conversation == name && a.Kind == kind && strings.Contains(a.Comment.Body, body)
			})
			return i >= 0
		}), "%s had no activity %q with the body %q, only %+v", name, kind, body, seen)
		assert.Equal(t, reviewkit.User{Login: f.Writer}, seen[i].Actor, "%s %s", kind, body)
		return seen[i]
	}
	// The comment is looked up in what the bot reads, since that is where the engines use its ID.
	expectComment := func(in storeTest, read []reviewkit.Comment, body, replyTo string, surfaces ...reviewkit.Surface) {
		t.Helper()
		i := slices.Index(bodiesOf(read), body)
		require.GreaterOrEqual(t, i, 0, "the forge does not read %q", body)
		activity := expect(in.pr.Conversation, reviewkit.ActivityCommented, body)
		assert.Equal(t, read[i].ID, activity.Comment.ID, "the ID of %q", body)
		assert.Equal(t, read[i].Author, activity.Comment.Author, "the author of %q", body)
		assert.Equal(t, replyTo, activity.ReplyTo, "ReplyTo of %q", body)
		assert.Contains(t, surfaces, activity.Surface, "the surface of %q", body)
	}

	f.openAdding()
	expect(f.pr.Conversation, reviewkit.ActivityOpened, "")
	writer := f.writer()
	top := writer.post("", "at the top")
	expectComment(f.storeTest, f.comments(), "at the top", "", reviewkit.SurfacePullRequest)
	writer.edit(top.ID, "an edit")

	issue := f.openIssue("A question")
	storeTest{t.T, f.AsWriter, issue.pr}.post("", "on the issue")
	expectComment(issue, issue.comments(), "on the issue", "", reviewkit.SurfaceIssue)

	root := f.startThread().Comments[0].ID
	for _, body := range []string{"first reply", "second reply"} {
		writer.post(root, body)
		expectComment(f.storeTest, f.threadOf("root").Comments, body, root, reviewkit.SurfaceThread)
	}

	review := writer.review(reviewkit.VerdictComment, onLines(5, 5, "one question"), onLines(9, 9, "another question"))
	review.Body = "their review"
	require.NoError(t, errorOf(f.AsWriter.SubmitReview(t.Context(), review)))
	expectComment(f.storeTest, f.topLevel(), review.Body, "", reviewkit.SurfaceReview, reviewkit.SurfacePullRequest)
	for _, inline := range review.Comments {
		comments := f.threadOf(inline.Body).Comments
		expectComment(f.storeTest, comments, inline.Body, comments[0].ID, reviewkit.SurfaceThread)
	}

	f.push(tree{"more.txt": "more\n"})
	if pushed := expect(f.pr.Conversation, reviewkit.ActivityPushed, ""); pushed.PullRequest != nil {
		assert.Equal(t, f.pr.Change.Head, pushed.PullRequest.Change.Head)
	}
	for _, activity := range seen {
		assert.NotEqual(t, "an edit", activity.Comment.Body, "an edit is no new comment")
	}
}

// newActivities reads and expands the deliveries since the last call.
func (t webhookTest) newActivities() []reviewkit.Activity {
	t.Helper()
	var activities []reviewkit.Activity
	for _, r := range t.Deliveries(t.T) {
		delivery, err := t.Read(r, t.Secret)
		require.NoError(t, err)
		// A queue keeps an activity as JSON.
		stored, err := json.Marshal(delivery.Activity)
		require.NoError(t, err)
		var activity reviewkit.Activity
		require.NoError(t, json.Unmarshal(stored, &activity))
		if activity.Deferred == "" {
			activities = append(activities, activity)
			continue
		}
		expander, ok := reviewkit.As[reviewkit.ActivityExpander](t.Fixture.Forge)
		require.True(t, ok, "an activity is deferred, but the forge is not an ActivityExpander")
		expanded, err := expander.ExpandActivity(t.Context(), activity)
		require.NoError(t, err)
		again, err := expander.ExpandActivity(t.Context(), activity)
		require.NoError(t, err)
		require.Len(t, again, len(expanded))
		for i, each := range expanded {
			assert.Empty(t, each.Deferred, "an expanded activity is not deferred")
			assert.Equal(t, each.Comment.ID, again[i].Comment.ID, "expanding again gives the same comments")
		}
		activities = append(activities, expanded...)
	}
	return activities
}
