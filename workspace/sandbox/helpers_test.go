//go:build unix

package sandbox_test

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/workspace/sandbox"
)

const secret = "dummy-secret-4f9a"

// open returns a runner on a new checkout, and that checkout.
func open(t *testing.T, opts sandbox.Options) (*sandbox.Runner, string) {
	t.Helper()
	if opts.Kind == "" || opts.Kind == sandbox.Bubblewrap {
		if err := sandbox.Probe(t.Context(), sandbox.Options{}); err != nil {
			if os.Getenv("CI") == "true" && runtime.GOOS == "linux" {
				t.Fatal(err)
			}
			t.Skip(err)
		}
	}
	dir := tempDir(t)
	r, err := sandbox.New(dir, opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, r.Close()) })
	return r, dir
}

// eachKind runs a test on the kinds that need no container engine.
func eachKind(t *testing.T, test func(t *testing.T, r *sandbox.Runner, dir string)) {
	t.Helper()
	for _, kind := range []sandbox.Kind{sandbox.Bubblewrap, sandbox.None} {
		t.Run(string(kind), func(t *testing.T) {
			r, dir := open(t, sandbox.Options{Kind: kind})
			test(t, r, dir)
		})
	}
}

func run(t *testing.T, r *sandbox.Runner, cmd reviewkit.Command) reviewkit.CommandResult {
	t.Helper()
	result, err := r.Run(t.Context(), cmd)
	require.NoError(t, err)
	return result
}

func succeed(t *testing.T, r *sandbox.Runner, script string) string {
	t.Helper()
	result := run(t, r, reviewkit.Command{Script: script})
	require.Zero(t, result.ExitCode, "%s: %s", script, result.Output)
	return result.Output
}

func fail(t *testing.T, r *sandbox.Runner, script string) {
	t.Helper()
	require.NotZero(t, run(t, r, reviewkit.Command{Script: script}).ExitCode, script)
}

func tempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return dir
}

func write(t *testing.T, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o755))
	return path
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

// install puts a script first on PATH.
func install(t *testing.T, dir, name, script string) {
	t.Helper()
	write(t, dir, name, "#!/bin/sh\n"+script+"\n")
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}
