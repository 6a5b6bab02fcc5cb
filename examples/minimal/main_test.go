package main

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func TestPrintsEachFindingOnItsLine(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	require.NoError(t, exec.CommandContext(t.Context(), "git", "init", dir).Run())
	require.NoError(t, os.WriteFile(filepath.Join(dir, "mean.py"), []byte("def mean(xs):\n    return sum(xs) / len(xs)\n"), 0o600))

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
	require.NoError(t, run(t.Context(), dir, &out))
	assert.Equal(t, "mean.py:2: important: Divides by zero\n", out.String())
}
