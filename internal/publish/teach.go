package publish

import (
	"context"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// teach keeps the reason for a decline as a lesson, and returns a sentence for the reply.
// It is given the writer's comment itself, so that no edited marker can teach.
func (s *Session) teach(ctx context.Context, e *ledger.Entry, d Declining) string {
	lesson := s.Markers.StoredLesson(reviewkit.Lesson{
		ID: s.Ledger.LessonID(e, d.Comment.ID), Text: d.Reason, FindingID: e.ID, Title: e.Title, Path: e.Path,
		By: d.Comment.Author.Login, Conversation: s.Conversation, URL: d.Comment.URL, CreatedAt: d.Comment.CreatedAt,
	})
	if s.policy.Memory == nil || lesson.Text == "" {
		return ""
	}
	if e.Thread != nil {
		lesson.ReplyTo = e.Thread.Comments[0].ID
	}
	// A program may let others decline a finding, but only a writer's word reaches other pull requests.
	permission, err := s.Ledger.Permission(ctx, d.Comment.Author)
	if err == nil && !permission.CanWrite() {
		return ""
	} else if err == nil {
		err = s.policy.Memory.Remember(ctx, reviewkit.RememberRequest{Lesson: lesson})
	}
	if err != nil {
		s.note("could not remember the reason", err)
		return s.Markers.Language.Text("I could not remember the reason for later {1}s. To try again, comment {2} and the reason.", s.Noun(), s.Markers.CommandSpan("remember"))
	}
	return s.Markers.Language.Text("I will remember the reason in later {1}s, until {2}.", s.Noun(), s.Markers.CommandSpan("forget"))
}

// forgetOverruled removes the lessons of the findings whose decline no longer stands.
// A failure is only noted, since the next session tries again.
func (s *Session) forgetOverruled(ctx context.Context) {
	for _, e := range s.Ledger.Entries {
		if ids := s.Ledger.OverruledLessons(e); len(ids) > 0 && s.policy.Memory != nil && s.first("forget "+e.ID) {
			if err := s.policy.Memory.Forget(ctx, reviewkit.ForgetRequest{Conversation: s.Conversation, IDs: ids}); err != nil {
				s.note("could not forget the lesson of a reopened finding", err)
			}
		}
	}
}
