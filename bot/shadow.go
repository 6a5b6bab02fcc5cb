package bot

import (
	"context"

	"github.com/reviewkit/reviewkit"
)

// shadow reads from a forge and lets no write reach it. Embedding the interface
// also hides the forge's optional ones, which write.
type shadow struct {
	reviewkit.Forge
}

func (shadow) Post(_ context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	return reviewkit.Comment{ID: "shadow", Mine: true, Body: req.Body}, nil
}

func (shadow) Edit(context.Context, reviewkit.EditRequest) error { return nil }

func (shadow) SubmitReview(_ context.Context, req reviewkit.SubmitReviewRequest) (reviewkit.Review, error) {
	return reviewkit.Review{Comment: reviewkit.Comment{ID: "shadow", Mine: true, Body: req.Body}, Verdict: req.Verdict, Commit: req.Commit}, nil
}

func (shadow) Dismiss(context.Context, reviewkit.DismissRequest) error { return nil }

func (shadow) Resolve(context.Context, reviewkit.ResolveRequest) error { return nil }
