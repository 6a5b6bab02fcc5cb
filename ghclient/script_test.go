package ghclient_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/kittest"
)

const (
	canary     = "CANARY-0000"
	someCommit = "0123456789abcdef0123456789abcdef01234567"
)

var (
	epoch  = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	shop7  = reviewkit.Conversation{Repo: "acme/shop", Number: 7}
	appKey = sync.OnceValue(func() *rsa.PrivateKey {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		if err != nil {
			panic(err)
		}
		return key
	})
)

func appKeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(appKey())})
}

func newClient(t testing.TB, opts ghclient.Options) *ghclient.Client {
	t.Helper()
	client, err := ghclient.New(opts)
	require.NoError(t, err)
	return client
}

func errorOf[T any](_ T, err error) error { return err }

// A script is a server for exact headers and for broken replies, which the fake
// does not give. It plays its steps in turn, and repeats the last.
type script struct {
	*ghclient.Client
	clock    *kittest.Clock
	requests atomic.Int32
}

func play(t testing.TB, opts ghclient.Options, steps ...http.HandlerFunc) *script {
	t.Helper()
	s := &script{clock: kittest.NewClock(epoch)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		steps[min(int(s.requests.Add(1)), len(steps))-1](w, r)
	}))
	t.Cleanup(server.Close)
	opts.Token, opts.WebURL, opts.Clock = canary, server.URL, s.clock
	if opts.Pacer == nil {
		opts.Pacer = ghclient.NoPacing{}
	}
	s.Client = newClient(t, opts)
	return s
}

func (s *script) count() int { return int(s.requests.Load()) }

func (s *script) post(t testing.TB) error {
	return errorOf(s.Post(t.Context(), reviewkit.PostRequest{Conversation: shop7, Body: "hello"}))
}

func (s *script) readComments(t testing.TB) error {
	return errorOf(s.Comments(t.Context(), reviewkit.ConversationRequest{Conversation: shop7}))
}

func (s *script) resolve(t testing.TB) error {
	return s.Resolve(t.Context(), reviewkit.ResolveRequest{Conversation: shop7, ThreadID: "PRRT_1"})
}

// answer is a step. Its headers are names and values in turn.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func hangUp(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	panic(http.ErrAbortHandler)
}

func stall(_ http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	<-r.Context().Done()
}

var (
	created    = answer(http.StatusCreated, `{"id": 5000000000, "body": "hello"}`)
	noComments = answer(http.StatusOK, `{"data": {"repository": {"issueOrPullRequest": {"__typename": "Issue", "comments": {"nodes": []}}}}}`)
)

// inMemory is a transport that opens no connection.
type inMemory http.HandlerFunc

func (handle inMemory) RoundTrip(req *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	handle(recorder, req)
	return recorder.Result(), nil
}
