package ghbot_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

// fixShop is alice's pull request, with a thread by another bot and one by her.
type fixShop struct {
	*shop
	pull     *ghtest.Pull
	operator config.Operator
}

func newFixShop(t *testing.T) *fixShop {
	t.Helper()
	t.Parallel()
	s := &fixShop{shop: newShop(t, ""), operator: config.Operator{AllowResolve: true}}
	s.env["REVIEWKIT_SANDBOX"] = "none"
	s.model = llmtest.New(func(_ context.Context, req llm.Request) (llm.Response, error) {
		switch req.Agent {
		case "fixer":
			return llmtest.Calls(
				llm.ToolCall{Name: "edit_file", Arguments: `{"path": "a.txt", "old": "thw", "new": "the"}`},
				llm.ToolCall{Name: "finish_fixes", Arguments: `{"items": [{"id": 1, "outcome": "fixed", "explanation": "Spelled it right."}]}`}), nil
		case "resolution":
			return llmtest.Text(`{"results": [{"id": 1, "status": "FIXED", "evidence": "the total"}]}`), nil
		case "commit-planner":
			return llmtest.Text(`{"commits": [{"message": "Correct a typo", "paths": ["a.txt"]}]}`), nil
		}
		return llmtest.Text(`{"findings": []}`), nil
	})
	_, err := s.repo.Commit(ghtest.Commit{Files: map[string]string{config.Path: `{"resolve": {"checks": [{"run": "true"}], "ciTimeout": "0s"}}`}})
	require.NoError(t, err)
	_, err = s.repo.Commit(ghtest.Commit{Author: "alice", Branch: "work", Files: map[string]string{"a.txt": "thw total\nthe rest\n"}})
	require.NoError(t, err)
	s.pull, err = s.repo.OpenPull(ghtest.NewPull{Author: "alice", Head: "work"})
	require.NoError(t, err)
	for i, said := range [][2]string{{"speller[bot]", "This has a typo."}, {"alice", "PINEAPPLE"}} {
		_, err = s.pull.StartThread(said[0], ghtest.NewThread{Path: "a.txt", Line: i + 1, Body: said[1]})
		require.NoError(t, err)
	}
	return s
}

func (s *fixShop) handle(event string) bot.Result {
	s.tb.Helper()
	delivery := s.github.LastDelivery(event)
	b := s.bot(ghbot.Options{Operator: &s.operator, Model: "own/model", Models: func(string) (llm.LLM, error) { return s.model, nil }})
	result, err := b.HandleWebhook(s.tb.Context(), delivery.Event, delivery.Payload)
	require.NoError(s.tb, err)
	return result
}

func (s *fixShop) ask(body string) bot.Result {
	s.tb.Helper()
	_, err := s.pull.Comment("alice", body)
	require.NoError(s.tb, err)
	return s.handle("issue_comment")
}

func (s *fixShop) fixerPrompt() string {
	for _, req := range s.model.Requests() {
		if req.Agent == "fixer" {
			return llmtest.Prompt(req)
		}
	}
	return ""
}

func TestFixInAThreadTakesThatThreadAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("slow; -short keeps only the main paths")
	}
	s := newFixShop(t)
	_, err := s.pull.Reply("alice", s.pull.Threads()[0].ID, "Fixed the others. @reviewkit fix this one")
	require.NoError(t, err)
	result := s.handle("pull_request_review_comment")

	assert.Equal(t, s.pull.Info().HeadSHA, result.Resolve.Commits[0].SHA)
	assert.Regexp(t, `(?s)This has a typo.*fix this one`, s.fixerPrompt())
	assert.NotContains(t, s.fixerPrompt(), "PINEAPPLE")
	threads := s.pull.Threads()
	assert.Equal(t, []bool{true, false}, []bool{threads[0].Resolved, threads[1].Resolved})
	assert.Contains(t, threads[0].Comments[2].Body, "I pushed the fixes.")
	assert.Contains(t, threads[0].Comments[3].Body, "Spelled it right.")
}

func TestFixOnThePullRequestTakesTheInstructionAlone(t *testing.T) {
	if testing.Short() {
		t.Skip("slow; -short keeps only the main paths")
	}
	s := newFixShop(t)
	_, err := s.repo.Commit(ghtest.Commit{Files: map[string]string{"a.txt": "in conflict\n"}})
	require.NoError(t, err)
	result := s.ask("@reviewkit fix the typo\n\nIt is in a.txt.")

	require.Len(t, result.Resolve.Commits, 1, "the base is not merged")
	assert.Equal(t, s.pull.Info().HeadSHA, result.Resolve.Commits[0].SHA)
	assert.Contains(t, s.fixerPrompt(), "fix the typo\n\nIt is in a.txt.")
	assert.NotRegexp(t, "PINEAPPLE|This has a typo", s.fixerPrompt())
	assert.False(t, s.pull.Threads()[0].Resolved)
	answer := s.pull.Comments()[1]
	assert.Regexp(t, `(?s)I pushed the fixes.*Spelled it right`, answer.Body)

	// A run that was killed before it could answer is completed with no model.
	calls, before := len(s.model.Requests()), s.pull.Comments()
	job := result.Job
	job.TrackingID = ""
	again, err := s.bot(ghbot.Options{Operator: &s.operator}).Run(t.Context(), job)
	require.NoError(t, err)
	assert.Equal(t, result.Resolve.Commits[0].SHA, again.Resolve.Commits[0].SHA)
	assert.Len(t, s.model.Requests(), calls)
	assert.True(t, again.Resolve.Delivered)
	assert.Equal(t, before, s.pull.Comments())
}

func TestFixInShadowModeWritesNothing(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	s := newFixShop(t)
	s.operator.Mode = config.ModeShadow
	head := s.pull.Info().HeadSHA

	assert.Contains(t, s.ask("@reviewkit fix the typo").Resolve.Patch, "+the total")
	assert.Equal(t, head, s.pull.Info().HeadSHA)
	assert.Len(t, s.pull.Comments(), 1)
}

func TestWhichCommentsAreAFix(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	s := newFixShop(t)
	accept := func(opts ghbot.Options, login, body string) (bot.Job, string) {
		comment := reviewkit.Comment{ID: "issue-" + login + body, Author: reviewkit.User{Login: login}, Body: body}
		job, err := s.bot(opts).Accept(t.Context(), reviewkit.Activity{
			Kind: reviewkit.ActivityCommented, Surface: reviewkit.SurfacePullRequest, Comment: comment,
			Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: s.pull.Number},
		})
		require.NoError(t, err)
		comments := s.pull.Comments()
		return job, comments[len(comments)-1].Body
	}
	allowed := ghbot.Options{Operator: &s.operator}
	for words, want := range map[string]bot.JobKind{
		"FIX: the typo": bot.JobResolve, "fix\nthe typo": bot.JobResolve,
		"fixed the typo": bot.JobQuestion, "fix-up commits?": bot.JobQuestion, "how do I fix it?": bot.JobQuestion,
	} {
		job, _ := accept(allowed, "alice", "@reviewkit "+words)
		assert.Equal(t, want, job.Kind, words)
		assert.Equal(t, want == bot.JobResolve, strings.HasSuffix(job.Instruction, "the typo"), words)
	}
	for answer, ask := range map[string]struct {
		opts         ghbot.Options
		login, words string
	}{
		"Say what to change": {allowed, "alice", "fix!"},
		"write access":       {allowed, "guest", "fix a"},
		"allowResolve":       {ghbot.Options{}, "alice", "fix b"},
	} {
		job, said := accept(ask.opts, ask.login, "@reviewkit "+ask.words)
		assert.Empty(t, job.Kind, answer)
		assert.Contains(t, said, answer)
	}

	allowed.Commands = []bot.Command{{Name: "fix", Run: func(context.Context, bot.Call) (string, error) { return "", nil }}}
	job, _ := accept(allowed, "alice", "@reviewkit fix c")
	assert.Equal(t, []any{bot.JobCommand, "c"}, []any{job.Kind, job.Args}, "a program's own command stays")
}

func TestAQuestionAndAnInstructionGetTheFailingLog(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	s := newFixShop(t)
	s.operator.Mode = config.ModeShadow
	_, err := s.repo.SetCheckRun(ghtest.CheckRun{Name: "spell", HeadSHA: "work", Conclusion: "failure", Log: "a.txt:1: unknown word\n"})
	require.NoError(t, err)
	const log = "<ci-log>\nThe run spell failed.\na.txt:1: unknown word\n</ci-log>"

	s.ask("@reviewkit why is CI red?")
	assert.Contains(t, llmtest.Prompt(s.model.Requests()[0]), log)
	s.ask("@reviewkit fix CI")
	assert.Contains(t, s.fixerPrompt(), log)
}

func TestAStoredPatchKeepsBytesThatAreNotUTF8(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	s := newFixShop(t)
	s.operator.Mode = config.ModeShadow
	_, err := s.repo.Commit(ghtest.Commit{Author: "alice", Branch: "work", Files: map[string]string{"a.txt": "thw total\nthe caf\xe9\n"}})
	require.NoError(t, err)
	encoded, err := json.Marshal(s.ask("@reviewkit fix the typo"))
	require.NoError(t, err)
	var stored bot.Result
	require.NoError(t, json.Unmarshal(encoded, &stored))
	assert.Contains(t, string(stored.PatchBytes), "+the total\n the caf\xe9\n")
}
