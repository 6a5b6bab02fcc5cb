package publish

import (
	"context"
	"errors"
	"fmt"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/text"
)

const maxRefusalChars = 400

// RecordEvent applies an event to an entry, and posts reply in its thread. It
// resolves or reopens the thread first, so that the reply claims nothing that did
// not happen.
func (s *Session) RecordEvent(ctx context.Context, e *ledger.Entry, event ledger.Event, reply string) error {
	if e.Thread == nil {
		e.Apply(event)
		return nil
	}
	refusal, err := s.syncThread(ctx, e, event.Outcome)
	if err != nil {
		return err
	}
	if event.HostRefused = refusal != ""; event.HostRefused {
		reply += "\n\n" + refusal
	}
	if refusal == "" {
		// A thread that is still not as the outcome wants is one that the bot has no way to change.
		resolved := ledger.IsResolved(*e.Thread)
		event.ByReply, event.HostRefused = event.Outcome.Closes() && !resolved, event.Outcome == ledger.OutcomeBack && resolved
	}
	if s.traits().RepliesApart {
		reply = text.Paragraphs(s.Markers.Regarding(e.Title, e.URL), reply)
	}
	event.ResolvedByBot = e.ResolvedByBot() && event.Outcome.Closes()
	// A refusal is reported once in a thread, and so is a fix. When the host stops
	// refusing, or the fix is found again in other code, that reply is edited.
	repeat := e.Last.Outcome == event.Outcome && (event.Outcome == ledger.OutcomeFixed || e.Last.HostRefused && event.Outcome.Closes())
	switch {
	case repeat && !event.HostRefused && (event.Answers == "" || e.Answered(event.Answers)):
		event.Answers = e.Last.Answers
		err = s.Edit(ctx, e.LastReply.ID, s.Markers.Mark(ledger.EventMarker(e, event), reply))
		if err == nil {
			e.ReplaceLast(event)
			return nil
		}
		// The reply may be another account's, or deleted.
		if isRefusal(err) {
			_, err = s.Post(ctx, e.Thread.Comments[0].ID, ledger.EventMarker(e, event), reply)
		}
	case repeat && event.Answers == "", e.Answered(event.Answers):
		return nil
	default:
		_, err = s.Post(ctx, e.Thread.Comments[0].ID, ledger.EventMarker(e, event), reply)
	}
	if err != nil {
		return fmt.Errorf("replying in a thread: %w", err)
	}
	e.Apply(event)
	return nil
}

// syncThread resolves or reopens a thread to match an outcome. If the host
// refuses, it returns a sentence that says so.
func (s *Session) syncThread(ctx context.Context, e *ledger.Entry, outcome ledger.Outcome) (string, error) {
	closes := outcome.Closes()
	if !closes && outcome != ledger.OutcomeBack {
		return "", nil
	}
	// The bot takes the place of a person or a push as the resolver, so that it can tell
	// later whether the thread has been reopened. Without the permission, it goes on.
	if closes && (e.ResolvedByPerson() || e.Thread.ResolvedByPush) && s.refusal == nil && !s.traits().CannotResolve {
		switch err := s.Resolve(ctx, e.ThreadID, true); {
		case err == nil:
			e.SetResolved(false)
		case !errors.Is(err, reviewkit.ErrForbidden):
			return "", fmt.Errorf("trying to reopen a thread: %w", err)
		}
	}
	return s.setResolved(ctx, e, closes)
}

func (s *Session) setResolved(ctx context.Context, e *ledger.Entry, resolved bool) (refusal string, _ error) {
	if e.Thread.Resolved == resolved || s.traits().CannotResolve {
		return "", nil
	}
	verb, refused := "reopen", locale.Message("I could not reopen this thread: {1}")
	if resolved {
		verb, refused = "resolve", locale.Message("I could not resolve this thread: {1}")
	}
	// Every thread needs the same permission, so after one refusal the host is not asked again.
	err := s.refusal
	if err == nil {
		err = s.Resolve(ctx, e.ThreadID, !resolved)
	}
	if errors.Is(err, reviewkit.ErrForbidden) {
		s.refusal = err
		s.note("could not "+verb+" a thread", err)
		return s.Markers.Language.Text(refused, s.Markers.Filter.Line(err.Error(), maxRefusalChars)), nil
	}
	if err != nil {
		return "", fmt.Errorf("trying to %s a thread: %w", verb, err)
	}
	e.SetResolved(resolved)
	return "", nil
}

// ReopenAfterPush reopens an entry's thread if a push resolved it, and the entry is
// still open now that the head has been looked at.
func (s *Session) ReopenAfterPush(ctx context.Context, e *ledger.Entry) (err error) {
	if e.Thread != nil && e.Thread.ResolvedByPush && !e.State.Closed() && !s.Outcome.HeadMoved {
		_, err = s.setResolved(ctx, e, false)
	}
	return err
}

// Refusal returns the host's refusal to resolve or reopen a thread, or nil.
func (s *Session) Refusal() error { return s.refusal }
