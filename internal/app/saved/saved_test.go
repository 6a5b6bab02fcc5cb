package saved_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/app/saved"
)

func files(t *testing.T, folder saved.Folder) []string {
	t.Helper()
	names, err := filepath.Glob(filepath.Join(string(folder), "*"))
	require.NoError(t, err)
	return names
}

func TestOnlyAnIntactResultIsLoaded(t *testing.T) {
	folder := saved.Folder(filepath.Join(t.TempDir(), "new"))
	require.NoError(t, saved.Save(folder, "key", []string{"a < b"}))
	value, found := saved.Load[[]string](folder, "key")
	assert.True(t, found)
	assert.Equal(t, []string{"a < b"}, value)

	name := files(t, folder)[0]
	if info, err := os.Stat(name); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o600), info.Mode())
	}
	content, err := os.ReadFile(name)
	require.NoError(t, err)
	for _, damaged := range [][]byte{nil, []byte("{}"), content[:len(content)/2], bytes.Replace(content, []byte(" b"), nil, 1)} {
		require.NoError(t, os.WriteFile(name, damaged, 0o600))
		_, found = saved.Load[[]string](folder, "key")
		assert.False(t, found, "%s", damaged)
	}
}

func TestPruneRemovesTheOldestResultsAndNothingElse(t *testing.T) {
	folder := saved.Folder(t.TempDir())
	require.NoError(t, os.WriteFile(filepath.Join(string(folder), "notes.json"), make([]byte, 1000), 0o600))
	for key := range 3 {
		require.NoError(t, saved.Save(folder, key, key))
		for _, name := range files(t, folder) {
			info, err := os.Stat(name)
			require.NoError(t, err)
			require.NoError(t, os.Chtimes(name, time.Time{}, info.ModTime().Add(-time.Hour)))
		}
	}
	folder.Prune(150*time.Minute, 1000)
	assert.Len(t, files(t, folder), 3)
	folder.Prune(150*time.Minute, 100)
	assert.Len(t, files(t, folder), 2)
	_, found := saved.Load[int](folder, 2)
	assert.True(t, found)
}
