package ghbot_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

const germanReason = "Ein Warenkorb ist bei uns nie leer, das prüft schon das Formular."

// learner finds the same fault in every change, and drops it only if it is shown the lesson.
func learner(_ context.Context, req llm.Request) (llm.Response, error) {
	switch prompt := llmtest.Prompt(req); {
	case llmtest.Offers(req, "submit_reply"):
		return llmtest.Call("submit_reply", `{"intent": "declines", "reason": "`+germanReason+`"}`), nil
	case req.Agent == "verifier" && strings.Contains(prompt, "lesson 1: "+germanReason):
		return llmtest.Call("submit_verdicts", `{"verdicts": [{"id": 1, "keep": false, "lesson": 1}]}`), nil
	case req.Agent == "verifier":
		return llmtest.Text(`{"verdicts": [{"id": 1, "keep": true}]}`), nil
	case req.Agent == "correctness":
		path := regexp.MustCompile(`cart/\w+\.go`).FindString(prompt)
		return llmtest.Text(`{"findings": [{"path": "` + path + `", "quote": "total / len(items)", "severity": "important", "title": "Division by zero"}]}`), nil
	}
	return llmtest.Text(`{"findings": []}`), nil
}

func TestADeclineInGermanCountsUntilItIsForgotten(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	s := newShop(t, "")
	require.NoError(t, s.github.AddUser("bob", ghtest.Write))
	// Each event gets a new bot with no database, as it does in a workflow.
	handle := func(event string) bot.Result {
		delivery := s.github.LastDelivery(event)
		b := s.bot(ghbot.Options{Models: func(string) (llm.LLM, error) { return llmtest.New(learner), nil }})
		result, err := b.HandleWebhook(t.Context(), delivery.Event, delivery.Payload)
		require.NoError(t, err)
		return result
	}
	open := func(name string) (*ghtest.Pull, bot.Result) {
		_, err := s.repo.Commit(ghtest.Commit{Author: "bob", Branch: name, Files: map[string]string{"cart/" + name + ".go": "each := total / len(items)\n"}})
		require.NoError(t, err)
		pull, err := s.repo.OpenPull(ghtest.NewPull{Author: "bob", Head: name, Title: "Add " + name})
		require.NoError(t, err)
		return pull, handle("pull_request")
	}

	first, _ := open("split")
	require.Len(t, first.Threads(), 1)
	said, err := first.Reply("alice", first.Threads()[0].ID, "Das bleibt so. "+germanReason)
	require.NoError(t, err)
	handle("pull_request_review_comment")
	require.True(t, first.Threads()[0].Resolved)

	second, result := open("average")
	assert.Empty(t, second.Threads())
	require.Len(t, result.Review.LeftOut, 1)
	link := result.Review.LeftOut[0].Lesson.URL
	assert.Regexp(t, fmt.Sprintf(`/pull/%d#discussion_r%d$`, first.Number, said.ID), link)
	summary := second.Comments()[0].Body
	assert.Contains(t, summary, "No open findings")
	assert.Contains(t, summary, "Division by zero · `cart/average.go`. [Taught by alice]("+link+"): "+germanReason)
	assert.Contains(t, result.Markdown, link)

	_, err = s.issue.Comment("alice", regexp.MustCompile(`@reviewkit forget \w+`).FindString(summary))
	require.NoError(t, err)
	handle("issue_comment")

	third, result := open("share")
	assert.Len(t, third.Threads(), 1)
	assert.Empty(t, result.Review.LeftOut)
}
