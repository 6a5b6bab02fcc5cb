package ghclient

import (
	"math"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

// Names are checked before they go into a path, because go-github escapes none.
var (
	repoPattern   = regexp.MustCompile(`^(\w[\w.-]{0,99})/([\w.-]{1,100})$`)
	loginPattern  = regexp.MustCompile(`^\w[\w.-]{0,99}(\[bot\])?$`)
	commitPattern = regexp.MustCompile(`^([0-9a-fA-F]{40}|[0-9a-fA-F]{64})$`)

	pullPathPattern  = regexp.MustCompile(`^/([^/]+/[^/]+)/pull/([0-9]+)(?:/.*|\.diff|\.patch)?$`)
	scpRemotePattern = regexp.MustCompile(`^(?:[^@/]+@)?([\w.-]+):/?([^/].*)$`)
)

type repository struct {
	owner, name string
}

func (r repository) String() string { return r.owner + "/" + r.name }

func parseRepository(s string) (repository, error) {
	match := repoPattern.FindStringSubmatch(s)
	if match == nil || match[2] == "." || match[2] == ".." {
		return repository{}, invalid("%q is not a repository's name; write it as owner/repo", hostkit.Quote(s))
	}
	return repository{owner: match[1], name: match[2]}, nil
}

// repositoryOf checks a conversation's name and number.
func repositoryOf(conversation reviewkit.Conversation) (repository, error) {
	if conversation.Number < 1 || conversation.Number > math.MaxInt32 {
		return repository{}, invalid("%d is not the number of an issue or a pull request", conversation.Number)
	}
	return parseRepository(conversation.Repo)
}

func checkCommit(commit string) error {
	if !commitPattern.MatchString(commit) {
		return invalid("%q is not a commit's full SHA", hostkit.Quote(commit))
	}
	return nil
}

// ParseRef reads "owner/repo#7", or the address of a pull request's page on
// the client's host.
func (c *Client) ParseRef(ref string) (reviewkit.Conversation, error) {
	ref = strings.TrimSpace(ref)
	repo, digits, _ := strings.Cut(ref, "#")
	if u, err := url.Parse(ref); err == nil && isHTTP(u) {
		if hostOf(u) != c.at.web.Host {
			return reviewkit.Conversation{}, c.otherHost("pull request", hostOf(u))
		}
		repo, digits = "", ""
		if match := pullPathPattern.FindStringSubmatch(strings.TrimPrefix(u.Path, c.at.web.Path)); match != nil {
			repo, digits = match[1], match[2]
		}
	}
	number, numberErr := strconv.ParseUint(digits, 10, 31)
	conversation := reviewkit.Conversation{Repo: repo, Number: int(number)}
	if _, err := repositoryOf(conversation); err != nil || numberErr != nil {
		return reviewkit.Conversation{}, invalid("%q names no pull request; write owner/repo#7 or %s/owner/repo/pull/7",
			hostkit.QuoteAddress(ref), c.at.web)
	}
	return conversation, nil
}

// RepoOf returns the "owner/repo" of a git remote on the client's host. It
// reads the https, ssh and git@host:path forms.
func (c *Client) RepoOf(remoteURL string) (string, error) {
	remoteURL = strings.TrimSpace(remoteURL)
	u, err := url.Parse(remoteURL)
	if match := scpRemotePattern.FindStringSubmatch(remoteURL); match != nil {
		u, err = &url.URL{Scheme: "ssh", Host: match[1], Path: "/" + match[2]}, nil
	}
	if err == nil && u.Host != "" {
		if !c.serves(u) {
			return "", c.otherHost("git remote", hostOf(u))
		}
		path := u.Path
		if isHTTP(u) {
			path = strings.TrimPrefix(path, c.at.web.Path+"/")
		}
		if repo, err := parseRepository(strings.TrimSuffix(strings.Trim(path, "/"), ".git")); err == nil {
			return repo.String(), nil
		}
	}
	return "", invalid("the git remote %q is no repository on %s; name the pull request as owner/repo#7",
		hostkit.QuoteAddress(remoteURL), c.at.web.Host)
}

// serves reports whether a git remote is on the client's host. SSH has a port
// of its own, and on github.com a second name.
func (c *Client) serves(remote *url.URL) bool {
	if isHTTP(remote) {
		return hostOf(remote) == c.at.web.Host
	}
	name := strings.ToLower(remote.Hostname())
	return name == c.at.web.Hostname() || name == "ssh."+c.at.web.Hostname()
}

func (c *Client) otherHost(what, host string) error {
	return invalid("the %s is on %q, but the GitHub host is %s; to use another, set GITHUB_SERVER_URL and a token for it",
		what, hostkit.Quote(host), c.at.web.Host)
}
