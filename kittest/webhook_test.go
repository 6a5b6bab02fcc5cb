package kittest_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
)

func TestWebhooksThatAreDeferredConform(t *testing.T) {
	kittest.TestWebhookReader(t, newWebhooks(func(*reviewkit.Activity) {}))
}

func sign(payload []byte, secret string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(payload)
	return hex.EncodeToString(mac.Sum(nil))
}

func signedRequest(t *testing.T, id, event string, payload []byte, secret string) *http.Request {
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(payload))
	r.Header = http.Header{"Id": {id}, "Event": {event}, "Signature": {sign(payload, secret)}}
	return r
}

// readWebhook reads deliveries whose payload is an activity.
func readWebhook(r *http.Request, secret string) (reviewkit.Delivery, error) {
	payload, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, 1<<20))
	delivery := reviewkit.Delivery{ID: r.Header.Get("Id"), Event: r.Header.Get("Event"), Payload: payload}
	switch {
	case err != nil:
		return delivery, reviewkit.ErrTooLarge
	case secret == "" || r.Header.Get("Signature") != sign(payload, secret):
		return delivery, reviewkit.ErrUnauthorized
	case delivery.Event == "activity" && json.Unmarshal(payload, &delivery.Activity) != nil:
		return delivery, reviewkit.ErrInvalid
	}
	return delivery, nil
}

// An expander is a forge whose webhooks only say that a conversation has some new comment.
type expander struct {
	*kittest.Forge
	change func(*reviewkit.Activity)
}

func (e expander) ExpandActivity(ctx context.Context, deferred reviewkit.Activity) (activities []reviewkit.Activity, err error) {
	add := func(comment reviewkit.Comment, surface reviewkit.Surface, replyTo string) {
		if comment.EditedAt.IsZero() {
			activity := reviewkit.Activity{
				Kind: reviewkit.ActivityCommented, Conversation: deferred.Conversation,
				Actor: comment.Author, Comment: comment, Surface: surface, ReplyTo: replyTo,
			}
			e.change(&activity)
			activities = append(activities, activity)
		}
	}
	req := reviewkit.ConversationRequest{Conversation: deferred.Conversation}
	discussion, err := e.Discussion(ctx, req)
	if err != nil {
		return nil, err
	}
	surface := reviewkit.SurfacePullRequest
	if req.Conversation.Issue {
		surface = reviewkit.SurfaceIssue
	}
	for _, comment := range discussion.Comments {
		add(comment, surface, "")
	}
	for _, thread := range discussion.Threads {
		for _, comment := range thread.Comments {
			add(comment, reviewkit.SurfaceThread, thread.Comments[0].ID)
		}
	}
	reviews, err := e.Reviews(ctx, req)
	for _, review := range reviews {
		add(review.Comment, reviewkit.SurfaceReview, "")
	}
	return activities, err
}

// newWebhooks passes each expanded activity through change.
func newWebhooks(change func(*reviewkit.Activity)) kittest.Webhooks {
	fixture, forge := newFixture(reviewkit.Traits{SeparateNumbers: true})
	fixture.Forge = expander{forge, change}
	// The suite opens pull request 1 and issue 1. Each time, the host sends all that can have happened there.
	pr, issue := reviewkit.Conversation{Repo: fixture.Repo, Number: 1}, reviewkit.Conversation{Repo: fixture.Repo, Number: 1, Issue: true}
	alice := reviewkit.User{Login: fixture.Writer}
	return kittest.Webhooks{
		Read: readWebhook, Request: signedRequest, Fixture: fixture, Secret: "secret",
		Event: "activity", Payload: []byte(`{"kind": "opened", "conversation": {"repo": "acme/shop", "number": 1}}`),
		Deliveries: func(t *testing.T) (requests []*http.Request) {
			for i, activity := range []reviewkit.Activity{
				{Kind: reviewkit.ActivityOpened, Conversation: pr, Actor: alice},
				{Kind: reviewkit.ActivityPushed, Conversation: pr, Actor: alice},
				{Conversation: pr, Deferred: "comments"},
				{Conversation: issue, Deferred: "comments"},
			} {
				payload, err := json.Marshal(activity)
				require.NoError(t, err)
				requests = append(requests, signedRequest(t, strconv.Itoa(i), "activity", payload, "secret"))
			}
			return requests
		},
	}
}
