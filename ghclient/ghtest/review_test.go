package ghtest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

const (
	postReview  = "POST ~/pulls/1/reviews"
	goodComment = `{"path": "a.txt", "line": 12, "body": "Good."}`
)

func reviewWith(comments ...string) string {
	return `{"event": "COMMENT", "body": "Review.", "comments": [` + strings.Join(comments, ",") + `]}`
}

func TestOneBadCommentFailsTheWholeReview(t *testing.T) {
	w := newWorld(t)
	for place, want := range map[string]string{
		`"line": 90`:                 "Line could not be resolved",
		`"line": 0`:                  "Line could not be resolved",
		`"line": 17, "side": "LEFT"`: "Line could not be resolved",
		`"position": 99`:             "Position could not be resolved",
		`"line": 52, "start_line": 15, "start_side": "RIGHT"`: "same hunk as the line",
		`"line": 12, "start_line": 12, "start_side": "RIGHT"`: "must precede the end line",
		`"line": 12, "start_line": 11`:                        "Start side",
		`"line": 1, "path": "other.txt"`:                      "Path could not be resolved",
		`"subject_type": "file"`:                              "Line could not be resolved",
	} {
		r := w.expect(422, app, postReview, reviewWith(goodComment, `{"path": "a.txt", "body": "Bad.", `+place+`}`))
		w.has(r, "message", "Unprocessable Entity")
		assert.Contains(t, r.at("errors.0"), want, place)
	}
	assert.Empty(t, w.pull.Reviews())
	assert.Empty(t, w.pull.Threads())

	r := w.expect(422, app, "POST ~/pulls/1/comments", `{"path": "a.txt", "line": 90, "body": "x", "commit_id": "`+w.repo.Head("feature")+`"}`)
	w.has(r, "message", "Validation Failed", "errors.0.field", "pull_request_review_thread.line")
}

func TestReviewLandsWithItsComments(t *testing.T) {
	w := newWorld(t)
	id := w.expect(200, app, postReview, reviewWith(
		`{"path": "a.txt", "start_line": 10, "start_side": "RIGHT", "line": 13, "side": "RIGHT", "body": "Range."}`,
		`{"path": "a.txt", "line": 53, "side": "LEFT", "body": "Deleted."}`,
		`{"path": "a.txt", "position": 1, "body": "By position."}`)).at("id")
	w.has(w.get("~/pulls/1/comments"), "#", "3", "0.start_line", "10", "0.user.login", "reviewkit[bot]", "1.side", "LEFT", "2.line", "10",
		"0.diff_hunk", "@@ -10,7 +10,7 @@ line 9\n line 10\n line 11\n line 12\n-line 13\n+changed 13")
	w.has(w.get("~/pulls/1/comments?sort=created&direction=desc"), "0.body", "By position.")
	w.has(w.get("~/pulls/1/comments?direction=desc"), "0.body", "Range.")
	w.has(w.get("~/pulls/1/reviews/"+id+"/comments"), "#", "3")
	w.has(w.expect(200, app, "PUT ~/pulls/1/reviews/"+id, `{"body": "New."}`), "body", "New.", "state", "COMMENTED")
	w.expect(422, app, "DELETE ~/pulls/1/reviews/"+id, "")
	assert.Greater(t, w.pull.Threads()[0].Comments[0].ID, int64(1)<<31)
}

func TestVerdictsFollowGitHubsRules(t *testing.T) {
	w := newWorld(t)
	for _, c := range [][3]string{
		{alice, `{"event": "APPROVE"}`, "approve your own"},
		{alice, `{"event": "REQUEST_CHANGES", "body": "x"}`, "request changes on your own"},
		{ghtest.ActionsToken, `{"event": "APPROVE"}`, "not permitted to approve"},
		{app, `{"event": "COMMENT"}`, "blank"},
		{app, `{"event": "COMMENT", "body": "` + strings.Repeat("é", 65537) + `"}`, "too long"},
		{app, `{"event": "APPROVE", "commit_id": "` + w.repo.Head("main") + `"}`, "not part of the pull request"},
	} {
		assert.Contains(t, w.expect(422, c[0], postReview, c[1]).at("errors.0"), c[2])
	}
	id := w.expect(200, app, postReview, `{"event": "REQUEST_CHANGES", "body": "`+strings.Repeat("é", 65536)+`"}`).at("id")
	dismiss := "PUT ~/pulls/1/reviews/" + id + "/dismissals"
	w.expect(403, guest, dismiss, `{"message": "Done."}`)
	w.has(w.expect(200, app, dismiss, `{"message": "Done."}`), "state", "DISMISSED")
	w.expect(422, app, dismiss, `{"message": "Done."}`)
}

func TestPendingReviewIsPrivateAndBlocksItsAuthor(t *testing.T) {
	w := newWorld(t)
	reply := fmt.Sprintf("POST ~/pulls/1/comments/%d/replies", w.thread("alice", ghtest.NewThread{Line: 13}).Comments[0].ID)
	draft := `{"body": "Draft.", "comments": [` + goodComment + `]}`
	id := w.expect(200, app, postReview, draft).at("id")
	assert.Contains(t, w.expect(422, app, postReview, reviewWith()).body, "one pending review")
	assert.Contains(t, w.expect(422, app, reply, `{"body": "x"}`).body, "one pending review")
	w.expect(404, alice, "GET ~/pulls/1/reviews/"+id, "")
	w.has(w.pullGraph(alice, "reviewThreads { totalCount }"), "reviewThreads.totalCount", "1")
	w.has(w.pullGraph(app, "reviewThreads { totalCount }"), "reviewThreads.totalCount", "2")

	w.expect(200, app, "DELETE ~/pulls/1/reviews/"+id, "")
	id = w.expect(200, app, postReview, draft).at("id")
	w.has(w.expect(200, app, "POST ~/pulls/1/reviews/"+id+"/events", `{"event": "COMMENT"}`), "state", "COMMENTED")
	assert.Len(t, w.pull.Threads(), 2)
}

func TestRepliesGoToTheTopCommentAndAddAnEmptyReview(t *testing.T) {
	w := newWorld(t)
	top := fmt.Sprint(w.thread("alice", ghtest.NewThread{Line: 13}).Comments[0].ID)
	reply := w.expect(201, app, "POST ~/pulls/1/comments/"+top+"/replies", `{"body": "Reply."}`)
	w.has(reply, "in_reply_to_id", top)
	w.has(w.get("~/pulls/1/reviews"), "#", "2", "1.body", "", "1.state", "COMMENTED")
	w.has(response{body: string(w.LastDelivery("pull_request_review").Payload)}, "review.state", "commented")
	w.expect(422, app, "POST ~/pulls/1/comments/"+reply.at("id")+"/replies", `{"body": "x"}`)

	w.expect(204, alice, "DELETE ~/pulls/comments/"+top, "")
	w.expect(200, app, "PATCH ~/pulls/comments/"+reply.at("id"), `{"body": "Edited."}`)
	assert.Equal(t, "Edited.", w.pull.Threads()[0].Comments[0].Body)
	w.expect(204, app, "DELETE ~/pulls/comments/"+reply.at("id"), "")
	assert.Empty(t, w.pull.Threads())
}

func TestThreadsFollowPushes(t *testing.T) {
	w := newWorld(t)
	for _, n := range []ghtest.NewThread{{Line: 13}, {StartLine: 51, Line: 55}, {Line: 13, Side: ghtest.Left}, {}} {
		w.thread("reviewkit[bot]", n)
	}
	places := func() (all []string) {
		for _, thread := range w.pull.Threads() {
			if thread.Outdated {
				all = append(all, "outdated")
			} else {
				all = append(all, fmt.Sprintf("%d-%d", thread.StartLine, thread.Line))
			}
		}
		return all
	}
	w.commit("feature", files{"a.txt": strings.Replace(numbered(13, 53), "line 5\n", "line 5\nnew\nnew\n", 1)})
	assert.Equal(t, []string{"0-15", "53-57", "0-13", "0-0"}, places(), "lines added above")

	w.commit("feature", files{"a.txt": numbered(13, 53, 54)})
	assert.Equal(t, []string{"0-13", "outdated", "0-13", "0-0"}, places(), "a change inside the range")
	w.has(w.get("~/pulls/1/comments"), "1.line", "", "1.original_line", "55")
	assert.JSONEq(t, `{"line": null, "originalLine": 55, "isOutdated": true}`,
		w.pullGraph(app, "reviewThreads(first: 2) { nodes { line originalLine isOutdated } }").at("reviewThreads.nodes.1"))

	w.commit("main", files{"a.txt": "top\n" + numbered()})
	must(w.repo.Rebase("alice", "feature", "main"))
	assert.Equal(t, []string{"0-14", "outdated", "0-14", "0-0"}, places(), "a rebase")

	must(w.repo.Commit(ghtest.Commit{Branch: "feature", Delete: []string{"a.txt"}, Files: files{"b.txt": "top\n" + numbered(13, 53)}}))
	assert.Equal(t, []string{"outdated", "outdated", "outdated", "outdated"}, places(), "a rename")
}

func TestReviewOfAnOlderCommitIsAnchoredThere(t *testing.T) {
	w := newWorld(t)
	old := w.repo.Head("feature")
	w.commit("feature", files{"a.txt": "new\n" + numbered(13, 53, 90)})
	review := ghtest.NewReview{Author: "bob", Body: "Late.", Commit: old, Comments: []ghtest.NewThread{{Path: "a.txt", Line: 90, Body: "x"}}}
	_, err := w.pull.Review(review)
	require.ErrorIs(t, err, reviewkit.ErrInvalid)
	review.Comments[0].Line = 13
	assert.Equal(t, old, must(w.pull.Review(review)).Commit)
	assert.Equal(t, 14, w.pull.Threads()[0].Line)
}

func TestConversationCommentsAndReactions(t *testing.T) {
	w := newWorld(t)
	first := must(w.pull.Comment("alice", "First."))
	w.clock.Advance(time.Hour)
	self := "~/issues/comments/" + w.expect(201, app, "POST ~/issues/1/comments", `{"body": "Second."}`).at("id")
	w.expect(422, app, "POST ~/issues/1/comments", `{"body": " "}`)
	w.expect(401, "", "POST ~/issues/1/comments", `{"body": "x"}`)
	w.expect(403, guest, "PATCH "+self, `{"body": "Mine now."}`)
	w.has(w.get("~/issues/1/comments?since=2030-01-01T00:30:00Z"), "#", "1", "0.performed_via_github_app.slug", "reviewkit")
	require.NoError(t, w.pull.EditComment(first.ID, "Edited."))
	w.has(w.get("~/issues/1/comments?since=2030-01-01T00:30:00Z"), "#", "2", "0.body", "Edited.")

	reaction := w.expect(201, app, "POST "+self+"/reactions", `{"content": "eyes"}`).at("id")
	w.expect(200, app, "POST "+self+"/reactions", `{"content": "eyes"}`)
	w.expect(422, app, "POST "+self+"/reactions", `{"content": "wink"}`)
	assert.Equal(t, []ghtest.Reaction{{Author: "reviewkit[bot]", Content: "eyes"}}, w.pull.Comments()[1].Reactions)
	w.expect(204, app, "DELETE "+self+"/reactions/"+reaction, "")
	w.has(w.get(self+"/reactions"), "#", "0")

	w.expect(204, app, "DELETE "+self, "")
	w.expect(404, app, "GET "+self, "")
	require.ErrorIs(t, w.pull.DeleteComment(1), reviewkit.ErrNotFound)
	w.DeleteUser("alice")
	w.has(w.get("~/issues/1/comments"), "0.user.login", "ghost")
	assert.JSONEq(t, `{"author": null}`, w.pullGraph(app, "author { login }").body)
}
