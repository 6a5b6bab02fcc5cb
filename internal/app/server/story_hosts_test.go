package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	sdk "gitea.dev/sdk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitea"
	"github.com/reviewkit/reviewkit/hosts/gitlab"
	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
	"github.com/reviewkit/reviewkit/internal/dev/giteatest"
)

// storyHost is a repository on a code host, with an author, a maintainer and a bot
// that can write to it but not administer it.
type storyHost struct {
	// prefix starts the names of the host's variables.
	prefix, url, botToken string
	// gitURL has the author's token.
	gitURL, configPath string
	// reader is the bot's view.
	reader interface {
		reviewkit.Forge
		reviewkit.CI
	}
	hook func(address string)
	// open and reply act as the author, and comment as the maintainer.
	open    func(branch, title, description string) reviewkit.Conversation
	reply   func(pr reviewkit.Conversation, thread reviewkit.Thread, body string)
	comment func(pr reviewkit.Conversation, body string)
	// look is called after each step.
	look func(pr reviewkit.Conversation, step string)
}

func onGitea(t *testing.T) storyHost {
	t.Helper()
	return inGiteaRepo(t, giteatest.New(t))
}

func inGiteaRepo(t *testing.T, repo *giteatest.Repo) storyHost {
	t.Helper()
	author, maintainer := repo.Reader, repo.Writer
	repo.Grant(t, author, sdk.AccessModeWrite)
	for name, user := range map[string]*giteatest.User{"author": author, "maintainer": maintainer, "reviewkit": repo.Bot} {
		_, _, err := user.API.Users.UpdateUserSettings(t.Context(), sdk.UserSettingsOptions{FullName: &name})
		require.NoError(t, err)
	}
	reader, err := gitea.New(gitea.Options{ServerURL: repo.ServerURL, Token: repo.Bot.Token})
	require.NoError(t, err)
	browser := repo.Browser(t, author)
	return storyHost{
		prefix: "GITEA", url: repo.ServerURL, botToken: repo.Bot.Token, gitURL: repo.CloneURL(author), configPath: ".gitea/pr-review.json", reader: reader,
		hook: func(address string) { repo.Hook(t, address, secret, "json") },
		open: func(branch, title, description string) reviewkit.Conversation {
			pull, _, err := author.API.PullRequests.CreatePullRequest(t.Context(), repo.Owner, repo.Name,
				sdk.CreatePullRequestOption{Head: branch, Base: giteatest.Branch, Title: title, Body: description})
			require.NoError(t, err)
			return reviewkit.Conversation{Repo: repo.FullName, Number: int(pull.Index)}
		},
		reply: func(pr reviewkit.Conversation, thread reviewkit.Thread, body string) {
			browser.Reply(t, pr, thread.Comments[0], body)
		},
		comment: func(pr reviewkit.Conversation, body string) {
			_, _, err := maintainer.API.Issues.CreateIssueComment(t.Context(), repo.Owner, repo.Name, int64(pr.Number), sdk.CreateIssueCommentOption{Body: body})
			require.NoError(t, err)
		},
		look: photographer(t, repo.ServerURL, browser.Client.Jar),
	}
}

func onGitLab(t *testing.T) storyHost {
	t.Helper()
	fake := gitlabtest.Start(t)
	project := fake.AddProject("acme/ops/shop", gitlabtest.ProjectOptions{ResolveOutdated: true, DiffDelay: 1})
	member := func(login string, role gitlabtest.Role) *gitlabtest.User {
		user := fake.AddUser(login, gitlabtest.UserOptions{Bot: login == "reviewkit"})
		fake.AddMember(project.Path, user, role)
		return user
	}
	author, maintainer, account := member("author", gitlabtest.Developer), member("maintainer", gitlabtest.Maintainer), member("reviewkit", gitlabtest.Developer)
	project.Commit(maintainer, gitlabtest.DefaultBranch, map[string]string{"README.md": "A shop.\n"})
	reader, err := gitlab.New(gitlab.Options{ServerURL: fake.URL, Token: account.Token})
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.Empty(t, fake.QuickActions())
		assert.Empty(t, fake.Unknown())
	})
	post := func(user *gitlabtest.User, pr reviewkit.Conversation, route, body string) {
		user.Do(http.MethodPost, fmt.Sprintf("%s/merge_requests/%d/%s", project.API, pr.Number, route), gitlabtest.Object{"body": body})
	}
	return storyHost{
		prefix: "GITLAB", url: fake.URL, botToken: account.Token, gitURL: project.GitURL(author), configPath: ".gitlab/pr-review.json", reader: reader,
		hook: func(address string) { project.AddWebhook(address, secret) },
		open: func(branch, title, description string) reviewkit.Conversation {
			number, err := author.Do(http.MethodPost, project.API+"/merge_requests", gitlabtest.Object{
				"source_branch": branch, "target_branch": gitlabtest.DefaultBranch, "title": title, "description": description,
			})["iid"].(json.Number).Int64()
			require.NoError(t, err)
			return reviewkit.Conversation{Repo: project.Path, Number: int(number)}
		},
		reply: func(pr reviewkit.Conversation, thread reviewkit.Thread, body string) {
			post(author, pr, "discussions/"+thread.ID+"/notes", body)
		},
		comment: func(pr reviewkit.Conversation, body string) { post(maintainer, pr, "notes", body) },
		look:    func(reviewkit.Conversation, string) {},
	}
}
