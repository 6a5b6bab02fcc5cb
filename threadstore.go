package reviewkit

import "context"

// MaxCommentLength is the most characters that engines put in one body.
const MaxCommentLength = 65536

// ThreadStore is the conversation on issues and pull requests.
//
// An implementation is safe for concurrent use, returns every list whole and
// oldest first, and stores bodies unchanged, HTML comments included. It may
// retry a read, and a write that was refused. It never retries a write that may
// have taken effect: that is [ErrUnknownOutcome], and the engine checks before it
// writes again. A missing conversation or ID is [ErrNotFound], and a missing
// permission [ErrForbidden]. A call whose context is already done writes nothing,
// and returns the context's error.
//
// Package ghclient adapts GitHub; package kittest has an in-memory store, and
// the suite that both pass. A store may also be a [DiscussionReader], a [Linker],
// an [Acknowledger], a [PullRequestFinder], a [LinkedIssueReader] and a [CheckReporter], which engines then find with [As].
type ThreadStore interface {
	// Threads returns a pull request's threads, resolved and outdated ones too.
	// An issue has none.
	Threads(ctx context.Context, req ConversationRequest) ([]Thread, error)
	// Comments returns the top-level comments.
	Comments(ctx context.Context, req ConversationRequest) ([]Comment, error)
	// Reviews returns a pull request's submitted reviews. An issue has none.
	Reviews(ctx context.Context, req ConversationRequest) ([]Review, error)
	// Post adds a comment, at the top level or to a thread.
	Post(ctx context.Context, req PostRequest) (Comment, error)
	// Edit replaces the body of a comment, at the top level or in a thread.
	Edit(ctx context.Context, req EditRequest) error
	// SubmitReview publishes a review and starts its threads, all or nothing
	// unless the host has [Traits.PartialReviews]. A
	// comment that the host cannot place is [ErrInvalid], a verdict that this
	// account may not give is [ErrForbidden], and a draft review in the way is
	// [ErrConflict].
	SubmitReview(ctx context.Context, req SubmitReviewRequest) (Review, error)
	// Dismiss withdraws a review's approval or its request for changes.
	Dismiss(ctx context.Context, req DismissRequest) error
	// Resolve resolves or reopens a thread. It returns nil only if the thread is
	// then in that state, which it may have been before.
	Resolve(ctx context.Context, req ResolveRequest) error
	// Permission asks the host what a user may do. An unknown user has none.
	Permission(ctx context.Context, req PermissionRequest) (Permission, error)
}

// ConversationRequest asks about one issue or pull request.
type ConversationRequest struct {
	Conversation Conversation
}

// PostRequest is a new comment.
type PostRequest struct {
	Conversation Conversation
	// ReplyTo is the ID of a thread's first comment, or empty for the top level.
	ReplyTo string
	Body    string
}

// EditRequest is a new body for a comment.
type EditRequest struct {
	Conversation Conversation
	CommentID    string
	Body         string
}

// SubmitReviewRequest is a review of one commit, which need not be the newest.
type SubmitReviewRequest struct {
	Conversation Conversation
	Commit       string
	Verdict      Verdict
	Body         string
	Comments     []InlineComment
}

// InlineComment starts a thread on lines within one hunk of the diff.
type InlineComment struct {
	Path string
	Side Side
	// StartLine equals Line for a single line.
	StartLine, Line int
	Body            string
	// OldPath is the file's name before the change, and is empty if it had none.
	// Start and End place StartLine and Line on both sides of the diff. The engines
	// set all three, for a host that needs them.
	OldPath    string
	Start, End DiffPosition
}

// DiffPosition is a line's place on both sides of a diff.
type DiffPosition struct {
	Op LineOp
	// Old and New are its numbers. On a side that lacks the line, the number is that
	// of the side's next line, or 0 if the file does not exist there.
	Old, New int
}

// DismissRequest withdraws a review.
type DismissRequest struct {
	Conversation Conversation
	ReviewID     string
	Message      string
}

// ResolveRequest resolves a thread, or with Reopen, reopens it.
type ResolveRequest struct {
	Conversation Conversation
	ThreadID     string
	Reopen       bool
}

// PermissionRequest asks about a user in a repository.
type PermissionRequest struct {
	Repo  string
	Login string
}

// DiscussionReader is a store that reads comments and threads together, in fewer
// requests than apart. A type that embeds such a store and replaces its Comments
// or Threads must replace Discussion too.
type DiscussionReader interface {
	// Discussion returns what [ThreadStore.Comments] and [ThreadStore.Threads] would.
	Discussion(ctx context.Context, req ConversationRequest) (Discussion, error)
}

// Discussion is a conversation's top-level comments and its threads.
type Discussion struct {
	Comments []Comment
	Threads  []Thread
}

// Linker is a [ThreadStore] whose host has pages for code.
type Linker interface {
	// Link returns the address of a file's lines, or of the file if they are 0.
	// It makes no request.
	Link(req LinkRequest) string
}

// LinkRequest names lines of a file at a commit.
type LinkRequest struct {
	Repo, Commit, Path string
	StartLine, Line    int
}

// Acknowledger is a [ThreadStore] whose comments take reactions.
type Acknowledger interface {
	// Acknowledge marks a comment or a review as seen (👀). Doing so twice is harmless.
	Acknowledge(ctx context.Context, req AcknowledgeRequest) error
}

// AcknowledgeRequest names a comment or a review.
type AcknowledgeRequest struct {
	Conversation Conversation
	CommentID    string
}
