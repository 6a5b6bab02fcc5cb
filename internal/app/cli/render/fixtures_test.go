package render_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/resolution"
	"github.com/reviewkit/reviewkit/review"
)

func finding() reviewkit.Finding {
	return reviewkit.Finding{
		ID: "f1", Path: "shop/cart.go", StartLine: 9, Line: 11, Side: reviewkit.SideRight, Inline: true, Verified: true,
		Severity: reviewkit.SeverityCritical, Kind: reviewkit.KindBug,
		Title:      "`Total` skips the first item",
		Body:       "The loop starts at 1, so a cart with one item costs nothing.",
		Code:       "\tsum := 0\n\tfor i := 1; i < n; i++ {\n\t\tsum += price[i]",
		Suggestion: "\tsum := 0\n\tfor i := 0; i < n; i++ {\n\t\tsum += price[i]",
	}
}

func complete(findings ...reviewkit.Finding) render.Review {
	return render.Review{
		Result: review.Result{
			Status:   reviewkit.StatusComplete,
			Strategy: review.StrategyStandard,
			Summary:  "Adds a total to the cart.",
			Findings: findings,
			Coverage: reviewkit.Coverage{
				Reviewed: []string{"shop/cart.go"},
				Skipped:  []reviewkit.SkippedFile{{Path: "go.sum", Reason: reviewkit.SkipLockFile}},
			},
			Usage: reviewkit.Usage{Calls: 7, InputTokens: 1_012_045, CachedTokens: 9000, OutputTokens: 512, ReasoningTokens: 300, Cost: reviewkit.Cost{Dollars: 2.0121}},
		},
		Models: []string{"openai/test"},
		Config: ".github/pr-review.json",
	}
}

func partial(findings ...reviewkit.Finding) render.Review {
	r := complete(findings...)
	r.Status = reviewkit.StatusPartial
	r.Problems = []string{"shop/big.go has one line of 2 MB [security]"}
	r.Coverage.Skipped = append(r.Coverage.Skipped,
		reviewkit.SkippedFile{Path: "shop/big.go", Reason: reviewkit.SkipTooLarge, Detail: "not reviewed by security"})
	return r
}

// everywhere returns a review with s in all its free text.
func everywhere(s string) render.Review {
	f := finding()
	f.Path, f.Title, f.Body, f.Code, f.Suggestion, f.Reviewers = s, s, s, s, s+"!", []string{s}
	f.URL = s
	r := partial(f)
	r.Closed = []reviewkit.Finding{f}
	r.PullRequest = &reviewkit.PullRequest{URL: s, Title: s, Description: s, BaseBranch: s, HeadBranch: s, Labels: []string{s}}
	r.Publication = &render.Publication{Publication: reviewkit.Publication{SummaryURL: "https://git.test/" + s, Notes: []string{s}}, Error: s}
	r.Check = &resolution.Result{PullRequest: *r.PullRequest, Problems: []string{s}, Results: []resolution.Judgement{
		{Status: resolution.StatusFixed, URL: s, Path: s, Title: s, Explanation: s, Evidence: s, EvidencePath: s},
	}}
	r.Summary, r.Config, r.Models, r.Problems = s, s, []string{s}, []string{s}
	r.Coverage = reviewkit.Coverage{
		Reviewed: []string{s},
		Skipped:  []reviewkit.SkippedFile{{Path: s, Reason: reviewkit.SkipError, Detail: s + "?"}},
	}
	return r
}

func formats() []render.Format {
	return render.ReviewFormats()
}

func printed(t *testing.T, r render.Review, format render.Format, style render.Style) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, r.Write(&out, format, style))
	return out.String()
}
