package gitlab_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitlab"
	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
)

func TestOptions(t *testing.T) {
	t.Parallel()
	env := map[string]string{"GITLAB_TOKEN": " token\n"}
	getenv := func(name string) string { return env[name] }
	opts, err := gitlab.OptionsFromEnv(getenv)
	require.NoError(t, err)
	assert.Equal(t, gitlab.Options{Token: "token"}, opts)

	// Each wins over those before it.
	for i, name := range []string{"CI_SERVER_URL", "GL_HOST", "GITLAB_URI", "GITLAB_HOST"} {
		env[name] = strconv.Itoa(i) + ".test"
		opts, err = gitlab.OptionsFromEnv(getenv)
		require.NoError(t, err)
		assert.Equal(t, "https://"+env[name], opts.ServerURL)
	}

	env["GITLAB_SERVER_URL"] = "gitlab.example.com"
	_, err = gitlab.OptionsFromEnv(getenv)
	require.ErrorIs(t, err, reviewkit.ErrInvalid)
	_, err = gitlab.New(gitlab.Options{})
	require.ErrorIs(t, err, reviewkit.ErrUnauthorized)
	assert.Equal(t, ".gitlab/pr-review.json", (*gitlab.Client)(nil).Traits().ConfigPaths[0])
}

func TestNames(t *testing.T) {
	t.Parallel()
	const site = "https://git.example.com/lab"
	client, err := gitlab.New(gitlab.Options{ServerURL: site, Token: "token"})
	require.NoError(t, err)
	for _, ref := range []string{"a/b/c!7", " a/b/c#7", site + "/a/b/c/-/merge_requests/7", site + "/a/b/c/-/merge_requests/7/diffs?x=1#note_2", site + "/a/b/c/merge_requests/7"} {
		got, err := client.ParseRef(ref)
		require.NoError(t, err, ref)
		assert.Equal(t, reviewkit.Conversation{Repo: "a/b/c", Number: 7}, got)
	}
	for _, ref := range []string{"", "7", "a!7", "a/../b!7", "a/b!0", site + "/a/b?private_token=hidden", site + "/a/b/-/issues/7", "https://u:hidden@other.example.com/lab/a/b/-/merge_requests/7"} {
		_, err := client.ParseRef(ref)
		require.ErrorIs(t, err, reviewkit.ErrInvalid, ref)
		assert.NotContains(t, err.Error(), "hidden")
	}
	for remote, want := range map[string]string{
		site + "/a/b/c.git": "a/b/c", "git@git.example.com:a/b/c.git": "a/b/c", "ssh://git@git.example.com:2222/a/b": "a/b",
		"git@other.example.com:a/b.git": "", "/a/b": "",
	} {
		got, err := client.RepoOf(remote)
		assert.Equal(t, want, got)
		assert.Equal(t, want == "", errors.Is(err, reviewkit.ErrInvalid), remote)
	}
	assert.Equal(t, site+"/a/b/-/blob/abc/x%20y/%23z.md?plain=1#L2-3", client.Link(reviewkit.LinkRequest{Repo: "a/b", Commit: "abc", Path: "x y/#z.md", StartLine: 2, Line: 3}))
	_, err = client.RemoteOf("../other").Credentials(t.Context(), false)
	assert.ErrorIs(t, err, reviewkit.ErrInvalid)
}

func TestFailedWritesAreNotRepeated(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	for _, fault := range []gitlabtest.Fault{{Status: 502}, {Status: 201, Body: "null"}, {Status: 201, Body: "<html>"}} {
		fault.Method, fault.Applied = "POST", true
		w.server.Inject(fault)
		_, err := w.post("", "once")
		require.ErrorIs(t, err, reviewkit.ErrUnknownOutcome)
	}
	w.server.Inject(gitlabtest.Fault{Status: 503, Times: 2})
	assert.Len(t, w.discussion().Comments, 3, "a read is repeated")
}

func TestRateLimitIsWaitedOut(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	reset := http.Header{"Ratelimit-Reset": {strconv.FormatInt(w.clock.Now().Unix()+17, 10)}}
	w.server.Inject(gitlabtest.Fault{Method: "POST", Status: 429, Header: reset, Body: "Retry later"})
	_, err := w.post("", "later")
	require.NoError(t, err)
	require.Len(t, w.clock.Sleeps(), 1)
	assert.InDelta(t, 17, w.clock.Sleeps()[0].Seconds(), 2)
}

func TestTokenStaysOnItsSite(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("another site was asked") }))
	defer other.Close()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	w.server.Inject(gitlabtest.Fault{Status: 200, Body: "[]", Header: http.Header{"Link": {"<" + other.URL + `/next?page=2>; rel="next"`}}})
	assert.Empty(t, w.discussion().Comments)
	w.server.Inject(gitlabtest.Fault{Status: 302, Header: http.Header{"Location": {other.URL}}})
	_, err := w.client.Comments(t.Context(), w.request())
	require.ErrorIs(t, err, reviewkit.ErrInvalid)

	w.server.Inject(gitlabtest.Fault{Status: 400, Body: `{"message":"bad ` + w.bot.Token + `"}`})
	_, err = w.client.Comments(t.Context(), w.request())
	require.ErrorContains(t, err, "cannot read the comments of "+repo+"!1")
	assert.NotContains(t, err.Error(), w.bot.Token)
}

func TestPermission(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitlabtest.ProjectOptions{Public: true})
	for login, test := range map[string]struct {
		role    gitlabtest.Role
		days    int
		blocked bool
		want    reviewkit.Permission
	}{
		"outsider": {0, 9, false, "none"}, "guest": {gitlabtest.Guest, 9, false, "read"}, "planner": {gitlabtest.Planner, 9, false, "read"},
		"security-manager": {25, 9, false, "read"}, "developer": {gitlabtest.Developer, 9, false, "write"},
		"maintainer": {gitlabtest.Maintainer, 9, false, "write"}, "owner": {gitlabtest.Owner, 9, false, "admin"},
		"blocked": {gitlabtest.Owner, 9, true, "none"}, "expired": {gitlabtest.Owner, 0, false, "none"}, "102": {0, 9, false, "none"},
	} {
		w.server.AddMemberUntil("acme", w.server.AddUser(login, gitlabtest.UserOptions{Blocked: test.blocked}), test.role, w.clock.Now().UTC().AddDate(0, 0, test.days))
		got, err := w.client.Permission(t.Context(), reviewkit.PermissionRequest{Repo: repo, Login: login})
		require.NoError(t, err)
		assert.Equal(t, test.want, got, login)
	}
	got, err := w.client.Permission(t.Context(), reviewkit.PermissionRequest{Repo: "no/such", Login: "owner"})
	require.ErrorIs(t, err, reviewkit.ErrNotFound)
	assert.False(t, got.CanWrite())
}

func TestAccess(t *testing.T) {
	t.Parallel()
	w := newWorld(t, gitlabtest.ProjectOptions{})
	lacking := func(user *gitlabtest.User) (names []string) {
		report, err := w.clientOf(user).Access(t.Context(), repo)
		require.NoError(t, err)
		for _, access := range report {
			if access.Err != nil || access.Untested {
				names = append(names, access.Permission)
			}
		}
		return names
	}
	assert.Empty(t, lacking(w.bot))
	guest := w.server.AddUser("guest", gitlabtest.UserOptions{ReadOnly: true})
	_, err := w.clientOf(guest).Access(t.Context(), repo)
	require.ErrorIs(t, err, reviewkit.ErrNotFound)
	w.server.AddMember(repo, guest, gitlabtest.Guest)
	assert.Equal(t, []string{"Role: Reporter", "Scope: api", "Role: Developer"}, lacking(guest))

	_, err = w.clientOf(&gitlabtest.User{Token: "glcbt-of-a-job"}).Access(t.Context(), repo)
	require.ErrorIs(t, err, reviewkit.ErrUnauthorized)
	assert.ErrorContains(t, err, "CI_JOB_TOKEN cannot post")
}

func TestASelfManagedServerTakesFiveWritesASecond(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	var err error
	w.client, err = gitlab.New(gitlab.Options{ServerURL: w.server.URL, Token: w.bot.Token, Clock: w.clock})
	require.NoError(t, err)
	start := w.clock.Now()
	for range 6 {
		_, err := w.post("", "Hello.")
		require.NoError(t, err)
	}
	assert.Equal(t, time.Second, w.clock.Now().Sub(start))
}

func TestAReviewNeedsNoRouteThatIsNotEssential(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	aliceRoute := "/users/" + strconv.Itoa(w.alice.ID)
	for suffix, status := range map[string]int{"/versions": 404, "/approvals": 404, "/branches/main": 404, "/graphql": 404, aliceRoute: 403} {
		w.server.Inject(gitlabtest.Fault{PathSuffix: suffix, Status: status, Times: 1000})
	}
	pr, err := w.client.PullRequest(t.Context(), w.request())
	require.NoError(t, err)
	assert.Len(t, pr.Change.Base, 40)
	w.mustSubmit(reviewkit.VerdictRequestChanges, onLines(1, 2, "A finding."))
	approval := w.mustSubmit(reviewkit.VerdictApprove)
	require.NoError(t, w.client.Dismiss(t.Context(), reviewkit.DismissRequest{Conversation: w.mr, ReviewID: approval.ID}))
	status, _ := w.bot.Try("POST", w.api+"/unapprove", nil)
	assert.Equal(t, http.StatusNotFound, status, "the approval is gone")
	assert.Len(t, w.discussion().Threads, 1)
}
