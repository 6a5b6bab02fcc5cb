package fixloop

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/toolchain"
)

const workflows = "/.github/workflows"

// project is how to check the repository, as its base revision says.
type project struct {
	setup        []string
	checks       []Check
	conventional bool
	// setUpFor is the revision that set-up last ran on.
	setUpFor string
	// failedBefore holds, by command, whether a check fails without the fixes.
	failedBefore map[string]bool
}

// conflictsWithBase leaves the worktree at the head.
func (r *run) conflictsWithBase(ctx context.Context) (bool, error) {
	if err := r.restore(ctx, r.head()); err != nil {
		return false, err
	}
	var err error
	if r.start, err = r.tree.Snapshot(ctx, reviewkit.SnapshotRequest{}); err != nil {
		return false, err
	}
	r.now = r.start
	trial, err := r.tree.Merge(ctx, reviewkit.MergeRequest{Revision: r.req.Change.Base})
	if err != nil {
		return false, err
	}
	return len(trial.Conflicts) > 0, cmp.Or(r.editable(trial.Conflicts), r.restore(ctx, r.now.Revision))
}

func (r *run) restore(ctx context.Context, revision string) error {
	return r.tree.Restore(ctx, reviewkit.RestoreRequest{Revision: revision})
}

// prepare finds out, before a model is paid, whether fixes could be checked and delivered.
func (r *run) prepare(ctx context.Context, conflicted bool) error {
	detected, err := toolchain.Detect(ctx, r.tree, r.req.Change.Base)
	if err != nil {
		return err
	}
	r.project = project{setup: r.opts.Setup, checks: r.opts.Checks, conventional: detected.ConventionalCommits, failedBefore: map[string]bool{}}
	if len(r.project.setup) == 0 {
		r.project.setup = detected.Setup
	}
	if len(r.opts.Checks) == 0 {
		for _, check := range detected.Checks {
			r.project.checks = append(r.project.checks, Check{Name: check.Name, Run: check.Run})
		}
	}
	if len(r.project.checks) == 0 && !r.opts.AllowUnchecked {
		return errNoChecks()
	}
	if err := r.retry(ctx, func() error { return r.checkAccess(ctx, conflicted) }); err != nil {
		return err
	}
	r.progress.step(ctx, "preparing", "Setting up the project", 5)
	probe, err := r.runner.Run(ctx, reviewkit.Command{Script: "true", Timeout: defaultCheckTimeout})
	if err == nil && probe.ExitCode != 0 {
		err = reviewkit.Errorf(reviewkit.ErrInvalid, "the sandbox cannot run a command: %s", lastLines(probe.Output, 3))
	}
	if err != nil {
		return err
	}
	failure, err := r.setUp(ctx)
	if err == nil && failure != nil {
		return stop("set-up failed before any fix, so nothing could be checked: %s: %s", failure.Name, lastLines(failure.Output, 5))
	}
	return err
}

func errNoChecks() error {
	return stop("no check applies, so the fixes could not be checked: set resolve.checks, or resolve.allowUnchecked")
}

// checkAccess stops a run whose push is sure to be refused.
func (r *run) checkAccess(ctx context.Context, conflicted bool) error {
	pr := r.req.PullRequest
	if pr == nil {
		return nil
	}
	access, err := r.host.PushAccess(ctx, reviewkit.RepoRequest{Repo: pr.Conversation.Repo})
	if err != nil {
		return err
	}
	if access.NoContents && pr.HeadRepo == pr.Conversation.Repo {
		return reviewkit.Errorf(reviewkit.ErrForbidden, "the credential cannot push to %s: it needs write access to its contents", pr.HeadRepo)
	}
	if pr.HeadRepo == "" {
		return r.maySupersede(ctx, r.head())
	}
	if !conflicted || !access.NoWorkflows {
		return nil
	}
	merged, err := r.touches(ctx, reviewkit.DiffRequest{Base: r.head(), Head: r.req.Change.Base}, workflows[1:]+"/")
	if merged {
		return stop("merging the base would bring in workflow changes, which the credential may not push: merge it yourself, or grant the workflows permission")
	}
	return err
}

// changed lists the files of a diff, without their content.
func (r *run) changed(ctx context.Context, req reviewkit.DiffRequest) ([]reviewkit.FileDiff, error) {
	req.Omit = func(string) bool { return true }
	diff, err := r.tree.Diff(ctx, req)
	return diff.Files, err
}

// changedPaths lists the names that differ between two revisions, old ones too.
func (r *run) changedPaths(ctx context.Context, from, to string) ([]string, error) {
	files, err := r.changed(ctx, reviewkit.DiffRequest{Base: from, Head: to, Direct: true})
	return pathsOf(files), err
}

func pathsOf(files []reviewkit.FileDiff) []string {
	var paths []string
	for _, file := range files {
		paths = append(paths, file.Path, cmp.Or(file.OldPath, file.Path))
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (r *run) touches(ctx context.Context, req reviewkit.DiffRequest, dir string) (bool, error) {
	files, err := r.changed(ctx, req)
	return slices.ContainsFunc(pathsOf(files), func(path string) bool { return strings.HasPrefix(strings.ToLower(path), dir) }), err
}

func lastLines(output string, count int) string {
	lines := diffmap.SplitLines(strings.TrimSpace(output))
	return strings.Join(lines[max(len(lines)-count, 0):], "\n")
}
