package fixloop

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/glob"
	"github.com/reviewkit/reviewkit/internal/outline"
	"github.com/reviewkit/reviewkit/internal/redact"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/internal/textfile"
)

const (
	lfsPointer = "version https://git-lfs.github.com/spec/"
	// A file of at least this many lines may not lose three quarters of them in one write.
	shrinkableLines = 50
	// A comment in place of less than this is taken to say why the code was removed.
	minElidedLines, minElidedDeclarations = 3, 3
)

// guard holds the rules for what a fix may change.
type guard struct {
	protected, ignore glob.Set
	secrets           *redact.Redactor
	// external is set if the fixer is not the built-in one, and adds a rule.
	external bool
	// host is set for each run.
	host *hostPaths
}

func newGuard(opts Options) (guard, error) {
	ignore, err := glob.Compile(opts.Ignore...)
	if err != nil {
		return guard{}, err
	}
	protected, err := glob.Compile("/.{github,gitea,forgejo,gitlab}/pr-review.json", ".git")
	return guard{protected: protected, ignore: ignore, secrets: redact.New(opts.Identity.Secrets...), external: opts.Fixer != nil}, err
}

// whyProtected says why no fix may touch path, or returns "" if one may.
func (g guard) whyProtected(path string) string {
	switch name := diffmap.FormatPath(path); {
	case g.protected.Match(strings.ToLower(path)) || pipelineFiles.Match(strings.ToLower(path)) || g.host.has(path):
		return name + " is protected: the bot does not edit git's files, CI workflows or its own config"
	case g.ignore.Match(path):
		return name + " is ignored, so a change to it could not be reviewed"
	}
	return ""
}

// whyHarmful says why content may not replace old, or returns "" if it may.
func (g guard) whyHarmful(path string, old, content []byte) string {
	name, before, after := diffmap.FormatPath(path), asText(old), asText(content)
	switch {
	case g.secrets.HasValue(path):
		return "a file's name has one of the bot's secrets in it"
	case g.gainsSecret(before, after):
		return name + " has one of the bot's secrets in it"
	case strings.HasPrefix(before, lfsPointer):
		return name + " is stored in Git LFS, which the bot does not edit"
	case len(conflictMarker.FindAllString(after, -1)) > len(conflictMarker.FindAllString(before, -1)):
		return name + " has new conflict markers"
	}
	for _, loss := range outline.Losses(before, after) {
		if isPlaceholder(loss) {
			return fmt.Sprintf("%s has a placeholder comment in place of %s of code from line %d on. Keep that code, or delete it and leave no comment there",
				name, text.Count(loss.Lines, "line"), loss.Line)
		}
	}
	return ""
}

func asText(content []byte) string {
	decoded, _ := textfile.Decode(content, "")
	return cmp.Or(decoded, string(content))
}

// isPlaceholder reports whether a comment stands for code that was left out.
func isPlaceholder(loss outline.Loss) bool {
	return loss.Remarked && (loss.Added == 0 && loss.Lines >= minElidedLines || isLarge(loss) && loss.Declarations >= minElidedDeclarations)
}

// isLarge reports whether a loss is too much to be left to a fixer that has not quoted it.
func isLarge(loss outline.Loss) bool {
	return loss.Added*4 < loss.Lines && (loss.Lines >= shrinkableLines/2 || loss.Declarations >= minElidedDeclarations)
}

func losesMostLines(old, content string) bool {
	lines := strings.Count(old, "\n")
	return lines >= shrinkableLines && strings.Count(content, "\n") < lines/4
}

// gainsSecret reports whether a secret is on more lines than it was, or is new to the file.
func (g guard) gainsSecret(old, content string) bool {
	lines := func(s string) int {
		return len(slices.DeleteFunc(strings.Split(s, "\n"), func(line string) bool { return !g.secrets.HasValue(line) }))
	}
	return g.secrets.HasValue(content) && (!g.secrets.HasValue(old) || lines(content) > lines(old))
}

// inspect applies the rules to all changes between two revisions, those made by
// commands too. It returns the paths that changed, or the reason to refuse them.
func (g guard) inspect(ctx context.Context, workspace reviewkit.Workspace, from, to string) (changed []string, refusal string, err error) {
	if changed, err = changedPaths(ctx, workspace, from, to); err != nil || len(changed) == 0 {
		return nil, "", err
	}
	var versions [2]map[string]reviewkit.File
	for i, revision := range []string{from, to} {
		if versions[i], err = readByPath(ctx, workspace, revision, changed); err != nil {
			return nil, "", err
		}
	}
	for _, path := range changed {
		old, now := string(versions[0][path].Content), versions[1][path]
		if refusal = g.whyProtected(path); refusal == "" && now.Path != "" {
			refusal = g.whyHarmful(path, []byte(old), now.Content)
		}
		// The built-in fixer may shrink a file, since edit_file makes it quote all that it removes.
		if refusal == "" && g.external && now.Path != "" && losesMostLines(old, string(now.Content)) {
			refusal = diffmap.FormatPath(path) + " lost most of its lines"
		}
		if refusal != "" {
			return nil, refusal, nil
		}
	}
	return changed, "", nil
}
