package cli_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestTheShellIsOfferedWhatAFlagTakes(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	only := func(words string) string { return fmt.Sprintf("%s :%d", words, cobra.ShellCompDirectiveNoFileComp) }
	folders, files := fmt.Sprint(":", cobra.ShellCompDirectiveFilterDirs), fmt.Sprint(":", cobra.ShellCompDirectiveDefault)
	for line, want := range map[string]string{
		"review --format":      only("text markdown json sarif codequality"),
		"check --format":       only("text markdown json"),
		"review --fail-on":     only("critical important suggestion"),
		"resolve --sandbox":    only("bwrap docker podman none"),
		"review --model":       only(""),
		"check":                only(""),
		"review --repo":        folders,
		"eval review --state":  folders,
		"event --payload":      files,
		"config show --config": files,
	} {
		out := u.run(t.Context(), strings.Split(cobra.ShellCompNoDescRequestCmd+" "+line+" ", " ")...)
		assert.Equal(t, strings.Fields(want), strings.Fields(out.stdout), line)
	}
}

func TestCompletionPrintsAScriptForAKnownShellOnly(t *testing.T) {
	t.Parallel()
	u := newUser(t, answers(noFindings))
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		assert.Regexp(t, shell+" completion.* for reviewkit", u.run(t.Context(), "completion", shell).stdout)
	}
	assert.Contains(t, u.run(t.Context(), "completion", "bsh").requireOneLine(t, 2), `did you mean "bash"?`)
}

func TestVersionIsOneLine(t *testing.T) {
	t.Parallel()
	out := newUser(t, answers(noFindings)).run(t.Context(), "--version")

	assert.Equal(t, 0, out.code)
	assert.Regexp(t, `^reviewkit \S+ \(.*`+runtime.GOARCH+`\)\n$`, out.stdout)
}
