package skip

import (
	"context"
	"regexp"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// headerBytes leaves room for a licence above a generator's notice.
const headerBytes = 2048

var (
	commentLine     = regexp.MustCompile(`^\s*(?:$|//|#|/\*|\*|<!--|--|;|<\?)`)
	generatedNotice = regexp.MustCompile(`(?i)^\W*(?:code generated\b.*\bdo not edit|@generated\b|auto-generated\s*/?>|` +
		`(?:this file (?:is|was) )?(?:auto(?:matically)?[- ]?|@)?generated\b.*\bdo not (?:edit|modify))`)
)

// generatedByHeader finds the files that start with a generator's notice. An
// edited file needs it on both sides of the change.
func generatedByHeader(ctx context.Context, workspace reviewkit.Workspace, diff reviewkit.Diff) (map[string]bool, error) {
	generated := map[string]bool{}
	edited := map[string]reviewkit.FileDiff{}
	var oldPaths []string
	for _, file := range diff.Files {
		switch {
		case len(file.Hunks) == 0:
		case file.Status == reviewkit.FileAdded || file.Status == reviewkit.FileDeleted:
			generated[file.Path] = hasNotice(headerOf(file.Hunks[0]))
		default:
			edited[file.OldPath] = file
			oldPaths = append(oldPaths, file.OldPath)
		}
	}
	var newPaths []string
	err := eachWithNotice(ctx, workspace, diff.From, oldPaths, func(path string) { newPaths = append(newPaths, edited[path].Path) })
	if err != nil {
		return nil, err
	}
	return generated, eachWithNotice(ctx, workspace, diff.To, newPaths, func(path string) { generated[path] = true })
}

func eachWithNotice(ctx context.Context, workspace reviewkit.Workspace, revision string, paths []string, do func(path string)) error {
	if len(paths) == 0 {
		return nil
	}
	files, err := workspace.Read(ctx, reviewkit.ReadRequest{Revision: revision, Paths: paths, MaxBytes: headerBytes})
	for _, file := range files {
		if hasNotice(string(file.Content)) {
			do(file.Path)
		}
	}
	return err
}

func headerOf(hunk reviewkit.Hunk) string {
	var header strings.Builder
	for _, line := range hunk.Lines {
		if header.Len() >= headerBytes {
			break
		}
		header.WriteString(line.Text[:min(len(line.Text), headerBytes)] + "\n")
	}
	return header.String()
}

// hasNotice looks only above the first line of code, so that a generator's own
// source is not taken for its output.
func hasNotice(header string) bool {
	if !strings.Contains(strings.ToLower(header), "generated") {
		return false
	}
	inBlock := false
	for line := range strings.Lines(strings.TrimPrefix(header, "\uFEFF")) {
		if !inBlock && !commentLine.MatchString(line) {
			return false
		}
		if generatedNotice.MatchString(line) {
			return true
		}
		inBlock = (inBlock || strings.HasPrefix(line, "/*")) && !strings.Contains(line, "*/")
	}
	return false
}
