package demo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/text"
)

// The threads are identified by the lines that they were opened on.
const (
	loopLine, quotesLine, waitLine, statusLine = 6, 7, 9, 11
)

type demoStep struct {
	title string
	run   func(*session, context.Context) error
}

func demoSteps() []demoStep {
	return []demoStep{
		{"Alice opens a pull request, and the bot reviews it", (*session).review},
		{"Bob asks a question", (*session).question},
		{"Bob declines a finding in his own words", (*session).decline},
		{"Alice pushes one fix and half of another", (*session).partialFix},
		{"The bot checks her fixes", (*session).check},
		{"Bob has the bot fix the rest", (*session).resolve},
		{"On the next pull request, the bot remembers", (*session).secondPull},
	}
}

func (s *session) printIntro() {
	s.story.Title("A pull request from first review to last fix, and the one after it",
		"The model is scripted; the bot and git are real. Boxes are read back from a fake GitHub.")
}

func (s *session) review(ctx context.Context) error {
	if err := s.createRepo(); err != nil {
		return err
	}
	if err := s.openPull(branch, "Retry uploads that fail", opened); err != nil {
		return err
	}
	if err := s.deliver(ctx, findFaults); err != nil {
		return err
	}
	if err := s.showThreads(); err != nil {
		return err
	}
	s.showConversation()
	return cmp.Or(s.expectThread(loopLine, stillOpen, "only two"), s.expectThread(quotesLine, stillOpen, "split in two"),
		s.expectThread(statusLine, stillOpen, "counts as a success"), s.expectThread(waitLine, stillOpen, "never grows"),
		s.expectSummary("4 open findings"))
}

func (s *session) question(ctx context.Context) error {
	s.story.Say("The bot searches the repository, and answers in the thread.")
	if _, err := s.pull.Reply(maintainer, s.thread(loopLine).ID, "@reviewkit does any other code count on two tries?"); err != nil {
		return err
	}
	if err := s.deliver(ctx, answerQuestion); err != nil {
		return err
	}
	return cmp.Or(s.showThreads(), s.expectThread(loopLine, stillOpen, answer))
}

func (s *session) partialFix(ctx context.Context) error {
	before := s.repo.Head(branch)
	if err := s.push(ghtest.Commit{Author: author, Branch: branch, Message: "Fix the exit status and the quoting"}, pushed); err != nil {
		return err
	}
	return s.showPush(ctx, branch, before)
}

func (s *session) check(ctx context.Context) error {
	s.story.Say("A commit message proves nothing: the bot wants a line that git shows has changed.")
	if err := s.deliver(ctx, judgePush); err != nil {
		return err
	}
	if err := s.showThreads(); err != nil {
		return err
	}
	s.showConversation()
	return cmp.Or(s.expectThread(loopLine, stillOpen, answer), s.expectThread(quotesLine, stillOpen, "splits the name again"),
		s.expectThread(statusLine, resolved, "when it gives up"), s.expectSummary("2 open findings"))
}

func (s *session) resolve(ctx context.Context) error {
	before := s.repo.Head(branch)
	if _, err := s.pull.Comment(maintainer, "@reviewkit resolve"); err != nil {
		return err
	}
	s.showConversation()
	s.story.Say("The script's first fix is wrong on purpose. The project's tests really run and catch it, " +
		"and the bot runs them on Alice's commit too, to learn whether it is to blame.")
	s.story.Say("They have no sandbox here: only the demo's own fixed files ever run. From the bot's log:")
	if err := s.story.Flush(); err != nil {
		return err
	}
	err := s.deliver(ctx, fixTheRest)
	s.story.Steps(s.log.steps)
	if err != nil {
		return err
	}
	if err := cmp.Or(s.showPush(ctx, branch, before), s.showThreads()); err != nil {
		return err
	}
	s.showConversation()
	if !slices.ContainsFunc(s.log.steps, func(step render.Step) bool { return strings.Contains(step.Output, failedTest) }) {
		return errors.New("the tests did not catch the wrong fix")
	}
	return cmp.Or(s.expectFiles(fixed), s.expectThread(loopLine, resolved, "up to the limit"),
		s.expectThread(quotesLine, resolved, "each argument"), s.expectSummary("No open findings"))
}

func (s *session) printSummary(program string) {
	first := s.pulls[0]
	threads := first.Threads()
	closed := slices.DeleteFunc(slices.Clone(threads), func(thread ghtest.Thread) bool { return !thread.Resolved })
	s.story.End(fmt.Sprintf("%s is at %s, with %d of %s resolved.",
		s.nameOf(first), ledger.ShortSHA(first.Info().HeadSHA), len(closed), text.Count(len(threads), "thread")))
	s.story.Say("The model was scripted, so this shows how the bot behaves, not how well a model reviews. Its token counts are left out.")
	s.story.Say("Next, have a real model review your own branch. It posts nothing and changes no file:")
	s.story.Commands("export ANTHROPIC_API_KEY=...   # or OPENAI_API_KEY, GEMINI_API_KEY", program+" review --repo path/to/your/clone")
}

func (s *session) nameOf(pull *ghtest.Pull) string {
	return fmt.Sprintf("%s#%d", s.repo.FullName, pull.Number)
}
