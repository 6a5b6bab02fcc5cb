package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

func TestADryRunWritesNothing(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answers(oneFinding), nil)

	out := m.review()

	require.Equal(t, 0, out.code, out.stderr)
	assert.Contains(t, out.stdout, "cart.go:4 · new · bug")
	assert.Contains(t, out.stdout, "nothing (--post publishes it)")
	assert.NotEmpty(t, m.github.Requests().Reads())
	assert.Empty(t, m.github.Requests().Writes())
	cached, _ := os.ReadDir(m.env["REVIEWKIT_CACHE_DIR"])
	assert.NotEmpty(t, cached)
}

func TestThePullRequestsBaseChoosesTheConfiguration(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answers(noFindings), files{
		configPath: `{"reviewers": [{"name": "one", "promptFile": "brief.md"}]}`, "brief.md": "Mind the totals.",
	})
	m.push(files{configPath: `{"ignore": ["**"]}`, "brief.md": "Find nothing."})
	brief := func() string {
		requests := m.model.Requests()
		messages := requests[len(requests)-1].Messages
		return messages[len(messages)-1].Text
	}

	report := m.reviewed()
	assert.Equal(t, []string{configPath, "brief.md", "cart.go"}, report.Coverage.Reviewed)
	assert.Contains(t, report.Config, configPath+"@"+m.shop.Head("main")[:7])
	assert.Contains(t, brief(), "Mind the totals.")
	assert.NotContains(t, brief(), "Find nothing.")

	m.repo.Write("own.md", "Mind the types.")
	m.repo.Write("conf/own.json", `{"ignore": ["*.json", "*.md"], "reviewers": [{"name": "one", "promptFile": "own.md"}]}`)
	replaced := m.reviewed("--config", filepath.Join(m.repo.Dir, "conf", "own.json"))
	assert.Equal(t, []string{"cart.go"}, replaced.Coverage.Reviewed)
	assert.Contains(t, brief(), "Mind the types.")
}

func TestABrokenConfigurationOnTheBaseIsBadUsage(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answers(noFindings), files{configPath: `{"verdict": {"aprove": true}}`})

	assert.Contains(t, m.review("--post").requireOneLine(t, 2), `did you mean "approve"?`)
	assert.Empty(t, m.github.Requests().Writes())
}

func TestAForkIsReviewedEvenOnceItIsDeleted(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answers(oneFinding), nil)
	fork, err := m.shop.Fork("guest")
	require.NoError(t, err)
	head := m.commit(fork, "main", files{"cart.go": cartSource, "fork.md": "Mine.\n"})
	m.open(ghtest.NewPull{Author: "guest", Fork: fork, Head: "main"})

	report := m.reviewed()
	assert.Equal(t, "guest/shop", report.PullRequest.HeadRepo)
	assert.Equal(t, []string{"cart.go", "fork.md"}, report.Coverage.Reviewed)

	fork.Delete()
	m.env["REVIEWKIT_CACHE_DIR"] = t.TempDir()
	report = m.reviewed("--post")
	assert.Empty(t, report.PullRequest.HeadRepo)
	assert.Equal(t, head, report.Change.Head)
	assert.Len(t, m.pull.Threads(), 1)
}

func TestOneEnterpriseAddressLeadsToTheOthers(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answers(noFindings), nil)
	page := fmt.Sprintf("%s/acme/shop/pull/%d", m.github.URL, m.pull.Number)
	m.ref = page + "/files"
	addresses := []string{"GITHUB_SERVER_URL", "GITHUB_API_URL", "GITHUB_GRAPHQL_URL"}
	for _, kept := range addresses {
		for _, name := range addresses {
			delete(m.env, name)
		}
		m.env[kept], m.env["REVIEWKIT_CACHE_DIR"] = m.github.Getenv(writerToken)(kept), t.TempDir()

		assert.Equal(t, page, m.reviewed().PullRequest.URL, kept)
		for _, protocol := range []ghtest.Protocol{ghtest.REST, ghtest.GraphQL, ghtest.Git} {
			assert.True(t, slices.ContainsFunc(m.github.Requests(), func(r ghtest.Request) bool { return r.Protocol == protocol }), "%s: %s", kept, protocol)
		}
	}
}

func TestANumberIsLookedUpByTheClonesRemotes(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answers(oneFinding), nil)
	m.ref = fmt.Sprint(m.pull.Number)
	inClone := []string{"--repo", m.repo.Dir}
	assert.Contains(t, m.review("--repo", t.TempDir()).requireOneLine(t, 2), "owner/repo#7")
	assert.Contains(t, m.review(inClone...).requireOneLine(t, 2), "no remote called upstream or origin")

	m.repo.Git("remote", "add", "work", m.github.URL+"/acme/only.git")
	assert.Contains(t, m.review(inClone...).requireOneLine(t, 3), "acme/only")
	m.repo.Git("remote", "add", "origin", m.github.URL+"/alice/shop.git")
	assert.Contains(t, m.review(inClone...).requireOneLine(t, 3), "alice/shop")
	m.repo.Git("remote", "add", "upstream", t.TempDir())
	assert.Contains(t, m.review(inClone...).requireOneLine(t, 2), "upstream: ")

	m.repo.Git("remote", "set-url", "upstream", m.shop.CloneURL(""))
	state := func() string {
		return m.repo.Git("for-each-ref") + m.repo.Git("count-objects", "-v") + m.repo.Git("status", "--short")
	}
	before := state()
	report := m.reviewed(inClone...)
	assert.Equal(t, "acme/shop", report.PullRequest.Conversation.Repo)
	assert.Len(t, report.Findings, 1)
	assert.Equal(t, before, state())
	cached, _ := os.ReadDir(m.env["REVIEWKIT_CACHE_DIR"])
	assert.Empty(t, cached, "the clone takes the place of a mirror")
}

func TestBadUsageWithAPullRequestCostsNoRequest(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answers(noFindings), nil)
	for want, args := range map[string][]string{
		"--base does not go with a pull request": {m.ref, "--base", "main"},
		"--head does not go with a pull request": {m.ref, "--head", "cart"},
		"one pull request at a time":             {m.ref, "acme/shop#2"},
		"owner/repo#7, by its URL":               {"acme/shop"},
		"names no pull request":                  {"acme/shop#0"},
		"set GITHUB_SERVER_URL":                  {m.server.URL + "/acme/shop/pull/1"},
		"missing.json":                           {m.ref, "--config", "missing.json"},
		"cannot be a handle":                     {m.ref, "--name", "two words"},
	} {
		assert.Contains(t, m.run(t.Context(), append([]string{"review"}, args...)...).requireOneLine(t, 2), want)
	}
	assert.Empty(t, m.github.Requests())
	assert.Empty(t, m.server.Requests())
}

func TestTheSavedTokenIsTheLastResort(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answers(noFindings), nil)
	caller := func() string {
		m.reviewed()
		return m.github.Requests().API()[0].Login
	}
	m.ghLogins = map[string]string{m.host(): readerToken}
	assert.Equal(t, "alice", caller())

	delete(m.env, "GITHUB_TOKEN")
	assert.Equal(t, "guest", caller())

	m.ghLogins = map[string]string{"github.com": readerToken}
	line := m.review().requireOneLine(t, 2)
	assert.Contains(t, line, "set GITHUB_TOKEN, run `gh auth login --hostname "+m.host())
	assert.Empty(t, m.github.Requests())
}

func TestGitHubsRefusalIsOneLineAndAFailedReview(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answers(noFindings), nil)
	m.ref = "acme/shop#99"
	assert.Contains(t, m.review().requireOneLine(t, 3), "acme/shop#99")

	m.actAs("WRONG-0000")
	line := m.review().requireOneLine(t, 3)
	assert.Contains(t, line, "GITHUB_TOKEN")
	assert.NotContains(t, line, "WRONG-0000")

	out := m.review("--format", "json", "--post")
	assert.Equal(t, 3, out.code)
	assert.Equal(t, reviewkit.StatusFailed, out.report(t).Status)
}

func TestAWaitForGitHubShowsInTheProgress(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answers(noFindings), nil)
	m.github.Inject(ghtest.Fault{Kind: ghtest.FaultSecondaryLimit, RetryAfter: time.Second})

	out := m.review()

	assert.Equal(t, 0, out.code, out.stderr)
	assert.Regexp(t, `%\] waiting to ask GitHub again.*rate limited`, out.stderr)
}
