package fixloop

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/cilog"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/text"
)

const (
	ciInterval = 10 * time.Second
	// ciStartTime is how long to wait for a first run before deciding that there is no CI.
	ciStartTime = 90 * time.Second
	// The report names the first few failed runs, and shares this much of their logs among them.
	maxReportedRuns     = 3
	maxReportedLogBytes = 3000
)

// newCIReader returns false if the host has no CI.
func newCIReader(host reviewkit.FixHost, pr reviewkit.PullRequest, markers ledger.Codec) (cilog.Reader, bool) {
	ci, ok := reviewkit.As[reviewkit.CI](host)
	logs, _ := reviewkit.As[reviewkit.CILogReader](host)
	return cilog.Reader{CI: ci, Logs: logs, Repo: pr.Conversation.Repo, OwnCheck: markers.Name, Redact: markers.Filter.Redact}, ok
}

// ciWatcher follows the host's CI on a pushed commit.
type ciWatcher struct {
	reader cilog.Reader
	filter *markdown.Filter
	lang   locale.Language
	policy ciPolicy
	// timeout is [Options.CITimeout].
	timeout  time.Duration
	clock    reviewkit.Clock
	progress *progress
}

// watch approves the commit's held runs, if the policy allows, and waits for CI
// to end. It returns result with the status and any notes.
func (w *ciWatcher) watch(ctx context.Context, delivery ledger.Delivery, result Result) (Result, error) {
	whyNot, err := w.policy.whyNotTrusted(ctx, delivery)
	if err != nil {
		return result, err
	}
	approved := map[string]bool{}
	for waited, passes := time.Duration(0), 0; ; waited += ciInterval {
		runs, err := w.reader.Runs(ctx, delivery.Commit)
		if errors.Is(err, reviewkit.ErrForbidden) {
			result.ciNotes = append(result.ciNotes, "CI could not be read: "+err.Error())
			return result, nil
		}
		if err != nil {
			return result, err
		}
		// Waiting is of no use for a run that only a person can start.
		stuck := false
		for _, run := range runs {
			if _, tried := approved[run.ID]; run.Held && !tried {
				refusal := w.approve(ctx, run, whyNot)
				if approved[run.ID] = refusal == ""; refusal != "" {
					result.ciNotes = append(result.ciNotes, "The run "+run.Name+" waits for a maintainer's approval: "+refusal+".")
				}
			}
			stuck = stuck || run.Held && !approved[run.ID]
		}
		if w.timeout < 0 {
			return result, nil
		}
		// One run can finish before the next is listed, so a pass must be seen twice.
		if result.CI, passes = statusOf(runs), passes+1; result.CI != CIPassed {
			passes = 0
		}
		if result.CI == CIFailed {
			result.ciFailure = w.explain(w.reader.Failures(ctx, delivery.Commit, runs))
			return result, ctx.Err()
		}
		if passes == 2 || stuck || waited >= w.timeout || len(runs) == 0 && waited >= ciStartTime {
			return result, nil
		}
		w.progress.step(ctx, "checking", "Watching CI", 97)
		if err := w.clock.Sleep(ctx, min(ciInterval, w.timeout-waited)); err != nil {
			return result, err
		}
	}
}

// explain writes the report's section on the runs that failed.
func (w *ciWatcher) explain(failures []cilog.Failure) string {
	room := maxReportedLogBytes / min(max(cilog.CountRead(failures), 1), maxReportedRuns)
	var entries []string
	for _, f := range failures {
		// The name and the address are the run's own words, so the whole entry is filtered.
		entry := text.CodeSpan(f.Name)
		if f.URL != "" {
			entry += " ([details](" + f.URL + "))"
		}
		if f.Unread != "" {
			entry += ": " + f.Unread
		} else if len(entries) < maxReportedRuns {
			entry += "\n\n" + text.CodeBlock("", f.Excerpt(room))
		}
		entries = append(entries, strings.ReplaceAll(w.filter.Markdown(entry, room+4*maxLineChars), "\n", "\n  "))
	}
	return section(w.lang, w.lang.Text("CI failed after the push"), entries, maxReportedRuns)
}

// approve starts a held run unless whyNot forbids it. It returns "", or why the run is still held.
func (w *ciWatcher) approve(ctx context.Context, run reviewkit.CIRun, whyNot string) string {
	if whyNot != "" {
		return whyNot
	}
	if err := w.reader.CI.ApproveCIRun(ctx, reviewkit.ApproveCIRunRequest{Repo: w.reader.Repo, RunID: run.ID}); err != nil {
		return err.Error()
	}
	return ""
}

func statusOf(runs []reviewkit.CIRun) CIStatus {
	has := func(state reviewkit.CheckState) bool {
		return slices.ContainsFunc(runs, func(run reviewkit.CIRun) bool { return run.State == state })
	}
	switch {
	case has(reviewkit.CheckFailed):
		return CIFailed
	case has(reviewkit.CheckRunning):
		return CIPending
	case has(reviewkit.CheckPassed):
		return CIPassed
	}
	return CINone
}
