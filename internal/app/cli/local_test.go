package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/resolution"
)

func TestStagedAndPathsLimitWhatIsReviewed(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	u := newUser(t, answers(oneFinding))
	u.repo.Write(".env", "PASSWORD=hunter2hunter2\n")
	u.repo.Git("add", ".")
	u.repo.Git("mv", "README.md", "NOTES.md")
	u.repo.Write("cart.go", "package unstaged\n")
	// It is the index of the repository that the tests run in, if of any.
	u.env["GIT_INDEX_FILE"] = "another-index"

	report := u.inRepo("review", "--staged", "--format", "json").report(t)
	assert.Equal(t, []string{"NOTES.md", "cart.go"}, report.Coverage.Reviewed)
	require.Len(t, report.Findings, 2)
	assert.Equal(t, ".env", report.Findings[0].Path)
	assert.Equal(t, 4, report.Findings[1].Line)
	sent, err := json.Marshal(u.model.Requests())
	require.NoError(t, err)
	assert.NotContains(t, string(sent), "package unstaged")

	report = u.inRepo("review", "--staged", "--format", "json", "--", "README.md", "*.go").report(t)
	assert.Equal(t, []string{"README.md", "*.go"}, report.Paths)
	assert.Equal(t, []string{"NOTES.md", "cart.go"}, report.Coverage.Reviewed)
	assert.Empty(t, report.Coverage.Skipped)
	assert.Regexp(t, `(?s)nothing changed in these paths.*limited to README.md`, u.inRepo("review", "--head", "HEAD", "--", "README.md").stdout)
	assert.Contains(t, u.inRepo("review", "--", "cart.go", "crat.go").requireOneLine(t, 2), `"crat.go" matches no file`)
}

func TestAnEmptyChangeSaysHowToReviewTheFirstCommit(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	u := newUser(t, answers(noFindings))
	u.repo.Remove("cart.go")
	for _, command := range []string{"review", "review --staged"} {
		out := u.inRepo(command)
		assert.Equal(t, 0, out.code)
		assert.Regexp(t, `(?s)^○ Nothing to review.*--base HEAD~1 reviews the last commit`, out.stdout)
	}
	assert.Empty(t, u.model.Requests())
	assert.Equal(t, []string{"README.md"}, u.inRepo("review --format json", "--base", "HEAD~1", "--", "README.md").report(t).Coverage.Reviewed)
}

func TestStagedAndPathsAreOnlyForALocalChange(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	for want, args := range map[string][]string{
		"--staged does not go with a pull request": {"--staged", "acme/shop#7"},
		"--staged does not go with --head":         {"--staged", "--head", "main"},
		"paths do not go with a pull request":      {"acme/shop#7", "--", "cart.go"},
		"--base does not go with a pull request":   {"--base", "main", "--", "acme/shop#7"},
		"paths go after --":                        {"cart.go"},
		"--post needs a pull request":              {"--post", "--", "./7"},
	} {
		assert.Contains(t, u.inRepo("review", args...).requireOneLine(t, 2), want)
	}
}

// paysFor returns a review's report, and checks whether it called a model.
func (u *user) paysFor(pays bool, why string, review func() outcome) render.Review {
	u.tb.Helper()
	before := len(u.server.Requests())
	report := review().report(u.tb)
	calls := len(u.server.Requests()) - before
	assert.Equal(u.tb, pays, calls > 0, why)
	assert.Equal(u.tb, !pays, report.Reused, why)
	assert.Equal(u.tb, calls, report.Usage.Calls, why)
	return report
}

func TestTheSameLocalChangeIsPaidForOnce(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	u, cache := newUser(t, answers(oneFinding)), t.TempDir()
	u.reuse, u.env["REVIEWKIT_CACHE_DIR"] = true, cache
	u.repo.Write("cart.go", cartSource+"// "+apiKey+"\n")
	review := func(pays bool, why string, flags ...string) render.Review {
		return u.paysFor(pays, why, func() outcome { return u.inRepo("review --format json", flags...) })
	}
	first := review(true, "the first review")
	u.repo.Git("add", ".")
	again := review(false, "the same files, staged", "--staged")
	assert.Equal(t, first.Findings, again.Findings)
	assert.Equal(t, first.Models, again.Models)
	assert.Zero(t, again.Usage)
	out := u.inRepo("review", "--fail-on", "important")
	assert.Equal(t, 1, out.code)
	assert.Contains(t, out.stdout, "an earlier review of the same change")

	review(true, "asked afresh", "--fresh")
	review(true, "a trace", "--trace", t.TempDir())
	review(true, "another model", "--model", "openai/flag")
	u.env["OPENAI_API_KEY"] = "a-revoked-key"
	assert.Equal(t, 3, u.inRepo("review").code, "another key")
	u.env["OPENAI_API_KEY"] = apiKey
	outside := filepath.Join(t.TempDir(), "file")
	for flag, content := range map[string]string{"--config": `{"language": "French"}`, "--lint": "<checkstyle/>"} {
		require.NoError(t, os.WriteFile(outside, []byte(content), 0o600))
		review(true, flag, flag, outside)
	}
	u.repo.Commit("Add a total")
	review(true, "a commit message")
	u.repo.Git("commit", "--quiet", "--amend", "--no-edit")
	assert.Equal(t, u.repo.Git("rev-parse", "HEAD"), review(false, "a new commit ID").Change.Head)
	u.repo.Write("README.md", "# Our shop\n")
	review(true, "another file")
	review(true, "fewer paths", "--", "cart.go")

	kept, err := filepath.Glob(filepath.Join(cache, "reviews", "*"))
	require.NoError(t, err)
	assert.Len(t, kept, 7)
	for _, name := range kept {
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		assert.NotContains(t, string(content), apiKey)
	}
	u.env["REVIEWKIT_CACHE_DIR"] = outside
	assert.Contains(t, u.inRepo("review").requireLastWord(t, 0), "could not be kept")
}

func TestAnIncompleteReviewIsNotKept(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	u := newUser(t, verifiedBy(refusesTheRequest))
	u.reuse, u.env["REVIEWKIT_CACHE_DIR"] = true, t.TempDir()
	assert.Equal(t, 3, u.inRepo("review").code)
	assert.NoDirExists(t, filepath.Join(u.env["REVIEWKIT_CACHE_DIR"], "reviews"))
}

func TestADryRunOfAPullRequestIsPostedWithoutPayingAgain(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := maintainerAfterAFix(t, `{}`, judges(resolution.StatusFixed, mendedLine), anotherFinding)
	m.reuse = true
	review := func(pays bool, why string, flags ...string) render.Review {
		return m.paysFor(pays, why, func() outcome { return m.review(append(flags, "--format", "json")...) })
	}
	dry := review(true, "the first run")
	reads := len(m.github.Requests().API())
	m.github.ResetRequests()
	again := m.paysFor(false, "the same run", func() outcome { return m.run(t.Context(), "review", "--format", "json", "--", m.ref) })
	assert.Equal(t, dry.Findings, again.Findings)
	assert.Equal(t, dry.Closed, again.Closed)

	assert.Len(t, m.github.Requests().API(), reads, "a review reads nothing that its key has not")

	_, err := m.pull.StartThread("alice", ghtest.NewThread{Path: "cart.go", Line: 4, Body: "Is this right?"})
	require.NoError(t, err)
	review(true, "a new thread")
	m.push(files{"README.md": "# Our shop\n"})
	review(true, "a push")
	posted := review(false, "posting", "--post")
	assert.Equal(t, 1, posted.Publication.Comments)
	assert.Equal(t, 1, m.resolvedThreads())
}

func TestThePreCommitHooksFailOnAStagedFinding(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	hooks, err := os.ReadFile("../../../.pre-commit-hooks.yaml")
	require.NoError(t, err)
	entries := regexp.MustCompile(`(?m)^  entry: \S+ (.*)$`).FindAllStringSubmatch(string(hooks), -1)
	require.Len(t, entries, 2)
	require.Equal(t, entries[0][1], entries[1][1])

	u := newUser(t, answers(oneFinding))
	assert.Equal(t, 0, u.inRepo(entries[0][1]).code)
	u.repo.Git("add", ".")
	assert.Equal(t, 1, u.inRepo(entries[0][1]).code)
}
