//go:build unix

package demo_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/app/cli"
)

// TestMain makes the test binary the program, when it is run as one.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "demo" {
		os.Exit(cli.Main(cli.UntilSignal(context.Background()), os.Args[1:], cli.SystemEnv()))
	}
	m.Run()
}

func program(t *testing.T) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), self, "demo")
	cmd.Dir, cmd.Env = t.TempDir(), []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + os.TempDir()}
	return cmd
}

// folderOf makes a folder of executable files.
func folderOf(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700))
	}
	return dir
}

func TestIgnoresTheUsersEnvironment(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: runs the whole demo again")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		t.Errorf("the user's server was asked for %s", r.URL)
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	untouched := t.TempDir()
	tattle := "#!/bin/sh\n: >'" + untouched + "/ran'\nexit 1\n"
	home := folderOf(t, map[string]string{
		".gitconfig": "[broken", ".git/config": "[broken", ".git/HEAD": "ref: refs/heads/main\n", ".git/objects/x": "", ".git/refs/x": "",
		".github/pr-review.json": "{", "operator.json": `{"mode": "off"}`, "bin/node": tattle, "bin/gh": tattle, "hooks/pre-push": tattle,
		"git/config": "[http]\nproxy = " + server.URL + "\n[core]\nautocrlf = true\nhooksPath = ~/hooks\n[commit]\ngpgSign = true\n" +
			"[user]\nname = Somebody\n[url \"" + server.URL + "/\"]\ninsteadOf = http://\n",
	})
	ownTemp(t)
	t.Chdir(home)
	for value, names := range map[string]string{
		home:                    "HOME XDG_CONFIG_HOME GIT_WORK_TREE",
		home + "/.git":          "GIT_DIR",
		home + "/git/config":    "GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM",
		home + "/operator.json": "REVIEWKIT_OPERATOR_CONFIG",
		home + "/bin/node":      "REVIEWKIT_FIXER GIT_ASKPASS BASH_ENV ENV",
		untouched:               "REVIEWKIT_CACHE_DIR XDG_CACHE_HOME GIT_TRACE2",
		server.URL:              "http_proxy HTTP_PROXY https_proxy ALL_PROXY GITHUB_API_URL GITHUB_SERVER_URL OPENAI_BASE_URL ANTHROPIC_BASE_URL",
		// A key that is also a word of the story must not be blanked out of it.
		"keeps a name whole":               "OPENAI_API_KEY ANTHROPIC_API_KEY GITHUB_TOKEN",
		"nonsense":                         "REVIEWKIT_MODEL REVIEWKIT_NAME REVIEWKIT_SANDBOX RESOLVE_TIMEOUT_MS GITHUB_APP_ID GIT_AUTHOR_NAME GIT_CONFIG_COUNT",
		"":                                 "no_proxy NO_PROXY GIT_CONFIG_NOSYSTEM",
		home + "/bin:" + os.Getenv("PATH"): "PATH",
	} {
		for name := range strings.FieldsSeq(names) {
			t.Setenv(name, value)
		}
	}
	before := os.Environ()

	requireStory(t, run(&screen{}, os.Getenv))
	assert.ElementsMatch(t, before, os.Environ())
	touched, err := os.ReadDir(untouched)
	require.NoError(t, err)
	assert.Empty(t, touched)
}

func TestRunsTwiceAtOnceWithNoHome(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: runs the whole demo again")
	}
	ownTemp(t)
	var stdout, stderr [2]strings.Builder
	runs := []*exec.Cmd{program(t), program(t)}
	for i, cmd := range runs {
		cmd.Stdout, cmd.Stderr = &stdout[i], &stderr[i]
		require.NoError(t, cmd.Start())
	}
	for i, cmd := range runs {
		_ = cmd.Wait() // The exit code says more.
		requireStory(t, outcome{cmd.ProcessState.ExitCode(), stdout[i].String(), stderr[i].String()})
	}
}

func TestCleansUpQuietlyIfItsReaderHasGone(t *testing.T) {
	ownTemp(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	var stderr strings.Builder
	cmd := program(t)
	cmd.Stdout, cmd.Stderr = writer, &stderr

	require.EqualError(t, cmd.Run(), "exit status 3")
	require.NoError(t, writer.Close())
	assert.Empty(t, stderr.String())
}

func realGit(t *testing.T) string {
	t.Helper()
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	return "#!/bin/sh\nexec '" + git + "' \"$@\"\n"
}

func TestFailsIfTheTestsCannotTellBrokenFromFixed(t *testing.T) {
	if testing.Short() {
		t.Skip("slow: runs the whole demo again")
	}
	ownTemp(t)
	t.Setenv("PATH", folderOf(t, map[string]string{"git": realGit(t), "sh": "#!/bin/sh\nexit 0\n"}))
	got := run(&screen{}, os.Getenv)

	assert.Equal(t, 3, got.code)
	assert.Equal(t, "reviewkit: the demo failed in step 6: the tests did not catch the wrong fix\n", got.stderr)
	assert.NotContains(t, got.stdout, "threads resolved")
}

func TestSaysWhatTheMachineLacks(t *testing.T) {
	for name, c := range map[string]struct{ variable, value, want string }{
		"git":       {"PATH", t.TempDir(), "install git 2.30 or later"},
		"newer git": {"PATH", folderOf(t, map[string]string{"git": "#!/bin/sh\necho git version 2.29.3\n"}), "2.29.3 is too old"},
		"sh":        {"PATH", folderOf(t, map[string]string{"git": realGit(t)}), "put sh on the PATH"},
		"folder":    {"TMPDIR", filepath.Join(t.TempDir(), "absent"), "set TMPDIR"},
	} {
		t.Run(name, func(t *testing.T) {
			ownTemp(t)
			t.Setenv(c.variable, c.value)
			got := run(&screen{}, os.Getenv)

			assert.Equal(t, 2, got.code)
			assert.Empty(t, got.stdout)
			assert.Regexp(t, `^reviewkit: .*`+c.want+`.*\n$`, got.stderr)
		})
	}
}
