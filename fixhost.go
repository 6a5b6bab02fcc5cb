package reviewkit

import "context"

// FixHost is a code host, as far as the resolve loop needs one. It keeps the
// contract of a [ThreadStore] in every method, and may also be a [CI].
type FixHost interface {
	ThreadStore
	PullRequestFinder
	// PushAccess says how to push to a repository, and what is known to be refused.
	PushAccess(ctx context.Context, req RepoRequest) (PushAccess, error)
	// OpenPullRequest opens one, or returns the open one that has that head
	// branch, so a repeat is harmless.
	OpenPullRequest(ctx context.Context, req OpenPullRequestRequest) (PullRequest, error)
}

// RepoRequest asks about a repository.
type RepoRequest struct {
	Repo string
}

// PushAccess is what a credential can push to a repository.
type PushAccess struct {
	// Remote has the address and the credentials.
	Remote Remote
	// NoContents is set if it is known to be unable to push, and NoWorkflows if
	// it is known to be unable to push a change to CI workflows.
	NoContents, NoWorkflows bool
	// CIPaths are where this repository's settings send CI, beside [Traits.CIPaths].
	CIPaths []string
}

// OpenPullRequestRequest proposes one branch of a repository for another.
type OpenPullRequestRequest struct {
	Repo, HeadBranch, BaseBranch string
	Title, Description           string
}

// CI is a [FixHost] with continuous integration. On any other, the resolve loop
// does not watch what it has pushed.
type CI interface {
	// CIRuns returns the latest state of everything that checks a commit. It fails if
	// it cannot list them all, since a partial list could look like success.
	CIRuns(ctx context.Context, req CIRequest) ([]CIRun, error)
	// ApproveCIRun lets a run that is held go ahead. Any other is [ErrForbidden].
	ApproveCIRun(ctx context.Context, req ApproveCIRunRequest) error
}

// CIRequest names a commit.
type CIRequest struct {
	Repo, Commit string
}

// CIRun is one check, status or workflow run.
type CIRun struct {
	ID, Name, URL string
	// State is [CheckRunning] for one that waits, and [CheckNeutral] for one that was skipped.
	State CheckState
	// Held is set while it waits for approval.
	Held bool
	// Cancelled is set for a failed one that was stopped, and so found no fault.
	Cancelled bool
}

// ApproveCIRunRequest names a run that is held.
type ApproveCIRunRequest struct {
	Repo, RunID string
}

// CILogReader is a [CI] that can say why a run failed. With one, failing CI is
// feedback for the resolve loop, and context for questions.
type CILogReader interface {
	CI
	// CILog returns what the host has on a finished run. It may be empty.
	CILog(ctx context.Context, req CILogRequest) (CILog, error)
}

// CILogRequest names one of a commit's runs.
type CILogRequest struct {
	Repo, Commit, RunID string
}

// CILog is the output of a run. It is as untrusted as the code that ran. The
// engines remove colour, timestamps and secrets from it, and shorten it.
type CILog struct {
	// Summary is what the run told the host: a description, a report or notes on lines.
	Summary string
	// Text is what it printed. An adapter that can tell leaves out what came after
	// the failure, and the steps that passed.
	Text string
}
