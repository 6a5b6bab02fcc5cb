package bot

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/intent"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/mention"
)

// needsReading reports whether a model should read a reply in one of the bot's threads.
// One that addresses the bot is just a question if it can change nothing.
func (s *requestContext) needsReading(ctx context.Context, req request) (bool, error) {
	if !req.addressed || s.pr.Closed {
		return !s.pr.Closed, nil
	}
	known, err := s.ledger(ctx)
	if err != nil {
		return false, err
	}
	if parts := declineWords.FindStringSubmatch(req.mention.Directive); parts != nil && known.Find(parts[1]) != nil {
		return false, nil // It is the command, and may name another thread's finding.
	}
	e := known.InThreadOf(req.mention.ReplyTo)
	return e != nil && (!e.Settled() || e.Answered(req.mention.Comment.ID)), nil
}

// mayRead bounds what outsiders can spend on readings. These have a count of their own,
// since most get no answer, and talk between people must not use up the hourly limit.
func (s *requestContext) mayRead(ctx context.Context, person reviewkit.User) (bool, error) {
	known, err := s.ledger(ctx)
	if err != nil {
		return false, err
	}
	if permission, err := known.Permission(ctx, person); err != nil || permission.CanWrite() {
		return err == nil, err
	}
	// A reading that failed is not stored, and a reply may be deleted, so both are counted.
	since, limit, written := s.Clock.Now().Add(-time.Hour), s.config.Access.RunsPerHour, 0
	for _, e := range known.Entries {
		for _, reply := range known.Replies(e) {
			if reply.Author == person && reply.CreatedAt.After(since) {
				written++
			}
		}
	}
	return written <= limit && known.State.OutsidersReadSince(since) < limit, nil
}

// reply reads a reply in one of the bot's threads, and becomes the job that it calls for.
func (r *run) reply(ctx context.Context) error {
	s, m := r.requestContext(), *r.job.Mention
	if err := s.readComments(ctx, true); err != nil {
		return err
	}
	known, err := s.ledger(ctx)
	if err != nil {
		return err
	}
	e := known.InThreadOf(m.Comment.ID)
	if e == nil {
		return reviewkit.Errorf(reviewkit.ErrNotFound, "comment %s is in none of the threads that %s started", m.Comment.ID, r.markers.Name)
	}
	req := request{mention: m, addressed: r.isAddressed(), ofThread: true}
	tracking, answered := s.trackingOf(m), e.Answered(m.Comment.ID)
	switch {
	case tracking == ledger.PhaseDone:
		return nil
	case answered && (tracking == ledger.PhaseWorking || known.IntentOf(m.Comment) == ""):
		return r.finishAnswered(ctx, e, tracking)
	}
	read, err := r.read(ctx, s, e)
	if err != nil && (!req.addressed || reviewkit.IsTransient(err) || ctx.Err() != nil) {
		return err
	} else if err != nil {
		r.logger.WarnContext(ctx, "answering a reply that could not be read", "error", err)
	}

	argues := slices.Contains([]ledger.Intent{ledger.IntentDeclines, ledger.IntentDisputes, ledger.IntentQuestion}, read.Intent)
	mayClose := false
	if argues {
		decision, _, err := r.permit(ctx, s, activityOf(m), request{mention: m, command: commandDecline})
		if mayClose = decision.Allow; err != nil {
			return err
		}
	}
	switch {
	case read.Intent == ledger.IntentDeclines && mayClose:
		req.command = commandDecline
	case read.Intent == ledger.IntentClaimsFixed && s.config.Resolution.Enabled && (!e.Settled() || answered):
		req.command = commandCheck
	case answered, !req.addressed && (!argues || !s.config.Mention.Enabled):
		return nil
	}
	if allowed, err := r.authorise(ctx, s, activityOf(m), req); err != nil || !allowed {
		return err
	}
	if !answered && tracking == "" {
		if job, err := r.checkHourlyLimit(ctx, s, r.job, m.ReplyTo); err != nil || job.Kind == "" {
			return err
		}
	}
	switch r.job.Kind = req.kind(); {
	case r.job.Kind == JobDecline:
		return r.declineFor(ctx, publish.Declining{Comment: m.Comment, Reason: read.Reason})
	case r.job.Kind == JobCheck:
		return r.check(ctx)
	case !s.config.Mention.Enabled:
		state, answer := r.immediateAnswer(s, req)
		return r.answerReply(ctx, state, answer)
	}
	return r.answerWith(ctx, mayClose && !e.Settled())
}

// read returns what the job's reply means. It asks a model only if no run has done so.
func (r *run) read(ctx context.Context, s *requestContext, e *ledger.Entry) (intent.Answer, error) {
	reply := r.job.Mention.Comment
	// A stored reading has no reason, so the person's words stand for it.
	answer := intent.Answer{Intent: s.known.IntentOf(reply), Reason: markdown.WithoutHistory(r.job.Mention.Question)}
	permission, err := s.known.Permission(ctx, reply.Author)
	if err != nil {
		return intent.Answer{}, err
	}
	if answer.Intent == "" && r.draft.Reading != nil {
		answer = *r.draft.Reading
	}
	if answer.Intent == "" {
		// Many replies may have been accepted before the first was read.
		if allowed, err := s.mayRead(ctx, reply.Author); err != nil || !allowed {
			return intent.Answer{Intent: ledger.IntentNone}, err
		}
		if answer, r.earlier, err = r.runner.ReadReply(ctx, s.known, e, reply); err != nil {
			return intent.Answer{}, err
		}
		r.draft.Reading = &answer
		if err := r.checkpoint(ctx, false); err != nil {
			return intent.Answer{}, err
		}
	}
	reading := ledger.Reading{Key: ledger.ReadingKey(reply), Intent: answer.Intent}
	if !permission.CanWrite() {
		reading.Outsider = r.opts.Clock.Now().Unix()
	}
	// A stored reading is saved again, which completes an attempt that was cut off while it saved.
	defer r.lockPublishing(r.job.Conversation)()
	outcome, err := r.runner.SaveReading(ctx, *r.pr, reading)
	if err != nil {
		return intent.Answer{}, err
	}
	r.headMoved = outcome.Publication.HeadMoved
	return answer, nil
}

// finishAnswered completes an attempt that was cut off after it had acted on the reply.
func (r *run) finishAnswered(ctx context.Context, e *ledger.Entry, tracking ledger.Phase) error {
	if err := r.refresh(ctx); err != nil || tracking != ledger.PhaseWorking {
		return err
	}
	if err := r.track(ctx); err != nil {
		return err
	}
	r.brief = cmp.Or(r.markers.Filter.Markdown(e.Last.Reason, maxBodyChars), r.lang().Text("Done."))
	return nil
}

// track finds or posts the tracking comment of a job that started without one.
func (r *run) track(ctx context.Context) error {
	m := r.job.Mention
	tracked := &publish.Tracked{Writer: r.writer, Trigger: m.Comment, ReplyTo: m.ReplyTo, Head: r.job.Head}
	if _, err := tracked.Start(ctx); err != nil {
		return err
	}
	r.tracked, r.job.TrackingID = tracked, tracked.CommentID
	return nil
}

// trackingOf returns the phase of the comment that answers m, or "" if there is none.
func (s *requestContext) trackingOf(m mention.Mention) ledger.Phase {
	for _, comment := range s.commentsAt(m.ReplyTo) {
		if s.Markers.Has(comment, ledger.TrackingMarker(m.Comment.ID, ledger.Tracking{})) {
			state, _ := s.Markers.Tracking(comment)
			return state.Phase
		}
	}
	return ""
}

func (r *run) isAddressed() bool {
	_, addressed := mention.Normalize(activityOf(*r.job.Mention), r.markers.Name)
	return addressed
}

func activityOf(m mention.Mention) reviewkit.Activity {
	return reviewkit.Activity{
		Kind: reviewkit.ActivityCommented, Conversation: m.Conversation, Actor: m.Comment.Author,
		Surface: m.Surface, Comment: m.Comment, ReplyTo: m.ReplyTo,
	}
}

// answerReply makes sure that a reply in a thread, which has no tracking comment,
// gets one answer. One that may have been meant for someone else gets none.
func (r *run) answerReply(ctx context.Context, state ledger.Tracking, finalStatus string) error {
	s, m := &requestContext{subject: subject{pr: &reviewkit.PullRequest{}}, Writer: r.writer}, *r.job.Mention
	if err := s.readComments(ctx, true); err != nil {
		return err
	}
	known, err := s.ledger(ctx)
	if err != nil {
		return err
	}
	switch e, phase := known.InThreadOf(m.Comment.ID), s.trackingOf(m); {
	case phase == ledger.PhaseWorking:
	case phase == ledger.PhaseDone, e != nil && e.Answered(m.Comment.ID), r.job.Kind == JobReply && !r.isAddressed():
		return nil
	}
	tracked := publish.Tracked{Writer: r.writer, Trigger: m.Comment, ReplyTo: m.ReplyTo}
	if _, err := tracked.Begin(ctx, s.commentsAt(m.ReplyTo)); err != nil {
		return err
	}
	return tracked.End(ctx, state, finalStatus)
}
