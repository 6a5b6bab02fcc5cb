package bot_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

var (
	likeGitea = reviewkit.Traits{
		CannotResolve: true, RepliesApart: true, NoRanges: true, PartialReviews: true, NoBotFlag: true, Suggestions: reviewkit.SuggestionsNone,
		ConfigPaths: []string{".gitea/pr-review.json", config.Path},
	}
	likeGitLab = reviewkit.Traits{
		MovesThreads: true, PartialReviews: true, SeparateNumbers: true, NoBotFlag: true, Suggestions: reviewkit.SuggestionsWithOffsets,
		PullRequestNoun: "merge request", PullRequestSign: "!",
	}
)

const approving = `{"verdict": {"approve": true}, "resolution": {"trigger": "all-pushes"}}`

func stageOn(t *testing.T, host reviewkit.Traits, repoConfig string) *stage {
	t.Helper()
	s := newStage(t, repoConfig)
	s.forge.SetTraits(host)
	s.opts.Clock = kittest.NewClock(time.Now())
	return s
}

func resolveByPush(login string) func(*reviewkit.Thread) {
	return func(thread *reviewkit.Thread) {
		thread.Resolved, thread.ResolvedByPush, thread.ResolvedBy = true, true, reviewkit.User{Login: login}
	}
}

func (s *stage) pushed(content string) bot.Result {
	s.t.Helper()
	s.push(map[string]string{"a.go": content})
	return s.handle(s.event(reviewkit.ActivityPushed))
}

// reports makes the reviewers report findings, given as JSON.
func (s *stage) reports(findings string) {
	s.model = llmtest.New(func(_ context.Context, req llm.Request) (llm.Response, error) {
		if req.Agent == "correctness" {
			return llmtest.Text(`{"findings": [` + findings + `]}`), nil
		}
		return llmtest.Text(`{"findings": []}`), nil
	})
}

// hooked is a forge with the writes that a test replaces.
type hooked struct {
	*forge
	onReview   func(reviewkit.SubmitReviewRequest)
	dismissErr error
	parts      []reviewkit.Activity
}

func (h hooked) SubmitReview(ctx context.Context, req reviewkit.SubmitReviewRequest) (reviewkit.Review, error) {
	if h.onReview != nil {
		h.onReview(req)
	}
	return h.forge.SubmitReview(ctx, req)
}

func (h hooked) Dismiss(context.Context, reviewkit.DismissRequest) error { return h.dismissErr }

func (h hooked) ExpandActivity(context.Context, reviewkit.Activity) ([]reviewkit.Activity, error) {
	return h.parts, nil
}

func (s *stage) handleOn(host hooked, activity reviewkit.Activity) bot.Result {
	s.t.Helper()
	host.forge = s.forge
	b, err := bot.New(host, s.opts)
	require.NoError(s.t, err)
	result, err := b.Handle(s.t.Context(), activity)
	require.NoError(s.t, err)
	return result
}

func TestReplyClosesAFindingWhereThreadsCannotBeResolved(t *testing.T) {
	s := stageOn(t, likeGitea, approving)
	s.handle(s.event(reviewkit.ActivityOpened))
	require.Contains(t, s.said()[0], "reply `won't fix` in its thread")

	require.Empty(t, s.pushed(guard+risky).Publication.Notes)
	thread := s.threads()[0]
	require.False(t, thread.Resolved)
	require.Regexp(t, `^> Re: \[?Division by zero.*\n\n✅ This issue has been addressed`, visible(thread.Comments[1]))
	require.NotContains(t, thread.Comments[1].Body, "could not")
	require.Regexp(t, `^✅ Fixed in \w+: ~~Division by zero~~`, visible(thread.Comments[0]))

	// The server is upgraded, and the open thread is still not taken for a reopened one.
	s.forge.SetTraits(reviewkit.Traits{})
	s.say("alice", "@reviewkit check")
	require.Contains(t, s.said()[0], "No open findings")

	// A person tidies the thread away, and then the fault comes back.
	s.forge.SetTraits(likeGitea)
	s.forge.ChangeThread(s.pr.Conversation, thread.ID, func(thread *reviewkit.Thread) {
		thread.Resolved, thread.ResolvedBy = true, reviewkit.User{Login: "alice"}
	})
	require.Empty(t, s.pushed(risky).Publication.Notes)
	require.Contains(t, s.threads()[0].Comments[2].Body, "This is back")
	require.NotContains(t, s.threads()[0].Comments[2].Body, "could not")
	s.handle(s.event(reviewkit.ActivityThreadChanged))
	require.Contains(t, s.said()[0], "1 open finding")
	require.Regexp(t, `^\S+ \w+: \*\*Division by zero\*\*`, visible(s.threads()[0].Comments[0]))

	s.reply("alice", "won't fix")
	require.Contains(t, s.said()[0], "1 declined")
}

// A run that is killed after it has resolved a thread for the author leaves this.
func TestAThreadThatTheBotsUnflaggedAccountResolvedIsNoAllClear(t *testing.T) {
	s := stageOn(t, likeGitLab, approving)
	s.handle(s.event(reviewkit.ActivityOpened))
	thread := s.threads()[0]
	own := reviewkit.User{Login: thread.Comments[0].Author.Login}
	s.forge.SetPermission(own.Login, reviewkit.PermissionWrite)
	s.forge.SetPermission("bob", reviewkit.PermissionWrite)
	s.forge.ChangeThread(s.pr.Conversation, thread.ID, func(thread *reviewkit.Thread) { thread.Resolved, thread.ResolvedBy = true, own })

	s.say("alice", "@reviewkit check")
	require.Contains(t, s.said()[0], "A decline is not confirmed")
	s.reply("alice", "won't fix")
	require.Contains(t, s.said()[0], "The author declined a finding")
	s.reply("bob", "won't fix")
	require.Contains(t, s.said()[0], "No open findings")
	require.NotContains(t, s.said()[0], "all-clear")
}

func TestADeclinedFindingIsStruckOutOnlyWhereItsThreadStaysOpen(t *testing.T) {
	for want, host := range map[string]reviewkit.Traits{"Declined: ~~Division by zero~~": likeGitea, "**Division by zero**": {}} {
		s := stageOn(t, host, approving)
		s.handle(s.event(reviewkit.ActivityOpened))
		s.reply("alice", "won't fix")
		require.Contains(t, visible(s.threads()[0].Comments[0]), want)
	}
}

func TestAnAnswerThatMayStandApartQuotesTheRequest(t *testing.T) {
	for want, host := range map[string]reviewkit.Traits{`^> Re: \[?[^\n]*reviewkit[^\n]* help[^\n]*\n\n[^>]`: likeGitea, `^[^>]`: {}} {
		s := stageOn(t, host, approving)
		s.handle(s.event(reviewkit.ActivityOpened))
		s.reply("alice", "> Quoted words\n\n@reviewkit help\n<!-- hidden words -->")
		said := s.threads()[0].Comments
		answer := visible(said[len(said)-1])
		require.Regexp(t, want, answer)
		require.NotRegexp(t, "(Quoted|hidden) words", answer)
	}
}

func TestAPushThatResolvesAThreadDecidesNothing(t *testing.T) {
	s := stageOn(t, likeGitLab, approving)
	s.handle(s.event(reviewkit.ActivityOpened))
	id := s.threads()[0].ID

	s.forge.ChangeThread(s.pr.Conversation, id, resolveByPush("alice"))
	s.pushed("// Shares.\n" + risky)
	require.Contains(t, s.said()[0], "1 open finding")
	require.False(t, s.threads()[0].Resolved)

	s.forge.ChangeThread(s.pr.Conversation, id, resolveByPush("alice"))
	s.pushed(guard + risky)
	require.Contains(t, s.said()[0], "1 fixed")
	require.Equal(t, "reviewkit[bot]", s.threads()[0].ResolvedBy.Login)
}

func TestEachFindingOfAPartialReviewAppearsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		err     error
		threads int
	}{
		"unknown outcome": {reviewkit.ErrUnknownOutcome, 3},
		"verdict refused": {reviewkit.ErrForbidden, 3},
		"killed":          {errKilled, 3},
		"comment refused": {reviewkit.ErrInvalid, 1},
	} {
		t.Run(name, func(t *testing.T) {
			s := stageOn(t, likeGitLab, `{"verifier": {"enabled": false}, "verdict": {"requestChanges": true}}`)
			s.push(map[string]string{"a.go": "open(door)\n", "b.go": "lock(gate)\n", "c.go": "ring(bell)\n"})
			s.reports(`{"path": "a.go", "quote": "open(door)", "title": "Leak"}, {"path": "b.go", "quote": "lock(gate)", "title": "Deadlock"},
				{"path": "c.go", "quote": "ring(bell)", "title": "Noise"}`)
			s.forge.FailNextReview(1, c.err)
			if errors.Is(c.err, errKilled) {
				_, err := s.bot().Handle(t.Context(), s.event(reviewkit.ActivityOpened))
				require.ErrorIs(t, err, errKilled)
			}
			s.handle(s.event(reviewkit.ActivityOpened))
			s.say("alice", "@reviewkit review full")

			require.Len(t, s.threads(), c.threads)
			said := strings.Join(s.said(), "\n")
			require.Contains(t, said, "3 open findings")
			require.Equal(t, 3-c.threads, strings.Count(said, " · id "))
		})
	}
}

func TestInlineCommentsFollowTheHost(t *testing.T) {
	const kept = "one()\ntwo()\nthree()\nfour()\nfive()\n"
	for want, host := range map[string]reviewkit.Traits{
		"\n\n```suggestion\nsafe()\n```":                       {},
		"\n\n```suggestion:-1+0\nsafe()\n```":                  likeGitLab,
		"Suggested in place of lines 5–6:\n\n```\nsafe()\n```": likeGitea,
		"lines 5–6:\n\n```\n":                                  {NoRanges: true},
	} {
		s := stageOn(t, host, `{"verifier": {"enabled": false}}`)
		s.push(map[string]string{"old.go": "zero()\n" + kept})
		s.pr.Change.Base = s.pr.Change.Head
		delete(s.tree, "old.go")
		s.push(map[string]string{"new.go": kept + "six()\n"})
		s.reports(`{"path": "new.go", "quote": "five()\nsix()", "title": "Wrong order", "suggestion": "safe()"}`)
		var got reviewkit.InlineComment
		s.handleOn(hooked{onReview: func(req reviewkit.SubmitReviewRequest) { got = req.Comments[0] }}, s.event(reviewkit.ActivityOpened))

		require.Contains(t, got.Body, want)
		require.Equal(t, "old.go", got.OldPath)
		require.Equal(t, reviewkit.DiffPosition{Op: reviewkit.LineContext, Old: 6, New: 5}, got.Start)
		require.Equal(t, reviewkit.DiffPosition{Op: reviewkit.LineAdded, Old: 7, New: 6}, got.End)
	}
}

func TestAnApprovalThatCannotBeDismissedIsExplained(t *testing.T) {
	const warning = "My earlier approval no longer holds"
	s, host := stageOn(t, likeGitea, approving), hooked{dismissErr: reviewkit.ErrForbidden}
	for _, step := range []struct {
		content string
		warns   bool
	}{{"safe()\n", false}, {risky, true}, {guard + risky, false}} {
		s.push(map[string]string{"a.go": step.content})
		s.handleOn(host, s.event(reviewkit.ActivityPushed))
		require.Equal(t, step.warns, strings.Contains(s.said()[0], warning), s.said()[0])
	}
}

func TestRefusalNamesAPermissionThatTheHostWithholds(t *testing.T) {
	s := stageOn(t, likeGitea, `{}`)
	s.forge.permissionErr = reviewkit.Errorf(reviewkit.ErrForbidden, "only an admin may ask")
	job, err := s.bot().Accept(t.Context(), s.post("alice", "", "@reviewkit review"))
	require.ErrorIs(t, err, reviewkit.ErrForbidden)
	require.Empty(t, job.Kind)
	require.Contains(t, s.said()[0], "only an admin may ask")
}

func TestTheHostsConfigPathAndWordsAreUsed(t *testing.T) {
	s := stageOn(t, likeGitea, `{}`)
	s.push(map[string]string{".gitea/pr-review.json": `{"nonsense": 1}`})
	s.pr.Change.Base = s.pr.Change.Head
	s.handle(s.event(reviewkit.ActivityOpened))
	require.Contains(t, s.said()[0], "until `.gitea/pr-review.json` is fixed")

	s = stageOn(t, likeGitLab, `{}`)
	s.say("alice", "@reviewkit help")
	s.say("alice", "@reviewkit pause")
	s.say("alice", "@reviewkit review")
	require.NotContains(t, strings.Join(s.said(), "\n"), "pull request")
	checks := s.forge.Checks()
	require.Contains(t, checks[len(checks)-1].Summary, "acme/shop!7")
}

func TestDeferredActivityIsExpanded(t *testing.T) {
	s := stageOn(t, likeGitea, `{}`)
	deferred := reviewkit.Activity{Kind: reviewkit.ActivityCommented, Conversation: s.pr.Conversation, Deferred: "review"}
	host := hooked{parts: []reviewkit.Activity{s.post("alice", "", "@reviewkit why?"), s.post("alice", "", "@reviewkit how?"), s.post("alice", "", "Thanks.")}}
	_, err := s.bot().Accept(t.Context(), deferred)
	require.ErrorContains(t, err, "Bot.Expand")

	s.opts.Operator.Mode = config.ModeShadow
	require.Equal(t, bot.JobQuestion, s.handleOn(host, deferred).Job.Kind)
	require.Empty(t, s.said())

	s.opts.Operator.Mode = config.ModeLive
	s.handleOn(host, deferred)
	require.Len(t, s.said(), 2)
}

func TestTheBotsOwnResolvingIsNoSecondWritersWord(t *testing.T) {
	s := stageOn(t, likeGitLab, approving)
	s.forge.ThreadStore = s.forge.As("reviewkit")
	s.forge.SetPermission("reviewkit", reviewkit.PermissionWrite)
	s.handle(s.event(reviewkit.ActivityOpened))
	// A run was killed after it resolved the thread for the author, and before it replied.
	require.NoError(t, s.forge.Resolve(t.Context(), reviewkit.ResolveRequest{Conversation: s.pr.Conversation, ThreadID: s.threads()[0].ID}))
	s.reply("alice", "won't fix")
	require.Contains(t, s.said()[0], "The author declined a finding")
}

func TestASuggestionWithOffsetsIsWholeAndWithinTheLimit(t *testing.T) {
	const added = "// a comment\n/* another */\n/vendor\n/close\n"
	for lines, want := range map[int]string{
		101: "\n\n```suggestion:-100+0\nf0()\n" + added + "f1()\n",
		102: "Suggested in place of lines 1–102:\n\n ```\n",
	} {
		var calls strings.Builder
		for i := range lines {
			fmt.Fprintf(&calls, "f%d()\n", i)
		}
		code := calls.String()
		s := stageOn(t, likeGitLab, `{"verifier": {"enabled": false}}`)
		s.push(map[string]string{"new.go": code})
		s.reports(fmt.Sprintf(`{"path": "new.go", "quote": %q, "title": "Wrong order", "suggestion": %q}`, code, strings.Replace(code, "f1()", added+"f1()", 1)))
		var got reviewkit.InlineComment
		s.handleOn(hooked{onReview: func(req reviewkit.SubmitReviewRequest) { got = req.Comments[0] }}, s.event(reviewkit.ActivityOpened))
		require.Contains(t, got.Body, want)
	}
}
