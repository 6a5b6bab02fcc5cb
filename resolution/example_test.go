package resolution_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/resolution"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func Example() {
	ctx := context.Background()
	repo, store := kittest.NewWorkspace(), kittest.NewThreadStore("reviewkit[bot]")
	base := repo.Commit("", "Start", nil)
	first := repo.Commit(base, "Add mean", map[string]string{"stats.py": "mean = sum(xs) / len(xs)\n"})
	second := repo.Commit(first, "Guard it", map[string]string{"stats.py": "mean = sum(xs) / len(xs) if xs else 0\n"})
	pr := reviewkit.PullRequest{Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 7}, Change: reviewkit.Change{Base: base, Head: second}}
	store.SetPullRequest(pr)
	must(store.SubmitReview(ctx, reviewkit.SubmitReviewRequest{
		Conversation: pr.Conversation, Commit: first, Verdict: reviewkit.VerdictComment, Body: "An earlier review.",
		Comments: []reviewkit.InlineComment{{
			Path: "stats.py", Side: reviewkit.SideRight, StartLine: 1, Line: 1, Body: "An empty list divides by zero\n<!-- reviewkit-comment -->",
		}},
	}))
	model := llmtest.New(llmtest.Sequence(llmtest.Text(
		`{"results": [{"id": 1, "status": "FIXED", "evidence": "mean = sum(xs) / len(xs) if xs else 0"}]}`)))

	engine := must(resolution.New(model, repo, resolution.Options{}))
	result, checkErr := engine.Check(ctx, store, resolution.Request{PullRequest: pr})
	publication, err := engine.Publish(ctx, store, result) // Even a check that failed may have judged some.
	if err := errors.Join(checkErr, err); err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Results[0].Status, result.Results[0].Title)
	fmt.Println(publication.Open, "open")
	// Output:
	// FIXED An empty list divides by zero
	// 0 open
}
