package httpapi_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/httpapi"
)

const reviewRequest = `{"repo":"acme/shop","itemNumber":7,"taskType":"review"}`

func TestStartsLinksAndCancelsTasks(t *testing.T) {
	f := serve(t)
	got := f.call("POST /api/tasks", reviewRequest)
	require.Equal(t, http.StatusAccepted, got.status)
	assert.Equal(t, "tasks/t1", got.header.Get("Location"))
	f.complete("t1", bot.Result{Markdown: "Done"})
	assert.Contains(t, string(decode[bot.Task](t, f.call("GET /api/tasks/t1", "").body).Result), `"markdown":"Done"`)

	request := `{"repoId":1,"itemNumber":7,"taskType":"resolve","params":{"reviewTaskId":"t1"}}`
	require.NoError(t, matchesSchema(t, "TaskRequest", request))
	task := decode[bot.Task](t, f.call("POST /api/tasks", request).body)
	assert.Equal(t, []any{bot.JobResolve, "acme/shop", 7, "t1"}, []any{task.Kind, task.Repo, task.Number, task.ParentID})

	assert.Equal(t, bot.TaskCancelled, decode[bot.Task](t, f.call("POST /api/tasks/t2/cancel", "").body).Status)
	assert.Equal(t, http.StatusConflict, f.call("POST /api/tasks/t1/cancel", "").status)
	for _, line := range []string{"GET /api/tasks/x", "GET /api/tasks/%00", "GET /api/tasks/x/events", "GET /api/tasks/x/report", "POST /api/tasks/x/cancel"} {
		assert.Equal(t, http.StatusNotFound, f.call(line, "").status, line)
	}
}

func TestAResolveIsPinnedToTheHeadOfItsRequest(t *testing.T) {
	const resolve = `{"repo":"acme/shop","itemNumber":7,"taskType":"resolve"`
	named := resolve + `,"params":{"head":"` + strings.Repeat("A", 40) + `"}}`
	require.NoError(t, matchesSchema(t, "TaskRequest", named))
	queue, opts := newQueue(), options()
	post := func(body string) int {
		handler, err := httpapi.New(queue, opts)
		require.NoError(t, err)
		req, got := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/api/tasks", strings.NewReader(body)), httptest.NewRecorder()
		req.Header.Set("Authorization", "Bearer "+token)
		handler.ServeHTTP(got, req)
		return got.Code
	}
	assert.Equal(t, http.StatusAccepted, post(resolve+"}"))
	assert.Equal(t, http.StatusAccepted, post(named))
	opts.FindPullRequest = func(context.Context, reviewkit.ConversationRequest) (reviewkit.PullRequest, error) {
		return reviewkit.PullRequest{}, reviewkit.ErrUnavailable
	}
	assert.Equal(t, http.StatusServiceUnavailable, post(resolve+"}"))
	opts.FindPullRequest = nil
	assert.Equal(t, http.StatusAccepted, post(resolve+"}"))

	assert.Equal(t, []string{head, strings.Repeat("a", 40), ""}, queue.heads)
}

func TestABadBodyNamesItsField(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	f := serve(t)
	const resolve = `{"repoId":1,"itemNumber":7,"taskType":"resolve",`
	for body, field := range map[string]string{
		``: "", `[]`: "", `{"repo":`: "", reviewRequest + `{}`: "",
		`null`:                                   "repo",
		`{"repo":"shop"}`:                        "repo",
		`{"repo":"acme/.."}`:                     "repo",
		`{"repo":1}`:                             "repo",
		`{"repoId":"1"}`:                         "repoId",
		`{"repoId":-1}`:                          "repoId",
		`{"repoId":1,"repo":"acme/shop"}`:        "repoId",
		`{"repoId":1}`:                           "itemNumber",
		`{"repoId":1,"itemNumber":1.5}`:          "itemNumber",
		`{"repoId":1,"itemNumber":9999999999}`:   "itemNumber",
		`{"repoId":1,"itemNumber":7}`:            "taskType",
		resolve + `"taskType":"question"}`:       "taskType",
		resolve + `"repoId":404}`:                "repoId",
		resolve + `"itemNumber":404}`:            "itemNumber",
		resolve + `"params":{"head":"1111111"}}`: "params.head",
		resolve + `"taskType":"check","params":{"head":"` + head + `"}}`: "params.head",
		resolve + `"colour":1}`:                    "colour",
		resolve + `"params":3}`:                    "params",
		resolve + `"params":{"reviewTaskId":3}}`:   "params.reviewTaskId",
		resolve + `"params":{"reviewTaskId":"x"}}`: "params.reviewTaskId",
	} {
		got := f.call("POST /api/tasks", body)
		assert.Equal(t, http.StatusBadRequest, got.status, body)
		assert.Equal(t, field, decode[refusal](t, got.body).Field, body)
		assert.Contains(t, decode[refusal](t, got.body).Error, field)
	}
	assert.Equal(t, http.StatusRequestEntityTooLarge, f.call("POST /api/tasks", strings.Repeat(" ", 70_000)).status)
	assert.JSONEq(t, `{"tasks":[],"next":""}`, f.call("GET /api/tasks", "").body)
}

func TestStartsNothingInARepositoryThatIsNotAllowed(t *testing.T) {
	f := serve(t)
	for _, repo := range []string{`"repo":"other/shop"`, `"repoId":2`} {
		assert.Equal(t, http.StatusForbidden, f.call("POST /api/tasks", `{`+repo+`,"itemNumber":7,"taskType":"check"}`).status)
	}
	f = serve(t, func(o *httpapi.Options) { o.FindRepo, o.AllowRepo = nil, nil })
	assert.Equal(t, http.StatusAccepted, f.call("POST /api/tasks", `{"repo":"other/.github","itemNumber":7,"taskType":"check"}`).status)
	assert.Equal(t, "repoId", decode[refusal](t, f.call("POST /api/tasks", `{"repoId":1,"itemNumber":7,"taskType":"check"}`).body).Field)
}

func TestTheKindOfAnErrorDecidesTheStatus(t *testing.T) {
	f := serve(t)
	for cause, want := range map[error]int{
		reviewkit.ErrUnavailable:  http.StatusServiceUnavailable,
		reviewkit.ErrConflict:     http.StatusConflict,
		reviewkit.ErrUnauthorized: http.StatusBadGateway,
		errors.New("a secret"):    http.StatusInternalServerError,
	} {
		f.failWith(cause)
		got := f.call("POST /api/tasks", reviewRequest)
		assert.Equal(t, want, got.status, cause)
		assert.NotContains(t, got.body, "a secret")
	}
	f.failWith(&reviewkit.Error{Kind: reviewkit.ErrRateLimited, RetryAfter: 1500 * time.Millisecond})
	assert.Equal(t, "2", f.call("POST /api/tasks", reviewRequest).header.Get("Retry-After"))
}

func TestListsByFilterAndPage(t *testing.T) {
	f := serve(t)
	f.add(bot.JobReview, "acme/shop", 7)
	f.add(bot.JobQuestion, "acme/shop", 8)
	f.complete(f.add(bot.JobReview, "acme/docs", 7), bot.Result{})
	for query, want := range map[string]string{
		"": "t3 t2 t1 >", "limit=2": "t3 t2 >t2", "after=t2": "t1 >", "repo=acme/shop": "t2 t1 >",
		"itemNumber=7": "t3 t1 >", "taskType=question": "t2 >", "status=completed": "t3 >", "q=shop%238": "t2 >",
	} {
		page := decode[bot.TaskPage](t, f.call("GET /api/tasks?"+query, "").body)
		var ids []string
		for _, task := range page.Tasks {
			ids = append(ids, task.ID)
		}
		assert.Equal(t, want, strings.Join(ids, " ")+" >"+page.Next, query)
	}
	for _, query := range []string{"limit=201", "limit=0", "itemNumber=x", "status=done", "taskType=x", "repo=%00", "after=%ff", "q=" + strings.Repeat("a", 1001)} {
		field, _, _ := strings.Cut(query, "=")
		assert.Equal(t, field, decode[refusal](t, f.call("GET /api/tasks?"+query, "").body).Field)
	}
}

func TestUsageCoversTheDaysAskedFor(t *testing.T) {
	f := serve(t)
	assert.Contains(t, f.call("GET /api/usage", "").body, `"usage":[]`)
	f.locked(func() {
		f.usage = []bot.DailyUsage{{Day: daysAgo(10), Repo: "acme/old"}, {Day: daysAgo(0), Repo: "acme/new"}}
	})
	assert.Contains(t, f.call("GET /api/usage", "").body, "acme/old")
	week := decode[struct {
		Since, Until string
		Usage        []bot.DailyUsage
	}](t, f.call("GET /api/usage?days=7", "").body)
	assert.Len(t, week.Usage, 1)
	since, err := time.Parse(time.DateOnly, week.Since)
	require.NoError(t, err)
	assert.Equal(t, week.Until, since.AddDate(0, 0, 6).Format(time.DateOnly))
	assert.Equal(t, "days", decode[refusal](t, f.call("GET /api/usage?days=1000", "").body).Field)
}

func daysAgo(n int) string { return time.Now().UTC().AddDate(0, 0, -n).Format(time.DateOnly) }

// record calls a handler without a server, which is too slow for fuzzing.
func record(t *testing.T, q *queue, method, path, body string) *httptest.ResponseRecorder {
	t.Helper()
	handler, err := httpapi.New(q, options())
	require.NoError(t, err)
	req, recorder := httptest.NewRequestWithContext(t.Context(), method, path, strings.NewReader(body)), httptest.NewRecorder()
	req.Header.Set("Authorization", "Bearer "+token)
	handler.ServeHTTP(recorder, req)
	return recorder
}

func FuzzCreateTask(f *testing.F) {
	f.Add(reviewRequest)
	f.Add(`{"repoId":1,"itemNumber":7,"taskType":"resolve","params":{"reviewTaskId":"x"}}`)
	f.Fuzz(func(t *testing.T, body string) {
		q := newQueue()
		got := record(t, q, http.MethodPost, "/api/tasks", body)
		require.Less(t, got.Code, http.StatusInternalServerError)
		require.Equal(t, got.Code == http.StatusAccepted, len(q.tasks) == 1)
	})
}
