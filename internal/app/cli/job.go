package cli

import (
	"context"
	"errors"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/runner"
	"github.com/reviewkit/reviewkit/internal/redact"
)

// job is one command's work on a target.
type job struct {
	target
	models   *models
	progress *progress
	runner   *runner.Runner
}

func (a *app) openJob(flags runFlags, open func(*progress) (target, error)) (*job, error) {
	if err := a.loadOperator(); err != nil {
		return nil, usageError(err)
	}
	j := &job{progress: a.newProgress()}
	var err error
	if j.models, err = a.newModels(flags, j.progress); err != nil {
		return nil, usageError(err)
	}
	if j.target, err = open(j.progress); err != nil {
		j.progress.stop()
		return nil, err
	}
	opts := runner.Options{
		Workspace: j.workspace, Config: j.config, Operator: a.operator, Models: j.models.named, Model: flags.model,
		Secrets: a.secrets, Notifier: j.progress, FindingSources: j.findingSources,
	}
	if j.pull != nil {
		opts.Host, opts.Name = j.pull.client, j.pull.name
	}
	j.runner = runner.New(opts)
	j.config = j.runner.Config()
	return j, nil
}

// closeJob must come before printing, which can end the process if the reader
// of a pipe has gone.
func (a *app) closeJob(j *job) {
	j.progress.stop()
	if err := errors.Join(j.close(), j.models.trace.err()); err != nil {
		a.warn(err)
	}
}

// finish returns a draft's outcome, and with post publishes it first.
func (j *job) finish(ctx context.Context, draft *runner.Draft, post bool) (runner.Outcome, *render.Publication) {
	if !post {
		return draft.Outcome(), nil
	}
	// Incomplete work is posted, so that the pull request says so, but not work that the user stopped.
	if ctx.Err() != nil {
		return draft.Outcome(), &render.Publication{Error: "interrupted, so nothing was posted: run the command again"}
	}
	j.progress.show(0, "Posting to "+j.pull.String())
	err := draft.Publish(ctx)
	outcome := draft.Outcome()
	publication := &render.Publication{Publication: *outcome.Publication}
	switch {
	case err == nil:
	case ctx.Err() != nil:
		publication.Error = "interrupted while posting: run the command again, which posts only what is missing"
	case reviewkit.IsTransient(err):
		publication.Error = err.Error() + "; run the command again, which posts only what is missing"
	default:
		publication.Error = err.Error()
	}
	return outcome, publication
}

// sources names a job's host, the models that it called, and the config that it used.
func (a *app) sources(j *job) (host reviewkit.Traits, models []string, config string) {
	if j.pull != nil {
		host = j.pull.host.Traits
	}
	return host, redact.Value(a.redactor, j.models.calledNames()), a.redact(j.config.Source)
}

// errorAfterReport returns the error that ends a command after its report: why
// posting failed, or else why the work did. The latter is not printed if the
// report has just shown it.
func (a *app) errorAfterReport(failure error, publication *render.Publication, format render.Format) error {
	switch {
	case publication.Failed():
		return errors.New(publication.Error)
	case failure != nil:
		return exitError{error: failure, code: exitIncomplete, quiet: format == render.FormatText && a.env.Columns(a.env.Stdout) > 0}
	}
	return nil
}
