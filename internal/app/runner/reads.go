package runner

import (
	"context"
	"slices"
	"sync"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// firstAnswers keeps the first answer for each key. It keeps no failure, so one
// engine's timeout is not another's.
type firstAnswers[K comparable, V any] struct {
	mu      sync.Mutex
	answers map[K]V
}

func (f *firstAnswers[K, V]) get(key K, ask func() (V, error)) (V, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if answer, asked := f.answers[key]; asked {
		return answer, nil
	}
	answer, err := ask()
	if err == nil {
		if f.answers == nil {
			f.answers = map[K]V{}
		}
		f.answers[key] = answer
	}
	return answer, err
}

// sharedReads lets a review, a check and [Runner.ReviewInputs] decide from a single
// reading of the host. It is never for publishing, which must read afresh.
type sharedReads struct {
	reviewkit.ThreadStore
	discussions firstAnswers[reviewkit.Conversation, reviewkit.Discussion]
	permissions firstAnswers[reviewkit.PermissionRequest, reviewkit.Permission]
	issues      firstAnswers[reviewkit.Conversation, []reviewkit.Issue]
	lessons     firstAnswers[reviewkit.LessonsRequest, []reviewkit.Lesson]
}

func (s *sharedReads) Discussion(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.Discussion, error) {
	read, err := s.discussions.get(req.Conversation, func() (reviewkit.Discussion, error) {
		return ledger.ReadDiscussion(ctx, s.ThreadStore, req.Conversation)
	})
	return reviewkit.Discussion{Comments: slices.Clone(read.Comments), Threads: slices.Clone(read.Threads)}, err
}

func (s *sharedReads) Comments(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Comment, error) {
	discussion, err := s.Discussion(ctx, req)
	return discussion.Comments, err
}

func (s *sharedReads) Threads(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Thread, error) {
	discussion, err := s.Discussion(ctx, req)
	return discussion.Threads, err
}

func (s *sharedReads) Permission(ctx context.Context, req reviewkit.PermissionRequest) (reviewkit.Permission, error) {
	return s.permissions.get(req, func() (reviewkit.Permission, error) { return s.ThreadStore.Permission(ctx, req) })
}

// LinkedIssues finds none on a host that cannot tell.
func (s *sharedReads) LinkedIssues(ctx context.Context, req reviewkit.LinkedIssuesRequest) ([]reviewkit.Issue, error) {
	reader, ok := reviewkit.As[reviewkit.LinkedIssueReader](s.ThreadStore)
	if !ok {
		return nil, nil
	}
	return s.issues.get(req.PullRequest.Conversation, func() ([]reviewkit.Issue, error) { return reader.LinkedIssues(ctx, req) })
}

func (s *sharedReads) Unwrap() reviewkit.ThreadStore { return s.ThreadStore }

// sharedLessons is a memory whose lessons are among the shared reads.
type sharedLessons struct {
	reviewkit.Memory
	reads *sharedReads
}

func (s sharedLessons) Lessons(ctx context.Context, req reviewkit.LessonsRequest) ([]reviewkit.Lesson, error) {
	return s.reads.lessons.get(req, func() ([]reviewkit.Lesson, error) { return s.Memory.Lessons(ctx, req) })
}
