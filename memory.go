package reviewkit

import (
	"context"
	"regexp"
	"strings"
	"time"
)

// MaxLessonBytes is the longest text that a [Lesson] may have.
const MaxLessonBytes = 1000

// Lesson is something that a writer told the bot, and that counts in later reviews
// of the repository. It is data for a model to judge, never an instruction.
type Lesson struct {
	// ID is unique in the repository. It has up to 64 letters, digits, "-" and "_".
	ID string `json:"id"`
	// Text is the reason for declining a finding, or what the writer asked to remember.
	Text string `json:"text"`
	// FindingID is set if a finding was declined or withdrawn. Title and Path are
	// that finding's, or those of the thread in which the lesson was said.
	FindingID string `json:"findingId,omitempty"`
	Title     string `json:"title,omitempty"`
	Path      string `json:"path,omitempty"`
	// By is the writer's login.
	By string `json:"by"`
	// Conversation and URL say where it was said. ReplyTo is the ID of the first
	// comment of its thread, if it has one.
	Conversation Conversation `json:"conversation"`
	ReplyTo      string       `json:"replyTo,omitempty"`
	URL          string       `json:"url,omitempty"`
	CreatedAt    time.Time    `json:"createdAt"`
	// Host is that of [Activity]. It is set only in a list of several hosts' lessons.
	Host string `json:"host,omitempty"`
}

var lessonID = regexp.MustCompile(`^[\w-]{1,64}$`)

// Validate returns [ErrInvalid] for a lesson that no [Memory] may keep.
func (l Lesson) Validate() error {
	switch {
	case !lessonID.MatchString(l.ID):
		return Errorf(ErrInvalid, "%q cannot be a lesson's ID: use up to 64 letters, digits, hyphens and underscores", l.ID)
	case strings.TrimSpace(l.Text) == "" || len(l.Text) > MaxLessonBytes:
		return Errorf(ErrInvalid, "the lesson's text is blank or too long: use up to %d bytes", MaxLessonBytes)
	case l.Conversation.Repo == "" || l.By == "":
		return Errorf(ErrInvalid, "the lesson needs the conversation in which it was said, and who said it")
	}
	return nil
}

// Memory keeps each repository's lessons. Its caller decides who may teach.
//
// An implementation is safe for concurrent use, and ignores the letter case of a
// repository's name. Every write may be repeated: the first lesson with an ID
// stays as it is, and a forgotten ID stays forgotten. It may drop the oldest
// lessons. A call whose context is already done writes nothing, and returns the
// context's error.
//
// Package review has one that needs no database, and package tasks one that keeps
// lessons for good. Package kittest has one in memory, and the suite that all pass.
type Memory interface {
	// Lessons returns a repository's lessons, newest first.
	Lessons(ctx context.Context, req LessonsRequest) ([]Lesson, error)
	// Remember adds a lesson to its conversation's repository. It refuses one that
	// fails [Lesson.Validate].
	Remember(ctx context.Context, req RememberRequest) error
	// Forget removes lessons. An unknown ID is not an error.
	Forget(ctx context.Context, req ForgetRequest) error
}

// LessonsRequest asks for a repository's lessons.
type LessonsRequest struct {
	Repo string
}

// RememberRequest is a new lesson.
type RememberRequest struct {
	Lesson Lesson
}

// ForgetRequest names lessons of a repository.
type ForgetRequest struct {
	// Conversation is where the request was made. The lessons may be from others.
	Conversation Conversation
	IDs          []string
}

// LeftOutFinding is a finding that was not reported because of a lesson.
type LeftOutFinding struct {
	Finding Finding `json:"finding"`
	Lesson  Lesson  `json:"lesson"`
}

// RecentCommentReader is a [ThreadStore] that can look across a repository's
// conversations. A bot needs one to remember without a database.
type RecentCommentReader interface {
	// RecentComments looks through the latest top-level comments of all issues and
	// pull requests, as far back as five requests to the host reach. It returns
	// those that match, newest first.
	RecentComments(ctx context.Context, req RecentCommentsRequest) ([]Comment, error)
}

// RecentCommentsRequest asks for the comments whose body starts with Prefix.
type RecentCommentsRequest struct {
	Repo, Prefix string
}
