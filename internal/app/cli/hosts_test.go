package cli_test

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// traveller is a user with a server for each of three hosts. They refuse every request,
// and note which tokens they were sent.
type traveller struct {
	*user
	// urls are by the prefix of a host's variables, such as "GITEA".
	urls map[string]string
	mu   sync.Mutex
	got  []string
}

var hostToken = regexp.MustCompile(`secret-of-\w+`)

func newTraveller(t *testing.T) *traveller {
	t.Helper()
	u := &traveller{user: newUser(t, obedient), urls: map[string]string{}}
	for _, host := range []string{"GITHUB", "GITEA", "GITLAB"} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			u.mu.Lock()
			defer u.mu.Unlock()
			u.got = append(u.got, host+" "+strings.Join(slices.Compact(hostToken.FindAllString(fmt.Sprint(r.Header, r.URL), -1)), " "))
			http.Error(w, `{"message": "no"}`, http.StatusNotFound)
		}))
		t.Cleanup(server.Close)
		u.urls[host] = server.URL
	}
	u.repo.Git("remote", "add", "origin", "/nowhere")
	return u
}

// setUp sets these hosts' variables, and no others'.
func (u *traveller) setUp(hosts string) {
	maps.DeleteFunc(u.env, func(name, _ string) bool { return strings.HasPrefix(name, "GIT") || strings.HasPrefix(name, "CI_") })
	for host := range strings.FieldsSeq(hosts) {
		u.env[host+"_SERVER_URL"], u.env[host+"_TOKEN"] = u.urls[host], "secret-of-"+host
	}
}

// expand puts a server's URL in place of a word such as $GITEA.
func (u *traveller) expand(s string) string {
	return strings.NewReplacer("$GITHUB", u.urls["GITHUB"], "$GITEA", u.urls["GITEA"], "$GITLAB", u.urls["GITLAB"]).Replace(s)
}

// asked returns who was sent which token since it was last called.
func (u *traveller) asked() []string {
	u.mu.Lock()
	defer u.mu.Unlock()
	got := slices.Compact(u.got)
	u.got = nil
	return got
}

func (u *traveller) requireAsks(host string, out outcome) {
	u.tb.Helper()
	require.Equal(u.tb, []string{host + " secret-of-" + host}, u.asked(), out.stderr)
	assert.Equal(u.tb, 3, out.code, out.stderr)
}

func (u *traveller) requireRefuses(want string, out outcome) {
	u.tb.Helper()
	assert.Contains(u.tb, out.requireOneLine(u.tb, 2), want)
	assert.NotContains(u.tb, out.stderr, "secret-of")
	require.Empty(u.tb, u.asked())
}

const allHosts = "GITHUB GITEA GITLAB"

func TestATokenGoesOnlyToItsOwnHost(t *testing.T) {
	t.Parallel()
	u := newTraveller(t)
	u.setUp(allHosts)
	for host, page := range map[string]string{"GITHUB": "/pull/7", "GITEA": "/pulls/7/files", "GITLAB": "/-/merge_requests/7"} {
		repo := u.urls[host] + "/acme/shop"
		for _, args := range [][]string{{"review", repo + page}, {"check", repo + page}, {"describe", repo + page}, {"stats", repo}} {
			u.requireAsks(host, u.run(t.Context(), args...))
		}
	}
}

func TestTheHostFollowsFromTheNameTheCloneAndTheEnvironment(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	u := newTraveller(t)
	for _, c := range []struct{ setUp, remote, ref, asks, refuses string }{
		{setUp: allHosts, remote: "$GITEA/acme/shop.git", ref: "7", asks: "GITEA"},
		{setUp: allHosts, remote: "$GITLAB/acme/web/shop.git", ref: "!7", asks: "GITLAB"},
		{setUp: allHosts, remote: "$GITEA/acme/other.git", ref: "acme/shop#7", asks: "GITHUB"},
		{setUp: allHosts, remote: "$GITLAB/top/acme/shop.git", ref: "acme/shop#7", asks: "GITHUB"},
		{setUp: allHosts, remote: "git@127.0.0.1:acme/other.git", ref: "acme/shop#7", asks: "GITHUB"},
		{setUp: allHosts, remote: "$GITEA/Acme/shop.git", ref: "acme/shop#7", asks: "GITEA"},
		{setUp: "GITEA GITLAB", remote: "$GITEA/acme/other.git", ref: "acme/shop#7", asks: "GITEA"},
		{setUp: allHosts, remote: "$GITEA/acme/other.git", ref: "acme/shop!7", asks: "GITLAB"},
		{setUp: allHosts, ref: "acme/shop#7", asks: "GITHUB"},
		{setUp: allHosts, ref: "acme/web/shop#7", asks: "GITLAB"},
		{setUp: "GITEA", ref: "acme/shop#7", asks: "GITEA"},
		{setUp: "GITEA", remote: "ssh://git@127.0.0.1:2222/acme/shop.git", ref: "7", asks: "GITEA"},
		{setUp: "GITHUB", remote: "git@alias.test:acme/shop.git", ref: "acme/shop#7", asks: "GITHUB"},

		{setUp: "GITEA GITLAB", ref: "acme/shop#7", refuses: "could be on Gitea (GITEA_SERVER_URL) or GitLab"},
		{setUp: "GITEA GITLAB", remote: "git@127.0.0.1:acme/shop.git", ref: "7", refuses: "could be on Gitea"},
		{setUp: "GITEA GITHUB", remote: "git@127.0.0.1:acme/shop.git", ref: "acme/shop#7", refuses: "could be on GitHub"},
		{setUp: "GITHUB GITLAB", ref: "$GITEA/acme/shop/pulls/7?token=secret-of-mine", refuses: "GITEA_SERVER_URL and GITEA_TOKEN"},
		{setUp: "GITEA", remote: "https://me:secret-of-mine@git.test/acme/shop", ref: "7", refuses: `origin: "git.test/acme/shop" is on no code host`},
		{setUp: "GITLAB", remote: "git@git.test:acme/shop.git", ref: "acme/shop!7", refuses: "not the GitLab that is set up"},
		{setUp: "GITHUB", ref: "acme/shop!7", refuses: "set GITLAB_TOKEN"},
		{setUp: "GITHUB", remote: "$GITHUB/acme/shop", ref: "!7", refuses: "names no pull request"},
		{setUp: "GITEA", remote: "ssh://git@ssh.github.com:443/acme/shop", ref: "acme/shop#7", refuses: "no credential for github.com"},
		{setUp: "GITEA", ref: "https://www.github.com/acme/shop/pull/7", refuses: "no credential for github.com"},
	} {
		t.Log(c)
		u.setUp(c.setUp)
		u.repo.Git("config", "remote.origin.url", u.expand(cmp.Or(c.remote, "/nowhere")))
		if out := u.inRepo("review " + u.expand(c.ref)); c.asks != "" {
			u.requireAsks(c.asks, out)
		} else {
			u.requireRefuses(c.refuses, out)
		}
	}
}

func TestOfTwoHostsOnOneNameTheLongerAddressWins(t *testing.T) {
	t.Parallel()
	u := newTraveller(t)
	u.setUp("GITEA GITLAB")
	u.env["GITLAB_SERVER_URL"] = u.urls["GITEA"] + "/lab/"

	u.run(t.Context(), "review", u.expand("$GITEA/lab/acme/shop/-/merge_requests/7"))
	assert.Equal(t, []string{"GITEA secret-of-GITLAB"}, u.asked())
	u.requireAsks("GITEA", u.run(t.Context(), "review", u.expand("$GITEA/labs/shop/pulls/7")))
}

func TestGitLabsAddressCanComeFromItsCIOrFromGlab(t *testing.T) {
	t.Parallel()
	u := newTraveller(t)
	for _, variable := range []string{"CI_SERVER_URL", "GITLAB_HOST"} {
		u.setUp("")
		u.env["GITLAB_TOKEN"], u.env[variable] = "secret-of-GITLAB", u.urls["GITLAB"]
		u.requireAsks("GITLAB", u.run(t.Context(), "review", u.expand("$GITLAB/acme/shop/-/merge_requests/7")))
	}
}

func TestALoginToGhCountsAsSettingUpGitHub(t *testing.T) {
	t.Parallel()
	u := newTraveller(t)
	u.setUp("GITEA")
	u.env["GITHUB_API_URL"] = u.urls["GITHUB"] + "/api/v3"
	u.requireAsks("GITEA", u.inRepo("review acme/shop#7"))

	u.ghLogins = map[string]string{}
	for _, address := range u.urls {
		u.ghLogins[strings.TrimPrefix(address, "http://")] = "secret-of-GITHUB"
	}
	u.requireAsks("GITHUB", u.inRepo("review acme/shop#7"))

	delete(u.env, "GITEA_TOKEN")
	u.requireRefuses("set GITEA_TOKEN", u.inRepo(u.expand("review $GITEA/acme/shop/pulls/7")))
}

func TestAPayloadIsHandledOnlyOnTheHostThatSentIt(t *testing.T) {
	t.Parallel()
	u := newTraveller(t)
	fromGitea := u.savePayload([]byte(u.expand(`{"action": "synchronized", "sender": {"login": "bob"},
		"repository": {"full_name": "acme/shop", "html_url": "$GITEA/acme/shop", "original_url": ""},
		"pull_request": {"number": 7, "updated_at": "2026-01-01T00:00:00Z"}}`)))
	fromGitLab := u.savePayload([]byte(u.expand(`{"object_kind": "merge_request", "user": {"username": "bob"},
		"project": {"path_with_namespace": "acme/shop", "web_url": "$GITLAB/acme/shop"}, "object_attributes": {"iid": 7, "action": "open"}}`)))
	event := func(name, payload string) outcome {
		return u.run(t.Context(), "event", "--event", name, "--payload", payload)
	}

	u.setUp(allHosts)
	u.requireAsks("GITEA", event("pull_request_sync", fromGitea))
	out := event("Merge Request Hook", fromGitLab)
	u.requireAsks("GITLAB", out)
	assert.Contains(t, out.stdout, "Nothing was written to GitLab.")

	u.setUp("GITHUB GITLAB")
	u.env["GITLAB_SERVER_URL"] = u.urls["GITEA"]
	u.requireRefuses("set GITEA_SERVER_URL and GITEA_TOKEN", event("pull_request", fromGitea))
	u.requireRefuses("a GitLab server that is not set up", event("Merge Request Hook", fromGitLab))

	// Gitea's runner has its own values in GitHub's variables, and GitHub's names for events.
	u.setUp("GITEA")
	maps.Copy(u.env, map[string]string{
		"GITEA_ACTIONS": "true", "GITHUB_ACTIONS": "true", "GITHUB_SERVER_URL": u.urls["GITEA"], "GITHUB_API_URL": u.urls["GITEA"] + "/api/v1",
		"GITHUB_TOKEN": "secret-of-RUNNER", "GITHUB_EVENT_NAME": "pull_request_target", "GITHUB_EVENT_PATH": fromGitea,
	})
	u.requireAsks("GITEA", u.run(t.Context(), "event", "--post"))
	u.requireAsks("GITEA", u.inRepo("review acme/shop#7"))
	delete(u.env, "GITEA_TOKEN")
	assert.Regexp(t, "^::notice.*GITEA_TOKEN", u.run(t.Context(), "event", "--post").stdout)
	assert.Empty(t, u.asked())
}

func TestLocalCommandsReadTheConfigThatTheHostWould(t *testing.T) {
	t.Parallel()
	u := newTraveller(t)
	u.setUp("GITEA")
	from := func(remote string) { u.repo.Git("config", "remote.origin.url", u.expand(remote)) }
	from("$GITEA/acme/shop")
	assert.Contains(t, u.inRepo("config check").stdout, "There is no .gitea/pr-review.json")
	for _, folder := range []string{".forgejo", ".gitlab", ".github"} {
		u.repo.Write(folder+"/pr-review.json", `{"ignore": ["**"]}`)
	}
	for remote, folder := range map[string]string{
		"$GITEA/acme/shop": ".forgejo", "git@gitlab.com:acme/shop": ".gitlab", "git@github.com:acme/shop": ".github", "/nowhere": ".forgejo",
	} {
		from(remote)
		assert.Regexp(t, "^"+folder+"/pr-review.json is valid.\n", u.inRepo("config check").stdout, remote)
	}
	from("git@gitlab.com:acme/shop")
	u.repo.Commit("Configure")
	assert.Contains(t, u.inRepo("review --base HEAD --head HEAD --format json").report(t).Config, ".gitlab/pr-review.json@")
}

func TestDoctorTriesARepositoryOnItsOwnHostAlone(t *testing.T) {
	t.Parallel()
	u := newTraveller(t)
	u.setUp("GITEA GITLAB")
	u.repo.Git("config", "remote.origin.url", u.expand("$GITEA/acme/shop.git"))

	out := u.inRepo("doctor")

	u.requireAsks("GITEA", out)
	assert.Regexp(t, `(?m)^failed +gitea .*GITEA_TOKEN`, out.stdout)
	assert.Regexp(t, `(?m)^warning +gitlab .*no repository to try it on`, out.stdout)
	assert.NotRegexp(t, `(?m)^\w+ +github`, out.stdout)
}
