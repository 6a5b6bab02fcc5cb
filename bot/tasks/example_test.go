package tasks_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/tasks"
)

// reviewer stands in for a [bot.Bot].
type reviewer struct{}

func (reviewer) Accept(_ context.Context, activity reviewkit.Activity) (bot.Job, error) {
	return bot.Job{Kind: bot.JobReview, Conversation: activity.Conversation}, nil
}

func (reviewer) Run(_ context.Context, job bot.Job) (bot.Result, error) {
	return bot.Result{Job: job}, nil
}

func (reviewer) Fail(context.Context, bot.Job, error) error { return nil }

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "tasks")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	ended := make(chan bot.Task, 1)
	queue, err := tasks.Open(ctx, filepath.Join(dir, "tasks.db"), tasks.Options{OnEnd: func(task bot.Task) { ended <- task }})
	if err != nil {
		panic(err)
	}
	defer func() { _ = queue.Close() }()
	if err := queue.Start(ctx, reviewer{}); err != nil {
		panic(err)
	}

	opened := reviewkit.Activity{Kind: reviewkit.ActivityOpened, Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 7}}
	if err := queue.Deliver(ctx, reviewkit.Delivery{ID: "delivery-1", Activity: opened}); err != nil {
		panic(err)
	}
	task := <-ended
	fmt.Println(task.Kind, task.Repo, task.Number, task.Status)
	// Output: review acme/shop 7 completed
}
