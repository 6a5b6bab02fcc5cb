// Package resolution is the engine that closes old findings once the code
// proves them fixed.
//
// A model judges each of the bot's open findings against what has changed since it
// was raised. Its answer is not enough: a finding is closed only with evidence, a
// line that git shows was really added or removed. [Engine.Check] decides and
// writes nothing; [Engine.Publish] resolves and replies, and calls no model.
//
// # Evidence
//
// A changed line counts, and so do 12 or more of its characters that are themselves
// new or gone. So does a line that was reordered, or indented anew in a language
// where that has meaning. Other changes of white space do not count, and neither
// does a deleted file's line that turns up in another file. If a force-push removed
// the finding's commit, evidence is a line that the finding quotes and that is gone,
// or a line inserted directly above it.
//
// # Which findings are judged
//
// Unless [Request.Full] is set or its thread has a new reply, a finding is judged
// only if the changes since the last check touch one of these:
//
//   - its function or the ten lines on each side, or its file if its own lines are gone
//   - the declaration of a name that it uses, a caller, or a line with one of its names
//   - a name or a file that its comment mentions, or tests or docs if it asks for them
//
// Code is matched by names and indentation, with no parser.
package resolution

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"log/slog"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/agent"
	"github.com/reviewkit/reviewkit/internal/glob"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/panics"
	"github.com/reviewkit/reviewkit/internal/readable"
	"github.com/reviewkit/reviewkit/internal/rules"
	"github.com/reviewkit/reviewkit/llm"
)

const defaultTimeout = 30 * time.Minute

var (
	//go:embed prompt.md
	defaultPrompt string
	//go:embed system.md
	systemPrompt string
)

// Options configure an [Engine]. The zero value works.
type Options struct {
	// Prompt replaces the built-in one; the engine adds the output format.
	Prompt string
	// Temperature is from 0 to 2, or nil for the provider's default.
	Temperature *float64
	// Ignore lists globs of files that reach no model, as in package review.
	Ignore []string
	// Rules are instructions for parts of the repository, as in package review.
	Rules []reviewkit.Rule
	// Language is the one that explanations are written in, and the bot's own words if it
	// has them in that language. Empty means English.
	Language string
	// Limits bound the model calls of each check.
	Limits llm.Limits
	// Timeout limits a whole check. Zero means 30 minutes.
	Timeout time.Duration
	// Identity and Publishing should be those that the reviews were published with.
	Identity   reviewkit.Identity
	Publishing reviewkit.Publishing
	// Notifier, if set, gets progress events.
	Notifier reviewkit.Notifier
	// Logger gets retries and failures. Nil discards them.
	Logger *slog.Logger
	// Clock times the waits before retries.
	Clock reviewkit.Clock
}

// Engine checks the findings on one repository's pull requests. It is cheap to
// build, and safe for concurrent use.
type Engine struct {
	model     llm.LLM
	workspace reviewkit.Workspace
	opts      Options
	ignore    glob.Set
	rules     rules.Set
	markers   ledger.Codec
	form      agent.Form[submission]
}

// New returns an engine that reads from workspace and asks model. Options that
// cannot work are [reviewkit.ErrInvalid].
func New(model llm.LLM, workspace reviewkit.Workspace, opts Options) (*Engine, error) {
	if model == nil || workspace == nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "resolution.New needs a model and a workspace")
	}
	if err := agent.CheckOptions(opts.Temperature, opts.Timeout, opts.Limits); err != nil {
		return nil, err
	}
	ignore, err := glob.Compile(opts.Ignore...)
	if err != nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "Ignore: %w", err)
	}
	ruleSet, err := rules.Compile(opts.Rules, ignore)
	if err != nil {
		return nil, err
	}
	markers, err := ledger.NewCodec(opts.Identity)
	if err != nil {
		return nil, err
	}
	opts.Prompt, opts.Timeout = cmp.Or(opts.Prompt, defaultPrompt), cmp.Or(opts.Timeout, defaultTimeout)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.Clock == nil {
		opts.Clock = reviewkit.SystemClock{}
	}
	return &Engine{model: model, workspace: workspace, opts: opts, ignore: ignore, rules: ruleSet, markers: markers.In(opts.Language), form: newForm()}, nil
}

// Request is a pull request whose findings are to be checked.
type Request struct {
	// PullRequest pins the commits, which the engine's workspace must have.
	PullRequest reviewkit.PullRequest
	// CommentID, if set, is a comment in one of the bot's threads, such as a
	// reply that says "fixed". Only that thread is checked, and the comment gets
	// one answer, whatever the status. Any other ID is [reviewkit.ErrNotFound].
	CommentID string
	// Full also judges the findings that no change seems to touch, as CommentID
	// does for its own. Set it when a person asks for the check.
	Full bool
	// JobID labels the check's events.
	JobID string
}

// Check judges the bot's open findings. It calls no model for one that no
// change has touched since it was raised or last checked.
//
// The error is nil exactly when every finding could be judged. The Result is
// usable either way: a finding that was not judged is [StatusNotFixed].
func (e *Engine) Check(ctx context.Context, store reviewkit.ThreadStore, req Request) (Result, error) {
	return e.runJob(ctx, req, func(ctx context.Context, j *job) error { return j.run(ctx, store) })
}

func (e *Engine) runJob(ctx context.Context, req Request, run func(context.Context, *job) error) (Result, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, e.opts.Timeout,
		fmt.Errorf("the check exceeded its time limit of %s: %w", e.opts.Timeout, context.DeadlineExceeded))
	defer cancel()

	j := &job{Engine: e, req: req, diffs: &diffCache{}, intents: map[string]string{}}
	j.workspace = readable.New(cachingWorkspace{e.workspace, j.diffs}, req.PullRequest.Change.Base)
	err := panics.Catch(func() (err error) {
		if j.caller, err = llm.NewCaller(llm.CallerOptions{Limits: e.opts.Limits, Clock: e.opts.Clock, Logger: e.opts.Logger}); err != nil {
			return err
		}
		return run(ctx, j)
	})
	panics.Log(ctx, e.opts.Logger, err)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return j.result(err), err
}
