package kittest

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

// TestMemory checks that an adapter keeps the contract of [reviewkit.Memory].
//
// It calls open once, for an empty memory and two conversations that exist in
// different repositories. The steps build on each other, and share that memory.
func TestMemory(t *testing.T, open func(t *testing.T) (memory reviewkit.Memory, here, elsewhere reviewkit.Conversation)) {
	memory, here, elsewhere := open(t)
	for _, step := range []struct {
		name string
		run  func(memoryTest)
	}{
		{"a bad lesson or a cancelled request writes nothing", memoryTest.refusalsWriteNothing},
		{"a lesson is stored as it was given, once", memoryTest.lessonsAreStored},
		{"repositories are kept apart", memoryTest.repositoriesAreApart},
		{"a forgotten lesson stays forgotten", memoryTest.forgettingLasts},
		{"requests may be concurrent", memoryTest.requestsMayBeConcurrent},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(memoryTest{t, memory, here, elsewhere}) }) {
			return
		}
	}
}

type memoryTest struct {
	*testing.T
	memory          reviewkit.Memory
	here, elsewhere reviewkit.Conversation
}

func lessonAt(conversation reviewkit.Conversation, n int) reviewkit.Lesson {
	return reviewkit.Lesson{
		ID: "lesson-" + strconv.Itoa(n), Text: awkwardBody, FindingID: "f1", Title: "Größe is unchecked", Path: reviewedPath, By: "alice",
		Conversation: conversation, ReplyTo: "thread", URL: hostURL + "said#" + strconv.Itoa(n),
		CreatedAt: time.Date(2024, time.January, 1, 0, 0, n, 0, time.UTC),
	}
}

func (t memoryTest) remember(lesson reviewkit.Lesson) error {
	return t.memory.Remember(t.Context(), reviewkit.RememberRequest{Lesson: lesson})
}

func (t memoryTest) forget(conversation reviewkit.Conversation, ids ...string) {
	t.Helper()
	require.NoError(t, t.memory.Forget(t.Context(), reviewkit.ForgetRequest{Conversation: conversation, IDs: ids}))
}

func (t memoryTest) lessons(repo string) []reviewkit.Lesson {
	t.Helper()
	lessons, err := t.memory.Lessons(t.Context(), reviewkit.LessonsRequest{Repo: repo})
	require.NoError(t, err)
	return lessons
}

func (t memoryTest) refusalsWriteNothing() {
	for _, spoil := range []func(*reviewkit.Lesson){
		func(l *reviewkit.Lesson) { l.ID = "two words" },
		func(l *reviewkit.Lesson) { l.Text = " " },
		func(l *reviewkit.Lesson) { l.Text = strings.Repeat("a ", reviewkit.MaxLessonBytes) },
		func(l *reviewkit.Lesson) { l.By = "" },
	} {
		lesson := lessonAt(t.here, 1)
		spoil(&lesson)
		require.ErrorIs(t, t.remember(lesson), reviewkit.ErrInvalid)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, t.memory.Remember(ctx, reviewkit.RememberRequest{Lesson: lessonAt(t.here, 1)}), context.Canceled)
	require.ErrorIs(t, t.memory.Forget(ctx, reviewkit.ForgetRequest{Conversation: t.here, IDs: []string{"lesson-1"}}), context.Canceled)
	assert.Empty(t, t.lessons(t.here.Repo))
}

func (t memoryTest) lessonsAreStored() {
	first, second := lessonAt(t.here, 1), lessonAt(t.here, 2)
	reworded := first
	reworded.Text = "Other words."
	for _, lesson := range []reviewkit.Lesson{second, first, reworded} {
		require.NoError(t, t.remember(lesson))
	}
	assert.Equal(t, []reviewkit.Lesson{second, first}, t.lessons(t.here.Repo))
	assert.Len(t, t.lessons(strings.ToUpper(t.here.Repo)), 2)
}

func (t memoryTest) repositoriesAreApart() {
	assert.Empty(t, t.lessons(t.elsewhere.Repo))
	require.NoError(t, t.remember(lessonAt(t.elsewhere, 1)))
	t.forget(t.elsewhere, "lesson-2")
	assert.Equal(t, []reviewkit.Lesson{lessonAt(t.elsewhere, 1)}, t.lessons(t.elsewhere.Repo))
	assert.Len(t, t.lessons(t.here.Repo), 2)
}

func (t memoryTest) forgettingLasts() {
	t.forget(t.here)
	t.forget(t.here, "lesson-1", "lesson-3")
	t.forget(t.here, "lesson-1")
	require.NoError(t, t.remember(lessonAt(t.here, 1)))
	require.NoError(t, t.remember(lessonAt(t.here, 3)))
	assert.Equal(t, []reviewkit.Lesson{lessonAt(t.here, 2)}, t.lessons(t.here.Repo))
}

func (t memoryTest) requestsMayBeConcurrent() {
	var writers sync.WaitGroup
	for n := range 6 {
		writers.Go(func() { assert.NoError(t, t.remember(lessonAt(t.here, 10+n/2))) })
	}
	writers.Wait()
	assert.Len(t, t.lessons(t.here.Repo), 4)
}

func (t storeTest) findsRecentComments() {
	reader := optional[reviewkit.RecentCommentReader](t)
	edited := t.post("", "<!-- mark --> first")
	t.post("", "Not at the start: <!-- mark -->")
	last := t.post("", "<!-- mark --> last")
	t.editVisibly(edited.ID, "<!-- mark --> edited")

	found, err := reader.RecentComments(t.Context(), reviewkit.RecentCommentsRequest{Repo: t.pr.Conversation.Repo, Prefix: "<!-- mark -"})
	require.NoError(t, err)
	require.Len(t, found, 2)
	assert.Equal(t, []string{last.ID, edited.ID}, []string{found[0].ID, found[1].ID})
	assert.Equal(t, last.Body, found[0].Body)
	assert.True(t, found[0].Mine)
	assert.Zero(t, found[0].EditedAt)
	assert.NotZero(t, found[1].EditedAt)
}
