package giteatest

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strconv"
	"strings"
	"testing"

	sdk "gitea.dev/sdk"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

// A Browser sends the forms of Gitea's pages as one user. What they do differs
// from what the API does.
type Browser struct {
	// Client has the session's cookies.
	Client *http.Client

	repo *Repo
	user *User
}

// Browser signs a user in.
func (r *Repo) Browser(t testing.TB, user *User) *Browser {
	t.Helper()
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	b := &Browser{Client: &http.Client{Jar: jar}, repo: r, user: user}
	b.send(t, "user/login", url.Values{"user_name": {user.Login}, "password": {user.password}})
	return b
}

func (b *Browser) send(t testing.TB, path string, form url.Values) {
	t.Helper()
	address, err := url.Parse(b.repo.ServerURL + "/" + path)
	require.NoError(t, err)
	for _, cookie := range b.Client.Jar.Cookies(address) {
		if cookie.Name == "_csrf" {
			form.Set("_csrf", cookie.Value)
		}
	}
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, address.String(), strings.NewReader(form.Encode()))
	require.NoError(t, err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	resp, err := b.Client.Do(req)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.Equal(t, http.StatusOK, resp.StatusCode, "POST %s", path)
	require.NotEqual(t, "/user/login", resp.Request.URL.Path, "%s is not signed in", b.user.Login)
}

// find returns the code comment that has this one's address.
func (b *Browser) find(t testing.TB, pr reviewkit.Conversation, comment reviewkit.Comment) *sdk.PullReviewComment {
	t.Helper()
	api, r := b.user.API.PullRequests, b.repo
	reviews, _, err := api.ListPullReviews(t.Context(), r.Owner, r.Name, int64(pr.Number), sdk.ListPullReviewsOptions{ListOptions: sdk.ListOptions{PageSize: 50}})
	require.NoError(t, err)
	for _, review := range reviews {
		comments, _, err := api.ListPullReviewComments(t.Context(), r.Owner, r.Name, int64(pr.Number), review.ID)
		require.NoError(t, err)
		for _, found := range comments {
			if found.HTMLURL == comment.URL {
				return found
			}
		}
	}
	require.FailNow(t, "no code comment is at "+comment.URL)
	return nil
}

// Reply sends the form below a code comment on the Conversation tab.
func (b *Browser) Reply(t testing.TB, pr reviewkit.Conversation, below reviewkit.Comment, body string) {
	t.Helper()
	found := b.find(t, pr, below)
	side, line := "proposed", found.LineNum
	if found.OldLineNum > 0 {
		side, line = "previous", found.OldLineNum
	}
	b.send(t, fmt.Sprintf("%s/pulls/%d/files/reviews/comments", pr.Repo, pr.Number), url.Values{
		"origin": {"timeline"}, "path": {found.Path}, "side": {side}, "line": {strconv.FormatUint(line, 10)},
		"reply": {strconv.FormatInt(found.ReviewID, 10)}, "single_review": {"true"}, "content": {body},
	})
}

// StartReview writes a comment on a new line of the Files tab, and leaves the review a draft.
func (b *Browser) StartReview(t testing.TB, pr reviewkit.PullRequest, path string, line int, body string) {
	t.Helper()
	b.send(t, fmt.Sprintf("%s/pulls/%d/files/reviews/comments", pr.Conversation.Repo, pr.Conversation.Number), url.Values{
		"origin": {"diff"}, "path": {path}, "side": {"proposed"}, "line": {strconv.Itoa(line)}, "latest_commit_id": {pr.Change.Head}, "content": {body},
	})
}

// SubmitReview submits the user's draft as a comment.
func (b *Browser) SubmitReview(t testing.TB, pr reviewkit.PullRequest, body string) {
	t.Helper()
	b.send(t, fmt.Sprintf("%s/pulls/%d/files/reviews/submit", pr.Conversation.Repo, pr.Conversation.Number),
		url.Values{"type": {"comment"}, "commit_id": {pr.Change.Head}, "content": {body}})
}

// Resolve presses the button that resolves the conversation that a comment starts, or reopens it.
func (b *Browser) Resolve(t testing.TB, pr reviewkit.Conversation, first reviewkit.Comment, reopen bool) {
	t.Helper()
	action := "Resolve"
	if reopen {
		action = "UnResolve"
	}
	b.send(t, pr.Repo+"/issues/resolve_conversation", url.Values{
		"origin": {"timeline"}, "action": {action}, "comment_id": {strconv.FormatInt(b.find(t, pr, first).ID, 10)},
	})
}
