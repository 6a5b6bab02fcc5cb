//go:build unix

package cli_test

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
	"github.com/reviewkit/reviewkit/llm"
)

const mainPackage = "../../../examples/reviewkit"

func build(tb testing.TB, pkg string) string {
	tb.Helper()
	binary := filepath.Join(tb.TempDir(), "program")
	output, err := exec.CommandContext(tb.Context(), "go", "build", "-buildvcs=false", "-o", binary, pkg).CombinedOutput()
	require.NoError(tb, err, "%s", output)
	return binary
}

// command prepares a process in the user's repository and environment.
func (u *user) command(binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(u.tb.Context(), binary, args...)
	cmd.Dir, cmd.Env = u.repo.Dir, append(gittest.Env(), "REVIEWKIT_CACHE_DIR="+u.tb.TempDir())
	for name, value := range u.env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func TestTheBuiltProgram(t *testing.T) {
	if testing.Short() {
		t.Skip("builds the program, and sends it signals")
	}
	t.Parallel()
	binary := build(t, mainPackage)
	testSignals(t, binary)
	t.Run("asks gh for the token of the host in use", func(t *testing.T) { testGH(t, binary) })
}

func testGH(t *testing.T, binary string) {
	m := newMaintainer(t, answers(noFindings), nil)
	delete(m.env, "GITHUB_TOKEN")
	bin := t.TempDir()
	m.env["PATH"] = bin + string(os.PathListSeparator) + os.Getenv("PATH")
	withGH := func(script string) (string, error) {
		require.NoError(t, os.WriteFile(filepath.Join(bin, "gh"), []byte("#!/bin/sh\n"+script), 0o700))
		output, err := m.command(binary, "review", m.ref).CombinedOutput()
		return string(output), err
	}

	output, err := withGH(`[ "$*" = "auth token --hostname ` + m.host() + `" ] && echo ` + writerToken)
	require.NoError(t, err, output)

	output, err = withGH("echo 'no oauth token' >&2; exit 1")
	require.EqualError(t, err, "exit status 2")
	assert.Contains(t, output, "gh has no token for it")
}

func testSignals(t *testing.T, binary string) {
	// untilVerifying starts a review and returns once its verifier is left waiting.
	untilVerifying := func(t *testing.T, prepare func(*user, *exec.Cmd)) *exec.Cmd {
		t.Helper()
		verifying := make(chan struct{})
		u := newUser(t, verifiedBy(func(ctx context.Context, _ llm.Request) (llm.Response, error) {
			close(verifying)
			<-ctx.Done()
			return llm.Response{}, ctx.Err()
		}))
		cmd := u.command(binary, "review", "--format", "json")
		prepare(u, cmd)
		require.NoError(t, cmd.Start())
		select {
		case <-verifying:
		case <-time.After(time.Minute):
			t.Fatal("the review never reached the verifier")
		}
		return cmd
	}

	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		t.Run(signal.String()+" prints what there is and cleans up", func(t *testing.T) {
			var stdout strings.Builder
			temp := t.TempDir()
			cmd := untilVerifying(t, func(_ *user, cmd *exec.Cmd) { cmd.Stdout, cmd.Env = &stdout, append(cmd.Env, "TMPDIR="+temp) })
			during, _ := os.ReadDir(temp)
			require.NotEmpty(t, during)

			require.NoError(t, cmd.Process.Signal(signal))
			// Like timeout(1), deliver it twice. The process may have gone by then.
			time.Sleep(time.Millisecond)
			_ = cmd.Process.Signal(signal)

			require.EqualError(t, cmd.Wait(), "exit status 3")
			report := outcome{stdout: stdout.String()}.report(t)
			assert.Equal(t, reviewkit.StatusPartial, report.Status)
			require.Len(t, report.Findings, 1)
			assert.False(t, report.Findings[0].Verified)
			after, _ := os.ReadDir(temp)
			assert.Empty(t, after)
		})
	}

	t.Run("a second one ends the process at once", func(t *testing.T) {
		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
		cmd := untilVerifying(t, func(u *user, cmd *exec.Cmd) {
			// The finding's code is more than a pipe holds, so printing cannot finish.
			u.repo.Write("cart.go", strings.Replace(cartSource, "i++ {", "i++ { // "+strings.Repeat("\u200b", 15_000), 1))
			cmd.Stdout = writer
		})

		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		_, err = reader.Read(make([]byte, 1))
		require.NoError(t, err)
		go func() {
			for cmd.Process.Signal(syscall.SIGTERM) == nil {
				time.Sleep(50 * time.Millisecond)
			}
		}()

		assert.EqualError(t, cmd.Wait(), "signal: terminated")
	})
}
