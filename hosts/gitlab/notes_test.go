package gitlab_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitlab"
	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
)

var _ interface {
	reviewkit.Forge
	reviewkit.FixHost
	reviewkit.TraitsReporter
	reviewkit.ActivityExpander
	reviewkit.DiscussionReader
	reviewkit.Linker
	reviewkit.Acknowledger
	reviewkit.DescriptionEditor
	reviewkit.RecentCommentReader
	reviewkit.LinkedIssueReader
	reviewkit.HistoryReader
	reviewkit.CheckReporter
	reviewkit.CILogReader
} = (*gitlab.Client)(nil)

func (w *world) request() reviewkit.ConversationRequest {
	return reviewkit.ConversationRequest{Conversation: w.mr}
}

func (w *world) discussion() reviewkit.Discussion {
	whole, err := w.client.Discussion(w.Context(), w.request())
	require.NoError(w, err)
	return whole
}

func (w *world) post(replyTo, body string) (reviewkit.Comment, error) {
	return w.client.Post(w.Context(), reviewkit.PostRequest{Conversation: w.mr, ReplyTo: replyTo, Body: body})
}

func (w *world) submit(verdict reviewkit.Verdict, body string, comments ...reviewkit.InlineComment) (reviewkit.Review, error) {
	return w.client.SubmitReview(w.Context(), reviewkit.SubmitReviewRequest{Conversation: w.mr, Commit: w.head, Verdict: verdict, Body: body, Comments: comments})
}

func (w *world) mustSubmit(verdict reviewkit.Verdict, comments ...reviewkit.InlineComment) reviewkit.Review {
	review, err := w.submit(verdict, "A review.", comments...)
	require.NoError(w, err)
	return review
}

func onLines(start, end int, body string) reviewkit.InlineComment {
	return reviewkit.InlineComment{Path: "a.txt", Side: reviewkit.SideRight, StartLine: start, Line: end, Body: body}
}

func bodiesOf(comments []reviewkit.Comment) (bodies []string) {
	for _, comment := range comments {
		bodies = append(bodies, comment.Body)
	}
	return bodies
}

func TestNothingRunsAQuickAction(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	w.mustSubmit(reviewkit.VerdictComment, onLines(1, 1, "root"))
	root, ctx := w.discussion().Threads[0].Comments[0].ID, t.Context()
	parts := []string{
		"\n/close", "\n/approve\n", "/label ~x", "/", "close", "CLOSE", "cloſe", "/target_branch main", "\n", "\n", "\n\n", "\r", "\r\n", "\x00",
		" ", "\t", "\v", "```", "\n```\n", "\n```go\n", "~~~", "`", ">>>", "<p>", "text", "\\", "\u2028", "/usr/bin", "\n\n```\n", "````",
	}
	random, dangerous := rand.New(rand.NewPCG(20, 1)), 0
	const rounds = 300
	for round := range rounds {
		var built strings.Builder
		for range 1 + random.IntN(8) {
			built.WriteString(parts[random.IntN(len(parts))])
		}
		body := built.String()
		if strings.Trim(body, " \t\v\r\n\x00\u2028") == "" {
			continue
		}
		before := len(w.server.QuickActions())
		posted, err := w.post("", body)
		require.NoError(t, err, "%q", body)
		_, err = w.post(root, body)
		require.NoError(t, err)
		require.NoError(t, w.client.Edit(ctx, reviewkit.EditRequest{Conversation: w.mr, CommentID: posted.ID, Body: body}))
		pr, err := w.client.PullRequest(ctx, w.request())
		require.NoError(t, err)
		require.NoError(t, w.client.EditDescription(ctx, reviewkit.EditDescriptionRequest{Conversation: w.mr, Old: pr.Description, New: body}))
		_, err = w.submit(reviewkit.VerdictComment, body, onLines(2, 2, body))
		require.NoError(t, err)
		if round%30 == 0 {
			review, err := w.submit([]reviewkit.Verdict{reviewkit.VerdictApprove, reviewkit.VerdictRequestChanges}[round/30%2], body+"\n/close")
			require.NoError(t, err)
			require.NoError(t, w.client.Dismiss(ctx, reviewkit.DismissRequest{Conversation: w.mr, ReviewID: review.ID, Message: body + "\n/close\n"}))
			branch := "fix-" + strconv.Itoa(round)
			w.project.Commit(w.alice, branch, tree{"b.txt": "b\n"})
			_, err = w.client.OpenPullRequest(ctx, reviewkit.OpenPullRequestRequest{Repo: repo, HeadBranch: branch, BaseBranch: "main", Title: "A fix", Description: body + "\n/close"})
			require.NoError(t, err)
		}
		require.Len(t, w.server.QuickActions(), before, "%q ran a quick action", body)

		// The same text from a person shows that the server would have run it.
		if w.alice.Do("POST", w.project.API+"/issues", object{"title": "A control", "description": body}); len(w.server.QuickActions()) > before {
			dangerous++
		}
	}
	assert.Greater(t, dangerous, rounds/6)
}

func TestTextChangesOnlyWhereItMust(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	for sent, want := range map[string]string{
		"/usr/bin/env\n// a comment\n/* another */\n/a.txt\nand/or": "/usr/bin/env\n// a comment\n/* another */\n/a.txt\nand/or",
		"/close":                  `\/close`,
		"Do:\r\n/close\r\n/merge": "Do:\n /close\n /merge",
		"Use:\n\n```suggestion:-0+0\n/close\n/vendor\n```": "Use:\n\n```suggestion:-0+0\n/close\n/vendor\n```",
		">>>\n\n```suggestion:-0+0\n>>>\n/close\n```":      ">>>\n\n```\n>>>\n /close\n```",
		"<p>\n```\n\n/close\n```":                          "<p>\n```\n\n /close\n```",
		"```\n/approve":                                    "```\n /approve",
	} {
		posted, err := w.post("", sent)
		require.NoError(t, err)
		assert.Equal(t, want, posted.Body)
	}
}

func TestTopLevelDiscussionsAreComments(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	started := w.alice.Do("POST", w.api+"/discussions", object{"body": "first"})
	_, err := w.post("", "second")
	require.NoError(t, err)
	w.alice.Do("POST", fmt.Sprintf("%s/discussions/%s/notes", w.api, started["id"]), object{"body": "third"})
	w.alice.Do("POST", w.api+"/notes", object{"body": "first, but internal", "internal": true})
	w.push("a push adds a system note\n")

	whole := w.discussion()
	assert.Empty(t, whole.Threads)
	require.Equal(t, []string{"first", "second", "third"}, bodiesOf(whole.Comments))
	assert.Equal(t, reviewkit.User{Login: "review-bot", Bot: true}, whole.Comments[1].Author)
	theirs, err := w.clientOf(w.alice).Comments(t.Context(), w.request())
	require.NoError(t, err)
	assert.Equal(t, whole.Comments[1].Author, theirs[1].Author, "another account's bot is one too")

	recent, err := w.client.RecentComments(t.Context(), reviewkit.RecentCommentsRequest{Repo: repo, Prefix: "first"})
	require.NoError(t, err)
	assert.Equal(t, whole.Comments[:1], recent)
}

func TestResolvedByPush(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	const pushed = "zero\none\nTWO\nthree\nfour\nfive\n"
	for name, test := range map[string]struct {
		setting bool
		// steps are p for the push, r and o for the pusher resolving and reopening, and b for the bot resolving.
		steps            string
		resolved, byPush bool
	}{
		"a push resolves nothing by default": {false, "p", false, false},
		"a push resolves with the setting":   {true, "p", true, true},
		"the pusher resolves afterwards":     {false, "pr", true, false},
		"the pusher reopens and resolves":    {true, "por", true, false},
		"the pusher reopens":                 {true, "po", false, false},
		"another resolved before":            {true, "bp", true, false},
		"the pusher resolved just before":    {true, "rp", true, true},
	} {
		t.Run(name, func(t *testing.T) {
			w := newMergeRequest(t, gitlabtest.ProjectOptions{ResolveOutdated: test.setting})
			w.mustSubmit(reviewkit.VerdictComment, onLines(2, 2, "changed"), onLines(3, 5, "moved"))
			route := w.api + "/discussions/" + w.discussion().Threads[0].ID
			for _, step := range test.steps {
				switch step {
				case 'p':
					w.push(pushed)
				case 'b':
					w.bot.Do("PUT", route, object{"resolved": true})
				default:
					w.alice.Do("PUT", route, object{"resolved": step == 'r'})
				}
			}
			_, err := w.post(w.discussion().Threads[0].Comments[0].ID, "A reply changes nothing.")
			require.NoError(t, err)
			threads := w.discussion().Threads
			changed, moved := threads[0], threads[1]
			assert.Equal(t, []bool{true, test.resolved, test.byPush}, []bool{changed.Outdated, changed.Resolved, changed.ResolvedByPush})
			assert.Len(t, changed.Comments, 2, "the system note is no comment")
			assert.Equal(t, []int{4, 6}, []int{moved.StartLine, moved.Line})
			assert.Equal(t, w.head, moved.Commit)
			assert.False(t, moved.Outdated || moved.Resolved)
		})
	}
}

func TestAnAuthorsDescriptionStaysAsItWas(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	const theirs = "/health is new.\nTry:\n```\n/close\n```\n/metrics too.\n\n~~~\n/tmp\n~~~"
	w.alice.Do("PUT", w.api, object{"description": theirs})
	// The same line outside the code would run.
	require.NoError(t, w.client.EditDescription(t.Context(), reviewkit.EditDescriptionRequest{Conversation: w.mr, Old: theirs, New: theirs + "\n\n/close\n/newer"}))
	pr, err := w.client.PullRequest(t.Context(), w.request())
	require.NoError(t, err)
	assert.Equal(t, theirs+"\n\n /close\n /newer", pr.Description)
	assert.Empty(t, w.server.QuickActions())
}

func TestOnlyAnEditCountsAsOne(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	lesson, err := w.post("", "lesson, liked")
	require.NoError(t, err)
	w.alice.Do("POST", w.api+"/notes/"+lesson.ID+"/award_emoji", object{"name": "thumbsup"})
	changed, err := w.post("", "lesson")
	require.NoError(t, err)
	w.bot.Do("PUT", w.api+"/notes/"+changed.ID, object{"body": "lesson, changed"})
	w.alice.Do("PUT", fmt.Sprint(w.api, "/discussions/", w.alice.Do("POST", w.api+"/discussions", object{"body": "resolved"})["id"]), object{"resolved": true})
	assert.Zero(t, w.discussion().Comments[2].EditedAt)

	edited := func() (bodies []string) {
		recent, err := w.client.RecentComments(t.Context(), reviewkit.RecentCommentsRequest{Repo: repo, Prefix: "lesson"})
		require.NoError(t, err)
		return bodiesOf(slices.DeleteFunc(recent, func(c reviewkit.Comment) bool { return c.EditedAt.IsZero() }))
	}
	assert.Equal(t, []string{"lesson, changed"}, edited())
	for _, fault := range []gitlabtest.Fault{{Status: 404}, {Status: 200, Body: `{"errors": [{"message": "no"}], "data": null}`}} {
		fault.PathSuffix = "/graphql"
		w.server.Inject(fault)
		assert.Len(t, edited(), 2, "without an answer, a reaction counts as an edit")
	}
}
