package agent

import (
	"embed"
	"strings"
)

// Prompt returns the text of prompts/NAME.md. It panics on a name that was not
// embedded, a fault in the program.
func Prompt(files embed.FS, name string) string {
	content, err := files.ReadFile("prompts/" + name + ".md")
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(content))
}
