package gitlab

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit/internal/markdown"
)

var (
	// dropped may be deleted before GitLab looks for quick actions, so they could hide one.
	dropped = strings.NewReplacer("\r", "", "\x00", "")
	// anyAction matches any word, since each version of GitLab adds quick actions, but no path.
	anyAction   = regexp.MustCompile(`^/[\pL\pN_]+(?:$|[^\pL\pN_/.])`)
	knownAction = regexp.MustCompile(`(?i)^/(\w*_\w+|(un|re)?(approve|assign|label|labels|lock|subscribe|link|open)|award|blocks|cc|clone|close|` +
		`confidential|done|draft|due|duplicate|epic|estimate|iteration|merge|milestone|move|page|promote|publish|q|react|ready|rebase|relate|` +
		`reviewer|severity|ship|shrug|spend|spent|status|tableflip|tag|timeline|title|todo|type|weight|wip|zoom)(\s|$)`)
	suggestionFence = regexp.MustCompile("```suggestion\\S*")
)

// inert returns text in which GitLab finds no quick action. A line of the text that GitLab has
// stored stays as it is, unless it is a known action in a place where those run.
func inert(s, stored string) *string {
	s, storedLines := dropped.Replace(s), strings.Split(strings.TrimLeft(dropped.Replace(stored), " \t"), "\n")
	safe := markdown.EscapeLines(s, func(line string, kind markdown.LineKind) bool {
		runs := kind == markdown.LineProse && knownAction.MatchString(line)
		return anyAction.MatchString(line) && kind != markdown.LinePlainFence && (runs || !slices.Contains(storedLines, line))
	})
	if safe != s && stored == "" { // To apply a suggestion might commit an escape.
		safe = suggestionFence.ReplaceAllString(safe, "```")
	}
	return &safe
}
