package cli_test

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/resolution"
)

func TestEachSurfaceGetsOneAnswerInItsPlace(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const question, answer = "@reviewkit what does this do?", "It adds prices."
	// Each asks, and returns the event and the place where the answer is due.
	surfaces := map[string]func(*testing.T, *maintainer) (string, func() []ghtest.Comment){
		"issue comment": func(t *testing.T, m *maintainer) (string, func() []ghtest.Comment) {
			issue, err := m.shop.OpenIssue("bob", "Totals", "")
			require.NoError(t, err)
			_, err = issue.Comment("alice", question)
			require.NoError(t, err)
			return "issue_comment", issue.Comments
		},
		"pull request comment": func(_ *testing.T, m *maintainer) (string, func() []ghtest.Comment) {
			return m.comment("alice", question).Event, m.pull.Comments
		},
		"review comment": func(t *testing.T, m *maintainer) (string, func() []ghtest.Comment) {
			_, err := m.pull.StartThread("alice", ghtest.NewThread{Path: "cart.go", Line: 4, Body: question})
			require.NoError(t, err)
			return "pull_request_review_comment", func() []ghtest.Comment { return m.pull.Threads()[0].Comments }
		},
		"reply in a thread": func(t *testing.T, m *maintainer) (string, func() []ghtest.Comment) {
			thread, err := m.pull.StartThread("bob", ghtest.NewThread{Path: "cart.go", Line: 4, Body: "I am unsure of this."})
			require.NoError(t, err)
			_, err = m.pull.Reply("alice", thread.ID, question)
			require.NoError(t, err)
			return "pull_request_review_comment", func() []ghtest.Comment { return m.pull.Threads()[0].Comments }
		},
		"review body": func(t *testing.T, m *maintainer) (string, func() []ghtest.Comment) {
			_, err := m.pull.Review(ghtest.NewReview{Author: "alice", Body: question})
			require.NoError(t, err)
			return "pull_request_review", m.pull.Comments
		},
	}
	for name, ask := range surfaces {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMaintainer(t, answering(answer), files{configPath: `{"mention": {"promptFile": "ask.md"}}`, "ask.md": "Be brief."})
			m.actAs("")
			event, place := ask(t, m)
			delivery, before := m.github.LastDelivery(event), len(place())

			assert.Contains(t, m.deliver(delivery).stdout, answer)
			log := m.github.Requests()
			isTracking := func(r ghtest.Request) bool {
				return r.Write && strings.Contains(r.Body, "reviewkit") && r.Protocol != ghtest.Auth
			}
			tracking := slices.IndexFunc(log, isTracking)
			require.Positive(t, tracking)
			t.Log("the tracking comment is request", len(log[:tracking+1].API()))
			assert.LessOrEqual(t, len(log[:tracking+1].API()), 6, "%v", log)
			assert.Greater(t, slices.IndexFunc(log, func(r ghtest.Request) bool { return r.Protocol == ghtest.Git }), tracking)
			assert.Len(t, slices.DeleteFunc(log, func(r ghtest.Request) bool { return !isTracking(r) || r.Method != http.MethodPost }), 1, "one new comment in all")

			m.deliver(delivery)
			assert.Empty(t, m.github.Requests().Writes())
			require.Len(t, place(), before+1)
			assert.Equal(t, m.github.App().Login, place()[before].Author)
			assert.Contains(t, place()[before].Body, answer)
			require.Len(t, m.model.Requests(), 1)
			assert.Contains(t, llmtest.Prompt(m.model.Requests()[0]), "Be brief.")
		})
	}
}

func TestOpenedThenFixedThenAskedEndsResolved(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	var pushed atomic.Bool
	m := newMaintainer(t, func(ctx context.Context, req llm.Request) (llm.Response, error) {
		switch {
		case isCheck(req):
			return judges(resolution.StatusFixed, mendedLine)(ctx, req)
		case pushed.Load():
			return answers(noFindings)(ctx, req)
		}
		return answers(oneFinding)(ctx, req)
	}, nil)
	require.NoError(t, m.github.AddUser("bob", ghtest.Write))
	m.actAs(ghtest.ActionsToken)

	opened := m.github.LastDelivery("pull_request")
	opened.Event = "pull_request_target"
	assert.Contains(t, m.deliver(opened).stdout, "Skips the first item")
	m.deliver(opened)
	require.Len(t, m.pull.Threads(), 1)

	m.push(files{"cart.go": strings.Replace(cartSource, faultyLine, mendedLine, 1)})
	pushed.Store(true)
	m.deliver(m.github.LastDelivery("pull_request"))
	assert.Zero(t, m.resolvedThreads(), "by default a push starts nothing")

	assert.Contains(t, m.deliver(m.comment("bob", "@reviewkit review")).stdout, "no open findings")
	assert.Len(t, m.pull.Threads(), 1)
	assert.Equal(t, 1, m.resolvedThreads())
}

func TestIrrelevantWebhooksCostNoRequest(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answering("Yes."), nil)
	m.deliver(m.comment("alice", "@reviewkit is it right?"))
	// The bot's own comment, and its edit, are the latest.
	deliveries := slices.Clone(m.github.Deliveries()[len(m.github.Deliveries())-2:])
	deliveries = append(deliveries,
		m.comment("alice", "Looks good."), m.comment("alice", "Write `@reviewkit review` to ask."), m.comment("renovate[bot]", "@reviewkit review"),
		m.github.LastDelivery("push"))
	m.pull.Close("alice")
	for _, delivery := range append(deliveries, m.github.LastDelivery("pull_request")) {
		m.deliver(delivery)
		assert.Empty(t, m.github.Requests(), "%s %s", delivery.Event, delivery.Action)
	}
	assert.Len(t, m.model.Requests(), 1)
}

func TestEventWritesNothingUnlessAskedAndAllowed(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answering("It adds prices."), nil)
	requireShadow := func(out outcome, want string) {
		t.Helper()
		require.Equal(t, 0, out.code, out.stderr)
		assert.Contains(t, out.stdout, want)
		assert.Contains(t, out.stdout, "Nothing was written to GitHub.")
		assert.Empty(t, m.github.Requests().Writes())
	}
	question := m.comment("alice", "@reviewkit what does this do?")
	requireShadow(m.event(question), "It adds prices.")
	requireShadow(m.event(m.comment("alice", "@reviewkit review")), "Skips the first item")
	m.underOperator(`{"mode": "shadow"}`)
	requireShadow(m.event(question, "--post"), "It adds prices.")
	m.underOperator(`{"mode": "off"}`)
	requireShadow(m.event(question), "switched off")
	assert.Empty(t, m.github.Requests())
}

func TestEventTakesItsFlags(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answering("Ja."), files{configPath: "broken"})
	trace, config := t.TempDir(), m.savePayload([]byte(`{"language": "Frysk"}`))
	out := m.event(m.comment("alice", "@owl is it right?"), "--name", "owl", "--model", "anthropic/flag", "--config", config, "--trace", trace)
	require.Equal(t, 0, out.code, out.stderr)
	assert.Equal(t, "/v1/messages", m.server.Requests()[0].Path)
	assert.Contains(t, readFile(t, trace+"/0001-mention.request.json"), "Frysk")
}

func TestFailedJobExitsThreeAndSaysWhy(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, refusesTheRequest, nil)
	out := m.event(m.comment("alice", "@reviewkit is it right?"), "--post")
	assert.Contains(t, out.requireLastWord(t, 3), "this model takes no tools")
	assert.Contains(t, out.stdout, "the question job did not finish")
	assert.Contains(t, m.pull.Comments()[1].Body, "this model takes no tools")
}

func TestUnknownEventIsIgnoredQuietly(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	assert.Equal(t, outcome{}, u.run(t.Context(), "event", "--post", "--event", "star", "--payload", u.savePayload([]byte(`{"action": "created"}`))))
}

func TestBadEventIsAUsageError(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, nil, nil)
	assert.Contains(t, m.run(t.Context(), "event").requireOneLine(t, 2), "GITHUB_EVENT_NAME")
	assert.Contains(t, m.run(t.Context(), "event", "--event", "issue_comment", "--payload", "absent.json").requireOneLine(t, 2), "absent.json")
	for _, payload := range []string{``, `{"action": "created"`, `[]`, `{"action": "created"}`} {
		assert.Contains(t, m.event(ghtest.Delivery{Event: "issue_comment", Payload: []byte(payload)}).requireOneLine(t, 2), "event.json", payload)
	}
	question := m.comment("alice", "@reviewkit is it right?")
	m.event(question, "--name", "two words").requireOneLine(t, 2)
	delete(m.env, "GITHUB_TOKEN")
	assert.Contains(t, m.event(question).requireOneLine(t, 2), "set GITHUB_TOKEN")
}
