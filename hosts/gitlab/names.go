package gitlab

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

const projectPath = `\w[\w.-]*(?:/\.?\w[\w.-]*)+`

var (
	repoPattern   = regexp.MustCompile(`^` + projectPath + `$`)
	refPattern    = regexp.MustCompile(`^(` + projectPath + `)[!#]([1-9]\d{0,8})$`)
	pagePattern   = regexp.MustCompile(`^(` + projectPath + `)(?:/-)?/merge_requests/([1-9]\d{0,8})(?:/.*|\.diff|\.patch)?$`)
	commitPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
)

// ParseRef reads "group/project!7", "group/project#7", or the address of a merge request's
// page on the client's host. Groups may be nested.
func (c *Client) ParseRef(ref string) (reviewkit.Conversation, error) {
	match := refPattern.FindStringSubmatch(strings.TrimSpace(ref))
	if path, here := c.site.Path(ref); here {
		match = pagePattern.FindStringSubmatch(path)
	}
	if match == nil {
		return reviewkit.Conversation{}, invalid("%q names no merge request on %s; write group/project!7 or its page's address, or set %s",
			hostkit.QuoteAddress(ref), c.site, urlSetting)
	}
	number, err := strconv.Atoi(match[2])
	return reviewkit.Conversation{Repo: match[1], Number: number}, err
}

// RepoOf returns the "group/project" of a git remote on the client's host.
func (c *Client) RepoOf(remoteURL string) (string, error) {
	path, here := c.site.Path(remoteURL)
	if repo := strings.TrimSuffix(path, ".git"); here && repoPattern.MatchString(repo) {
		return repo, nil
	}
	return "", invalid("the git remote %q is no project on %s; name the merge request as group/project!7, or set %s",
		hostkit.QuoteAddress(remoteURL), c.site, urlSetting)
}

// RepoByID returns the name of the project with GitLab's numeric ID.
func (c *Client) RepoByID(ctx context.Context, id int64) (string, error) {
	op := &operation{Client: c, ctx: ctx, action: fmt.Sprintf("find project %d", id)}
	return result(op, get[gl.Project](op, projectWithID(id)).PathWithNamespace)
}

func projectWithID(id int64) string { return "projects/" + strconv.FormatInt(id, 10) }

// Remote says where to fetch a merge request's commits: always from the target project.
func (c *Client) Remote(pr reviewkit.PullRequest) reviewkit.Remote {
	remote := c.RemoteOf(pr.Conversation.Repo, pr.Change.Base, pr.Change.Head)
	remote.Refs = []string{fmt.Sprintf("refs/merge-requests/%d/head", pr.Conversation.Number)}
	return remote
}

// RemoteOf says where to fetch commits of a project.
func (c *Client) RemoteOf(repo string, commits ...string) reviewkit.Remote {
	return reviewkit.Remote{URL: c.site.Page(repo) + ".git", Commits: commits, Credentials: func(ctx context.Context, _ bool) (reviewkit.Credentials, error) {
		return result(c.onProject(ctx, "reach", repo), reviewkit.Credentials{Username: "oauth2", Password: c.token})
	}}
}

// Link implements [reviewkit.Linker].
func (c *Client) Link(req reviewkit.LinkRequest) string {
	link := c.site.Page(req.Repo + "/-/blob/" + req.Commit + "/" + req.Path)
	// A rendered file, such as Markdown, shows its lines only with "plain".
	switch {
	case req.Line < 1:
		return link
	case req.StartLine > 0 && req.StartLine < req.Line:
		return fmt.Sprintf("%s?plain=1#L%d-%d", link, req.StartLine, req.Line)
	}
	return fmt.Sprintf("%s?plain=1#L%d", link, req.Line)
}

// pathOf is where a conversation is below its project, in the API and among the pages.
func pathOf(conversation reviewkit.Conversation) string {
	if conversation.Issue {
		return "/issues/" + strconv.Itoa(conversation.Number)
	}
	return "/merge_requests/" + strconv.Itoa(conversation.Number)
}

func (op *operation) requireCommit(sha string) {
	op.require(commitPattern.MatchString(sha), reviewkit.ErrInvalid, strconv.Quote(hostkit.Quote(sha))+" is not a commit's full SHA")
}
