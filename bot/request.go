package bot

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
)

// acceptRequest decides what to do about a comment that asks for something.
func (b *Bot) acceptRequest(ctx context.Context, activity reviewkit.Activity, req request) (Job, error) {
	s, err := b.loadRequestContext(ctx, activity)
	if err != nil {
		return Job{}, err
	}
	m := req.mention
	if err := s.readComments(ctx, true); err != nil {
		return Job{}, err
	}
	thread := s.commentsAt(m.ReplyTo)
	aboutFinding := len(thread) > 0 && s.Markers.Owns(thread[0])
	if aboutFinding && req.command == commandReply {
		if aboutFinding, err = s.needsReading(ctx, req); err != nil {
			return Job{}, err
		}
	}
	if req.ofThread && !aboutFinding {
		if !req.addressed {
			return noJob("the reply is in no thread that the bot follows"), nil
		}
		req = b.parseDirective(m)
	}
	if allowed, err := b.authorise(ctx, s, activity, req); err != nil || !allowed {
		return noJob("the person may not ask for that"), err
	}
	if s.configErr != nil {
		return noJob("the repository's config is broken"), s.reportConfig(ctx)
	}

	job := b.jobFor(s, req)
	if job.Kind == JobReply {
		if allowed, err := s.mayRead(ctx, m.Comment.Author); err != nil || !allowed {
			return noJob(limitReached), err
		}
		return job, nil
	}
	if job.Kind == JobDecline && !req.ofThread && s.pr != nil {
		if _, err := s.ledger(ctx); err != nil {
			return Job{}, err
		}
	}
	tracked := publish.Tracked{Writer: s.Writer, Trigger: m.Comment, ReplyTo: m.ReplyTo, Head: job.Head}
	if req.command == commandPause || req.command == commandResume {
		// The paused state is read from top-level comments only.
		tracked.ReplyTo = ""
	}
	seen := s.commentsAt(tracked.ReplyTo)
	marker := ledger.TrackingMarker(m.Comment.ID, ledger.Tracking{})
	if redelivered := slices.ContainsFunc(seen, func(c reviewkit.Comment) bool { return s.Markers.Has(c, marker) }); !redelivered {
		if job, err = b.checkHourlyLimit(ctx, s, job, m.ReplyTo); err != nil || job.Reason != "" {
			return job, err
		}
	}
	if req.ofThread {
		return job, nil
	}

	phase, err := tracked.Begin(ctx, seen)
	if err != nil || phase == ledger.PhaseDone {
		return noJob("the request has been answered"), err
	}
	if req.isMemory() {
		return noJob("the request needed no job, and has been answered"), b.acceptMemory(ctx, s, req, tracked)
	}
	if state, answer := b.immediateAnswer(s, req); answer != "" {
		return noJob("the request needed no job, and has been answered"), tracked.End(ctx, state, answer)
	}
	// A redelivery must not extend the request to commits that were pushed after it.
	job.TrackingID, job.Head = tracked.CommentID, tracked.Head
	return job, nil
}

// permit decides whether a person may have what they ask for. It returns the bot's
// own decision too, which [Extensions.Authorize] may have overruled.
func (b *Bot) permit(ctx context.Context, s *requestContext, activity reviewkit.Activity, req request) (decision, own Decision, _ error) {
	person := req.mention.Comment.Author
	writer, err := b.isWriter(ctx, s.Conversation, person)
	isAuthor := s.pr != nil && person.Login != "" && person.Login == s.pr.Author.Login
	authorMay := req.command == commandCheck || req.ofThread && req.command != commandDecline
	harmless := slices.Contains([]string{"", commandReply, commandReview, commandCheck, commandHelp}, req.command)
	switch {
	case err != nil:
		own = Decision{Reason: "I could not look up your permission, so I cannot take the request."}
		if errors.Is(err, reviewkit.ErrForbidden) {
			own.Reason += " Whoever runs this bot must let its account do so: " + b.markers.Filter.Line(errors.Unwrap(err).Error(), maxBodyChars)
		}
		return own, own, err
	case writer, isAuthor && authorMay, harmless && s.config.Access.Ask == config.AskAnyone:
		own = Decision{Allow: true}
	default:
		own = Decision{Reason: b.inHostWords("I only take requests from people with write access to this repository. A pull request's author may ask for `check`.")}
	}
	decision, err = b.decide(ctx, Authorization{
		Activity: activity, User: person, Kind: req.kind(), Command: req.commandName(), PullRequest: s.pr, Default: own,
	})
	return decision, own, err
}

// authorise is permit, and explains a refusal once.
func (b *Bot) authorise(ctx context.Context, s *requestContext, activity reviewkit.Activity, req request) (bool, error) {
	decision, own, err := b.permit(ctx, s, activity, req)
	// To bound the replies, only a person who may ask is told of every failure.
	if err != nil && own.Allow && req.addressed {
		return false, errors.Join(err, s.reportAuthorizeFailure(ctx, req.mention.ReplyTo, req.mention.Comment.ID))
	}
	topic := "refusal"
	if decision != own {
		decision.Reason = cmp.Or(b.markers.Filter.Markdown(decision.Reason, maxBodyChars), "I cannot take this request.")
		topic += decision.Reason
	}
	if decision.Allow || !req.addressed || reviewkit.IsTransient(err) {
		return decision.Allow, err
	}
	return false, errors.Join(err, s.postNotice(ctx, req.mention.ReplyTo, topic, decision.Reason))
}

func (b *Bot) jobFor(s *requestContext, req request) Job {
	job := Job{Kind: req.kind(), ID: jobID(s.Conversation, req.mention.Comment.ID), Mention: &req.mention, Logins: s.config.Logins, Language: s.config.Language}
	if s.pr != nil {
		job.Head = s.pr.Change.Head
	}
	switch job.Kind {
	case JobReview:
		job.Full, job.NoCheck = req.command == commandReviewFull, !s.config.Resolution.Enabled
	case JobResolve:
		if job.AskedAt = req.mention.Comment.CreatedAt; req.isFix() {
			job.Instruction = req.mention.Question
		}
	case JobCommand:
		job.Command, job.Args = req.command, req.args
	}
	if req.ofThread && (s.pr.Closed || job.Kind == JobCheck && !s.config.Resolution.Enabled) {
		return noJob("the thread cannot be checked")
	}
	return job
}

// immediateAnswer returns the answer to a request that needs no job, or "".
func (b *Bot) immediateAnswer(s *requestContext, req request) (ledger.Tracking, string) {
	done, lang, command := ledger.Tracking{Phase: ledger.PhaseDone}, s.Markers.Language, s.Markers.CommandSpan
	switch {
	case req.custom, req.command == "" && s.config.Mention.Enabled:
		return done, ""
	case req.command == "":
		return done, lang.Text("Questions are switched off in this repository.") + "\n\n" + b.help()
	case req.command == commandHelp:
		return done, b.help()
	case s.pr == nil:
		return done, lang.Text("`{1}` works on {2}s. Here I can answer questions.", req.command, s.Noun())
	case s.pr.Closed:
		return done, lang.Text("This {1} is closed. Reopen it first.", s.Noun())
	case req.command == commandPause:
		done.Paused = new(true)
		return done, lang.Text("Paused. I will review this {1} only when asked, until {2}.", s.Noun(), command("resume"))
	case req.command == commandResume:
		done.Paused = new(false)
		return done, lang.Text("Resumed. For a review now, comment {1}.", command("review"))
	case req.command == commandDecline && s.known.Find(req.args) == nil:
		return done, lang.Text("Name the finding by its id in the summary: {1}. If it has a thread, reply there.", command("won't fix ID: REASON"))
	case req.command == commandDecline && s.known.Find(req.args).Settled() && s.known.Find(req.args).State == reviewkit.StateFixed:
		return done, lang.Text("This finding is already closed as fixed.")
	case req.command == commandCheck && !s.config.Resolution.Enabled:
		return done, lang.Text("Checks are switched off in this repository.")
	case req.isFix() && !req.saysWhatToFix():
		return done, cmp.Or(b.whyNotResolve(), lang.Text("Say what to change: {1}. To fix all the feedback, comment {2}.", command("fix INSTRUCTION"), command("resolve")))
	case req.kind() == JobResolve:
		return done, b.whyNotResolve()
	}
	return done, ""
}
