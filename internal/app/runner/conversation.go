package runner

import (
	"context"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/glob"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/redact"
	"github.com/reviewkit/reviewkit/mention"
)

// Answer is [mention.Engine.Compose]. The caller finishes the tracking comment.
func (r *Runner) Answer(ctx context.Context, req mention.Request, actions mention.Actions) (mention.Result, error) {
	opts, model, err := r.opts.Config.MentionOptions(r.opts.Models)
	if err != nil {
		return mention.Result{}, r.redactor.Error(err)
	}
	opts.Identity, opts.Limits, opts.Logger, opts.Clock, opts.Tools = r.identity, r.limits, r.opts.Logger, r.opts.Clock, r.opts.Tools
	opts.Actions = actions
	engine, err := mention.New(model, r.opts.Workspace, opts)
	if err != nil {
		return mention.Result{}, r.redactor.Error(err)
	}
	result, err := engine.Compose(ctx, r.opts.Host, req)
	return redact.Value(r.redactor, result), r.redactor.Error(err)
}

// Decline closes a finding on a writer's word. It calls no model.
func (r *Runner) Decline(ctx context.Context, pr reviewkit.PullRequest, d publish.Declining) (Outcome, error) {
	return r.withoutModel(ctx, pr, func(session *publish.Session) error { return session.Decline(ctx, d) })
}

// Refresh makes the summary, the verdict and the check agree with the threads and
// the head, if there is a summary. It calls no model.
func (r *Runner) Refresh(ctx context.Context, pr reviewkit.PullRequest) (Outcome, error) {
	return r.withoutModel(ctx, pr, func(session *publish.Session) error {
		if !session.Ledger.HasSummary() {
			return nil
		}
		return session.Finish(ctx)
	})
}

func (r *Runner) withoutModel(ctx context.Context, pr reviewkit.PullRequest, write func(*publish.Session) error) (Outcome, error) {
	markers, err := ledger.NewCodec(r.identity)
	if err != nil {
		return Outcome{}, err
	}
	ignore, err := glob.Compile(r.opts.Config.Ignore...)
	if err != nil {
		return Outcome{}, err
	}
	markers = markers.In(r.opts.Config.Language)
	publisher := publish.Publisher{Store: r.opts.Host, Workspace: r.opts.Workspace, Markers: markers, Policy: r.publishing(), Clock: r.opts.Clock, Ignore: ignore}
	session, err := publisher.Open(ctx, pr)
	if err != nil {
		return Outcome{}, r.redactor.Error(err)
	}
	err = write(session)
	return r.withoutSecrets(Outcome{Publication: &session.Outcome}), r.redactor.Error(err)
}
