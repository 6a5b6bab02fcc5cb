package gitea

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Releases have stored these texts, so none may change. The tests are internal so
// that they need no server.

func TestReleasedNotesKeepTheirText(t *testing.T) {
	for stored, want := range map[string]string{
		"Text.\n\n<!-- gitea: thread -->":                    noteThread,
		"Text.\n\n<!-- gitea: thread on an older commit -->": noteLateThread,
		"Text.\n\n<!-- gitea: reply to 12 -->":               fmt.Sprint(noteReply, 12),
		"Text.\n\n<!-- gitea: withdraws 3 -->":               fmt.Sprint(noteWithdrawal, 3),
	} {
		assert.Equal(t, stored, withNote("Text.", want))
		body, note := cutNote(stored)
		assert.Equal(t, []string{"Text.", want}, []string{body, note})
	}
}

func TestReleasedDeferredActivityKeepsItsText(t *testing.T) {
	activity, err := ParseWebhook("pull_request_review_comment", []byte(`{
		"action": "reviewed", "repository": {"full_name": "acme/shop"}, "sender": {"id": 1, "login": "alice"},
		"pull_request": {"number": 7, "review_comments": 2, "updated_at": "2023-11-14T22:13:20Z"}}`))
	require.NoError(t, err)
	assert.Equal(t, "reviewed 2 1700000000", activity.Deferred)
}
