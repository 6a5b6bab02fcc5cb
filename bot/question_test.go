package bot_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

func TestAPlainQuestionToTheBotDoesNotKeepAFixedThreadOpen(t *testing.T) {
	for name, tc := range map[string]struct {
		replies []string
		closes  bool
	}{
		"question":                         {[]string{"@reviewkit who else calls cart.Total?"}, true},
		"question to a person":             {[]string{"@bob who else calls this?"}, false},
		"doubt":                            {[]string{"@reviewkit isn't the guard in the wrong place?"}, false},
		"statement":                        {[]string{"@reviewkit the guard belongs in the caller"}, false},
		"statement and question":           {[]string{"@reviewkit the guard belongs in the caller. Which is it?"}, false},
		"objection and, later, a question": {[]string{"Keep this open.", "@reviewkit who else calls this?"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t, "")
			s.handle(s.event(reviewkit.ActivityOpened))
			thread := func() reviewkit.Thread {
				threads, err := s.forge.Threads(t.Context(), reviewkit.ConversationRequest{Conversation: s.pr.Conversation})
				require.NoError(t, err)
				return threads[0]
			}
			for _, reply := range tc.replies {
				s.handle(s.post("alice", thread().Comments[0].ID, reply))
			}
			s.push(map[string]string{"a.go": guard + risky})

			s.say("alice", "@reviewkit check")

			assert.Equal(t, tc.closes, thread().Resolved)
		})
	}
}
