package llm_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func slowModel(reply string) *llmtest.Model {
	return llmtest.New(func(context.Context, llm.Request) (llm.Response, error) {
		time.Sleep(time.Second)
		return llmtest.Text(reply), nil
	})
}

func TestEndlessCallersNeverOverspend(t *testing.T) {
	for _, allowance := range []int{0, 300, 1500} {
		synctest.Test(t, func(t *testing.T) {
			caller := newCaller(t, llm.Limits{MaxTokens: 10_000}, nil)
			model := slowModel(strings.Repeat("more ", 1000))
			req := ask(strings.Repeat("code ", 200))
			req.MaxOutputTokens = allowance
			var group sync.WaitGroup
			for range 6 {
				group.Go(func() {
					var err error
					for err == nil {
						_, err = caller.Generate(t.Context(), model, req)
					}
					assert.ErrorIs(t, err, llm.ErrBudget)
				})
			}
			group.Wait()

			assert.LessOrEqual(t, caller.Usage().Tokens(), 10_000)
			assert.Greater(t, caller.Usage().Tokens(), 9_000, "the budget is there to be used")
		})
	}
}

func TestAllowanceShrinksToWhatIsLeft(t *testing.T) {
	reply := llmtest.Text("ok")
	reply.Usage = reviewkit.Usage{InputTokens: 15_000, CachedTokens: 14_000, OutputTokens: 1_000}
	model := llmtest.New(llmtest.Sequence(reply, llmtest.Text("ok")))
	caller := newCaller(t, llm.Limits{MaxTokens: 20_000}, nil)
	for range 2 {
		_, err := caller.Generate(t.Context(), model, ask("hi"))
		require.NoError(t, err)
	}

	assert.Equal(t, llm.DefaultMaxOutputTokens, model.Requests()[0].MaxOutputTokens)
	assert.InDelta(t, 3_990, model.Requests()[1].MaxOutputTokens, 10)
}

func TestReservationsDelayCallsButDoNotFailThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		caller, model := newCaller(t, llm.Limits{MaxTokens: 20_000}, nil), slowModel("ok")
		var group sync.WaitGroup
		for range 6 {
			group.Go(func() {
				_, err := caller.Generate(t.Context(), model, ask("hi"))
				assert.NoError(t, err)
			})
		}
		group.Wait()

		for _, req := range model.Requests() {
			assert.Equal(t, llm.DefaultMaxOutputTokens, req.MaxOutputTokens)
		}
	})
}

func TestAPromptOverTheBudgetIsNeverSent(t *testing.T) {
	model := failing(0, nil)
	_, err := newCaller(t, llm.Limits{MaxTokens: 1000}, nil).Generate(t.Context(), model, ask(strings.Repeat("x", 4000)))
	require.ErrorIs(t, err, llm.ErrBudget)
	assert.Empty(t, model.Requests())
}

func TestOnlyRepliesThatBeganAreCharged(t *testing.T) {
	budget := llm.NewBudget(50_000)
	limits, req := llm.Limits{Budget: budget, MaxAttempts: 1}, ask(strings.Repeat("x", 3000))

	_, err := newCaller(t, limits, nil).Generate(t.Context(), failing(1, reviewkit.ErrRateLimited), req)
	require.Error(t, err)
	assert.Equal(t, 50_000, budget.Remaining())

	cutOff := llmtest.New(func(_ context.Context, req llm.Request) (llm.Response, error) {
		req.OnActivity()
		return llm.Response{}, reviewkit.ErrUnavailable
	})
	_, err = newCaller(t, limits, nil).Generate(t.Context(), cutOff, req)
	require.Error(t, err)
	assert.InDelta(t, 49_000, budget.Remaining(), 50)
}

// silentCutOff uses up its allowance, and reports neither text nor usage.
type silentCutOff struct{}

func (silentCutOff) Generate(context.Context, llm.Request) (llm.Response, error) {
	return llm.Response{Stop: llm.StopLength}, nil
}

func TestACutOffReplyWithNoUsageCostsItsWholeAllowance(t *testing.T) {
	budget := llm.NewBudget(10_000)
	caller, err := llm.NewCaller(llm.CallerOptions{Limits: llm.Limits{Budget: budget}})
	require.NoError(t, err)

	_, err = caller.Generate(t.Context(), silentCutOff{}, llm.Request{MaxOutputTokens: 4000, Messages: []llm.Message{{Role: llm.RoleUser, Text: "hi"}}})

	require.NoError(t, err)
	assert.InDelta(t, 6000, budget.Remaining(), 100)
}
