package review_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/review"
)

func TestReviewedCommitCostsNoCallAndNoWrite(t *testing.T) {
	p := openPull(t, files{"old.go": "var limit = 3\n"}, files{"a.go": risky, "go.sum": "x\n"})
	p.round(fault("a.go", "Division by zero"), claim{Path: "old.go", Quote: "var limit", Title: "Off the diff", Body: "a <b> @c", Suggestion: "var limit = 4"})
	writes := p.store.Writes()

	again := p.round()
	assert.Empty(t, p.model.Requests())
	assert.Equal(t, writes, p.store.Writes())
	assert.False(t, again.Clean(), "not being reported again is no fix")
	assert.Equal(t, []reviewkit.FindingState{reviewkit.StateOpen, reviewkit.StateOpen}, states(again.Findings))

	p.resolveAs("alice")
	p.round()
	assert.Empty(t, p.model.Requests())
	assert.Contains(t, p.summary(), "1 open finding")
	assert.Contains(t, p.summary(), "1 declined")
}

func TestSmallPushSendsAQuarterOfTheBytesAtMost(t *testing.T) {
	sent := func(model *llmtest.Model) (bytes int) {
		for _, req := range model.Requests() {
			bytes += len(llmtest.Prompt(req))
			for _, tool := range req.Tools {
				bytes += len(tool.Name) + len(tool.Description) + len(tool.Schema)
			}
		}
		return bytes
	}
	p := openPull(t, nil, files{"a.go": numbered("first", 500) + risky, "b.go": numbered("second", 499)})
	p.round(fault("a.go", "Division by zero"))
	first := sent(p.model)
	p.push(files{"b.go": numbered("second", 509)})
	result := p.round()

	t.Logf("first review %d bytes, after the push %d", first, sent(p.model))
	assert.LessOrEqual(t, sent(p.model)*4, first)
	assert.Len(t, timesShown(p.model.Requests()), 10)
	assert.Contains(t, allPrompts(p.model), "a.go:501 Division by zero")
	assert.Equal(t, []string{"a.go", "b.go"}, result.Coverage.Reviewed)
	assert.NotEmpty(t, result.Since)
}

func TestKnownFindingNeverGetsASecondThread(t *testing.T) {
	before, after := numbered("a", 20), numbered("b", 20)
	reworded := func(path string) claim { return fault(path, "An empty cart crashes checkout") }
	for name, tc := range map[string]struct {
		edits files
		again claim
	}{
		"moved down":      {files{"a.go": numbered("c", 5) + before + risky + after}, reworded("a.go")},
		"moved in file":   {files{"a.go": before + after + risky}, reworded("a.go")},
		"indented":        {files{"a.go": before + "if ok {\n\t" + risky + "}\n" + after}, reworded("a.go")},
		"renamed":         {files{"a.go": deleted, "z.go": before + risky + after}, reworded("z.go")},
		"other file":      {files{"a.go": before + after, "z.go": risky}, reworded("z.go")},
		"wider quote":     {files{"z.go": "z\n"}, claim{Path: "a.go", Quote: "a_20 := compute(20)\n" + risky, Title: "Crash"}},
		"edited in place": {files{"a.go": before + "sum := price / count\n" + after}, claim{Path: "a.go", Quote: "price / count", Title: "Division by a zero count"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := openPull(t, nil, files{"a.go": before + risky + after})
			id := p.round(fault("a.go", "Division by zero")).Findings[0].ID
			p.push(tc.edits)
			result := p.round(tc.again)

			assert.Len(t, p.threads(), 1)
			require.Len(t, result.Findings, 1)
			assert.Equal(t, id, result.Findings[0].ID)
			assert.Equal(t, tc.again.Path, result.Findings[0].Path)
			assert.Len(t, p.model.Requests(), 6, "a known finding costs no verifier")
		})
	}
}

func TestNewFaultIsNotTakenForAKnownOne(t *testing.T) {
	otherKind := fault("a.go", "Price leaks")
	otherKind.Kind = "security"
	twin := fault("a.go", "Division by zero")
	twin.Line = 22
	const tail = "a()\nb()\n"
	for name, tc := range map[string]struct {
		content string
		claim   claim
	}{
		"other kind":         {risky + "x()\n", otherKind},
		"same code again":    {risky + tail + numbered("a", 18) + risky, twin},
		"new code beside it": {risky + "charge(total, total)\n", claim{Path: "a.go", Quote: risky + "charge(total, total)", Title: "Charged twice"}},
		"its replacement":    {"total := price * 2\n", claim{Path: "a.go", Quote: "price * 2", Kind: "bug", Title: "Customers pay double"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := openPull(t, nil, files{"a.go": risky + tail})
			p.round(fault("a.go", "Division by zero"))
			p.push(files{"a.go": tc.content})
			result := p.round(tc.claim)

			assert.Len(t, p.threads(), 2)
			require.Len(t, result.Findings, 2)
			assert.NotEqual(t, result.Findings[0].ID, result.Findings[1].ID)
		})
	}
}

func TestFindingOnDeletedLinesIsKnownAfterARebase(t *testing.T) {
	p := openPull(t, files{"a.go": numbered("a", 9) + "requireLogin(user)\n"}, files{"a.go": numbered("a", 9)})
	p.round(claim{Path: "a.go", Quote: "requireLogin(user)", Title: "Login check removed"})
	p.rebase(files{"a.go": "top()\n" + numbered("a", 9) + "requireLogin(user)\n"}, files{"a.go": "top()\n" + numbered("a", 9)})
	result := p.fullRound(claim{Path: "a.go", Quote: "requireLogin(user)", Title: "Anyone can call this"})

	assert.Len(t, p.threads(), 1)
	assert.Equal(t, "a.go LEFT 11-11 inline=true", where(result.Findings[0]))
}

func TestDeclinedFindingStaysQuietUntilItsCodeChanges(t *testing.T) {
	p := openPull(t, nil, files{"a.go": risky})
	p.round(fault("a.go", "Division by zero"))
	p.resolveAs("guest")
	assert.Len(t, p.round().Findings, 1, "an author who cannot write cannot decline")

	p = openPull(t, nil, files{"a.go": risky})
	p.round(fault("a.go", "Division by zero"))
	p.resolveAs("alice")
	result := p.fullRound(fault("a.go", "Crash"))
	assert.True(t, result.Clean())
	assert.Equal(t, []reviewkit.FindingState{reviewkit.StateDeclined}, states(result.Closed))
	assert.Contains(t, allPrompts(p.model), "Do not raise these again:\n<findings>\na.go:1 Division by zero")

	p.push(files{"a.go": "total := price / (quantity - 1)\n"})
	result = p.round(claim{Path: "a.go", Quote: "price / (quantity - 1)", Title: "Division by zero for one item"})
	assert.Equal(t, []reviewkit.FindingState{reviewkit.StateBack}, states(result.Findings))
	require.Len(t, p.threads(), 1)
	assert.False(t, p.threads()[0].Resolved)
	assert.Contains(t, p.threads()[0].Comments[1].Body, "This is back")
}

func TestRebaseShowsOnlyTheBranchsOwnChanges(t *testing.T) {
	shared := numbered("s", 40)
	p := openPull(t, files{"shared.go": shared, "up.go": "up()\n"}, files{"shared.go": shared + "mine()\n", "a.go": "a()\n"})
	p.round()

	p.rebase(files{"shared.go": "theirs()\n" + shared, "up.go": "upstream()\n"}, files{"shared.go": "theirs()\n" + shared + "mine()\n"})
	assert.True(t, p.round().Clean())
	assert.Empty(t, p.model.Requests())
	assert.Contains(t, p.summary(), p.pr.Change.Head[:7])

	// The branch's file is the same as before, but now it undoes the base's work.
	p.rebase(files{"shared.go": "guard()\ntheirs()\n" + shared}, files{"shared.go": "theirs()\n" + shared + "mine()\n", "a.go": "a()\nbug()\n"})
	p.round()
	for line, want := range map[string]bool{"-1 guard()": true, "+2 bug()": true, "mine()": false, "+1 a()": false, "upstream()": false} {
		assert.Equal(t, want, strings.Contains(allPrompts(p.model), line), line)
	}
}

func TestLinesThatAPushTakesBackAreReviewed(t *testing.T) {
	p := openPull(t, nil, files{"a.go": "start()\ncheckAuth()\nserve()\n"})
	p.round()
	p.push(files{"a.go": "start()\nserve()\n"})
	result := p.round(claim{Path: "a.go", Line: 2, Quote: "checkAuth()", Title: "No auth"})

	assert.Contains(t, allPrompts(p.model), "-2 checkAuth()")
	assert.Equal(t, "a.go RIGHT 2-2 inline=true", where(result.Findings[0]))
}

func TestFileThatStopsBeingSkippedIsReviewedWhole(t *testing.T) {
	p := openPull(t, nil, files{"a.go": "// Code generated by x. DO NOT EDIT.\n" + numbered("a", 30)})
	p.round()
	p.push(files{"a.go": numbered("a", 30)})
	p.round()

	assert.Len(t, timesShown(p.model.Requests()), 30)
}

func TestChangedBaseBranchIsReviewedInFull(t *testing.T) {
	p := openPull(t, nil, files{"a.go": risky})
	p.round(fault("a.go", "Division by zero"))
	p.pr.BaseBranch = "release"
	result := p.round(fault("a.go", "Crash"))

	assert.Empty(t, result.Since)
	assert.Len(t, p.model.Requests(), 6)
	assert.Len(t, p.threads(), 1)
}

func TestPartialReviewIsMadeUpFor(t *testing.T) {
	p := openPull(t, nil, files{"a.go": numbered("a", 400), "b.go": numbered("b", 400), "c_test.go": numbered("c", 400)})
	p.opts = solo()
	p.opts.Publishing.Approve, p.opts.Limits.MaxTokens = true, 10_500
	result, err := p.engine(team(nil)).ReviewPullRequest(t.Context(), p.store, review.PullRequestRequest{PullRequest: p.pr})
	require.ErrorIs(t, err, llm.ErrBudget)
	p.publish(result)
	assert.Contains(t, p.summary(), "The review is incomplete")
	assert.Contains(t, p.summary(), "`c_test.go`: budget")
	assert.Empty(t, p.verdicts())
	assert.Equal(t, reviewkit.CheckFailed, p.store.Checks()[0].State)

	p.push(files{"a.go": numbered("a", 401)})
	assert.True(t, p.round().Clean())
	assert.Len(t, timesShown(p.model.Requests()), 401)
	assert.Contains(t, p.summary(), "No open findings")
	assert.Equal(t, []reviewkit.Verdict{reviewkit.VerdictApprove}, p.verdicts())
}

func TestReviewThatLostMoreThanFilesIsRepeated(t *testing.T) {
	for _, failing := range []string{"verifier", ""} {
		p := openPull(t, nil, files{"a.go": risky})
		result, err := p.engine(llmtest.New(func(_ context.Context, req llm.Request) (llm.Response, error) {
			if failing == "" || req.Agent == failing {
				return llmtest.Text("no"), nil
			}
			return submit(fault("a.go", "Division by zero")), nil
		})).ReviewPullRequest(t.Context(), p.store, review.PullRequestRequest{PullRequest: p.pr})
		require.Error(t, err)
		p.publish(result)
		assert.Contains(t, p.summary(), "not an all-clear")

		p.round(fault("a.go", "Division by zero"))
		assert.NotEmpty(t, p.model.Requests())
		assert.Len(t, p.threads(), 1)
		assert.NotContains(t, p.summary(), "all-clear")
	}
}
