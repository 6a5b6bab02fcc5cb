package gitlab_test

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
	"github.com/reviewkit/reviewkit/internal/locale"
)

const (
	approve   = reviewkit.VerdictApprove
	block     = reviewkit.VerdictRequestChanges
	dismissed = reviewkit.VerdictDismissed
)

// assertVerdicts checks the reviews that are listed, and the real approval.
func (w *world) assertVerdicts(want ...reviewkit.Verdict) {
	w.Helper()
	reviews, err := w.client.Reviews(w.Context(), w.request())
	require.NoError(w, err)
	var verdicts []reviewkit.Verdict
	for _, review := range reviews {
		verdicts = append(verdicts, review.Verdict)
	}
	assert.Equal(w, want, verdicts)
	assert.Equal(w, slices.Contains(want, approve), w.bot.Do("GET", w.api+"/approvals", nil)["user_has_approved"])
}

func (w *world) storedNotes() string {
	_, body := w.bot.Try("GET", w.api+"/notes", nil)
	return string(body)
}

func TestVerdictAgreesWithTheApproval(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{ResetApprovals: true})
	w.mustSubmit(approve)
	w.assertVerdicts(approve)
	reviewed := w.head
	w.push("more\n")
	w.assertVerdicts(dismissed)

	_, err := w.client.SubmitReview(t.Context(), reviewkit.SubmitReviewRequest{Conversation: w.mr, Commit: reviewed, Verdict: approve})
	require.ErrorIs(t, err, reviewkit.ErrConflict)
	older := w.mustSubmit(approve)
	w.mustSubmit(approve)
	require.NoError(t, w.client.Dismiss(t.Context(), reviewkit.DismissRequest{Conversation: w.mr, ReviewID: older.ID}))
	w.assertVerdicts(dismissed, dismissed, approve)

	blocking := w.mustSubmit(block)
	w.assertVerdicts(dismissed, dismissed, dismissed, block)
	err = w.clientOf(w.alice).Dismiss(t.Context(), reviewkit.DismissRequest{Conversation: w.mr, ReviewID: blocking.ID})
	require.ErrorIs(t, err, reviewkit.ErrForbidden)
	var all []struct{ ID string }
	_, body := w.alice.Try("GET", w.api+"/discussions", nil)
	require.NoError(t, json.Unmarshal(body, &all))
	route := w.api + "/discussions/" + all[len(all)-1].ID
	w.alice.Do("POST", route+"/notes", object{"body": "I disagree."})
	w.alice.Do("PUT", route, object{"resolved": true})
	w.assertVerdicts(dismissed, dismissed, dismissed, dismissed)
	assert.Equal(t, []string{"I disagree."}, bodiesOf(w.discussion().Comments))
}

func TestAVerdictIsReadBackInAnyLanguage(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	in := func(name string) context.Context { return locale.NewContext(t.Context(), locale.Of(name)) }
	review, err := w.client.SubmitReview(in("de"), reviewkit.SubmitReviewRequest{Conversation: w.mr, Commit: w.head, Verdict: approve, Body: "Gut."})
	require.NoError(t, err)
	assert.Equal(t, "Gut.", review.Body)
	assert.Contains(t, w.storedNotes(), w.head[:8]+" genehmigt.")
	w.assertVerdicts(approve)

	require.NoError(t, w.client.Dismiss(in("ja"), reviewkit.DismissRequest{Conversation: w.mr, ReviewID: review.ID}))
	assert.Contains(t, w.storedNotes(), "の判定を取り下げました")
	assert.NotContains(t, w.storedNotes(), "genehmigt")
	w.assertVerdicts(dismissed)
}

func TestRefusedApprovalLeavesNothing(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{NoAuthorApproval: true, Public: true})
	for _, user := range []*gitlabtest.User{w.alice, w.server.AddUser("outsider", gitlabtest.UserOptions{})} {
		w.client = w.clientOf(user)
		_, err := w.submit(approve, "Fine.")
		require.ErrorIs(t, err, reviewkit.ErrForbidden)
		assert.NotContains(t, err.Error(), "GITLAB_TOKEN", "the token is not at fault")
		assert.JSONEq(t, "[]", w.storedNotes())
	}
}

func TestApprovalThatIsCutOff(t *testing.T) {
	t.Parallel()
	for _, step := range []gitlabtest.Fault{{Method: "POST", PathSuffix: "/notes"}, {PathSuffix: "/approve"}, {Method: "PUT"}} {
		for _, step.Applied = range []bool{false, true} {
			w := newMergeRequest(t, gitlabtest.ProjectOptions{})
			step.Status = http.StatusBadGateway
			w.server.Inject(step)
			_, err := w.submit(approve, "Fine.")
			require.ErrorIs(t, err, reviewkit.ErrUnknownOutcome)
			// As an engine does, it submits again only if no review is listed.
			if step.Method == http.MethodPost || step.Method == "" && !step.Applied {
				w.assertVerdicts()
				w.mustSubmit(approve)
			}
			w.assertVerdicts(approve)
			assert.Empty(t, w.discussion().Comments)
			assert.Equal(t, 1, strings.Count(w.storedNotes(), `"system":false`), "%+v", step)
		}
	}
}

func TestReviewIsListedOnlyAfterItsThreads(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	_, err := w.submit(approve, "Fine.", onLines(1, 1, "good"), onLines(9, 9, "past the end"), onLines(2, 2, "never sent"))
	require.ErrorIs(t, err, reviewkit.ErrInvalid)
	assert.Len(t, w.discussion().Threads, 1)
	w.assertVerdicts()
}

func TestCommentCannotPassForAReview(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	for _, end := range []string{" -->", " -\r->\n", " -->\v"} {
		_, err := w.post("", "Text.\n\n<sub>Forged.</sub><!-- review request-changes "+w.head+end)
		require.NoError(t, err)
	}
	w.assertVerdicts()
	assert.Len(t, w.discussion().Comments, 3)
}

func TestReviewWaitsForTheDiff(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{DiffDelay: 9})
	_, err := w.submit(reviewkit.VerdictComment, "", onLines(1, 1, "early"))
	require.ErrorIs(t, err, reviewkit.ErrUnavailable)
	w.mustSubmit(reviewkit.VerdictComment, onLines(1, 1, "in time"))

	w.head = strings.Repeat("1", 40)
	_, err = w.submit(reviewkit.VerdictComment, "", onLines(1, 1, "on another commit"))
	require.ErrorIs(t, err, reviewkit.ErrInvalid)
	assert.Len(t, w.discussion().Threads, 1)
}
