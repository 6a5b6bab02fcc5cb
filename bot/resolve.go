package bot

import (
	"context"
	"errors"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/runner"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
)

// Resolving is what a bot needs for the resolve loop. Without Open, or a forge
// that is a [reviewkit.FixHost], it has none.
type Resolving struct {
	// Open makes a checkout of a workspace from [Options.Open], and its sandbox.
	Open func(ctx context.Context, workspace Workspace) (Checkout, error)
	// Fixer replaces the built-in agent. It works on an outsider's pull request
	// only if the operator allows that. The report says which fixer ran.
	Fixer fixloop.Fixer
	// Timeout is that of [fixloop.Options].
	Timeout time.Duration
}

// Checkout is where a resolve works.
type Checkout struct {
	Tree   reviewkit.Worktree
	Runner reviewkit.Runner
	// Close releases both. It is required.
	Close func() error
	// Trust, if set, is called before any command if the code is by someone who can write
	// to the repository. It is the place to attach caches that last. Its error is only logged.
	Trust func(ctx context.Context) error
}

var resolveEndings = map[fixloop.Status]string{
	fixloop.StatusResolved:  locale.Message("I pushed the fixes."),
	fixloop.StatusUnchanged: locale.Message("I changed no code."),
	fixloop.StatusStopped:   locale.Message("I stopped, and pushed nothing."),
	fixloop.StatusFailed:    locale.Message("I could not finish."),
}

// whyNotResolve says why a comment cannot start a resolve, or returns "" if it can.
func (b *Bot) whyNotResolve() string {
	switch {
	case b.fixHost == nil || b.opts.Resolving.Open == nil:
		return "This bot is not set up to fix code."
	case !b.opts.Operator.AllowResolve:
		return "Whoever runs this bot has not allowed it to fix code. That takes `allowResolve` in the operator's config."
	}
	return ""
}

func (r *run) resolve(ctx context.Context) error {
	if r.fixHost == nil || r.opts.Resolving.Open == nil || r.job.Mention != nil && r.whyNotResolve() != "" {
		return reviewkit.Errorf(reviewkit.ErrForbidden, "%s", r.whyNotResolve())
	}
	outcome, err := r.runner.Resolve(ctx, runner.ResolveRequest{
		// Consent is the job's head. The current one may have commits that the requester
		// has not seen.
		Request: fixloop.Request{
			PullRequest: r.pr, Findings: r.job.Findings, Consent: r.job.Head, AskedAt: r.job.AskedAt, Instruction: r.job.instruction(), WrapDelivery: r.deliver,
		},
		Open: func(ctx context.Context) (runner.Checkout, error) {
			checkout, err := r.opts.Resolving.Open(ctx, r.workspace)
			return runner.Checkout(checkout), err
		},
		Fixer: r.opts.Resolving.Fixer, Timeout: r.opts.Resolving.Timeout, DryRun: r.opts.Operator.Mode == config.ModeShadow,
	})
	r.record(outcome)
	if result := outcome.Resolve; result != nil {
		if !utf8.ValidString(result.Patch) {
			r.result.PatchBytes = []byte(result.Patch)
		}
		if r.result.Markdown = result.Report; result.ReportURL != "" {
			r.brief = r.describeResolve(*result)
		}
	}
	return err
}

// deliver pushes and replies as one step. The job may be cancelled again while it
// watches CI, or replays its fixes.
func (r *run) deliver(ctx context.Context, write func(context.Context) (fixloop.Result, error)) error {
	return r.publishing(ctx, func(ctx context.Context) error {
		result, err := write(ctx)
		r.result.Usage = result.Usage
		unpushed := !result.Delivered && len(result.Commits) > 0
		r.posted.add(nil, func(p *Posted) {
			for _, commit := range result.Commits {
				if result.Delivered && !slices.Contains(p.Commits, commit.SHA) {
					p.Commits, p.Branch = append(slices.Clip(p.Commits), commit.SHA), r.redactor.Redact(result.Branch)
				}
			}
			// A push that got no answer may have arrived.
			p.AtLeast = p.AtLeast || unpushed && err != nil && (reviewkit.IsTransient(err) || ctx.Err() != nil)
		})
		// Fixes that are not on the branch may be cancelled while the job waits to push them.
		if reviewkit.IsTransient(err) && !unpushed || ctx.Err() != nil {
			return err
		}
		return errors.Join(err, r.checkpoint(ctx, false))
	})
}

// describeResolve answers whoever asked. An instruction outside a thread gets the
// fixer's explanation here, since no reply of the loop has it.
func (r *run) describeResolve(result fixloop.Result) string {
	ending, explanation := r.lang().Text(resolveEndings[result.Status]), ""
	if instruction := r.job.instruction(); instruction != nil && instruction.ReplyTo == "" && len(result.Items) == 1 {
		explanation = r.markers.Filter.Markdown(result.Items[0].Explanation, maxBodyChars)
	}
	if result.Delivered && result.Superseding != nil {
		ending = r.lang().Text("I cannot push to the fork, so the fixes are in {1}.", publish.NameOn(r.forge, result.Superseding.Conversation))
	}
	if result.CI == fixloop.CIFailed {
		ending += " " + r.lang().Text("CI then failed.")
	}
	return text.Paragraphs(ending+" "+r.lang().Text("See the [report]({1}).", result.ReportURL), explanation)
}

func (j Job) instruction() *fixloop.Instruction {
	if j.Instruction == "" {
		return nil
	}
	instruction := &fixloop.Instruction{Text: j.Instruction, CommentID: j.ID}
	if m := j.Mention; m != nil {
		instruction.CommentID, instruction.ReplyTo = m.Comment.ID, m.ReplyTo
	}
	return instruction
}
