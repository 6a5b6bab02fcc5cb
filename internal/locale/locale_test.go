package locale_test

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/locale"
)

func TestOf(t *testing.T) {
	for want, names := range map[string][]string{
		"Kritisch": {"German", "Deutsch", " de ", "de-AT", "de_DE", "German (Deutsch)"},
		"Critique": {"French", "français", "fr-CA"},
		"Crítico":  {"Spanish", "Español", "es-419", "pt-BR", "Brazilian Portuguese", "Português (Brasil)"},
		"重大":       {"Japanese", "日本語", "ja-JP"},
		"严重":       {"Chinese", "Simplified Chinese", "zh", "zh-CN", "zh-Hans", "简体中文", "中文（简体）"},
		"Critical": {
			"", " ", "English", "en-DE", "und", "Korean", "Brazilian", "English, with German terms", "../de",
			"Traditional Chinese", "Chinese (Taiwan)", "zh-TW", "zh-HK", "zh-Hant", "繁體中文",
		},
	} {
		for _, name := range names {
			assert.Equal(t, want, locale.Of(name).Text("Critical"), name)
		}
	}
}

func TestPlural(t *testing.T) {
	for name, want := range map[string][]string{
		"":   {"0 files not reviewed", "1 file not reviewed", "2 files not reviewed"},
		"de": {"0 Dateien nicht geprüft", "1 Datei nicht geprüft", "2 Dateien nicht geprüft"},
		"fr": {"0 fichier non relu", "1 fichier non relu", "2 fichiers non relus"},
		"zh": {"0 个文件未审查", "1 个文件未审查", "2 个文件未审查"},
	} {
		for n := range want {
			assert.Equal(t, want[n], locale.Of(name).Plural(n, "{n} file not reviewed", "{n} files not reviewed"))
		}
	}
}

func TestDigitsAreGroupedOnRequest(t *testing.T) {
	for name, want := range map[string]string{"": "1,012,045 calls", "de": "1.012.045 Aufrufe", "fr": "1 012 045 appels"} {
		assert.Equal(t, want, locale.Of(name).Grouped().Plural(1_012_045, "{n} call", "{n} calls"))
		assert.Equal(t, "1012045", locale.Of(name).Number(1_012_045))
	}
}

func TestArgumentsStayAsTheyAre(t *testing.T) {
	assert.Equal(t, "Geändert in {2}: 100%s {1}", locale.Of("de").Text("Changed in {1}: {2}", "{2}", "100%s {1}"))
}

// computed holds the messages that are made from the values of enums.
var computed = []string{
	"ignored", "binary", "generated", "vendored", "lock file", "lfs", "data", "secrets",
	"too large", "budget", "timeout", "cancelled", "error", "no reviewer",
	"critical", "important", "suggestion", "fixed", "declined", "deferred", "unfixed",
	"not watched", "pending", "passed", "failed", "cost unknown", "pull request", "merge request",
	"The review did not finish", "The review was not started", "Waiting for the model", "Waiting for the host",
}

var (
	translatingCall = regexp.MustCompile(`(?:\blang|\blang\(\)|\.Language)\.(?:Text|Plural)$|^locale\.Message$`)
	// untranslated matches placeholders, and what people must type as it is.
	untranslated = regexp.MustCompile("\\{\\w+\\}|`[^`]*`|\"[^\"]*\"")
)

// literal returns the value of a string literal or a sum of them.
func literal(expr ast.Expr) (string, bool) {
	switch expr := expr.(type) {
	case *ast.BasicLit:
		s, err := strconv.Unquote(expr.Value)
		return s, err == nil
	case *ast.BinaryExpr:
		left, leftOK := literal(expr.X)
		right, rightOK := literal(expr.Y)
		return left + right, leftOK && rightOK
	}
	return "", false
}

// messagesInSource returns the keys that a catalogue needs.
func messagesInSource(t *testing.T) (texts, plurals []string) {
	t.Helper()
	texts = slices.Clone(computed)
	require.NoError(t, filepath.WalkDir("../..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "testdata") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for node := range ast.Preorder(file) {
			call, ok := node.(*ast.CallExpr)
			if !ok {
				continue
			}
			switch name := types.ExprString(call.Fun); {
			case !translatingCall.MatchString(name):
			case strings.HasSuffix(name, ".Plural"):
				message, _ := literal(call.Args[2])
				plurals = append(plurals, message)
			default:
				if message, ok := literal(call.Args[0]); ok {
					texts = append(texts, message)
				}
			}
		}
		return nil
	}))
	slices.Sort(texts)
	slices.Sort(plurals)
	return slices.Compact(texts), slices.Compact(plurals)
}

func TestCataloguesMatchTheSource(t *testing.T) {
	texts, plurals := messagesInSource(t)
	paths, err := filepath.Glob("catalogues/*")
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(paths), 6)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			var catalogue struct {
				Note, Tag string
				Texts     map[string]string
				Plurals   map[string]json.RawMessage
			}
			data, err := os.ReadFile(path)
			require.NoError(t, err)
			require.NoError(t, json.Unmarshal(data, &catalogue))
			assert.Contains(t, catalogue.Note, "Translated by a model")
			assert.Equal(t, texts, slices.Sorted(maps.Keys(catalogue.Texts)))
			assert.Equal(t, plurals, slices.Sorted(maps.Keys(catalogue.Plurals)))

			lang := locale.Of(catalogue.Tag)
			for message, translation := range catalogue.Texts {
				assert.Equal(t, translation, lang.Text(message))
				assert.ElementsMatch(t, untranslated.FindAllString(message, -1), untranslated.FindAllString(translation, -1), message)
				// The notes and footers that are read back are found by these characters.
				assert.False(t, strings.ContainsAny(translation, "<·\n"), translation)
			}
			for _, message := range plurals {
				for _, n := range []int{0, 1, 2, 1_000_000} {
					got := lang.Plural(n, "", message)
					assert.Contains(t, got, strconv.Itoa(n), message)
					assert.ElementsMatch(t, untranslated.FindAllString(strings.ReplaceAll(message, "{n}", ""), -1), untranslated.FindAllString(got, -1), message)
				}
			}
		})
	}
}
