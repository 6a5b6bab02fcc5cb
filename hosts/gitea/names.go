package gitea

import (
	"context"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

var (
	repoPattern   = regexp.MustCompile(`^(\w[\w.-]*)/([\w.-]+)$`)
	loginPattern  = regexp.MustCompile(`^\w[\w.-]*$`)
	commitPattern = regexp.MustCompile(`^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)
	pullPattern   = regexp.MustCompile(`^([^/]+/[^/]+)/pulls/([0-9]+)(?:/.*|\.diff|\.patch)?$`)
)

func splitRepo(repo string) (owner, name string, _ error) {
	match := repoPattern.FindStringSubmatch(repo)
	if match == nil || match[2] == "." || match[2] == ".." {
		return "", "", invalid("%q is not a repository's name; write it as owner/repo", hostkit.Quote(repo))
	}
	return match[1], match[2], nil
}

func checkCommit(commit string) error {
	if !commitPattern.MatchString(commit) {
		return invalid("%q is not a commit's full SHA", hostkit.Quote(commit))
	}
	return nil
}

// ParseRef reads "owner/repo#7", or the address of a pull request's page on the client's server.
func (c *Client) ParseRef(ref string) (reviewkit.Conversation, error) {
	repo, digits, _ := strings.Cut(strings.TrimSpace(ref), "#")
	if path, here := c.site.Path(ref); here {
		if match := pullPattern.FindStringSubmatch(path); match != nil {
			repo, digits = match[1], match[2]
		}
	}
	number, numberErr := strconv.ParseUint(digits, 10, 31)
	if _, _, err := splitRepo(repo); err != nil || numberErr != nil || number == 0 {
		return reviewkit.Conversation{}, invalid("%q names no pull request on this server; write owner/repo#7 or %s/owner/repo/pulls/7", withoutUser(ref), c.site)
	}
	return reviewkit.Conversation{Repo: repo, Number: int(number)}, nil
}

// RepoOf returns the "owner/repo" of a git remote on the client's server.
func (c *Client) RepoOf(remoteURL string) (string, error) {
	path, here := c.site.Path(remoteURL)
	repo := strings.TrimSuffix(path, ".git")
	if _, _, err := splitRepo(repo); err != nil || !here {
		return "", invalid("the git remote %q is no repository on %s; name the pull request as owner/repo#7", withoutUser(remoteURL), c.site)
	}
	return repo, nil
}

// withoutUser drops all before an address's last "@", where a token may be.
func withoutUser(address string) string {
	return hostkit.Quote(address[strings.LastIndex(address, "@")+1:])
}

// RepoByID returns the present name of the repository with Gitea's ID.
func (c *Client) RepoByID(ctx context.Context, id int64) (string, error) {
	repo, resp, err := c.api.Repositories.GetRepoByID(ctx, id)
	if err != nil {
		return "", explain(fmt.Sprintf("look up repository %d", id), resp, err)
	}
	return repo.FullName, nil
}

// Link implements [reviewkit.Linker].
func (c *Client) Link(req reviewkit.LinkRequest) string {
	link := c.page(req.Repo + "/src/commit/" + req.Commit + "/" + req.Path)
	if req.Line < 1 {
		return link
	}
	// Without this query, a file that Gitea renders has no line numbers.
	if req.StartLine > 0 && req.StartLine < req.Line {
		return fmt.Sprintf("%s?display=source#L%d-L%d", link, req.StartLine, req.Line)
	}
	return fmt.Sprintf("%s?display=source#L%d", link, req.Line)
}

// page returns the address of a path on the server, which cannot climb out with "..".
func (c *Client) page(path string) string {
	return c.site.String() + "/" + strings.ReplaceAll(strings.ReplaceAll(url.PathEscape(path), "%2F", "/"), "/../", "%2F..%2F")
}

// Remote says where to fetch a pull request's commits: always from the base
// repository, which has those of a fork too.
func (c *Client) Remote(pr reviewkit.PullRequest) reviewkit.Remote {
	remote := c.RemoteOf(pr.Conversation.Repo, pr.Change.Base, pr.Change.Head)
	remote.Refs = []string{fmt.Sprintf("refs/pull/%d/head", pr.Conversation.Number)}
	return remote
}

// RemoteOf says where to fetch commits of a repository.
func (c *Client) RemoteOf(repo string, commits ...string) reviewkit.Remote {
	return reviewkit.Remote{
		URL: c.page(repo + ".git"), Commits: commits,
		Credentials: func(context.Context, bool) (reviewkit.Credentials, error) {
			_, _, err := splitRepo(repo)
			if err != nil {
				return reviewkit.Credentials{}, err
			}
			return reviewkit.Credentials{Username: "token", Password: c.token}, nil
		},
	}
}
