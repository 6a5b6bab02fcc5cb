package llmtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func TestByAgentPrefersAnAgentsOwnReply(t *testing.T) {
	script := llmtest.ByAgent(map[string]llm.Response{"security": llmtest.Text("own"), "": llmtest.Text("shared")})
	for agent, want := range map[string]string{"security": "own", "design": "shared", "": "shared"} {
		reply, err := script(t.Context(), llm.Request{Agent: agent})
		require.NoError(t, err)
		assert.Equal(t, want, reply.Message.Text)
	}
}

func TestByAgentNamesTheAgentThatItCannotAnswer(t *testing.T) {
	for name, replies := range map[string]map[string]llm.Response{
		"no reply":             {"security": llmtest.Text("own")},
		"another agent's tool": {"": llmtest.Call("submit_findings", "{}")},
	} {
		_, err := llmtest.ByAgent(replies)(t.Context(), llm.Request{Agent: "verifier", Tools: []llm.Tool{{Name: "submit_verdicts"}}})
		require.ErrorIs(t, err, reviewkit.ErrInvalid, name)
		assert.ErrorContains(t, err, `"verifier": give it text, or a call to one of ["submit_verdicts"]`, name)
	}
}
