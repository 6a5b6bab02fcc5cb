//go:build unix

package sandbox_test

import (
	"context"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/workspace/sandbox"
)

// fakeEngine installs an engine that records what it is given, in files named
// after the path returned, and ends a run with the given script.
func fakeEngine(t *testing.T, kind sandbox.Kind, ending string) string {
	t.Helper()
	bin := tempDir(t)
	install(t, bin, string(kind), `echo "$@" >"$0.$1"; [ "$1" = run ] || exit
		while [ "$1" != --env-file ]; do shift; done; cp "$2" "$0.env"; `+ending)
	return filepath.Join(bin, string(kind))
}

func TestTheContainersCommandLine(t *testing.T) {
	t.Setenv("BOT_TOKEN", secret)
	for _, kind := range []sandbox.Kind{sandbox.Docker, sandbox.Podman} {
		engine := fakeEngine(t, kind, "cat")
		mount := write(t, tempDir(t), "a,b", "")
		r, dir := open(t, sandbox.Options{Kind: kind, Image: "golang:1.26", Mounts: []string{mount}})
		write(t, dir, "sub/.git", "")

		result := run(t, r, reviewkit.Command{Script: "go test", Dir: "sub", Stdin: "input", Env: []string{"KEY=dummy-key"}})
		assert.Equal(t, reviewkit.CommandResult{Output: "input"}, result)
		args, env := read(t, engine+".run"), read(t, engine+".env")
		for _, want := range []string{
			"--rm ", "--read-only --cap-drop ALL --security-opt no-new-privileges", "--network none", "--user ",
			"--workdir /sandbox/checkout/sub ",
			"--mount type=bind,source=" + dir + ",target=/sandbox/checkout ",
			"--mount type=bind,source=" + dir + "/sub/.git,target=/sandbox/checkout/sub/.git,readonly ",
			`--mount type=bind,"source=` + mount + `","target=` + mount + `",readonly `,
			"--entrypoint /bin/sh golang:1.26 -c -- go test\n",
		} {
			assert.Contains(t, args, want)
		}
		assert.NotContains(t, args, "dummy-key")
		assert.NotContains(t, args+env, secret)
		assert.Subset(t, strings.Split(env, "\n"), []string{"KEY=dummy-key", "HTTPS_PROXY=", "HOME=/sandbox/home"})

		run(t, r, reviewkit.Command{Script: "go mod download", Network: true})
		assert.NotContains(t, read(t, engine+".run"), "--network")
		_, err := r.Run(t.Context(), reviewkit.Command{Env: []string{"A=1\nBOT_TOKEN"}})
		assert.ErrorIs(t, err, reviewkit.ErrInvalid)
	}
}

func TestAKilledCommandsContainerIsRemoved(t *testing.T) {
	engine := fakeEngine(t, sandbox.Docker, "echo started; sleep 60")
	r, _ := open(t, sandbox.Options{Kind: sandbox.Docker, Image: "node"})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err := r.Run(ctx, reviewkit.Command{OnLine: func(string) { cancel() }})
	require.ErrorIs(t, err, context.Canceled)
	name := regexp.MustCompile(`--name (\S+)`).FindStringSubmatch(read(t, engine+".run"))[1]
	assert.Equal(t, "rm --force "+name+"\n", read(t, engine+".rm"))
}

func TestAnEngineThatRunsNothingIsAnError(t *testing.T) {
	fakeEngine(t, sandbox.Docker, "echo Cannot connect to the daemon; exit 125")
	err := sandbox.Probe(t.Context(), sandbox.Options{Kind: sandbox.Docker, Image: "node"})
	require.ErrorIs(t, err, reviewkit.ErrInvalid)
	assert.ErrorContains(t, err, "Cannot connect to the daemon")
}
