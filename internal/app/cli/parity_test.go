package cli_test

import (
	"context"
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/resolution"
)

// serverBot is the bot on the maintainer's environment, as a server would run it.
func (m *maintainer) serverBot() *ghbot.Bot {
	m.tb.Helper()
	b, err := ghbot.New(ghbot.Options{Getenv: func(name string) string { return m.env[name] }, GitHub: ghclient.Options{Pacer: ghclient.NoPacing{}}})
	require.NoError(m.tb, err)
	return b
}

func TestTheCLIAndTheBotGiveTheSameResults(t *testing.T) {
	skipIfShort(t)
	leaky := strings.Replace(cartSource, faultyLine, faultyLine+" // "+apiKey, 1)
	m := newMaintainer(t, func(ctx context.Context, req llm.Request) (llm.Response, error) {
		if isCheck(req) {
			return judges(resolution.StatusFixed, faultyLine+" // "+apiKey)(ctx, req)
		}
		return answers(oneFinding)(ctx, req)
	}, nil)
	m.push(files{"cart.go": leaky})
	// A second pull request has the very same commits.
	forCLI, forCLIRef := m.pull, m.ref
	m.mirror()
	m.open(ghtest.NewPull{Author: "bob", Head: "twin"})
	forBot, conversation := m.pull, reviewkit.Conversation{Repo: "acme/shop", Number: m.pull.Number}
	m.pull, m.ref = forCLI, forCLIRef
	runBot := func(kind bot.JobKind) bot.Result {
		result, err := m.serverBot().Run(t.Context(), bot.Job{Kind: kind, Conversation: conversation})
		require.NoError(t, err)
		return result
	}
	// Only the pull request, and the IDs in it, may differ.
	ids := regexp.MustCompile(`"pullRequest":\{.*?"headRepo":"[^"]*"\}|"threadId":"[^"]+"|/pull/\d+#[^"\\)]+|<!--.*?-->`)
	same := func(byCLI, byBot any) {
		t.Helper()
		var texts [2]string
		for i, value := range []any{byCLI, byBot} {
			var out strings.Builder
			encoder := json.NewEncoder(&out)
			encoder.SetEscapeHTML(false)
			require.NoError(t, encoder.Encode(value))
			texts[i] = ids.ReplaceAllString(out.String(), "ID")
			assert.NotContains(t, out.String(), apiKey)
		}
		assert.Equal(t, texts[0], texts[1])
	}

	byCLI, byBot := m.reviewed("--post"), runBot(bot.JobReview)
	require.NotEmpty(t, byBot.Review.Findings[0].URL)
	same(byCLI.Result, byBot.Review)
	same(byCLI.Publication.Publication, byBot.Publication)
	same(forCLI.Comments()[0].Body, forBot.Comments()[0].Body)

	m.push(files{"cart.go": strings.Replace(cartSource, faultyLine, mendedLine, 1)})
	m.mirror()
	checked := runBot(bot.JobCheck)
	require.Contains(t, checked.Check.Results[0].Evidence, "[REDACTED]")
	same(m.checked(0, "--post").Result, checked.Check)
	same(forCLI.Comments()[0].Body, forBot.Comments()[0].Body)
}

// mirror pushes the branch cart as the branch twin.
func (m *maintainer) mirror() {
	m.tb.Helper()
	remote := "http://alice:" + writerToken + "@" + m.host() + "/acme/shop.git"
	m.repo.Git("fetch", "--quiet", remote, "cart")
	m.repo.Git("push", "--quiet", remote, "FETCH_HEAD:refs/heads/twin")
}
