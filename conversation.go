package reviewkit

import (
	"strconv"
	"time"
)

// Conversation names an issue or a pull request.
type Conversation struct {
	// Repo is the host's name for the repository, such as "acme/shop". It may have
	// more parts, as in "acme/web/shop".
	Repo   string `json:"repo"`
	Number int    `json:"number"`
	// Issue tells an issue from the pull request with its number. Only a host with
	// [Traits.SeparateNumbers] sets it.
	Issue bool `json:"issue,omitempty"`
}

// String returns the form "acme/shop#7", or with Issue set, "acme/shop#issue-7".
// [Traits.Reference] has the host's own form.
func (c Conversation) String() string {
	if c.Issue {
		return c.Repo + "#issue-" + strconv.Itoa(c.Number)
	}
	return c.Repo + "#" + strconv.Itoa(c.Number)
}

// User is an account on a code host. The zero value is a deleted or unknown one.
type User struct {
	// Login has one spelling for each account. On GitHub, a bot's ends in "[bot]".
	Login string `json:"login"`
	Bot   bool   `json:"bot,omitempty"`
}

// Comment is a message in a conversation, at its top level or in a thread.
type Comment struct {
	// ID is opaque, and unique among a conversation's comments and reviews.
	ID     string `json:"id"`
	Author User   `json:"author"`
	// Mine is set if the store's own credential wrote it.
	Mine bool   `json:"mine,omitempty"`
	Body string `json:"body"`
	URL  string `json:"url,omitempty"`
	// EditedAt is zero if the body was never changed.
	CreatedAt time.Time `json:"createdAt"`
	EditedAt  time.Time `json:"editedAt,omitzero"`
}

// Thread is a discussion of some lines of a pull request.
type Thread struct {
	ID string `json:"id"`
	// Path, Side, StartLine and Line say where the thread was started, in the
	// diff of Commit. They do not follow later pushes, unless the host has
	// [Traits.MovesThreads]. The lines are equal for a
	// single one, and 0 for a thread on a whole file. Commit is empty if the
	// host has lost it.
	Path      string `json:"path"`
	Side      Side   `json:"side"`
	StartLine int    `json:"startLine"`
	Line      int    `json:"line"`
	Commit    string `json:"commit"`
	// Hunk is the unified diff that the host shows above the thread. It ends with Line.
	Hunk string `json:"hunk,omitempty"`
	// Outdated is set if the host no longer finds those lines in the diff.
	Outdated   bool `json:"outdated,omitempty"`
	Resolved   bool `json:"resolved,omitempty"`
	ResolvedBy User `json:"resolvedBy,omitzero"`
	// ResolvedByPush is set if the host resolved it because a push changed its lines.
	// That is nobody's word on the thread, even if ResolvedBy names the pusher.
	ResolvedByPush bool `json:"resolvedByPush,omitempty"`
	// Comments are oldest first. There is at least one.
	Comments []Comment `json:"comments"`
}

// Verdict is what a submitted review asks for.
type Verdict string

// The verdicts.
const (
	VerdictComment        Verdict = "comment"
	VerdictApprove        Verdict = "approve"
	VerdictRequestChanges Verdict = "request-changes"
	// VerdictDismissed is one that was withdrawn. It cannot be submitted.
	VerdictDismissed Verdict = "dismissed"
)

// Review is a submitted review: its body, as a comment, and its verdict.
type Review struct {
	Comment
	Verdict Verdict `json:"verdict"`
	Commit  string  `json:"commit"`
}

// Permission is what a user may do in a repository.
type Permission string

// The permissions.
const (
	PermissionNone  Permission = "none"
	PermissionRead  Permission = "read"
	PermissionWrite Permission = "write"
	PermissionAdmin Permission = "admin"
)

// CanWrite reports whether the user may push to the repository.
func (p Permission) CanWrite() bool { return p == PermissionWrite || p == PermissionAdmin }
