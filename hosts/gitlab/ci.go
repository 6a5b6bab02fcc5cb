package gitlab

import (
	"cmp"
	"context"
	"io"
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

// A check that runs is reported as pending, since a running status cannot become skipped.
var statusStates = map[reviewkit.CheckState]gl.BuildStateValue{
	reviewkit.CheckRunning: gl.Pending, reviewkit.CheckPassed: gl.Success, reviewkit.CheckNeutral: gl.Skipped, reviewkit.CheckFailed: gl.Failed,
}

// ReportCheck implements [reviewkit.CheckReporter] with a commit status, which has no summary.
// A commit that is only in a fork is [reviewkit.ErrForbidden].
func (c *Client) ReportCheck(ctx context.Context, req reviewkit.CheckReport) error {
	if statusStates[req.State] == "" || req.Name == "" {
		return invalid("a check needs a name, and one of the states running, passed, neutral and failed")
	}
	if err := checkCommit(req.Commit); err != nil {
		return err
	}
	action := "report a status in " + req.Repo
	_, err := got(c.api.Commits.SetCommitStatus(req.Repo, req.Commit, &gl.SetCommitStatusOptions{
		State: statusStates[req.State], Name: &req.Name, Description: new(text.Truncate(req.Title, maxStatusBytes)),
	}, gl.WithContext(ctx))).to(action)
	switch {
	case req.State == reviewkit.CheckRunning && says(err, "Cannot transition status"): // It is pending already.
		return nil
	case says(err, "References for commit"):
		return refused(reviewkit.ErrForbidden, action, "the commit is on none of its branches, as with a fork's")
	}
	return err
}

func (c *Client) statuses(ctx context.Context, action, repo, commit string) ([]*gl.CommitStatus, error) {
	if err := checkCommit(commit); err != nil {
		return nil, err
	}
	return all(ctx, action, func(page ...gl.RequestOptionFunc) ([]*gl.CommitStatus, *gl.Response, error) {
		return c.api.Commits.GetCommitStatuses(repo, commit, &gl.GetCommitStatusesOptions{ListOptions: fullPage}, page...)
	})
}

// CIRuns implements [reviewkit.CI]: the jobs and statuses of the commit's newest pipeline for
// each ref and source. A pipeline with none, as when its file is invalid, is a run itself.
func (c *Client) CIRuns(ctx context.Context, req reviewkit.CIRequest) ([]reviewkit.CIRun, error) {
	action := "list the pipelines of " + req.Repo
	statuses, err := c.statuses(ctx, action, req.Repo, req.Commit)
	if err != nil {
		return nil, err
	}
	pipelines, err := all(ctx, action, func(page ...gl.RequestOptionFunc) ([]*gl.PipelineInfo, *gl.Response, error) {
		return c.api.Pipelines.ListProjectPipelines(req.Repo, &gl.ListProjectPipelinesOptions{ListOptions: fullPage, SHA: &req.Commit}, page...)
	})
	if err != nil {
		return nil, err
	}
	var runs []reviewkit.CIRun
	seen, replaced := map[[2]string]bool{}, map[int64]bool{}
	for _, p := range pipelines { // The newest is first.
		key := [2]string{p.Ref, p.Source}
		replaced[p.ID], seen[key] = seen[key], true
		if !replaced[p.ID] && !slices.ContainsFunc(statuses, func(s *gl.CommitStatus) bool { return s.PipelineID == p.ID }) {
			runs = append(runs, runOf(pipelineRun, &gl.CommitStatus{ID: p.ID, Name: cmp.Or(p.Name, "pipeline"), Status: p.Status, TargetURL: p.WebURL}))
		}
	}
	for _, status := range statuses {
		if !replaced[status.PipelineID] {
			status.TargetURL = cmp.Or(status.TargetURL, c.page(req.Repo+"/-/pipelines/"+strconv.FormatInt(status.PipelineID, 10)))
			runs = append(runs, runOf("", status))
		}
	}
	return runs, nil
}

func runOf(idPrefix string, status *gl.CommitStatus) reviewkit.CIRun {
	run := reviewkit.CIRun{ID: idPrefix + strconv.FormatInt(status.ID, 10), Name: status.Name, URL: status.TargetURL, State: reviewkit.CheckRunning}
	switch state := gl.BuildStateValue(status.Status); {
	case state == gl.Success:
		run.State = reviewkit.CheckPassed
	case state == gl.Skipped, status.AllowFailure && (state == gl.Failed || state == gl.Canceled || state == gl.Manual):
		run.State = reviewkit.CheckNeutral
	case state == gl.Failed, state == gl.Canceled:
		run.State, run.Cancelled = reviewkit.CheckFailed, state == gl.Canceled
	case state == gl.Manual:
		run.Held = true
	}
	return run
}

// ApproveCIRun implements [reviewkit.CI], and always refuses: GitLab holds only manual jobs,
// and one of those may deploy.
func (c *Client) ApproveCIRun(ctx context.Context, req reviewkit.ApproveCIRunRequest) error {
	return cmp.Or(ctx.Err(), refused(reviewkit.ErrForbidden, "start the job "+hostkit.Quote(req.RunID), "a manual job is for a person to start"))
}

var (
	// afterScript starts what a runner does once the job's own script has ended.
	afterScript  = regexp.MustCompile(`section_start:\d+:(after_script|upload_artifacts_on_failure|archive_cache_on_failure|cleanup_file_variables)`)
	ownScript    = regexp.MustCompile(`section_start:\d+:(step|build)_script`)
	sectionMarks = regexp.MustCompile(`section_(start|end):\d+:\S+\r`)
)

// CILog implements [reviewkit.CILogReader]. If a job reached its own script, only that is kept.
func (c *Client) CILog(ctx context.Context, req reviewkit.CILogRequest) (reviewkit.CILog, error) {
	action := "read a job's log in " + req.Repo
	statuses, err := c.statuses(ctx, action, req.Repo, req.Commit)
	i := slices.IndexFunc(statuses, func(s *gl.CommitStatus) bool { return strconv.FormatInt(s.ID, 10) == req.RunID })
	switch {
	case err != nil || strings.HasPrefix(req.RunID, pipelineRun):
		return reviewkit.CILog{}, err
	case i < 0:
		return reviewkit.CILog{}, noSuch(action, "job", req.RunID)
	}
	log := reviewkit.CILog{Summary: statuses[i].Description}
	trace, err := got(c.api.Jobs.GetTraceFile(req.Repo, statuses[i].ID, gl.WithContext(ctx))).to(action)
	if isMissing(err) { // Another service's status is no job.
		return log, nil
	} else if err != nil {
		return log, err
	}
	printed, err := io.ReadAll(trace)
	if start := ownScript.FindIndex(printed); start != nil {
		printed = printed[start[0]:]
		if end := afterScript.FindIndex(printed); end != nil {
			printed = printed[:end[0]]
		}
	}
	log.Text = string(sectionMarks.ReplaceAll(printed, nil))
	return log, err
}
