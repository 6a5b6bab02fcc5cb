package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
)

var pullNumber = regexp.MustCompile(`^(?:#|(!))?([0-9]+)$`)

// optionalPull accepts one argument that could name a pull request. It is
// checked in full once the host is known.
func optionalPull(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) > 1:
		return reviewkit.Errorf(reviewkit.ErrInvalid, "unexpected argument %q: name one pull request at a time", args[1])
	case len(args) == 1 && !pullNumber.MatchString(args[0]) && !strings.ContainsAny(args[0], "#!") && !strings.Contains(args[0], "://"):
		advice := "name a pull request as owner/repo#7, by its URL or by its number"
		if cmd.Flags().Lookup("head") != nil {
			advice += ", or a revision with --base or --head"
		}
		if cmd.Flags().Lookup("staged") != nil {
			advice += "; paths go after --"
		}
		return reviewkit.Errorf(reviewkit.ErrInvalid, "unexpected argument %q: %s", args[0], advice)
	}
	return nil
}

// locatePull reads a pull request's name, and connects to its host. It also returns
// the clone to read its commits from: the one that a bare number or --repo points
// to, or else none.
func (a *app) locatePull(ctx context.Context, ref, dir string, progress *progress) (p pull, clone string, err error) {
	number := pullNumber.FindStringSubmatch(ref)
	if number != nil || dir != "" {
		if clone, err = findRoot(ctx, dir); err != nil {
			return p, "", fmt.Errorf("%w; a pull request named as owner/repo#7 needs no clone", err)
		}
	}
	var remote string
	if number != nil {
		p.host, remote, err = a.hostOfClone(ctx, clone)
	} else {
		p.host, err = a.hostOf(ctx, ref, dir)
	}
	if err == nil {
		p.client, err = a.connect(ctx, p.host, progress)
	}
	if err != nil {
		return p, "", err
	}
	if number != nil {
		repo, err := p.client.RepoOf(remote)
		if err != nil {
			return p, "", err
		}
		ref = repo + cmp.Or(number[1], p.host.Traits.PullRequestSign) + number[2]
	}
	p.Conversation, err = p.client.ParseRef(ref)
	return p, clone, err
}

// hostOfClone returns the host and the address of the remote of the clone that holds dir.
// It never falls back from a remote on an unknown host: the same number would name
// another pull request.
func (a *app) hostOfClone(ctx context.Context, dir string) (host codeHost, address string, err error) {
	remote, address, err := remoteOfClone(ctx, dir)
	if err != nil {
		return host, "", err
	}
	if host, err = a.hostAt(address); err != nil {
		return host, "", fmt.Errorf("%s: %w", remote, err)
	}
	return host, address, nil
}

var fetchRemote = regexp.MustCompile(`(?m)^(\S+)\t(.*) \(fetch\)`)

// remoteOfClone prefers upstream, since the origin beside it is usually a fork.
func remoteOfClone(ctx context.Context, dir string) (name, address string, err error) {
	cmd := exec.CommandContext(ctx, "git", "remote", "--verbose")
	cmd.Dir = dir
	// Inside a hook, these point git at the hook's repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "GIT_DIR" || name == "GIT_COMMON_DIR" || name == "GIT_WORK_TREE"
	})
	listed, err := cmd.Output()
	if err != nil {
		return "", "", reviewkit.Errorf(reviewkit.ErrInvalid, "cannot read this clone's remotes (%w): name the pull request as owner/repo#7", err)
	}
	remotes := map[string]string{}
	for _, match := range fetchRemote.FindAllStringSubmatch(string(listed), -1) {
		remotes[match[1]] = match[2]
	}
	preferred := []string{"upstream", "origin"}
	if len(remotes) == 1 {
		preferred = slices.Collect(maps.Keys(remotes))
	}
	for _, name := range preferred {
		if address, ok := remotes[name]; ok {
			return name, address, nil
		}
	}
	return "", "", reviewkit.Errorf(reviewkit.ErrInvalid, "this clone has no remote called upstream or origin: name the pull request as owner/repo#7")
}

// repoOn reads the name or the URL of a repository.
func repoOn(host codeHost, client hosts.Client, name string) (string, error) {
	if strings.Contains(name, "://") {
		return client.RepoOf(name)
	}
	if _, err := client.ParseRef(name + host.Traits.PullRequestSign + "1"); err != nil {
		return "", reviewkit.Errorf(reviewkit.ErrInvalid, "%q is not a repository's name; write it as owner/repo, or give its URL", hostkit.QuoteAddress(name))
	}
	return name, nil
}
