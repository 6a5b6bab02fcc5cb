package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/config"
)

func TestOperatorNamesWhatTheSandboxGets(t *testing.T) {
	load := func(content string) (config.Operator, error) {
		path := filepath.Join(t.TempDir(), "operator.json")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		return config.LoadOperator(path)
	}

	operator, err := load(`{"sandbox": {"env": ["GOFLAGS"], "mounts": ["/opt/sdk"], "image": "golang:1.26"}, "sign": true}`)
	require.NoError(t, err)
	assert.Equal(t, config.Sandbox{Env: []string{"GOFLAGS"}, Mounts: []string{"/opt/sdk"}, Image: "golang:1.26"}, operator.Sandbox)
	assert.True(t, operator.Sign)

	_, err = load(`{"sandbox": {"env": [], "mounts": []}}`)
	require.NoError(t, err, "an empty list lets nothing in, as it reads")
	_, err = load(`{"sandbox": {"mount": ["/opt/sdk"]}}`)
	require.ErrorContains(t, err, `did you mean "mounts"`)
}
