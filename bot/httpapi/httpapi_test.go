package httpapi_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot/httpapi"
)

const opened = `{"kind":"opened","conversation":{"repo":"acme/shop","number":7}}`

func TestNewNamesABadOption(t *testing.T) {
	for want, opts := range map[string]httpapi.Options{
		"ReadWebhook":   {},
		"WebhookSecret": {ReadWebhook: readDelivery},
		"PollInterval":  {ReadWebhook: readDelivery, WebhookSecret: "good", PollInterval: -1},
		"API token":     {ReadWebhook: readDelivery, WebhookSecret: "good", Token: "secret\n"},
	} {
		_, err := httpapi.New(newQueue(), opts)
		require.ErrorIs(t, err, reviewkit.ErrInvalid)
		require.ErrorContains(t, err, want)
	}
	_, err := httpapi.New(nil, options())
	require.ErrorIs(t, err, reviewkit.ErrInvalid)
}

func TestPrivateRoutesNeedTheToken(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	on, off := serve(t), serve(t, func(o *httpapi.Options) { o.Token = "" })
	on.add("review", "acme/shop", 7)
	off.add("review", "acme/shop", 7)
	var public []string
	for pattern, private := range httpapi.Routes() {
		if !private {
			public = append(public, pattern)
			continue
		}
		line := strings.Replace(pattern, "{id}", "t1", 1)
		for _, header := range []string{"", "Bearer", "Bearer " + token + "x", "Basic " + token, token} {
			assert.Equal(t, http.StatusUnauthorized, on.call(line+"?token="+token, "", "Authorization", header).status, line)
		}
		got := off.call(line, "", "Authorization", "Bearer ")
		assert.Equal(t, http.StatusNotFound, got.status, line)
		assert.Contains(t, got.body, "the API is off")
	}
	assert.ElementsMatch(t, []string{"POST /webhook", "GET /healthz", "GET /{$}", "GET /static/{file}"}, public)
	assert.Equal(t, "up 1\n", on.call("GET /metrics", "", "Authorization", "bearer "+token).body)
}

func TestPageIsPublicAndLoadsNothingFromElsewhere(t *testing.T) {
	f := serve(t)
	for _, line := range []string{"GET /", "GET /static/app.js", "GET /static/base.css", "GET /static/icon.svg"} {
		got := f.call(line, "", "Authorization", "")
		assert.Equal(t, http.StatusOK, got.status, line)
		assert.Contains(t, got.header.Get("Content-Security-Policy"), "default-src 'none'")
		assert.NotContains(t, got.header.Get("Content-Security-Policy"), "unsafe")
	}
	assert.Equal(t, http.StatusNotFound, f.call("GET /static/..%2F..%2Fopenapi.json", "").status)
}

func TestHealthFollowsTheDatabaseAndHidesItsError(t *testing.T) {
	f := serve(t)
	assert.Equal(t, http.StatusOK, f.call("GET /healthz", "").status)
	f.failWith(errors.New("db.internal is down"))
	got := f.call("GET /healthz", "")
	assert.Equal(t, http.StatusServiceUnavailable, got.status)
	assert.NotContains(t, got.body, "db.internal")
}

func TestWorksBelowAPrefix(t *testing.T) {
	for _, prefix := range []string{"/bot", "/bot/"} {
		f := serveBehind(t, func(h http.Handler) http.Handler { return http.StripPrefix(prefix, h) })
		assert.Equal(t, http.StatusOK, f.callUnchecked("GET /bot/api/tasks", "").status)
		resp, err := f.server.Client().Do(f.request("GET "+prefix, ""))
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		assert.Equal(t, http.StatusOK, resp.StatusCode)
		assert.Equal(t, "/bot/", resp.Request.URL.Path)
	}
}

func TestWebhookStoresOnlyWhatItAccepts(t *testing.T) {
	f := serve(t, func(o *httpapi.Options) { o.Token = "" })
	for id, c := range map[string]struct {
		signature, body string
		want            int
	}{
		"stored":  {"good", opened, http.StatusAccepted},
		"ping":    {"good", "{}", http.StatusAccepted},
		"forged":  {"bad", opened, http.StatusUnauthorized},
		"huge":    {"good", opened + strings.Repeat(" ", 1000), http.StatusRequestEntityTooLarge},
		"garbled": {"good", "{", http.StatusBadRequest},
	} {
		assert.Equal(t, c.want, f.call("POST /webhook", c.body, "Signature", c.signature, "Delivery", id).status, id)
	}
	f.locked(func() {
		assert.Equal(t, map[string]reviewkit.Activity{"stored": decode[reviewkit.Activity](t, opened)}, f.deliveries)
	})
}

func TestWebhookNeverAcceptsWhatWasNotStored(t *testing.T) {
	q := newQueue()
	handler, err := httpapi.NewWebhook(httpapi.InboxFunc(q.Deliver), options())
	require.NoError(t, err)
	f := &fixture{q, t, httptest.NewServer(handler)}
	defer f.server.Close()
	assert.Equal(t, http.StatusMethodNotAllowed, f.callUnchecked("GET /anywhere", "").status)
	for _, cause := range []error{reviewkit.ErrUnavailable, reviewkit.ErrInvalid, errors.New("disk full")} {
		f.failWith(cause)
		assert.Equal(t, http.StatusServiceUnavailable, f.call("POST /webhook", opened, "Signature", "good").status, cause)
	}
}

func TestABodyThatNeverArrivesIsGivenUp(t *testing.T) {
	f := serve(t, func(o *httpapi.Options) { o.ClientTimeout = 50 * time.Millisecond })
	for _, route := range []string{"/webhook", "/api/tasks"} {
		conn := f.dial("POST "+route, "Signature: good\r\nContent-Length: 100\r\n\r\n{")
		answer, err := io.ReadAll(conn)
		require.NoError(t, err, "the server should have hung up")
		assert.NotContains(t, string(answer), "202 Accepted")
	}
}

// dial starts a request by hand, to be as slow as no HTTP client would be.
func (f *fixture) dial(line, rest string) net.Conn {
	conn, err := new(net.Dialer).DialContext(f.t.Context(), "tcp", f.server.Listener.Addr().String())
	require.NoError(f.t, err)
	f.t.Cleanup(func() { _ = conn.Close() })
	require.NoError(f.t, conn.SetDeadline(time.Now().Add(time.Minute)))
	fmt.Fprintf(conn, "%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n%s", line, token, rest)
	return conn
}
