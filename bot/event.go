package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
)

// acceptEvent decides what a change to a pull request calls for.
func (b *Bot) acceptEvent(ctx context.Context, activity reviewkit.Activity) (Job, error) {
	s, err := b.loadRequestContext(ctx, activity)
	switch {
	case err != nil:
		return Job{}, err
	case s.pr.Closed:
		return noJob("the pull request is closed"), nil
	}
	refresh, err := b.withdraw(ctx, s, activity.Kind)
	if err != nil {
		return Job{}, err
	}
	job, err := b.acceptReview(ctx, s, activity)
	if err == nil && job.Kind == "" && refresh && s.configErr == nil {
		// It has no ID, because the same activity may need another one later.
		return Job{Kind: JobRefresh, Head: s.pr.Change.Head, Logins: s.config.Logins, Language: s.config.Language}, nil
	}
	return job, err
}

// withdraw takes back an all-clear that no longer holds. It does so at once, since
// a job may wait or be refused. It reports whether a refresh is needed too: only a
// job, which has the code, can give an all-clear.
func (b *Bot) withdraw(ctx context.Context, s *requestContext, kind reviewkit.ActivityKind) (refresh bool, _ error) {
	if kind != reviewkit.ActivityPushed && kind != reviewkit.ActivityOpened && kind != reviewkit.ActivityThreadChanged {
		return false, nil
	}
	if err := s.readComments(ctx, true); err != nil {
		return false, err
	}
	known, err := s.ledger(ctx)
	if err != nil {
		return false, err
	}
	head, policy := s.pr.Change.Head, s.config.Publishing()
	if publish.Overstates(known, head) || !known.HasSummary() && policy.Approve && kind == reviewkit.ActivityPushed {
		defer b.lockPublishing(s.Conversation)()
		outcome, err := publish.Publisher{Store: b.forge, Markers: s.Markers, Policy: policy, Clock: b.opts.Clock}.Withdraw(ctx, *s.pr)
		logger := b.opts.Logger.With("repo", s.Conversation.Repo, "pr", s.Conversation.Number)
		for _, note := range outcome.Notes {
			logger.WarnContext(ctx, "could not update the verdict", "reason", note)
		}
		if errors.Is(err, reviewkit.ErrForbidden) || errors.Is(err, reviewkit.ErrConflict) {
			logger.WarnContext(ctx, "could not mark the review as stale", "error", err)
			return false, nil
		} else if err != nil {
			return false, err
		}
	}
	// A force-push may have brought back the reviewed commit.
	return known.HasSummary() && (kind == reviewkit.ActivityThreadChanged || known.Current(head) && (known.State.Stale || known.State.Unfinished)), nil
}

// acceptReview decides whether an activity starts a review.
func (b *Bot) acceptReview(ctx context.Context, s *requestContext, activity reviewkit.Activity) (_ Job, err error) {
	kind := activity.Kind
	switch {
	case kind == reviewkit.ActivityThreadChanged:
		return noJob("a thread changed, and there is no review to update"), nil
	case kind != reviewkit.ActivityRetitled && kind != reviewkit.ActivityUnlabeled:
	case !wasSkipped(s.config.Skip, *s.pr, activity):
		return noJob("the event calls for nothing"), nil
	default:
		kind = reviewkit.ActivityOpened
	}
	pr, access := s.pr, s.config.Access
	// The requester needs write access. It is the author, or whoever added the label.
	requester, asked := pr.Author, activity.Kind == reviewkit.ActivityLabeled
	if asked {
		if !strings.EqualFold(activity.Label, cmp.Or(access.Label, b.markers.Name)) {
			return noJob("the label is not the bot's"), nil
		}
		requester = activity.Actor
	}
	review, check := workFor(kind, s.config.Resolution)
	switch skipped := s.config.Skip.Reason(*pr); {
	case !review && s.configErr == nil:
		return noJob("the trigger mode does not review on this event"), nil
	case skipped != "" && !asked:
		return noJob("skipped: " + skipped), nil
	}
	decision := Decision{Allow: true}
	if asked || !access.ReviewOutsiders && !s.config.ReviewsBot(requester.Login) {
		if decision.Allow, err = b.isWriter(ctx, s.Conversation, requester); err != nil {
			return Job{}, err
		}
		switch {
		case decision.Allow:
		case requester.Bot && !asked:
			decision.Reason = "its author, " + requester.Login + ", is a bot: list it under botAuthors, or have a writer ask or label it"
		default:
			decision.Reason = "an outsider's pull request waits until a writer asks or labels it"
		}
	}
	writerAsked := asked && decision.Allow
	decision, err = b.decide(ctx, Authorization{Activity: activity, User: requester, Kind: JobReview, PullRequest: pr, Default: decision})
	if err != nil && writerAsked && s.readComments(ctx, false) == nil {
		err = errors.Join(err, s.reportAuthorizeFailure(ctx, "", pr.Change.Head))
	}
	if err != nil || !decision.Allow {
		reason := b.redactor.Redact(cmp.Or(decision.Reason, "the review was not authorised"))
		b.opts.Logger.InfoContext(ctx, "not reviewing", "repo", s.Conversation.Repo, "pr", s.Conversation.Number, "reason", reason)
		return noJob(reason), err
	}

	if err := s.readComments(ctx, false); err != nil {
		return Job{}, err
	}
	job := Job{Kind: JobReview, Head: pr.Change.Head, NoCheck: !check, Capped: true, Logins: s.config.Logins, Language: s.config.Language}
	if job.ID, err = s.reviewID(ctx, kind); err != nil {
		return Job{}, err
	}
	switch {
	case s.configErr != nil:
		return noJob("the repository's config is broken"), s.reportConfig(ctx)
	case s.paused() && !asked:
		return noJob("reviews are paused"), nil
	}
	return b.checkHourlyLimit(ctx, s, job, "")
}

// reviewID names the review that an activity asks for. A queue runs one ID once, and
// a commit can be the head more than once, so the ID includes the round that reviews it.
func (s *requestContext) reviewID(ctx context.Context, kind reviewkit.ActivityKind) (string, error) {
	known, err := s.ledger(ctx)
	if err != nil {
		return "", err
	}
	head, round := s.pr.Change.Head, known.State.Round
	switch {
	case !known.Current(head):
		round++
	case known.State.Stale:
		return "", nil // The reviewed commit is back, which can happen any number of times in a round.
	}
	return jobID(s.Conversation, fmt.Sprint(kind, " ", head, " ", s.pr.BaseBranch, " ", round)), nil
}

// ledger derives the pull request's state from the comments and threads read so far.
// It does so once, since that asks the host about each thread's resolver.
func (s *requestContext) ledger(ctx context.Context) (*ledger.Ledger, error) {
	if s.known == nil {
		known, err := ledger.Derive(ctx, s.Store, s.Markers, s.Conversation, reviewkit.Discussion{Comments: s.comments, Threads: s.threads})
		if err != nil {
			return nil, err
		}
		s.known, known.BaseBranch = known, s.pr.BaseBranch
	}
	return s.known, nil
}

// wasSkipped reports whether the pull request was skipped before it lost a title or
// a label. If the host does not name the label, it may have been any.
func wasSkipped(skip config.Skip, pr reviewkit.PullRequest, activity reviewkit.Activity) bool {
	switch {
	case activity.Kind == reviewkit.ActivityRetitled:
		pr.Title = activity.OldTitle
	case activity.Label == "":
		pr.Labels = skip.Labels
	default:
		pr.Labels = []string{activity.Label}
	}
	return skip.Reason(pr) != ""
}

// workFor is the trigger table. A label or a comment is a request, and always
// gets a review. Opening never gets a check.
func workFor(kind reviewkit.ActivityKind, settings config.Resolution) (review, check bool) {
	switch {
	case kind == reviewkit.ActivityOpened:
		return settings.Trigger != config.TriggerOnRequest, false
	case kind == reviewkit.ActivityPushed && settings.Trigger != config.TriggerAllPushes:
		return false, false
	}
	return true, settings.Enabled
}
