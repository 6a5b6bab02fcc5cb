// Package mention is the engine that answers people who mention the bot.
//
// [Normalize] finds a mention in a host's activity. [Engine.Answer] posts a
// tracking comment, gives a model the conversation and the repository, and turns
// that comment into the answer. Whatever happens, the comment reaches a final
// state: the answer, or why there is none.
//
// To let another agent answer, serve a [Tracker]'s tools with package mcpserver.
package mention

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/agent"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/glob"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/panics"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/rules"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/llm"
)

const defaultTimeout = 10 * time.Minute

var (
	//go:embed prompt.md
	defaultPrompt string
	//go:embed system.md
	systemPrompt string
)

// Options configure an [Engine]. The zero value works.
type Options struct {
	// Prompt replaces the built-in one; the engine adds how to answer.
	Prompt string
	// Temperature is from 0 to 2, or nil for the provider's default.
	Temperature *float64
	// Ignore lists globs of files that reach no model, as in package review.
	Ignore []string
	// Rules are instructions for parts of the repository, as in package review.
	Rules []reviewkit.Rule
	// Language is the one to answer in. Empty means the question's.
	Language string
	// Tools are offered beside the built-in ones. Make them with package llmtool.
	Tools []llm.Tool
	// Actions are offered as tools, unless Tools has their names.
	Actions Actions
	// Limits bound the model calls of each answer.
	Limits llm.Limits
	// Timeout limits a whole answer. Zero means 10 minutes.
	Timeout  time.Duration
	Identity reviewkit.Identity
	// Logger gets retries and failures. Nil discards them.
	Logger *slog.Logger
	// Clock times the waits before retries.
	Clock reviewkit.Clock
}

// Engine answers mentions in one repository. It is cheap to build, and safe for
// concurrent use.
type Engine struct {
	model     llm.LLM
	workspace reviewkit.Workspace
	opts      Options
	ignore    glob.Set
	rules     rules.Set
}

// New returns an engine that reads from workspace and asks model. Options that
// cannot work are [reviewkit.ErrInvalid].
func New(model llm.LLM, workspace reviewkit.Workspace, opts Options) (*Engine, error) {
	if model == nil || workspace == nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "mention.New needs a model and a workspace")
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
	if _, err := ledger.NewCodec(opts.Identity); err != nil {
		return nil, err
	}
	if opts.Tools, err = agent.CustomTools(opts.Tools, opts.Identity.Secrets); err != nil {
		return nil, err
	}
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.Prompt, opts.Timeout = cmp.Or(opts.Prompt, defaultPrompt), cmp.Or(opts.Timeout, defaultTimeout)
	return &Engine{model: model, workspace: workspace, opts: opts, ignore: ignore, rules: ruleSet}, nil
}

// Request is a mention, with what it is about. Set one of PullRequest and Issue.
// The engine's workspace must have their commits.
type Request struct {
	Mention     Mention
	PullRequest *reviewkit.PullRequest
	Issue       *reviewkit.Issue
}

// Result is the outcome of answering.
type Result struct {
	// Answer is the tracking comment's final text. It is empty if the mention had
	// been answered before, or if a job was started.
	Answer string `json:"answer"`
	// CommentID is the tracking comment that [Engine.Compose] has left to be finished.
	CommentID string          `json:"commentId,omitempty"`
	Usage     reviewkit.Usage `json:"usage"`
}

// Answer answers a mention, through store. For a dry run, pass a store that
// only records.
//
// A mention gets one tracking comment and one answer, however often this is
// called. If it fails, is cancelled or times out, the comment says so, and it
// may be called again.
func (e *Engine) Answer(ctx context.Context, store reviewkit.ThreadStore, req Request) (Result, error) {
	result, err := e.Compose(ctx, store, req)
	if result.CommentID == "" || result.Answer == "" && err == nil {
		return Result{Usage: result.Usage}, err
	}
	tracker, _ := NewTracker(store, TrackerOptions{Identity: e.opts.Identity, Language: e.opts.Language, Clock: e.opts.Clock}) // Compose has made one.
	comment, state := tracker.comment(Tracking{Mention: req.Mention, CommentID: result.CommentID}), ledger.Tracking{Phase: ledger.PhaseDone}
	if result.CommentID = ""; err != nil {
		result.Answer, state.Phase = text.Paragraphs(result.Answer, publish.Explain(tracker.markers, err)), ledger.PhaseFailed
	}
	return result, errors.Join(err, comment.End(ctx, state, result.Answer))
}

// Compose is [Engine.Answer] without its last write, for a caller that stores an
// answer before it is posted. Follow it with [Tracker.Finish], or with [Tracker.Fail]
// after an error. The result then has what the model had written so far.
func (e *Engine) Compose(ctx context.Context, store reviewkit.ThreadStore, req Request) (Result, error) {
	if (req.PullRequest == nil) == (req.Issue == nil) {
		return Result{}, reviewkit.Errorf(reviewkit.ErrInvalid, "a Request needs either a PullRequest or an Issue")
	}
	tracker, err := NewTracker(store, TrackerOptions{Identity: e.opts.Identity, Language: e.opts.Language, Clock: e.opts.Clock})
	if err != nil {
		return Result{}, err
	}
	caller, err := llm.NewCaller(llm.CallerOptions{Limits: e.opts.Limits, Clock: e.opts.Clock, Logger: e.opts.Logger})
	if err != nil {
		return Result{}, err
	}
	tracking, err := tracker.Start(ctx, req.Mention)
	if err != nil || tracking.Answered {
		return Result{}, err
	}

	ctx, cancel := context.WithTimeout(ctx, e.opts.Timeout)
	defer cancel()
	c := &commentTools{comment: tracker.comment(tracking), holdUpdates: true}
	var lastMessage string
	err = panics.Catch(func() (err error) {
		lastMessage, err = e.converse(ctx, caller, c, req)
		return err
	})
	panics.Log(ctx, e.opts.Logger, err)
	result := Result{CommentID: c.comment.CommentID, Usage: caller.Usage()}
	if err != nil {
		result.Answer = c.answer
		return result, cmp.Or(ctx.Err(), err)
	}
	if c.started {
		return result, nil
	}
	if result.Answer = c.finalText(lastMessage); result.Answer == "" {
		return result, agent.NoAnswer("the reply was empty")
	}
	return result, nil
}

func (e *Engine) converse(ctx context.Context, caller *llm.Caller, c *commentTools, req Request) (lastMessage string, err error) {
	gathered, err := e.gather(ctx, c.comment.Writer, req)
	if err != nil {
		return "", err
	}
	if err := gathered.loadInstructions(ctx, e.rules); err != nil {
		return "", err
	}
	c.threads = gathered.threads
	system := text.Paragraphs(strings.TrimSpace(e.opts.Prompt), strings.TrimSpace(systemPrompt), "Your handle is @"+c.comment.Markers.Name+".", diffmap.Notation)
	if e.opts.Language != "" {
		system += "\n\nAnswer in this language: " + e.opts.Language + "."
	}
	actions := slices.DeleteFunc(c.actionTools(e.opts.Actions), func(tool llm.Tool) bool { return hasTool(e.opts.Tools, tool.Name) })
	tools := slices.Concat(e.opts.Tools, c.tools(), actions)
	if gathered.revision != "" {
		tools = slices.Concat(agent.View{Workspace: gathered.workspace, Revision: gathered.revision, Hidden: e.ignore}.Tools(), tools)
	}
	var shown string
	isFinal := func(calls []llm.ToolCall) bool {
		if c.isFinal(calls) {
			return true
		}
		// The model goes on, so its update is progress.
		if c.answer != shown {
			shown = c.answer
			if err := c.comment.Set(ctx, ledger.Tracking{Phase: ledger.PhaseWorking}, shown); err != nil {
				e.opts.Logger.WarnContext(ctx, "could not show progress", "error", err)
			}
		}
		return false
	}
	return agent.Converse(ctx, caller, agent.Task{
		Name: "mention", Model: e.model, Temperature: e.opts.Temperature, System: system, Tools: tools, InOrder: true, IsFinal: isFinal,
		Brief: gathered.describe(maxDiffBytes), BriefWithin: gathered.describe,
	}, c.hasWritten)
}
