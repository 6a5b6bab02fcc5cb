package publish

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

func isBlocking(e *ledger.Entry) bool { return e.Severity.AtLeast(reviewkit.SeverityImportant) }

// ownReviews returns the bot's reviews, as they were last read, with those submitted since.
func (s *Session) ownReviews(ctx context.Context) ([]reviewkit.Review, error) {
	if s.reviews != nil {
		return s.reviews, nil
	}
	reviews, err := s.Store.Reviews(ctx, s.request())
	if err != nil {
		return nil, fmt.Errorf("reading the reviews of %s: %w", s.Conversation, err)
	}
	s.reviews = append([]reviewkit.Review{}, slices.DeleteFunc(reviews, func(r reviewkit.Review) bool { return !s.Markers.Owns(r.Comment) })...)
	for _, review := range s.reviews {
		// What is dismissed while this session works was dismissed by another run, whose
		// record of that may be overwritten.
		if marker, _ := s.Markers.Marker(review.Comment); review.Verdict != reviewkit.VerdictDismissed {
			s.stood[marker.Key] = true
		} else if s.stood[marker.Key] {
			s.Ledger.State.AddDismissed(review.ID)
		}
	}
	return s.reviews, nil
}

// latestVerdict returns the latest review that was not only a comment, or an empty one.
func latestVerdict(reviews []reviewkit.Review) reviewkit.Review {
	for _, review := range slices.Backward(reviews) {
		if review.Verdict != reviewkit.VerdictComment {
			return review
		}
	}
	return reviewkit.Review{}
}

func (s *Session) submitReview(ctx context.Context, marker ledger.Marker, req reviewkit.SubmitReviewRequest) error {
	review, err := s.submit(ctx, marker, req)
	if err != nil {
		return err
	}
	if s.reviews != nil {
		s.reviews = append(s.reviews, review)
	}
	s.Outcome.Verdict, s.stood[marker.Key] = req.Verdict, true
	s.Ledger.State.GaveVerdict = s.Ledger.State.GaveVerdict || req.Verdict != reviewkit.VerdictComment
	return nil
}

// verdictChange is what makes the bot's reviews agree with the ledger.
type verdictChange struct {
	dismiss []reviewkit.Review
	// submit is empty if no new review is needed. key is that of its marker.
	submit reviewkit.Verdict
	key    string
}

func (c verdictChange) dismissedIDs() (ids []string) {
	for _, review := range c.dismiss {
		ids = append(ids, review.ID)
	}
	return ids
}

func (s *Session) planVerdict(ctx context.Context, allClear bool) (change verdictChange, err error) {
	known, state := s.Ledger, &s.Ledger.State
	if !s.policy.Approve && !s.policy.RequestChanges && !state.GaveVerdict {
		return change, nil
	}
	own, err := s.ownReviews(ctx)
	if err != nil {
		return change, err
	}
	latest := latestVerdict(own)
	state.GaveVerdict = state.GaveVerdict || latest.ID != ""
	blocked := slices.ContainsFunc(known.Open(), isBlocking)
	// Without a baseline, the summary may have been lost, and findings with it.
	lifted := !blocked && (state.Report.Status == reviewkit.StatusComplete || state.Baseline.Head != "")
	for _, review := range own {
		outdated := review.Verdict == reviewkit.VerdictRequestChanges && lifted || review.Verdict == reviewkit.VerdictApprove && !allClear
		if outdated && s.first("dismiss "+review.ID) {
			change.dismiss = append(change.dismiss, review)
		}
	}
	// A host does not say who dismissed a review. If the bot has had cause to, it counts as the bot.
	openAgain := slices.ContainsFunc(known.Open(), func(e *ledger.Entry) bool { return isBlocking(e) && e.ClosedAt.After(latest.CreatedAt) })
	if latest.Verdict == reviewkit.VerdictDismissed && (s.isApproval(latest) && !allClear || !s.isApproval(latest) && (lifted || openAgain)) {
		state.AddDismissed(latest.ID)
	}
	overruled := latest.Verdict == reviewkit.VerdictDismissed && !slices.Contains(state.Dismissed, latest.ID)
	approvals, blocks := s.withKey(own, s.newest()+".approve"), s.withKey(own, s.newest()+".block")
	approvedLast := latest.ID != "" && latest.ID == latestVerdict(approvals).ID
	switch {
	case allClear && s.policy.Approve && (!approvedLast || latest.Verdict == reviewkit.VerdictDismissed && !overruled):
		change.submit, change.key = reviewkit.VerdictApprove, s.newest()+".approve"
		if len(approvals) > 0 {
			change.key += "." + strconv.Itoa(len(approvals))
		}
	case blocked && s.policy.RequestChanges && latest.Verdict != reviewkit.VerdictRequestChanges && (!overruled || s.isApproval(latest)):
		change.submit, change.key = reviewkit.VerdictRequestChanges, s.newest()+".block."+strconv.Itoa(len(blocks))
	}
	return change, nil
}

func (s *Session) withKey(reviews []reviewkit.Review, prefix string) []reviewkit.Review {
	return slices.DeleteFunc(slices.Clone(reviews), func(review reviewkit.Review) bool {
		marker, _ := s.Markers.Marker(review.Comment)
		return !strings.HasPrefix(marker.Key, prefix)
	})
}

// isApproval goes by the marker, since a dismissed review no longer has its verdict.
func (s *Session) isApproval(review reviewkit.Review) bool {
	marker, _ := s.Markers.Marker(review.Comment)
	return strings.Contains(marker.Key, ".approve")
}

func (s *Session) changeVerdict(ctx context.Context, change verdictChange) error {
	for _, review := range change.dismiss {
		message := s.Markers.Language.Text("This approval no longer holds: see the summary comment.")
		if review.Verdict == reviewkit.VerdictRequestChanges {
			message = s.Markers.Language.Text("No critical or important finding is open any more.")
		}
		if err := s.dismiss(ctx, review.ID, message); isRefusal(err) {
			s.done["undismissed "+review.ID] = true
			s.note("could not dismiss an earlier review", err)
		} else if err != nil {
			return fmt.Errorf("dismissing an earlier review: %w", err)
		}
	}
	if change.submit == "" || s.done["refused "+string(change.submit)] || !s.first(change.key) {
		return nil
	}
	req := reviewkit.SubmitReviewRequest{Commit: s.newest(), Verdict: change.submit, Body: s.Markers.Language.Text("No open findings in {1}.", ledger.ShortSHA(s.newest()))}
	if change.submit == reviewkit.VerdictRequestChanges {
		req.Body = s.Markers.Language.Text("A critical or important finding is open. The summary comment lists all that is.")
	}
	err := s.submitReview(ctx, ledger.Marker{Kind: ledger.KindReview, Key: change.key}, req)
	if isRefusal(err) {
		s.noteRefusedVerdict(change.submit, err)
		return nil
	}
	return err
}

// undismissed returns the review that the host counts as the bot's verdict, if it
// refused to dismiss that one.
func (s *Session) undismissed() reviewkit.Review {
	if latest := latestVerdict(s.reviews); s.done["undismissed "+latest.ID] && latest.Verdict != reviewkit.VerdictDismissed {
		return latest
	}
	return reviewkit.Review{}
}

func (s *Session) noteRefusedVerdict(verdict reviewkit.Verdict, refusal error) {
	s.done["refused "+string(verdict)] = true
	if verdict == reviewkit.VerdictApprove {
		s.note("could not approve", refusal)
	} else {
		s.note("could not request changes", refusal)
	}
}
