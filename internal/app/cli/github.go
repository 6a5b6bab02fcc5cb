package cli

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
)

// ghTimeout bounds gh, which can wait for a locked keyring.
const ghTimeout = 30 * time.Second

// loadSavedToken asks for the user's token for the GitHub that the environment names.
func (a *app) loadSavedToken(ctx context.Context) error {
	opts, err := ghclient.OptionsFromEnv(a.env.Getenv)
	if err != nil || a.savedToken != "" {
		return err
	}
	host, err := opts.Host()
	if err != nil {
		return err
	}
	if a.savedToken, err = a.env.SavedToken(ctx, host); err != nil {
		return reviewkit.Errorf(reviewkit.ErrUnauthorized,
			"no credential for %s (%w): set GITHUB_TOKEN, run `gh auth login --hostname %s`, or for an App set GITHUB_APP_ID and GITHUB_APP_PRIVATE_KEY_FILE",
			host, err, host)
	}
	a.addSecrets(a.savedToken)
	return nil
}

// ghAuthToken always names the host, since gh's default may be another.
func ghAuthToken(ctx context.Context, host string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, ghTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname", host)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", errors.New("gh is not installed")
	case ctx.Err() != nil:
		return "", errors.New("gh did not answer")
	case err != nil || len(bytes.TrimSpace(out)) == 0:
		return "", errors.New("gh has no token for it")
	}
	return strings.TrimSpace(string(out)), nil
}
