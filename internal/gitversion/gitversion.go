// Package gitversion refuses a git that is too old, before it can fail in a way
// that names no cure.
package gitversion

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// Cure names the least version that [Check] accepts.
const Cure = "install git 2.30 or later, and put it on the PATH"

// Check returns the version of the git on the PATH, as in "git version 2.39.5".
// One that is too old, or does not run, is [reviewkit.ErrInvalid].
func Check(ctx context.Context) (string, error) {
	out, err := exec.CommandContext(ctx, "git", "version").Output()
	var major, minor int
	if err == nil {
		_, err = fmt.Sscanf(string(out), "git version %d.%d", &major, &minor)
	}
	found := strings.TrimSpace(string(out))
	switch {
	case ctx.Err() != nil:
		return "", fmt.Errorf("git version: %w", ctx.Err())
	case err != nil:
		return "", reviewkit.Errorf(reviewkit.ErrInvalid, "cannot run git: %s (%w)", Cure, err)
	case slices.Compare([]int{major, minor}, []int{2, 30}) < 0:
		return "", reviewkit.Errorf(reviewkit.ErrInvalid, "%s is too old: %s", found, Cure)
	}
	return found, nil
}
