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

// host is a [reviewkit.Forge] in memory, whose repository is empty. On GitHub,
// package ghbot supplies the forge, Open and Models.
type host struct{ *kittest.ThreadStore }

func (host) Issue(_ context.Context, req reviewkit.ConversationRequest) (reviewkit.Issue, error) {
	return reviewkit.Issue{Conversation: req.Conversation}, nil
}

func (host) ReadFiles(context.Context, reviewkit.ReadFilesRequest) ([]reviewkit.File, error) {
	return nil, nil
}

type emptyRepo struct{ *kittest.Workspace }

func (emptyRepo) Close() error { return nil }

func Example() {
	store := kittest.NewThreadStore("reviewkit[bot]")
	store.SetPermission("alice", reviewkit.PermissionWrite)
	b, err := bot.New(host{store}, bot.Options{
		Open: func(context.Context, bot.Source) (bot.Workspace, error) {
			return emptyRepo{kittest.NewWorkspace()}, nil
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
		Kind: reviewkit.ActivityCommented, Surface: reviewkit.SurfaceIssue, Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 3},
		Comment: reviewkit.Comment{ID: "1", Author: reviewkit.User{Login: "alice"}, Body: "@reviewkit greet world"},
	})
	fmt.Println(result.Markdown, err)
	// Output: Hello, world. <nil>
}
