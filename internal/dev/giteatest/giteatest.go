// Package giteatest gives a test its own users and repository on a real Gitea.
package giteatest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "gitea.dev/sdk"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
)

const (
	variable = "REVIEWKIT_TEST_GITEA_URL"
	// Branch is each repository's default branch.
	Branch = "main"
)

// User is an account. API has its password, and so every scope. Token has those of a bot.
type User struct {
	Login, Token string
	API          *sdk.Client

	password string
}

// Repo is a public repository with one commit. It stays until the server stops.
// Its methods end the test if they fail.
type Repo struct {
	// ServerURL is the server's address, and FullName is Owner/Name.
	ServerURL, Owner, Name, FullName string
	// Writer owns the repository, or its organisation. Bot may write to it and Reader
	// may read it, as collaborators. Outsider has no role.
	Writer, Bot, Reader, Outsider *User

	// pusher commits in git. pulls has the number of each branch's pull request.
	pusher *User
	git    *gittest.Repo
	parent *Repo
	pulls  map[string]int
}

// New makes the accounts and the repository on the server that REVIEWKIT_TEST_GITEA_URL
// names, with an admin's login and password. Without that variable the test is skipped,
// or fails if CI is "true". It is skipped under -short too.
func New(t testing.TB) *Repo {
	t.Helper()
	return create(t, false)
}

// NewInOrganization is [New] for a repository that an organisation owns.
func NewInOrganization(t testing.TB) *Repo {
	t.Helper()
	return create(t, true)
}

func create(t testing.TB, inOrganization bool) *Repo {
	t.Helper()
	const message = "set " + variable + ` to a throwaway server, as eval "$(.ci/gitea start)" does`
	switch {
	case testing.Short():
		t.Skip("a real Gitea is slow")
	case os.Getenv(variable) == "" && os.Getenv("CI") == "true":
		t.Fatal(message)
	case os.Getenv(variable) == "":
		t.Skip(message)
	}
	address, err := url.Parse(os.Getenv(variable))
	require.NoError(t, err)
	root := address.User
	address.User = nil
	r := &Repo{ServerURL: strings.TrimSuffix(address.String(), "/"), Name: "shop", pulls: map[string]int{}}
	password, _ := root.Password()
	admin, suffix := r.signIn(t, root.Username(), password), "-"+strings.ToLower(rand.Text()[:6])
	r.Writer, r.Bot = r.newUser(t, admin, "alice"+suffix), r.newUser(t, admin, "reviewkit"+suffix)
	r.Reader, r.Outsider = r.newUser(t, admin, "rita"+suffix), r.newUser(t, admin, "oscar"+suffix)

	ctx, api, settings := t.Context(), r.Writer.API, sdk.CreateRepoOption{Name: r.Name, DefaultBranch: Branch, AutoInit: true}
	if r.Owner = r.Writer.Login; inOrganization {
		r.Owner = "acme" + suffix
		_, _, err = api.Organizations.CreateOrg(ctx, sdk.CreateOrgOption{Name: r.Owner})
		require.NoError(t, err)
		_, _, err = api.Repositories.CreateOrgRepo(ctx, r.Owner, settings)
	} else {
		_, _, err = api.Repositories.CreateRepo(ctx, settings)
	}
	require.NoError(t, err)
	r.FullName, r.pusher, r.git = r.Owner+"/"+r.Name, r.Writer, gittest.New(t)
	r.Grant(t, r.Bot, sdk.AccessModeWrite)
	r.Grant(t, r.Reader, sdk.AccessModeRead)
	return r
}

func (r *Repo) signIn(t testing.TB, login, password string) *User {
	t.Helper()
	api, err := sdk.NewClient(r.ServerURL, sdk.SetBasicAuth(login, password), sdk.SetGiteaVersion(""))
	require.NoError(t, err)
	return &User{Login: login, API: api, password: password}
}

func (r *Repo) newUser(t testing.TB, admin *User, login string) *User {
	t.Helper()
	user := r.signIn(t, login, rand.Text())
	_, _, err := admin.API.Admin.CreateUser(t.Context(), sdk.CreateUserOption{
		Username: login, Email: login + "@example.com", Password: user.password, MustChangePassword: new(false),
	})
	require.NoError(t, err)
	user.Token = user.NewToken(t, "write:repository", "write:issue", "read:user")
	return user
}

// NewToken returns another token of the account.
func (u *User) NewToken(t testing.TB, scopes ...sdk.AccessTokenScope) string {
	t.Helper()
	token, _, err := u.API.Users.CreateAccessToken(t.Context(), sdk.CreateAccessTokenOption{Name: rand.Text(), Scopes: scopes})
	require.NoError(t, err)
	return token.Token
}

// Grant sets a collaborator's role.
func (r *Repo) Grant(t testing.TB, user *User, role sdk.AccessMode) {
	t.Helper()
	_, err := r.Writer.API.Repositories.AddCollaborator(t.Context(), r.Owner, r.Name, user.Login, sdk.AddCollaboratorOption{Permission: &role})
	require.NoError(t, err)
}

// Fork returns a user's fork, in which that user commits and proposes branches for r.
func (r *Repo) Fork(t testing.TB, user *User) *Repo {
	t.Helper()
	_, _, err := user.API.Repositories.CreateFork(t.Context(), r.Owner, r.Name, sdk.CreateForkOption{})
	require.NoError(t, err)
	fork := *r
	fork.Owner, fork.FullName, fork.pusher = user.Login, user.Login+"/"+r.Name, user
	fork.parent, fork.git, fork.pulls = r, gittest.New(t), map[string]int{}
	return &fork
}

// CloneURL returns the repository's address for git, with a user's token in it.
func (r *Repo) CloneURL(user *User) string {
	return strings.Replace(r.ServerURL, "://", "://"+user.Login+":"+user.Token+"@", 1) + "/" + r.FullName + ".git"
}

// Commit writes and removes files in one commit, pushes it as Writer, and returns its SHA.
// A new branch starts from the default one. It waits until the branch's pull request has the commit.
func (r *Repo) Commit(t testing.TB, branch string, write map[string]string, remove ...string) string {
	t.Helper()
	r.git.Git("fetch", "--quiet", r.CloneURL(r.pusher), "+refs/heads/*:refs/remotes/origin/*")
	start := "origin/" + branch
	if r.git.Git("branch", "--remotes", "--list", start) == "" {
		start = "origin/" + Branch
	}
	r.git.Git("checkout", "--quiet", "--detach", start)
	for path, content := range write {
		r.git.Write(path, content)
	}
	for _, path := range remove {
		r.git.Remove(path)
	}
	sha := r.git.Commit("Change " + branch)
	r.git.Git("push", "--quiet", r.CloneURL(r.pusher), "HEAD:refs/heads/"+branch)
	if number := r.pulls[branch]; number != 0 {
		Await(t, "the pull request to follow its branch", func() bool {
			return strings.HasPrefix(r.git.Git("ls-remote", r.base().CloneURL(r.pusher), fmt.Sprintf("refs/pull/%d/head", number)), sha)
		})
	}
	return sha
}

func (r *Repo) base() *Repo {
	if r.parent != nil {
		return r.parent
	}
	return r
}

// OpenPullRequest proposes a branch for the default one as Writer.
func (r *Repo) OpenPullRequest(t testing.TB, branch, title, description string) reviewkit.Conversation {
	t.Helper()
	base, head := r.base(), branch
	if base != r {
		head = r.Owner + ":" + branch
	}
	pull, _, err := r.pusher.API.PullRequests.CreatePullRequest(t.Context(), base.Owner, base.Name,
		sdk.CreatePullRequestOption{Head: head, Base: Branch, Title: title, Body: description})
	require.NoError(t, err)
	r.pulls[branch] = int(pull.Index)
	return reviewkit.Conversation{Repo: base.FullName, Number: int(pull.Index)}
}

// OpenIssue opens an issue as Writer.
func (r *Repo) OpenIssue(t testing.TB, title, description string) reviewkit.Conversation {
	t.Helper()
	issue, _, err := r.Writer.API.Issues.CreateIssue(t.Context(), r.Owner, r.Name, sdk.CreateIssueOption{Title: title, Body: description})
	require.NoError(t, err)
	return reviewkit.Conversation{Repo: r.FullName, Number: int(issue.Index)}
}

// Hook has Gitea send the events of pull requests, and comments on issues, to an address
// on loopback. The content type is "json" or "form".
func (r *Repo) Hook(t testing.TB, address, secret, contentType string) {
	t.Helper()
	_, _, err := r.Writer.API.Hooks.CreateRepoHook(t.Context(), r.Owner, r.Name, sdk.CreateHookOption{
		Type: sdk.HookTypeGitea, Active: true, Events: []string{"pull_request", "issue_comment"},
		Config: map[string]string{"url": address, "secret": secret, "content_type": contentType},
	})
	require.NoError(t, err)
}

// Record adds a webhook, and returns a function that gives its deliveries since the last call.
func (r *Repo) Record(t testing.TB, secret, contentType string) func() []*http.Request {
	t.Helper()
	var mu sync.Mutex
	var deliveries []*http.Request
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body) // A body that was cut off fails its signature.
		kept := req.Clone(t.Context())
		kept.Body = io.NopCloser(bytes.NewReader(body))
		mu.Lock()
		defer mu.Unlock()
		deliveries = append(deliveries, kept)
	}))
	t.Cleanup(server.Close)
	r.Hook(t, server.URL, secret, contentType)
	return func() (taken []*http.Request) {
		mu.Lock()
		defer mu.Unlock()
		taken, deliveries = deliveries, nil
		return taken
	}
}

// Await polls for up to a minute, since Gitea handles pushes and sends webhooks in the background.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(200 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting for %s", what)
	}
}
