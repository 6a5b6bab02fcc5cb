package compat_test

import (
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
)

// todaysSettings holds a config and an operator's file with every key.
const todaysSettings = "testdata/settings"

func TestEveryKeyThatWasPrintedIsStillPrinted(t *testing.T) {
	if testing.Short() {
		t.Skip("runs every kind of job through the CLI and the server")
	}
	t.Parallel()
	today := play(t).outputs
	eachRelease(t, func(t *testing.T, r release) { r.assertStillPrinted(t, today) })
}

func (r release) assertStillPrinted(t *testing.T, today map[string][]byte) {
	t.Helper()
	for _, name := range r.names(t, "output") {
		require.Contains(t, today, name)
		assert.Empty(t, missing(shape(t, r.read(t, "output/"+name+".json")), shape(t, today[name])), name)
	}
}

func TestOldOutputDecodesWhole(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		output := func(name string) []byte { return r.read(t, "output/"+name+".json") }
		decodeWhole[render.Review](t, output("cli-review"))
		decodeWhole[render.Check](t, output("cli-check"))
		decodeWhole[render.Resolve](t, output("cli-resolve"))
		decodeWhole[render.Event](t, output("cli-event"))
		decodeWhole[bot.TaskPage](t, output("api-list"))
		decodeWhole[bot.Result](t, decodeWhole[bot.Task](t, output("api-task")).Result)
	})
}

func TestEveryCommandFlagRouteAndKeyIsStillThere(t *testing.T) {
	today := surface(t)
	eachRelease(t, func(t *testing.T, r release) {
		assert.Empty(t, missing(strings.Split(strings.TrimSpace(string(r.read(t, "surface.txt"))), "\n"), today))
	})
}

func TestOldSettingsKeepTheirValues(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		// A rule names its file from the root of the repository.
		repo := gittest.New(t)
		repo.Write("prompt.md", "From a file.\n")
		repo.Commit("Add a rule")
		shown := runCLI(t, "config", "show", "--repo", repo.Dir, "--config", r.path("settings/config.json"))
		// A prompt file is shown as its text.
		written := strings.NewReplacer(`"promptFile": "prompt.md"`, `"prompt": "From a file."`).Replace(string(r.read(t, "settings/config.json")))
		assert.Empty(t, missing(values(t, []byte(written)), values(t, shown)))

		operator, err := config.LoadOperator(r.path("settings/operator.json"))
		require.NoError(t, err)
		assert.Empty(t, missing(values(t, r.read(t, "settings/operator.json")), values(t, encode(t, operator))))
	})
}

func TestTheSettingsToRecordHaveEveryKey(t *testing.T) {
	for file, root := range map[string]reflect.Type{"config.json": reflect.TypeFor[config.Config](), "operator.json": reflect.TypeFor[config.Operator]()} {
		var has []string
		walk(parse(t, release(todaysSettings).read(t, file)), "", false, func(path string, _ any) { has = append(has, path) })
		for _, line := range keysOf(root, "") {
			path, _, _ := strings.Cut(line, " ")
			// The operator's defaults are a config.
			if file == "config.json" || !strings.HasPrefix(path, ".defaults.") {
				assert.True(t, slices.Contains(has, path), "add %s to %s", path, filepath.Join(todaysSettings, file))
			}
		}
	}
}
