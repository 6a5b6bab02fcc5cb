package realmodel_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/langchain"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/review"
	"github.com/reviewkit/reviewkit/workspace"
)

func realModel(t *testing.T) llm.LLM {
	t.Helper()
	return modelAt(t, "REVIEWKIT_TEST_BASE_URL")
}

func modelAt(t *testing.T, urlVariable string) llm.LLM {
	t.Helper()
	name, baseURL := os.Getenv("REVIEWKIT_TEST_MODEL"), os.Getenv(urlVariable)
	if name == "" || baseURL == "" {
		t.Skipf("set REVIEWKIT_TEST_MODEL and %s: see internal/dev/README.md", urlVariable)
	}
	// The test server must not be sent a developer's real key.
	noEnv := func(string) string { return "" }
	model, err := langchain.New(name, langchain.Options{BaseURL: baseURL, Getenv: noEnv})
	require.NoError(t, err)
	// A small model can repeat itself until its context is full.
	return &llm.Configured{Model: model, MaxOutputTokens: 48}
}

func ask(question string) llm.Request {
	return llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: question}}, Temperature: new(0.0)}
}

func send(t *testing.T, model llm.LLM, req llm.Request) (llm.Response, error) {
	t.Helper()
	// llama.cpp closes a connection that it offered to keep, so a call may need its retry.
	caller, err := llm.NewCaller(llm.CallerOptions{})
	require.NoError(t, err)
	return caller.Generate(t.Context(), model, req)
}

func generate(t *testing.T, model llm.LLM, req llm.Request) llm.Response {
	t.Helper()
	resp, err := send(t, model, req)
	require.NoError(t, err)
	t.Logf("%+v", resp)
	return resp
}

func TestPlainTurnIsStreamed(t *testing.T) {
	var activity atomic.Int32
	req := ask("Complete the sentence: the capital of France is")
	req.OnActivity = func() { activity.Add(1) }

	resp := generate(t, realModel(t), req)

	assert.Equal(t, llm.RoleAssistant, resp.Message.Role)
	assert.Contains(t, resp.Message.Text, "Paris")
	assert.Equal(t, llm.StopEnd, resp.Stop)
	assert.Greater(t, activity.Load(), int32(2))
}

func TestUsageIsTheServersOwnCount(t *testing.T) {
	model := realModel(t)
	const extraWords, outputTokens = 50, 5
	req := ask("Tell a long story about a cat")
	req.MaxOutputTokens = outputTokens
	first := generate(t, model, req)
	req.Messages[0].Text += strings.Repeat(" cat", extraWords) // one token each
	second := generate(t, model, req)

	assert.Equal(t, llm.StopLength, first.Stop)
	assert.Equal(t, 1, first.Usage.Calls)
	assert.Equal(t, outputTokens, first.Usage.OutputTokens)
	assert.Equal(t, first.Usage.InputTokens+extraWords, second.Usage.InputTokens)
	assert.Positive(t, second.Usage.CachedTokens)
}

func TestToolCallAndItsResultMakeTheRoundTrip(t *testing.T) {
	model := realModel(t)
	req := llm.Request{Temperature: new(0.0), Tools: []llm.Tool{{
		Name:        "weather",
		Description: "Tells the weather in a city.",
		Schema:      json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}},"required":["city"]}`),
	}}}
	say := func(m llm.Message) { req.Messages = append(req.Messages, m) }
	report := func(call llm.ToolCall, weather string) {
		say(llm.Message{Role: llm.RoleUser, ToolResults: []llm.ToolResult{{CallID: call.ID, Name: call.Name, Content: weather}}})
	}
	// A model this small calls a tool only by imitation.
	for _, example := range [][2]string{{"Rome", "sunny"}, {"Oslo", "cold"}, {"Lima", "cloudy"}} {
		city, weather := example[0], example[1]
		call := llm.ToolCall{ID: "call_" + city, Name: "weather", Arguments: fmt.Sprintf(`{"city": %q}`, city)}
		say(llm.Message{Role: llm.RoleUser, Text: "Weather in " + city + "?"})
		say(llm.Message{Role: llm.RoleAssistant, ToolCalls: []llm.ToolCall{call}})
		report(call, weather)
		say(llm.Message{Role: llm.RoleAssistant, Text: "It is " + weather + "."})
	}
	say(llm.Message{Role: llm.RoleUser, Text: "Weather in Paris?"})

	asked := generate(t, model, req).Message
	require.Len(t, asked.ToolCalls, 1)
	call := asked.ToolCalls[0]
	assert.NotEmpty(t, call.ID)
	assert.Equal(t, "weather", call.Name)
	assert.JSONEq(t, `{"city":"Paris"}`, call.Arguments)

	say(asked)
	report(call, "foggy")
	assert.Contains(t, generate(t, model, req).Message.Text, "foggy")
}

func TestOverlongPromptIsAContextOverflow(t *testing.T) {
	_, err := send(t, realModel(t), ask(strings.Repeat("cat ", 50_000)))

	require.ErrorIs(t, err, llm.ErrContextOverflow)
	assert.False(t, reviewkit.IsTransient(err))
	var limits *llm.LimitError
	require.ErrorAs(t, err, &limits)
	assert.Greater(t, limits.InputTokens, 50_000)
	assert.Positive(t, limits.ContextTokens)
	t.Log(err)
}

// reviewEdit reviews the change of one file.
func reviewEdit(ctx context.Context, t *testing.T, model llm.LLM, before, after string) (review.Result, error) {
	t.Helper()
	repo := gittest.New(t)
	repo.Write("stats.go", before)
	base := repo.Commit("Add stats")
	repo.Write("stats.go", after)
	head := repo.Commit("Change stats")
	ws, err := workspace.Open(ctx, repo.Dir, workspace.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, ws.Close()) })
	// The server works on one call at a time.
	engine, err := review.New(model, ws, review.Options{Effort: review.EffortFast, Limits: llm.Limits{MaxConcurrent: 1}})
	require.NoError(t, err)
	return engine.Review(ctx, review.Request{Change: reviewkit.Change{Base: base, Head: head}})
}

func TestADiffPastTheWindowIsDividedAndEveryLineIsRead(t *testing.T) {
	model := modelAt(t, "REVIEWKIT_TEST_SMALL_BASE_URL")
	var lines []string
	for i := range 24 {
		lines = append(lines, fmt.Sprintf("func Mean%d(sum, count int) int { return sum / (count - %d) }", i, i))
	}
	var mu sync.Mutex
	var overflows int
	var read strings.Builder
	ctx := llm.WithObserver(t.Context(), func(_ context.Context, call llm.Call) {
		mu.Lock()
		defer mu.Unlock()
		t.Logf("%+v: %v", call.Response, call.Err)
		if errors.Is(call.Err, llm.ErrContextOverflow) {
			overflows++
		} else if call.Err == nil {
			read.WriteString(llmtest.Prompt(call.Request))
		}
	})

	result, err := reviewEdit(ctx, t, model, "package stats\n", "package stats\n"+strings.Join(lines, "\n"))

	t.Logf("%+v: %v", result, err)
	assert.Positive(t, overflows)
	assert.Empty(t, slices.DeleteFunc(lines, func(line string) bool { return strings.Contains(read.String(), line) }))
	assert.Equal(t, err == nil, result.Status == reviewkit.StatusComplete)
}

func TestNonsenseIsNeverACleanReview(t *testing.T) {
	const code = "package stats\n\nfunc Last(values []int) int {\n\treturn values[%s]\n}\n"
	result, err := reviewEdit(t.Context(), t, realModel(t), fmt.Sprintf(code, "len(values)-1"), fmt.Sprintf(code, "len(values)"))

	t.Logf("%+v", result)
	require.Error(t, err)
	assert.Contains(t, []reviewkit.Status{reviewkit.StatusPartial, reviewkit.StatusFailed}, result.Status)
	assert.False(t, result.Clean())
	assert.NotEmpty(t, result.Problems)
	assert.Equal(t, 1, len(result.Coverage.Reviewed)+len(result.Coverage.Skipped))
	// The review must have failed on what the model wrote, not on the way to it.
	assert.Positive(t, result.Usage.OutputTokens)
	require.NotErrorIs(t, err, llm.ErrContextOverflow)
	assert.False(t, reviewkit.IsTransient(err))
}
