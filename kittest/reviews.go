package kittest

import (
	"context"
	"slices"

	"github.com/reviewkit/reviewkit"
)

// Threads implements [reviewkit.ThreadStore].
func (s *ThreadStore) Threads(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Thread, error) {
	var threads []reviewkit.Thread
	err := s.read(ctx, func() error {
		for _, thread := range s.host.conversation(req.Conversation).threads {
			thread.Comments = s.viewAll(thread.Comments)
			threads = append(threads, thread)
		}
		return nil
	})
	return threads, err
}

// Reviews implements [reviewkit.ThreadStore].
func (s *ThreadStore) Reviews(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Review, error) {
	var reviews []reviewkit.Review
	err := s.read(ctx, func() error {
		for _, review := range s.host.conversation(req.Conversation).reviews {
			review.Comment = s.view(review.Comment)
			reviews = append(reviews, review)
		}
		return nil
	})
	return reviews, err
}

// SubmitReview implements [reviewkit.ThreadStore]. As on GitHub, only an
// approval may lack a body, and a pull request's author may only comment.
func (s *ThreadStore) SubmitReview(ctx context.Context, req reviewkit.SubmitReviewRequest) (reviewkit.Review, error) {
	var review reviewkit.Review
	err := s.write(ctx, func() error {
		c, err := s.host.pullRequest(req.Conversation)
		if err != nil {
			return err
		}
		if err := checkReview(req); err != nil {
			return err
		}
		if req.Verdict != reviewkit.VerdictComment && s.is(c.pullRequest.Author) {
			return reviewkit.Errorf(reviewkit.ErrForbidden, "%s opened %s, and so may only comment on it", s.user.Login, c.name)
		}
		if failure := s.host.nextReview; failure.err != nil {
			s.host.nextReview = reviewFailure{}
			if s.host.traits.PartialReviews {
				s.startThreads(c, req.Commit, req.Comments[:min(failure.threads, len(req.Comments))])
			}
			return failure.err
		}
		review = reviewkit.Review{Comment: s.newComment(c, req.Body), Verdict: req.Verdict, Commit: req.Commit}
		c.reviews = append(c.reviews, review)
		s.startThreads(c, req.Commit, req.Comments)
		return nil
	})
	return review, err
}

func (s *ThreadStore) startThreads(c *conversation, commit string, comments []reviewkit.InlineComment) {
	for _, inline := range comments {
		if s.host.traits.NoRanges {
			inline.StartLine = inline.Line
		}
		c.threads = append(c.threads, reviewkit.Thread{
			ID:        s.host.newID("thread"),
			Path:      inline.Path,
			Side:      inline.Side,
			StartLine: inline.StartLine,
			Line:      inline.Line,
			Commit:    commit,
			Comments:  []reviewkit.Comment{s.newComment(c, inline.Body)},
		})
	}
}

// Dismiss implements [reviewkit.ThreadStore].
func (s *ThreadStore) Dismiss(ctx context.Context, req reviewkit.DismissRequest) error {
	return s.write(ctx, func() error {
		c := s.host.conversation(req.Conversation)
		review := c.review(req.ReviewID)
		if review == nil {
			return c.notFound("review", req.ReviewID)
		}
		if review.Verdict != reviewkit.VerdictApprove && review.Verdict != reviewkit.VerdictRequestChanges {
			return reviewkit.Errorf(reviewkit.ErrInvalid, "review %q neither approves nor requests changes, so there is nothing to dismiss", req.ReviewID)
		}
		if err := checkBody(req.Message); err != nil {
			return err
		}
		review.Verdict = reviewkit.VerdictDismissed
		return nil
	})
}

// Resolve implements [reviewkit.ThreadStore].
func (s *ThreadStore) Resolve(ctx context.Context, req reviewkit.ResolveRequest) error {
	return s.write(ctx, func() error {
		c := s.host.conversation(req.Conversation)
		switch thread := c.thread(req.ThreadID); {
		case s.host.traits.CannotResolve:
			return reviewkit.Errorf(reviewkit.ErrForbidden, "on this host, only a person can resolve or reopen a thread")
		case thread == nil:
			return c.notFound("thread", req.ThreadID)
		case req.Reopen:
			thread.Resolved, thread.ResolvedBy, thread.ResolvedByPush = false, reviewkit.User{}, false
		case !thread.Resolved:
			thread.Resolved, thread.ResolvedBy = true, s.user
		}
		return nil
	})
}

func (c *conversation) thread(id string) *reviewkit.Thread {
	if i := slices.IndexFunc(c.threads, func(t reviewkit.Thread) bool { return t.ID == id }); i >= 0 {
		return &c.threads[i]
	}
	return nil
}

func (c *conversation) review(id string) *reviewkit.Review {
	if i := slices.IndexFunc(c.reviews, func(r reviewkit.Review) bool { return r.ID == id }); i >= 0 {
		return &c.reviews[i]
	}
	return nil
}

func checkReview(req reviewkit.SubmitReviewRequest) error {
	switch req.Verdict {
	case reviewkit.VerdictComment, reviewkit.VerdictApprove, reviewkit.VerdictRequestChanges:
	default:
		return reviewkit.Errorf(reviewkit.ErrInvalid, "the verdict %q cannot be submitted: comment, approve or request changes", req.Verdict)
	}
	if req.Commit == "" {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "the review has no commit: name the one that was reviewed")
	}
	for _, inline := range req.Comments {
		if err := checkInline(inline); err != nil {
			return err
		}
	}
	if req.Verdict == reviewkit.VerdictApprove && req.Body == "" {
		return nil
	}
	return checkBody(req.Body)
}

func checkInline(c reviewkit.InlineComment) error {
	hasSide := c.Side == reviewkit.SideLeft || c.Side == reviewkit.SideRight
	if c.Path == "" || !hasSide || c.StartLine < 1 || c.StartLine > c.Line {
		return reviewkit.Errorf(reviewkit.ErrInvalid,
			"cannot place a comment on %q, side %q, lines %d to %d: give a path, a side and lines that ascend from 1 or more",
			c.Path, c.Side, c.StartLine, c.Line)
	}
	return checkBody(c.Body)
}
