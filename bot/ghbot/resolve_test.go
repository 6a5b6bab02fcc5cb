package ghbot_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
)

// openFromFork opens an outsider's pull request, in a repository that needs no checks.
func (s *shop) openFromFork() (*ghtest.Repo, *ghtest.Pull) {
	s.tb.Helper()
	s.env["REVIEWKIT_SANDBOX"] = "none"
	_, err := s.repo.Commit(ghtest.Commit{Files: map[string]string{config.Path: `{"resolve": {"allowUnchecked": true}}`}})
	require.NoError(s.tb, err)
	fork, err := s.repo.Fork("guest")
	require.NoError(s.tb, err)
	_, err = fork.Commit(ghtest.Commit{Author: "guest", Branch: "work", Files: map[string]string{"a.go": "a()\n"}})
	require.NoError(s.tb, err)
	pull, err := s.repo.OpenPull(ghtest.NewPull{Author: "guest", Head: "work", Fork: fork})
	require.NoError(s.tb, err)
	return fork, pull
}

func TestResolveThatNamesNoHeadSupersedesNoFork(t *testing.T) {
	s := newShop(t, "")
	fork, pull := s.openFromFork()
	_, err := pull.Comment("alice", "Please rename this.")
	require.NoError(t, err)
	fork.Delete()

	job := bot.Job{Kind: bot.JobResolve, Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: pull.Number}}
	_, err = s.bot(ghbot.Options{}).Run(t.Context(), job)
	require.ErrorContains(t, err, "the request named no head")
	assert.Len(t, s.repo.Pulls(), 1)
}

// listener is a fixer that only notes what it was asked.
type listener struct{ titles []string }

func (l *listener) Fix(_ context.Context, task fixloop.Task) (fixloop.Attempt, error) {
	for _, item := range task.Items {
		l.titles = append(l.titles, item.Title)
	}
	return fixloop.Attempt{}, errors.New("enough")
}

func TestAnOutsiderCannotAddToTheFeedbackOnceAWriterHasAsked(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	s, fixer := newShop(t, ""), &listener{}
	_, pull := s.openFromFork()
	say := func(login, body string) ghtest.Comment {
		s.clock.Advance(time.Second)
		comment, err := pull.Comment(login, body)
		require.NoError(t, err)
		return comment
	}
	say("guest", "Seen")
	edited := say("guest", "Harmless")
	say("alice", "@reviewkit resolve")
	asked := s.github.LastDelivery("issue_comment")
	say("guest", "Added later")
	say("alice", "A writer's afterthought")
	require.NoError(t, pull.EditComment(edited.ID, "Edited later"))

	b := s.bot(ghbot.Options{Fixer: fixer, Operator: &config.Operator{AllowResolve: true, AllowFixerOnOutsiders: true}})
	result, err := b.HandleWebhook(t.Context(), asked.Event, asked.Payload)

	require.ErrorContains(t, err, "enough")
	assert.Equal(t, []string{"Seen", "A writer's afterthought"}, fixer.titles)
	assert.Equal(t, []string{"2 comments by guest, written or edited after the request: ask again to include it"}, result.Resolve.PassedOver)
}

func TestTheReportSaysWhyTheExternalFixerDidNotRun(t *testing.T) {
	s, fixer := newShop(t, ""), &listener{}
	_, pull := s.openFromFork()
	_, err := pull.Comment("alice", "Please rename this.")
	require.NoError(t, err)

	result, _ := s.bot(ghbot.Options{Fixer: fixer}).Run(t.Context(),
		bot.Job{Kind: bot.JobResolve, Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: pull.Number}})

	assert.Empty(t, fixer.titles)
	assert.Equal(t, fixloop.FixerBuiltIn, result.Resolve.Fixer)
	assert.Regexp(t, "built-in.*the author cannot write to the repository", result.Markdown)
}

func TestTheExternalFixerStaysOffASupersedingPullRequest(t *testing.T) {
	s, fixer := newShop(t, ""), &listener{}
	s.openFromFork()
	_, err := s.repo.Commit(ghtest.Commit{Author: "guest", Branch: "reviewkit/work", Files: map[string]string{"a.go": "a()\n"}})
	require.NoError(t, err)
	pull, err := s.repo.OpenPull(ghtest.NewPull{Author: "alice", Head: "reviewkit/work"})
	require.NoError(t, err)
	_, err = pull.Comment("alice", "Please rename this.")
	require.NoError(t, err)

	result, _ := s.bot(ghbot.Options{Fixer: fixer}).Run(t.Context(),
		bot.Job{Kind: bot.JobResolve, Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: pull.Number}})

	assert.Empty(t, fixer.titles)
	assert.Equal(t, fixloop.FixerBuiltIn, result.Resolve.Fixer)
}
