package resolution_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/resolution"
)

func TestNoCallWhenNothingHasChanged(t *testing.T) {
	p := reviewed(t, nil, files{"a.go": risky}, risky)
	p.full = true
	writes := p.store.Writes()
	calls := func() int { return p.check(says(resolution.StatusNotFixed, "")).Usage.Calls }

	assert.Zero(t, calls(), "since the comment")
	assert.Equal(t, writes, p.store.Writes())
	p.push(files{"b.go": "b()\n"})
	assert.Equal(t, 1, calls())
	assert.Zero(t, calls(), "since the last check")
	p.push(nil)
	assert.Zero(t, calls(), "a new commit with the same code")
	p.push(files{"b.go": "c()\n"})
	assert.Equal(t, 1, calls())
	assert.Empty(t, p.replies())
}

func TestRevertToACheckedStateIsChecked(t *testing.T) {
	p := reviewed(t, nil, files{"a.go": risky}, risky)
	p.push(files{"b.go": "b()\n"})
	p.check(says(resolution.StatusNotFixed, ""))
	p.push(files{"b.go": "b()\nleak(key)\n"})
	p.review("b.go→leak(key)")
	p.push(files{"b.go": "b()\n"})

	assert.Equal(t, resolution.StatusFixed, p.check(says(resolution.StatusFixed, "leak(key)")).Results[1].Status)
}

func TestPromptHoldsWhatTheModelNeeds(t *testing.T) {
	p := reviewed(t, nil, files{"a.go": filler("a", 900) + risky + filler("b", 900)}, risky)
	p.reply("guest", "Will do. ![PINEAPPLE](x.png)")
	p.pr.Description = "Shares the total. <!-- PINEAPPLE -->"
	p.opts.Prompt, p.opts.Temperature, p.opts.Ignore = "Be stern.", new(0.3), []string{"*.env"}
	p.push(files{
		"a.go": deleted, "z.go": filler("n", 1500) + filler("a", 900) + guard + risky + filler("b", 900),
		"bulk.go": filler("bulk", 3000), "zz/cart.go": "// An empty cart has no items to divide by.\n", "prod.env": "KEY=PINEAPPLE\n",
	})
	result := p.check(says(resolution.StatusNotFixed, ""))

	assert.Equal(t, "z.go:2402", fmt.Sprintf("%s:%d", result.Results[0].Path, result.Results[0].Line))
	for _, want := range []string{
		"Split the bill", "Shares the total.", "An empty cart divides by zero.", "Reply from guest:\nWill do.", "Fix everything",
		"\n901 " + risky, "\n2402 " + risky, "+2401 " + guard, "renamed from a.go", "+1 // An empty cart", "left out for length", "Be stern.", "submit_results",
	} {
		assert.Contains(t, p.prompt(), want)
	}
	assert.NotContains(t, p.prompt(), "PINEAPPLE")
	assert.Less(t, len(p.prompt()), 50<<10)
	assert.InDelta(t, 0.3, *p.model.Requests()[0].Temperature, 0)
}

func TestOneCallForAllUnlessTheyDoNotFit(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	quotes := strings.SplitAfter(strings.TrimSuffix(filler("a", 100), "\n"), "\n")
	// An overflow that states no window is first tried with two lower output limits.
	for window, wantCalls := range map[int]int{1 << 20: 1, 60_000: 3 + 2} {
		p := reviewed(t, nil, files{"a.go": filler("a", 100)}, quotes...)
		p.full = true
		p.push(files{"a.go": guard + filler("a", 100)})
		result := p.check(func(ctx context.Context, req llm.Request) (llm.Response, error) {
			if len(llmtest.Prompt(req)) > window {
				return llm.Response{}, llm.ErrContextOverflow
			}
			return says(resolution.StatusFixed, guard)(ctx, req)
		})

		assert.Equal(t, wantCalls, result.Usage.Calls)
		assert.Contains(t, p.summary(), "100 fixed")
	}
}

func TestFailedCheckLeavesThreadsAsTheyAreAndIsTriedAgain(t *testing.T) {
	p := reviewed(t, nil, files{"a.go": risky}, risky)
	p.push(files{"a.go": guard + risky})
	engine := p.engine(func(context.Context, llm.Request) (llm.Response, error) { return llmtest.Text("All fixed!"), nil })
	result, err := engine.Check(t.Context(), p.store, resolution.Request{PullRequest: p.pr})
	require.Error(t, err)
	assert.Len(t, result.Problems, 1)
	_, err = engine.Publish(t.Context(), p.store, result)
	require.NoError(t, err)
	assert.False(t, p.threads()[0].Resolved)

	assert.Equal(t, resolution.StatusFixed, p.check(says(resolution.StatusFixed, guard)).Results[0].Status)
}

func TestFindingInAnIgnoredFileReachesNoModel(t *testing.T) {
	p := reviewed(t, nil, files{"a.go": risky}, risky)
	p.push(files{"a.go": guard + risky, "b.go": guard})
	p.opts.Ignore = []string{"a.go"}

	assert.Zero(t, p.check(says(resolution.StatusFixed, guard)).Usage.Calls)
}

func TestBadOptionsAreRefused(t *testing.T) {
	for _, opts := range []resolution.Options{
		{Temperature: new(2.5)}, {Timeout: -1}, {Ignore: []string{"["}}, {Limits: llm.Limits{MaxTokens: -1}}, {Identity: reviewkit.Identity{Name: "a b"}},
	} {
		_, err := resolution.New(llmtest.New(nil), kittest.NewWorkspace(), opts)
		require.ErrorIs(t, err, reviewkit.ErrInvalid)
	}
}
