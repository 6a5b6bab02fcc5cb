//go:build unix

package sandbox_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/workspace/sandbox"
)

const (
	fillCaches = `mkdir -p "$GOCACHE" ~/.m2/repository && echo a | tee -a "$GOCACHE/file" ~/.m2/repository/file ~/file >/dev/null`
	readCaches = `cat "$GOCACHE/file" ~/.m2/repository/file ~/file 2>/dev/null; true`
)

func openWithCaches(t *testing.T, kind sandbox.Kind, repository string, caches sandbox.Caches) *sandbox.Runner {
	t.Helper()
	r, _ := open(t, sandbox.Options{Kind: kind})
	require.NoError(t, r.KeepCaches(t.Context(), repository, caches))
	return r
}

func TestCachesLastForOneRepositoryAndOneRunnerAtATime(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	for _, kind := range []sandbox.Kind{sandbox.Bubblewrap, sandbox.None} {
		caches := sandbox.Caches{Dir: tempDir(t)}
		first := openWithCaches(t, kind, "shop", caches)
		succeed(t, first, fillCaches)
		beside := openWithCaches(t, kind, "shop", caches)
		assert.Empty(t, succeed(t, beside, readCaches), "the first set is in use")
		require.NoError(t, first.Close())

		untrusted, _ := open(t, sandbox.Options{Kind: kind})
		succeed(t, untrusted, fillCaches)
		assert.Empty(t, succeed(t, openWithCaches(t, kind, "blog", caches), readCaches))
		second := openWithCaches(t, kind, "shop", caches)
		assert.Equal(t, "a\na\n", succeed(t, second, readCaches), "HOME is not kept")
		assert.ErrorIs(t, second.KeepCaches(t.Context(), "shop", caches), reviewkit.ErrInvalid)
	}
}

func TestTheLeastRecentlyUsedCachesAreRemoved(t *testing.T) {
	caches := sandbox.Caches{Dir: tempDir(t), MaxBytes: 1500}
	for _, repository := range []string{"old", "new"} {
		r := openWithCaches(t, sandbox.None, repository, caches)
		succeed(t, r, fillCaches+`; head -c 1000 /dev/zero >"$GOCACHE/large"; chmod a-w "$GOCACHE"`)
		require.NoError(t, r.Close())
	}
	assert.Equal(t, "a\na\n", succeed(t, openWithCaches(t, sandbox.None, "new", caches), readCaches+`; chmod u+w "$GOCACHE"`))
	assert.Empty(t, succeed(t, openWithCaches(t, sandbox.None, "old", caches), readCaches))
}

func TestAContainerGetsTheCachesAndWritablePaths(t *testing.T) {
	engine, cache, writable := fakeEngine(t, sandbox.Docker, "true"), tempDir(t), tempDir(t)
	r, _ := open(t, sandbox.Options{Kind: sandbox.Docker, Image: "node", Mounts: []string{writable}, Writable: []string{writable}})
	require.NoError(t, r.KeepCaches(t.Context(), "shop", sandbox.Caches{Dir: cache}))
	succeed(t, r, "true")
	assert.Regexp(t, "source="+cache+`/builds/\S+/files,target=/sandbox/cache .*target=`+writable+" ", read(t, engine+".run"))
	assert.NotContains(t, read(t, engine+".run"), "readonly")
	assert.Contains(t, read(t, engine+".env"), "npm_config_cache=/sandbox/cache/npm\n")
}

func TestWithCachesTheCheckoutHasOnePathAndItsGitFileIsStillReadOnly(t *testing.T) {
	writable := filepath.Join(tempDir(t), "git")
	require.NoError(t, os.Mkdir(writable, 0o700))
	r, dir := open(t, sandbox.Options{Writable: []string{writable}})
	require.NoError(t, r.KeepCaches(t.Context(), "shop", sandbox.Caches{Dir: tempDir(t)}))
	write(t, dir, ".git", "kept")
	assert.Equal(t, "/sandbox/checkout\n", succeed(t, r, "pwd; touch made "+writable+"/config"))
	assert.FileExists(t, filepath.Join(dir, "made"))
	fail(t, r, "echo x >.git")
	fail(t, r, "touch "+writable+"/../beside")
}
