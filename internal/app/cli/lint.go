package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/review"
)

// lintReports are the files given with --lint.
type lintReports struct {
	reports []review.LintReport
	sources []review.FindingSource
	// globs match those that lie in the repository, where they would count as new files.
	globs []string
}

var globEscaper = strings.NewReplacer("[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, "*", "[*]", "?", "[?]", `\`, "?", ",", "?")

func readLintReports(ctx context.Context, names []string, repo string) (reports lintReports, err error) {
	if len(names) == 0 {
		return reports, nil
	}
	// A pull request can be reviewed outside any clone.
	root, _ := findRoot(ctx, repo)
	for _, name := range names {
		report := review.LintReport{Name: name, Root: root}
		if report.Content, err = os.ReadFile(name); err != nil {
			return reports, reviewkit.Errorf(reviewkit.ErrInvalid, "cannot read a lint report: %w", err)
		}
		if inside, ok := pathWithin(root, name); ok {
			reports.globs = append(reports.globs, "/"+globEscaper.Replace(inside))
		}
		for _, dir := range []string{filepath.Dir(name), "."} {
			if inside, ok := pathWithin(root, dir); ok {
				report.Dirs = append(report.Dirs, inside)
			}
		}
		sources, err := review.LintSources(report)
		if err != nil {
			return reports, err
		}
		reports.reports, reports.sources = append(reports.reports, report), append(reports.sources, sources...)
	}
	return reports, nil
}

// pathWithin returns a file's path from root, if it lies there.
func pathWithin(root, name string) (string, bool) {
	name, err := filepath.Abs(name)
	if err == nil {
		name, err = filepath.EvalSymlinks(name)
	}
	if err == nil {
		name, err = filepath.Rel(root, name)
	}
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}
