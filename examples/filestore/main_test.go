package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func TestTheStoreKeepsItsContract(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	kittest.TestThreadStore(t, func(t *testing.T, _, _ string) (reviewkit.ThreadStore, reviewkit.PullRequest) {
		s := &store{dir: t.TempDir(), user: reviewkit.User{Login: "reviewkit", Bot: true}}
		pr := reviewkit.PullRequest{Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 7}, Change: reviewkit.Change{Head: "abc"}}
		require.NoError(t, s.create(pr.Conversation))
		return s, pr
	})
}

func TestAFindingIsRaisedDiscussedAndClosed(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	git := func(args ...string) {
		common := []string{"-C", dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}
		out, err := exec.CommandContext(t.Context(), "git", append(common, args...)...).CombinedOutput()
		require.NoError(t, err, "%s", out)
	}
	commit := func(code string) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "mean.py"), []byte(code), 0o600))
		git("add", "mean.py")
		git("commit", "--message", "Edit mean.py")
	}
	model := llmtest.New(llmtest.ByAgent(map[string]llm.Response{
		"": llmtest.Call("submit_findings", `{"summary": "Adds a mean.", "findings": [{"path": "mean.py", "line": 2,
			"quote": "sum(xs) / len(xs)", "severity": "important", "title": "Divides by zero", "body": "An empty list raises."}]}`),
		"verifier":   llmtest.Call("submit_verdicts", `{"summary": "Adds a mean.", "verdicts": [{"id": 1, "keep": true, "reason": "It fails."}]}`),
		"resolution": llmtest.Call("submit_results", `{"results": [{"id": 1, "status": "FIXED", "explanation": "Guarded.", "evidence": "if not xs: return 0"}]}`),
		"mention":    llmtest.Text("Return early."),
	}))
	filestore := func(args ...string) string {
		var out strings.Builder
		require.NoError(t, run(t.Context(), model, dir, args, &out))
		return out.String()
	}
	git("init", "--initial-branch", "main")
	commit("")
	git("switch", "--create", "mean")

	commit("def mean(xs):\n    return sum(xs) / len(xs)\n")
	assert.Equal(t, "mean.py:2: new: Divides by zero\n", filestore("review"))
	assert.Equal(t, "mean.py:2: open: Divides by zero\n", filestore("review"))
	assert.Equal(t, "Return early.\n", filestore("ask", "How do I fix it?"))

	commit("def mean(xs):\n    if not xs: return 0\n    return sum(xs) / len(xs)\n")
	assert.Equal(t, "mean.py: FIXED: Divides by zero\n", filestore("check"))
	assert.Empty(t, filestore("check"))
}
