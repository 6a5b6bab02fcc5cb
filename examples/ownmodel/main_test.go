package main

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func TestTheModelKeepsItsContract(t *testing.T) {
	llmtest.TestLLM(t, func(t *testing.T, backend llm.LLM) llm.LLM { return mockAPI(t, backend) })
}

func TestTheModelDrivesAReview(t *testing.T) {
	repo := kittest.NewWorkspace()
	base := repo.Commit("", "Start", map[string]string{"report.py": "mean([])\n"})
	head := repo.Commit(base, "Add mean", map[string]string{"report.py": "mean([])\n", "mean.py": "def mean(xs):\n    return sum(xs) / len(xs)\n"})
	backend := llmtest.New(llmtest.Sequence(
		llmtest.Call("read_file", `{"path": "report.py"}`),
		llmtest.Call("submit_findings", `{"summary": "Adds a mean.", "findings": [{"path": "mean.py", "line": 2,
			"quote": "sum(xs) / len(xs)", "severity": "important", "title": "Divides by zero", "body": "An empty list raises."}]}`),
		llmtest.Call("submit_verdicts", `{"summary": "Adds a mean.", "verdicts": [{"id": 1, "keep": true, "reason": "It fails."}]}`),
	))

	var out strings.Builder
	require.NoError(t, printReview(t.Context(), mockAPI(t, backend), repo, reviewkit.Change{Base: base, Head: head}, &out))
	assert.Equal(t, "mean.py:2: important: Divides by zero\n", out.String())
	assert.Contains(t, llmtest.Prompt(backend.Requests()[1]), "mean([])")
}

func FuzzParseReply(f *testing.F) {
	f.Add(`Reading.<call name="read_file">{"path": "a.go"}</call><call name="search">{`)
	f.Fuzz(func(t *testing.T, text string) {
		calls := parseReply(text).ToolCalls
		assert.Equal(t, calls, parseReply(formatMessage(llm.Message{ToolCalls: calls})).ToolCalls)
	})
}

// mockAPI serves backend in the API's format, and returns the model that calls it.
func mockAPI(t *testing.T, backend llm.LLM) model {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var chat chatRequest
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&chat))
		req, err := requestOf(chat)
		assert.NoError(t, err)
		resp, err := backend.Generate(r.Context(), req)
		if err != nil {
			w.WriteHeader(statusOf(err))
			return
		}
		assert.NoError(t, json.NewEncoder(w).Encode(chatReply{
			Text: formatMessage(resp.Message), Truncated: resp.Stop == llm.StopLength, Refused: resp.Stop == llm.StopRefusal,
			TokensIn: resp.Usage.InputTokens, TokensOut: resp.Usage.OutputTokens,
		}))
	}))
	t.Cleanup(server.Close)
	return model{server.URL}
}

var resultTag = regexp.MustCompile(`<result>(.*?)</result>`)

// requestOf reads a chat as the model is meant to.
func requestOf(chat chatRequest) (req llm.Request, err error) {
	system, tools, hasTools := strings.Cut(chat.System, toolsHeading)
	req = llm.Request{System: system, MaxOutputTokens: chat.MaxTokens}
	if hasTools {
		err = json.Unmarshal([]byte(tools), &req.Tools)
	}
	for _, turn := range chat.Turns {
		message := parseReply(resultTag.ReplaceAllString(turn.Text, ""))
		message.Role = turn.Role
		for _, match := range resultTag.FindAllStringSubmatch(turn.Text, -1) {
			var result llm.ToolResult
			err = errors.Join(err, json.Unmarshal([]byte(match[1]), &result))
			message.ToolResults = append(message.ToolResults, result)
		}
		req.Messages = append(req.Messages, message)
	}
	return req, err
}

func statusOf(err error) int {
	for kind, status := range map[error]int{
		reviewkit.ErrInvalid: 400, reviewkit.ErrUnauthorized: 401, reviewkit.ErrForbidden: 403,
		reviewkit.ErrNotFound: 404, llm.ErrContextOverflow: 413, reviewkit.ErrRateLimited: 429,
	} {
		if errors.Is(err, kind) {
			return status
		}
	}
	return http.StatusServiceUnavailable
}
