package eval_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/eval"
	"github.com/reviewkit/reviewkit/internal/gittest"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/resolution"
)

const dataVariable = "REVIEWKIT_TEST_RESOLUTION_DATA"

// TestScriptedModelsOnADataSet tests the built program, not a model: that it
// refuses invented evidence, and that its prompts hold evidence that it accepts.
func TestScriptedModelsOnADataSet(t *testing.T) {
	path := os.Getenv(dataVariable)
	if path == "" {
		t.Skip("set " + dataVariable + " to the absolute path of a file of cases")
	}
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	cases, err := eval.ReadCases(strings.NewReader(string(data)))
	require.NoError(t, err)
	binary := filepath.Join(t.TempDir(), "reviewkit.exe")
	output, err := exec.CommandContext(t.Context(), "go", "build", "-buildvcs=false", "-o", binary, "../../examples/reviewkit").CombinedOutput()
	require.NoError(t, err, "%s", output)

	run := func(t *testing.T, script llmtest.Script) (report eval.Report) {
		t.Helper()
		server := llmtest.NewServer(llmtest.New(script), llmtest.ServerOptions{})
		defer server.Close()
		var stderr strings.Builder
		cmd := exec.CommandContext(t.Context(), binary, "eval", "resolution", "--data", path, "--model", "openai/scripted", "--format", "json")
		cmd.Dir, cmd.Stderr = t.TempDir(), &stderr
		cmd.Env = append(gittest.Env(), "OPENAI_API_KEY=unused-key", "OPENAI_BASE_URL="+server.URL+"/v1")
		output, err := cmd.Output()
		require.NoError(t, err, stderr.String())
		require.NoError(t, json.Unmarshal(output, &report))
		require.Len(t, report.Results, len(cases))
		require.Positive(t, report.Usage.Calls)
		t.Logf("classes %+v, right %+v, usage %+v", report.Classes, report.Right, report.Usage)
		return report
	}

	t.Run("invented evidence closes nothing", func(t *testing.T) {
		for _, result := range run(t, inventsEvidence).Results {
			assert.Equal(t, resolution.NotFixed, result.Status, result.ID)
		}
	})

	t.Run("a quoted change can close every fix", func(t *testing.T) {
		var changed, closed int
		for i, result := range run(t, quotesAChange).Results {
			if q := cases[i].Question; result.Outcome == eval.Done && squeeze(q.Before) != squeeze(q.After) {
				if changed++; assert.Equal(t, resolution.Fixed, result.Status, "%s: %s", result.ID, result.Explanation) {
					closed++
				}
			}
		}
		require.Positive(t, changed)
		t.Logf("closed %d of the %d done cases whose file changed in more than white space", closed, changed)
	})
}
