// Package cilog finds a commit's failed CI runs, and the part of each log that says why.
package cilog

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/text"
)

// maxRead is how many runs' logs are read. The jobs of a matrix mostly fail alike.
const maxRead = 4

// workflowJob matches the job that runs the bot in the workflows that init writes. It is not
// CI: it waits for the run that is watching CI, and its success says nothing of the code.
// Gitea calls a job's status "WORKFLOW / JOB (EVENT)".
var workflowJob = regexp.MustCompile(`^(?:.* / )?reviewkit-event(?: \(\w+\))?$`)

// Reader reads a repository's CI.
type Reader struct {
	CI reviewkit.CI
	// Logs is nil if the host has none.
	Logs reviewkit.CILogReader
	Repo string
	// OwnCheck is the name of the bot's own check, which is not CI.
	OwnCheck string
	// Redact removes secrets.
	Redact func(string) string
}

// Failure is a run that failed.
type Failure struct {
	reviewkit.CIRun
	// Unread says why there is no excerpt. It is empty if there is one.
	Unread       string
	summary, log []string
}

// Runs returns a commit's runs, without the bot's own.
func (r Reader) Runs(ctx context.Context, commit string) ([]reviewkit.CIRun, error) {
	runs, err := r.CI.CIRuns(ctx, reviewkit.CIRequest{Repo: r.Repo, Commit: commit})
	return slices.DeleteFunc(runs, func(run reviewkit.CIRun) bool {
		return strings.EqualFold(run.Name, r.OwnCheck) || workflowJob.MatchString(run.Name)
	}), err
}

// Failures returns the failed ones among a commit's runs, those with an excerpt
// first. A log that cannot be read is no error: the failure says why.
func (r Reader) Failures(ctx context.Context, commit string, runs []reviewkit.CIRun) []Failure {
	var read, unread []Failure
	tries := 0
	for _, run := range runs {
		f := Failure{CIRun: run}
		f.Name = text.Truncate(strings.Join(clean(run.Name, r.Redact), " "), maxLineBytes/2)
		switch {
		case run.State != reviewkit.CheckFailed:
			continue
		case run.Cancelled:
			f.Unread = "it was cancelled"
		case r.Logs == nil:
			f.Unread = "this host gives no logs"
		case len(read) == maxRead || tries == 3*maxRead:
			f.Unread = "too many runs failed to read them all"
		default:
			tries++
			log, err := r.Logs.CILog(ctx, reviewkit.CILogRequest{Repo: r.Repo, Commit: commit, RunID: run.ID})
			f.summary, f.log = clean(log.Summary, r.Redact), clean(log.Text, r.Redact)
			if err != nil {
				f.Unread = r.Redact(err.Error())
			} else if strings.TrimSpace(log.Summary+log.Text) == "" {
				f.Unread = "it left no output"
			}
		}
		if f.Unread == "" {
			read = append(read, f)
		} else {
			unread = append(unread, f)
		}
	}
	return append(read, unread...)
}

// Excerpt returns the part of the run's output that says why it failed, in at most room bytes.
func (f Failure) Excerpt(room int) string {
	// The summary gets a third of the room, and whatever the log does not need.
	summary := excerpt(f.summary, max(room/3, room-len(strings.Join(f.log, "\n"))-2))
	return text.Paragraphs(summary, excerpt(f.log, room-len(summary)-2))
}

// CountRead counts the failures that have an excerpt.
func CountRead(failures []Failure) int {
	return len(slices.DeleteFunc(slices.Clone(failures), func(f Failure) bool { return f.Unread != "" }))
}

// Describe lists failures for a model, with about room bytes of their logs, fenced as data.
func Describe(failures []Failure, room int) string {
	var parts []string
	for _, f := range failures[:min(len(failures), 3*maxRead)] {
		why := "No log is shown: " + f.Unread + "."
		if f.Unread == "" {
			why = f.Excerpt(room / CountRead(failures))
		}
		parts = append(parts, text.Fence("ci-log", "The run "+cmp.Or(f.Name, "with no name")+" failed.\n"+why))
	}
	return text.Paragraphs(parts...)
}
