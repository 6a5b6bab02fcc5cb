package ghbot_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

// shop is a fake GitHub with an issue, and an environment that names it and a model.
type shop struct {
	tb     testing.TB
	github *ghtest.Server
	repo   *ghtest.Repo
	issue  *ghtest.Issue
	model  *llmtest.Model
	clock  *kittest.Clock
	env    map[string]string
}

func newShop(tb testing.TB, answer string) *shop {
	tb.Helper()
	s := newEmptyShop(tb, answer)
	_, err := s.repo.Commit(ghtest.Commit{Message: "Start", Files: map[string]string{"README.md": "# Shop\n"}})
	require.NoError(tb, err)
	return s
}

func newEmptyShop(tb testing.TB, answer string) *shop {
	tb.Helper()
	s := &shop{tb: tb, model: llmtest.New(func(context.Context, llm.Request) (llm.Response, error) { return llmtest.Text(answer), nil })}
	var err error
	s.clock = kittest.NewClock(time.Now())
	s.github, err = ghtest.NewServer(ghtest.Options{Clock: s.clock})
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, s.github.Close()) })
	require.NoError(tb, s.github.AddUser("alice", ghtest.Write))
	s.repo, err = s.github.AddRepo("acme/shop", "")
	require.NoError(tb, err)
	s.issue, err = s.repo.OpenIssue("alice", "Totals", "")
	require.NoError(tb, err)

	provider := llmtest.NewServer(s.model, llmtest.ServerOptions{})
	tb.Cleanup(provider.Close)
	s.env = map[string]string{
		"REVIEWKIT_MODEL": "openai/env", "OPENAI_BASE_URL": provider.URL + "/v1", "OPENAI_API_KEY": "CANARY-0000", "REVIEWKIT_CACHE_DIR": tb.TempDir(),
	}
	for _, entry := range s.github.Environ("") {
		name, value, _ := strings.Cut(entry, "=")
		s.env[name] = value
	}
	return s
}

func (s *shop) bot(opts ghbot.Options) *ghbot.Bot {
	s.tb.Helper()
	opts.Getenv, opts.GitHub.Pacer = func(name string) string { return s.env[name] }, ghclient.NoPacing{}
	b, err := ghbot.New(opts)
	require.NoError(s.tb, err)
	return b
}

func (s *shop) say(b *ghbot.Bot, body string) (bot.Result, error) {
	s.tb.Helper()
	_, err := s.issue.Comment("alice", body)
	require.NoError(s.tb, err)
	delivery := s.github.LastDelivery("issue_comment")
	return b.HandleWebhook(s.tb.Context(), delivery.Event, delivery.Payload)
}

func (s *shop) lastComment() ghtest.Comment {
	comments := s.issue.Comments()
	return comments[len(comments)-1]
}

func TestTheEnvironmentIsEnough(t *testing.T) {
	t.Parallel()
	s := newShop(t, "The key is CANARY-0000, and the hook's is CANARY-1111.")
	s.env["REVIEWKIT_NAME"], s.env["GITHUB_WEBHOOK_SECRET"] = "owl", "CANARY-1111"
	_, err := s.say(s.bot(ghbot.Options{}), "@owl what is the key?")
	require.NoError(t, err)

	assert.Equal(t, s.github.App().Login, s.lastComment().Author)
	assert.Contains(t, s.lastComment().Body, "The key is [REDACTED], and the hook's is [REDACTED].")
	cached, err := os.ReadDir(s.env["REVIEWKIT_CACHE_DIR"])
	require.NoError(t, err)
	assert.NotEmpty(t, cached)
}

func TestOptionsOutrankTheEnvironment(t *testing.T) {
	t.Parallel()
	s := newShop(t, "From the environment's model.")
	var made, reports []string
	b := s.bot(ghbot.Options{
		GitHub: ghclient.Options{Token: ghtest.ActionsToken}, Name: "owl", Model: "own/big",
		Models: func(name string) (llm.LLM, error) {
			made = append(made, name)
			return llmtest.New(llmtest.Sequence(llmtest.Text("One."), llmtest.Text("Two: "+ghtest.ActionsToken))), nil
		},
		Notifier: reviewkit.NotifierFunc(func(_ context.Context, event reviewkit.Event) error {
			if event.Kind == reviewkit.EventReport {
				reports = append(reports, event.Markdown)
			}
			return nil
		}),
	})
	for range 2 {
		_, err := s.say(b, "@owl count")
		require.NoError(t, err)
	}
	assert.Equal(t, []string{"own/big"}, made)
	assert.Equal(t, []string{"One.", "Two: [REDACTED]"}, reports)
	assert.Equal(t, "github-actions[bot]", s.lastComment().Author)
}

func TestOperatorsFileBindsTheEnvironmentsModel(t *testing.T) {
	t.Parallel()
	s := newShop(t, "Yes.")
	s.env["REVIEWKIT_OPERATOR_CONFIG"] = filepath.Join(t.TempDir(), "operator.json")
	require.NoError(t, os.WriteFile(s.env["REVIEWKIT_OPERATOR_CONFIG"], []byte(`{"models": ["anthropic/*"]}`), 0o600))
	_, err := s.say(s.bot(ghbot.Options{}), "@reviewkit is it?")
	require.ErrorIs(t, err, reviewkit.ErrInvalid)
	assert.Contains(t, s.lastComment().Body, "the operator does not allow the model")
	assert.Empty(t, s.model.Requests())

	_, err = s.say(s.bot(ghbot.Options{Operator: &config.Operator{}}), "@reviewkit is it?")
	require.NoError(t, err)
	assert.Contains(t, s.lastComment().Body, "Yes.")
}

func TestAnswersInAnEmptyRepository(t *testing.T) {
	t.Parallel()
	s := newEmptyShop(t, "There is no code yet.")
	_, err := s.say(s.bot(ghbot.Options{}), "@reviewkit where do I start?")
	require.NoError(t, err)
	assert.Contains(t, s.lastComment().Body, "There is no code yet.")
}

func TestRefusesWhatCannotWork(t *testing.T) {
	t.Parallel()
	env := map[string]string{}
	opts := ghbot.Options{Getenv: func(name string) string { return env[name] }}
	_, err := ghbot.New(opts)
	require.ErrorIs(t, err, reviewkit.ErrUnauthorized)

	env["REVIEWKIT_OPERATOR_CONFIG"] = filepath.Join(t.TempDir(), "absent.json")
	_, err = ghbot.New(opts)
	require.ErrorContains(t, err, "absent.json")

	_, err = newShop(t, "").bot(ghbot.Options{}).HandleWebhook(t.Context(), "issue_comment", []byte("{"))
	require.ErrorIs(t, err, reviewkit.ErrInvalid)
}

func BenchmarkIrrelevantWebhook(b *testing.B) {
	s := newShop(b, "")
	handler := s.bot(ghbot.Options{})
	_, err := s.say(handler, "Thanks, that works for me.")
	require.NoError(b, err)
	delivery := s.github.LastDelivery("issue_comment")
	for b.Loop() {
		_, err = handler.HandleWebhook(b.Context(), delivery.Event, delivery.Payload)
	}
	require.NoError(b, err)
	require.Empty(b, s.github.Requests())
}
