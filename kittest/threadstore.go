package kittest

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/reviewkit/reviewkit"
)

// hostURL is under a name that is reserved for examples, so it never resolves.
const hostURL = "https://host.example/"

// ThreadStore is a code host in memory, as one account sees it. It is a
// [reviewkit.ThreadStore], a [reviewkit.DiscussionReader], a [reviewkit.Linker], a
// [reviewkit.Acknowledger], a [reviewkit.PullRequestFinder] and a [reviewkit.CheckReporter].
//
// Every conversation exists, as an issue until [ThreadStore.SetPullRequest]
// names it, and every account may write. The store knows no diff, so it takes a
// comment on any well-formed range, and its threads never become outdated. To
// test those cases, use the fake GitHub in package ghtest.
type ThreadStore struct {
	user reviewkit.User
	host *host
}

// A host holds what all accounts share.
type host struct {
	mu            sync.Mutex
	conversations map[reviewkit.Conversation]*conversation
	permissions   map[string]reviewkit.Permission
	checks        []reviewkit.CheckReport
	traits        reviewkit.Traits
	nextReview    reviewFailure
	writes        int
	lastID        int
}

type conversation struct {
	name         reviewkit.Conversation
	pullRequest  *reviewkit.PullRequest
	issue        *reviewkit.Issue
	comments     []reviewkit.Comment
	threads      []reviewkit.Thread
	reviews      []reviewkit.Review
	acknowledged []string
}

// NewThreadStore returns an empty store that writes as login. A login that ends
// in "[bot]" is a bot's.
func NewThreadStore(login string) *ThreadStore {
	empty := ThreadStore{host: &host{
		conversations: map[reviewkit.Conversation]*conversation{},
		permissions:   map[string]reviewkit.Permission{},
	}}
	return empty.As(login)
}

// As returns a store with the same data that writes as login.
func (s *ThreadStore) As(login string) *ThreadStore {
	return &ThreadStore{user: reviewkit.User{Login: login, Bot: strings.HasSuffix(login, "[bot]")}, host: s.host}
}

// Writes counts the requests to write that succeeded, from all accounts.
func (s *ThreadStore) Writes() int {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	return s.host.writes
}

// Delete removes a comment, and its thread if no other is left there. An
// unknown comment is a mistake in the test, and panics.
func (s *ThreadStore) Delete(name reviewkit.Conversation, commentID string) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	c := s.host.conversation(name)
	if c.comment(commentID) == nil {
		panic(fmt.Sprintf("kittest: %s has no comment %q", name, commentID))
	}
	c.comments = slices.DeleteFunc(c.comments, hasID(commentID))
	for i := range c.threads {
		c.threads[i].Comments = slices.DeleteFunc(c.threads[i].Comments, hasID(commentID))
	}
	c.threads = slices.DeleteFunc(c.threads, func(t reviewkit.Thread) bool { return len(t.Comments) == 0 })
}

// Comments implements [reviewkit.ThreadStore].
func (s *ThreadStore) Comments(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Comment, error) {
	var comments []reviewkit.Comment
	err := s.read(ctx, func() error {
		c, err := s.host.existing(req.Conversation)
		if err != nil {
			return err
		}
		comments = s.viewAll(c.comments)
		return nil
	})
	return comments, err
}

// Discussion implements [reviewkit.DiscussionReader].
func (s *ThreadStore) Discussion(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.Discussion, error) {
	comments, err := s.Comments(ctx, req)
	if err != nil {
		return reviewkit.Discussion{}, err
	}
	threads, err := s.Threads(ctx, req)
	return reviewkit.Discussion{Comments: comments, Threads: threads}, err
}

// Post implements [reviewkit.ThreadStore].
func (s *ThreadStore) Post(ctx context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	var posted reviewkit.Comment
	err := s.write(ctx, func() error {
		if err := checkBody(req.Body); err != nil {
			return err
		}
		c, err := s.host.existing(req.Conversation)
		if err != nil {
			return err
		}
		list, err := c.listFor(req.ReplyTo)
		if err != nil {
			return err
		}
		posted = s.newComment(c, req.Body)
		*list = append(*list, posted)
		return nil
	})
	return posted, err
}

// Edit implements [reviewkit.ThreadStore].
func (s *ThreadStore) Edit(ctx context.Context, req reviewkit.EditRequest) error {
	return s.write(ctx, func() error {
		if err := checkBody(req.Body); err != nil {
			return err
		}
		c := s.host.conversation(req.Conversation)
		comment := c.comment(req.CommentID)
		if comment == nil {
			return c.notFound("comment", req.CommentID)
		}
		comment.Body, comment.EditedAt = req.Body, s.host.now()
		return nil
	})
}

func (s *ThreadStore) read(ctx context.Context, look func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	return look()
}

func (s *ThreadStore) write(ctx context.Context, change func() error) error {
	return s.read(ctx, func() error {
		if err := change(); err != nil {
			return err
		}
		s.host.writes++
		return nil
	})
}

func (s *ThreadStore) newComment(c *conversation, body string) reviewkit.Comment {
	id := s.host.newID("comment")
	return s.view(reviewkit.Comment{
		ID:        id,
		Author:    s.user,
		Body:      body,
		URL:       fmt.Sprintf("%s%s/%d#%s", hostURL, c.name.Repo, c.name.Number, id),
		CreatedAt: s.host.now(),
	})
}

// view returns a comment as this account sees it.
func (s *ThreadStore) view(comment reviewkit.Comment) reviewkit.Comment {
	comment.Mine = s.is(comment.Author)
	return comment
}

func (s *ThreadStore) viewAll(comments []reviewkit.Comment) []reviewkit.Comment {
	var seen []reviewkit.Comment
	for _, comment := range comments {
		seen = append(seen, s.view(comment))
	}
	return seen
}

func (s *ThreadStore) is(user reviewkit.User) bool {
	return strings.EqualFold(user.Login, s.user.Login)
}

func (h *host) conversation(name reviewkit.Conversation) *conversation {
	if h.conversations[name] == nil {
		h.conversations[name] = &conversation{name: name}
	}
	return h.conversations[name]
}

func (h *host) newID(kind string) string {
	h.lastID++
	return kind + "-" + strconv.Itoa(h.lastID)
}

// now advances by a second with each write, so that tests repeat exactly.
func (h *host) now() time.Time {
	return time.Date(2024, time.January, 1, 0, 0, h.writes, 0, time.UTC)
}

// comment finds a comment at the top level or in a thread, or returns nil.
func (c *conversation) comment(id string) *reviewkit.Comment {
	if i := slices.IndexFunc(c.comments, hasID(id)); i >= 0 {
		return &c.comments[i]
	}
	for _, thread := range c.threads {
		if i := slices.IndexFunc(thread.Comments, hasID(id)); i >= 0 {
			return &thread.Comments[i]
		}
	}
	return nil
}

// listFor returns the list that a new comment joins.
func (c *conversation) listFor(replyTo string) (*[]reviewkit.Comment, error) {
	if replyTo == "" {
		return &c.comments, nil
	}
	for i := range c.threads {
		if c.threads[i].Comments[0].ID == replyTo {
			return &c.threads[i].Comments, nil
		}
	}
	if c.comment(replyTo) == nil {
		return nil, c.notFound("comment", replyTo)
	}
	return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "%q is not the start of a thread: reply to a thread's first comment", replyTo)
}

func (c *conversation) notFound(kind, id string) error {
	return reviewkit.Errorf(reviewkit.ErrNotFound, "%s has no %s %q", c.name, kind, id)
}

func hasID(id string) func(reviewkit.Comment) bool {
	return func(comment reviewkit.Comment) bool { return comment.ID == id }
}

func checkBody(body string) error {
	if strings.TrimSpace(body) == "" {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "the body is blank: give it some text")
	}
	if n := utf8.RuneCountInString(body); n > reviewkit.MaxCommentLength {
		return reviewkit.Errorf(reviewkit.ErrTooLarge, "the body has %d characters: cut it to %d", n, reviewkit.MaxCommentLength)
	}
	return nil
}
