//go:build unix

package actiontest_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The script finds only these stand-ins on its PATH, so it cannot change this machine.
const (
	fakeSudo = `#!/bin/sh
echo "sudo $*"
case "$*" in
*install*) [ -z "$OFFLINE" ] && /bin/cp "$PATH/package" "$PATH/bwrap" ;;
*sysctl*) : >"$PATH/allowed" ;;
esac
`
	fakeBwrap = "#!/bin/sh\n[ -z \"$APPARMOR\" ] || [ -e \"$PATH/allowed\" ]\n"
)

func TestSandboxSetUp(t *testing.T) {
	for name, test := range map[string]struct{ env, want string }{
		"Ubuntu 24.04":    {"APPARMOR=1", `install -y .* bubblewrap\n.*apparmor_restrict_unprivileged_userns=0\n$`},
		"no restriction":  {"APPARMOR=", `install -y .* bubblewrap\n$`},
		"no package":      {"OFFLINE=1", `::warning.*could not be installed`},
		"someone's own":   {"RUNNER_ENVIRONMENT=self-hosted", `^::warning.*Install it`},
		"another system":  {"RUNNER_OS=macOS", `^::warning.*Ubuntu`},
		"already working": {"RUNNER_ENVIRONMENT=self-hosted", `^$`},
	} {
		dir := t.TempDir()
		write(t, dir+"/sudo", fakeSudo)
		write(t, dir+"/package", fakeBwrap)
		if name == "already working" {
			require.NoError(t, os.Rename(dir+"/package", dir+"/bwrap"))
		}
		log, err := runScript(t, "action-sandbox", "PATH="+dir, "RUNNER_ENVIRONMENT=github-hosted", "RUNNER_OS=Linux", test.env)
		require.NoError(t, err, log)
		assert.Regexp(t, test.want, log, name)
	}
}
