package workspace

import (
	"context"
	"os"
	"strings"
	"unicode"

	"github.com/reviewkit/reviewkit"
)

// Change resolves two revisions to SHAs, and checks that they have a merge base.
//
// An empty base is the default branch: the one that a remote's HEAD names, or
// else main, master, trunk or develop. In a repository with no commit yet it is
// an empty commit, so that every file is new. So is the base HEAD there, the base
// HEAD~1 on a first commit, and the ID of the empty tree anywhere.
//
// An empty head is the working tree, as a commit on top of HEAD that lasts
// until Close, or HEAD itself if nothing differs. The commit has staged,
// unstaged and new files, under the user's excludes, line-ending rules and
// clean filters. A nested repository that git does not track is left out.
func (r *Repository) Change(ctx context.Context, base, head string) (reviewkit.Change, error) {
	if err := r.checkOpen(); err != nil {
		return reviewkit.Change{}, err
	}
	var change reviewkit.Change
	var err error
	var emptyRoot string
	if head == "" {
		change.Head, emptyRoot, err = r.snapshot(ctx)
	} else {
		change.Head, err = r.resolve(ctx, head)
	}
	if err != nil {
		return reviewkit.Change{}, err
	}
	switch {
	case emptyRoot != "" && (base == "" || base == "HEAD"):
		change.Base = emptyRoot
	case base == "":
		change.Base, err = r.defaultBranch(ctx)
	default:
		change.Base, err = r.resolveBase(ctx, base, change.Head)
	}
	if err != nil {
		return reviewkit.Change{}, err
	}
	if _, err := r.mergeBase(ctx, change.Base, change.Head); err != nil {
		return reviewkit.Change{}, err
	}
	return change, nil
}

// emptyTrees holds the ID of the empty tree in each object format.
var emptyTrees = map[string]string{
	"sha1":   "4b825dc642cb6eb9a060e54bf8d69288fbee4904",
	"sha256": "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321",
}

// resolveBase also takes the names of what comes before a root commit.
func (r *Repository) resolveBase(ctx context.Context, base, head string) (string, error) {
	if base != emptyTrees[r.objectFormat] && !r.isBeforeFirstCommit(ctx, base) {
		return r.resolve(ctx, base)
	}
	sha, err := r.emptyCommit(ctx)
	if err == nil {
		r.rememberMergeBase(sha, head, sha)
	}
	return sha, err
}

// isBeforeFirstCommit reports whether base names the parent of a HEAD that never had one.
func (r *Repository) isBeforeFirstCommit(ctx context.Context, base string) bool {
	if base != "HEAD~1" && base != "HEAD~" && base != "HEAD^" || r.isShallow() {
		return false
	}
	count, err := r.user.output(ctx, "rev-list", "--count", "--max-count=2", "HEAD", "--")
	return err == nil && count == "1"
}

// Tree returns the ID of a revision's tree. Revisions with the same files have the same one.
func (r *Repository) Tree(ctx context.Context, revision string) (string, error) {
	sha, err := r.resolveWithTrees(ctx, revision)
	if err != nil {
		return "", err
	}
	return r.user.output(ctx, "rev-parse", "--verify", sha+"^{tree}")
}

// resolve returns the SHA of the commit that a revision names.
func (r *Repository) resolve(ctx context.Context, revision string) (string, error) {
	if err := r.checkOpen(); err != nil {
		return "", err
	}
	if revision == "" || revision[0] == '-' || strings.ContainsFunc(revision, unicode.IsControl) {
		return "", reviewkit.Errorf(reviewkit.ErrInvalid, "%q is not a revision: name a branch, a tag or a commit", revision)
	}
	if _, known := r.commits.Load(revision); known {
		return revision, ctx.Err()
	}
	if sha := strings.ToLower(revision); r.fetcher != nil && isObjectID(sha) {
		return sha, r.ensureCommits(ctx, []string{sha}, nil)
	}
	sha, err := r.lookUp(ctx, revision+"^{commit}")
	if err != nil {
		return "", err
	}
	if sha == "" && r.fetcher != nil {
		return "", reviewkit.Errorf(reviewkit.ErrNotFound, "unknown revision %q: name a commit by its full SHA", revision)
	}
	if sha == "" {
		return "", reviewkit.Errorf(reviewkit.ErrNotFound, "unknown revision %q: check its spelling, or run git fetch", revision)
	}
	r.commits.Store(sha, true)
	return sha, nil
}

// lookUp returns the ID of the object that name names, or "" if there is none.
func (r *Repository) lookUp(ctx context.Context, name string) (string, error) {
	id, err := r.user.output(ctx, "rev-parse", "--verify", "--quiet", name)
	// Git dies, instead of answering no, on a name such as @{upstream}.
	if exitCode(err) == 1 || exitCode(err) == exitFatal && strings.Contains(name, "@{") || err == nil && !isObjectID(id) {
		return "", nil
	}
	return id, err
}

// defaultBranch returns the SHA at the tip of the default branch.
func (r *Repository) defaultBranch(ctx context.Context) (string, error) {
	out, err := r.user.output(ctx, "for-each-ref", "--format=%(refname) %(objecttype) %(objectname)", "refs/heads", "refs/remotes")
	if err != nil {
		return "", err
	}
	var refs []string
	tips := map[string]string{}
	for line := range strings.SplitSeq(out, "\n") {
		ref, tip, _ := strings.Cut(line, " ")
		refs, tips[ref] = append(refs, ref), tip
	}
	candidates := []string{"refs/remotes/origin/HEAD"}
	for _, ref := range refs {
		if strings.HasPrefix(ref, "refs/remotes/") && strings.HasSuffix(ref, "/HEAD") {
			candidates = append(candidates, ref)
		}
	}
	for _, name := range []string{"main", "master", "trunk", "develop"} {
		candidates = append(candidates, "refs/remotes/origin/"+name, "refs/remotes/upstream/"+name, "refs/heads/"+name)
	}
	// The only branch is the default, unless this clone left out others: a branch
	// compared with itself would have no changes to review.
	if len(refs) == 1 && strings.HasPrefix(refs[0], "refs/heads/") && !r.isShallow() {
		candidates = append(candidates, refs[0])
	}
	for _, candidate := range candidates {
		if sha, isCommit := strings.CutPrefix(tips[candidate], "commit "); isCommit {
			return sha, nil
		}
		if tips[candidate] != "" {
			return r.resolve(ctx, candidate)
		}
	}
	return "", reviewkit.Errorf(reviewkit.ErrNotFound, "cannot tell which branch is the default: name the base, after fetching it if this clone lacks it")
}

func (r *Repository) mergeBase(ctx context.Context, base, head string) (string, error) {
	if sha, known := r.mergeBases.Load(reviewkit.Change{Base: base, Head: head}); known {
		return sha.(string), nil
	}
	if err := r.checkHistory(ctx, base, head); err != nil {
		return "", err
	}
	sha, err := r.user.output(ctx, "merge-base", base, head)
	switch {
	case err == nil:
		r.rememberMergeBase(base, head, sha)
		return sha, nil
	case exitCode(err) != 1:
		return "", err
	case r.isShallow():
		return "", reviewkit.Errorf(reviewkit.ErrNotFound, "%.12s and %.12s have no merge base in this shallow clone: run git fetch --unshallow", base, head)
	}
	return "", reviewkit.Errorf(reviewkit.ErrNotFound, "%.12s and %.12s have no merge base: name a base that shares history with the change", base, head)
}

func (r *Repository) rememberMergeBase(base, head, mergeBase string) {
	r.mergeBases.Store(reviewkit.Change{Base: base, Head: head}, mergeBase)
	for _, sha := range []string{base, head, mergeBase} {
		r.commits.Store(sha, true)
	}
}

func (r *Repository) isShallow() bool {
	_, err := os.Stat(r.shallowFile)
	return err == nil
}
