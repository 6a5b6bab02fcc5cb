package workspace

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/gitversion"
	"github.com/reviewkit/reviewkit/internal/tempdir"
)

const defaultSearchTimeout = 20 * time.Second

// Options adjusts a [Repository]. The zero value works.
type Options struct {
	// TempDir is where the private directory is made. Empty means [os.TempDir].
	TempDir string
	// SearchTimeout bounds one search, which then returns what it has as
	// truncated. Zero means 20 seconds.
	SearchTimeout time.Duration
	// GitDir and WorkTree are the GIT_DIR and GIT_WORK_TREE that git gave a hook, for
	// a repository that [Open] cannot find from a folder. The process's own are ignored.
	GitDir, WorkTree string
}

func (o Options) check() error {
	if o.SearchTimeout < 0 {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "SearchTimeout is negative: use 0 for the default")
	}
	return nil
}

// Repository is a git repository, opened for reading. It is safe for
// concurrent use. Its requests take any revision that git does, but only a SHA
// always gets the same answer.
type Repository struct {
	layout
	// temp is the private directory, and scratch its path.
	temp          tempdir.Dir
	scratch       string
	searchTimeout time.Duration
	// user is a git that sees the repository's refs and configuration, and isolated
	// sees neither. Both read its objects, and write new ones to the scratch
	// directory.
	user, isolated git
	objects        objectPool
	// promisor is the remote that completes a partial clone, or empty.
	promisor string
	// shallowFile lists the commits at which a shallow clone's history is cut.
	shallowFile string
	// fetcher is nil unless the repository came from [Fetch].
	fetcher *fetcher

	closed atomic.Bool
	// commits holds the SHAs known to be commits, and withTrees those of a
	// partial clone whose trees are all present.
	commits, withTrees sync.Map
	// mergeBases maps a [reviewkit.Change] to a SHA.
	mergeBases sync.Map
	// snapshots maps the SHA of each snapshot of the working tree to that of its parent.
	snapshots sync.Map
}

var _ reviewkit.Workspace = (*Repository)(nil)

// Open opens the repository that dir is in: a clone of any kind, a linked
// worktree or a bare repository. The caller must close it.
func Open(ctx context.Context, dir string, opts Options) (*Repository, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	if _, err := gitversion.Check(ctx); err != nil {
		return nil, err
	}
	g, err := findGit()
	if err != nil {
		return nil, err
	}
	where, err := opts.locate(ctx, g, dir)
	if err != nil {
		return nil, err
	}
	r, err := newRepository(g, where, opts)
	if err != nil {
		return nil, err
	}
	if r.promisor, err = findPromisor(ctx, r.user); err != nil {
		_ = r.Close() // The first error is the one to report.
		return nil, err
	}
	return r, nil
}

func newRepository(g git, where layout, opts Options) (*Repository, error) {
	temp, err := makeScratch(opts.TempDir, where)
	if err != nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "cannot make a temporary directory: set TMPDIR to a writable one (%w)", err)
	}
	scratch := temp.Path
	r := &Repository{
		temp:          temp,
		layout:        where,
		scratch:       scratch,
		shallowFile:   filepath.Join(where.commonDir, "shallow"),
		searchTimeout: cmp.Or(opts.SearchTimeout, defaultSearchTimeout),
		user:          userView(g, where, scratch),
		isolated:      isolatedView(g, scratch),
	}
	r.objects.git = r.isolated
	return r, nil
}

// Root returns the top of the working tree, or the git directory if there is
// no working tree.
func (r *Repository) Root() string { return cmp.Or(r.workTree, r.gitDir) }

// Address identifies the repository on this machine: it is the URL that [Fetch] was
// given, or else the git directory, which linked worktrees share.
func (r *Repository) Address() string {
	if r.fetcher != nil {
		return r.fetcher.host.url
	}
	return r.commonDir
}

// Close removes the private directory, and with it every snapshot. A mirror
// stays in the cache, and may be evicted from then on.
func (r *Repository) Close() error {
	r.closed.Store(true)
	r.objects.close()
	err := r.temp.Remove()
	if r.fetcher != nil {
		err = errors.Join(err, r.fetcher.store.release())
	}
	return err
}

func (r *Repository) checkOpen() error {
	if r.closed.Load() {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "the repository is closed: open it again")
	}
	return nil
}
