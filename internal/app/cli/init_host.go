package cli

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit/internal/app/hosts"
)

func hostKeys() (keys []string) {
	for _, host := range hosts.All() {
		keys = append(keys, host.Key)
	}
	return keys
}

// hostWords are the names of hosts, as people write them and as servers are called.
var hostWords = map[string]string{
	"github": hosts.GitHub, "gitlab": hosts.GitLab, "gitea": hosts.Gitea, "forgejo": hosts.Gitea, "codeberg": hosts.Gitea,
}

func parseHostKey(word string) (string, error) {
	if key, ok := hostWords[strings.ToLower(word)]; ok {
		return key, nil
	}
	return "", invalid("%q is not a kind of host: use github, gitlab or gitea", word)
}

// remoteServer finds the server's name in a remote that has lost its user and password.
var remoteServer = regexp.MustCompile(`^(?:[\w+]+://)?([\w-][\w.-]+)(?::[^/]|:/[^/]|/)`)

func serverOf(address string) string {
	match := remoteServer.FindStringSubmatch(address[strings.LastIndex(address, "@")+1:])
	if match == nil || !strings.Contains(address, ":") {
		return ""
	}
	return strings.ToLower(match[1])
}

// chooseHost returns the host to set up for, and a clause that says why it is that one.
func (a *app) chooseHost(ctx context.Context, clone *clone, flags initFlags) (host codeHost, why string, _ error) {
	if flags.host != "" {
		return a.codeHost(flags.host), "as --host says", nil
	}
	remote, address, _ := remoteOfClone(ctx, clone.repo.Root()) // A clone may have none.
	server, unknown := serverOf(address), "this clone has no origin on a server"
	if server != "" {
		why = "since " + remote + " is on " + server
		if found := a.hostsAt(address); len(found) == 1 {
			return found[0], why, nil
		} else if server == "codeberg.org" || server == "gitea.com" {
			return a.codeHost(hosts.Gitea), why, nil
		}
		unknown = remote + " is on " + server + ", which is not a known host"
	}
	key, evidence := guessHost(clone, server)
	switch {
	case key != "":
		return a.codeHost(key), "guessed from " + evidence + "; if that is wrong, use --host", nil
	case flags.yes || a.env.Terminal == nil:
		return host, "", invalid("%s: add --host github, gitlab or gitea", unknown)
	}
	key, err := parseHostKey(a.ask(ctx, "reviewkit: "+unknown+".\nWhich kind of host is it for? [github/gitlab/gitea]"))
	if err != nil {
		return host, "", invalid("nothing was written: answer github, gitlab or gitea")
	}
	return a.codeHost(key), "as you said", nil
}

// guessHost returns the key of the one host that the server's name or else the files
// point to, or "".
func guessHost(clone *clone, server string) (key, evidence string) {
	for word := range strings.FieldsFuncSeq(server, func(r rune) bool { return r == '.' || r == '-' || r == '_' }) {
		if key, ok := hostWords[word]; ok {
			return key, "the name " + server
		}
	}
	var keys []string
	for _, name := range []string{".gitlab-ci.yml", ".gitlab", ".gitea", ".forgejo"} {
		if len(clone.filesAt(name)) > 0 {
			keys, evidence = append(keys, hostWords[strings.TrimSuffix(name[1:], "-ci.yml")]), cmp.Or(evidence, name)
		}
	}
	switch keys = slices.Compact(keys); {
	case len(keys) == 1:
		return keys[0], evidence
	// On an unknown server it proves nothing: Gitea reads that folder too, and mirrors keep it.
	case len(keys) == 0 && server == "" && len(clone.filesAt(".github")) > 0:
		return hosts.GitHub, ".github"
	}
	return "", ""
}
