package compat_test

import (
	"cmp"
	"encoding"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/runner"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// surface lists the names that a program can rely on and apidiff cannot see.
func surface(t *testing.T) []string {
	t.Helper()
	lines := slices.Concat(commandsBelow(t), routes(t), actionInputs(t), hooks(t), variables(t))
	// No one run prints every key, so they are also read from the types.
	for name, value := range map[string]any{
		"review": render.Review{}, "check": render.Check{}, "resolve": render.Resolve{}, "event": render.Event{},
		"doctor": render.Diagnosis{}, "eval-resolution": render.Scores{}, "eval-review": render.ReviewScores{},
		"task": bot.Task{}, "result": bot.Result{}, "activity": reviewkit.Activity{}, "notification": reviewkit.Event{},
		"config": config.Config{}, "operator": config.Operator{},
		"findings": render.Findings{}, "apply": render.Applied{}, "describe": render.Description{}, "stats": render.Stats{},
		"eval-history": render.History{}, "api-stats": bot.Stats{}, "usage": bot.DailyUsage{}, "lesson": reviewkit.Lesson{},
		// These are stored, and no one story fills in every field.
		"marker-memory": ledger.MemoryChange{}, "marker-event": ledger.Event{}, "marker-state": ledger.State{},
		"marker-tracking": ledger.Tracking{}, "marker-resolve": ledger.Delivery{}, "draft": runner.StoredDraft{},
	} {
		lines = append(lines, keysOf(reflect.TypeOf(value), "json "+name)...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// commandsBelow asks the program what it would offer to a shell.
func commandsBelow(t *testing.T, path ...string) []string {
	t.Helper()
	offers := func(words ...string) []string {
		offered := strings.Fields(string(runCLI(t, slices.Concat([]string{"__completeNoDesc"}, path, words)...)))
		return offered[:len(offered)-1]
	}
	command := strings.Join(append([]string{"cli reviewkit"}, path...), " ")
	lines, help := []string{command}, runCLI(t, append(slices.Clone(path), "--help")...)
	for _, flag := range offers("-") {
		if !regexp.MustCompile(`(?m)^ +` + flag + ` \S`).Match(help) {
			lines = append(lines, command+" "+flag)
			continue
		}
		lines = append(lines, command+" "+flag+" VALUE")
		for _, word := range offers(flag, "") {
			lines = append(lines, command+" "+flag+" "+word)
		}
	}
	for _, child := range offers("") {
		if child != "help" {
			lines = append(lines, commandsBelow(t, append(slices.Clone(path), child)...)...)
		}
	}
	return lines
}

// routes reads the OpenAPI file, which package httpapi tests against its handler.
func routes(t *testing.T) (lines []string) {
	t.Helper()
	type parameter struct {
		In, Name string
		Ref      string `json:"$ref"`
	}
	var api struct {
		Components struct{ Parameters map[string]parameter }
		Paths      map[string]map[string]json.RawMessage
	}
	require.NoError(t, json.Unmarshal(openServer(t, filepath.Join(t.TempDir(), "tasks.db")).call(http.StatusOK, "GET /api/openapi.json", ""), &api))
	for path, methods := range api.Paths {
		delete(methods, "parameters")
		for method, description := range methods {
			var operation struct{ Parameters []parameter }
			require.NoError(t, json.Unmarshal(description, &operation))
			route := "route " + strings.ToUpper(method) + " " + path
			lines = append(lines, route)
			for _, parameter := range operation.Parameters {
				if name, shared := strings.CutPrefix(parameter.Ref, "#/components/parameters/"); shared {
					parameter = api.Components.Parameters[name]
				}
				if parameter.Name != "" {
					lines = append(lines, fmt.Sprint(route, " ", parameter.In, " ", parameter.Name))
				}
			}
		}
	}
	return lines
}

func actionInputs(t *testing.T) (lines []string) {
	t.Helper()
	source, err := os.ReadFile("../../action.yml")
	require.NoError(t, err)
	var action struct{ Inputs map[string]yaml.Node }
	require.NoError(t, yaml.Unmarshal(source, &action))
	for name := range action.Inputs {
		lines = append(lines, "action "+name)
	}
	return lines
}

func hooks(t *testing.T) (lines []string) {
	t.Helper()
	source, err := os.ReadFile("../../.pre-commit-hooks.yaml")
	require.NoError(t, err)
	var hooks []struct{ ID string }
	require.NoError(t, yaml.Unmarshal(source, &hooks))
	for _, hook := range hooks {
		lines = append(lines, "pre-commit "+hook.ID)
	}
	return lines
}

var variable = regexp.MustCompile(`"((?:REVIEWKIT|RESOLVE|CLI|GITHUB|GH|GITEA|FORGEJO|GITLAB|GL|CI|OTEL|AWS|GOOGLE|CLOUD_ML|ANTHROPIC|OPENAI|GEMINI|OPENROUTER|AZURE|OLLAMA|SLACK|NOTION)_[A-Z_]+)"`)

// variables lists the settings that the source names, of those in the environment.
func variables(t *testing.T) (lines []string) {
	t.Helper()
	module := os.DirFS("../..")
	require.NoError(t, fs.WalkDir(module, ".", func(path string, _ fs.DirEntry, err error) error {
		// A fake or a tool that sets a variable does not keep it alive.
		if err != nil || !strings.HasSuffix(path, ".go") || regexp.MustCompile(`test|costbench|demo`).MatchString(path) {
			return err
		}
		source, err := fs.ReadFile(module, path)
		for _, match := range variable.FindAllSubmatch(source, -1) {
			lines = append(lines, "variable "+string(match[1]))
		}
		return err
	}))
	return lines
}

// keysOf lists the JSON keys of a type, as in ".findings[].line number".
func keysOf(of reflect.Type, path string) (lines []string) {
	switch kind := of.Kind(); {
	case of == reflect.TypeFor[reviewkit.ModelNames]():
		return []string{path + "[] string"}
	case of.Implements(reflect.TypeFor[encoding.TextMarshaler]()), kind == reflect.String:
		return []string{path + " string"}
	case of == reflect.TypeFor[json.RawMessage]():
		return []string{path + " any"}
	case of == reflect.TypeFor[reviewkit.Cost]():
		return []string{path + " number"}
	case kind == reflect.Bool:
		return []string{path + " boolean"}
	case kind == reflect.Pointer:
		return keysOf(of.Elem(), path)
	case kind == reflect.Slice:
		return keysOf(of.Elem(), path+"[]")
	case kind == reflect.Map:
		return keysOf(of.Elem(), path+".*")
	case kind != reflect.Struct:
		return []string{path + " number"}
	}
	for field := range of.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			lines = append(lines, keysOf(field.Type, path)...)
		case field.IsExported() && name != "-":
			lines = append(lines, keysOf(field.Type, path+"."+cmp.Or(name, field.Name))...)
		}
	}
	return lines
}
