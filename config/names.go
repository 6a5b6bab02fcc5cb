package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// matchesAny reports whether a glob matches the whole of a name, in any letter
// case. Unlike in a path's glob, * spans slashes: "release/*" covers every
// branch below release/, and "main" does not cover "old/main".
func matchesAny(globs []string, name string) bool {
	flatten := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "/", "\x00") }
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, err := doublestar.Match(flatten(glob), flatten(name))
		return err == nil && matched
	})
}

func checkNameGlob(glob string) error {
	switch {
	case strings.HasPrefix(glob, "!"):
		return fmt.Errorf("bad glob %s: negation with ! is not supported", quote(glob))
	case !doublestar.ValidatePattern(glob):
		return fmt.Errorf("bad glob %s: check its brackets and braces", quote(glob))
	}
	return nil
}

// checkRepoGlob refuses what would match no repository.
func checkRepoGlob(glob string) error {
	if !strings.ContainsAny(glob, "/*") || strings.Contains(glob, ":") {
		return fmt.Errorf(`%s matches no repository: write it like "acme/shop" or "acme/*"`, quote(glob))
	}
	return checkNameGlob(glob)
}
