package runner

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
)

// ErrFixerRefused is an external fixer on an outsider's pull request.
var ErrFixerRefused = reviewkit.Errorf(reviewkit.ErrForbidden, "the author cannot write to the repository, and an external fixer holds a model's key")

// Checkout is where a resolve works.
type Checkout struct {
	Tree   reviewkit.Worktree
	Runner reviewkit.Runner
	Close  func() error
	Trust  func(ctx context.Context) error
}

// ResolveRequest is a change to fix, and the means to fix it.
type ResolveRequest struct {
	fixloop.Request
	// Open is called once the options and the models are known to work.
	Open func(ctx context.Context) (Checkout, error)
	// Fixer is the external one, if there is one. Where it may not work, the
	// built-in one does, or with NoOtherFixer the job fails with [ErrFixerRefused].
	Fixer        fixloop.Fixer
	NoOtherFixer bool
	Timeout      time.Duration
	// DryRun leaves the fixes as a patch, and writes nothing.
	DryRun bool
	// SavePatch, if set, gets the work that is on no branch, with any secret in it.
	SavePatch func(patch string)
}

// Resolve runs the resolve loop. The outcome's Resolve is nil if it could not start.
func (r *Runner) Resolve(ctx context.Context, req ResolveRequest) (Outcome, error) {
	outcome, err := r.resolve(ctx, req)
	return r.withoutSecrets(outcome), r.redactor.Error(err)
}

func (r *Runner) resolve(ctx context.Context, req ResolveRequest) (Outcome, error) {
	// Set-up may take minutes, so a missing key is reported now and not at the first call.
	opts, model, err := r.opts.Config.FixOptions(r.opts.Models)
	if err != nil {
		return Outcome{}, err
	}
	opts.Review, opts.Timeout, opts.Publishing = r.extend(opts.Review), req.Timeout, r.publishing()
	opts.Identity, opts.Limits, opts.Logger, opts.Clock, opts.Notifier = r.identity, r.limits, r.opts.Logger, r.opts.Clock, r.progress.main()
	if opts.Fixer, opts.FixerNote, err = r.chooseFixer(ctx, req); err != nil {
		return Outcome{}, err
	}
	checkout, err := req.Open(ctx)
	if err != nil {
		return Outcome{}, err
	}
	defer func() {
		if err := checkout.Close(); err != nil {
			r.opts.Logger.WarnContext(ctx, "could not close the checkout", "error", err)
		}
	}()
	if checkout.Trust != nil && r.isWritersCode(ctx, req.PullRequest) {
		if err := checkout.Trust(ctx); err != nil {
			r.opts.Logger.WarnContext(ctx, "this run keeps no caches", "error", err)
		}
	}
	engine, err := fixloop.New(model, checkout.Tree, checkout.Runner, opts)
	if err != nil {
		return Outcome{}, err
	}
	do := engine.Resolve
	if req.DryRun {
		do = engine.Run
	}
	host, _ := AsFixHost(r.opts.Host)
	req.JobID = r.opts.JobID
	result, err := do(ctx, host, req.Request)
	if result.Patch != "" && req.SavePatch != nil {
		req.SavePatch(result.Patch)
	}
	return Outcome{Resolve: &result, Usage: result.Usage}, err
}

// isWritersCode reports whether a change is the user's own, or a writer's on a branch
// of the repository or of their own fork. In doubt it is not.
func (r *Runner) isWritersCode(ctx context.Context, pr *reviewkit.PullRequest) bool {
	if pr == nil {
		return true
	}
	if r.supersedes(pr) {
		return false
	}
	// A group's name may start with a login, so all of the name before the repository's counts.
	owner := path.Dir(pr.HeadRepo)
	if pr.Author.Login == "" || pr.HeadRepo != pr.Conversation.Repo && !strings.EqualFold(owner, pr.Author.Login) {
		return false
	}
	permission, err := r.opts.Host.Permission(ctx, reviewkit.PermissionRequest{Repo: pr.Conversation.Repo, Login: pr.Author.Login})
	return err == nil && permission.CanWrite()
}

// supersedes reports whether the bot opened a pull request in place of a fork's. It has
// an outsider's code, though its author may be the writer whose token the bot uses.
func (r *Runner) supersedes(pr *reviewkit.PullRequest) bool {
	name := strings.ToLower(cmp.Or(r.identity.Name, reviewkit.DefaultName))
	return strings.HasPrefix(pr.HeadBranch, name+"/") || strings.HasPrefix(pr.HeadBranch, name+"-")
}

// chooseFixer keeps an external fixer, which has a model's key and the network,
// away from an outsider's code. It returns nil for the built-in one, and the
// reason for its choice.
func (r *Runner) chooseFixer(ctx context.Context, req ResolveRequest) (_ fixloop.Fixer, reason string, _ error) {
	pr := req.PullRequest
	switch {
	case req.Fixer == nil:
		return nil, "No other is set up.", nil
	case pr == nil:
		return req.Fixer, "It is the one that is set up.", nil
	case r.opts.Operator.AllowFixerOnOutsiders:
		return req.Fixer, "The operator allows it on anyone's pull request.", nil
	case pr.Author.Login != "" && !r.supersedes(pr):
		permission, err := r.opts.Host.Permission(ctx, reviewkit.PermissionRequest{Repo: pr.Conversation.Repo, Login: pr.Author.Login})
		if err != nil {
			return nil, "", fmt.Errorf("no fixer was run, since the permission of %s is unknown: %w", pr.Author.Login, err)
		}
		if permission.CanWrite() {
			return req.Fixer, "It is the one that is set up, and the author can write to the repository.", nil
		}
	}
	if req.NoOtherFixer {
		return nil, "", ErrFixerRefused
	}
	return nil, "The external one holds a model's key, and the author cannot write to the repository. To allow it, set allowFixerOnOutsiders in the operator's file.", nil
}

type (
	pushAccessor interface {
		PushAccess(ctx context.Context, req reviewkit.RepoRequest) (reviewkit.PushAccess, error)
	}
	pullRequestOpener interface {
		OpenPullRequest(ctx context.Context, req reviewkit.OpenPullRequestRequest) (reviewkit.PullRequest, error)
	}
)

// fixHost takes each method from the outermost store that has it.
type fixHost struct {
	reviewkit.ThreadStore
	reviewkit.PullRequestFinder
	pushAccessor
	pullRequestOpener
}

func (h fixHost) Unwrap() reviewkit.ThreadStore { return h.ThreadStore }

// AsFixHost finds a [reviewkit.FixHost] through wrappers. Unlike the one that
// [reviewkit.As] would find, its comments still go through those wrappers.
func AsFixHost(store reviewkit.ThreadStore) (reviewkit.FixHost, bool) {
	finder, finds := reviewkit.As[reviewkit.PullRequestFinder](store)
	accessor, pushes := reviewkit.As[pushAccessor](store)
	opener, opens := reviewkit.As[pullRequestOpener](store)
	if !finds || !pushes || !opens {
		return nil, false
	}
	return fixHost{store, finder, accessor, opener}, true
}
