package hostkit

import (
	"net/url"
	"regexp"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// Site is the address of a host's pages. It tells which addresses are on that host,
// so that a token is never used for another's.
type Site struct {
	scheme, host, path string
}

// ParseSite reads an address such as "https://example.com/git". Setting names it in
// the error, which is [reviewkit.ErrInvalid].
func ParseSite(setting, address string) (Site, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || !isHTTP(u) || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return Site{}, reviewkit.Errorf(reviewkit.ErrInvalid,
			"%s is not a server's address: write it as https://example.com, with no user, password or query", setting)
	}
	return Site{scheme: u.Scheme, host: hostOf(u), path: strings.TrimRight(u.Path, "/")}, nil
}

// String returns the address with no slash at its end.
func (s Site) String() string {
	return (&url.URL{Scheme: s.scheme, Host: s.host, Path: s.path}).String()
}

// Page returns the address of a path below the site, with each of its parts escaped.
func (s Site) Page(path string) string {
	return s.String() + "/" + strings.ReplaceAll(url.PathEscape(path), "%2F", "/")
}

var scpRemote = regexp.MustCompile(`^(?:[^@/]+@)?([\w.-]+):/?([^/].*)$`)

// Path returns what follows the site in the address of a page or a git remote,
// with no slash at either end. It reads the http, ssh and git@host:path forms, and
// reports false for an address that is elsewhere.
func (s Site) Path(address string) (string, bool) {
	address = strings.TrimSpace(address)
	u, err := url.Parse(address)
	if match := scpRemote.FindStringSubmatch(address); match != nil {
		u, err = &url.URL{Scheme: "ssh", Host: match[1], Path: match[2]}, nil
	}
	switch {
	case err != nil || u.Host == "":
		return "", false
	case isHTTP(u):
		path, below := strings.CutPrefix(u.Path, s.path+"/")
		return strings.Trim(path, "/"), below && hostOf(u) == s.host
	}
	// SSH has a port of its own, and no prefix.
	return strings.Trim(u.Path, "/"), strings.EqualFold(u.Hostname(), (&url.URL{Host: s.host}).Hostname())
}

func isHTTP(u *url.URL) bool { return (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" }

// hostOf returns the host in lower case, without its scheme's usual port.
func hostOf(u *url.URL) string {
	return strings.TrimSuffix(strings.ToLower(u.Host), ":"+portOf(&url.URL{Scheme: u.Scheme}))
}

// QuoteAddress is [Quote] for an address, without the parts that can hold a token.
func QuoteAddress(address string) string {
	address, _, _ = strings.Cut(address[strings.LastIndex(address, "@")+1:], "?")
	return Quote(address)
}
