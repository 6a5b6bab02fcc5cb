package bot

import (
	"encoding/json"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/mention"
	"github.com/reviewkit/reviewkit/resolution"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
	"github.com/reviewkit/reviewkit/review"
)

// JobVersion is the newest format of a [Job]. Every later release reads it.
const JobVersion = 1

// JobKind says what a job does.
type JobKind string

// The kinds of job. One with the empty kind has nothing to do.
const (
	JobReview   JobKind = "review"
	JobCheck    JobKind = "check"
	JobResolve  JobKind = "resolve"
	JobQuestion JobKind = "question"
	// JobDecline closes a finding that a writer has turned down.
	JobDecline JobKind = "decline"
	// JobReply has a model read a reply in one of the bot's threads, and then checks,
	// declines, answers or does nothing.
	JobReply JobKind = "reply"
	// JobDescribe writes a description, and puts it beside the author's.
	JobDescribe JobKind = "describe"
	// JobRefresh updates the summary, the verdict and the check, with no model.
	JobRefresh JobKind = "refresh"
	// JobCommand is one of [Options.Commands].
	JobCommand JobKind = "command"
)

// Exclusive reports whether jobs of this kind change a pull request's findings.
// A queue must run those of one conversation one at a time, in order.
func (k JobKind) Exclusive() bool {
	return k == JobReview || k == JobCheck || k == JobResolve || k == JobDecline || k == JobReply || k == JobRefresh
}

// Job is work that has been authorised. It can be stored as JSON, and holds no
// secret. A program that has done its own authorising may also make one: Kind
// and Conversation are enough for a review, a check or a resolve.
type Job struct {
	Version int     `json:"version"`
	Kind    JobKind `json:"kind"`
	// Reason says why there is nothing to do.
	Reason string `json:"reason,omitempty"`
	// ID labels the job's events, and ParentID names a job that it follows up.
	// Accept gives every delivery of one activity the same ID.
	ID           string                 `json:"id,omitempty"`
	ParentID     string                 `json:"parentId,omitempty"`
	Conversation reviewkit.Conversation `json:"conversation"`
	// Host is that of [reviewkit.Activity]. A queue sets it, to choose the bot that runs the job.
	Host string `json:"host,omitempty"`
	// Head is the pull request's head when the job was asked for. A review or a check
	// works on the newest head. A resolve lets the repository's CI run on this commit
	// only, and on none if Head is empty.
	Head string `json:"head,omitempty"`
	// AskedAt is when a resolve was asked for. It leaves out what an outsider wrote later.
	AskedAt time.Time `json:"askedAt,omitzero"`
	// Full makes a review ignore what was reviewed before. NoCheck leaves out its check.
	Full    bool `json:"full,omitempty"`
	NoCheck bool `json:"noCheck,omitempty"`
	// Capped makes a review count towards the hourly limit when it runs, and only
	// if it calls a model.
	Capped bool `json:"capped,omitempty"`
	// Mention is the comment that asked, if one did.
	Mention *mention.Mention `json:"mention,omitempty"`
	// TrackingID is the comment that shows the job's state, if it has one. A check
	// that was asked for without one is of the mention's thread alone.
	TrackingID string `json:"trackingId,omitempty"`
	// Command and Args are those of a [JobCommand].
	Command string `json:"command,omitempty"`
	Args    string `json:"args,omitempty"`
	// Instruction limits a resolve to one change: that of a "fix" comment. If the
	// Mention is in a thread, the change is about that thread.
	Instruction string `json:"instruction,omitempty"`
	// Findings are those of the review that a resolve is linked to.
	Findings []reviewkit.Finding `json:"findings,omitempty"`
	// Logins are those of [reviewkit.Identity], as the repository listed them.
	Logins []string `json:"logins,omitempty"`
	// Language is the repository's, for what the job says before it has read the config.
	Language string `json:"language,omitempty"`
	// Queued is set by a queue that follows an interrupted attempt with another,
	// or with [Bot.Fail]. The attempt then does not report itself as cancelled.
	Queued bool `json:"queued,omitempty"`
	// WaitsOutOutages is set by a queue that does the same after an attempt that ends
	// with a service down, as [reviewkit.ServiceOf] tells. The attempt then posts no
	// incomplete review and no final status.
	WaitsOutOutages bool `json:"waitsOutOutages,omitempty"`
	// Reported is set in a [Result]'s Job once the notifier has had the attempt's
	// report. [Bot.Fail] sends no second one for a job that has it.
	Reported bool `json:"reported,omitempty"`
	// SpentTokens is what earlier attempts cost, so that they all share one
	// budget. MaxTokens, if set, is a further cap on this attempt.
	SpentTokens int `json:"spentTokens,omitempty"`
	MaxTokens   int `json:"maxTokens,omitempty"`
	// SpentCost and MaxCost are the same in US dollars.
	SpentCost float64 `json:"spentCost,omitempty"`
	MaxCost   float64 `json:"maxCost,omitempty"`
	// Draft is work that an earlier attempt paid for, and did not finish publishing.
	// The next one publishes it, and asks no model again. Only a bot reads it.
	Draft json.RawMessage `json:"draft,omitempty"`
	// Publishing is set from the first write of a job's result to the last. A queue
	// should not cancel such a job, and should run it again if it is interrupted.
	Publishing bool `json:"publishing,omitempty"`
	// Posted is what earlier attempts left on the code host.
	Posted Posted `json:"posted,omitzero"`
}

// Result is what came of a job.
type Result struct {
	// Job is the one to give to the next [Bot.Run], or to [Bot.Fail]: it has this
	// attempt in its SpentTokens, SpentCost, Reported, Draft, Publishing and Posted.
	Job Job `json:"job"`
	// Markdown is a report for people.
	Markdown string `json:"markdown"`
	// Conclusion is empty unless a review, a check or a resolve ran to its end.
	Conclusion Conclusion `json:"conclusion,omitempty"`
	// Shadow is set if the bot is in shadow mode, and so posted and pushed nothing.
	Shadow bool `json:"shadow,omitempty"`
	// Each of these is set if its engine ran.
	Review      *review.Result         `json:"review,omitempty"`
	Check       *resolution.Result     `json:"check,omitempty"`
	Resolve     *fixloop.Result        `json:"resolve,omitempty"`
	Publication *reviewkit.Publication `json:"publication,omitempty"`
	Usage       reviewkit.Usage        `json:"usage"`
	// PatchBytes repeats the resolve's patch if that is not UTF-8, which a JSON string cannot hold.
	PatchBytes []byte `json:"patchBytes,omitempty"`
}

// Conclusion says in a word what a job found or did.
type Conclusion string

// The conclusions of a review or a check.
const (
	// ConclusionClean is an all-clear: a complete review, with no finding open.
	ConclusionClean Conclusion = "clean"
	// ConclusionFindings means that findings are open, and ConclusionCritical that a
	// review left a critical one open.
	ConclusionFindings Conclusion = "findings"
	ConclusionCritical Conclusion = "critical"
	// ConclusionNoAllClear means that no finding is open, but not all of the head was reviewed.
	ConclusionNoAllClear Conclusion = "no-all-clear"
)

// The conclusions of a resolve.
const (
	ConclusionPushed Conclusion = "pushed"
	// ConclusionNotPushed means that the fixes are ready, and shadow mode kept them as a patch.
	ConclusionNotPushed Conclusion = "not-pushed"
	ConclusionUnchanged Conclusion = "unchanged"
)
