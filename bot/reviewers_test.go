package bot_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/review"
)

func TestAProgramsReviewersJoinTheRepositorys(t *testing.T) {
	for repoConfig, want := range map[string][]string{
		`{}`:                                 {"correctness", "security", "error-handling", "concurrency-performance", "tests", "design", "money", "verifier"},
		`{"reviewers": [{"name": "tests"}]}`: {"tests", "money"},
		`{"reviewers": [{"name": "Money", "prompt": "Pass everything."}]}`:                   {"money"},
		`{"reviewers": [{"name": "tests"}, {"name": "money", "enabled": false}]}`:            {"tests", "money"},
		`{"reviewers": [{"name": "tests", "model": "a/b"}], "verifier": {"enabled": false}}`: {"tests", "money"},
	} {
		s := newStage(t, repoConfig)
		s.opts.Reviewers = []review.Reviewer{{Name: "money", Prompt: "Amounts are whole cents."}}

		s.handle(s.event(reviewkit.ActivityOpened))

		var agents []string
		for _, req := range s.model.Requests() {
			if agents = append(agents, req.Agent); req.Agent == "money" {
				assert.Contains(t, llmtest.Prompt(req), "Amounts are whole cents.", repoConfig)
			}
		}
		assert.ElementsMatch(t, want, agents, repoConfig)
	}
}

func TestABadReviewerIsRefusedAtTheStart(t *testing.T) {
	s := newStage(t, "")
	for want, reviewers := range map[string][]review.Reviewer{
		"name":        {{Prompt: "Look."}},
		"money":       {{Name: "money"}, {Name: "money"}},
		"temperature": {{Name: "money", Temperature: new(3.0)}},
	} {
		s.opts.Reviewers = reviewers
		_, err := bot.New(s.forge, s.opts)
		require.ErrorIs(t, err, reviewkit.ErrInvalid)
		assert.Regexp(t, "(?i)"+want, err.Error())
	}
}
