//go:build unix

package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// TestMain takes the machine's version managers off PATH. Asking them where
// their toolchains are would be most of the tests' time.
func TestMain(m *testing.M) {
	path := "/usr/bin:/bin"
	if bwrap, err := exec.LookPath("bwrap"); err == nil {
		path += ":" + filepath.Dir(bwrap)
	}
	if err := os.Setenv("PATH", path); err != nil {
		panic(err)
	}
	m.Run()
}
