package fixloop

import (
	"context"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// ciPolicy decides whether a pull request's code may run in the repository's CI,
// which it does through a superseding pull request or an approved workflow run.
type ciPolicy struct {
	workspace reviewkit.Workspace
	change    reviewkit.Change
	// pr is nil for a local change, which is never asked about.
	pr    *reviewkit.PullRequest
	paths *hostPaths
	// consent is [Request.Consent].
	consent     string
	noSupersede bool
}

func newCIPolicy(workspace reviewkit.Workspace, req Request, opts Options, paths *hostPaths) ciPolicy {
	return ciPolicy{workspace: workspace, change: req.Change, pr: req.PullRequest, paths: paths, consent: req.Consent, noSupersede: opts.NoSupersede}
}

// whyNotTrusted says why a delivery's code may not run in CI, or returns "" if it may.
func (p ciPolicy) whyNotTrusted(ctx context.Context, delivery ledger.Delivery) (string, error) {
	if p.consent == "" {
		return "the request named no head", nil
	}
	if delivery.From != p.consent && delivery.Commit != p.consent {
		return "it has commits that are newer than the request", nil
	}
	// A run that only completes an earlier one has not asked yet.
	if !p.paths.asked {
		if _, err := p.paths.pushAccess(ctx, p.pr.Conversation.Repo); err != nil {
			return "", err
		}
	}
	// The fixes count too, since the author's comments steer them.
	for _, commit := range slices.Compact([]string{delivery.From, delivery.Commit}) {
		paths, err := diffPaths(ctx, p.workspace, reviewkit.DiffRequest{Base: p.change.Base, Head: commit})
		if err != nil {
			return "", err
		}
		for _, path := range paths {
			if part := p.paths.ciPart(path); part != "" {
				return "it changes " + diffmap.FormatPath(part), nil
			}
		}
	}
	return "", nil
}

// checkSupersede stops the run unless commit may go to a new pull request.
// The commit is the head, or the last commit of its fixes.
func (p ciPolicy) checkSupersede(ctx context.Context, commit string) error {
	why, err := p.whyNotTrusted(ctx, ledger.Delivery{From: p.change.Head, Commit: commit})
	if p.noSupersede {
		why = "resolve.supersede is off"
	}
	if why != "" {
		return stop("the bot cannot push to the fork, and opens no %s in its place because %s", reviewkit.TraitsOf(p.paths.host).PullRequestNoun, why)
	}
	return err
}
