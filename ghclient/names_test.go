package ghclient_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
)

// offline returns a client that fails the test if it makes a request.
func offline(t testing.TB, webURL string) *ghclient.Client {
	t.Helper()
	return newClient(t, ghclient.Options{Token: canary, WebURL: webURL, HTTPClient: &http.Client{
		Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
			t.Errorf("unexpected request for %s", r.URL)
			w.WriteHeader(http.StatusBadRequest)
		}),
	}})
}

var (
	goodRefs = []string{
		"acme/shop#7", " acme/shop#7\n", "https://github.com/acme/shop/pull/7", "https://WWW.GitHub.com:443/acme/shop/pull/7/",
		"https://github.com/acme/shop/pull/7/files?w=1#diff-3", "https://github.com/acme/shop/pull/7.diff",
	}
	goodRemotes = []string{
		"https://github.com/acme/shop", "https://github.com/acme/shop.git/", "https://me:" + canary + "@github.com/acme/shop.git",
		"git@github.com:acme/shop.git", "github.com:/acme/shop", "ssh://git@github.com/acme/shop.git",
		"ssh://git@ssh.github.com:443/acme/shop.git", "git://github.com/acme/shop.git\n",
	}
)

func TestParseRefReadsNamesAndAddresses(t *testing.T) {
	for _, ref := range goodRefs {
		got, err := offline(t, "").ParseRef(ref)
		require.NoError(t, err, ref)
		assert.Equal(t, shop7, got, ref)
	}
	got, err := offline(t, "https://git.example:8443/gh").ParseRef("https://git.example:8443/gh/acme/shop/pull/7")
	require.NoError(t, err)
	assert.Equal(t, shop7, got)
}

func TestParseRefRefusesAllElse(t *testing.T) {
	for _, ref := range []string{
		"", "7", "acme/shop", "acme/shop#", "acme/shop#0", "acme/shop#-7", "acme/shop#+7", "acme/shop#2147483648", "shop#7",
		"acme/..#7", "../shop#7", "acme/shop/more#7", "acme/shop?x=#7", "https://github.com/acme/shop/issues/7",
		"https://github.com/acme/shop#7", "https://" + canary + "@github.com/acme",
	} {
		_, err := offline(t, "").ParseRef(ref)
		require.ErrorIs(t, err, reviewkit.ErrInvalid, ref)
		require.ErrorContains(t, err, "owner/repo#7")
		assert.NotContains(t, err.Error(), canary)
	}
}

func TestAnotherHostIsRefused(t *testing.T) {
	client := offline(t, "https://git.example")
	for _, err := range []error{
		errorOf(client.ParseRef("https://github.com/acme/shop/pull/7")),
		errorOf(client.ParseRef("https://git.example:8443/acme/shop/pull/7")),
		errorOf(client.ParseRef("https://git.example@other.example/acme/shop/pull/7")),
		errorOf(client.RepoOf("https://" + canary + "@github.com/acme/shop")),
		errorOf(client.RepoOf("git@github.com:acme/shop.git")),
	} {
		require.ErrorIs(t, err, reviewkit.ErrInvalid)
		require.ErrorContains(t, err, "GITHUB_SERVER_URL")
		assert.NotContains(t, err.Error(), canary)
	}
}

func TestRepoOfReadsRemotes(t *testing.T) {
	for _, remote := range goodRemotes {
		got, err := offline(t, "").RepoOf(remote)
		require.NoError(t, err, remote)
		assert.Equal(t, "acme/shop", got, remote)
	}
	for _, remote := range []string{"", "/srv/shop.git", "file:///acme/shop", "https://me:" + canary + "@github.com/acme", "git@github.com:a/b/c"} {
		_, err := offline(t, "").RepoOf(remote)
		require.ErrorIs(t, err, reviewkit.ErrInvalid, remote)
		assert.NotContains(t, err.Error(), canary)
	}
}

func TestNamesCannotChangeARequestsPath(t *testing.T) {
	client, ctx := offline(t, ""), t.Context()
	for _, name := range []string{"", "acme/..", "acme/shop/../../user", "acme/shop?x=", "acme/shop#", "acme/sh%2Fop", "acme/shop\n"} {
		conversation := reviewkit.Conversation{Repo: name, Number: 7}
		for _, err := range []error{
			errorOf(client.PullRequest(ctx, reviewkit.ConversationRequest{Conversation: conversation})),
			errorOf(client.Threads(ctx, reviewkit.ConversationRequest{Conversation: conversation})),
			errorOf(client.Post(ctx, reviewkit.PostRequest{Conversation: conversation, Body: "x"})),
			errorOf(client.Permission(ctx, reviewkit.PermissionRequest{Repo: name, Login: "alice"})),
			errorOf(client.Remote(reviewkit.PullRequest{Conversation: conversation}).Credentials(ctx, false)),
			client.ReportCheck(ctx, reviewkit.CheckReport{Repo: name, Commit: someCommit, Name: "x", State: reviewkit.CheckPassed}),
			client.ReportCheck(ctx, reviewkit.CheckReport{Repo: shop7.Repo, Commit: name, Name: "x", State: reviewkit.CheckPassed}),
		} {
			require.ErrorIs(t, err, reviewkit.ErrInvalid, name)
		}
		permission, err := client.Permission(ctx, reviewkit.PermissionRequest{Repo: shop7.Repo, Login: name})
		require.NoError(t, err)
		assert.Equal(t, reviewkit.PermissionNone, permission)
	}
	for _, id := range []string{"", "7", "comment-", "comment-07", "comment--7", "comment-7/..", "review-7"} {
		assert.ErrorIs(t, client.Edit(ctx, reviewkit.EditRequest{Conversation: shop7, CommentID: id, Body: "x"}), reviewkit.ErrNotFound, id)
	}
}

func TestLinksKeepAPathAsText(t *testing.T) {
	for want, req := range map[string]reviewkit.LinkRequest{
		"a/b.go":                       {Path: "a/b.go"},
		"a/b.go#L3":                    {Path: "a/b.go", StartLine: 3, Line: 3},
		"a/b.go#L3-L5":                 {Path: "a/b.go", StartLine: 3, Line: 5},
		"README.md?plain=1#L3":         {Path: "README.md", Line: 3},
		"a%20%28b%29/%5B..c%5D%23%3F1": {Path: "a (b)/[..c]#?1"},
		"..%2F..%2Fsettings":           {Path: "../../settings"},
	} {
		req.Repo, req.Commit = shop7.Repo, someCommit
		assert.Equal(t, "https://git.example/acme/shop/blob/"+someCommit+"/"+want, offline(t, "https://git.example").Link(req))
	}
}

func FuzzNames(f *testing.F) {
	for _, seed := range append(goodRefs, goodRemotes...) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, input string) {
		client := offline(t, "")
		if conversation, err := client.ParseRef(input); err == nil {
			again, err := client.ParseRef(conversation.String())
			require.NoError(t, err)
			assert.Equal(t, conversation, again)
		} else {
			require.ErrorIs(t, err, reviewkit.ErrInvalid)
		}
		if repo, err := client.RepoOf(input); err == nil {
			again, err := client.RepoOf(client.Remote(reviewkit.PullRequest{Conversation: reviewkit.Conversation{Repo: repo}}).URL)
			require.NoError(t, err)
			assert.Equal(t, repo, again)
		} else {
			require.ErrorIs(t, err, reviewkit.ErrInvalid)
		}
	})
}

func FuzzCommentID(f *testing.F) {
	f.Add("comment-5000000000")
	f.Add("inline-1/..")
	f.Fuzz(func(t *testing.T, id string) {
		client := newClient(t, ghclient.Options{Token: canary, HTTPClient: &http.Client{
			Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
				assert.Regexp(t, `^/repos/acme/shop/(issues|pulls)/comments/[1-9]\d*$`, r.URL.RequestURI())
				w.WriteHeader(http.StatusNotFound)
			}),
		}})
		assert.ErrorIs(t, client.Edit(t.Context(), reviewkit.EditRequest{Conversation: shop7, CommentID: id, Body: "x"}), reviewkit.ErrNotFound)
	})
}
