package mention_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/mention"
)

func ExampleEngine_Answer() {
	repo, store := kittest.NewWorkspace(), kittest.NewThreadStore("reviewkit[bot]")
	issue := reviewkit.Issue{Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 3}, Commit: repo.Commit("", "Start", nil)}
	// A real program gets this from a webhook.
	m, _ := mention.Normalize(reviewkit.Activity{
		Kind: reviewkit.ActivityCommented, Conversation: issue.Conversation, Surface: reviewkit.SurfaceIssue,
		Comment: reviewkit.Comment{ID: "1", Body: "@reviewkit where is tax added?"},
	}, "reviewkit")

	engine, err := mention.New(llmtest.New(llmtest.Sequence(llmtest.Text("Nowhere yet."))), repo, mention.Options{})
	if err != nil {
		log.Fatal(err)
	}
	result, err := engine.Answer(context.Background(), store, mention.Request{Mention: m, Issue: &issue})
	fmt.Println(m.Question, result.Answer, err)
	// Output: where is tax added? Nowhere yet. <nil>
}
