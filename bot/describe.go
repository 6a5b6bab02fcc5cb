package bot

import (
	"context"
	"errors"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/describe"
	"github.com/reviewkit/reviewkit/internal/text"
)

func (r *run) describe(ctx context.Context) error {
	if r.pr == nil {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "only a %s can be described", reviewkit.TraitsOf(r.forge).PullRequestNoun)
	}
	if r.draft.Description == nil {
		result, err := r.runner.Describe(ctx, *r.pr)
		if result != nil {
			r.result.Usage = result.Usage
		}
		if err != nil {
			return err
		}
		r.draft.Description = result
		r.stampDraft()
	}
	result := r.draft.Description
	if result.Description == "" {
		r.result.Markdown = r.lang().Text("There is no change to describe.")
		return nil
	}
	return r.publishingStep(ctx, "Writing the description", func(ctx context.Context) error { return r.postDescription(ctx, *result) })
}

func (r *run) postDescription(ctx context.Context, result describe.Result) error {
	// The text has been paid for, so the answer has it if the description cannot.
	r.result.Markdown = result.Description
	err := r.runner.PostDescription(ctx, r.job.Conversation, result)
	r.posted.add(err, func(p *Posted) { p.Description = !r.result.Shadow })
	switch {
	case errors.Is(err, describe.ErrNoPlace):
		r.result.Markdown = text.Paragraphs(r.lang().Text("Here is my text; {1}.", err.Error()), "---", result.Description)
	case err != nil:
		return err
	default:
		r.brief = r.lang().Text("I have added my text to this {1}'s description.", r.writer.Noun())
	}
	return nil
}
