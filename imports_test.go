package reviewkit_test

import (
	"fmt"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A group is a list of package patterns. This module's packages start with
// "."; "x/..." matches x and all below it; "std" is the standard library.
type group []string

func (g group) has(pkg string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool {
		if pattern == "std" {
			first, _, _ := strings.Cut(pkg, "/")
			return !strings.Contains(first, ".")
		}
		base, tree := strings.CutSuffix(pattern, "/...")
		return pkg == base || tree && strings.HasPrefix(pkg, base+"/")
	})
}

var (
	everything = group{"./..."}
	engines    = group{"./review/...", "./resolution/...", "./mention"}
	adapters   = group{"./llm/langchain/...", "./llm/internal/...", "./ghclient/...", "./workspace/...", "./bot/notify/...", "./hosts/..."}
	taskQueue  = group{"./bot/tasks/..."}
	fakes      = group{"./kittest/...", "./llm/llmtest/..."}
	programs   = group{"./internal/app/cli/...", "./internal/app/server", "./internal/dev/costbench", "./examples/..."}
	assemblers = slices.Concat(programs, group{"./bot/ghbot/...", "./bot/assembly", "./internal/app/setup", "./internal/app/hosts"})

	// The three parts of internal are app, dev and the rest. The released records keep their path.
	app = group{"./internal/app/..."}
	dev = group{"./internal/dev/...", "./internal/compat"}

	exporters = group{"go.opentelemetry.io/otel/sdk/...", "go.opentelemetry.io/otel/exporters/..."}

	gitHub    = group{"github.com/google/go-github/...", "github.com/shurcooL/githubv4", "github.com/bradleyfalzon/ghinstallation/..."}
	modelSDKs = group{"github.com/tmc/langchaingo/...", "github.com/openai/...", "github.com/aws/...", "golang.org/x/oauth2/google"}
	river     = group{"github.com/riverqueue/..."}
	databases = group{"modernc.org/sqlite/...", "github.com/jackc/pgx/..."}
	flags     = group{"flag", "github.com/spf13/cobra", "github.com/spf13/pflag"}
)

// A rule binds the packages in from, bar those in except.
type rule struct {
	name         string
	from, except group
	// only, if set, is all that they may import.
	only group
	// never is what they may not import.
	never group
	// neverLinks is what they may not reach through any chain of imports.
	neverLinks group
}

var rules = []rule{
	{name: "the root imports the standard library alone", from: group{"."}, only: group{"std"}},
	{name: "llm adds only the root", from: group{"./llm"}, only: group{"std", "."}},
	{
		name: "an engine depends on interfaces alone",
		from: engines,
		neverLinks: slices.Concat(adapters, fakes, programs, gitHub, modelSDKs, river, databases,
			group{"./config/...", "./bot/...", "./mention/mcpserver/...", "os/exec"}),
	},
	{name: "only fixloop builds on other engines", from: engines, except: group{"./resolution/fixloop"}, neverLinks: engines},
	{name: "fixloop builds on review and resolution alone", from: group{"./resolution/fixloop"}, neverLinks: group{"./mention"}},
	{name: "an adapter knows no engine", from: slices.Concat(adapters, group{"./mention/mcpserver/..."}), neverLinks: engines},
	{name: "the task queue imports no engine", from: taskQueue, never: engines},
	{name: "a fake knows no engine and no adapter", from: fakes, neverLinks: slices.Concat(engines, adapters, taskQueue)},
	{
		name:   "only ghbot and the programs pick adapters",
		from:   everything,
		except: slices.Concat(assemblers, adapters),
		never:  adapters,
	},
	{name: "only ghbot and the programs pick the task queue", from: everything, except: slices.Concat(assemblers, taskQueue), never: taskQueue},
	{name: "only the programs read flags", from: everything, except: programs, never: flags},
	{
		name:  "an example to copy uses the public API alone",
		from:  group{"./examples/minimal", "./examples/custombot", "./examples/platform", "./examples/filestore", "./examples/ownmodel"},
		never: group{"./internal/..."},
	},
	{name: "no engine, adapter or fake reaches internal/app", from: slices.Concat(engines, adapters, fakes), neverLinks: app},
	{
		name: "what the engines share knows no engine, bot or program",
		from: group{"./internal/..."}, except: slices.Concat(app, dev),
		neverLinks: slices.Concat(app, engines, adapters, group{"./bot/...", "./config/..."}),
	},
	{name: "only tests and benchmarks import internal/dev", from: everything, except: dev, never: dev},
	{name: "no engine or bot links a trace exporter", from: slices.Concat(engines, group{"./bot", "./bot/assembly", "./bot/ghbot"}), neverLinks: exporters},
	{name: "the assembly knows no code host", from: group{"./bot/assembly", "./hosts/hostkit"}, neverLinks: slices.Concat(gitHub, group{"./ghclient/..."})},
	{name: "no library depends on a program", from: everything, except: programs, never: programs},
	{
		name:       "bot and config know no code host and no provider",
		from:       group{"./bot", "./config/..."},
		neverLinks: slices.Concat(adapters, gitHub, modelSDKs, river, databases),
	},
	{name: "httpapi knows neither GitHub nor River", from: group{"./bot/httpapi/..."}, neverLinks: slices.Concat(gitHub, river, group{"./ghclient/..."})},
}

// A graph maps each package to those that it imports.
type graph map[string][]string

func (r rule) violations(g graph) []string {
	var found []string
	for _, pkg := range slices.Sorted(maps.Keys(g)) {
		if !r.from.has(pkg) || r.except.has(pkg) {
			continue
		}
		for _, imported := range g[pkg] {
			if r.never.has(imported) || r.only != nil && !r.only.has(imported) {
				found = append(found, pkg+" -> "+imported)
			}
		}
		if chain := g.chain(pkg, r.neverLinks, map[string]bool{}); chain != "" {
			found = append(found, chain)
		}
	}
	return found
}

// chain returns a chain of imports from pkg to one of targets, or "".
func (g graph) chain(pkg string, targets group, seen map[string]bool) string {
	seen[pkg] = true
	for _, imported := range g[pkg] {
		if seen[imported] {
			continue
		}
		if targets.has(imported) {
			return pkg + " -> " + imported
		}
		if rest := g.chain(imported, targets, seen); rest != "" {
			return pkg + " -> " + rest
		}
	}
	return ""
}

// loadGraph reads the imports of the non-test code. It parses this module's
// files itself, so that those for every platform count and so that a change to
// any of them expires a cached pass.
func loadGraph(t *testing.T) graph {
	t.Helper()
	goMod, err := os.ReadFile("go.mod")
	require.NoError(t, err)
	var module string
	_, err = fmt.Sscanf(string(goMod), "module %s", &module)
	require.NoError(t, err)

	g := graph{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case entry.IsDir() || path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		pkg := strings.TrimSuffix("./"+path.Dir(name), "/.")
		for _, spec := range file.Imports {
			imported, err := strconv.Unquote(spec.Path.Value)
			if err != nil {
				return err
			}
			g[pkg] = append(g[pkg], strings.Replace(imported, module, ".", 1))
		}
		return nil
	}))

	list := exec.CommandContext(t.Context(), "go", "list", "-deps", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")
	list.Stderr = t.Output()
	out, err := list.Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(out)) {
		if fields := strings.Fields(line); !strings.HasPrefix(fields[0], module) {
			g[fields[0]] = fields[1:]
		}
	}
	return g
}

func TestImportsPointOneWay(t *testing.T) {
	g := loadGraph(t)
	require.Contains(t, g["./llm"], ".", "this module's imports were not read")
	require.Contains(t, g["context"], "time", "the dependencies' imports were not read")
	for _, r := range rules {
		assert.Empty(t, r.violations(g), r.name)
	}
}

func TestEveryImportRuleCanFail(t *testing.T) {
	broken := graph{
		".":                    {"github.com/yuin/goldmark"},
		"./llm":                {"./internal/text"},
		"./review":             {"./internal/agent"},
		"./internal/agent":     {"example.com/library", "flag"},
		"example.com/library":  {"os/exec"},
		"./resolution":         {"./review", "./internal/ledger", "go.opentelemetry.io/otel/sdk/trace"},
		"./internal/ledger":    {"./internal/app/version", "./internal/dev/gittest"},
		"./bot/assembly":       {"./ghclient"},
		"./resolution/fixloop": {"./mention"},
		"./workspace/sandbox":  {"./config"},
		"./config":             {"./review", "./llm/langchain"},
		"./kittest":            {"./workspace"},
		"./bot/tasks":          {"./review", "github.com/riverqueue/river"},
		"./bot/httpapi":        {"./bot/tasks"},
		"./bot/ghbot":          {"./internal/app/cli/render"},
		"./examples/platform":  {"./internal/text"},
	}
	var all []string
	for _, r := range rules {
		assert.NotEmpty(t, r.violations(broken), r.name)
		all = append(all, r.violations(broken)...)
	}
	assert.Contains(t, all, "./review -> ./internal/agent -> example.com/library -> os/exec")
}

func TestImportRulesAllowTheWholeLayout(t *testing.T) {
	layout := graph{
		"./review":             {".", "./llm", "./internal/agent", "golang.org/x/sync/errgroup"},
		"./resolution/fixloop": {"./review", "./resolution"},
		"./mention/mcpserver":  {"./llm", "os/exec"},
		"./config":             {"./review", "./mention"},
		"./ghclient":           {".", "github.com/google/go-github/v66/github"},
		"./bot":                {"./config", "./resolution/fixloop"},
		"./bot/tasks":          {"./bot", "github.com/riverqueue/river"},
		"./bot/httpapi":        {"./bot"},
		"./bot/ghbot":          {"./bot/tasks", "./ghclient", "./workspace"},
		"./examples/reviewkit": {"./internal/app/cli", "./bot/ghbot", "flag"},
	}
	for _, r := range rules {
		assert.Empty(t, r.violations(layout), r.name)
	}
}

func TestTopLevelFoldersAreTheAgreedOnes(t *testing.T) {
	agreed := []string{
		"bot", "config", "docs", "examples", "ghclient", "hosts", "internal",
		"kittest", "llm", "mention", "resolution", "review", "workspace",
	}
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	for _, entry := range entries {
		// .ci/release leaves its archives in dist, which git ignores.
		if entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "dist" {
			assert.Contains(t, agreed, entry.Name())
		}
	}
}
