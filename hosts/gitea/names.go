package gitea

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

const repoName = `\w[\w.-]*/\.*[\w-][\w.-]*`

var (
	repoPattern    = regexp.MustCompile(`^` + repoName + `$`)
	refPattern     = regexp.MustCompile(`^(` + repoName + `)#([1-9]\d{0,8})$`)
	pullPattern    = regexp.MustCompile(`^(` + repoName + `)/pulls/([1-9]\d{0,8})(?:/.*|\.diff|\.patch)?$`)
	loginPattern   = regexp.MustCompile(`^\w[\w.-]*$`)
	commitPattern  = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	versionPattern = regexp.MustCompile(`^(?:.*gitea-)?(\d+)\.(\d+)\.(\d+)`)
)

func splitRepo(repo string) (owner, name string, err error) {
	if owner, name, _ = strings.Cut(repo, "/"); !repoPattern.MatchString(repo) {
		err = invalid("%q is not a repository's name; write it as owner/repo", hostkit.Quote(repo))
	}
	return owner, name, err
}

func (op *operation) requireCommit(commit string) {
	op.require(commitPattern.MatchString(commit), reviewkit.ErrInvalid, "%q is not a commit's full SHA", commit)
}

// versionOf reads Gitea's version. Forgejo's, as in "13.0.1+gitea-1.22.0", ends with the one whose API it has.
func versionOf(version string) (numbers []int) {
	for _, part := range versionPattern.FindStringSubmatch(version) {
		if number, err := strconv.Atoi(part); err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// ParseRef reads "owner/repo#7", or the address of a pull request's page on the client's server.
func (c *Client) ParseRef(ref string) (reviewkit.Conversation, error) {
	match := refPattern.FindStringSubmatch(strings.TrimSpace(ref))
	if path, here := c.site.Path(ref); here {
		match = pullPattern.FindStringSubmatch(path)
	}
	if match == nil {
		return reviewkit.Conversation{}, invalid("%q names no pull request on this server; write owner/repo#7 or %s/owner/repo/pulls/7", hostkit.QuoteAddress(ref), c.site)
	}
	number, err := strconv.Atoi(match[2])
	return reviewkit.Conversation{Repo: match[1], Number: number}, err
}

// RepoOf returns the "owner/repo" of a git remote on the client's server.
func (c *Client) RepoOf(remoteURL string) (string, error) {
	path, here := c.site.Path(remoteURL)
	if repo := strings.TrimSuffix(path, ".git"); here && repoPattern.MatchString(repo) {
		return repo, nil
	}
	return "", invalid("the git remote %q is no repository on %s; name the pull request as owner/repo#7", hostkit.QuoteAddress(remoteURL), c.site)
}

// RepoByID returns the present name of the repository with Gitea's ID.
func (c *Client) RepoByID(ctx context.Context, id int64) (string, error) {
	op := c.start(ctx, fmt.Sprint("look up repository ", id), nil)
	return result(op, one(c.api.Repositories.GetRepoByID(op.ctx, id)).in(op).FullName)
}

// Link implements [reviewkit.Linker]. Without the query, a rendered file shows no lines.
func (c *Client) Link(req reviewkit.LinkRequest) string {
	link := c.site.Page(req.Repo + "/src/commit/" + req.Commit + "/" + req.Path)
	switch {
	case req.Line < 1:
		return link
	case req.StartLine > 0 && req.StartLine < req.Line:
		return fmt.Sprintf("%s?display=source#L%d-L%d", link, req.StartLine, req.Line)
	}
	return fmt.Sprintf("%s?display=source#L%d", link, req.Line)
}

// Remote says where to fetch a pull request's commits. The base repository has a fork's too.
func (c *Client) Remote(pr reviewkit.PullRequest) reviewkit.Remote {
	remote := c.RemoteOf(pr.Conversation.Repo, pr.Change.Base, pr.Change.Head)
	remote.Refs = []string{fmt.Sprintf("refs/pull/%d/head", pr.Conversation.Number)}
	return remote
}

// RemoteOf says where to fetch commits of a repository.
func (c *Client) RemoteOf(repo string, commits ...string) reviewkit.Remote {
	return reviewkit.Remote{URL: c.site.Page(repo + ".git"), Commits: commits, Credentials: func(context.Context, bool) (reviewkit.Credentials, error) {
		if _, _, err := splitRepo(repo); err != nil {
			return reviewkit.Credentials{}, err
		}
		return reviewkit.Credentials{Username: "token", Password: c.token}, nil
	}}
}
