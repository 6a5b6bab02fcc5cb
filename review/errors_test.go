package review_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/review"
)

func TestAModelThatGivesNoAnswerHasItsOwnKindOfError(t *testing.T) {
	repo := kittest.NewWorkspace()
	base := repo.Commit("", "Start", nil)
	change := reviewkit.Change{Base: base, Head: repo.Commit(base, "Divide", map[string]string{"a.go": "x := 1 / n\n"})}
	for name, replies := range map[string][2]llm.Response{
		"prose":         {llmtest.Text("Looks fine to me!")},
		"endless reads": {llmtest.Call("list_files", `{}`)},
		"no verdict": {
			llmtest.Call("submit_findings", `{"findings": [{"path": "a.go", "quote": "1 / n", "title": "Division by zero"}]}`),
			llmtest.Call("submit_verdicts", `{"verdicts": []}`),
		},
	} {
		engine, err := review.New(llmtest.New(func(_ context.Context, req llm.Request) (llm.Response, error) {
			if req.Agent == "verifier" {
				return replies[1], nil
			}
			return replies[0], nil
		}), repo, review.Options{Effort: review.EffortFast})
		require.NoError(t, err)

		_, err = engine.Review(t.Context(), review.Request{Change: change})

		var failure *reviewkit.Error
		require.ErrorAs(t, err, &failure, name)
		assert.ErrorIs(t, failure, llm.ErrNoAnswer, name)
	}
}
