package kittest

import (
	"fmt"

	"github.com/reviewkit/reviewkit"
)

// SetTraits makes the host, which starts out like GitHub, behave as the traits say.
//
//   - With CannotResolve, Resolve is [reviewkit.ErrForbidden].
//   - With NoRanges, a comment on a range starts a thread on its last line.
//   - With SeparateNumbers, an issue exists only under a name with
//     [reviewkit.Conversation.Issue] set.
//
// To stage the rest, see [ThreadStore.ChangeThread] and [ThreadStore.FailNextReview].
func (s *ThreadStore) SetTraits(traits reviewkit.Traits) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.host.traits = traits
}

// Traits implements [reviewkit.TraitsReporter].
func (s *ThreadStore) Traits() reviewkit.Traits {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	return s.host.traits
}

// ChangeThread changes a thread as the store's methods cannot: a person resolves it in
// the browser, or a push moves, outdates or resolves it. The function must not call
// the store. An unknown thread is a mistake in the test, and panics.
func (s *ThreadStore) ChangeThread(name reviewkit.Conversation, threadID string, change func(*reviewkit.Thread)) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	thread := s.host.conversation(name).thread(threadID)
	if thread == nil {
		panic(fmt.Sprintf("kittest: %s has no thread %q", name, threadID))
	}
	change(thread)
}

// FailNextReview makes the next valid review fail with err, and stay unlisted. With
// [reviewkit.Traits.PartialReviews], it first starts up to that many of its threads.
func (s *ThreadStore) FailNextReview(threads int, err error) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.host.nextReview = reviewFailure{threads, err}
}

type reviewFailure struct {
	threads int
	err     error
}

// existing returns a conversation that a request names. Where numbers are separate,
// a request that has lost [reviewkit.Conversation.Issue] does not reach the issue.
func (h *host) existing(name reviewkit.Conversation) (*conversation, error) {
	if h.traits.SeparateNumbers && !name.Issue {
		return h.pullRequest(name)
	}
	return h.conversation(name), nil
}
