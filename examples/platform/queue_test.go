package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/assembly"
	"github.com/reviewkit/reviewkit/hosts/gitlab"
	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
)

func TestADeferredActivityBecomesAJob(t *testing.T) {
	server := gitlabtest.Start(t)
	alice, account := server.AddUser("alice", gitlabtest.UserOptions{}), server.AddUser("reviewkit", gitlabtest.UserOptions{Bot: true})
	server.AddMember("acme", alice, gitlabtest.Developer)
	server.AddMember("acme", account, gitlabtest.Developer)
	project := server.AddProject("acme/shop", gitlabtest.ProjectOptions{})
	project.Commit(alice, "main", map[string]string{"README.md": "A shop.\n"})
	project.AddWebhook("", "secret")
	alice.Do("POST", project.API+"/issues", gitlabtest.Object{"title": "A question"})
	alice.Do("POST", project.API+"/issues/1/notes", gitlabtest.Object{"body": "@reviewkit why?"})
	asked := server.Deliveries()[len(server.Deliveries())-1]
	activity, err := gitlab.ParseWebhook(asked.Event, asked.Payload)
	require.NoError(t, err)
	require.NotEmpty(t, activity.Deferred)

	client, err := gitlab.New(gitlab.Options{ServerURL: server.URL, Token: account.Token})
	require.NoError(t, err)
	b, err := assembly.New(client, assembly.Options{CacheDir: t.TempDir(), Getenv: func(name string) string {
		return map[string]string{"REVIEWKIT_MODEL": "openai/test", "OPENAI_API_KEY": "dummy-key", "OPENAI_BASE_URL": server.URL}[name]
	}})
	require.NoError(t, err)
	q := newQueue(b, reviewkit.SystemClock{})
	for i := range q.lanes {
		q.lanes[i] = make(chan []byte, 1)
	}
	require.NoError(t, q.expand(activity))

	require.Len(t, q.lanes[0], 1)
	var job bot.Job
	require.NoError(t, json.Unmarshal(<-q.lanes[0], &job))
	assert.Equal(t, reviewkit.Conversation{Repo: "acme/shop", Number: 1, Issue: true}, job.Conversation)
}
