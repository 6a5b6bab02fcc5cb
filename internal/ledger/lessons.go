package ledger

import (
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/text"
)

// KindMemory is a comment that adds a lesson or forgets some. It is never edited.
const KindMemory Kind = "memory"

// MemoryChange is the state of such a comment. It is stored, as the types in format.go are.
type MemoryChange struct {
	Lesson *reviewkit.Lesson `json:"lesson,omitempty"`
	Forget []string          `json:"forget,omitempty"`
}

func (m MemoryChange) valid() bool { return m.Lesson == nil || m.Lesson.Validate() == nil }

// Marker returns the marker of the comment that records the change.
func (m MemoryChange) Marker() Marker {
	if m.Lesson != nil {
		return newMarker(KindMemory, m.Lesson.ID, m)
	}
	return newMarker(KindMemory, "forget."+shortHash(strings.Join(m.Forget, " ")), m)
}

// MemoryPrefix is what every such comment starts with.
func (c Codec) MemoryPrefix() string {
	return c.opening() + "v" + version + " " + string(KindMemory) + " "
}

// MemoryChange reads one of the bot's comments, and is empty for any other. An
// edited comment adds no lesson, since not every host says who edited it.
func (c Codec) MemoryChange(comment reviewkit.Comment) MemoryChange {
	marker, _ := c.Marker(comment)
	if marker.Kind != KindMemory {
		return MemoryChange{}
	}
	change, _ := decode[MemoryChange](marker)
	if !comment.EditedAt.IsZero() {
		change.Lesson = nil
	}
	return change
}

// StoredLesson returns a lesson without secrets or hidden text, and within its limits.
func (c Codec) StoredLesson(lesson reviewkit.Lesson) reviewkit.Lesson {
	lesson.Text = c.stored(strings.TrimSpace(markdown.Clean(lesson.Text)), reviewkit.MaxLessonBytes)
	lesson.Title, lesson.Path = c.stored(lesson.Title, maxTitleBytes), c.stored(lesson.Path, maxOriginBytes)
	return lesson
}

// LessonLink says who taught a lesson, with a link to where they did.
func (c Codec) LessonLink(lesson reviewkit.Lesson) string {
	taught := c.Language.Text("Taught by {1}", c.Filter.Line(lesson.By, maxTitleBytes))
	if !strings.HasPrefix(lesson.URL, "http://") && !strings.HasPrefix(lesson.URL, "https://") {
		return taught
	}
	return "[" + taught + "](" + linkEscaper.Replace(c.Filter.Redact(lesson.URL)) + ")"
}

// LessonLine shows a lesson to a reader who has not seen where it was said.
func (c Codec) LessonLine(lesson reviewkit.Lesson) string {
	line := c.LessonLink(lesson)
	if lesson.Title != "" {
		line = c.Language.Text("{1}, on “{2}”", line, c.Filter.Line(lesson.Title, maxTitleBytes))
	}
	return line + ": " + c.Filter.Line(lesson.Text, reviewkit.MaxLessonBytes)
}

// CommandSpan is the comment that gives the bot a command, as a code span.
func (c Codec) CommandSpan(command string) string { return text.CodeSpan("@" + c.Name + " " + command) }

// ForgetCommand is the comment that removes a lesson, as a code span.
func (c Codec) ForgetCommand(id string) string {
	return c.CommandSpan("forget " + id)
}

// LessonID is that of the lesson which a comment teaches by declining an entry.
func (l *Ledger) LessonID(e *Entry, commentID string) string {
	return shortHash(strconv.Itoa(l.Conversation.Number) + " " + e.ID + " " + commentID)
}

// OverruledLessons returns the IDs of what an entry taught, if a person has reopened
// it or it has been fixed after all.
func (l *Ledger) OverruledLessons(e *Entry) (ids []string) {
	for _, event := range e.events {
		if event.Outcome == OutcomeDeclined && event.Reason != "" && (e.Reopened() || e.State == reviewkit.StateFixed) {
			ids = append(ids, l.LessonID(e, event.Answers))
		}
	}
	return ids
}
