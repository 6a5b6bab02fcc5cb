package gitea

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
	"github.com/reviewkit/reviewkit/internal/text"
)

// Gitea accepts any word as a state, and one that it does not know stays pending for good.
var statusStates = map[reviewkit.CheckState]sdk.StatusState{
	reviewkit.CheckRunning: sdk.StatusPending, reviewkit.CheckPassed: sdk.StatusSuccess,
	reviewkit.CheckNeutral: sdk.StatusWarning, reviewkit.CheckFailed: sdk.StatusFailure,
}

var runStates = map[sdk.StatusState]reviewkit.CheckState{
	sdk.StatusSuccess: reviewkit.CheckPassed, sdk.StatusWarning: reviewkit.CheckNeutral, "skipped": reviewkit.CheckNeutral,
	sdk.StatusFailure: reviewkit.CheckFailed, sdk.StatusError: reviewkit.CheckFailed,
}

// ReportCheck implements [reviewkit.CheckReporter] with a commit status, which
// shows the title and has no room for the summary.
func (c *Client) ReportCheck(ctx context.Context, req reviewkit.CheckReport) error {
	op, err := c.inRepo(ctx, "report a status in", req.Repo)
	if err = cmp.Or(err, checkCommit(req.Commit)); err != nil {
		return err
	}
	if statusStates[req.State] == "" || req.Name == "" {
		return op.fail(reviewkit.ErrInvalid, "it needs a name, and the state running, passed, neutral or failed, not %q", hostkit.Quote(string(req.State)))
	}
	_, resp, err := c.api.Repositories.CreateStatus(ctx, op.owner, op.repo, req.Commit, sdk.CreateStatusOption{
		State: statusStates[req.State], Context: req.Name, Description: text.Truncate(req.Title, maxTitleBytes),
	})
	return op.explain(resp, err)
}

// CIRuns implements [reviewkit.CI], with the latest status of each name. Gitea's
// Actions report through statuses too.
func (c *Client) CIRuns(ctx context.Context, req reviewkit.CIRequest) (runs []reviewkit.CIRun, _ error) {
	op, err := c.inRepo(ctx, "read the statuses of a commit in", req.Repo)
	if err = cmp.Or(err, checkCommit(req.Commit)); err != nil {
		return nil, err
	}
	statuses, err := allPages(op, func(page sdk.ListOptions) ([]*sdk.Status, *sdk.Response, error) {
		return c.api.Repositories.ListStatuses(ctx, op.owner, op.repo, req.Commit, sdk.ListStatusesOption{ListOptions: page})
	})
	slices.SortFunc(statuses, func(a, b *sdk.Status) int { return cmp.Or(cmp.Compare(a.Context, b.Context), cmp.Compare(b.ID, a.ID)) })
	for _, status := range slices.CompactFunc(statuses, func(a, b *sdk.Status) bool { return a.Context == b.Context }) {
		runs = append(runs, reviewkit.CIRun{
			ID: strconv.FormatInt(status.ID, 10), Name: status.Context, URL: status.TargetURL, State: cmp.Or(runStates[status.State], reviewkit.CheckRunning),
		})
	}
	return runs, err
}

// ApproveCIRun implements [reviewkit.CI]. A status is never held, so it always refuses.
func (c *Client) ApproveCIRun(ctx context.Context, _ reviewkit.ApproveCIRunRequest) error {
	return cmp.Or(ctx.Err(), reviewkit.Errorf(reviewkit.ErrForbidden, "Gitea's API cannot approve a run; approve it on its page"))
}
