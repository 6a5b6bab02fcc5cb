package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/reviewkit/reviewkit"
)

// Ledger is a pull request's findings and review state, as read at one moment.
// It is not safe for concurrent use.
type Ledger struct {
	Markers      Codec
	Conversation reviewkit.Conversation
	State        State
	Entries      []*Entry
	// Author and BaseBranch are the pull request's, where the caller knows them.
	Author, BaseBranch string
	// RulesChanged is set by a caller that finds files which were skipped, and no
	// longer would be.
	RulesChanged bool
	// PermissionRefusal is the host's latest refusal to tell a user's permission.
	PermissionRefusal error

	store reviewkit.ThreadStore
	// pages holds the summary, at 0, and the comments that continue it.
	pages map[int]reviewkit.Comment
	// superseded holds the pages that a later comment with the same number replaces.
	superseded []reviewkit.Comment
	// summaries holds each body of the summary that this ledger has read or written.
	summaries   map[string]bool
	permissions map[string]reviewkit.Permission
	// intents holds the readings by their keys.
	intents map[string]Intent
	// titles holds filtered titles by their source: one round can render the
	// summary several times, and filtering is the slow part.
	titles map[string]string
	// head and mergeBase are set once the entries have been tracked to them.
	head, mergeBase string
	changes         *changes
	// resumedBatch is that of the threads which an interrupted run started for the
	// findings that were last reconciled.
	resumedBatch string
}

// Read derives the ledger from a conversation.
func Read(ctx context.Context, store reviewkit.ThreadStore, markers Codec, conversation reviewkit.Conversation) (*Ledger, error) {
	discussion, err := ReadDiscussion(ctx, store, conversation)
	if err != nil {
		return nil, err
	}
	return Derive(ctx, store, markers, conversation, discussion)
}

// Derive is [Read] for a caller that has the discussion.
func Derive(ctx context.Context, store reviewkit.ThreadStore, markers Codec, conversation reviewkit.Conversation, discussion reviewkit.Discussion) (*Ledger, error) {
	l := &Ledger{Markers: markers, Conversation: conversation, store: store, permissions: map[string]reviewkit.Permission{}, titles: map[string]string{}}
	if err := l.load(ctx, discussion); err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Ledger) load(ctx context.Context, discussion reviewkit.Discussion) (err error) {
	stored := l.readPages(discussion.Comments)
	l.intents = map[string]Intent{}
	for _, reading := range l.State.Readings {
		l.intents[reading.Key] = reading.Intent
	}
	taken := map[string]bool{}
	for _, thread := range discussion.Threads {
		if len(thread.Comments) == 0 || !l.Markers.Owns(thread.Comments[0]) || l.isDuplicate(thread) {
			continue
		}
		e := l.Markers.entryOfThread(&thread)
		// Two concurrent runs can each start a thread for one finding.
		if taken[e.ID] {
			e.ID += "-" + shortHash(thread.ID)
		}
		if slices.Contains(l.State.Closing.IDs, e.ID) {
			e.closing = l.State.Closing.Commit
		}
		if e.resolver, err = l.resolverOf(ctx, e); err != nil {
			return err
		}
		e.maybeBot = l.mayBeOwnResolving(e)
		e.reopening = slices.Contains(l.State.Reopening, e.ID)
		taken[e.ID] = true
		l.Entries = append(l.Entries, e)
	}
	l.Entries = append(l.Entries, slices.DeleteFunc(stored, func(e *Entry) bool { return taken[e.ID] })...)
	l.Untrack()
	return nil
}

// ReadDiscussion reads a conversation's comments and threads, together if the store can.
func ReadDiscussion(ctx context.Context, store reviewkit.ThreadStore, conversation reviewkit.Conversation) (discussion reviewkit.Discussion, err error) {
	req := reviewkit.ConversationRequest{Conversation: conversation}
	if reader, ok := reviewkit.As[reviewkit.DiscussionReader](store); ok {
		return reader.Discussion(ctx, req)
	}
	if discussion.Comments, err = store.Comments(ctx, req); err != nil {
		return reviewkit.Discussion{}, fmt.Errorf("reading the comments of %s: %w", conversation, err)
	}
	if discussion.Threads, err = store.Threads(ctx, req); err != nil {
		return reviewkit.Discussion{}, fmt.Errorf("reading the threads of %s: %w", conversation, err)
	}
	return discussion, nil
}

// Permission returns a user's permission, and asks the host only once for each
// user. It is empty if the host refuses to say, as it may to a read-only
// credential.
func (l *Ledger) Permission(ctx context.Context, user reviewkit.User) (reviewkit.Permission, error) {
	if user.Login == "" {
		return reviewkit.PermissionNone, nil
	}
	permission, asked := l.permissions[user.Login]
	if asked {
		return permission, nil
	}
	permission, err := l.store.Permission(ctx, reviewkit.PermissionRequest{Repo: l.Conversation.Repo, Login: user.Login})
	if errors.Is(err, reviewkit.ErrForbidden) {
		permission, l.PermissionRefusal = "", err
	} else if err != nil {
		return "", fmt.Errorf("asking for the permission of %s: %w", user.Login, err)
	}
	l.permissions[user.Login] = permission
	return permission, nil
}

// InThreadOf returns the entry whose thread has a comment, or nil.
func (l *Ledger) InThreadOf(commentID string) *Entry {
	for _, e := range l.Entries {
		if e.Thread != nil && slices.ContainsFunc(e.Thread.Comments, func(c reviewkit.Comment) bool { return c.ID == commentID }) {
			return e
		}
	}
	return nil
}

// Find returns the entry with an ID, or nil.
func (l *Ledger) Find(id string) *Entry {
	if at := slices.IndexFunc(l.Entries, func(e *Entry) bool { return e.ID == id }); at >= 0 {
		return l.Entries[at]
	}
	return nil
}

// Open returns the entries that still count against the change, worst first.
func (l *Ledger) Open() []*Entry {
	return l.sorted(func(e *Entry) bool { return !e.State.Closed() })
}

// Closed returns the entries that were fixed or declined, worst first.
func (l *Ledger) Closed() []*Entry {
	return l.sorted(func(e *Entry) bool { return e.State.Closed() })
}

func (l *Ledger) sorted(keep func(*Entry) bool) []*Entry {
	entries := slices.DeleteFunc(slices.Clone(l.Entries), func(e *Entry) bool { return !keep(e) })
	slices.SortStableFunc(entries, func(a, b *Entry) int { return WorstFirst(a.Finding, b.Finding) })
	return entries
}

// ThreadsThisRound counts the threads started since the summary was last
// written, by a run that was cut off.
func (l *Ledger) ThreadsThisRound() int {
	count := 0
	for _, e := range l.Entries {
		if e.Thread != nil && e.round == l.State.Round+1 && e.Origin.Commit == l.head {
			count++
		}
	}
	return count
}

// ReviewMarker is the marker of the next review that reports findings.
func (l *Ledger) ReviewMarker() Marker {
	return Marker{Kind: KindReview, Key: l.head + "." + strconv.Itoa(l.State.Round+1) + "." + strconv.Itoa(l.ThreadsThisRound())}
}

// EventMarker is the marker of the reply that records an entry's next event.
func EventMarker(e *Entry, event Event) Marker {
	return newMarker(KindEvent, event.Commit+"."+strconv.Itoa(len(e.events)), event)
}
