package gitea_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitea"
)

// The suites skip an optional interface that is missing.
var _ interface {
	reviewkit.Forge
	reviewkit.FixHost
	reviewkit.CI
	reviewkit.TraitsReporter
	reviewkit.ActivityExpander
	reviewkit.CheckReporter
	reviewkit.Linker
	reviewkit.Acknowledger
	reviewkit.DescriptionEditor
	reviewkit.DiscussionReader
	reviewkit.RecentCommentReader
	reviewkit.LinkedIssueReader
	reviewkit.HistoryReader
} = (*gitea.Client)(nil)

func ExampleNew() {
	client, err := gitea.New(gitea.Options{ServerURL: "https://git.example.com", Token: "a-token"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(client.ParseRef("https://git.example.com/acme/shop/pulls/7/files"))
	fmt.Println(client.RepoOf("git@git.example.com:acme/shop.git"))
	// Output:
	// acme/shop#7 <nil>
	// acme/shop <nil>
}

func TestBadSettingsAreNamed(t *testing.T) {
	for _, test := range []struct {
		address, token, names string
		kind                  error
	}{
		{"", "token", "GITEA_SERVER_URL", reviewkit.ErrInvalid},
		{"https://me:hidden@git.example.com", "token", "GITEA_SERVER_URL", reviewkit.ErrInvalid},
		{"https://git.example.com", "", "GITEA_TOKEN", reviewkit.ErrUnauthorized},
		{"https://git.example.com", "hidden\ntoken", "GITEA_TOKEN", reviewkit.ErrUnauthorized},
	} {
		opts, err := gitea.OptionsFromEnv(func(name string) string {
			return map[string]string{"GITEA_SERVER_URL": test.address, "GITEA_TOKEN": test.token}[name]
		})
		if err == nil {
			_, err = gitea.New(opts)
		}
		require.ErrorIs(t, err, test.kind)
		require.ErrorContains(t, err, test.names)
		assert.NotContains(t, err.Error(), "hidden")
	}
	assert.Equal(t, ".gitea/pr-review.json", (*gitea.Client)(nil).Traits().ConfigPaths[0])
}

func TestAddressesElsewhereAreRefused(t *testing.T) {
	client, err := gitea.New(gitea.Options{ServerURL: "https://example.com/git/", Token: "token"})
	require.NoError(t, err)
	for _, ref := range []string{"acme/shop#7", "https://example.com/git/acme/shop/pulls/7#issuecomment-3"} {
		got, err := client.ParseRef(ref)
		require.NoError(t, err)
		assert.Equal(t, reviewkit.Conversation{Repo: "acme/shop", Number: 7}, got)
	}
	for _, address := range []string{
		"https://example.org/git/acme/shop/pulls/7", "https://example.com/acme/shop/pulls/7", "https://me:hidden@example.org/git/acme/shop.git",
		"https://example.com:8443/git/acme/shop.git", "acme/..#7", "acme/shop#0", "",
	} {
		for _, err := range []error{errorOf(client.ParseRef(address)), errorOf(client.RepoOf(address))} {
			require.ErrorIs(t, err, reviewkit.ErrInvalid, address)
			assert.NotContains(t, err.Error(), "hidden")
		}
	}
}

func TestTheTokenFollowsNoRedirectAndNoBadName(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the request left its site") }))
	defer elsewhere.Close()
	site := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer site.Close()
	for address, repo := range map[string]string{site.URL: "acme/shop", elsewhere.URL: "acme/.."} {
		client, err := gitea.New(gitea.Options{ServerURL: address, Token: "token"})
		require.NoError(t, err)
		_, err = client.Discussion(t.Context(), reviewkit.ConversationRequest{Conversation: reviewkit.Conversation{Repo: repo, Number: 1}})
		require.ErrorIs(t, err, reviewkit.ErrInvalid)
	}
}
