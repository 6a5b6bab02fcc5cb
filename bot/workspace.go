package bot

import (
	"context"
	"errors"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/runner"
	"github.com/reviewkit/reviewkit/internal/publish"
)

func (r *run) withWorkspace(ctx context.Context, do func(context.Context) error) error {
	if err := r.open(ctx); err != nil {
		return err
	}
	defer func() {
		if err := r.workspace.Close(); err != nil {
			r.logger.WarnContext(ctx, "could not close the workspace", "error", err)
		}
	}()
	if err := r.configure(ctx); err != nil {
		return err
	}
	return do(ctx)
}

func (r *run) open(ctx context.Context) (err error) {
	var surface reviewkit.Surface
	if !r.job.Kind.Exclusive() {
		surface = r.job.Mention.Surface
	}
	if r.subject, err = r.lookUp(ctx, r.job.Conversation, surface); err != nil {
		return err
	}
	if r.job.Kind.Exclusive() && r.pr.Closed {
		return reviewkit.Errorf(reviewkit.ErrConflict, "%s is closed: reopen it first", publish.NameOn(r.forge, r.job.Conversation))
	}
	r.workspace, err = r.opts.Open(ctx, Source{Repo: r.job.Conversation.Repo, PullRequest: r.pr, Commit: r.head()})
	return err
}

// configure loads the config, and builds the runner from it.
func (r *run) configure(ctx context.Context) error {
	cfg, err := r.loadConfig(r.configRevision(), func() (config.Config, error) { return r.opts.Operator.Load(ctx, r.workspace, r.configRevision()) })
	if isBrokenConfig(err) && r.tracked == nil {
		s := &requestContext{subject: r.subject, Writer: r.writer, configErr: err}
		if readErr := s.readComments(ctx, false); readErr == nil {
			err = errors.Join(err, s.reportConfig(ctx))
		}
	}
	if err != nil {
		return err
	}
	if r.writer.Markers = r.writer.Markers.In(cfg.Language); r.tracked != nil {
		r.tracked.Writer = r.writer
	}
	var host reviewkit.ThreadStore = r.forge
	if r.job.Kind == JobResolve {
		host = r.fixHost
	}
	if !r.result.Shadow {
		host = loggingStore{layer{host}, r.markers, &r.posted}
	}
	opts, added := r.opts, r.opts.Extensions
	r.runner = runner.New(runner.Options{
		Host: host, Workspace: r.workspace, Config: cfg, Operator: opts.Operator, Models: opts.Models, Model: opts.Model,
		Name: r.markers.Name, Secrets: opts.Secrets, Reviewers: opts.Reviewers,
		Tools: added.Tools, ContextSources: added.ContextSources, FindingSources: added.FindingSources, EditFindings: added.EditFindings,
		SpentTokens: r.job.SpentTokens, MaxTokens: r.job.MaxTokens, SpentCost: r.job.SpentCost, MaxCost: r.job.MaxCost,
		AlwaysCheck: r.job.Kind == JobReview, Memory: opts.Memory,
		JobID: r.job.ID, Notifier: r.notifier(), Logger: r.logger, Clock: opts.Clock,
	})
	return nil
}
