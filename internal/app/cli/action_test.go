package cli_test

import (
	"cmp"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

type actionStep struct {
	If, Uses, Run string
	With, Env     map[string]string
}

type action struct {
	Inputs map[string]struct{ Default string }
	Runs   struct{ Steps []actionStep }
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func readAction(t *testing.T) (a action) {
	t.Helper()
	require.NoError(t, yaml.Unmarshal([]byte(readFile(t, "../../../action.yml")), &a))
	return a
}

func TestActionsScriptsAnswerAMention(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the program")
	}
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("needs bash")
	}
	m := newMaintainer(t, answering("It adds prices."), nil)
	m.comment("alice", "@owl what does it do?")
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	summary := m.inWorkflow(m.github.LastDelivery("issue_comment"))
	m.env["GITHUB_ACTION_PATH"], m.env["RUNNER_TEMP"] = root, t.TempDir()
	m.env["GITHUB_OUTPUT"] = filepath.Join(t.TempDir(), "output")
	m.env["GITHUB_TOKEN"], m.env["ANTHROPIC_API_KEY"] = "", ""
	given := map[string]string{"anthropic-api-key": apiKey, "model": "anthropic/flag", "name": "owl", "github-token": ghtest.ActionsToken}

	a, input := readAction(t), regexp.MustCompile(`^\$\{\{ inputs\.([\w-]+) \}\}$`)
	for _, step := range slices.DeleteFunc(a.Runs.Steps, func(s actionStep) bool { return s.Run == "" }) {
		require.NotContains(t, step.Run, "${{", "an expression in a script is run as code")
		cmd := exec.CommandContext(t.Context(), "bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step.Run)
		env := maps.Clone(m.env)
		for name, value := range step.Env {
			if match := input.FindStringSubmatch(value); match != nil {
				require.Contains(t, a.Inputs, match[1])
				value = cmp.Or(given[match[1]], a.Inputs[match[1]].Default)
			}
			env[name] = value
		}
		cmd.Dir, cmd.Env = t.TempDir(), os.Environ()
		for name, value := range env {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
	assert.Equal(t, "build=true\n", readFile(t, m.env["GITHUB_OUTPUT"]), "a clone has no release")
	answer := m.pull.Comments()[1]
	assert.Equal(t, "github-actions[bot]", answer.Author)
	assert.Contains(t, answer.Body, "It adds prices.")
	assert.Contains(t, readFile(t, summary), "It adds prices.")
	assert.Equal(t, "/v1/messages", m.server.Requests()[0].Path)
}

func TestActionInstallsTheModulesGo(t *testing.T) {
	t.Parallel()
	steps := readAction(t).Runs.Steps
	setupGo, forChecks := steps[1], steps[4]
	assert.Contains(t, forChecks.If, "steps.sandbox.outputs.resolve == 'true'", "the first release left Go for resolve's checks")
	assert.Equal(t, setupGo.Uses, forChecks.Uses)
	assert.Equal(t, setupGo.With, forChecks.With)
	assert.Equal(t, "steps.download.outputs.build == 'true'", setupGo.If)
	release := strings.TrimSuffix(setupGo.With["go-version"], "x")
	assert.Regexp(t, `(?m)^go `+regexp.QuoteMeta(release)+`\d`, readFile(t, "../../../go.mod"))
}

func TestEveryActionThatIsUsedIsPinnedToACommit(t *testing.T) {
	t.Parallel()
	for _, path := range []string{"action.yml", ".github/workflows/ci.yml", ".github/workflows/release.yml"} {
		uses := regexp.MustCompile(`uses: .*`).FindAllString(readFile(t, "../../../"+path), -1)
		require.NotEmpty(t, uses)
		for _, line := range uses {
			assert.Regexp(t, `@[0-9a-f]{40} # v`, line, path)
		}
	}
}

func readWorkflow(t *testing.T) string {
	t.Helper()
	return readFile(t, "templates/github.yml")
}

func TestManualShowsTheWorkflowThatInitWrites(t *testing.T) {
	t.Parallel()
	assert.Contains(t, readFile(t, "../../../docs/action.md"), "```yaml\n"+readWorkflow(t)+"```")
}

func TestWorkflowAndAppHearWhatChangesTheGate(t *testing.T) {
	t.Parallel()
	var workflow struct {
		On   map[string]struct{ Types []string }
		Jobs map[string]yaml.Node
	}
	require.NoError(t, yaml.Unmarshal([]byte(readWorkflow(t)), &workflow))
	assert.Subset(t, workflow.On["pull_request"].Types, []string{"synchronize", "edited", "unlabeled"})
	assert.NotContains(t, workflow.On, "pull_request_target", "a public repository needs a policy for it")
	assert.Equal(t, []string{"reviewkit-event"}, slices.Collect(maps.Keys(workflow.Jobs)), "package cilog knows this name, which is not the check's")
	assert.NotContains(t, workflow.On, "pull_request_review_thread", "GitHub refuses a workflow that names it")

	var manifest struct {
		Events []string `json:"default_events"`
	}
	require.NoError(t, json.Unmarshal([]byte(readFile(t, "../../../examples/reviewkit-server/app-manifest.json")), &manifest))
	assert.Subset(t, manifest.Events, []string{"pull_request", "pull_request_review_thread"})
}

func TestWorkflowInTheManualPassesActionlint(t *testing.T) {
	t.Parallel()
	actionlint := cmp.Or(os.Getenv("ACTIONLINT"), "actionlint")
	if _, err := exec.LookPath(actionlint); err != nil && actionlint == "actionlint" {
		t.Skip("needs actionlint on the PATH, or its path in ACTIONLINT")
	}
	manual := readWorkflow(t)
	assert.NotContains(t, manual, "actions/checkout")

	// As a local action, it has its metadata and the workflow's inputs checked too.
	m := newUser(t, nil)
	m.repo.Write("copy/action.yml", readFile(t, "../../../action.yml"))
	lint := func(workflow string) (string, error) {
		m.repo.Write(".github/workflows/reviewkit.yml", workflow)
		cmd := exec.CommandContext(t.Context(), actionlint, "-ignore", `unexpected key "queue"`)
		cmd.Dir = m.repo.Dir
		output, err := cmd.CombinedOutput()
		return string(output), err
	}
	local := strings.Replace(manual, "YOUR-ACCOUNT/reviewkit@COMMIT", "./copy", 1)
	for _, workflow := range []string{manual, local, strings.Replace(manual, "  pull_request:", "  pull_request_target:", 1)} {
		output, err := lint(workflow)
		require.NoError(t, err, output)
	}
	for _, own := range []string{"ci.yml", "release.yml"} {
		output, err := lint(readFile(t, "../../../.github/workflows/"+own))
		require.NoError(t, err, output)
	}
	output, _ := lint(strings.Replace(local, "anthropic-api-key:", "api-key:", 1))
	assert.Contains(t, output, `input "api-key" is not defined`)
}
