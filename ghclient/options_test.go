package ghclient_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
)

type env map[string]string

func (e env) get(name string) string { return e[name] }

func keyFile(t *testing.T) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "app.pem")
	require.NoError(t, os.WriteFile(file, appKeyPEM(), 0o600))
	return file
}

// addressesUsed returns where a client would send REST, GraphQL and git requests.
func addressesUsed(t *testing.T, opts ghclient.Options) []string {
	t.Helper()
	var used []string
	opts.Token = canary
	opts.HTTPClient = &http.Client{Transport: inMemory(func(w http.ResponseWriter, r *http.Request) {
		used = append(used, strings.TrimSuffix(r.URL.String(), "/repos/acme/shop/pulls/7"))
		w.WriteHeader(http.StatusNotFound)
	})}
	client, req := newClient(t, opts), reviewkit.ConversationRequest{Conversation: shop7}
	require.ErrorIs(t, errorOf(client.PullRequest(t.Context(), req)), reviewkit.ErrNotFound)
	require.ErrorIs(t, errorOf(client.Threads(t.Context(), req)), reviewkit.ErrNotFound)
	return append(used, strings.TrimSuffix(client.Remote(reviewkit.PullRequest{Conversation: shop7}).URL, "/acme/shop.git"))
}

func TestEachAddressGivesTheOthers(t *testing.T) {
	for _, want := range [][]string{
		{"https://api.github.com", "https://api.github.com/graphql", "https://github.com"},
		{"https://api.acme.ghe.com", "https://api.acme.ghe.com/graphql", "https://acme.ghe.com"},
		{"https://git.example/api/v3", "https://git.example/api/graphql", "https://git.example"},
		{"https://api.example/api/v3", "https://api.example/api/graphql", "https://api.example"},
		{"http://git.example:8080/gh/api/v3", "http://git.example:8080/gh/api/graphql", "http://git.example:8080/gh"},
	} {
		for _, opts := range []ghclient.Options{
			{APIURL: want[0]}, {APIURL: want[0] + "/"}, {GraphQLURL: want[1]}, {WebURL: want[2] + "/"},
			{APIURL: want[0], GraphQLURL: want[1], WebURL: want[2]},
		} {
			assert.Equal(t, want, addressesUsed(t, opts), "%+v", opts)
		}
	}
	assert.Equal(t, "https://api.github.com", addressesUsed(t, ghclient.Options{})[0])
	assert.Equal(t, "https://git.example/api/v3", addressesUsed(t, ghclient.Options{APIURL: "https://Git.Example:443"})[0])
	assert.Equal(t, []string{"https://proxy.example/rest", "https://proxy.example/gql", "https://git.example"},
		addressesUsed(t, ghclient.Options{APIURL: "https://proxy.example/rest", GraphQLURL: "https://proxy.example/gql", WebURL: "https://git.example"}))
}

func TestHostNeedsNoCredential(t *testing.T) {
	host, err := ghclient.Options{APIURL: "https://api.acme.ghe.com"}.Host()
	require.NoError(t, err)
	assert.Equal(t, "acme.ghe.com", host)
	assert.ErrorIs(t, errorOf(ghclient.Options{APIURL: "nonsense"}.Host()), reviewkit.ErrInvalid)
}

func TestNoCredentialSaysHowToSetOne(t *testing.T) {
	opts, err := ghclient.OptionsFromEnv(env{}.get)
	require.NoError(t, err)
	_, err = ghclient.New(opts)
	require.ErrorIs(t, err, reviewkit.ErrUnauthorized)
	assert.ErrorContains(t, err, "set GITHUB_TOKEN")
}

func TestNewRefusesBadOptions(t *testing.T) {
	for says, opts := range map[string]ghclient.Options{
		"the token alone": {Token: "Bearer " + canary},
		"AppPrivateKey":   {AppID: 1, Token: canary},
		"AppID":           {AppPrivateKey: appKeyPEM()},
		"PEM":             {AppID: 1, AppPrivateKey: []byte(canary)},
		"negative":        {Token: canary, Timeout: -1},
	} {
		_, err := ghclient.New(opts)
		require.ErrorIs(t, err, reviewkit.ErrInvalid, says)
		require.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), canary)
	}
}

func TestOptionsComeFromTheEnvironment(t *testing.T) {
	key := strings.TrimSpace(string(appKeyPEM()))
	for _, test := range []struct {
		env  env
		want ghclient.Options
	}{
		{env{"GITHUB_TOKEN": "first\n", "GH_TOKEN": "second"}, ghclient.Options{Token: "first"}},
		{env{"GH_TOKEN": "second"}, ghclient.Options{Token: "second"}},
		{env{"GITHUB_APP_ID": "12", "GITHUB_APP_PRIVATE_KEY": key}, ghclient.Options{AppID: 12, AppPrivateKey: []byte(key)}},
		{env{"GITHUB_APP_ID": "12", "GITHUB_APP_PRIVATE_KEY_FILE": keyFile(t)}, ghclient.Options{AppID: 12, AppPrivateKey: appKeyPEM()}},
		{
			env{"GITHUB_API_URL": "https://a.example", "GITHUB_GRAPHQL_URL": "https://b.example", "GITHUB_SERVER_URL": "https://c.example"},
			ghclient.Options{APIURL: "https://a.example", GraphQLURL: "https://b.example", WebURL: "https://c.example"},
		},
	} {
		got, err := ghclient.OptionsFromEnv(test.env.get)
		require.NoError(t, err)
		assert.Equal(t, test.want, got)
	}
}

func TestABadEnvironmentNamesTheCureAndNoSecret(t *testing.T) {
	key := string(appKeyPEM())
	for says, vars := range map[string]env{
		"set GITHUB_APP_ID":          {"GITHUB_APP_PRIVATE_KEY": key},
		"set GITHUB_APP_PRIVATE_KEY": {"GITHUB_APP_ID": "12", "GITHUB_TOKEN": canary},
		"unset one":                  {"GITHUB_APP_ID": "12", "GITHUB_APP_PRIVATE_KEY": key, "GITHUB_APP_PRIVATE_KEY_FILE": "app.pem"},
		"not its client ID":          {"GITHUB_APP_ID": canary, "GITHUB_APP_PRIVATE_KEY": key},
		"real line breaks":           {"GITHUB_APP_ID": "12", "GITHUB_APP_PRIVATE_KEY": strings.ReplaceAll(key, "\n", `\n`)},
		"the whole .pem file":        {"GITHUB_APP_ID": "12", "GITHUB_APP_PRIVATE_KEY": canary},
		"the path of":                {"GITHUB_APP_ID": "12", "GITHUB_APP_PRIVATE_KEY_FILE": key},
		"GITHUB_API_URL":             {"GITHUB_API_URL": "https://me:" + canary + "@git.example"},
		"GITHUB_GRAPHQL_URL":         {"GITHUB_GRAPHQL_URL": "https://git.example?token=" + canary},
		"GITHUB_SERVER_URL":          {"GITHUB_SERVER_URL": "git.example"},
		"mix github.com":             {"GITHUB_API_URL": "https://git.example/api/v3", "GITHUB_GRAPHQL_URL": "https://api.github.com/graphql"},
		"make them agree":            {"GITHUB_API_URL": "https://git.example/api/v3", "GITHUB_SERVER_URL": "https://github.com"},
	} {
		_, err := ghclient.OptionsFromEnv(vars.get)
		require.ErrorIs(t, err, reviewkit.ErrInvalid, says)
		require.ErrorContains(t, err, says)
		assert.NotContains(t, err.Error(), canary)
		assert.NotContains(t, err.Error(), key[40:60])
	}
}

func TestSecretsListsEveryCredential(t *testing.T) {
	assert.Empty(t, ghclient.SecretsFromEnv(env{"GITHUB_APP_ID": "12"}.get))
	assert.ElementsMatch(t, []string{"a", "b", "c", "d", strings.TrimSpace(string(appKeyPEM()))}, ghclient.SecretsFromEnv(env{
		"GITHUB_TOKEN": "a", "GH_TOKEN": "b", "GITHUB_APP_PRIVATE_KEY": "c", "GITHUB_WEBHOOK_SECRET": "d",
		"GITHUB_APP_PRIVATE_KEY_FILE": keyFile(t),
	}.get))
}

func TestNilGetenvReadsTheProcessesEnvironment(t *testing.T) {
	for _, name := range []string{"GITHUB_API_URL", "GITHUB_GRAPHQL_URL", "GITHUB_SERVER_URL", "GITHUB_APP_ID", "GITHUB_APP_PRIVATE_KEY", "GITHUB_APP_PRIVATE_KEY_FILE"} {
		t.Setenv(name, "")
	}
	t.Setenv("GITHUB_TOKEN", "a-token")
	assert.Equal(t, "a-token", must(ghclient.OptionsFromEnv(nil)).Token)
	assert.Contains(t, ghclient.SecretsFromEnv(nil), "a-token")
}

func FuzzAddresses(f *testing.F) {
	for _, seed := range []string{"https://git.example/api/v3", "https://api.acme.ghe.com/graphql", "http://[::1]:80/", "https://api."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, address string) {
		for _, opts := range []ghclient.Options{{APIURL: address}, {GraphQLURL: address}, {WebURL: address}} {
			host, err := opts.Host()
			if err != nil {
				require.ErrorIs(t, err, reviewkit.ErrInvalid)
				continue
			}
			assert.NotEmpty(t, host)
			if address != "" && !strings.Contains(strings.ToLower(address), "github.com") {
				assert.NotEqual(t, "github.com", host)
			}
		}
	})
}
