package compat_test

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
)

// conversation is all that was written on a pull request.
type conversation struct {
	Comments    []ghtest.Comment
	Reviews     []ghtest.Review
	Threads     []ghtest.Thread
	Description string `json:",omitempty"`
}

func conversationOf(pull *ghtest.Pull) conversation {
	return conversation{pull.Comments(), pull.Reviews(), pull.Threads(), pull.Info().Body}
}

// restore returns a world with a release's pull request, as that release left it.
// Markers and jobs refer to commits and comments, so each keeps its ID.
func (r release) restore(t *testing.T) *world {
	t.Helper()
	origin := gittest.New(t, "--bare")
	load := origin.Command("fast-import", "--quiet")
	load.Stdin = bytes.NewReader(r.read(t, "repository.export"))
	require.NoError(t, load.Run())
	w := newWorld(t, origin.Dir)
	stored := decodeWhole[conversation](t, r.read(t, "conversation.json"))
	w.openPull(stored.Description)

	var lastID int64
	for _, p := range stored.posts(w.pull) {
		for lastID < p.id-1 {
			lastID = w.useUpID()
		}
		before := w.countIDs()
		require.NoError(t, p.write())
		lastID += w.countIDs() - before
	}
	for _, thread := range stored.Threads {
		if thread.Resolved {
			require.NoError(t, w.pull.Resolve(thread.ResolvedBy, thread.ID))
		}
	}
	require.True(t, maps.Equal(stored.bodies(), conversationOf(w.pull).bodies()), "the fake GitHub gives out IDs in another way: adapt restore")
	return w
}

// useUpID takes the next ID. The fake has one counter for all that it numbers.
func (w *world) useUpID() int64 {
	id, err := w.repo.SetCheckRun(ghtest.CheckRun{Name: "filler", HeadSHA: "main"})
	require.NoError(w.t, err)
	return id
}

// countIDs counts the numbered things that a post can make.
func (w *world) countIDs() int64 {
	now := conversationOf(w.pull)
	return int64(len(now.bodies()) + len(now.Threads) + len(w.github.Deliveries()))
}

// A post is one write, whose first ID is id.
type post struct {
	id    int64
	write func() error
}

func (c conversation) posts(pull *ghtest.Pull) (posts []post) {
	for _, comment := range c.Comments {
		posts = append(posts, post{comment.ID, func() error { return errorOf(pull.Comment(comment.Author, comment.Body)) }})
	}
	started := map[int64][]ghtest.NewThread{}
	for _, thread := range c.Threads {
		first := thread.Comments[0]
		review := c.reviewOf(first)
		started[review] = append(started[review], ghtest.NewThread{
			Path: thread.Path, Line: thread.OriginalLine, StartLine: thread.OriginalStartLine, Side: thread.Side, Body: first.Body,
		})
		for _, reply := range thread.Comments[1:] {
			posts = append(posts, post{c.reviewOf(reply), func() error { return errorOf(pull.Reply(reply.Author, thread.ID, reply.Body)) }})
		}
	}
	for _, review := range c.Reviews {
		if review.Body != "" {
			again := ghtest.NewReview{Author: review.Author, Body: review.Body, Commit: review.Commit, Comments: started[review.ID]}
			posts = append(posts, post{review.ID, func() error { return errorOf(pull.Review(again)) }})
		}
	}
	slices.SortFunc(posts, func(a, b post) int { return cmp.Compare(a.id, b.id) })
	return posts
}

// reviewOf returns the ID of the review that a comment in a thread came with.
func (c conversation) reviewOf(comment ghtest.Comment) (id int64) {
	for _, review := range c.Reviews {
		if review.ID < comment.ID {
			id = review.ID
		}
	}
	return id
}

// bodies returns every text by its ID.
func (c conversation) bodies() map[int64]string {
	bodies := map[int64]string{}
	comments := slices.Clone(c.Comments)
	for _, thread := range c.Threads {
		comments = append(comments, thread.Comments...)
	}
	for _, comment := range comments {
		bodies[comment.ID] = comment.Body
	}
	for _, review := range c.Reviews {
		bodies[review.ID] = review.Body
	}
	return bodies
}

func errorOf[T any](_ T, err error) error { return err }
