package config

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/reviewkit/reviewkit/internal/glob"
)

// matchesAny reports whether a glob matches the whole of a name, in any letter
// case. Unlike in a path's glob, * spans slashes: "release/*" covers every
// branch below release/, and "main" does not cover "old/main".
func matchesAny(globs []string, name string) bool {
	flatten := func(text string) string { return strings.ReplaceAll(strings.ToLower(text), "/", "\x00") }
	return slices.ContainsFunc(globs, func(pattern string) bool {
		matched, err := doublestar.Match(flatten(pattern), flatten(name))
		return err == nil && matched
	})
}

func checkNameGlob(pattern string) error {
	switch err := glob.CheckSingle(pattern); {
	case err != nil:
		return fmt.Errorf("bad glob %s: %w", quote(pattern), err)
	case strings.HasPrefix(pattern, "!"):
		return fmt.Errorf("bad glob %s: negation with ! is not supported", quote(pattern))
	case !doublestar.ValidatePattern(pattern):
		return fmt.Errorf("bad glob %s: check its brackets and braces", quote(pattern))
	}
	return nil
}

// checkUnspacedGlob is for branches and repositories, whose names have no spaces.
func checkUnspacedGlob(pattern string) error {
	if strings.Contains(pattern, " ") {
		return fmt.Errorf(`bad glob %s: give each glob a string of its own, without spaces, as in ["a", "b"]`, quote(pattern))
	}
	return checkNameGlob(pattern)
}

var hostPrefix = regexp.MustCompile(`^[A-Za-z]+:`)

// checkRepoGlob refuses what would match no repository.
func checkRepoGlob(pattern string) error {
	name := hostPrefix.ReplaceAllString(pattern, "")
	if !strings.ContainsAny(name, "/*") || strings.Contains(name, ":") || name != pattern && name[0] == '/' {
		return fmt.Errorf(`%s matches no repository: write it like "acme/shop", "acme/*" or "gitlab:acme/*"`, quote(pattern))
	}
	return checkUnspacedGlob(name)
}
