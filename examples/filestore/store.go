package main

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/reviewkit/reviewkit"
)

// owner is the login of the person whose folder it is.
const owner = "you"

// store is a reviewkit.ThreadStore that keeps each conversation in a JSON file,
// and writes as one user. Only one store may write to a folder at a time.
type store struct {
	dir  string
	user reviewkit.User
	mu   sync.Mutex
}

func (s *store) Threads(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Thread, error) {
	r, err := s.read(ctx, req.Conversation)
	return r.Threads, err
}

func (s *store) Comments(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Comment, error) {
	r, err := s.read(ctx, req.Conversation)
	return r.Comments, err
}

func (s *store) Reviews(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Review, error) {
	r, err := s.read(ctx, req.Conversation)
	return r.Reviews, err
}

func (s *store) Post(ctx context.Context, req reviewkit.PostRequest) (comment reviewkit.Comment, err error) {
	err = s.update(ctx, req.Conversation, func(r *record) error {
		comment = s.newComment(r, req.Body)
		if req.ReplyTo == "" {
			r.Comments = append(r.Comments, comment)
			return nil
		}
		i := slices.IndexFunc(r.Threads, func(t reviewkit.Thread) bool { return t.Comments[0].ID == req.ReplyTo })
		if i < 0 {
			return notFound("thread", req.ReplyTo)
		}
		r.Threads[i].Comments = append(r.Threads[i].Comments, comment)
		return nil
	})
	return comment, err
}

func (s *store) Edit(ctx context.Context, req reviewkit.EditRequest) error {
	return s.update(ctx, req.Conversation, func(r *record) error {
		for _, comment := range r.comments() {
			if comment.ID == req.CommentID {
				comment.Body, comment.EditedAt = req.Body, time.Now()
				return nil
			}
		}
		return notFound("comment", req.CommentID)
	})
}

func (s *store) SubmitReview(ctx context.Context, req reviewkit.SubmitReviewRequest) (review reviewkit.Review, err error) {
	if req.Verdict == reviewkit.VerdictDismissed {
		return review, reviewkit.Errorf(reviewkit.ErrInvalid, "a review cannot start as dismissed")
	}
	err = s.update(ctx, req.Conversation, func(r *record) error {
		review = reviewkit.Review{Comment: s.newComment(r, req.Body), Verdict: req.Verdict, Commit: req.Commit}
		r.Reviews = append(r.Reviews, review)
		for _, c := range req.Comments {
			if c.StartLine < 1 || c.StartLine > c.Line {
				return reviewkit.Errorf(reviewkit.ErrInvalid, "%s has no lines %d to %d", c.Path, c.StartLine, c.Line)
			}
			first := s.newComment(r, c.Body)
			r.Threads = append(r.Threads, reviewkit.Thread{
				ID: "thread-" + first.ID, Comments: []reviewkit.Comment{first},
				Commit: req.Commit, Path: c.Path, Side: c.Side, StartLine: c.StartLine, Line: c.Line,
			})
		}
		return nil
	})
	return review, err
}

func (s *store) Dismiss(ctx context.Context, req reviewkit.DismissRequest) error {
	return s.update(ctx, req.Conversation, func(r *record) error {
		i := slices.IndexFunc(r.Reviews, func(r reviewkit.Review) bool { return r.ID == req.ReviewID })
		if i < 0 {
			return notFound("review", req.ReviewID)
		}
		r.Reviews[i].Verdict = reviewkit.VerdictDismissed
		return nil
	})
}

func (s *store) Resolve(ctx context.Context, req reviewkit.ResolveRequest) error {
	return s.update(ctx, req.Conversation, func(r *record) error {
		i := slices.IndexFunc(r.Threads, func(t reviewkit.Thread) bool { return t.ID == req.ThreadID })
		if i < 0 {
			return notFound("thread", req.ThreadID)
		}
		r.Threads[i].Resolved, r.Threads[i].ResolvedBy = true, s.user
		if req.Reopen {
			r.Threads[i].Resolved, r.Threads[i].ResolvedBy = false, reviewkit.User{}
		}
		return nil
	})
}

func (s *store) Permission(_ context.Context, req reviewkit.PermissionRequest) (reviewkit.Permission, error) {
	if req.Login == owner {
		return reviewkit.PermissionWrite, nil
	}
	return reviewkit.PermissionNone, nil
}

func (s *store) newComment(r *record, body string) reviewkit.Comment {
	r.LastID++
	return reviewkit.Comment{ID: strconv.Itoa(r.LastID), Author: s.user, Mine: true, Body: body, CreatedAt: time.Now()}
}

func notFound(what, id string) error {
	return reviewkit.Errorf(reviewkit.ErrNotFound, "there is no %s %q", what, id)
}
