package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
)

const hostTimeout = time.Minute

// tryHosts tries the repository that is named, or else the clone's, on its own host.
// It reports on every other host that is set up, and on GitHub if none is.
func (d *doctorRun) tryHosts(ctx context.Context, named string) {
	var (
		inUse  codeHost
		remote string
		err    error
	)
	if named = cmp.Or(named, d.env.Getenv("GITHUB_REPOSITORY")); named != "" {
		if inUse, err = d.hostOf(ctx, named, d.root); err != nil {
			d.fail("host", usageError(err))
		}
	} else if d.root != "" {
		inUse, remote, _ = d.hostOfClone(ctx, d.root) // A clone from elsewhere names none.
	}
	all := d.codeHosts()
	wanted := slices.DeleteFunc(slices.Clone(all), func(h codeHost) bool { return !h.setUp && h.Key != inUse.Key })
	if len(wanted) == 0 {
		wanted = all[:1]
	}
	for _, host := range wanted {
		if host.Key == inUse.Key {
			d.tryHost(ctx, host, named, remote)
		} else {
			d.tryHost(ctx, host, "", "")
		}
	}
}

func (d *doctorRun) tryHost(ctx context.Context, host codeHost, named, remote string) {
	client, err := d.connect(ctx, host, d.progress)
	var repo string
	switch {
	case err != nil:
	case named != "":
		repo, err = repoOn(host, client, named)
	case remote != "":
		repo, _ = client.RepoOf(remote)
	}
	switch {
	// Another tool's token may be in the environment, for a host that is never used here.
	case named == "" && (errors.Is(err, reviewkit.ErrUnauthorized) || host.siteErr != nil && !host.isGitHub()):
		d.note(host.Key, render.Warning, fmt.Sprintf("no work on %s is possible: %v", host.Traits.Name, err))
		return
	case err != nil:
		d.fail(host.Key, usageError(err))
		return
	case repo == "":
		d.note(host.Key, render.Warning, fmt.Sprintf("there is a credential for %s, but no repository to try it on: "+
			"run `reviewkit doctor OWNER/REPO`, or give the repository's URL", host.site))
		return
	}
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	d.progress.show(0, "Asking "+host.Traits.Name+" about "+repo)
	report, err := hosts.Access(ctx, client, repo)
	switch {
	case errors.Is(err, reviewkit.ErrInvalid):
		d.fail(host.Key, usageError(err))
	case errors.Is(err, context.DeadlineExceeded):
		d.fail(host.Key, fmt.Errorf("%s did not answer within a minute: check its address (%s), any proxy, and the credential's rate limit", host.Traits.Name, host.site))
	case err != nil:
		d.fail(host.Key, err)
	default:
		d.note(host.Key, render.Healthy, "The credential reaches "+repo+".")
		for _, access := range report {
			d.noteAccess(host.Key, access)
		}
	}
}

func (d *doctorRun) noteAccess(name string, access hostkit.Access) {
	switch subject := access.Permission + ", to " + access.Purpose; {
	case access.Err != nil && access.Optional:
		d.note(name, render.Warning, access.Err.Error())
	case access.Err != nil:
		d.fail(name, access.Err)
	case access.Untested:
		d.note(name, render.Warning, subject+": only a write would tell, so check the token's settings")
	default:
		d.note(name, render.Healthy, subject+".")
	}
}
