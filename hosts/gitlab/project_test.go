package gitlab_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
)

func TestMergeRequestFromAFork(t *testing.T) {
	t.Parallel()
	w, ctx := newWorld(t, gitlabtest.ProjectOptions{Public: true, CIConfigPath: "./ci/main.yml"}), t.Context()
	bob := w.server.AddUser("bob", gitlabtest.UserOptions{})
	fork := w.server.AddProject("bob/shop", gitlabtest.ProjectOptions{Public: true, ForkOf: w.project, CIConfigPath: "ci.yml@other/project"})
	w.server.AddMember("bob", bob, gitlabtest.Owner)
	w.head = fork.Commit(bob, "topic", tree{"a.txt": "one\n"})
	w.mr = reviewkit.Conversation{Repo: strings.ToUpper(repo), Number: w.iidOf(bob.Do("POST", fork.API+"/merge_requests", object{
		"source_branch": "topic", "target_branch": "main", "target_project_id": w.project.ID, "title": "Draft: A change", "labels": "a,b",
	}))}
	tip := w.project.Commit(w.alice, "main", tree{"later.txt": "later\n"})

	pr, err := w.client.PullRequest(ctx, w.request())
	require.NoError(t, err)
	assert.Equal(t, reviewkit.PullRequest{
		Conversation: reviewkit.Conversation{Repo: repo, Number: 1}, URL: w.server.URL + "/" + repo + "/-/merge_requests/1", Title: "Draft: A change",
		Author: reviewkit.User{Login: "bob"}, Draft: true, Labels: []string{"a", "b"}, Change: reviewkit.Change{Base: tip, Head: w.head},
		BaseBranch: "main", HeadBranch: "topic", HeadRepo: "bob/shop",
	}, pr)
	remote := w.client.Remote(pr)
	assert.Contains(t, gittest.New(t).Git("ls-remote", remote.URL, remote.Refs[0]), w.head)
	require.ErrorIs(t, w.client.ReportCheck(ctx, reviewkit.CheckReport{Repo: repo, Commit: w.head, Name: "review", State: reviewkit.CheckRunning}), reviewkit.ErrForbidden)

	w.push("the project's own branch of that name\n")
	own, err := w.client.OpenPullRequest(ctx, reviewkit.OpenPullRequestRequest{Repo: repo, HeadBranch: "topic", BaseBranch: "main", Title: "Ours"})
	require.NoError(t, err)
	assert.Equal(t, 2, own.Conversation.Number)

	access, err := w.clientOf(bob).PushAccess(ctx, reviewkit.RepoRequest{Repo: repo})
	require.NoError(t, err)
	assert.True(t, access.NoContents)
	assert.Equal(t, []string{"ci/main.yml"}, access.CIPaths)
	access, err = w.client.PushAccess(ctx, reviewkit.RepoRequest{Repo: "bob/shop"})
	require.NoError(t, err)
	assert.False(t, access.NoContents, "only a push would tell")
	assert.Empty(t, access.CIPaths)
	name, err := w.client.RepoByID(ctx, int64(fork.ID))
	require.NoError(t, err)
	assert.Equal(t, "bob/shop", name)
}

func TestLinkedIssuesAreThoseThatAllReadersSee(t *testing.T) {
	t.Parallel()
	for _, forMembers := range []bool{false, true} {
		w := newMergeRequest(t, gitlabtest.ProjectOptions{Public: true, IssuesForMembers: forMembers})
		w.server.AddMember("acme", w.bot, gitlabtest.Developer)
		w.alice.Do("POST", w.project.API+"/issues", object{"title": "confidential", "confidential": true})
		w.alice.Do("POST", w.project.API+"/issues", object{"title": "own"})
		description := "Closes #1, fixes #2, closes acme/private#1, closes acme/public#1, closes acme/members#1"
		for name, opts := range map[string]gitlabtest.ProjectOptions{"private": {}, "public": {Public: true}, "members": {Public: true, IssuesForMembers: true}} {
			w.alice.Do("POST", w.server.AddProject("acme/"+name, opts).API+"/issues", object{"title": name})
		}
		w.alice.Do("PUT", w.api, object{"description": description})

		issues, err := w.client.LinkedIssues(t.Context(), reviewkit.LinkedIssuesRequest{PullRequest: reviewkit.PullRequest{Conversation: w.mr}})
		require.NoError(t, err)
		var titles []string
		for _, issue := range issues {
			titles = append(titles, issue.Title)
		}
		assert.Equal(t, map[bool][]string{false: {"own", "public"}, true: {"public"}}[forMembers], titles)
	}
}

func TestDescriptionIsComparedAfterAWait(t *testing.T) {
	t.Parallel()
	w := newMergeRequest(t, gitlabtest.ProjectOptions{})
	// The first attempt lands and is answered 429, so the second finds another text.
	w.server.Inject(gitlabtest.Fault{Method: "PUT", Status: 429, Applied: true})
	err := w.client.EditDescription(t.Context(), reviewkit.EditDescriptionRequest{Conversation: w.mr, Old: "Why.", New: "New."})
	assert.ErrorIs(t, err, reviewkit.ErrConflict)
}

func TestCI(t *testing.T) {
	t.Parallel()
	w, ctx := newMergeRequest(t, gitlabtest.ProjectOptions{}), t.Context()
	const trace = "section_start:1:get_sources\r\x1b[0KFetching\nsection_end:2:get_sources\r\x1b[0K" +
		"section_start:2:step_script\r$ make test\nFAIL\nsection_end:3:step_script\r\x1b[0Ksection_start:3:after_script\rCleaning\n"
	w.project.AddPipeline(w.head, "topic", gitlabtest.Job{Name: "of a replaced pipeline", Status: "failed"})
	w.project.AddPipeline(w.head, "invalid-file")
	w.project.AddPipeline(w.head, "topic", []gitlabtest.Job{
		{Name: "test", Status: "failed", Trace: trace}, {Name: "lint", Status: "failed", AllowFailure: true}, {Name: "build", Status: "success"},
		{Name: "deploy", Status: "manual"}, {Name: "optional", Status: "manual", AllowFailure: true}, {Name: "later", Status: "created"}, {Name: "stopped", Status: "canceled"},
	}...)
	for _, state := range []reviewkit.CheckState{reviewkit.CheckRunning, reviewkit.CheckRunning, reviewkit.CheckNeutral} {
		require.NoError(t, w.client.ReportCheck(ctx, reviewkit.CheckReport{Repo: repo, Commit: w.head, Name: "review", State: state, Title: strings.Repeat("é", 300)}))
	}

	runs, err := w.client.CIRuns(ctx, reviewkit.CIRequest{Repo: repo, Commit: w.head})
	require.NoError(t, err)
	states, logs := map[string]string{}, map[string]string{}
	for _, run := range runs {
		states[run.Name] = string(run.State) + map[bool]string{true: ", held"}[run.Held] + map[bool]string{true: ", cancelled"}[run.Cancelled]
		log, err := w.client.CILog(ctx, reviewkit.CILogRequest{Repo: repo, Commit: w.head, RunID: run.ID})
		require.NoError(t, err)
		logs[run.Name] = log.Text
	}
	assert.Equal(t, map[string]string{
		"pipeline": "failed", "test": "failed", "lint": "neutral", "build": "passed", "deploy": "running, held",
		"optional": "neutral", "later": "running", "stopped": "failed, cancelled", "review": "neutral",
	}, states)
	assert.Equal(t, "$ make test\nFAIL\n", logs["test"])
	_, err = w.client.CILog(ctx, reviewkit.CILogRequest{Repo: repo, Commit: w.head, RunID: "1"})
	assert.ErrorIs(t, err, reviewkit.ErrNotFound)
}
