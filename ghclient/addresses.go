package ghclient

import (
	"cmp"
	"net/url"
	"strings"
)

const (
	publicHost        = "github.com"
	residencySuffix   = ".ghe.com"
	apiLabel          = "api."
	serverRESTPath    = "/api/v3"
	serverGraphQLPath = "/api/graphql"
)

// addresses are a host's three roots. No path ends in a slash.
type addresses struct {
	api, graphQL, web *url.URL
}

func addressesOf(opts Options) (addresses, error) {
	api, err := parseAddress(opts.APIURL, "API address (GITHUB_API_URL)")
	if err != nil {
		return addresses{}, err
	}
	graphQL, err := parseAddress(opts.GraphQLURL, "GraphQL address (GITHUB_GRAPHQL_URL)")
	if err != nil {
		return addresses{}, err
	}
	web, err := parseAddress(opts.WebURL, "web address (GITHUB_SERVER_URL)")
	if err != nil {
		return addresses{}, err
	}

	var derived addresses
	switch {
	case api != nil:
		derived = fromAPI(api)
	case graphQL != nil:
		derived = fromGraphQL(graphQL)
	default:
		derived = fromWeb(cmp.Or(web, &url.URL{Scheme: "https", Host: publicHost}))
	}
	at := addresses{api: derived.api, graphQL: cmp.Or(graphQL, derived.graphQL), web: cmp.Or(web, derived.web)}
	// One token goes to all three, so a mixture would hand it to the wrong host.
	if isPublic(at.api) != isPublic(at.graphQL) || isPublic(at.api) != isPublic(at.web) {
		return addresses{}, invalid("the GitHub addresses mix github.com with another host (API %s, GraphQL %s, web %s); "+
			"set only one of GITHUB_API_URL, GITHUB_GRAPHQL_URL and GITHUB_SERVER_URL, or make them agree",
			at.api.Host, at.graphQL.Host, at.web.Host)
	}
	return at, nil
}

// parseAddress returns nil for an empty address. Its error does not quote the
// address, which may hold a password.
func parseAddress(raw, name string) (*url.URL, error) {
	if raw == "" {
		return nil, nil
	}
	u, err := url.Parse(raw)
	if err != nil || !isHTTP(u) || u.Hostname() == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, invalid("GitHub's %s must look like https://HOST/PATH, with no password, query or fragment", name)
	}
	return &url.URL{Scheme: u.Scheme, Host: hostOf(u), Path: strings.TrimRight(u.Path, "/")}, nil
}

func fromWeb(web *url.URL) addresses {
	if web.Host == publicHost || strings.HasSuffix(web.Host, residencySuffix) {
		api := &url.URL{Scheme: web.Scheme, Host: apiLabel + web.Host}
		return addresses{api: api, graphQL: withPath(api, "/graphql"), web: web}
	}
	return addresses{api: withPath(web, web.Path+serverRESTPath), graphQL: withPath(web, web.Path+serverGraphQLPath), web: web}
}

func fromAPI(api *url.URL) addresses {
	if root, ok := strings.CutSuffix(api.Path, serverRESTPath); ok {
		return fromWeb(withPath(api, root))
	}
	host := api.Host
	if domain, ok := strings.CutPrefix(host, apiLabel); ok && strings.Contains(domain, ".") {
		host = domain
	} else if api.Path == "" {
		return fromWeb(api)
	}
	return addresses{api: api, graphQL: withPath(api, api.Path+"/graphql"), web: &url.URL{Scheme: api.Scheme, Host: host}}
}

func fromGraphQL(graphQL *url.URL) addresses {
	if root, ok := strings.CutSuffix(graphQL.Path, serverGraphQLPath); ok {
		return fromWeb(withPath(graphQL, root))
	}
	return fromAPI(withPath(graphQL, strings.TrimSuffix(graphQL.Path, "/graphql")))
}

func withPath(u *url.URL, path string) *url.URL {
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: path}
}

func isHTTP(u *url.URL) bool { return u.Scheme == "https" || u.Scheme == "http" }

func isPublic(u *url.URL) bool {
	return u.Hostname() == publicHost || strings.HasSuffix(u.Hostname(), "."+publicHost)
}

// hostOf returns a URL's host and port in one spelling.
func hostOf(u *url.URL) string {
	host := strings.ToLower(u.Host)
	switch u.Scheme {
	case "https":
		host = strings.TrimSuffix(host, ":443")
	case "http":
		host = strings.TrimSuffix(host, ":80")
	}
	if host == "www."+publicHost {
		return publicHost
	}
	return host
}
