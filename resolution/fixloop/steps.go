package fixloop

import (
	"github.com/reviewkit/reviewkit/internal/publish"
)

// steps holds steps 1 to 6 for one head commit. Each has only what it needs.
type steps struct {
	feedback  feedbackReader
	setup     setup
	triage    triage
	merger    merger
	fixes     feedbackFixer
	rounds    rounds
	committer committer
}

func newSteps(r *run) steps {
	e, opts, filter := r.engine, r.engine.opts, r.engine.markers.Filter
	runner, guard := &projectRunner{e.runner}, e.guard
	guard.host = r.paths
	editor := editor{
		tree: e.tree, runner: runner, guard: guard, retry: r.retry, progress: r.progress, external: opts.Fixer,
		builtin:  builtinFixer{base: r.req.Change.Base, model: e.model, caller: r.budget.caller, guard: guard, filter: filter},
		material: material{workspace: e.tree, req: r.req, ignore: e.guard.ignore, rules: e.rules, language: opts.Language},
	}
	reviewer := reviewer{
		model: e.model, workspace: e.tree, opts: opts.selfReview(), ignore: e.guard.ignore,
		req: r.req, budget: r.budget, progress: r.progress,
	}
	confirmer := confirmer{model: e.model, workspace: e.tree, opts: opts, req: r.req, budget: r.budget, progress: r.progress}
	return steps{
		feedback: feedbackReader{
			host: r.host, workspace: e.tree, markers: e.markers, clock: opts.Clock,
			req: r.req, ignore: e.guard.ignore, bots: opts.FeedbackBots,
		},
		setup: setup{
			host: r.host, tree: e.tree, runner: runner, req: r.req, policy: newCIPolicy(e.tree, r.req, opts, r.paths),
			configured: project{setup: opts.Setup, setupTimeout: opts.SetupTimeout, checks: opts.Checks, allowUnchecked: opts.AllowUnchecked},
			filter:     filter, retry: r.retry, progress: r.progress,
		},
		triage:    triage{model: e.model, caller: r.budget.caller, logger: opts.Logger},
		merger:    merger{tree: e.tree, change: r.req.Change, leaveBase: r.req.Instruction != nil, guard: guard, editor: editor, progress: r.progress},
		fixes:     feedbackFixer{req: r.req, editor: editor, reviewer: reviewer, progress: r.progress},
		rounds:    rounds{limit: opts.MaxRounds, minSeverity: opts.MinSeverity, editor: editor, reviewer: reviewer, confirmer: confirmer, progress: r.progress},
		committer: committer{tree: e.tree, req: r.req, model: e.model, caller: r.budget.caller, filter: filter, progress: r.progress},
	}
}

// newDelivery returns step 7 for a pull request.
func newDelivery(r *run) delivery {
	e, opts, pr := r.engine, r.engine.opts, *r.req.PullRequest
	policy := newCIPolicy(e.tree, r.req, opts, r.paths)
	writer := publish.Writer{Store: r.host, Markers: e.markers, Conversation: pr.Conversation, Clock: opts.Clock}
	d := delivery{
		head: pr.Change.Head, progress: r.progress,
		pusher: pusher{host: r.host, tree: e.tree, pr: pr, writer: writer, policy: policy},
		replier: replier{
			pr: pr, writer: writer,
			publisher: publish.Publisher{Store: r.host, Workspace: e.tree, Markers: e.markers, Policy: opts.Publishing, Clock: opts.Clock, Ignore: e.guard.ignore},
		},
		complete: r.complete, wrap: r.req.WrapDelivery,
	}
	if ci, ok := newCIReader(r.host, pr, e.markers); ok {
		d.ci = &ciWatcher{
			reader: ci, filter: e.markers.Filter, lang: e.markers.Language, policy: policy,
			timeout: opts.CITimeout, clock: opts.Clock, progress: r.progress,
		}
	}
	return d
}
