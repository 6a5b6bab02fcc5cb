package cli_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/resolution"
)

func TestPostingAgainMakesNoCallAndNoWrite(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answers(oneFinding), nil)
	m.reuse = true

	first := m.reviewed("--post")
	assert.LessOrEqual(t, len(m.github.Requests().API()), maxFirstReviewRequests, "%v", m.github.Requests().API())
	threads := m.pull.Threads()
	require.Len(t, threads, 1)
	assert.Equal(t, 4, threads[0].Line)
	assert.Contains(t, threads[0].Comments[0].Body, "```suggestion\n\tfor i := range prices {\n```")
	assert.Contains(t, m.summary(), "Skips the first item")
	assert.Equal(t, 1, first.Publication.Comments)
	assert.Contains(t, first.Publication.SummaryURL, m.github.URL)

	again := m.review("--post", "--fail-on", "important")
	assert.Equal(t, 1, again.code, "an earlier finding still counts: %s", again.stderr)
	assert.Contains(t, again.stdout, "cart.go:4 · open from earlier · bug\n  "+m.github.URL)
	assert.Contains(t, again.stdout, first.Publication.SummaryURL)
	assert.Len(t, m.server.Requests(), first.Usage.Calls)
	assert.Empty(t, m.github.Requests().Writes())
}

func TestPostPrintsTheThreadsThatItStarted(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answers(oneFinding), nil)
	assert.Regexp(t, `cart.go:4 · new · bug\n  \S+#discussion_r\d+\n`, m.review("--post").stdout)

	m = newMaintainer(t, answers(oneFinding), nil)
	finding := m.reviewed("--post").Findings[0]
	thread := m.pull.Threads()[0]
	assert.Equal(t, thread.ID, finding.ThreadID)
	assert.Contains(t, finding.URL, fmt.Sprint("#discussion_r", thread.Comments[0].ID))
}

func TestEachCommandWritesInTheLanguage(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := maintainerAfterAFix(t, `{"language": "French"}`, judges(resolution.StatusFixed, mendedLine), noFindings)
	assert.Contains(t, m.summary(), "1 constat ouvert")
	assert.Contains(t, m.check("--format", "markdown").stdout, "# Vérification terminée : 1 corrigé\n\n## corrigé: Skips the first item")
	assert.Contains(t, m.review().stdout, "Revue terminée : aucun constat ouvert.")

	out := m.event(m.comment("alice", "@reviewkit review"), "--format", "markdown").stdout
	assert.Contains(t, out, "la tâche review est terminée.**")
	assert.Regexp(t, `\d+ appels au modèle, \d+ jetons, .* Rien n'a été écrit sur GitHub\.\n$`, out)
}

func TestLaterRoundsSayOnlyWhatIsNew(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answers(oneFinding), nil)
	first := m.reviewed("--post")

	m.push(files{"cart.go": "// Package shop sells.\n" + cartSource})
	pushed := m.reviewed("--post")
	assert.Equal(t, first.Change.Head, pushed.Since)
	require.Len(t, pushed.Findings, 1)
	assert.Equal(t, reviewkit.StateOpen, pushed.Findings[0].State)
	assert.Equal(t, 5, pushed.Findings[0].Line)

	require.NoError(t, m.pull.Resolve("alice", m.pull.Threads()[0].ID))
	full := m.reviewed("--post", "--full", "--fail-on", "suggestion")
	assert.Empty(t, full.Since)
	assert.Positive(t, full.Usage.Calls)
	require.Len(t, full.Closed, 1)
	assert.Equal(t, reviewkit.StateDeclined, full.Closed[0].State)
	assert.Len(t, m.pull.Threads(), 1)
}

func TestMoreFilesThanGitHubWillDiffCostNoMoreRequests(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answers(oneFinding), files{configPath: `{"effort": "fast"}`})
	m.reuse = true
	m.pushFiles(301)

	assert.Len(t, m.reviewed("--post").Coverage.Reviewed, 301)
	assert.Len(t, m.pull.Threads(), 1)
	assert.LessOrEqual(t, len(m.github.Requests().API()), maxFirstReviewRequests, "%v", m.github.Requests().API())
}

func TestAnAppGivesItsVerdictAndACheckRun(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	m := newMaintainer(t, answers(oneFinding), files{configPath: `{"verdict": {"requestChanges": true}, "logins": ["reviewkit[bot]"]}`})
	m.reuse = true
	m.actAs("")

	assert.Equal(t, reviewkit.VerdictRequestChanges, m.reviewed("--post").Publication.Verdict)
	assert.LessOrEqual(t, len(m.github.Requests().API()), maxFirstReviewRequests+lessonRequests, "%v", m.github.Requests().API())
	require.Len(t, m.pull.Reviews(), 1)
	assert.Equal(t, "reviewkit[bot]", m.pull.Reviews()[0].Author)
	assert.Equal(t, "CHANGES_REQUESTED", m.pull.Reviews()[0].State)
	require.Len(t, m.pull.CheckRuns(), 1)
	assert.Equal(t, "failure", m.pull.CheckRuns()[0].Conclusion)

	delete(m.env, "GITHUB_APP_ID")
	delete(m.env, "GITHUB_APP_PRIVATE_KEY")
	m.actAs(writerToken)
	assert.Zero(t, m.reviewed("--post").Usage.Calls, "logins lets a person take over from the App")
	assert.Empty(t, m.github.Requests().Writes())
}

func TestTheNameSetsTheMarkersAndZeroCommentsMeansNone(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answers(oneFinding), files{configPath: `{"limits": {"maxComments": 0}}`})
	m.env["REVIEWKIT_NAME"] = "owo"

	m.reviewed("--post")
	assert.Empty(t, m.pull.Threads())
	assert.Contains(t, m.summary(), "<!-- owo")
	assert.Contains(t, m.summary(), "One item costs nothing.")

	assert.Equal(t, reviewkit.StateNew, m.reviewed("--name", "other").Findings[0].State)
}

func TestFindingsArePrintedWhenPostingFails(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	for cure, arrange := range map[string]func(*testing.T, *maintainer){
		"reopen it": func(_ *testing.T, m *maintainer) { m.pull.Close("alice") },
		"the token needs the permission": func(t *testing.T, m *maintainer) {
			require.NoError(t, m.github.SetAppPermission("pull_requests", ghtest.Read))
			require.NoError(t, m.github.SetAppPermission("issues", ghtest.Read))
			m.actAs(ghtest.AppToken)
		},
	} {
		t.Run(cure, func(t *testing.T) {
			t.Parallel()
			m := newMaintainer(t, answers(oneFinding), nil)
			arrange(t, m)

			m.columns, m.env["TERM"] = 200, "dumb"
			out := m.review("--post", "--fail-on", "suggestion")
			assert.Contains(t, out.requireLastWord(t, 3), cure)
			assert.Contains(t, out.stdout, "Skips the first item")
			assert.Contains(t, out.stdout, "POSTING FAILED")

			report := m.review("--post", "--format", "json").report(t)
			assert.Len(t, report.Findings, 1)
			assert.Contains(t, report.Publication.Error, cure)
			assert.Empty(t, m.pull.Comments())
			assert.Empty(t, m.pull.Reviews())
		})
	}
}

func TestAnIncompleteReviewIsPostedAsOne(t *testing.T) {
	t.Parallel()
	chat := func(context.Context, llm.Request) (llm.Response, error) { return llmtest.Text("Looks good!"), nil }
	for want, test := range map[string]struct {
		script llmtest.Script
		status reviewkit.Status
	}{
		"(?i)partial|incomplete": {verifiedBy(chat), reviewkit.StatusPartial},
		"(?i)failed":             {chat, reviewkit.StatusFailed},
	} {
		t.Run(string(test.status), func(t *testing.T) {
			t.Parallel()
			m := newMaintainer(t, test.script, nil)

			out := m.review("--post", "--format", "json")

			out.requireLastWord(t, 3)
			assert.Equal(t, test.status, out.report(t).Status)
			assert.Regexp(t, want, m.summary())
		})
	}
}

func TestNothingIsPostedWithoutAModelKey(t *testing.T) {
	t.Parallel()
	m := newMaintainer(t, answers(oneFinding), nil)
	delete(m.env, "OPENAI_API_KEY")
	delete(m.env, "OPENAI_BASE_URL")

	assert.Contains(t, m.review("--post").requireOneLine(t, 2), "OPENAI_API_KEY")
	assert.Empty(t, m.github.Requests().Writes())
}

func TestNothingIsPostedAfterAnInterrupt(t *testing.T) {
	t.Parallel()
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	m := newMaintainer(t, verifiedBy(func(ctx context.Context, _ llm.Request) (llm.Response, error) {
		interrupt()
		<-ctx.Done()
		return llm.Response{}, ctx.Err()
	}), nil)

	out := m.run(ctx, "review", m.ref, "--post")

	assert.Contains(t, out.requireLastWord(t, 3), "nothing was posted")
	assert.Contains(t, out.stdout, "Skips the first item")
	assert.Empty(t, m.github.Requests().Writes())
}

func TestAPushDuringTheReviewIsPointedOut(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	var m *maintainer
	var once sync.Once
	m = newMaintainer(t, func(ctx context.Context, req llm.Request) (resp llm.Response, err error) {
		once.Do(func() {
			_, err = m.shop.Commit(ghtest.Commit{Branch: "cart", Files: files{"cart.go": strings.Repeat("// Note\n", 10) + cartSource}})
		})
		if err != nil {
			return resp, err
		}
		return answers(oneFinding)(ctx, req)
	}, nil)
	reviewed := m.shop.Head("cart")

	report := m.reviewed("--post")

	assert.True(t, report.Publication.HeadMoved)
	require.Len(t, m.pull.Reviews(), 1)
	assert.Equal(t, reviewed, m.pull.Reviews()[0].Commit)
}

func TestASecretInAFindingReachesNeitherGitHubNorTheOutput(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		secrets []string
		arrange func(*maintainer)
	}{
		"from the environment": {[]string{apiKey, writerToken, "CANARY-0001"}, func(m *maintainer) { m.env["GH_TOKEN"] = "CANARY-0001" }},
		"from gh": {[]string{writerToken}, func(m *maintainer) {
			m.env["GITHUB_TOKEN"], m.ghLogins = "", map[string]string{m.host(): writerToken}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			leak := " " + strings.Join(test.secrets, " ")
			leaky := strings.NewReplacer("first item", "first item"+leak, "nothing.", "nothing."+leak, "range prices {", "range prices { //"+leak)
			m := newMaintainer(t, answers(leaky.Replace(oneFinding)), nil)
			test.arrange(m)
			require.NoError(t, m.pull.Edit("bob", "Cart"+leak, leak))
			trace := t.TempDir()

			out := m.review("--post", "--format", "json", "--trace", trace)

			require.Equal(t, 0, out.code, out.stderr)
			require.Len(t, m.pull.Threads(), 1)
			assert.Contains(t, m.pull.Threads()[0].Comments[0].Body, "REDACTED")
			seen := []string{out.stdout, out.stderr}
			for _, request := range m.github.Requests() {
				seen = append(seen, request.Path, request.Query, request.Body)
			}
			traced, _ := filepath.Glob(filepath.Join(trace, "*.json"))
			require.NotEmpty(t, traced)
			for _, name := range traced {
				content, err := os.ReadFile(name)
				require.NoError(t, err)
				seen = append(seen, string(content))
			}
			// A run that knows no secret shows what the markers hold.
			m.env["GH_TOKEN"], m.env["OPENAI_API_KEY"], m.env["ANTHROPIC_API_KEY"] = "", "CANARY-0002", ""
			require.NoError(t, m.github.AddUser("carol", ghtest.Read))
			m.actAs("token-carol")
			m.repo.Write(configPath, `{"logins": ["alice"]}`)
			recalled := m.reviewed("--config", filepath.Join(m.repo.Dir, configPath))
			require.Len(t, recalled.Findings, 1)
			seen = append(seen, fmt.Sprint(recalled.Findings))

			for _, secret := range test.secrets {
				assert.NotContains(t, strings.Join(seen, "\n"), secret)
			}
		})
	}
}

// BenchmarkFirstReview counts the requests to the fake GitHub, authentication and
// git aside. The model is scripted, and writes are not paced.
func BenchmarkFirstReview(b *testing.B) {
	for _, total := range []int{3, 3000} {
		b.Run(fmt.Sprint("files=", total), func(b *testing.B) {
			requests := 0
			for b.Loop() {
				b.StopTimer()
				m := newMaintainerOn(b, answers(oneFinding), nil, ghtest.Options{})
				m.reuse = true
				m.actAs("")
				m.pushFiles(total)
				b.StartTimer()

				require.Len(b, m.reviewed("--post").Coverage.Reviewed, total)
				require.Len(b, m.pull.Threads(), 1)
				requests = max(requests, len(m.github.Requests().API()))
			}
			b.ReportMetric(float64(requests), "requests/op")
			assert.LessOrEqual(b, requests, maxFirstReviewRequests+lessonRequests)
		})
	}
}
