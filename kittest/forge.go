package kittest

import (
	"context"
	"maps"
	"strconv"

	"github.com/reviewkit/reviewkit"
)

// Forge is a whole code host in memory, as one account sees it: a [ThreadStore] that is
// also a [reviewkit.Forge], a [reviewkit.FixHost] and a [reviewkit.CI]. Every
// repository on it has the same code, whose default branch is "main".
type Forge struct {
	*ThreadStore
	// Workspace has the commits. It is what a bot opens for a job.
	Workspace *Workspace
	// branches maps names to revisions, under the host's lock.
	branches map[string]string
}

const defaultBranch = "main"

// NewForge returns a forge that writes as login. Its default branch has one empty commit.
func NewForge(login string) *Forge {
	code := NewWorkspace()
	return &Forge{NewThreadStore(login), code, map[string]string{defaultBranch: code.Commit("", "Start", nil)}}
}

// As returns a forge with the same data that writes as login.
func (f *Forge) As(login string) *Forge {
	return &Forge{f.ThreadStore.As(login), f.Workspace, f.branches}
}

// Commit writes and removes files on a branch, and returns the revision. A new branch
// starts from the default one. Open pull requests follow; their threads do not.
func (f *Forge) Commit(branch string, write map[string]string, remove ...string) string {
	f.host.mu.Lock()
	defer f.host.mu.Unlock()
	parent, exists := f.branches[branch]
	if !exists {
		parent = f.branches[defaultBranch]
	}
	files := f.Workspace.filesAt(parent)
	maps.Copy(files, write)
	for _, name := range remove {
		delete(files, name)
	}
	revision := f.Workspace.Commit(parent, "Change "+branch, files)
	f.branches[branch] = revision
	for _, c := range f.host.conversations {
		switch pr := c.pullRequest; {
		case pr == nil || pr.Closed:
		case pr.HeadBranch == branch:
			pr.Change.Head = revision
		case pr.BaseBranch == branch:
			pr.Change.Base = revision
		}
	}
	return revision
}

// OpenIssue opens an issue, and returns its name.
func (f *Forge) OpenIssue(repo, title, description string) reviewkit.Conversation {
	f.host.mu.Lock()
	defer f.host.mu.Unlock()
	c := f.host.unused(reviewkit.Conversation{Repo: repo, Issue: f.host.traits.SeparateNumbers})
	c.issue = &reviewkit.Issue{Conversation: c.name, Title: title, Description: description, Author: f.user, Branch: defaultBranch}
	return c.name
}

// Issue implements [reviewkit.IssueFinder].
func (f *Forge) Issue(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.Issue, error) {
	var issue reviewkit.Issue
	err := f.read(ctx, func() error {
		c := f.host.conversation(req.Conversation)
		if c.issue == nil {
			return reviewkit.Errorf(reviewkit.ErrNotFound, "%s is not an issue: open one with OpenIssue", c.name)
		}
		issue = *c.issue
		issue.Commit = f.branches[defaultBranch]
		return nil
	})
	return issue, err
}

// ReadFiles implements [reviewkit.FileReader].
func (f *Forge) ReadFiles(ctx context.Context, req reviewkit.ReadFilesRequest) ([]reviewkit.File, error) {
	return f.Workspace.Read(ctx, req.ReadRequest)
}

// PushAccess implements [reviewkit.FixHost]. Git cannot reach the address: a test's own
// [reviewkit.Worktree] pushes with [Forge.Commit].
func (f *Forge) PushAccess(ctx context.Context, req reviewkit.RepoRequest) (reviewkit.PushAccess, error) {
	return reviewkit.PushAccess{Remote: reviewkit.Remote{URL: "memory:///" + req.Repo}}, ctx.Err()
}

// OpenPullRequest implements [reviewkit.FixHost].
func (f *Forge) OpenPullRequest(ctx context.Context, req reviewkit.OpenPullRequestRequest) (reviewkit.PullRequest, error) {
	var opened reviewkit.PullRequest
	err := f.write(ctx, func() error {
		change := reviewkit.Change{Base: f.branches[req.BaseBranch], Head: f.branches[req.HeadBranch]}
		if change.Base == "" || change.Head == "" {
			return reviewkit.Errorf(reviewkit.ErrInvalid, "cannot propose %q for %q: make both branches with Commit", req.HeadBranch, req.BaseBranch)
		}
		for name, c := range f.host.conversations {
			if pr := c.pullRequest; pr != nil && !pr.Closed && name.Repo == req.Repo && pr.HeadBranch == req.HeadBranch {
				opened = *pr
				return nil
			}
		}
		c := f.host.unused(reviewkit.Conversation{Repo: req.Repo})
		opened = reviewkit.PullRequest{
			Conversation: c.name, URL: hostURL + req.Repo + "/" + strconv.Itoa(c.name.Number),
			Title: req.Title, Description: req.Description, Author: f.user,
			Change: change, BaseBranch: req.BaseBranch, HeadBranch: req.HeadBranch, HeadRepo: req.Repo,
		}
		c.pullRequest = new(opened)
		return nil
	})
	return opened, err
}

// CIRuns implements [reviewkit.CI]. The runs are the checks that any account reported.
func (f *Forge) CIRuns(ctx context.Context, req reviewkit.CIRequest) ([]reviewkit.CIRun, error) {
	var runs []reviewkit.CIRun
	for i, check := range f.Checks() {
		if check.Repo == req.Repo && check.Commit == req.Commit {
			runs = append(runs, reviewkit.CIRun{ID: "run-" + strconv.Itoa(i+1), Name: check.Name, State: check.State})
		}
	}
	return runs, ctx.Err()
}

// ApproveCIRun implements [reviewkit.CI]. No run is ever held, so it refuses each.
func (f *Forge) ApproveCIRun(ctx context.Context, req reviewkit.ApproveCIRunRequest) error {
	return f.read(ctx, func() error {
		return reviewkit.Errorf(reviewkit.ErrForbidden, "the run %q does not wait for approval", req.RunID)
	})
}

// unused returns the conversation of that kind with the lowest number that nobody has opened.
func (h *host) unused(name reviewkit.Conversation) *conversation {
	for name.Number = 1; ; name.Number++ {
		if c := h.conversation(name); c.pullRequest == nil && c.issue == nil {
			return c
		}
	}
}
