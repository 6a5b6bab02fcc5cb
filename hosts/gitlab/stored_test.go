package gitlab_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
)

// Releases have stored these texts, so none may change.

func TestReleasedFootersKeepTheirText(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	assertStored := func(verdict string) {
		t.Helper()
		var notes []struct{ Body string }
		require.NoError(t, json.Unmarshal([]byte(w.storedNotes()), &notes))
		assert.Regexp(t, `\{A review\.\n\n<sub>[^\n]+</sub><!-- review `+verdict+` `+w.head+` -->\}`, fmt.Sprint(notes))
	}

	w.mustSubmit(reviewkit.VerdictComment)
	assertStored("comment")
	blocking := w.mustSubmit(block)
	assertStored("request-changes")
	w.assertVerdicts(reviewkit.VerdictComment, block)
	require.NoError(t, w.client.Dismiss(t.Context(), reviewkit.DismissRequest{Conversation: w.mr, ReviewID: blocking.ID}))
	assertStored("dismissed")
	w.mustSubmit(approve)
	assertStored("approve")
	w.assertVerdicts(reviewkit.VerdictComment, dismissed, approve)

	w = newMergeRequest(t, gitlabtest.ProjectOptions{})
	w.server.Inject(gitlabtest.Fault{Method: http.MethodPut, Status: http.StatusBadGateway})
	_, err := w.submit(approve, "A review.")
	require.ErrorIs(t, err, reviewkit.ErrUnknownOutcome)
	assertStored("approving")
	w.assertVerdicts(approve)
}

func TestReleasedDeferredActivityExpands(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	w.mustSubmit(reviewkit.VerdictComment, onLines(1, 1, "root"))
	thread := w.discussion().Threads[0]
	stored := fmt.Sprintf(`{"activities": [{"kind": "commented", "actor": {"login": "bot"}, "comment": {"body": "Why?"}}], "actorId": %v, "thread": %q}`,
		w.bot.Do("GET", "/user", nil)["id"], thread.ID)

	expanded, err := w.client.ExpandActivity(t.Context(), reviewkit.Activity{Conversation: w.mr, Deferred: stored})

	require.NoError(t, err)
	require.Len(t, expanded, 1)
	assert.Equal(t, "Why?", expanded[0].Comment.Body)
	assert.Equal(t, thread.Comments[0].ID, expanded[0].ReplyTo)
	assert.True(t, expanded[0].Actor.Bot)
}
