package publish

import (
	"context"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/text"
)

// commentMemory is the [reviewkit.Memory] that needs no database. Each change is a
// top-level comment of the bot, since not every host lists a repository's threads.
type commentMemory struct {
	store   reviewkit.ThreadStore
	reader  reviewkit.RecentCommentReader
	markers ledger.Codec
	clock   reviewkit.Clock
}

// NewCommentMemory returns nil if the store cannot look across conversations.
func NewCommentMemory(store reviewkit.ThreadStore, markers ledger.Codec, clock reviewkit.Clock) reviewkit.Memory {
	reader, ok := reviewkit.As[reviewkit.RecentCommentReader](store)
	if !ok {
		return nil
	}
	return commentMemory{store: store, reader: reader, markers: markers, clock: clock}
}

// Lessons implements [reviewkit.Memory].
func (m commentMemory) Lessons(ctx context.Context, req reviewkit.LessonsRequest) ([]reviewkit.Lesson, error) {
	comments, err := m.reader.RecentComments(ctx, reviewkit.RecentCommentsRequest{Repo: req.Repo, Prefix: m.markers.MemoryPrefix()})
	if err != nil {
		return nil, err
	}
	var lessons []reviewkit.Lesson
	taken := map[string]bool{}
	for _, comment := range slices.Backward(comments) {
		change := m.markers.MemoryChange(comment)
		if lesson := change.Lesson; lesson != nil && !taken[lesson.ID] {
			taken[lesson.ID], lessons = true, slices.Insert(lessons, 0, *lesson)
		}
		for _, id := range change.Forget {
			taken[id], lessons = true, slices.DeleteFunc(lessons, func(l reviewkit.Lesson) bool { return l.ID == id })
		}
	}
	slices.SortStableFunc(lessons, func(a, b reviewkit.Lesson) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return lessons, nil
}

// Remember implements [reviewkit.Memory].
func (m commentMemory) Remember(ctx context.Context, req reviewkit.RememberRequest) error {
	lesson := req.Lesson
	if err := lesson.Validate(); err != nil {
		return err
	}
	note := m.markers.Language.Text("This comment holds that lesson for later reviews, so leave it as it is. To undo: {1}", m.markers.ForgetCommand(lesson.ID))
	return m.record(ctx, lesson.Conversation, ledger.MemoryChange{Lesson: &lesson}, "📝 "+m.markers.LessonLine(lesson)+"\n\n<sub>"+note+"</sub>")
}

// Forget implements [reviewkit.Memory].
func (m commentMemory) Forget(ctx context.Context, req reviewkit.ForgetRequest) error {
	if len(req.IDs) == 0 {
		return ctx.Err()
	}
	note := m.markers.Language.Text("Forgotten: {1}. Keep this comment, or what it names comes back.", text.CodeSpan(strings.Join(req.IDs, " ")))
	return m.record(ctx, req.Conversation, ledger.MemoryChange{Forget: req.IDs}, "<sub>📝 "+note+"</sub>")
}

// record posts a change, unless the conversation has it already.
func (m commentMemory) record(ctx context.Context, conversation reviewkit.Conversation, change ledger.MemoryChange, visible string) error {
	writer := Writer{Store: m.store, Markers: m.markers, Conversation: conversation, Clock: m.clock}
	_, found, err := writer.Find(ctx, "", change.Marker())
	if err == nil && !found {
		_, err = writer.Post(ctx, "", change.Marker(), visible)
	}
	return err
}
