package cli_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/reviewkit/reviewkit/internal/dev/gittest"
)

const (
	gitHubWorkflow = ".github/workflows/reviewkit.yml"
	gitLabJob      = ".gitlab/ci/reviewkit.yml"
)

// newcomer has a key, and a repository with no commit that holds empty files.
func newcomer(t *testing.T, remote string, files ...string) *user {
	t.Helper()
	u := &user{tb: t, repo: gittest.New(t), env: map[string]string{"ANTHROPIC_API_KEY": apiKey}}
	if remote != "" {
		u.repo.Git("remote", "add", "origin", remote)
	}
	for _, file := range files {
		u.repo.Write(file, "")
	}
	return u
}

func (u *user) written(t *testing.T, name string) string {
	t.Helper()
	return strings.ReplaceAll(readFile(t, filepath.Join(u.repo.Dir, name)), "\r\n", "\n")
}

func (u *user) mustInit(t *testing.T, flags string) string {
	t.Helper()
	out := u.inRepo("init --yes " + flags)
	require.Zero(t, out.code, out.stderr)
	return out.stdout
}

func (u *user) newFiles() []string { return strings.Fields(u.repo.Git("ls-files", "--others")) }

func TestInitShowsWhatItFindsAndWritesOnce(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	u := newcomer(t, "https://me:PASSWORD@github.com/acme/shop", "AGENTS.md", "sub/x.go")
	u.repo.Write("go.mod", "module shop\n")
	u.repo.Commit("Start")

	out := u.run(t.Context(), "init", "--yes", "--repo", filepath.Join(u.repo.Dir, "sub"))

	require.Zero(t, out.code, out.stderr)
	assert.Regexp(t, `(?s)GitHub, since origin is on github.com.*anthropic/.*ANTHROPIC_API_KEY is set.*AGENTS.md.*go test.*placeholders`, out.stdout)
	assert.Equal(t, []string{configPath, gitHubWorkflow}, u.newFiles())
	assert.Equal(t, strings.ReplaceAll(readFile(t, "templates/github.yml"), "\r\n", "\n"), u.written(t, gitHubWorkflow))
	assert.NotRegexp(t, apiKey+"|PASSWORD", out.stdout+u.written(t, configPath))
	assert.Contains(t, u.inRepo("config check").stdout, "the one in defaults.model")

	assert.Contains(t, u.mustInit(t, "--action acme/kit@v2"), "Nothing was changed")
	assert.NotContains(t, u.written(t, gitHubWorkflow), "acme")
	assert.Contains(t, u.inRepo("init --model openai/x").requireOneLine(t, 2), "init changes no file")
}

func TestInitAsksBeforeItWrites(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	u := newcomer(t, "git@git.example.com:acme/shop")
	assert.Contains(t, u.inRepo("init").requireOneLine(t, 2), "git.example.com, which is not a known host: add --host")
	assert.Contains(t, u.inRepo("init --host gitea").requireLastWord(t, 2), "add --yes")
	u.terminal = strings.NewReader("gitlab\n\n")
	assert.Contains(t, u.inRepo("init").stderr, "Nothing was written")
	assert.Empty(t, u.newFiles())

	u.terminal = strings.NewReader("Forgejo\ny\n")
	assert.Contains(t, u.inRepo("init").stdout, "never been tried on a runner")
	assert.Equal(t, []string{".gitea/pr-review.json", ".gitea/workflows/reviewkit.yml"}, u.newFiles())
	assert.Contains(t, u.mustInit(t, "--host gitea"), "give that account Read access", "the job fetches reviewkit with the bot's token")
	assert.Contains(t, u.written(t, ".gitea/workflows/reviewkit.yml"), "\n  reviewkit-event:\n", "package cilog knows this name")
	assert.Contains(t, u.written(t, ".gitea/workflows/reviewkit.yml"), "pull_request_review_comment:", "Gitea's trigger for a review with no verdict")
}

func TestInitSaysWhyItChoseAHost(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	for _, c := range []struct{ remote, files, want string }{
		{"git@gitlab.com:a/b/c.git", ".gitea/x", "GitLab, since origin is on gitlab.com"},
		{"ssh://git@codeberg.org/a/b", "", "Gitea, since origin is on codeberg.org"},
		{"https://code.example.com:3000/a/b", "", "Gitea, since origin is on code.example.com"},
		{"github-work:a/b", "", "GitHub, guessed from the name github-work"},
		{"https://example.com/a/b", ".gitlab-ci.yml .github/x", "GitLab, guessed from .gitlab-ci.yml"},
		{"https://example.com/a/b", ".github/x", "add --host"},
		{"/srv/gitlab/b.git", ".github/x", "GitHub, guessed from .github"},
		{"", ".gitlab/x .forgejo/x", "add --host"},
	} {
		u := newcomer(t, c.remote, strings.Fields(c.files)...)
		u.env["GITEA_SERVER_URL"] = "https://code.example.com:3000"
		out := u.inRepo("init")
		assert.Contains(t, out.stdout+out.stderr, c.want, c)
	}
}

func TestInitLeavesTheUsersCIWorking(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	u := newcomer(t, "git@codeberg.org:a/b", ".github/workflows/test.yml")
	u.repo.Write(configPath, `{"verifier": {"model": "gemini/x"}}`)
	u.repo.Commit("Start")
	u.mustInit(t, "--model openai/y --action tools/kit@v2")
	assert.Equal(t, []string{gitHubWorkflow}, u.newFiles(), "a new folder would hide the old config and workflows")
	assert.Regexp(t, `(?s)"\$GITHUB_SERVER_URL/tools/kit.git" v2\n.*GEMINI_API_KEY.*OPENAI_API_KEY.*REVIEWKIT_MODEL: "openai/y"`, u.written(t, gitHubWorkflow))

	u.repo.Git("add", ".")
	u.repo.Git("mv", gitHubWorkflow, ".github/workflows/bot.yml")
	u.repo.Write(".gitlab-ci.yml", "stages: [.pre, build]\n")
	u.repo.Commit("Rename")
	assert.Regexp(t, `bot.yml +runs reviewkit already`, u.mustInit(t, ""))

	assert.Contains(t, u.mustInit(t, "--host gitlab --action https://example.com/a/kit.git@v2"), "- local: "+gitLabJob)
	assert.Equal(t, "?? .gitlab/", strings.TrimSpace(u.repo.Git("status", "--short")))
	var jobs map[string]struct {
		Stage  string
		Script []string
	}
	require.NoError(t, yaml.Unmarshal([]byte(u.written(t, gitLabJob)), &jobs))
	assert.Equal(t, "build", jobs["reviewkit-event"].Stage)
	assert.Contains(t, jobs["reviewkit-event"].Script, `git -C /tmp/reviewkit fetch --depth 1 "https://example.com/a/kit.git" v2`)

	u.repo.Git("sparse-checkout", "set", "nothing")
	assert.Contains(t, u.mustInit(t, ""), "Nothing was changed")
}

func TestInitWritesThroughNoLink(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	for link, code := range map[string]int{".github": 2, ".github/workflows": 2, configPath: 2, gitHubWorkflow: 0} {
		u := newcomer(t, "git@github.com:a/b", "real/file")
		target, at := filepath.Join(u.repo.Dir, "real"), filepath.Join(u.repo.Dir, link)
		if filepath.Ext(link) != ".github" && filepath.Ext(link) != "" {
			target = filepath.Join(target, "absent")
		}
		require.NoError(t, os.MkdirAll(filepath.Dir(at), 0o750))
		if err := os.Symlink(target, at); err != nil {
			t.Skip(err)
		}
		assert.Equal(t, code, u.inRepo("init --yes").code, link)
		assert.Equal(t, "real/file", strings.TrimSpace(u.repo.Git("ls-files", "--others", "real")), link)
		assert.Len(t, u.newFiles(), map[int]int{0: 3, 2: 2}[code], link)
	}
}

func TestInitRefusesWhatAJobCouldNotUse(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	u := newcomer(t, "git@github.com:a/b")
	u.env = map[string]string{"AZURE_OPENAI_API_KEY": apiKey}
	for flags, want := range map[string]string{
		"":                                       "--model azure/NAME",
		"--host bitbucket":                       "use github, gitlab or gitea",
		"--action a/b":                           "OWNER/REPO@REF",
		"--action a/b@$(id)":                     "OWNER/REPO@REF",
		"--action a/b@2575a5e":                   "give all of it",
		"--action https://example.com/a/b@v1":    "on GitHub",
		"--action https://me:PASSWORD@x/a/b@tag": "no user or password",
	} {
		line := u.inRepo("init --yes "+flags).requireOneLine(t, 2)
		assert.Contains(t, line, want)
		assert.NotContains(t, line, "PASSWORD")
	}
	assert.Contains(t, u.run(t.Context(), "init", "--repo", gittest.New(t, "--bare").Dir).requireOneLine(t, 2), "run init in a clone")
	assert.Empty(t, u.newFiles())
}

func TestInitWiresEveryProvider(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	u := newcomer(t, "")
	_, providers, _ := strings.Cut(strings.TrimSpace(u.inRepo("init --model x").stderr), "one of ")
	require.Contains(t, providers, "vertex")
	var workflows []string
	for provider := range strings.SplitSeq(providers, ", ") {
		for _, host := range []string{"github", "gitea"} {
			u.mustInit(t, "--action acme/kit@v2 --host "+host+" --model "+provider+"/x")
			workflow := u.written(t, "."+host+"/workflows/reviewkit.yml")
			workflows = append(workflows, filepath.Join(t.TempDir(), "workflow.yml"))
			require.NoError(t, os.WriteFile(workflows[len(workflows)-1], []byte(workflow), 0o600))

			// With what the workflow passes, and no more, the model must be ready.
			job := &user{tb: t, repo: u.repo, env: map[string]string{}}
			for _, rest := range strings.Split(workflow, "secrets.")[1:] {
				job.env[strings.Fields(rest)[0]] = "value"
			}
			if _, ok := job.env["AZURE_OPENAI_ENDPOINT"]; ok {
				job.env["AZURE_OPENAI_ENDPOINT"] = "https://example.com"
			}
			checked := job.inRepo("config check").stdout
			assert.Contains(t, checked, provider+"/x")
			assert.NotContains(t, checked, "Not ready")
			require.NoError(t, os.RemoveAll(filepath.Join(u.repo.Dir, "."+host)))
		}
	}

	actionlint := cmp.Or(os.Getenv("ACTIONLINT"), "actionlint")
	if _, err := exec.LookPath(actionlint); err != nil && actionlint == "actionlint" {
		t.Skip("needs actionlint on the PATH, or its path in ACTIONLINT")
	}
	output, err := exec.CommandContext(t.Context(), actionlint, append([]string{"-ignore", `unexpected key "queue"`}, workflows...)...).CombinedOutput()
	require.NoError(t, err, string(output))
}

func TestTheManualShowsTheGitLabJobThatInitWrites(t *testing.T) {
	t.Parallel()
	assert.Contains(t, readFile(t, "../../../docs/gitlab.md"), readFile(t, "templates/gitlab.yml")+"```")
}
