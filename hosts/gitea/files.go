package gitea

import (
	"cmp"
	"context"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
)

var fileModes = map[string]reviewkit.FileMode{
	"100644": reviewkit.ModeRegular, "100755": reviewkit.ModeExecutable, "120000": reviewkit.ModeSymlink, "160000": reviewkit.ModeSubmodule,
}

// ReadFiles implements [reviewkit.FileReader]. The revision is a commit's full SHA.
// It takes a request for each folder on the way, and one for each file that exists.
func (c *Client) ReadFiles(ctx context.Context, req reviewkit.ReadFilesRequest) (files []reviewkit.File, _ error) {
	op, err := c.inRepo(ctx, "read files of", req.Repo)
	if err = cmp.Or(err, checkCommit(req.Revision)); err != nil {
		return nil, err
	}
	if req.MaxBytes < 0 {
		return nil, invalid("the limit on a file's size is negative; leave it zero for the default")
	}
	trees := map[string][]sdk.GitEntry{}
	for _, path := range req.Paths {
		entry, err := op.entry(ctx, trees, req.Revision, path)
		if err != nil {
			return nil, err
		}
		mode, isFile := fileModes[entry.Mode]
		if !isFile {
			continue
		}
		content := []byte(entry.SHA)
		if mode != reviewkit.ModeSubmodule {
			var resp *sdk.Response
			if content, resp, err = c.api.Repositories.GetFile(ctx, op.owner, op.repo, req.Revision, path); err != nil {
				return nil, op.explain(resp, err)
			}
		}
		kept := min(len(content), cmp.Or(req.MaxBytes, reviewkit.DefaultMaxReadBytes))
		files = append(files, reviewkit.File{Path: path, Mode: mode, Content: content[:kept], Size: int64(len(content))})
	}
	return files, nil
}

// entry is empty for a path that does not exist. Trees holds those that have been read.
func (op operation) entry(ctx context.Context, trees map[string][]sdk.GitEntry, commit, path string) (entry sdk.GitEntry, err error) {
	entry = sdk.GitEntry{SHA: commit, Type: "tree"}
	for name := range strings.SplitSeq(path, "/") {
		if entry.Type != "tree" || !fs.ValidPath(path) {
			return sdk.GitEntry{}, nil
		}
		if trees[entry.SHA] == nil {
			if trees[entry.SHA], err = op.tree(ctx, entry.SHA); err != nil {
				return entry, err
			}
		}
		at := slices.IndexFunc(trees[entry.SHA], func(e sdk.GitEntry) bool { return e.Path == name })
		if at < 0 {
			return sdk.GitEntry{}, nil
		}
		entry = trees[entry.SHA][at]
	}
	return entry, nil
}

func (op operation) tree(ctx context.Context, sha string) (entries []sdk.GitEntry, _ error) {
	for page := 1; ; page++ {
		tree, resp, err := op.api.Git.GetTrees(ctx, op.owner, op.repo, sdk.ListTreeOptions{Ref: sha, ListOptions: sdk.ListOptions{Page: page}})
		if hasStatus(resp, http.StatusBadRequest) {
			return nil, op.fail(reviewkit.ErrNotFound, "it has no commit %s", sha)
		} else if err != nil {
			return nil, op.explain(resp, err)
		}
		if entries = append(entries, tree.Entries...); len(entries) >= tree.TotalCount || len(tree.Entries) == 0 {
			return entries, nil
		}
	}
}

func (op operation) repository(ctx context.Context) (*sdk.Repository, error) {
	repo, resp, err := op.api.Repositories.GetRepo(ctx, op.owner, op.repo)
	if err == nil && (repo.Owner == nil || repo.Permissions == nil) {
		return nil, op.fail(reviewkit.ErrUnavailable, "Gitea's answer lacks the repository's owner or permissions")
	}
	return repo, op.explain(resp, err)
}

// defaultBranch returns empty names for an empty repository.
func (op operation) defaultBranch(ctx context.Context) (name, commit string, _ error) {
	repo, err := op.repository(ctx)
	if err != nil || repo.Empty {
		return "", "", err
	}
	branch, resp, err := op.api.Repositories.GetRepoBranch(ctx, op.owner, op.repo, repo.DefaultBranch)
	if err != nil || branch.Commit == nil {
		return "", "", op.explain(resp, err)
	}
	return branch.Name, branch.Commit.ID, nil
}
