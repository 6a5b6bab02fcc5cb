package bot

import (
	"context"
	"fmt"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/telemetry"
)

// Expand returns the activities that one stands for, each ready for [Bot.Accept]. That
// is the activity itself, unless it is [reviewkit.Activity.Deferred]: then the host is
// asked, if the bot may work on that repository. It writes nothing.
func (b *Bot) Expand(ctx context.Context, activity reviewkit.Activity) ([]reviewkit.Activity, error) {
	if activity.Deferred == "" {
		return []reviewkit.Activity{activity}, nil
	}
	if b.opts.Operator.Mode == config.ModeOff || !b.opts.Operator.AllowsRepo(activity.Conversation.Repo) {
		return nil, nil
	}
	expander, ok := reviewkit.As[reviewkit.ActivityExpander](b.forge)
	if !ok {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "the activity is deferred, and the forge is no reviewkit.ActivityExpander: give it to a bot on the host that sent it")
	}
	parts, err := expander.ExpandActivity(ctx, activity)
	if err != nil {
		return nil, b.redactor.Error(fmt.Errorf("asking what happened in %s: %w", activity.Conversation, err))
	}
	return parts, nil
}

// Accept decides which job an activity needs, and whether it is allowed. It calls
// no model and fetches no code, and for most activities it makes no request.
//
// On a push it takes back an approval and marks the summary as stale, whether or
// not a review follows.
//
// A job with no Kind has nothing to do, and its Reason says why. A person who
// asked has by then been given a tracking comment, an answer or a refusal. To
// accept the same activity again is harmless. A deferred one needs [Bot.Expand] first.
func (b *Bot) Accept(ctx context.Context, activity reviewkit.Activity) (Job, error) {
	ctx, span := telemetry.StartAccept(ctx, b.opts.TracerProvider, activity)
	job, err := b.accept(ctx, activity)
	telemetry.End(span, err)
	job.Version, job.Conversation = JobVersion, activity.Conversation
	if err != nil {
		return Job{Version: JobVersion, Conversation: activity.Conversation}, b.redactor.Error(err)
	}
	b.opts.Logger.DebugContext(ctx, "accepted", "repo", job.Conversation.Repo, "pr", job.Conversation.Number, "kind", job.Kind, "reason", job.Reason)
	return job, nil
}

func noJob(reason string) Job { return Job{Reason: reason} }

func (b *Bot) accept(ctx context.Context, activity reviewkit.Activity) (Job, error) {
	if activity.Deferred != "" {
		return Job{}, reviewkit.Errorf(reviewkit.ErrInvalid, "the activity is deferred: expand it with Bot.Expand, and accept each part")
	}
	switch activity.Kind {
	case reviewkit.ActivityOpened, reviewkit.ActivityPushed, reviewkit.ActivityLabeled, reviewkit.ActivityCommented,
		reviewkit.ActivityUnlabeled, reviewkit.ActivityRetitled, reviewkit.ActivityThreadChanged:
	default:
		return noJob("the event calls for nothing"), nil
	}
	switch {
	case b.opts.Operator.Mode == config.ModeOff:
		return noJob("the bot is switched off"), nil
	case !b.opts.Operator.AllowsRepo(activity.Conversation.Repo):
		return noJob("the operator does not allow this repository"), nil
	case activity.Kind == reviewkit.ActivityThreadChanged && activity.Actor.Bot:
		return noJob("a bot changed the thread"), nil
	case activity.Kind != reviewkit.ActivityCommented:
		defer b.locks.lock("accept " + activity.Conversation.String())()
		return b.acceptEvent(ctx, activity)
	// With a person's token, the bot's own comments have a person as author, so the
	// marker is checked too.
	case activity.Actor.Bot || activity.Comment.Author.Bot || b.markers.Marked(activity.Comment.Body):
		return noJob("a bot wrote the comment"), nil
	}
	req, asks := b.parse(activity)
	if !asks {
		return noJob("the comment does not address the bot"), nil
	}
	defer b.locks.lock("accept " + activity.Conversation.String())()
	return b.acceptRequest(ctx, activity, req)
}

func jobID(conversation reviewkit.Conversation, trigger string) string {
	return ledger.KeyOf(conversation.String()) + ledger.KeyOf(trigger)
}

func (b *Bot) isWriter(ctx context.Context, conversation reviewkit.Conversation, user reviewkit.User) (bool, error) {
	if user.Login == "" {
		return false, nil
	}
	permission, err := b.forge.Permission(ctx, reviewkit.PermissionRequest{Repo: conversation.Repo, Login: user.Login})
	if err != nil {
		return false, fmt.Errorf("refused, since the permission of %s is unknown: %w", user.Login, err)
	}
	return permission.CanWrite(), nil
}

// checkHourlyLimit returns job, unless the conversation has reached its hourly limit. It
// counts tracking comments, which other processes also post, and this process's
// own log, which has the runs that have no comment.
func (b *Bot) checkHourlyLimit(ctx context.Context, s *requestContext, job Job, replyTo string) (Job, error) {
	now, limit := b.opts.Clock.Now(), s.config.Access.RunsPerHour
	if s.answersSince(now.Add(-time.Hour)) >= limit || !b.runs.hasRoom(s.Conversation, job.ID, now, limit) {
		return noJob(limitReached), s.reportLimit(ctx, replyTo)
	}
	if !job.Capped {
		b.runs.add(s.Conversation, job.ID, now)
	}
	return job, nil
}

const limitReached = "hourly limit reached for this conversation"

func (s *requestContext) reportLimit(ctx context.Context, replyTo string) error {
	return s.postNotice(ctx, replyTo, "cap", fmt.Sprintf(
		"I have run %d times here within an hour, which is my limit. I will ignore further requests until I am under it again.", s.config.Access.RunsPerHour))
}
