package gitlab_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitlab"
	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
)

// activities reads and expands the webhooks since the last call.
func (w *world) activities() (told []string) {
	for _, r := range w.deliveries() {
		delivery, err := gitlab.ReadWebhook(r, secret)
		require.NoError(w, err)
		expanded := []reviewkit.Activity{delivery.Activity}
		if delivery.Activity.Deferred != "" {
			expanded, err = w.client.ExpandActivity(w.Context(), delivery.Activity)
			require.NoError(w, err)
		}
		for _, a := range expanded {
			words := []string{string(a.Kind), a.Label, a.OldTitle, string(a.Surface), map[bool]string{true: "by a bot"}[a.Actor.Bot]}
			if a.Kind != "" {
				told = append(told, strings.Join(strings.Fields(strings.Join(words, " ")), " "))
			}
		}
	}
	return told
}

func TestActivities(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	w.project.Commit(w.alice, "release", tree{"r.txt": "r\n"})
	require.Equal(t, []string{"opened"}, w.activities())
	for _, step := range []struct {
		change object
		want   []string
	}{
		{object{"title": "Draft: Better", "add_labels": "a,b"}, []string{"labeled a", "labeled b", "retitled A change"}},
		{object{"title": "Better", "remove_labels": "a"}, []string{"opened", "unlabeled a"}},
		{object{"target_branch": "release"}, []string{"pushed"}},
		{object{"description": "Other words."}, nil},
		{object{"state_event": "close"}, []string{"closed"}},
		{object{"state_event": "reopen"}, []string{"opened"}},
	} {
		w.alice.Do("PUT", w.api, step.change)
		assert.Equal(t, step.want, w.activities(), step.change)
	}

	w.mustSubmit(approve, onLines(1, 1, "root"))
	assert.Equal(t, []string{"commented review-comment by a bot", "commented review-body by a bot"}, w.activities())
	thread := w.discussion().Threads[0]
	w.alice.Do("PUT", w.api+"/discussions/"+thread.ID, object{"resolved": true})
	assert.Equal(t, []string{"thread-changed"}, w.activities())

	w.alice.Do("POST", w.api+"/notes", object{"body": "internal", "internal": true})
	w.alice.Do("POST", w.project.API+"/issues", object{"title": "confidential", "confidential": true})
	w.alice.Do("POST", w.project.API+"/issues/1/notes", object{"body": "on a confidential issue"})
	assert.Empty(t, w.activities())
	sent := w.server.Deliveries()
	for _, hidden := range sent[len(sent)-2:] {
		activity, err := gitlab.ParseWebhook("Note Hook", hidden.Payload)
		require.NoError(t, err)
		assert.Zero(t, activity, "the payload says so too")
	}

	w.mustSubmit(reviewkit.VerdictComment, onLines(2, 2, "soon deleted"))
	note, _, _ := strings.Cut(w.discussion().Threads[1].Comments[0].ID, "-")
	w.bot.Do("DELETE", w.api+"/notes/"+note, nil)
	assert.Equal(t, []string{"commented review-body by a bot"}, w.activities())
}

func TestSignedWebhooks(t *testing.T) {
	t.Parallel()
	const signingToken = "whsec_c2lnbmluZyBrZXk="
	signed := newMergeRequest(t, gitlabtest.ProjectOptions{}).server.Deliveries()[0]
	signed.Secret = signingToken
	delivery, err := gitlab.ReadWebhook(signed.Request(t.Context(), "/"), signingToken)
	require.NoError(t, err)
	assert.Equal(t, signed.ID, delivery.ID)

	for name, change := range map[string]func(r *http.Request){
		"body":      func(r *http.Request) { r.Body = io.NopCloser(strings.NewReader(string(signed.Payload) + " ")) },
		"ID":        func(r *http.Request) { r.Header.Set("Webhook-Id", "another") },
		"signature": func(r *http.Request) { r.Header.Del("Webhook-Signature") },
		"age": func(r *http.Request) {
			mac := hmac.New(sha256.New, []byte("signing key"))
			mac.Write([]byte(signed.ID + ".1700000000." + string(signed.Payload)))
			r.Header.Set("Webhook-Timestamp", "1700000000")
			r.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
		},
	} {
		r := signed.Request(t.Context(), "/")
		change(r)
		_, err := gitlab.ReadWebhook(r, signingToken)
		require.ErrorIs(t, err, reviewkit.ErrUnauthorized, name)
	}
}

func TestOfficialPayloads(t *testing.T) {
	t.Parallel()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "gitlab.com/gitlab-org/api/client-go/v3").Output()
	require.NoError(t, err)
	for name, want := range map[string]string{
		"merge_request": "opened gitlabhq/gitlab-test#1 by user1", "note_merge_request": "commented gitlab-org/gitlab-test#1 by root: This MR needs work.",
		"note_issue": "commented gitlab-org/gitlab-test#issue-17 by user1: Hello world", "note_commit": "", "note_snippet": "",
	} {
		payload, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "testdata", "webhooks", name+".json"))
		require.NoError(t, err)
		a, err := gitlab.ParseWebhook(map[bool]string{true: "Note Hook", false: "Merge Request Hook"}[strings.HasPrefix(name, "note")], payload)
		require.NoError(t, err, name)
		if want == "" {
			assert.Zero(t, a, name)
		} else {
			assert.Equal(t, want, strings.TrimSuffix(fmt.Sprintf("%s %s by %s: %s", a.Kind, a.Conversation, a.Actor.Login, a.Comment.Body), ": "))
		}
	}
}
