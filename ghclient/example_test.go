package ghclient_test

import (
	"context"
	"fmt"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func Example() {
	// A real program passes os.Getenv, and needs no fake.
	fake := must(ghtest.NewServer(ghtest.Options{}))
	defer func() { _ = fake.Close() }()
	repo := must(fake.AddRepo("acme/shop", ""))
	must(repo.Commit(ghtest.Commit{Files: map[string]string{"cart.go": "package shop\n"}}))
	must(repo.Commit(ghtest.Commit{Branch: "tax", Files: map[string]string{"tax.go": "package shop\n"}}))
	must(repo.OpenPull(ghtest.NewPull{Author: "alice", Head: "tax", Title: "Add tax"}))

	ctx := context.Background()
	client := must(ghclient.New(must(ghclient.OptionsFromEnv(fake.Getenv(ghtest.AppToken)))))
	conversation := must(client.ParseRef("acme/shop#1"))
	pr := must(client.PullRequest(ctx, reviewkit.ConversationRequest{Conversation: conversation}))
	comment := must(client.Post(ctx, reviewkit.PostRequest{Conversation: conversation, Body: "Thanks, " + pr.Author.Login + "."}))

	fmt.Printf("%s on %q: %s\n", comment.Author.Login, pr.Title, comment.Body)
	// Output: reviewkit[bot] on "Add tax": Thanks, alice.
}

func ExampleParseWebhook() {
	// A workflow has these in GITHUB_EVENT_NAME and GITHUB_EVENT_PATH.
	event, payload := "issue_comment", []byte(`{
		"action": "created", "repository": {"full_name": "acme/shop"}, "issue": {"number": 3}, "sender": {"login": "alice"},
		"comment": {"id": 1, "user": {"login": "alice"}, "body": "@reviewkit help", "created_at": "2030-01-02T03:04:05Z"}
	}`)
	activity := must(ghclient.ParseWebhook(event, payload))
	fmt.Println(activity.Actor.Login, activity.Kind, "on", activity.Conversation)
	// Output: alice commented on acme/shop#3
}
