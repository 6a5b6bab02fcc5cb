package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/resolution"
	"github.com/reviewkit/reviewkit/review"
)

// ReviewRequest is a pull request to review or, if that is nil, a local change.
type ReviewRequest struct {
	PullRequest *reviewkit.PullRequest
	Change      reviewkit.Change
	// Full ignores what was reviewed before. NoCheck leaves out the check.
	Full, NoCheck bool
}

// Review reviews a change and, on a pull request, checks the earlier findings at
// the same time. It writes nothing. The draft is nil if the options or the models
// cannot work; otherwise it is usable whatever the error.
func (r *Runner) Review(ctx context.Context, req ReviewRequest) (*Draft, error) {
	d, err := r.review(ctx, req)
	return d, r.redactor.Error(err)
}

func (r *Runner) review(ctx context.Context, req ReviewRequest) (*Draft, error) {
	reviewer, missing, err := buildEngine(r.opts.Models, r.progress.main(), r.reviewEngine)
	d := &Draft{runner: r, reviewer: reviewer}
	switch {
	case err != nil || req.PullRequest == nil || req.NoCheck || !r.opts.Config.Resolution.Enabled:
	case missing != nil:
		d.checker, err = r.checkEngine(missing.models, nil)
	default:
		// If only the check lacks its key, the review can still finish.
		d.checker, _, err = buildEngine(r.opts.Models, r.progress.side(), r.checkEngine)
	}
	if err != nil {
		return nil, err
	}
	if req.PullRequest == nil {
		d.review = new(review.Result)
		*d.review, err = d.reviewer.Review(ctx, review.Request{Change: req.Change, JobID: r.opts.JobID})
	} else {
		err = d.reviewAndCheck(ctx, review.PullRequestRequest{PullRequest: *req.PullRequest, Full: req.Full, JobID: r.opts.JobID})
	}
	if err := missing.needed(); err != nil {
		return nil, err
	}
	return d, err
}

// Check judges a pull request's open findings, or the one in whose thread
// commentID is. Someone asked for it, so it passes over none. It writes nothing,
// and returns as [Runner.Review] does.
func (r *Runner) Check(ctx context.Context, pr reviewkit.PullRequest, commentID string) (*Draft, error) {
	checker, missing, err := buildEngine(r.opts.Models, r.progress.main(), r.checkEngine)
	if err != nil {
		return nil, r.redactor.Error(err)
	}
	result, err := checker.Check(ctx, r.opts.Host, resolution.Request{PullRequest: pr, CommentID: commentID, Full: true, JobID: r.opts.JobID})
	if err := missing.needed(); err != nil {
		return nil, r.redactor.Error(err)
	}
	return &Draft{runner: r, checker: checker, check: &result}, r.redactor.Error(err)
}

func (r *Runner) reviewEngine(models config.Models, notifier reviewkit.Notifier) (*review.Engine, error) {
	opts, model, err := r.opts.Config.ReviewOptions(models)
	if model == nil && err == nil && slices.ContainsFunc(r.opts.Reviewers, func(own review.Reviewer) bool { return own.Model == nil }) {
		model, err = r.opts.Config.DefaultModel(models)
	}
	if err != nil {
		return nil, err
	}
	opts = r.extend(opts)
	opts.Identity, opts.Limits, opts.Logger, opts.Clock, opts.Notifier = r.identity, r.limits, r.opts.Logger, r.opts.Clock, notifier
	opts.Publishing = r.publishing()
	if opts.Memory = opts.Publishing.Memory; opts.Memory != nil && r.reads != nil {
		opts.Memory = sharedLessons{opts.Memory, r.reads}
	}
	return review.New(model, r.opts.Workspace, opts)
}

// extend adds a program's own reviewers, tools and sources to those of the config.
func (r *Runner) extend(opts review.Options) review.Options {
	own := r.opts
	if len(opts.Reviewers) == 0 {
		opts.Reviewers = review.BuiltinReviewers()
	}
	opts.Reviewers = append(slices.DeleteFunc(opts.Reviewers, func(listed review.Reviewer) bool {
		return slices.ContainsFunc(own.Reviewers, func(r review.Reviewer) bool { return strings.EqualFold(r.Name, listed.Name) })
	}), own.Reviewers...)
	opts.Tools, opts.ContextSources, opts.FindingSources, opts.EditFindings = own.Tools, own.ContextSources, own.FindingSources, own.EditFindings
	return opts
}

func (r *Runner) checkEngine(models config.Models, notifier reviewkit.Notifier) (*resolution.Engine, error) {
	opts, model, err := r.opts.Config.ResolutionOptions(models)
	if err != nil {
		return nil, err
	}
	opts.Identity, opts.Limits, opts.Logger, opts.Clock, opts.Notifier = r.identity, r.limits, r.opts.Logger, r.opts.Clock, notifier
	opts.Publishing = r.publishing()
	return resolution.New(model, r.opts.Workspace, opts)
}
