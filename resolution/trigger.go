package resolution

// Trigger is what happened to a pull request.
type Trigger string

// The triggers.
const (
	// TriggerOpened is a pull request that was opened, reopened or made ready for review.
	TriggerOpened Trigger = "opened"
	TriggerPush   Trigger = "push"
	// TriggerRequest is a person asking for a review.
	TriggerRequest Trigger = "request"
)

// Mode says when a bot acts unasked. The zero value is [ModeFirstPush].
type Mode string

// The modes.
const (
	// ModeFirstPush reviews on opening, and later only on request.
	ModeFirstPush Mode = "first-push"
	// ModeAllPushes also reviews and checks on every push.
	ModeAllPushes Mode = "all-pushes"
	// ModeOnRequest acts only when asked.
	ModeOnRequest Mode = "on-request"
)

// Schedule says what a trigger starts. The zero value is the default.
type Schedule struct {
	Mode Mode
	// NoChecks stops the resolution check, and not reviews.
	NoChecks bool
}

// Work is what a trigger calls for.
type Work struct {
	Review, Check bool
}

// On returns the work for a trigger. A request always gets a review, and
// opening never gets a check.
func (s Schedule) On(trigger Trigger) Work {
	switch {
	case trigger == TriggerRequest, trigger == TriggerPush && s.Mode == ModeAllPushes:
		return Work{Review: true, Check: !s.NoChecks}
	case trigger == TriggerOpened:
		return Work{Review: s.Mode != ModeOnRequest}
	}
	return Work{}
}
