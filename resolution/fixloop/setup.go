package fixloop

import (
	"context"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/toolchain"
)

// project is how to set up and check the repository.
type project struct {
	// setup and checks are the configured ones. Either replaces the plan's.
	setup          []string
	checks         []Check
	setupTimeout   time.Duration
	allowUnchecked bool
	plan           toolchain.Plan
	// slowSuites holds the test files of each detected check that ran out of time, by its name.
	slowSuites map[string][]string
	// conventionalCommits is set if the project's tools require them.
	conventionalCommits bool
}

// withDetected adds the plan, whose commands come from the change's base.
func (p project) withDetected(ctx context.Context, workspace reviewkit.Workspace, change reviewkit.Change) (project, error) {
	detected, err := toolchain.Detect(ctx, workspace, change.Base)
	if err != nil {
		return p, err
	}
	atHead, err := toolchain.Detect(ctx, workspace, change.Head)
	p.plan, p.conventionalCommits = detected.WithoutChecksFor(atHead), detected.ConventionalCommits
	return p, err
}

// projectRunner runs every command of a job: set-up, checks and the fixer's own.
// Set-up gives it the environment of the projects that it finds.
type projectRunner struct{ reviewkit.Runner }

// setup is the second half of step 1. Before any model call, it finds out
// whether fixes could be checked and delivered.
type setup struct {
	host       reviewkit.FixHost
	tree       reviewkit.Worktree
	runner     *projectRunner
	req        Request
	policy     ciPolicy
	configured project
	filter     *markdown.Filter
	retry      retrier
	progress   *progress
}

// run finds the projects, tries the sandbox, and returns the checker for step 5.
func (s setup) run(ctx context.Context, conflicted bool) (*checker, error) {
	project, err := s.configured.withDetected(ctx, s.tree, s.req.Change)
	if err != nil {
		return nil, err
	}
	s.runner.Runner = project.plan.Environment(s.runner.Runner)
	if !project.hasChecks() && !project.allowUnchecked {
		return nil, errNoChecks()
	}
	if err := s.retry.do(ctx, func() error { return s.checkAccess(ctx, conflicted) }); err != nil {
		return nil, err
	}
	s.progress.step(ctx, "preparing", "Setting up the project", 5)
	probe, err := s.runner.Run(ctx, reviewkit.Command{Script: "true", Timeout: defaultCheckTimeout})
	if err != nil {
		return nil, err
	}
	if probe.ExitCode != 0 {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "the sandbox cannot run a command: %s", lastLines(probe.Output, 3))
	}
	return &checker{
		project: project, tree: s.tree, runner: s.runner, change: s.req.Change,
		filter: s.filter, progress: s.progress, baselines: map[string][]checkRun{},
	}, nil
}

// checkAccess stops a run whose push is sure to be refused.
func (s setup) checkAccess(ctx context.Context, conflicted bool) error {
	pr := s.req.PullRequest
	if pr == nil {
		return nil
	}
	access, err := s.policy.paths.pushAccess(ctx, pr.Conversation.Repo)
	if err != nil {
		return err
	}
	if access.NoContents && pr.HeadRepo == pr.Conversation.Repo {
		return reviewkit.Errorf(reviewkit.ErrForbidden, "the credential cannot push to %s: it needs write access to its contents", pr.HeadRepo)
	}
	if pr.HeadRepo == "" {
		return s.policy.checkSupersede(ctx, pr.Change.Head)
	}
	if !conflicted || !access.NoWorkflows {
		return nil
	}
	bringsWorkflows, err := touchesDir(ctx, s.tree, reviewkit.DiffRequest{Base: pr.Change.Head, Head: pr.Change.Base}, reviewkit.TraitsOf(s.host).CIPaths[0]+"/")
	if bringsWorkflows {
		return stop("merging the base would bring in workflow changes, which the credential may not push: merge it yourself, or grant the workflows permission")
	}
	return err
}
