package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
)

// The types in this file are stored on pull requests. A field may be added,
// but none may be renamed, removed or given another meaning.

var (
	validID       = regexp.MustCompile(`^[\w-]{1,64}$`)
	validRevision = regexp.MustCompile(`^\w[\w.-]{0,99}$`)
)

// maxSpan is more lines than any real finding has. It limits the memory that a
// damaged marker can cost.
const maxSpan = 10_000

// Origin is where a finding was when it was raised.
type Origin struct {
	// Commit is the head that was reviewed. Base is its merge base, to which the line
	// numbers of a finding on the left side refer.
	Commit      string              `json:"commit"`
	Base        string              `json:"base,omitempty"`
	Path        string              `json:"path"`
	Side        reviewkit.Side      `json:"side"`
	StartLine   int                 `json:"start,omitempty"`
	Line        int                 `json:"line,omitempty"`
	Fingerprint diffmap.Fingerprint `json:"print"`
}

// Span returns the finding's lines.
func (o Origin) Span() diffmap.Span {
	return diffmap.Span{Side: o.Side, Start: o.StartLine, End: o.Line}
}

func (o Origin) valid() bool {
	return validRevision.MatchString(o.Commit) && (o.Base == "" || validRevision.MatchString(o.Base)) && o.Path != "" &&
		(o.Side == reviewkit.SideLeft || o.Side == reviewkit.SideRight) &&
		0 <= o.StartLine && o.StartLine <= o.Line && o.Line-o.StartLine <= maxSpan && o.Line < math.MaxInt32 && o.Fingerprint.Size >= 0
}

// record is a finding. In a thread's first comment it has no body or state,
// since the thread holds those.
type record struct {
	ID       string                `json:"id"`
	Round    int                   `json:"round"`
	Origin   Origin                `json:"origin"`
	Severity reviewkit.Severity    `json:"severity"`
	Kind     reviewkit.FindingKind `json:"kind,omitempty"`
	Title    string                `json:"title"`
	Code     string                `json:"code,omitempty"`
	Verified bool                  `json:"verified,omitempty"`
	// Reviewers are those who first raised it.
	Reviewers []string `json:"reviewers,omitempty"`
	// Batch is the same for the threads that one review started.
	Batch string `json:"batch,omitempty"`
	Body  string `json:"body,omitempty"`
	Last  *Event `json:"last,omitempty"`
}

func (r record) valid() bool {
	return validID.MatchString(r.ID) && r.Origin.valid() && r.Severity.AtLeast(reviewkit.SeveritySuggestion) &&
		(r.Last == nil || r.Last.valid())
}

// Outcome is what happened to a finding.
type Outcome string

// The outcomes. Only the first three change a finding's state.
const (
	OutcomeFixed    Outcome = "fixed"
	OutcomeBack     Outcome = "back"
	OutcomeDeclined Outcome = "declined"
	OutcomePartial  Outcome = "partial"
	OutcomeNotFixed Outcome = "not-fixed"
	// OutcomeAnswered is a reply that reports no check.
	OutcomeAnswered Outcome = "answered"
	// OutcomeRaised is a later report of the finding, with a worse severity.
	OutcomeRaised Outcome = "raised"
)

// Closes reports whether the outcome closes a finding.
func (o Outcome) Closes() bool { return o == OutcomeFixed || o == OutcomeDeclined }

func (o Outcome) changesState() bool { return o.Closes() || o == OutcomeBack }

// Proof is a line whose change showed that a finding was fixed.
type Proof struct {
	Path        string              `json:"path"`
	Fingerprint diffmap.Fingerprint `json:"print"`
	Removed     bool                `json:"removed,omitempty"`
}

// Event is an outcome at a commit. In a thread, it is stored in the marker of the
// reply that reports it.
type Event struct {
	Outcome Outcome `json:"outcome"`
	Commit  string  `json:"commit"`
	// HostRefused is set if the host refused to resolve or reopen the thread to match,
	// or has no way to reopen it.
	HostRefused bool `json:"stuck,omitempty"`
	// ByReply is set if the reply alone closed the finding, as the bot cannot resolve
	// threads on that host. That its thread is open then says nothing.
	ByReply bool `json:"byReply,omitempty"`
	// Answers is the ID of the comment that asked for this, if one did.
	Answers string `json:"answers,omitempty"`
	// ResolvedByBot is set if the bot was the thread's resolver then, or has seen the
	// thread reopened. If a person is its resolver now, it has been reopened since.
	ResolvedByBot bool `json:"own,omitempty"`
	// By is the login of the writer who declined the finding.
	By string `json:"by,omitempty"`
	// Reason says why, in the writer's words or a model's. It is not filtered for display.
	Reason string `json:"reason,omitempty"`
	// Withdrawn is set if that writer disputed the finding, and the bot agreed.
	Withdrawn bool `json:"withdrawn,omitempty"`
	// Proof is that of a fix, if the check gave one.
	Proof *Proof `json:"proof,omitempty"`
	// Origin is the new place of a finding that is back, if a reviewer gave one.
	Origin *Origin `json:"origin,omitempty"`
	// Severity is that of a finding that is back or raised.
	Severity reviewkit.Severity `json:"severity,omitempty"`
}

func (e Event) valid() bool {
	return e.Outcome != "" && validRevision.MatchString(e.Commit) && (e.Origin == nil || e.Origin.valid())
}

// Baseline is what has been reviewed: the pull request at Head, less Missed.
type Baseline struct {
	Head       string `json:"head"`
	MergeBase  string `json:"mergeBase"`
	BaseBranch string `json:"baseBranch"`
	// Missed holds a hash of each path, which keeps the marker small.
	Missed []string `json:"missed,omitempty"`
	// Paths is a hash of the changed paths that no rule skipped. It shows when the
	// rules have changed in a way that matters.
	Paths string `json:"paths,omitempty"`
}

// hashPaths returns the value of [Baseline.Paths].
func hashPaths(paths []string) string {
	return shortHash(strings.Join(slices.Sorted(slices.Values(paths)), "\x00"))
}

// Misses reports whether path still needs a full review.
func (b Baseline) Misses(path string) bool { return slices.Contains(b.Missed, shortHash(path)) }

func shortHash(s string) string {
	sum := sha256.Sum256([]byte(s))
	return hex.EncodeToString(sum[:5])
}

// Report is what the summary says of the latest review.
type Report struct {
	Head     string                  `json:"head"`
	Status   reviewkit.Status        `json:"status"`
	Notes    string                  `json:"notes,omitempty"`
	Problems []string                `json:"problems,omitempty"`
	Warnings []string                `json:"warnings,omitempty"`
	Skipped  []reviewkit.SkippedFile `json:"skipped,omitempty"`
	// RuleFiles names the rule files that the reviewers were shown.
	RuleFiles []string `json:"ruleFiles,omitempty"`
	// MoreSkipped counts the files that Skipped has no room for.
	MoreSkipped int `json:"moreSkipped,omitempty"`
	// LeftOut holds the findings that lessons covered, and MoreLeftOut counts the rest.
	LeftOut     []LeftOut `json:"leftOut,omitempty"`
	MoreLeftOut int       `json:"moreLeftOut,omitempty"`
	// NothingRead is set if no file was reviewed. Unconfirmed counts the files that
	// were skipped on the author's word.
	NothingRead bool            `json:"nothingRead,omitempty"`
	Unconfirmed int             `json:"unconfirmed,omitempty"`
	Usage       reviewkit.Usage `json:"usage"`
	// Resolved is the last of the bot's own commits, if only those follow Head.
	Resolved string `json:"resolved,omitempty"`
}

// State is all that is known of a pull request beside its findings.
type State struct {
	// Round counts the reviews published.
	Round    int      `json:"round,omitempty"`
	Baseline Baseline `json:"baseline,omitzero"`
	Report   Report   `json:"report,omitzero"`
	// Spent is the cost of those reviews, if it is known. Read it with [State.Cost].
	Spent *reviewkit.Cost `json:"spent,omitempty"`
	// GaveVerdict is set once the bot has approved or requested changes.
	GaveVerdict bool `json:"voted,omitempty"`
	// Dismissed holds the IDs of the latest reviews that the bot dismissed itself.
	// If a person dismissed a verdict, the bot does not give it again.
	Dismissed []string `json:"dismissed,omitempty"`
	// Undismissed is the bot's latest verdict, if that no longer holds and the host
	// refused to dismiss it.
	Undismissed reviewkit.Verdict `json:"undismissed,omitempty"`
	// Passed is the commit that has the all-clear, if one has.
	Passed string `json:"passed,omitempty"`
	// Stale is set while the summary says that the head is not the reviewed one.
	Stale bool `json:"stale,omitempty"`
	// Undone holds the IDs of findings whose fix was gone when that was last looked at.
	Undone []string `json:"undone,omitempty"`
	// Unfinished is set while the verdict and the check are being changed.
	Unfinished bool `json:"unfinished,omitempty"`
	// Checked is the head at which the open findings were last checked.
	Checked string `json:"checked,omitempty"`
	// LastCheck says what that check covered.
	LastCheck Check `json:"check,omitzero"`
	// Closing holds fixes that were proved, while their threads are being closed.
	Closing Closing `json:"closing,omitzero"`
	// Reopening holds the IDs of findings that are back, while their threads are being reopened.
	Reopening []string `json:"reopening,omitempty"`
	// Readings holds how the latest replies were read.
	Readings []Reading `json:"read,omitempty"`
}

// Check is what a check of the open findings covered.
type Check struct {
	// PassedOver is set if it left out findings that no change had touched. Asked
	// then holds the IDs of the others.
	PassedOver bool     `json:"passedOver,omitempty"`
	Asked      []string `json:"asked,omitempty"`
	// Reply is the time of the latest reply that it read.
	Reply time.Time `json:"reply,omitzero"`
}

// Closing names the findings that a commit fixed.
type Closing struct {
	Commit string   `json:"commit"`
	IDs    []string `json:"ids"`
}

// page is the payload of the summary, and of the comments that continue it.
type page struct {
	State State `json:"state,omitzero"`
	// More counts the further pages.
	More    int      `json:"more,omitempty"`
	Records []record `json:"records,omitempty"`
}

func (p page) valid() bool {
	s := p.State
	for _, revision := range []string{s.Baseline.Head, s.Baseline.MergeBase, s.Report.Head, s.Checked, s.Closing.Commit, s.Passed} {
		if revision != "" && !validRevision.MatchString(revision) {
			return false
		}
	}
	return s.Round >= 0 && p.More >= 0 && p.More <= maxPages && (s.Baseline.Head == "") == (s.Baseline.MergeBase == "") &&
		!slices.ContainsFunc(p.Records, func(r record) bool { return !r.valid() })
}
