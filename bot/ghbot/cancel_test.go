package ghbot_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
)

func TestAResolveCancelledAsItPushesFinishesAndSaysWhatLanded(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	s := newFixShop(t)
	_, err := s.repo.Commit(ghtest.Commit{Files: map[string]string{config.Path: `{"resolve": {"checks": [{"run": "true"}]}}`}})
	require.NoError(t, err)
	_, err = s.pull.Reply("alice", s.pull.Threads()[0].ID, "@reviewkit fix this one")
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var publishing []bool
	ctx = bot.WithCheckpoint(ctx, func(_ context.Context, job bot.Job, _ reviewkit.Usage) error {
		publishing = append(publishing, job.Publishing)
		cancel()
		return nil
	})
	delivery := s.github.LastDelivery("pull_request_review_comment")
	b := s.bot(ghbot.Options{Operator: &s.operator, Model: "own/model", Models: func(string) (llm.LLM, error) { return s.model, nil }})
	result, err := b.HandleWebhook(ctx, delivery.Event, delivery.Payload)

	require.ErrorIs(t, err, context.Canceled, "only the wait for CI")
	assert.Equal(t, []bool{true, false}, publishing)
	head, thread := s.pull.Info().HeadSHA, s.pull.Threads()[0]
	assert.Equal(t, bot.Posted{Commits: []string{head}, Branch: "work", Comments: 1, Resolved: 1}, result.Job.Posted)
	assert.True(t, thread.Resolved)
	assert.Contains(t, thread.Comments[2].Body, "It had already pushed 1 commit to `work`, ending at "+head[:7]+", posted 1 comment and resolved 1 thread.")
	report := s.pull.Comments()[0].Body
	assert.Contains(t, report, "pushed 1 commit\n\nAfter that, it did not finish: it was cancelled.")
	assert.NotContains(t, report+result.Markdown, "context canceled")
}

func TestAResolveThatWaitsToPushCanBeCancelled(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	s := newFixShop(t)
	_, err := s.pull.Reply("alice", s.pull.Threads()[0].ID, "@reviewkit fix this one")
	require.NoError(t, err)
	head := s.pull.Info().HeadSHA
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var publishing []bool
	ctx = bot.WithCheckpoint(ctx, func(_ context.Context, job bot.Job, _ reviewkit.Usage) error {
		if publishing = append(publishing, job.Publishing); len(publishing) == 1 {
			s.github.Inject(ghtest.Fault{Kind: ghtest.FaultServerError, Git: true, Times: 100})
		} else {
			cancel()
		}
		return nil
	})
	delivery := s.github.LastDelivery("pull_request_review_comment")
	b := s.bot(ghbot.Options{Operator: &s.operator, Model: "own/model", Models: func(string) (llm.LLM, error) { return s.model, nil }})
	result, err := b.HandleWebhook(ctx, delivery.Event, delivery.Payload)

	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, []bool{true, false}, publishing)
	assert.Equal(t, head, s.pull.Info().HeadSHA)
	assert.Contains(t, result.Resolve.Patch, "+the total")
}

func TestAResolveInShadowModeIsNotPushed(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	s := newFixShop(t)
	s.operator.Mode = config.ModeShadow
	result := s.ask("@reviewkit fix the typo")

	assert.Equal(t, bot.ConclusionNotPushed, result.Conclusion)
	assert.True(t, result.Shadow)
	assert.Zero(t, result.Job.Posted)
}
