package main

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/gittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func TestPrintsEachFindingOnItsLine(t *testing.T) {
	repo := gittest.New(t)
	repo.Commit("Start")
	repo.Write("mean.py", "def mean(xs):\n    return sum(xs) / len(xs)\n")

	server := llmtest.NewServer(llmtest.New(func(_ context.Context, req llm.Request) (llm.Response, error) {
		if llmtest.Offers(req, "submit_verdicts") {
			return llmtest.Call("submit_verdicts", `{"summary": "Adds a mean.", "verdicts": [{"id": 1, "keep": true, "reason": "It fails."}]}`), nil
		}
		return llmtest.Call("submit_findings", `{"summary": "Adds a mean.", "findings": [{"path": "mean.py", "line": 1,
			"quote": "sum(xs) / len(xs)", "severity": "important", "title": "Divides by zero", "body": "An empty list raises."}]}`), nil
	}), llmtest.ServerOptions{})
	defer server.Close()
	t.Setenv("REVIEWKIT_MODEL", "openai/test")
	t.Setenv("OPENAI_API_KEY", "dummy-key")
	t.Setenv("OPENAI_BASE_URL", server.URL+"/v1")

	var out strings.Builder
	require.NoError(t, run(t.Context(), repo.Dir, &out))
	assert.Equal(t, "mean.py:2: important: Divides by zero\n", out.String())
}
