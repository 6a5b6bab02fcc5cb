package gitea_test

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	sdk "gitea.dev/sdk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/dev/giteatest"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
)

func permissionsIn(t *testing.T, repo *giteatest.Repo, logins ...string) (all []reviewkit.Permission) {
	t.Helper()
	for _, login := range logins {
		permission, err := clientOf(t, repo, repo.Bot).Permission(t.Context(), reviewkit.PermissionRequest{Repo: repo.FullName, Login: login})
		if err != nil {
			require.ErrorIs(t, err, reviewkit.ErrForbidden)
			require.ErrorContains(t, err, "add the scope read:organization")
			permission = "refused"
		}
		all = append(all, permission)
	}
	return all
}

// lacking returns the permissions that a token is known to lack.
func lacking(t *testing.T, repo *giteatest.Repo, token string) (names []string) {
	t.Helper()
	report, err := clientOf(t, repo, &giteatest.User{Token: token}).Access(t.Context(), repo.FullName)
	require.NoError(t, err)
	for _, access := range report {
		if access.Err != nil {
			names = append(names, access.Permission)
		}
	}
	return names
}

func TestPermissionsInAPersonsRepositoryNeedNoAdmin(t *testing.T) {
	t.Parallel()
	repo := giteatest.New(t)
	logins := []string{strings.ToUpper(repo.Writer.Login), repo.Bot.Login, repo.Reader.Login, repo.Outsider.Login, "nobody-here", "../x"}
	assert.Equal(t, []reviewkit.Permission{"write", "write", "read", "read", "none", "none"}, permissionsIn(t, repo, logins...))
	assert.Equal(t, []string{"Write access"}, lacking(t, repo, repo.Reader.Token))
	_, _, err := repo.Writer.API.Repositories.EditRepo(t.Context(), repo.Owner, repo.Name, sdk.EditRepoOption{Private: new(true)})
	require.NoError(t, err)
	assert.Equal(t, []reviewkit.Permission{"write", "write", "read", "none", "none", "none"}, permissionsIn(t, repo, logins...))

	assert.Empty(t, lacking(t, repo, repo.Bot.Token))
	assert.Equal(t, []string{"write:issue"}, lacking(t, repo, repo.Bot.NewToken(t, "write:repository", "read:user")))
	access := func(token string) error {
		return errorOf(clientOf(t, repo, &giteatest.User{Token: token}).Access(t.Context(), repo.FullName))
	}
	require.ErrorIs(t, access(repo.Outsider.Token), reviewkit.ErrNotFound)
	require.ErrorIs(t, access("0123456789"), reviewkit.ErrUnauthorized)
	require.ErrorContains(t, access(repo.Bot.NewToken(t, "write:repository", "write:issue")), "read:user")
}

func TestPermissionsInAnOrganizationAreNeverGuessed(t *testing.T) {
	t.Parallel()
	repo := giteatest.NewInOrganization(t)
	join := func(team *sdk.Team, user *giteatest.User) {
		require.NoError(t, errorOf(repo.Writer.API.Organizations.AddTeamMember(t.Context(), team.ID, user.Login)))
	}
	teamOf := func(user *giteatest.User, code string) *sdk.Team {
		team, _, err := repo.Writer.API.Organizations.CreateTeam(t.Context(), repo.Owner, sdk.CreateTeamOption{
			Name: code, Permission: sdk.AccessModeRead, IncludesAllRepositories: true, UnitsMap: map[string]string{"repo.code": code, "repo.pulls": "write"},
		})
		require.NoError(t, err)
		join(team, user)
		return team
	}
	logins := []string{repo.Writer.Login, repo.Reader.Login, repo.Outsider.Login, "nobody-here"}
	expect := func(lacks bool, want ...reviewkit.Permission) {
		t.Helper()
		assert.Equal(t, want, permissionsIn(t, repo, logins...))
		assert.Equal(t, lacks, slices.Contains(lacking(t, repo, repo.Bot.Token), "The list of writers"))
	}
	expect(false, "write", "read", "read", "none")

	// Gitea itself calls the members of this team readers, though they can push.
	developers := teamOf(repo.Reader, "write")
	expect(false, "write", "write", "read", "none")
	repo.Grant(t, repo.Bot, sdk.AccessModeAdmin)
	expect(false, "admin", "write", "read", "none")

	// The members of this one can be assigned, but cannot push.
	teamOf(repo.Outsider, "read")
	expect(true, "admin", "refused", "refused", "none")
	join(developers, repo.Bot)
	expect(true, "admin", "refused", "refused", "none")
	repo.Bot.Token = repo.Bot.NewToken(t, "write:repository", "write:issue", "read:user", "read:organization")
	expect(false, "admin", "write", "read", "none")
	repo.Grant(t, repo.Bot, sdk.AccessModeWrite)
	expect(true, "refused", "write", "refused", "none")
}

func TestAForkTakesAPushOnlyIfItsAuthorAllowsIt(t *testing.T) {
	t.Parallel()
	repo := giteatest.New(t)
	fork := repo.Fork(t, repo.Outsider)
	head := fork.Commit(t, branch, map[string]string{file: lines("line")})
	p := &pull{T: t, repo: repo, bot: clientOf(t, repo, repo.Bot)}
	p.pr.Conversation = fork.OpenPullRequest(t, branch, "WIP: A change", "")
	p.refresh()
	assert.Equal(t, []string{fork.FullName, branch, head}, []string{p.pr.HeadRepo, p.pr.HeadBranch, p.pr.Change.Head})
	assert.True(t, p.pr.Draft)

	withToken := func(remote reviewkit.Remote) string {
		credentials, err := remote.Credentials(t.Context(), false)
		require.NoError(t, err)
		return strings.Replace(remote.URL, "://", "://"+credentials.Username+":"+credentials.Password+"@", 1)
	}
	git, remote := gittest.New(t), p.bot.Remote(p.pr)
	git.Git("fetch", "--quiet", withToken(remote), remote.Refs[0])
	git.Git("checkout", "--quiet", head)
	git.Write(file, "fixed\n")
	git.Commit("Fix it")
	for _, allowed := range []bool{false, true} {
		_, _, err := repo.Outsider.API.PullRequests.EditPullRequest(t.Context(), repo.Owner, repo.Name, p.number(), sdk.EditPullRequestOption{AllowMaintainerEdit: &allowed})
		require.NoError(t, err)
		access, err := p.bot.PushAccess(t.Context(), reviewkit.RepoRequest{Repo: p.pr.HeadRepo})
		require.NoError(t, err)
		assert.Equal(t, allowed, !access.NoContents)
		assert.Equal(t, allowed, git.Command("push", withToken(access.Remote), "HEAD:refs/heads/"+branch).Run() == nil)
	}
	gone, err := p.bot.PushAccess(t.Context(), reviewkit.RepoRequest{Repo: repo.Owner + "/gone"})
	require.NoError(t, err)
	assert.True(t, gone.NoContents)

	// The fork's branch of that name is not this one. Another run opens it first.
	repo.Commit(t, branch, map[string]string{"other.txt": "other\n"})
	var quicker reviewkit.Conversation
	late := clientOf(t, repo, repo.Bot, through(func(req *http.Request) (*http.Response, error) {
		if req.Method == http.MethodPost {
			quicker = repo.OpenPullRequest(t, branch, "First", "")
		}
		return http.DefaultTransport.RoundTrip(req)
	}))
	opened, err := late.OpenPullRequest(t.Context(), reviewkit.OpenPullRequestRequest{Repo: repo.FullName, HeadBranch: branch, BaseBranch: giteatest.Branch, Title: "Second"})
	require.NoError(t, err)
	assert.Equal(t, quicker, opened.Conversation)
}

func TestStatusesAndOtherListsOfARepository(t *testing.T) {
	t.Parallel()
	repo := giteatest.New(t)
	bot, api, in := clientOf(t, repo, repo.Bot), repo.Writer.API, repo.OpenIssue(t, "A question", "")
	issue, err := bot.Issue(t.Context(), reviewkit.ConversationRequest{Conversation: in})
	require.NoError(t, err)

	report := reviewkit.CheckReport{Repo: repo.FullName, Commit: issue.Commit, Name: "review", State: "unheard-of", Title: strings.Repeat("é", 300)}
	require.ErrorIs(t, bot.ReportCheck(t.Context(), report), reviewkit.ErrInvalid)
	report.State = reviewkit.CheckNeutral
	require.NoError(t, bot.ReportCheck(t.Context(), report))
	combined, _, err := api.Repositories.GetCombinedStatus(t.Context(), repo.Owner, repo.Name, issue.Commit)
	require.NoError(t, err)
	assert.Equal(t, sdk.StatusSuccess, combined.State, "a neutral check holds nothing up")
	for _, state := range []sdk.StatusState{"error", "skipped", "unheard-of"} {
		_, _, err := api.Repositories.CreateStatus(t.Context(), repo.Owner, repo.Name, issue.Commit, sdk.CreateStatusOption{Context: string(state), State: state})
		require.NoError(t, err)
	}

	// A server may have pages of any size.
	small := clientOf(t, repo, repo.Bot, through(func(req *http.Request) (*http.Response, error) {
		req.URL.RawQuery = strings.Replace(req.URL.RawQuery, "limit=50", "limit=2", 1)
		return http.DefaultTransport.RoundTrip(req)
	}))
	runs, err := small.CIRuns(t.Context(), reviewkit.CIRequest{Repo: repo.FullName, Commit: issue.Commit})
	require.NoError(t, err)
	states := map[string]reviewkit.CheckState{}
	for _, run := range runs {
		states[run.Name] = run.State
	}
	assert.Equal(t, map[string]reviewkit.CheckState{"review": "neutral", "error": "failed", "skipped": "neutral", "unheard-of": "running"}, states)

	for n := 1; n <= 11; n++ {
		require.NoError(t, errorOf(bot.Post(t.Context(), reviewkit.PostRequest{Conversation: in, Body: fmt.Sprint("lesson ", n)})))
	}
	recent, err := small.RecentComments(t.Context(), reviewkit.RecentCommentsRequest{Repo: repo.FullName, Prefix: "lesson"})
	require.NoError(t, err)
	require.Len(t, recent, 7, "the last four pages")
	assert.Equal(t, []string{"lesson 11", "lesson 5"}, []string{recent[0].Body, recent[6].Body})

	// Gitea itself answers 500 for these.
	in.Number = 99
	require.ErrorIs(t, errorOf(bot.Comments(t.Context(), reviewkit.ConversationRequest{Conversation: in})), reviewkit.ErrNotFound)
	require.ErrorIs(t, errorOf(bot.Post(t.Context(), reviewkit.PostRequest{Conversation: in, Body: "x"})), reviewkit.ErrNotFound)

	name, err := bot.RepoByID(t.Context(), combined.Repository.ID)
	require.NoError(t, err)
	assert.Equal(t, repo.FullName, name)

	link := bot.Link(reviewkit.LinkRequest{Repo: repo.FullName, Commit: issue.Commit, Path: "README.md", Line: 1})
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, link, nil)
	require.NoError(t, err)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	assert.Contains(t, string(page), `id="L1"`, "a rendered file shows its lines")
}
