package ledger

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// resolver is who has resolved a finding's thread.
type resolver int

const (
	resolverNobody resolver = iota
	resolverBot
	resolverWriter
	// resolverOutsider cannot write to the repository. A pull request's author may
	// resolve its threads all the same.
	resolverOutsider
	// resolverUnknown is someone whom the host will not name or tell about.
	resolverUnknown
)

// life is all of a finding's history that decides its state. docs/pull-requests.md
// draws the states and the moves between them.
type life struct {
	// last is the latest event that was fixed, declined or back.
	last     Event
	threaded bool
	resolver resolver
	// closing is set if the bot was cut off while it closed the thread as fixed.
	closing bool
	// undone is set if the head does not have the fix.
	undone bool
}

// state is the only place where a finding's state is decided.
func (h life) state() reviewkit.FindingState {
	switch {
	case h.closedAsFixed() && !h.undone:
		return reviewkit.StateFixed
	// If the host refused to reopen a thread, whoever resolved it did so for the old code.
	case h.closedAsFixed(), h.overruled(), h.last.Outcome == OutcomeBack && h.last.HostRefused:
		return reviewkit.StateOpen
	case h.last.Outcome == OutcomeDeclined, h.resolver == resolverWriter:
		return reviewkit.StateDeclined
	}
	return reviewkit.StateOpen
}

func (h life) closedByBot() bool {
	return h.threaded && h.last.Outcome.Closes() && !h.last.HostRefused && !h.last.ByReply
}

// overruled reports whether the thread was reopened after the bot closed it. An
// outsider who then resolves it does not undo that.
func (h life) overruled() bool {
	return h.closedByBot() && (h.resolver == resolverNobody || h.resolver == resolverOutsider && h.last.ResolvedByBot)
}

func (h life) closedAsFixed() bool {
	switch {
	case h.overruled(), h.last.Outcome == OutcomeDeclined, h.last.Outcome == OutcomeBack && h.last.HostRefused:
		return false
	case h.last.Outcome == OutcomeFixed:
		return !h.threaded || h.last.ByReply || h.resolver != resolverNobody
	}
	return h.resolver == resolverBot || h.closing && h.resolver != resolverNobody && h.resolver != resolverOutsider
}

func (e *Entry) life() life {
	return life{last: e.Last, threaded: e.Thread != nil, resolver: e.resolver, closing: e.closing != "", undone: e.undone}
}

// Reopened reports whether a person reopened the thread after the bot closed it.
func (e *Entry) Reopened() bool { return e.life().overruled() && !e.reopening }

// ReopenedMarker returns the marker that LastReply needs so that a reopening is not
// forgotten. Only a reply that does not name the bot as the resolver needs one.
func (l *Ledger) ReopenedMarker(e *Entry) (_ Marker, needed bool) {
	if !e.Reopened() || e.Last.ResolvedByBot {
		return Marker{}, false
	}
	old, needed := l.Markers.Marker(e.LastReply)
	event := e.Last
	event.ResolvedByBot = true
	return newMarker(KindEvent, old.Key, event), needed
}

// HalfReopened reports whether a run was cut off after it reopened the entry's
// thread, and before it said why.
func (e *Entry) HalfReopened() bool { return e.life().overruled() && e.reopening }

// Settled reports whether the entry is closed, and the bot has said so.
func (e *Entry) Settled() bool { return e.State.Closed() && e.Last.Outcome.Closes() }

// Undone reports whether the entry was closed as fixed, and the head lacks that fix.
func (e *Entry) Undone() bool { return e.undone && e.life().closedAsFixed() }

// HalfClosed reports whether a run was cut off after it resolved the entry's thread
// as fixed, and before it said so.
func (e *Entry) HalfClosed() bool {
	return e.closing != "" && e.Last.Outcome != OutcomeFixed && e.life().closedAsFixed()
}

// ResolvedByPerson reports whether a person is known to have resolved the thread.
func (e *Entry) ResolvedByPerson() bool {
	return e.resolver == resolverOutsider || e.resolver == resolverWriter
}

// ResolvedByWriter reports whether a person with write permission resolved the thread.
func (e *Entry) ResolvedByWriter() bool { return e.resolver == resolverWriter }

// SetResolved records that the bot has resolved or reopened the entry's thread.
func (e *Entry) SetResolved(resolved bool) {
	e.Thread.Resolved, e.Thread.ResolvedByPush, e.resolver = resolved, false, resolverNobody
	if resolved {
		e.resolver = resolverBot
	}
}

// ResolvedByBot reports whether the bot resolved the thread.
func (e *Entry) ResolvedByBot() bool { return e.resolver == resolverBot }

// ClosedBy returns the logins of the writers on whose word the entry is closed.
func (e *Entry) ClosedBy() (logins []string) {
	if !e.State.Closed() {
		return nil
	}
	if e.resolver == resolverWriter && !e.maybeBot && (e.State == reviewkit.StateDeclined || e.Last.ResolvedByBot) {
		logins = append(logins, e.Thread.ResolvedBy.Login)
	}
	// If a writer has taken the bot's place as the resolver, the thread was reopened after the reply.
	if e.Last.Outcome == OutcomeDeclined && (e.resolver != resolverWriter || !e.Last.ResolvedByBot) {
		logins = append(logins, cmp.Or(e.Last.By, e.AuthorOf(e.Last.Answers)))
	}
	return logins
}

// closedOnlyBy reports whether one person's word is all that closes the entry. Once its
// code has changed, reviewers have judged the new code. tracked says whether that is known.
func (e *Entry) closedOnlyBy(login string, tracked bool) bool {
	logins := e.ClosedBy()
	return len(logins) > 0 && (e.State == reviewkit.StateFixed || e.Intact || !tracked) &&
		!slices.ContainsFunc(logins, func(other string) bool { return !strings.EqualFold(other, login) })
}

// mayBeOwnResolving reports whether the writer who resolved a thread may be the bot, cut off
// before it said on whose word. Without a flag for bots, the two look alike.
func (l *Ledger) mayBeOwnResolving(e *Entry) bool {
	traits := reviewkit.TraitsOf(l.store)
	return traits.NoBotFlag && !traits.CannotResolve && e.resolver == resolverWriter && l.wroteAsBot(e, e.Thread.ResolvedBy)
}

func (l *Ledger) wroteAsBot(e *Entry, user reviewkit.User) bool {
	return slices.ContainsFunc(e.Thread.Comments, func(c reviewkit.Comment) bool {
		return l.Markers.Owns(c) && strings.EqualFold(c.Author.Login, user.Login)
	})
}

// declinedByNobody reports whether the entry is declined on no known writer's word.
func (e *Entry) declinedByNobody() bool {
	return e.maybeBot && e.resolver == resolverWriter && e.State == reviewkit.StateDeclined && len(e.ClosedBy()) == 0
}

// IsResolved reports whether someone resolved a thread. A push that did so is nobody's word.
func IsResolved(thread reviewkit.Thread) bool { return thread.Resolved && !thread.ResolvedByPush }

func (l *Ledger) resolverOf(ctx context.Context, e *Entry) (resolver, error) {
	user, closedByBot := e.Thread.ResolvedBy, e.life().closedByBot()
	wroteAsBot := l.wroteAsBot(e, user)
	switch {
	case !IsResolved(*e.Thread):
		return resolverNobody, nil
	case user.Login == "":
		return resolverUnknown, nil
	// With a person's token the bot and the person are one account, so only the
	// bot's own record shows that it was the bot.
	case user.Bot && (wroteAsBot || l.Markers.Is(user)), (closedByBot || e.closing != "") && (wroteAsBot || user.Bot):
		return resolverBot, nil
	}
	switch permission, err := l.Permission(ctx, user); {
	case permission.CanWrite():
		return resolverWriter, err
	case permission == "":
		return resolverUnknown, err
	}
	return resolverOutsider, nil
}
