package demo

import (
	"cmp"
	"context"
	"errors"
)

// reason is why Bob declines a finding.
const reason = "Our download servers ask for exactly five seconds between tries."

func (s *session) decline(ctx context.Context) error {
	s.story.Say("He uses no command, and does not name the bot. It reads the reply, closes the finding and keeps his reason.")
	if _, err := s.pull.Reply(maintainer, s.thread(waitLine).ID, "Let's leave it. "+reason); err != nil {
		return err
	}
	if err := s.deliver(ctx, readDecline); err != nil {
		return err
	}
	if err := s.showThreads(); err != nil {
		return err
	}
	s.showConversation()
	return cmp.Or(s.expectThread(waitLine, resolved, "I will remember"), s.expectSummary("3 open findings"))
}

func (s *session) secondPull(ctx context.Context) error {
	if err := s.openPull(mirrorBranch, "Wait for the mirror", mirror); err != nil {
		return err
	}
	if err := s.showPush(ctx, mirrorBranch, s.repo.Head("main")); err != nil {
		return err
	}
	s.story.Say("The model reports the fixed wait again. The bot finds Bob's reason on the first pull request, and starts no thread.")
	if err := s.deliver(ctx, applyLesson); err != nil {
		return err
	}
	for _, comment := range s.unseen(s.pull.Comments()) {
		comment.Unfolded = true
		s.story.Comment(comment)
	}
	if len(s.pull.Threads()) > 0 {
		return errors.New("the declined finding was raised again")
	}
	return cmp.Or(s.expectSummary("No open findings"), s.expectSummary("Taught by "+maintainer), s.expectSummary(reason))
}
