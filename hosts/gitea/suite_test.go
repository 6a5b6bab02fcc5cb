package gitea_test

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitea"
	"github.com/reviewkit/reviewkit/internal/dev/giteatest"
	"github.com/reviewkit/reviewkit/kittest"
)

// inBrowser replies and resolves as a person does.
type inBrowser struct {
	*gitea.Client
	t       *testing.T
	browser *giteatest.Browser
}

func (b inBrowser) thread(ctx context.Context, pr reviewkit.Conversation, id string) []reviewkit.Comment {
	threads, err := b.Threads(ctx, reviewkit.ConversationRequest{Conversation: pr})
	require.NoError(b.t, err)
	return threads[slices.IndexFunc(threads, func(t reviewkit.Thread) bool { return t.ID == id })].Comments
}

func (b inBrowser) Post(ctx context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	if req.ReplyTo == "" {
		return b.Client.Post(ctx, req)
	}
	b.browser.Reply(b.t, req.Conversation, b.thread(ctx, req.Conversation, req.ReplyTo)[0], req.Body)
	comments := b.thread(ctx, req.Conversation, req.ReplyTo)
	return comments[len(comments)-1], nil
}

func (b inBrowser) Resolve(ctx context.Context, req reviewkit.ResolveRequest) error {
	b.browser.Resolve(b.t, req.Conversation, b.thread(ctx, req.Conversation, req.ThreadID)[0], req.Reopen)
	return nil
}

func fixtureOf(t *testing.T, repo *giteatest.Repo) kittest.Fixture {
	t.Helper()
	limits, _, err := repo.Bot.API.Settings.GetGlobalAPISettings(t.Context())
	require.NoError(t, err)
	return kittest.Fixture{
		Forge: clientOf(t, repo, repo.Bot), Repo: repo.FullName, Branch: giteatest.Branch, PageSize: limits.MaxResponseItems,
		Writer: repo.Writer.Login, Reader: repo.Reader.Login, Outsider: repo.Outsider.Login,
		AsWriter: inBrowser{clientOf(t, repo, repo.Writer), t, repo.Browser(t, repo.Writer)},
		Commit: func(t *testing.T, branch string, write map[string]string, remove ...string) string {
			return repo.Commit(t, branch, write, remove...)
		},
		OpenPullRequest: func(t *testing.T, branch, title, description string) int {
			return repo.OpenPullRequest(t, branch, title, description).Number
		},
		OpenIssue: func(t *testing.T, title, description string) int { return repo.OpenIssue(t, title, description).Number },
	}
}

func TestForge(t *testing.T) {
	t.Parallel()
	kittest.TestForge(t, fixtureOf(t, giteatest.New(t)))
}

func TestFixHost(t *testing.T) {
	t.Parallel()
	kittest.TestFixHost(t, fixtureOf(t, giteatest.New(t)))
}

const issueComment = `{"action": "created", "repository": {"full_name": "acme/shop"}, "sender": {"id": 2, "login": "alice"},
	"issue": {"number": 7}, "comment": {"id": 3, "body": "Hello", "user": {"id": 2, "login": "alice"}}}`

func signedAs(prefix string) func(*testing.T, string, string, []byte, string) *http.Request {
	return func(t *testing.T, id, event string, payload []byte, secret string) *http.Request {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write(payload)
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/webhook", bytes.NewReader(payload))
		r.Header.Set(prefix+"Signature", hex.EncodeToString(mac.Sum(nil)))
		r.Header.Set(prefix+"Event-Type", event)
		r.Header.Set(prefix+"Delivery", id)
		return r
	}
}

func TestWebhookReader(t *testing.T) {
	t.Parallel()
	repo := giteatest.New(t)
	deliveries := repo.Record(t, secret, "json")
	kittest.TestWebhookReader(t, kittest.Webhooks{
		Read: gitea.ReadWebhook, Request: signedAs("X-Gitea-"), Event: "issue_comment", Payload: []byte(issueComment),
		Deliveries: func(*testing.T) []*http.Request { return deliveries() }, Secret: secret, Fixture: fixtureOf(t, repo),
	})
}

func TestWebhookReaderWithForgejosHeaders(t *testing.T) {
	kittest.TestWebhookReader(t, kittest.Webhooks{
		Read: gitea.ReadWebhook, Request: signedAs("X-Forgejo-"), Event: "issue_comment", Payload: []byte(issueComment),
	})
}
