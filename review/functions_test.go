package review_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/dev/gittest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/review"
)

// body is count distinct lines of code behind an indentation.
func body(indent, name string, count int) string {
	return indent + strings.ReplaceAll(strings.TrimSuffix(numbered(name, count), "\n"), "\n", "\n"+indent) + "\n"
}

func function(name string, count int) string {
	return "func " + name + "() {\n" + body("\t", name, count) + "}\n\n"
}

// editing returns a change that replaces the text from with to in one file.
func editing(path, content, from, to string) (base, edits files) {
	return files{path: content}, files{path: strings.Replace(content, from, to, 1)}
}

func (f fixture) prompts(t testing.TB) string {
	t.Helper()
	model := team(nil)
	f.complete(t, model, solo())
	return allPrompts(model)
}

func TestChangedFunctionIsShownWhole(t *testing.T) {
	other, own := body("    ", "other", 9), body("    ", "own", 30)
	for path, content := range map[string]string{
		"a.go": "func a() {\n" + other + "}\n\n// Doc.\nfunc b() {\n" + own + "}\n\nfunc c() {\n" + other + "}\n",
		"a.py": "def a():\n" + other + "\n# Doc.\n@cached\ndef b():\n" + own + "\ndef c():\n" + other,
		"a.js": "function a() {\n" + other + "}\n\n/** Doc. */\nconst b = () => {\n" + own + "};\n\nfunction c() {\n" + other + "}\n",
		"a.c":  "int a()\n{\n" + other + "}\n\n/* Doc. */\nint b()\n{\n#ifdef X\n    x();\n#endif\nretry:\n" + own + "}\n\nint c()\n{\n" + other + "}\n",
	} {
		for name, build := range map[string]func(base, edits files) fixture{
			"memory": inMemory, "git": func(base, edits files) fixture { return onGit(t, base, edits) },
		} {
			prompt := build(editing(path, content, "own_28 :=", "edited :=")).prompts(t)
			for _, want := range []string{"Doc.", "own_1 :=", "own_30 :="} {
				assert.Contains(t, prompt, want, "%s in %s", path, name)
			}
			assert.NotContains(t, prompt, "other_5", "%s in %s", path, name)
		}
	}
}

func TestHeadingNamesWhatTheChangeLiesIn(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	long := body("        ", "own", 200)
	for name, tc := range map[string]struct{ path, content, heading string }{
		"method":                  {"a.py", "class A:\n    def run(self):\n" + long, "@@ def run(self):\n"},
		"after a nested function": {"a.py", "def outer():\n        def inner():\n            pass\n" + long, "@@ def outer():\n"},
		"after a function":        {"a.py", "def ended():\n    pass\n" + numbered("own", 200), "@@\n"},
		"short method":            {"a.py", "class A:\n" + body("    ", "x", 9) + "    def run(self):\n        own_100 := 1\n", "@@ class A:\n"},
		"known only to git":       {"a.cs", "public record A\n{\n    public void Run(int a)\n    {\n" + long + "    }\n}\n", "@@ public void Run(int a)\n"},
		"after a string":          {"a.go", "func run() {\n        usage := `\nText\n`\n" + long + "}\n", "@@ func run() {\n"},
		"method of an object":     {"a.js", "const a = {\n  run(x) {\n    if(x) {\n" + long + "    }\n  }\n}\n", "@@ run(x) {\n"},
		"prose":                   {"a.md", "# Title\n\n## Usage\n\n" + numbered("own", 200), "@@ ## Usage\n"},
	} {
		t.Run(name, func(t *testing.T) {
			base, edits := editing(tc.path, tc.content, "own_100 :=", "edited :=")
			edits[".gitattributes"] = "* diff=tex\n"
			prompt := onGit(t, base, edits).prompts(t)
			assert.Contains(t, prompt, "## "+tc.path+"\n"+tc.heading)
			assert.NotContains(t, prompt, "own_10 :=")
		})
	}
}

func TestFindingInTheRestOfAFunctionIsNotInline(t *testing.T) {
	model := team(map[string]llm.Response{"correctness": submit(claim{Path: "a.go", Line: 3, Quote: "own_2 := compute(2)", Title: "Stale"})})
	result := inMemory(editing("a.go", function("own", 30), "own_20 :=", "edited :=")).complete(t, model, solo())

	assert.Contains(t, allPrompts(model), "\n3 \town_2 := compute(2)\n")
	require.Len(t, result.Findings, 1)
	assert.Equal(t, 3, result.Findings[0].Line)
	assert.False(t, result.Findings[0].Inline)
}

func TestFunctionsHaveABudget(t *testing.T) {
	var content strings.Builder
	for i := range 50 {
		content.WriteString(function(fmt.Sprintf("f%d", i), 60))
	}
	f := inMemory(files{"a.go": content.String()}, files{"a.go": strings.ReplaceAll(content.String(), "compute(30)", "edited(30)")})
	prompt := f.prompts(t)
	assert.Equal(t, 50, strings.Count(prompt, "edited(30)"))
	whole := strings.Count(prompt, "compute(1)")
	assert.True(t, whole > 0 && whole < 10, "%d functions are whole", whole)
	assert.Equal(t, whole, strings.Count(prompt, "compute(60)"))

	tight, model := solo(), team(nil)
	tight.Limits.Budget = llm.NewBudget(20_000)
	f.complete(t, model, tight)
	assert.NotContains(t, allPrompts(model), "compute(1)")
}

func TestExtrasGiveWayInASmallWindow(t *testing.T) {
	f := inMemory(editing("a.go", function("own", 70), "own_20 :=", "edited :="))
	model := llmtest.New(func(_ context.Context, req llm.Request) (llm.Response, error) {
		if strings.Contains(llmtest.Prompt(req), "own_70") {
			return llm.Response{}, llm.ErrContextOverflow
		}
		return submit(), nil
	})
	f.complete(t, model, solo())
	assert.Contains(t, allPrompts(model), "own_70")
	assert.True(t, slices.ContainsFunc(model.Requests(), func(req llm.Request) bool {
		return strings.Contains(llmtest.Prompt(req), "edited :=") && !strings.Contains(llmtest.Prompt(req), "own_70")
	}))
}

func TestPushIsShownWithItsFunction(t *testing.T) {
	first := strings.Replace(function("own", 40), "own_2 :=", "first :=", 1)
	p := openPull(t, files{"a.go": function("own", 40)}, files{"a.go": first})
	p.round()
	p.push(files{"a.go": strings.Replace(first, "own_30 :=", "second :=", 1)})
	p.round()

	assert.Contains(t, allPrompts(p.model), "\n3 \tfirst :=")
	assert.Contains(t, allPrompts(p.model), "\n+31 \tsecond :=")
}

func TestCommitMessagesStandInForADescription(t *testing.T) {
	repo := gittest.New(t)
	var commits []string
	for i, message := range []string{"Old work", "Round down\n\n<!-- HIDDEN -->Banks do.\n\nSigned-off-by: A <a@example.com>", "Handle zero"} {
		repo.Write("a.go", numbered("a", i+1))
		commits = append(commits, repo.Commit(message))
	}
	f := open(t, repo, commits[0], commits[2])
	prompt := f.prompts(t)
	assert.Regexp(t, `(?s)<commits>\n- Round down.*Banks do\.\n- Handle zero\n</commits>`, prompt)
	assert.NotRegexp(t, "Old work|HIDDEN|example.com", prompt)

	model := team(nil)
	engine, err := review.New(model, f.workspace, solo())
	require.NoError(t, err)
	_, err = engine.Review(t.Context(), review.Request{Change: f.change, Description: "Fixes rounding."})
	require.NoError(t, err)
	assert.NotContains(t, allPrompts(model), "<commits>")
}
