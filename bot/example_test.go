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

func Example() {
	// On GitHub, package ghbot supplies the forge, Open and Models.
	forge := kittest.NewForge("reviewkit[bot]")
	forge.SetPermission("alice", reviewkit.PermissionWrite)
	b, err := bot.New(forge, bot.Options{
		Open: func(context.Context, bot.Source) (bot.Workspace, error) {
			return forge.Workspace, nil
		},
		Models: func(string) (llm.LLM, error) { return nil, reviewkit.ErrNotFound },
		Commands: []bot.Command{{Name: "greet", Run: func(_ context.Context, call bot.Call) (string, error) {
			return "Hello, " + call.Args + ".", nil
		}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := b.Handle(context.Background(), reviewkit.Activity{
		Kind: reviewkit.ActivityCommented, Surface: reviewkit.SurfaceIssue, Conversation: forge.OpenIssue("acme/shop", "Hello", ""),
		Comment: reviewkit.Comment{ID: "1", Author: reviewkit.User{Login: "alice"}, Body: "@reviewkit greet world"},
	})
	fmt.Println(result.Markdown, err)
	// Output: Hello, world. <nil>
}
