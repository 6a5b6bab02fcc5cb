package review_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

func (f fixture) place(t *testing.T, c claim) reviewkit.Finding {
	t.Helper()
	c.Title, c.Body = "Fault", "It fails."
	result := f.complete(t, team(map[string]llm.Response{"correctness": submit(c)}), solo())
	require.Len(t, result.Findings, 1)
	return result.Findings[0]
}

func where(f reviewkit.Finding) string {
	return fmt.Sprintf("%s %s %d-%d inline=%t", f.Path, f.Side, f.StartLine, f.Line, f.Inline)
}

func TestFindingsArePlacedByTheirQuote(t *testing.T) {
	f := onGit(t, files{
		"src/a.go":  numbered("a", 19) + "\tf.Close()\n" + numbered("b", 20) + "\tmu.Lock()\n" + numbered("c", 20),
		"old.go":    numbered("o", 20),
		"gone.go":   "package gone\nfunc Auth() {}\n",
		"other.go":  "package other\nvar limit = 3\n",
		"dos.txt":   "one\r\ntwo\nthree\r\n",
		"latin1.go": "// caf\xe9\n",
	}, files{
		"src/a.go": numbered("a", 19) + "\tx := open()\n\tif x == nil {\n\t\treturn }\n\tf.Close()\n" + numbered("b", 20) + numbered("c", 20),
		"old.go":   deleted, "new.go": numbered("o", 20) + "renamed()\n",
		"gone.go":   deleted,
		"dos.txt":   "one\r\ntwo\nthree\r\nfour\r\n",
		"latin1.go": "// caf\xe9\nname := \"th\xe9\"\n",
		"größe.go":  "size()\n", "x\ty.go": "tab()\n", `say"hi.go`: "hi()\n", "plan b/my notes.go": "notes()\n",
	})
	for name, tc := range map[string]struct {
		claim claim
		want  string
	}{
		"hint from the old side": {claim{Path: "src/a.go", Line: 20, Quote: "f.Close()"}, "src/a.go RIGHT 23-23 inline=true"},
		"other indentation":      {claim{Path: "src/a.go", Quote: "  x := open()\n  if x==nil {"}, "src/a.go RIGHT 20-21 inline=true"},
		"part of a line":         {claim{Path: "src/a.go", Line: 900, Quote: "x == nil"}, "src/a.go RIGHT 21-21 inline=true"},
		"marks and numbers":      {claim{Path: "src/a.go", Quote: "+22 \t\treturn }\n23 \tf.Close()"}, "src/a.go RIGHT 22-23 inline=true"},
		"unified marks":          {claim{Path: "src/a.go", Quote: "+\tx := open()"}, "src/a.go RIGHT 20-20 inline=true"},
		"fenced":                 {claim{Path: "src/a.go", Quote: "```go\nx := open()\n```"}, "src/a.go RIGHT 20-20 inline=true"},
		"abridged":               {claim{Path: "src/a.go", Quote: "x := open()\n...\nf.Close()"}, "src/a.go RIGHT 20-20 inline=true"},
		"deleted line":           {claim{Path: "src/a.go", Line: 1, Quote: "mu.Lock()"}, "src/a.go LEFT 41-41 inline=true"},
		"outside the hunks":      {claim{Path: "src/a.go", Line: 21, Quote: "a_2 := compute(2)"}, "src/a.go RIGHT 2-2 inline=false"},
		"leaving its hunk":       {claim{Path: "src/a.go", Quote: "b_3 := compute(3)\nb_4 := compute(4)"}, "src/a.go RIGHT 26-27 inline=false"},
		"hint among several":     {claim{Path: "src/a.go", Line: 7, Quote: "compute(7)"}, "src/a.go RIGHT 7-7 inline=false"},
		"prefixed path":          {claim{Path: "b/src/a.go", Quote: "f.Close()"}, "src/a.go RIGHT 23-23 inline=true"},
		"bare file name":         {claim{Path: "./a.go", Quote: "f.Close()"}, "src/a.go RIGHT 23-23 inline=true"},
		"old name":               {claim{Path: "old.go", Quote: "renamed()"}, "new.go RIGHT 21-21 inline=true"},
		"deleted file":           {claim{Path: "gone.go", Quote: "func Auth() {}"}, "gone.go LEFT 2-2 inline=true"},
		"untouched file":         {claim{Path: "other.go", Quote: "var limit = 3"}, "other.go RIGHT 2-2 inline=false"},
		"CRLF":                   {claim{Path: "dos.txt", Quote: "three\nfour"}, "dos.txt RIGHT 3-4 inline=true"},
		"Latin-1":                {claim{Path: "latin1.go", Quote: `name := "th<0xE9>"`}, "latin1.go RIGHT 2-2 inline=true"},
		"non-ASCII name":         {claim{Path: "größe.go", Quote: "size()"}, "größe.go RIGHT 1-1 inline=true"},
		"name as shown":          {claim{Path: `"x\ty.go"`, Quote: "tab()"}, "x\ty.go RIGHT 1-1 inline=true"},
		"quote in name":          {claim{Path: `say"hi.go`, Quote: "hi()"}, `say"hi.go RIGHT 1-1 inline=true`},
		"spaces in name":         {claim{Path: "plan b/my notes.go", Quote: "notes()"}, "plan b/my notes.go RIGHT 1-1 inline=true"},
		"invented":               {claim{Path: "src/a.go", Line: 20, Quote: "launch()"}, "src/a.go RIGHT 0-0 inline=false"},
		"no quote":               {claim{Path: "src/a.go", Line: 20}, "src/a.go RIGHT 0-0 inline=false"},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, tc.want, where(f.place(t, tc.claim))) })
	}
}

func TestEveryChangedLineIsFoundWhateverTheHint(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 30 {
		var before, after []string
		var claims []claim
		want := map[string]string{}
		for i := range 120 {
			line := fmt.Sprintf("%sv%d := f(%d);", strings.Repeat("\t", random.IntN(3)), i, i)
			op := random.IntN(12)
			if op != 0 {
				before = append(before, line)
			}
			if op != 1 {
				after = append(after, line)
			}
			switch op {
			case 0:
				want[line] = fmt.Sprintf("a.go RIGHT %d-%[1]d inline=true", len(after))
			case 1:
				want[line] = fmt.Sprintf("a.go LEFT %d-%[1]d inline=true", len(before))
			}
			if op <= 1 {
				claims = append(claims, claim{Path: "a.go", Line: random.IntN(200), Quote: strings.TrimSpace(line), Title: line})
			}
		}
		f := inMemory(files{"a.go": strings.Join(before, "\n") + "\n"}, files{"a.go": strings.Join(after, "\n") + "\n"})
		got := map[string]string{}
		for _, finding := range f.complete(t, llmtest.New(llmtest.Sequence(submit(claims...))), solo()).Findings {
			got[finding.Code] = where(finding)
		}
		require.Equal(t, want, got)
	}
}

func TestMisquotedFindingGoesBackOnceAndIsNeverDropped(t *testing.T) {
	placed := claim{Path: "a.go", Quote: "func Div(", Title: "Bad name", Severity: "suggestion"}
	misquoted := divisionByZero()
	misquoted.Quote = "return x / y"
	for name, tc := range map[string]struct {
		second llm.Response
		line   int
	}{
		"corrected":           {submit(divisionByZero()), 4},
		"corrected with rest": {submit(divisionByZero(), placed), 4},
		"repeated":            {submit(misquoted), 0},
		"left out":            {submit(), 0},
	} {
		t.Run(name, func(t *testing.T) {
			model := llmtest.New(llmtest.Sequence(submit(misquoted, placed), tc.second, judge(`{"id":1,"keep":true},{"id":2,"keep":true}`)))
			opts := solo()
			opts.Verifier.Disabled = false
			result := smallChange().complete(t, model, opts)

			require.Equal(t, []string{misquoted.Title, placed.Title}, titles(result))
			assert.Equal(t, tc.line, result.Findings[0].Line)
			assert.Equal(t, tc.line == 0, strings.Contains(llmtest.Prompt(model.Requests()[2]), "a.go, not located"))
		})
	}
}

func TestSuggestionIsKeptOnlyIfItAppliesCleanly(t *testing.T) {
	f := inMemory(nil, files{
		"a.py":     "def total(items):\n    if items:\n        total = sum(items)\n        return total\n    log(1)\n    log(1)\n    x = scale(a, 2)\n",
		"a.go":     "func f() {\n\tif ok {\n\t\tsave()\n\t}\n}\n",
		"dos.txt":  "one\r\ntwo\nthree\r\n",
		"latin.go": "name := \"caf\xe9\"\n",
	})
	const shown, dropped = "shown as plain code", "dropped"
	for name, tc := range map[string]struct{ path, quote, suggestion, want string }{
		"as written":           {"a.py", "        return total", "        return total or 0", "        return total or 0"},
		"indent restored":      {"a.py", "return total", "return total or 0", "        return total or 0"},
		"block dedented":       {"a.py", "x = scale(a, 2)", "if a:\n    x = scale(a, 2)", "    if a:\n        x = scale(a, 2)"},
		"first line trimmed":   {"a.go", "save()", "if save() != nil {\n\t\t\treturn\n\t\t}", "\t\tif save() != nil {\n\t\t\treturn\n\t\t}"},
		"fenced":               {"a.go", "save()", "```go\n\t\tstore()\n```", "\t\tstore()"},
		"part replaced":        {"a.py", "scale(a, 2)", "scale(a, 3)", "    x = scale(a, 3)"},
		"part quoted":          {"a.py", "scale(a, 2)", "x = grow(a)", "    x = grow(a)"},
		"CRLF":                 {"dos.txt", "three", "3", "3"},
		"part or line unclear": {"a.py", "scale(a, 2)", "y = grow(a)", shown},
		"repeats line before":  {"a.py", "return total", "total = sum(items)\nreturn total or 0", shown},
		"repeats line after":   {"a.go", "save()", "\t\tstore()\n\t}", shown},
		"other indent":         {"a.py", "return total", "  return total or 0", shown},
		"spaces into tabs":     {"a.go", "save()", "if x {\n    save()\n}", shown},
		"ambiguous place":      {"a.py", "log(1)", "log(2)", shown},
		"placeholder":          {"a.go", "save()", "check()\n// ... existing code", shown},
		"bytes not seen":       {"latin.go", `name := "caf<0xE9>"`, `title := "caf<0xE9>"`, shown},
		"changes nothing":      {"a.py", "total = sum(items)", "        total = sum(items)", dropped},
	} {
		t.Run(name, func(t *testing.T) {
			finding := f.place(t, claim{Path: tc.path, Line: 99, Quote: tc.quote, Suggestion: tc.suggestion})
			got := finding.Suggestion
			if got == "" {
				got = map[bool]string{true: shown, false: dropped}[strings.Contains(finding.Body, tc.suggestion)]
			}
			assert.Equal(t, tc.want, got)
		})
	}
}

func TestIDSurvivesMovedLinesAndRewording(t *testing.T) {
	quote := claim{Path: "a.go", Quote: "return a / b", Kind: "bug"}
	moved := inMemory(nil, files{"a.go": numbered("a", 9) + "    return a / b\n"})
	assert.Equal(t, smallChange().place(t, quote).ID, moved.place(t, quote).ID)
}
