package ghclient

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// Link implements [reviewkit.Linker].
func (c *Client) Link(req reviewkit.LinkRequest) string {
	link := fmt.Sprintf("%s/%s/blob/%s/%s", c.at.web, escapePath(req.Repo), url.PathEscape(req.Commit), escapePath(req.Path))
	if req.Line < 1 {
		return link
	}
	if isRendered(req.Path) {
		link += "?plain=1"
	}
	if req.StartLine > 0 && req.StartLine < req.Line {
		return fmt.Sprintf("%s#L%d-L%d", link, req.StartLine, req.Line)
	}
	return fmt.Sprintf("%s#L%d", link, req.Line)
}

// isRendered reports whether GitHub shows a file without line numbers by default.
func isRendered(file string) bool {
	switch strings.ToLower(path.Ext(file)) {
	case ".md", ".mdx", ".markdown", ".rst", ".adoc", ".asciidoc", ".org", ".textile", ".rdoc", ".pod", ".csv", ".tsv":
		return true
	default:
		return false
	}
}

// escapePath keeps a path's slashes, unless they would let it climb out.
func escapePath(p string) string {
	segments := strings.Split(p, "/")
	if slices.Contains(segments, "..") {
		return url.PathEscape(p)
	}
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return strings.Join(segments, "/")
}
