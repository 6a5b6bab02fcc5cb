package mention_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/mention"
)

func TestAMentionWithoutACommentIsRefused(t *testing.T) {
	r := newRoom(t)
	err := r.answer(t.Context(), mention.Mention{Conversation: r.pr.Conversation, Question: "Why?"}, llmtest.Sequence(llmtest.Text("Because.")))
	require.ErrorIs(t, err, reviewkit.ErrInvalid)
	assert.Empty(t, r.comments())
}

func TestFailEndsOnlyACommentThatHasNoAnswer(t *testing.T) {
	r := newRoom(t)
	tracker, err := mention.NewTracker(r.store, mention.TrackerOptions{})
	require.NoError(t, err)
	unanswered, err := tracker.Start(t.Context(), r.say("", "Why?"))
	require.NoError(t, err)
	answered, err := tracker.Start(t.Context(), r.say("", "How?"))
	require.NoError(t, err)
	_, err = tracker.Tools(answered)[0].Run(t.Context(), `{"body": "Like so."}`)
	require.NoError(t, err)

	over, cancel := context.WithCancel(t.Context())
	cancel()
	for _, tracking := range []mention.Tracking{unanswered, answered} {
		require.NoError(t, tracker.Fail(over, tracking, errors.New("the agent left")))
	}

	said := botSaid(r.comments())
	require.Len(t, said, 2)
	assert.Contains(t, said[0], "the agent left")
	assert.Contains(t, said[1], "Like so.")
	assert.NotContains(t, said[1], "the agent left")
}
