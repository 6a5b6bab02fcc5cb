package ghclient_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/kittest"
)

const (
	secondaryLimit = `{"message": "You have exceeded a secondary rate limit."}`
	primaryLimit   = `{"message": "API rate limit exceeded"}`
	notAccessible  = `{"message": "Resource not accessible by integration"}`
)

func quota(remaining string, resetIn time.Duration) []string {
	return []string{"X-RateLimit-Remaining", remaining, "X-RateLimit-Reset", strconv.FormatInt(epoch.Add(resetIn).Unix(), 10)}
}

func TestRateLimitsAreWaitedOutAsTheHeadersSay(t *testing.T) {
	for name, test := range map[string]struct {
		refusal http.HandlerFunc
		want    time.Duration
	}{
		"403 with Retry-After":  {answer(403, secondaryLimit, "Retry-After", "17"), 17 * time.Second},
		"429 with Retry-After":  {answer(429, "", "Retry-After", "17"), 17 * time.Second},
		"Retry-After as a date": {answer(429, "", "Retry-After", epoch.Add(9*time.Second).Format(http.TimeFormat)), 9 * time.Second},
		"Retry-After first":     {answer(403, primaryLimit, append(quota("0", time.Hour), "Retry-After", "5")...), 5 * time.Second},
		"403 with no quota":     {answer(403, primaryLimit, quota("0", time.Hour)...), time.Hour + time.Second},
		"429 with no quota":     {answer(429, primaryLimit, quota("0", time.Minute)...), time.Minute + time.Second},
		"403 with quota left":   {answer(403, secondaryLimit, quota("99", time.Hour)...), time.Minute},
		"a reset in the past":   {answer(403, primaryLimit, quota("0", -time.Hour)...), time.Minute},
		"an unreadable wait":    {answer(429, "", "Retry-After", "-3"), time.Minute},
		"422 abuse":             {answer(422, `{"message": "Validation Failed", "errors": [{"code": "abuse"}]}`), time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(t, ghclient.Options{}, test.refusal, func(w http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				assert.JSONEq(t, `{"body": "hello"}`, string(body))
				created(w, r)
			})
			require.NoError(t, s.post(t))
			assert.Equal(t, []time.Duration{test.want}, s.clock.Sleeps())
			assert.Equal(t, 2, s.count())
		})
	}
}

func TestGraphQLRateLimitsAreWaitedOut(t *testing.T) {
	s := play(t, ghclient.Options{},
		answer(200, `{"errors": [{"type": "RATE_LIMITED", "message": "Slow down"}]}`, quota("0", 10*time.Second)...),
		answer(200, `{"errors": [{"type": "RATE_LIMIT", "message": "Slow down"}]}`, "Retry-After", "3"),
		answer(200, `{"errors": [{"message": "You have exceeded a secondary rate limit"}]}`, "Retry-After", "4"),
		noComments)
	require.NoError(t, s.readComments(t))
	assert.Equal(t, []time.Duration{11 * time.Second, 3 * time.Second, 4 * time.Second}, s.clock.Sleeps())
}

func TestWaitsGrowAndEnd(t *testing.T) {
	s := play(t, ghclient.Options{}, answer(403, secondaryLimit))
	err := s.post(t)
	require.ErrorIs(t, err, reviewkit.ErrRateLimited)
	assert.Equal(t, []time.Duration{time.Minute, 2 * time.Minute, 4 * time.Minute, 8 * time.Minute}, s.clock.Sleeps())
	assert.Equal(t, 16*time.Minute, reviewkit.RetryAfter(err))
	assert.ErrorContains(t, err, "try again in 16m0s")
}

func TestAWaitPastMaxWaitIsLeftToTheCaller(t *testing.T) {
	for maxWait, wantRequests := range map[time.Duration]int{-1: 1, 59 * time.Second: 1, 150 * time.Second: 3} {
		s := play(t, ghclient.Options{MaxWait: maxWait}, answer(429, "", "Retry-After", "60"))
		err := s.post(t)
		require.ErrorIs(t, err, reviewkit.ErrRateLimited)
		assert.Equal(t, time.Minute, reviewkit.RetryAfter(err))
		assert.Equal(t, wantRequests, s.count(), maxWait)
	}
}

func TestTheQuotasLastRequestDoesNotBlockTheNext(t *testing.T) {
	s := play(t, ghclient.Options{}, answer(201, `{"id": 1}`, quota("0", time.Hour)...), created)
	require.NoError(t, s.post(t))
	require.NoError(t, s.post(t))
}

func TestOrdinaryRefusalsAreNeverRetried(t *testing.T) {
	for name, test := range map[string]struct {
		refusal http.HandlerFunc
		kind    error
		says    string
	}{
		"no permission":   {answer(403, notAccessible), reviewkit.ErrForbidden, "Pull requests: write"},
		"last of a quota": {answer(403, notAccessible, quota("0", time.Hour)...), reviewkit.ErrForbidden, "Pull requests: write"},
		"a proxy's 403":   {answer(403, "<html>"), reviewkit.ErrForbidden, "403"},
		"locked":          {answer(403, `{"message": "Issue is locked"}`), reviewkit.ErrForbidden, "locked"},
		"a bad token":     {answer(401, `{"message": "Bad credentials"}`), reviewkit.ErrUnauthorized, "set GITHUB_TOKEN"},
		"missing":         {answer(404, `{"message": "Not Found"}`), reviewkit.ErrNotFound, "access to acme/shop"},
		"deleted":         {answer(410, `{"message": "This issue was deleted"}`), reviewkit.ErrNotFound, "deleted"},
		"too long":        {answer(422, `{"errors": [{"message": "Body is too long"}]}`), reviewkit.ErrTooLarge, "shorten"},
		"a blank field":   {answer(422, `{"errors": [{"field": "body", "code": "missing"}]}`), reviewkit.ErrInvalid, "body missing"},
		"a draft":         {answer(422, `{"errors": ["User can only have one pending review"]}`), reviewkit.ErrConflict, "discard"},
		"Actions":         {answer(422, `{"errors": ["GitHub Actions is not permitted to approve"]}`), reviewkit.ErrForbidden, "settings"},
	} {
		t.Run(name, func(t *testing.T) {
			s := play(t, ghclient.Options{}, test.refusal)
			err := s.post(t)
			require.ErrorIs(t, err, test.kind)
			require.ErrorContains(t, err, test.says)
			assert.Equal(t, 1, s.count())
			assert.Empty(t, s.clock.Sleeps())
		})
	}
}

var breakdowns = map[string]http.HandlerFunc{
	"502":           answer(502, "<html>Bad Gateway</html>"),
	"a hang-up":     hangUp,
	"a cut reply":   answer(200, `{"id": 1`, "Content-Length", "100"),
	"not JSON":      answer(200, "<html>Sign in</html>"),
	"an empty body": answer(200, ""),
}

func TestReadsAreRetriedThroughAnOutage(t *testing.T) {
	for name, breakdown := range breakdowns {
		t.Run(name, func(t *testing.T) {
			require.NoError(t, play(t, ghclient.Options{}, breakdown, noComments).readComments(t))

			s := play(t, ghclient.Options{}, breakdown)
			require.ErrorIs(t, s.readComments(t), reviewkit.ErrUnavailable)
			assert.Equal(t, []time.Duration{time.Second, 2 * time.Second, 4 * time.Second}, s.clock.Sleeps())
		})
	}
}

func TestAWriteThatMayHaveLandedIsNeverResent(t *testing.T) {
	for name, breakdown := range breakdowns {
		for _, write := range []func(*script, testing.TB) error{(*script).post, (*script).resolve} {
			// The first request leaves an idle connection, on which net/http would replay.
			s := play(t, ghclient.Options{}, noComments, breakdown, created)
			require.NoError(t, s.readComments(t))
			require.ErrorIs(t, write(s, t), reviewkit.ErrUnknownOutcome, name)
			assert.Equal(t, 2, s.count(), name)
		}
	}
}

func TestNetHTTPCannotReplayAWrite(t *testing.T) {
	transport := inMemory(func(w http.ResponseWriter, r *http.Request) {
		assert.Nil(t, r.GetBody)
		assert.Positive(t, r.ContentLength)
		created(w, r)
	})
	require.NoError(t, play(t, ghclient.Options{HTTPClient: &http.Client{Transport: transport}}).post(t))
}

func TestAFailureInsideGraphQLCountsAsAnOutage(t *testing.T) {
	broken := answer(200, `{"data": null, "errors": [{"message": "Something went wrong while executing your query."}]}`)
	require.NoError(t, play(t, ghclient.Options{}, broken, noComments).readComments(t))

	s := play(t, ghclient.Options{}, broken)
	require.ErrorIs(t, s.resolve(t), reviewkit.ErrUnknownOutcome)
	assert.Equal(t, 1, s.count())
}

func TestAWriteThatFoundNoServerIsKnownNotToHaveLanded(t *testing.T) {
	server := httptest.NewServer(created)
	server.Close()
	client := newClient(t, ghclient.Options{Token: canary, WebURL: server.URL, Clock: kittest.NewClock(epoch)})
	_, err := client.Post(t.Context(), reviewkit.PostRequest{Conversation: shop7, Body: "hello"})
	require.ErrorIs(t, err, reviewkit.ErrUnavailable)
	assert.NotErrorIs(t, err, reviewkit.ErrUnknownOutcome)
}

func TestEveryRequestHasATimeout(t *testing.T) {
	s := play(t, ghclient.Options{Timeout: 20 * time.Millisecond}, stall)
	require.ErrorIs(t, s.readComments(t), reviewkit.ErrUnavailable)
	err := s.post(t)
	require.ErrorIs(t, err, reviewkit.ErrUnknownOutcome)
	assert.ErrorContains(t, err, "within 20ms")
}

func TestAWriteCancelledInFlightHasAnUnknownOutcome(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	s := play(t, ghclient.Options{}, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		stall(w, r)
	})
	_, err := s.Post(ctx, reviewkit.PostRequest{Conversation: shop7, Body: "hello"})
	require.ErrorIs(t, err, reviewkit.ErrUnknownOutcome)
	assert.ErrorIs(t, err, context.Canceled)
}

func TestARenamedRepositoryIsFollowed(t *testing.T) {
	const moved = "/api/v3/repositories/1/issues/7/comments"
	s := play(t, ghclient.Options{}, answer(307, "", "Location", moved), func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		assert.Equal(t, "POST "+moved, r.Method+" "+r.URL.Path)
		assert.Equal(t, "Bearer "+canary, r.Header.Get("Authorization"))
		assert.JSONEq(t, `{"body": "hello"}`, string(body))
		created(w, r)
	})
	require.NoError(t, s.post(t))
}

func TestUnsafeRedirectsAreNotFollowed(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("a request followed a redirect to another server")
	}))
	defer elsewhere.Close()
	for name, test := range map[string]struct {
		redirect http.HandlerFunc
		requests int
	}{
		"to another server":      {answer(307, "", "Location", elsewhere.URL), 1},
		"that makes a GET of it": {answer(301, "", "Location", "/moved"), 1},
		"in a loop":              {answer(307, "", "Location", "/again"), 4},
	} {
		s := play(t, ghclient.Options{}, test.redirect)
		require.ErrorIs(t, s.post(t), reviewkit.ErrInvalid, name)
		assert.Equal(t, test.requests, s.count(), name)
	}
}

func TestTheTokenIsInNoErrorAndNoLog(t *testing.T) {
	var log bytes.Buffer
	logger := slog.New(slog.NewTextHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	for _, status := range []int{200, 401, 403, 422, 429, 500} {
		echo := answer(status, `{"errors": [{"message": "got\n\u001b[31mBearer `+canary+`"}]}`)
		err := play(t, ghclient.Options{Logger: logger}, echo).readComments(t)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), canary)
		assert.NotContains(t, err.Error(), "\n")
		assert.NotContains(t, err.Error(), "\x1b")
	}
	assert.Contains(t, log.String(), "waiting")
	assert.NotContains(t, log.String(), canary)
}

type pacerFunc func(installation int64) error

func (f pacerFunc) Wait(_ context.Context, installation int64) error { return f(installation) }

func TestAPacersErrorStopsTheWrite(t *testing.T) {
	stop := errors.New("no turn")
	s := play(t, ghclient.Options{Pacer: pacerFunc(func(int64) error { return stop })}, noComments)
	require.ErrorIs(t, s.post(t), stop)
	assert.Zero(t, s.count())
	assert.NoError(t, s.readComments(t))
}
