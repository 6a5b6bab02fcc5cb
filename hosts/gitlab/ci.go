package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
	"github.com/reviewkit/reviewkit/internal/text"
)

const (
	maxStatusBytes = 255
	pipelineRun    = "pipeline-"
)

var (
	// A check that runs is reported as pending, since a running status cannot become skipped.
	statusStates = map[reviewkit.CheckState]gl.BuildStateValue{
		reviewkit.CheckRunning: gl.Pending, reviewkit.CheckPassed: gl.Success, reviewkit.CheckNeutral: gl.Skipped, reviewkit.CheckFailed: gl.Failed,
	}
	// ownScript is the part of a log between the runner's work before and after the job's script.
	ownScript    = regexp.MustCompile(`(?s)section_start:\d+:step_script.*?(?:section_end:\d+:step_script\r|$)`)
	sectionMarks = regexp.MustCompile(`section_(start|end):\d+:\S+\r`)
)

// ReportCheck implements [reviewkit.CheckReporter] with a commit status, which has no summary.
// A commit that is only in a fork is [reviewkit.ErrForbidden].
func (c *Client) ReportCheck(ctx context.Context, req reviewkit.CheckReport) error {
	op := c.onProject(ctx, "report a status in", req.Repo)
	op.require(statusStates[req.State] != "" && req.Name != "", reviewkit.ErrInvalid, "it needs a name, and the state running, passed, neutral or failed")
	op.requireCommit(req.Commit)
	status := &gl.SetCommitStatusOptions{State: statusStates[req.State], Name: &req.Name, Description: new(text.Truncate(req.Title, maxStatusBytes))}
	_, err := op.try(http.MethodPost, op.project+"/statuses/"+req.Commit, status, nil)
	op.require(!says(err, "References for commit"), reviewkit.ErrForbidden, "the commit is on none of its branches, as with a fork's")
	if req.State != reviewkit.CheckRunning || !says(err, "Cannot transition status") { // Or it is pending already.
		op.keep(err)
	}
	return op.err
}

func (op *operation) statuses(commit string) []gl.CommitStatus {
	op.requireCommit(commit)
	return list[gl.CommitStatus](op, op.project+"/repository/commits/"+commit+"/statuses", nil, wholeList)
}

// CIRuns implements [reviewkit.CI]: the jobs and statuses of the commit's newest pipeline for
// each ref and source. A pipeline with none, as when its file is invalid, is a run itself.
func (c *Client) CIRuns(ctx context.Context, req reviewkit.CIRequest) (runs []reviewkit.CIRun, _ error) {
	op, seen := c.onProject(ctx, "list the pipelines of", req.Repo), map[[2]string]bool{}
	statuses := op.statuses(req.Commit)
	for _, p := range list[gl.PipelineInfo](op, op.project+"/pipelines", &gl.ListProjectPipelinesOptions{SHA: &req.Commit}, wholeList) {
		isIn := func(status gl.CommitStatus) bool { return status.PipelineID == p.ID }
		if seen[[2]string{p.Ref, p.Source}] { // The newest is first.
			statuses = slices.DeleteFunc(statuses, isIn)
		} else if !slices.ContainsFunc(statuses, isIn) {
			runs = append(runs, runOf(pipelineRun, p.WebURL, gl.CommitStatus{ID: p.ID, Name: cmp.Or(p.Name, "pipeline"), Status: p.Status}))
		}
		seen[[2]string{p.Ref, p.Source}] = true
	}
	for _, status := range statuses {
		runs = append(runs, runOf("", cmp.Or(status.TargetURL, c.site.Page(fmt.Sprintf("%s/-/pipelines/%d", req.Repo, status.PipelineID))), status))
	}
	return result(op, runs)
}

func runOf(idPrefix, address string, status gl.CommitStatus) reviewkit.CIRun {
	run := reviewkit.CIRun{ID: idPrefix + strconv.FormatInt(status.ID, 10), Name: status.Name, URL: address}
	switch state := gl.BuildStateValue(status.Status); {
	case state == gl.Success:
		run.State = reviewkit.CheckPassed
	case state == gl.Skipped, status.AllowFailure && (state == gl.Failed || state == gl.Canceled || state == gl.Manual):
		run.State = reviewkit.CheckNeutral
	case state == gl.Failed, state == gl.Canceled:
		run.State, run.Cancelled = reviewkit.CheckFailed, state == gl.Canceled
	default:
		run.State, run.Held = reviewkit.CheckRunning, state == gl.Manual
	}
	return run
}

// ApproveCIRun implements [reviewkit.CI], and always refuses: a manual job may deploy.
func (c *Client) ApproveCIRun(ctx context.Context, _ reviewkit.ApproveCIRunRequest) error {
	return cmp.Or(ctx.Err(), reviewkit.Errorf(reviewkit.ErrForbidden, "a manual job is for a person to start"))
}

// CILog implements [reviewkit.CILogReader]. If a job reached its own script, only that is kept.
func (c *Client) CILog(ctx context.Context, req reviewkit.CILogRequest) (reviewkit.CILog, error) {
	op := c.onProject(ctx, "read a job's log in", req.Repo)
	statuses := op.statuses(req.Commit)
	i := slices.IndexFunc(statuses, func(status gl.CommitStatus) bool { return strconv.FormatInt(status.ID, 10) == req.RunID })
	if op.require(i >= 0 || strings.HasPrefix(req.RunID, pipelineRun), reviewkit.ErrNotFound, "the commit has no job "+hostkit.Quote(req.RunID)); i < 0 {
		return reviewkit.CILog{}, op.err
	}
	var trace strings.Builder
	if _, err := op.try(http.MethodGet, op.project+"/jobs/"+req.RunID+"/trace", nil, &trace); !isMissing(err) { // Another service's status is no job.
		op.keep(err)
	}
	printed := sectionMarks.ReplaceAllString(cmp.Or(ownScript.FindString(trace.String()), trace.String()), "")
	return result(op, reviewkit.CILog{Summary: statuses[i].Description, Text: printed})
}
