package cli

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/dev/gittest"
)

// This stops short of connecting, since a fault would send a request to gitlab.com.
func TestATokenWithNoAddressStaysInACloneFromAnUnknownHost(t *testing.T) {
	t.Parallel()
	clone := gittest.New(t)
	clone.Git("remote", "add", "origin", "git@git.test:acme/other.git")
	a := &app{env: Env{Getenv: func(name string) string { return map[string]string{"GITLAB_TOKEN": "dummy"}[name] }}}
	_, err := a.hostOf(t.Context(), "acme/shop!7", clone.Dir)
	require.ErrorContains(t, err, "set the address and the token of its host")

	clone.Git("remote", "set-url", "origin", "git@gitlab.com:acme/other.git")
	_, err = a.hostOf(t.Context(), "acme/shop!7", clone.Dir)
	require.NoError(t, err)
}
