package workspace

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// MatchRequest asks which files some of git's pathspecs name.
type MatchRequest struct {
	// Change has the files: those of its head and of its merge base.
	Change reviewkit.Change
	// Dir is the folder that Pathspecs start from. Empty means the current one.
	Dir       string
	Pathspecs []string
}

// Match returns the files that pathspecs name, changed or not, sorted. A pathspec
// that names none is [reviewkit.ErrNotFound].
func (r *Repository) Match(ctx context.Context, req MatchRequest) ([]string, error) {
	from, to, err := r.endpoints(ctx, reviewkit.DiffRequest{Base: req.Change.Base, Head: req.Change.Head})
	if err != nil {
		return nil, err
	}
	temp, err := os.MkdirTemp(r.scratch, "index-")
	if err != nil {
		return nil, errDisk("make an index", err)
	}
	defer func() { _ = os.RemoveAll(temp) }() // Close removes what this cannot.
	g := r.isolated.withEnv("GIT_INDEX_FILE="+filepath.Join(temp, "index"), "GIT_LITERAL_PATHSPECS=0")
	if r.workTree != "" {
		g = g.in(req.Dir).withEnv("GIT_WORK_TREE=" + r.workTree)
	}
	if _, err := g.output(ctx, "read-tree", to); err != nil {
		return nil, err
	}
	list := []string{"ls-files", "-z", "--full-name", "--with-tree=" + from}
	out, err := g.explainedBy(explainPathspec).output(ctx, slices.Concat(list, []string{"--error-unmatch", "--"}, req.Pathspecs)...)
	if err != nil {
		return nil, err
	}
	if out == "" {
		return nil, reviewkit.Errorf(reviewkit.ErrNotFound, "the paths exclude every file")
	}
	return slices.Compact(strings.Split(strings.TrimSuffix(out, "\x00"), "\x00")), nil
}

func explainPathspec(stderr string, err error) error {
	_, rest, _ := strings.Cut(stderr, "error: pathspec '")
	if path, _, unmatched := strings.Cut(rest, "' did not match"); unmatched {
		return reviewkit.Errorf(reviewkit.ErrNotFound, "%q matches no file on either side of the change: check its spelling, and that git does not ignore it", path)
	}
	if exitCode(err) == exitFatal {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "bad path: %s", reason(stderr, err))
	}
	return err
}
