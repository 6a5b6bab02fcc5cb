package review_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/review"
)

func TestDuplicatesMergeAndDifferentFaultsStayApart(t *testing.T) {
	onLine := func(kind, title, body string) claim {
		return claim{Path: "a.go", Quote: "copy(src, dst)", Severity: "important", Kind: kind, Title: title, Body: body}
	}
	first := onLine("bug", "Nil src panics", "When src is nil the copy panics at run time.")
	f := inMemory(nil, files{"a.go": "copy(src, dst)\nmove(src, dst)\n"})
	elsewhere := first
	elsewhere.Quote = "move(src, dst)"
	for name, tc := range map[string]struct {
		second claim
		want   int
	}{
		"same words":         {first, 1},
		"reworded":           {onLine("bug", "Panic on nil src", "The copy panics if src is nil."), 1},
		"same but for kind":  {onLine("error-handling", first.Title, first.Body), 1},
		"other fault":        {onLine("bug", "Arguments are swapped", "The destination is passed second, so data is overwritten."), 2},
		"other name in code": {onLine("bug", "Nil dst panics", "When dst is nil the copy panics at run time."), 2},
		"same code named":    {onLine("bug", "copy overwrites src", "With src as the first argument, copy writes to src."), 2},
		"other line":         {elsewhere, 2},
	} {
		t.Run(name, func(t *testing.T) {
			tc.second.Severity = "critical"
			result := f.complete(t, team(map[string]llm.Response{"correctness": submit(first), "design": submit(tc.second)}), review.Options{})

			require.Len(t, result.Findings, tc.want)
			assert.Equal(t, reviewkit.SeverityCritical, result.Findings[0].Severity)
			assert.Len(t, result.Findings[0].Reviewers, 3-tc.want)
			assert.Equal(t, tc.want == 1, result.Findings[0].ID == result.Findings[tc.want-1].ID)
		})
	}
}

func TestVerdicts(t *testing.T) {
	claims := submit(
		claim{Path: "a.go", Quote: "package a", Title: "one", Severity: "critical"},
		claim{Path: "a.go", Quote: "func Div", Title: "two", Severity: "suggestion"},
	)
	for name, tc := range map[string]struct {
		verdicts string
		want     []string
		status   reviewkit.Status
	}{
		"refuted":            {`{"id":1,"keep":false},{"id":2,"keep":true}`, []string{"two suggestion"}, reviewkit.StatusComplete},
		"all refuted":        {`{"id":1,"keep":false},{"id":"2","keep":false}`, nil, reviewkit.StatusComplete},
		"merged":             {`{"id":1,"keep":false,"duplicateOf":2},{"id":2,"keep":true}`, []string{"two critical"}, reviewkit.StatusComplete},
		"circle":             {`{"id":1,"keep":false,"duplicateOf":2},{"id":2,"keep":false,"duplicateOf":1}`, []string{"one critical"}, reviewkit.StatusComplete},
		"duplicate of none":  {`{"id":1,"keep":false,"duplicateOf":7},{"id":2,"keep":false}`, []string{"one critical"}, reviewkit.StatusComplete},
		"contradiction":      {`{"id":1,"keep":true},{"id":1,"keep":false},{"id":2,"keep":false}`, []string{"one critical"}, reviewkit.StatusComplete},
		"one left out":       {`{"id":2,"keep":false}`, []string{"one critical"}, reviewkit.StatusPartial},
		"none given":         {``, []string{"one critical", "two suggestion"}, reviewkit.StatusPartial},
		"keep is not stated": {`{"id":1},{"id":2}`, []string{"one critical", "two suggestion"}, reviewkit.StatusPartial},
	} {
		t.Run(name, func(t *testing.T) {
			result, _ := smallChange().review(t, team(map[string]llm.Response{"tests": claims, "verifier": judge(tc.verdicts)}), review.Options{})

			assert.Equal(t, tc.status, result.Status)
			var got []string
			for _, finding := range result.Findings {
				got = append(got, finding.Title+" "+string(finding.Severity))
				assert.Equal(t, tc.status == reviewkit.StatusComplete, finding.Verified)
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestVerifierCanRefuteFromBeyondTheHunk(t *testing.T) {
	body := numbered("a", 40) + "use(count)\n"
	f := inMemory(files{"a.go": body}, files{"a.go": "count := 1\n" + body})
	verifier := llmtest.New(llmtest.Sequence(llmtest.Call("search", `{"pattern": "count"}`), judge(`{"id":1,"keep":false}`)))
	model := team(map[string]llm.Response{"design": submit(claim{Path: "a.go", Quote: "count := 1", Title: "Unused variable"})})
	result := f.complete(t, model, review.Options{Verifier: review.Verifier{Model: verifier, Diagrams: true, Prompt: "Be stern."}})

	assert.True(t, result.Clean())
	assert.Equal(t, "Checked.", result.Summary)
	for _, want := range []string{"a.go:42: use(count)", "Be stern.", "Mermaid", "submit_verdicts"} {
		assert.Contains(t, allPrompts(verifier), want)
	}
}

func TestFindingsBelowTheLevelCostNoVerifier(t *testing.T) {
	model := team(map[string]llm.Response{"tests": submit(divisionByZero())})
	result := smallChange().complete(t, model, review.Options{MinSeverity: reviewkit.SeverityCritical})

	assert.True(t, result.Clean())
	assert.Len(t, model.Requests(), 6)
}

func TestManyFindingsAreVerifiedInBatchesThatFit(t *testing.T) {
	var claims []claim
	for i := 1; i <= 60; i++ {
		claims = append(claims, claim{Path: "a.go", Quote: fmt.Sprintf("a_%d := ", i), Title: fmt.Sprint("Fault ", i)})
	}
	result := inMemory(nil, files{"a.go": numbered("a", 60)}).complete(t, llmtest.New(func(_ context.Context, req llm.Request) (llm.Response, error) {
		switch {
		case req.Agent == "tests":
			return submit(claims...), nil
		case req.Agent == "verifier" && len(req.Messages[0].Text) > 3000:
			return llm.Response{}, llm.ErrContextOverflow
		}
		return quiet(req), nil
	}), review.Options{})

	require.Len(t, result.Findings, 60)
	for _, finding := range result.Findings {
		assert.True(t, finding.Verified)
	}
}
