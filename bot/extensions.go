package bot

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"go.opentelemetry.io/otel/trace"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/panics"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/review"
)

// Extensions are a program's additions to every job. The zero value adds nothing.
// A bot serves many jobs at once, so each function must be safe for concurrent use.
type Extensions struct {
	// Tools are offered to the reviewers, the verifier and the agent that answers
	// questions. Make them with package llmtool.
	Tools []llm.Tool
	// ContextSources, FindingSources and EditFindings are those of
	// [review.Options]. They also apply to the self-reviews of a resolve.
	ContextSources []review.ContextSource
	FindingSources []review.FindingSource
	EditFindings   review.EditFindings

	// Authorize makes the final decision on each request, and on each review that
	// nobody asked for. To agree with the bot, return the request's Default. An error
	// refuses the request: whoever asked is told so, and [Bot.Accept] returns it.
	Authorize func(ctx context.Context, req Authorization) (Decision, error)
	// WrapJob runs around each attempt at a job, and must call run once at most.
	// The context that it gives run must derive from ctx, or the job cannot be
	// cancelled. Values that it adds reach the job's models, tools and sources.
	//
	// To stop a job, return an error without calling run: its text is posted as the
	// reason. If run fails, so does the job, whatever WrapJob returns.
	WrapJob func(ctx context.Context, job Job, run func(context.Context) (Result, error)) error
	// OnModelCall is told of every model call, as an [llm.Observer] is. The call
	// holds prompts and code, with no secret removed.
	OnModelCall func(ctx context.Context, job Job, call llm.Call)
}

// Authorization is a request that [Extensions.Authorize] decides on.
type Authorization struct {
	Activity reviewkit.Activity
	// User is who asked. For a review that nobody asked for, it is the author.
	User reviewkit.User
	// Kind is the job that would run. It is [JobCommand] for help, pause and
	// resume too, and Command is then the command's name. A fix is a [JobResolve].
	// After a [JobReply] or a [JobQuestion], each job that it leads to is decided on too.
	Kind    JobKind
	Command string
	// PullRequest is nil on an issue.
	PullRequest *reviewkit.PullRequest
	// Default is the bot's own decision, by the user's permission and the config.
	Default Decision
}

// Decision says whether a request may go ahead.
type Decision struct {
	Allow bool
	// Reason is Markdown that explains a refusal. A person who addressed the bot
	// is told each reason once in a conversation.
	Reason string
}

// decide applies [Extensions.Authorize] to the bot's own decision.
func (b *Bot) decide(ctx context.Context, req Authorization) (decision Decision, err error) {
	authorize := b.opts.Extensions.Authorize
	if authorize == nil {
		return req.Default, nil
	}
	err = panics.Catch(func() (err error) {
		decision, err = authorize(ctx, req)
		return err
	})
	if err != nil {
		panics.Log(ctx, b.opts.Logger, err)
		return Decision{}, fmt.Errorf("the request was refused because Authorize failed: %w", err)
	}
	return decision, nil
}

// reportAuthorizeFailure tells whoever asked that [Extensions.Authorize] failed,
// once for each trigger. It leaves out the error, which is the operator's to read.
func (s *requestContext) reportAuthorizeFailure(ctx context.Context, replyTo, trigger string) error {
	return s.postNotice(ctx, replyTo, "authorize "+trigger, "❌ I could not check whether this request is allowed, so I have not started it. "+
		"If nothing happens in a few minutes, ask again, or tell whoever runs this bot.")
}

// stopError is the error with which [Extensions.WrapJob] chose not to run a job.
type stopError struct{ error }

func (e stopError) Unwrap() error { return e.error }

// explain says, for a comment, why a job ended early.
func (r *run) explain(cause error) string {
	if stop, stopped := errors.AsType[stopError](cause); stopped {
		return "⏹️ " + r.lang().Text("This was not started: {1}", r.markers.Filter.Line(stop.Error(), maxLineChars))
	}
	return text.Paragraphs(publish.Explain(r.writer.Markers, cause), r.markers.Filter.Markdown(r.inHostWords(r.posted.get().String()), maxBodyChars))
}

// failureTitle says in a few words how a job ended early.
func (r *run) failureTitle(cause error) string {
	if _, stopped := errors.AsType[stopError](cause); stopped {
		return "The " + string(r.job.Kind) + " was not started"
	}
	return "The " + string(r.job.Kind) + " did not finish"
}

// workWithHooks does the job inside [Extensions.WrapJob]. The wrapper cannot hide
// the job's error, nor make a job that never ran look finished.
func (r *run) workWithHooks(ctx context.Context) error {
	wrap := r.opts.Extensions.WrapJob
	if wrap == nil {
		return r.work(r.observed(ctx))
	}
	var started atomic.Bool
	var jobErr error
	jobSpan := trace.SpanFromContext(ctx)
	err := panics.Catch(func() error {
		return wrap(ctx, r.job, func(ctx context.Context) (Result, error) {
			if started.Swap(true) {
				return r.result, reviewkit.Errorf(reviewkit.ErrInvalid, "WrapJob ran the job twice: call Bot.Run again to retry it")
			}
			if !trace.SpanContextFromContext(ctx).IsValid() {
				ctx = trace.ContextWithSpan(ctx, jobSpan)
			}
			jobErr = r.work(r.observed(ctx))
			return r.result, jobErr
		})
	})
	panicked := panics.Log(ctx, r.logger, err)
	switch {
	case err == nil && !started.Load():
		return reviewkit.Errorf(reviewkit.ErrInvalid, "WrapJob neither ran the job nor returned an error")
	case !started.Load() && !panicked && ctx.Err() == nil && !reviewkit.IsTransient(err):
		return stopError{err}
	case jobErr == nil || errors.Is(err, jobErr):
		return err
	}
	return errors.Join(jobErr, err)
}

// observed returns a context under which [Extensions.OnModelCall] is told of model calls.
func (r *run) observed(ctx context.Context) context.Context {
	observe := r.opts.Extensions.OnModelCall
	if observe == nil {
		return ctx
	}
	return llm.WithObserver(ctx, func(ctx context.Context, call llm.Call) {
		// The reply is paid for, and a faulty observer must not lose it.
		panics.Log(ctx, r.logger, panics.Catch(func() error {
			observe(ctx, r.job, call)
			return nil
		}))
	})
}
