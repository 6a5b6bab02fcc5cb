package review_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/review"
)

// A real program takes its workspace from workspace.Open and its model from
// langchain.New.
func Example() {
	repo := kittest.NewWorkspace()
	base := repo.Commit("", "Start", nil)
	head := repo.Commit(base, "Add mean", map[string]string{"stats.py": "def mean(xs):\n    return sum(xs) / len(xs)\n"})
	model := llmtest.New(llmtest.Sequence(
		llmtest.Text(`{"findings": [{"path": "stats.py", "quote": "sum(xs) / len(xs)", "severity": "important",
			"title": "An empty list divides by zero"}]}`),
		llmtest.Text(`{"summary": "Adds mean.", "verdicts": [{"id": 1, "keep": true}]}`),
	))

	engine, err := review.New(model, repo, review.Options{
		Reviewers: []review.Reviewer{{Name: "numerics", Prompt: "Find inputs for which the arithmetic fails."}},
	})
	if err != nil {
		log.Fatal(err)
	}
	result, err := engine.Review(context.Background(), review.Request{Change: reviewkit.Change{Base: base, Head: head}})
	for _, finding := range result.Findings {
		fmt.Printf("%s:%d: %s\n", finding.Path, finding.Line, finding.Title)
	}
	if err != nil {
		log.Fatal(err) // The findings stand, but there may be more.
	}
	// Output: stats.py:2: An empty list divides by zero
}
