package repopath_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reviewkit/reviewkit/internal/repopath"
)

func TestLineageGoesFromTheTop(t *testing.T) {
	assert.Equal(t, []string{"a", "a/b", "a/b/c"}, repopath.Lineage("a/b/c"))
	assert.Equal(t, []string{"a"}, repopath.Lineage("a"))
}

func TestEverySpellingOfTheGitDirectoryIsKnown(t *testing.T) {
	for _, name := range []string{".git", "a/.GIT/config", `a\.git\config`, "GIT~1/config", ".git. /config", ".git::$INDEX_ALLOCATION/config", ".g\u200cit/config"} {
		assert.True(t, repopath.InGitDir(name), name)
	}
	for _, name := range []string{".github/x", ".gitignore", "a.git/b", "git/config"} {
		assert.False(t, repopath.InGitDir(name), name)
	}
}
