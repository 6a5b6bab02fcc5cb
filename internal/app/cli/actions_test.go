package cli_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/llm"
)

func TestWorkflowNeedsNoFlagsAndGetsASummary(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answering("It adds prices, with "+apiKey+"."), nil)
	summary := m.inWorkflow(m.comment("alice", "@reviewkit what does this do?"))
	require.NoError(t, os.WriteFile(summary, []byte("An earlier step."), 0o600))
	out := m.run(t.Context(), "event", "--post")
	require.Equal(t, 0, out.code, out.stderr)
	assert.Regexp(t, `(?s)^An earlier step.\n\*\*acme/shop#1: the question job is done.\*\*\n\nIt adds prices, with .REDACTED.*1 model call`, readFile(t, summary))
}

func TestRunWithoutSecretsExitsZeroWithANotice(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, nil, nil)
	requireNotice := func(delivery ghtest.Delivery, withheld ...string) {
		t.Helper()
		summary := m.inWorkflow(delivery)
		for _, name := range withheld {
			m.env[name] = ""
		}
		out := m.run(t.Context(), "event", "--post")
		require.Equal(t, 0, out.code, out.stderr)
		assert.Regexp(t, `^::notice title=reviewkit::.*top-level comment.*\n$`, out.stdout)
		assert.Contains(t, readFile(t, summary), "no model key")
		assert.Empty(t, m.github.Requests())
	}
	question := m.comment("alice", "@reviewkit is it right?")
	requireNotice(question, "GITHUB_TOKEN")

	// The base URLs are no secrets, and make the key optional.
	fork, err := m.shop.Fork("guest")
	require.NoError(t, err)
	m.commit(fork, "patch", files{"cart.go": cartSource})
	m.open(ghtest.NewPull{Author: "guest", Fork: fork, Head: "patch"})
	_, err = m.pull.StartThread("alice", ghtest.NewThread{Path: "cart.go", Line: 4, Body: "@reviewkit is it right?"})
	require.NoError(t, err)
	requireNotice(m.github.LastDelivery("pull_request_review_comment"), "OPENAI_API_KEY", "ANTHROPIC_API_KEY")

	requireNotice(question, "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL")
}

func TestAPushWithoutSecretsStillWithdrawsTheAllClear(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answers(noFindings), nil)
	m.actAs(ghtest.ActionsToken)
	m.reviewed("--post")
	require.Contains(t, m.summary(), "No open findings")

	m.push(files{"more.go": "package shop\n"})
	m.inWorkflow(m.github.LastDelivery("pull_request"))
	for _, name := range []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_BASE_URL", "ANTHROPIC_BASE_URL"} {
		m.env[name] = ""
	}
	out := m.run(t.Context(), "event", "--post")

	require.Equal(t, 0, out.code, out.stderr)
	assert.Contains(t, out.stdout, "::notice")
	assert.Contains(t, m.summary(), "Newer commits are not reviewed")
}

func TestAForksRunSaysThatNothingWasReviewed(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answers(noFindings), nil)
	fork, err := m.shop.Fork("guest")
	require.NoError(t, err)
	m.commit(fork, "patch", files{"cart.go": cartSource})
	m.open(ghtest.NewPull{Author: "guest", Fork: fork, Head: "patch"})
	withoutSecrets := func() string {
		t.Helper()
		summary, before := m.inWorkflow(m.github.LastDelivery("pull_request")), maps.Clone(m.env)
		m.env["OPENAI_API_KEY"], m.env["ANTHROPIC_API_KEY"] = "", ""
		out := m.run(t.Context(), "event", "--post")
		m.env = before
		require.Equal(t, 0, out.code, out.stderr)
		assert.Contains(t, readFile(t, summary), "nothing was reviewed")
		return out.stdout
	}
	assert.Regexp(t, `^::notice.*nothing was reviewed.*top-level comment`, withoutSecrets())
	assert.Empty(t, m.pull.Comments())

	require.Contains(t, m.deliver(m.comment("alice", "@reviewkit review")).stdout, "no open findings")

	m.commit(fork, "patch", files{"more.go": "package shop\n"})
	m.github.Inject(ghtest.Fault{Kind: ghtest.FaultForbidden, Times: -1, Match: func(r ghtest.Request) bool { return r.Write }})
	assert.Contains(t, withoutSecrets(), "No earlier summary or approval covers the new commits")
}

func TestOnlyACommentWithResolveAllowedNeedsASandbox(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, nil, nil)
	needs := func(delivery ghtest.Delivery, flags ...string) string {
		t.Helper()
		out := m.event(delivery, append(flags, "--print-sandbox")...)
		require.Equal(t, 0, out.code, out.stderr)
		assert.Empty(t, m.github.Requests())
		return strings.TrimSpace(out.stdout)
	}
	request := m.comment("alice", "@reviewkit resolve")
	m.env["REVIEWKIT_SANDBOX"] = ""
	assert.Empty(t, needs(request))
	assert.Equal(t, "bwrap", needs(request, "--allow-resolve"))
	assert.Empty(t, needs(m.github.LastDelivery("pull_request"), "--allow-resolve"))

	m.env["REVIEWKIT_OPERATOR_CONFIG"] = m.savePayload([]byte(`{"allowResolve": true}`))
	assert.Equal(t, "bwrap", needs(request, "--allow-resolve=false"))
	m.env["REVIEWKIT_SANDBOX"] = "docker"
	assert.Equal(t, "docker", needs(request))
}

func TestAllowResolveLetsACommentStartOne(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, nil, nil)
	m.env["REVIEWKIT_SANDBOX"] = "none"
	m.deliver(m.comment("alice", "@reviewkit resolve"))
	assert.Contains(t, m.pull.Comments()[1].Body, "has not allowed it")
	out := m.event(m.comment("alice", "@reviewkit resolve"), "--post", "--allow-resolve")
	assert.Contains(t, out.stdout, "the resolve job is done", out.stderr)
}

func TestNoTextActsAsAWorkflowCommand(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const commands = "Output:\n\n```\n::error::one\n \u00a0::add-mask::two\nx ##[error]three\nx\r::error::four\n```"
	refuses := func(context.Context, llm.Request) (llm.Response, error) {
		return llm.Response{}, reviewkit.Errorf(reviewkit.ErrInvalid, "%s", commands)
	}
	for _, m := range []*maintainer{newMaintainer(t, answering(commands), nil), newMaintainer(t, refuses, nil)} {
		question := m.comment("alice", "@reviewkit what is printed?")
		for _, format := range []string{"text", "markdown", "json"} {
			out := m.event(question, "--format", format)
			require.Contains(t, out.stdout, "three")
			assert.NotRegexp(t, `(^|[\r\n])[\s\pZ]*::|##\[`, out.stdout+out.stderr)
			if format == "json" && out.code == 0 {
				var report render.Event
				require.NoError(t, json.Unmarshal([]byte(out.stdout), &report))
				assert.Contains(t, report.Markdown, "x ##[error]three")
			}
		}
	}
}

func TestNoFormatOfAReviewActsAsAWorkflowCommand(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	const body = "Output:\n\n```\n::add-mask::one\n \u00a0::error::two\nx ###[error]three\n```"
	quoted, err := json.Marshal(body)
	require.NoError(t, err)
	u := newUser(t, answers(strings.Replace(oneFinding, `"One item costs nothing."`, string(quoted), 1)))
	u.repo.Write("##[error].go", cartSource)
	u.env["GITHUB_ACTIONS"] = "true"
	for _, format := range []string{"text", "markdown", "json", "sarif"} {
		out := u.inRepo("review", "--format", format)
		require.Contains(t, out.stdout, "three", format)
		assert.NotRegexp(t, `(^|[\r\n])[\s\pZ]*::|##\[`, out.stdout+out.stderr, format)

		var decoded any
		if format == "json" || format == "sarif" {
			require.NoError(t, json.Unmarshal([]byte(out.stdout), &decoded))
			assert.Contains(t, fmt.Sprint(decoded), body, format)
		}
	}

	delete(u.env, "GITHUB_ACTIONS")
	assert.Contains(t, u.inRepo("review").stdout, "x ###[error]three")
}
