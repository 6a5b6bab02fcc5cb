package bot_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func TestFailDoesNotAnswerAReplyAgain(t *testing.T) {
	s := reviewedStage(t)
	s.push(map[string]string{"a.go": guard + risky})
	s.model = llmtest.New(func(context.Context, llm.Request) (llm.Response, error) {
		return llm.Response{}, reviewkit.ErrUnauthorized
	})
	result, err := s.bot().Handle(t.Context(), s.post("alice", s.threads()[0].Comments[0].ID, "fixed"))
	require.ErrorIs(t, err, reviewkit.ErrUnauthorized)
	require.NoError(t, s.bot().Fail(t.Context(), result.Job, err))

	replies := botSaid(s.threads()[0].Comments[1:])
	require.Len(t, replies, 1)
	assert.Contains(t, replies[0], "I could not check this")
}

func TestFailAnswersOnlyTheReplyThatHasNoAnswer(t *testing.T) {
	s := reviewedStage(t)
	done := s.reply("alice", "fixed").Job
	waiting, err := s.bot().Accept(t.Context(), s.post("alice", s.threads()[0].Comments[0].ID, "won't fix"))
	require.NoError(t, err)
	require.NoError(t, s.bot().Fail(t.Context(), done, context.Canceled))
	require.Len(t, botSaid(s.threads()[0].Comments[1:]), 1)
	require.NoError(t, s.bot().Fail(t.Context(), waiting, context.Canceled))

	replies := botSaid(s.threads()[0].Comments[1:])
	require.Len(t, replies, 2)
	assert.Contains(t, replies[1], "cancelled")
}
