package gitlab

import (
	"cmp"
	"context"
	"io/fs"
	"path"
	"slices"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
)

var fileModes = map[string]reviewkit.FileMode{
	"100644": reviewkit.ModeRegular, "100664": reviewkit.ModeRegular, "100755": reviewkit.ModeExecutable,
	"120000": reviewkit.ModeSymlink, "160000": reviewkit.ModeSubmodule,
}

// ReadFiles implements [reviewkit.FileReader]. The revision is a commit's full SHA. It lists
// each file's directory, since only that knows the file's mode.
func (c *Client) ReadFiles(ctx context.Context, req reviewkit.ReadFilesRequest) (files []reviewkit.File, err error) {
	if req.MaxBytes < 0 {
		return nil, invalid("the limit on a file's size is negative; leave it zero for the default")
	}
	if err := checkCommit(req.Revision); err != nil {
		return nil, err
	}
	action, listed := "read files of "+req.Repo, map[string][]*gl.TreeNode{}
	for _, name := range req.Paths {
		if !fs.ValidPath(name) || strings.Contains(name, "\x00") {
			continue
		}
		dir, _ := path.Split(name)
		if _, known := listed[dir]; !known {
			listed[dir], err = all(ctx, action, func(page ...gl.RequestOptionFunc) ([]*gl.TreeNode, *gl.Response, error) {
				return c.api.Repositories.ListTree(req.Repo, &gl.ListTreeOptions{ListOptions: fullPage, Ref: &req.Revision, Path: new(strings.TrimSuffix(dir, "/"))}, page...)
			})
			if err != nil && !isMissing(err) {
				return nil, err
			}
		}
		i := slices.IndexFunc(listed[dir], func(node *gl.TreeNode) bool { return node.Path == name && fileModes[node.Mode] != "" })
		if i < 0 {
			continue
		}
		node := listed[dir][i]
		content := []byte(node.ID)
		if fileModes[node.Mode] != reviewkit.ModeSubmodule {
			var resp *gl.Response
			if content, resp, err = c.api.Repositories.RawBlobContent(req.Repo, node.ID, gl.WithContext(ctx)); err != nil {
				return nil, explain(action, resp, err)
			}
		}
		kept := content[:min(len(content), cmp.Or(req.MaxBytes, reviewkit.DefaultMaxReadBytes))]
		files = append(files, reviewkit.File{Path: name, Mode: fileModes[node.Mode], Content: kept, Size: int64(len(content))})
	}
	if len(files) > 0 {
		return files, nil
	}
	// A missing directory and a missing commit get the same answer.
	_, err = got(c.api.Commits.GetCommit(req.Repo, req.Revision, nil, gl.WithContext(ctx))).to(action)
	return nil, err
}
