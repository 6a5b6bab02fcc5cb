package bot_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm"
)

// Package ghbot supplies the forge, Open and Models for GitHub.
func Example() {
	host := &forge{ThreadStore: kittest.NewThreadStore("reviewkit[bot]"), repo: kittest.NewWorkspace()}
	host.SetPermission("alice", reviewkit.PermissionWrite)
	b, err := bot.New(host, bot.Options{
		Open:   func(context.Context, bot.Source) (bot.Workspace, error) { return closable{host.repo}, nil },
		Models: func(string) (llm.LLM, error) { return nil, reviewkit.ErrNotFound },
		Commands: []bot.Command{{Name: "greet", Run: func(_ context.Context, call bot.Call) (string, error) {
			return "Hello, " + call.Args + ".", nil
		}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	outcome, err := b.Handle(context.Background(), reviewkit.Activity{
		Kind: reviewkit.ActivityCommented, Surface: reviewkit.SurfaceIssue, Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 3},
		Comment: reviewkit.Comment{ID: "1", Author: reviewkit.User{Login: "alice"}, Body: "@reviewkit greet world"},
	})
	fmt.Println(outcome.Markdown, err)
	// Output: Hello, world. <nil>
}
