package publish

import (
	"context"
	"errors"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/glob"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// maxPending is how many threads the summary's marker has room to record as
// about to be resolved, and as about to be reopened.
const maxPending = 50

// Publisher is what publishing needs, whatever the pull request.
type Publisher struct {
	Store     reviewkit.ThreadStore
	Workspace reviewkit.Workspace
	Markers   ledger.Codec
	Policy    reviewkit.Publishing
	Clock     reviewkit.Clock
	// Ignore is the review's. It is needed only with Policy.RecheckSkipped.
	Ignore glob.Set
}

// Session is one round of writes to a pull request, from a ledger read afresh.
type Session struct {
	Writer
	Ledger *ledger.Ledger
	// Outcome says what has been done so far.
	Outcome reviewkit.Publication

	policy    reviewkit.Publishing
	workspace reviewkit.Workspace
	ignore    glob.Set
	// pr is the pull request as it was worked on, and now as it was last seen.
	pr, now reviewkit.PullRequest
	// writes counts the writes, and writesAtRead those before the ledger was last read.
	writes, writesAtRead int
	// reviews holds the bot's own, once they have been needed.
	reviews []reviewkit.Review
	// done holds the keys of the writes that are tried only once in a session.
	done map[string]bool
	// stood holds the keys of the reviews that the session has seen undismissed.
	stood map[string]bool
	// check is the last one reported.
	check reviewkit.CheckReport
	// rulesChecked is set once the baseline has been compared with today's rules.
	rulesChecked bool
	// fixed holds the entries that this session closed, and started the IDs of
	// those that it started a thread for.
	fixed   []*ledger.Entry
	started []string
	// refusal is the host's last refusal to resolve or reopen a thread.
	refusal error
}

// Open reads a pull request's state, to publish work that was done on pr.
func (p Publisher) Open(ctx context.Context, pr reviewkit.PullRequest) (*Session, error) {
	s, err := p.read(ctx, pr)
	if err != nil {
		return nil, err
	}
	return s, s.Ledger.Track(ctx, p.Workspace, pr.Change)
}

func (p Publisher) read(ctx context.Context, pr reviewkit.PullRequest) (*Session, error) {
	s := &Session{
		policy: p.Policy, workspace: p.Workspace, ignore: p.Ignore, pr: pr, now: pr,
		done: map[string]bool{}, stood: map[string]bool{}, Outcome: reviewkit.Publication{Notes: []string{}},
	}
	s.Writer = Writer{Store: p.Store, Markers: p.Markers, Conversation: pr.Conversation, Clock: p.Clock, attempts: &s.writes}
	err := s.lookUp(ctx)
	if err != nil {
		return nil, err
	}
	if s.now.Closed {
		return nil, reviewkit.Errorf(reviewkit.ErrConflict, "%s is closed, so nothing was posted: reopen it first", NameOn(p.Store, pr.Conversation))
	}
	if s.Ledger, err = ledger.Read(ctx, p.Store, p.Markers, pr.Conversation); err != nil {
		return nil, err
	}
	s.Ledger.Author, s.Ledger.BaseBranch = s.now.Author.Login, s.now.BaseBranch
	return s, nil
}

// lookUp reads the pull request as it is now, if the store can.
func (s *Session) lookUp(ctx context.Context) error {
	finder, ok := reviewkit.As[reviewkit.PullRequestFinder](s.Store)
	if !ok {
		return nil
	}
	now, err := finder.PullRequest(ctx, s.request())
	if err != nil {
		return err
	}
	s.now, s.Outcome.HeadMoved = now, now.Change.Head != s.pr.Change.Head
	return nil
}

// newest is the pull request's head now, which may be past the one that was worked on.
func (s *Session) newest() string { return s.now.Change.Head }

// first reports whether this is the session's first try at a write.
func (s *Session) first(key string) bool {
	tried := s.done[key]
	s.done[key] = true
	return !tried
}

func (s *Session) note(what string, refusal error) {
	note := what + ": " + s.Markers.Filter.Redact(refusal.Error())
	if !slices.Contains(s.Outcome.Notes, note) {
		s.Outcome.Notes = append(s.Outcome.Notes, note)
	}
}

// isRefusal reports whether the host turned down one write for good, so that
// the others are still worth making.
func isRefusal(err error) bool {
	return errors.Is(err, reviewkit.ErrForbidden) || errors.Is(err, reviewkit.ErrInvalid) ||
		errors.Is(err, reviewkit.ErrConflict) || errors.Is(err, reviewkit.ErrNotFound) || errors.Is(err, reviewkit.ErrTooLarge)
}
