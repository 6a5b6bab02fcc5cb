package llmtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func TestScriptedModelConforms(t *testing.T) {
	llmtest.TestLLM(t, func(_ *testing.T, backend llm.LLM) llm.LLM { return backend })
}

func TestSequenceFailsPastItsEnd(t *testing.T) {
	_, err := llmtest.New(llmtest.Sequence()).Generate(t.Context(), llm.Request{})
	assert.ErrorIs(t, err, reviewkit.ErrInvalid)
}

func TestModelCutsBetweenCharacters(t *testing.T) {
	resp, err := llmtest.New(llmtest.Sequence(llmtest.Text("世界世界"))).Generate(t.Context(), llm.Request{MaxOutputTokens: 2})
	require.NoError(t, err)
	assert.Equal(t, "世界", resp.Message.Text)
}

func TestPromptJoinsAllText(t *testing.T) {
	assert.Equal(t, "system\nresult\ntext", llmtest.Prompt(llm.Request{
		System:   "system",
		Messages: []llm.Message{{Text: "text", ToolResults: []llm.ToolResult{{Content: "result"}}}},
	}))
}
