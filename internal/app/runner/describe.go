package runner

import (
	"context"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/describe"
	"github.com/reviewkit/reviewkit/internal/glob"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/redact"
	"github.com/reviewkit/reviewkit/internal/rules"
	"github.com/reviewkit/reviewkit/llm"
)

// Describe has the mention's model describe a pull request, or a local change in one
// that has only its Change. It writes nothing. The result is nil if the options or
// the model cannot work; otherwise it has the usage, whatever the error.
func (r *Runner) Describe(ctx context.Context, pr reviewkit.PullRequest) (*describe.Result, error) {
	describer, missing, err := buildEngine(r.opts.Models, nil, r.describer)
	if err != nil {
		return nil, r.redactor.Error(err)
	}
	ctx, cancel := context.WithTimeout(ctx, time.Duration(r.opts.Config.Limits.Timeout))
	defer cancel()
	result, err := describer.Describe(ctx, pr)
	if err := missing.needed(); err != nil {
		return nil, r.redactor.Error(err)
	}
	return new(redact.Value(r.redactor, result)), r.redactor.Error(err)
}

func (r *Runner) describer(models config.Models, _ reviewkit.Notifier) (d describe.Describer, err error) {
	opts, model, err := r.opts.Config.MentionOptions(models)
	if err != nil {
		return d, err
	}
	d.Model, d.Workspace, d.Language = model, r.opts.Workspace, opts.Language
	if d.Markers, err = ledger.NewCodec(r.identity); err != nil {
		return d, err
	}
	if d.Ignore, err = glob.Compile(opts.Ignore...); err != nil {
		return d, err
	}
	if d.Rules, err = rules.Compile(opts.Rules, d.Ignore); err != nil {
		return d, err
	}
	d.Caller, err = llm.NewCaller(llm.CallerOptions{Limits: r.limits, Clock: r.opts.Clock, Logger: r.opts.Logger})
	return d, err
}

// PostDescription is [describe.Post].
func (r *Runner) PostDescription(ctx context.Context, conversation reviewkit.Conversation, result describe.Result) error {
	markers, err := ledger.NewCodec(r.identity)
	if err != nil {
		return err
	}
	writer := publish.Writer{Store: r.opts.Host, Markers: markers.In(r.opts.Config.Language), Conversation: conversation, Clock: r.opts.Clock}
	return r.redactor.Error(describe.Post(ctx, writer, result))
}
