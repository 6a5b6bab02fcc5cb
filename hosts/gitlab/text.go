package gitlab

import (
	"regexp"
	"strings"
)

var (
	// dropped are deleted before GitLab looks for quick actions, so they could hide one.
	dropped = strings.NewReplacer("\r", "", "\x00", "")
	// quickAction matches any word, since each version of GitLab adds actions, but no path.
	quickAction  = regexp.MustCompile(`(?m)^/[\pL\pN_]+(?:$|[^\pL\pN_/.])`)
	atVeryStart  = regexp.MustCompile(`^(\s*)(/[\pL\pN_])`)
	reviewFooter = regexp.MustCompile(`(?:^|\n\n)<sub>[^\n]*</sub><!-- review ([a-z-]+) ([0-9a-f]+) -->\s*$`)
)

// inert returns text in which GitLab finds no quick action. A line that could be one is
// indented by a space, which prose does not show. Code is no exception: GitLab's versions
// differ on where it ends. The first line is escaped instead, in case the text is trimmed.
func inert(text string) *string {
	text = atVeryStart.ReplaceAllString(dropped.Replace(text), `$1\$2`)
	return new(quickAction.ReplaceAllString(text, " $0"))
}

// commentBody is inert text that cannot be read back as a review either.
func commentBody(text string) *string {
	body := inert(text)
	if reviewFooter.MatchString(*body) {
		*body += "\n<!-- -->"
	}
	return body
}
