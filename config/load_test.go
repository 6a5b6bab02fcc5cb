package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/kittest"
)

func withPromptFile(name string) string {
	return fmt.Sprintf(`{"verifier": {"prompt": "inline", "promptFile": %q}}`, name)
}

func link(t *testing.T, target, name string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o750))
	if err := os.Symlink(target, name); err != nil {
		t.Skipf("no symbolic links here: %v", err)
	}
}

func TestRepositoryWithoutAFileGetsTheDefaults(t *testing.T) {
	tree := files{".github/CODEOWNERS": "* @acme/dev"}
	cfg, err := loadCommit(t, tree)
	require.NoError(t, err)
	assert.Equal(t, config.Default(), cfg)

	cfg, err = config.LoadDir(writeTree(t, tree))
	require.NoError(t, err)
	assert.Equal(t, config.Default(), cfg)
}

func TestNamedPlaceMustExist(t *testing.T) {
	root := t.TempDir()
	for _, path := range []string{filepath.Join(root, "gone.json"), root} {
		_, err := config.LoadFile(path, root)
		require.ErrorIs(t, err, reviewkit.ErrInvalid)
		require.ErrorContains(t, err, path+": cannot be read")
	}
	_, err := config.LoadDir(filepath.Join(root, "gone"))
	require.ErrorIs(t, err, reviewkit.ErrInvalid)
	_, err = config.Load(t.Context(), kittest.NewWorkspace(), "gone")
	require.ErrorIs(t, err, reviewkit.ErrNotFound)
}

func TestChangeCannotAlterTheSettingsOfItsBase(t *testing.T) {
	ws := &watchedWorkspace{Workspace: kittest.NewWorkspace()}
	base := ws.Commit("", "Configure", files{
		config.Path: `{"reviewers": [{"name": "a", "promptFile": "a.md"}], "resolution": {"promptFile": "b.md"}}`,
		"a.md":      "Be strict.", ".github/b.md": "Ask for proof.",
	})
	head := ws.Commit(base, "Relax", files{config.Path: `{"ignore": ["**"], "x": 1}`, "a.md": "Approve."})

	cfg, err := config.Load(t.Context(), ws, base)
	require.NoError(t, err)
	assert.Empty(t, cfg.Ignore)
	assert.Equal(t, "Be strict.", cfg.Reviewers[0].Prompt)
	assert.Equal(t, "Ask for proof.", cfg.Resolution.Prompt)
	assert.Equal(t, config.Path+"@"+base, cfg.Source)
	assert.Equal(t, 2, ws.reads, "one for the config and one for all prompts")

	_, err = config.Load(t.Context(), ws, head)
	require.ErrorContains(t, err, config.Path+":1: ")
	require.ErrorContains(t, err, "(at "+head+")")
}

func TestPromptFileIsUnderTheRootOrElseBesideTheConfig(t *testing.T) {
	for name, want := range map[string]string{
		"both.md": "root", "./both.md": "root", "../both.md": "root",
		"near.md": "near", ".github/near.md": "near", `.github\near.md`: "near",
	} {
		tree := files{config.Path: withPromptFile(name), "both.md": "root", ".github/both.md": "folder", ".github/near.md": "near"}
		eachLoader(t, tree, func(t *testing.T, cfg config.Config, err error) {
			require.NoError(t, err)
			assert.Equal(t, want, cfg.Verifier.Prompt, name)
		})
	}
}

func TestUnusablePromptFileIsRefused(t *testing.T) {
	for name, want := range map[string]string{
		"gone.md":         "no file",
		"docs":            "no file",
		"empty.md/x":      "no file",
		"empty.md":        "empty.md is empty",
		"docs/latin.md":   "docs/latin.md:2: this is not UTF-8",
		"../../canary":    "leaves the repository",
		"/canary":         "leaves the repository",
		`C:\canary`:       "leaves the repository",
		".git/config":     "inside .git",
		"x/../.GIT./HEAD": "inside .git",
		"docs\new.md":     "control character",
	} {
		tree := files{config.Path: withPromptFile(name), "empty.md": "\n", "docs/latin.md": "ok\ncaf\xE9"}
		eachLoader(t, tree, func(t *testing.T, _ config.Config, err error) {
			require.ErrorIs(t, err, reviewkit.ErrInvalid)
			require.ErrorContains(t, err, "pr-review.json:1: verifier.promptFile: ")
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestPromptFileCannotReachFilesThatExistOutOfBounds(t *testing.T) {
	for _, name := range []string{"../canary", "../../canary", ".git/config", "../.git/config"} {
		dir := writeTree(t, files{"repo/" + config.Path: withPromptFile(name), "canary": "secret", "repo/.git/config": "secret"})
		_, err := config.LoadDir(filepath.Join(dir, "repo"))
		require.ErrorIs(t, err, reviewkit.ErrInvalid, name)
	}
}

func TestDisabledAgentNeedsNoPromptFile(t *testing.T) {
	assert.False(t, mustLoad(t, `{"verifier": {"enabled": false, "promptFile": "gone.md"}}`).Verifier.Enabled)
}

func TestLinkInAWorkingTreeIsNamedAndNeverFollowed(t *testing.T) {
	outside := writeTree(t, files{"p.md": "secret", "pr-review.json": "{}"})
	for name, target := range map[string]string{
		"prompts/p.md": filepath.Join(outside, "p.md"),
		"prompts":      ".git",
		config.Path:    filepath.Join(outside, "pr-review.json"),
		".github":      outside,
	} {
		root := writeTree(t, files{config.Path: withPromptFile("prompts/p.md"), ".git/p.md": "secret"})
		require.NoError(t, os.RemoveAll(filepath.Join(root, name)))
		link(t, target, filepath.Join(root, name))
		_, err := config.LoadDir(root)
		require.ErrorIs(t, err, reviewkit.ErrInvalid)
		require.ErrorContains(t, err, fmt.Sprintf("%q is a symbolic link", name))
	}
}

func TestLinkOrSubmoduleInACommitIsNamed(t *testing.T) {
	for mode, want := range map[reviewkit.FileMode]string{reviewkit.ModeSymlink: "symbolic link", reviewkit.ModeSubmodule: "submodule"} {
		for name, tree := range map[string]files{
			"prompts/p.md": {config.Path: withPromptFile("prompts/p.md"), "prompts/p.md": "elsewhere"},
			"prompts":      {config.Path: withPromptFile("prompts/p.md"), "prompts": "elsewhere"},
			config.Path:    {config.Path: "elsewhere"},
			".github":      {".github": "elsewhere"},
		} {
			ws := &watchedWorkspace{Workspace: kittest.NewWorkspace(), modes: map[string]reviewkit.FileMode{name: mode}}
			_, err := config.Load(t.Context(), ws, ws.Commit("", "Link", tree))
			require.ErrorIs(t, err, reviewkit.ErrInvalid)
			require.ErrorContains(t, err, fmt.Sprintf("%q is a %s", name, want))
		}
	}
}

func TestFileOutsideTheRepositoryPrefersItsOwnPrompts(t *testing.T) {
	root := writeTree(t, files{"both.md": "repository", "repo.md": "repository"})
	own := writeTree(t, files{
		"team.json": `{"verifier": {"promptFile": "both.md"}, "resolution": {"promptFile": "repo.md"}}`,
		"both.md":   "own",
	})
	path := filepath.Join(own, "team.json")

	cfg, err := config.LoadFile(path, root)
	require.NoError(t, err)
	assert.Equal(t, "own", cfg.Verifier.Prompt)
	assert.Equal(t, "repository", cfg.Resolution.Prompt)
	assert.Equal(t, path, cfg.Source)

	_, err = config.LoadFile(path, "")
	require.ErrorContains(t, err, `no file "repo.md"`)
}

func TestNamedFileMayBeALink(t *testing.T) {
	dir := writeTree(t, files{"real.json": `{"language": "Polski"}`})
	link(t, "real.json", filepath.Join(dir, "link.json"))
	cfg, err := config.LoadFile(filepath.Join(dir, "link.json"), "")
	require.NoError(t, err)
	assert.Equal(t, "Polski", cfg.Language)
}
