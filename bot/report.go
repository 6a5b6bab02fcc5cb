package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/panics"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/text"
	"github.com/reviewkit/reviewkit/resolution"
	"github.com/reviewkit/reviewkit/review"
)

const (
	maxListed    = 50
	maxLineChars = 400
	maxBodyChars = 4000

	stepPublishing = "publishing"
	stepComplete   = "complete"
)

// notifier wraps the bot's notifier, to add the job's IDs, conversation and
// display to every event.
func (r *run) notifier() reviewkit.Notifier {
	if r.opts.Notifier == nil {
		return nil
	}
	var display reviewkit.Display
	switch {
	case r.opts.Operator.Mode == config.ModeShadow:
	case r.tracked != nil:
		display = reviewkit.Display{CommentID: r.tracked.CommentID, Header: r.tracked.Header()}
	case r.job.Kind == JobReview && r.pr != nil:
		display = reviewkit.Display{Check: r.markers.Name, Commit: r.pr.Change.Head}
	}
	return reviewkit.NotifierFunc(func(ctx context.Context, event reviewkit.Event) error {
		event.JobID, event.ParentID, event.Conversation, event.Display = r.job.ID, r.job.ParentID, r.job.Conversation, display
		if step := &event.Progress; event.Kind == reviewkit.EventProgress {
			// An engine that has ended has not ended the job. Only the report does.
			if step.Step == stepComplete {
				return nil
			}
			// Showing this step would be one more write before those of the result.
			if step.Step == stepPublishing {
				event.Display = reviewkit.Display{}
			}
			step.Percent = min(max(step.Percent, int(r.percent.Load())), 99)
			r.percent.Store(int64(step.Percent))
		}
		event.JobKind = string(r.job.Kind)
		event.Reference = r.job.Conversation.Repo + reviewkit.TraitsOf(r.forge).Reference(r.job.Conversation)
		event.Title, event.URL = r.titleAndURL()
		event.Title = r.redactor.Redact(event.Title)
		return r.opts.Notifier.Notify(ctx, event)
	})
}

func (r *run) showPublishing(ctx context.Context, message string) {
	r.notify(ctx, reviewkit.Event{
		Kind: reviewkit.EventProgress, Usage: r.earlier.Add(r.result.Usage),
		Progress: reviewkit.Progress{Step: stepPublishing, Message: message, Percent: publishingPercent},
	})
}

func (r *run) notify(ctx context.Context, event reviewkit.Event) {
	if notifier := r.notifier(); notifier != nil {
		if err := panics.Catch(func() error { return notifier.Notify(ctx, event) }); err != nil {
			r.logger.WarnContext(ctx, "the notifier failed", "error", err)
		}
	}
}

func (r *run) report(ctx context.Context, cause error) {
	// Every resolved thread starts a refresh, and every reply a reading. They are no news unless they fail.
	if r.opts.Notifier == nil || r.job.Reported || (r.job.Kind == JobRefresh || r.job.Kind == JobReply) && cause == nil {
		return
	}
	r.result.Job.Reported = true
	_, message := r.conclude()
	event := reviewkit.Event{
		Kind: reviewkit.EventReport, Markdown: r.result.Markdown, Usage: r.result.Usage,
		Progress: reviewkit.Progress{Step: stepComplete, Message: message, Percent: 100},
	}
	if cause != nil {
		event.Error, event.Progress.Message = r.redactor.Redact(publish.Reason(cause)), r.failureTitle(cause)
	}
	if r.result.Review != nil {
		event.Findings = r.result.Review.Findings
	}
	r.notify(ctx, event)
}

// describeReview returns one line on a review, and a whole report.
func (r *run) describeReview(result review.Result) (brief, report string) {
	commit, lang := ledger.ShortSHA(result.Change.Head), r.lang()
	switch caveat := r.caveat(result); {
	case result.Clean() && caveat != "":
		brief = lang.Text("No all-clear for {1}. {2}.", commit, ledger.TranslateCaveat(lang, caveat, result.Coverage))
	case result.Clean():
		brief = lang.Text("Reviewed {1}: no open findings.", commit)
	case result.Status == reviewkit.StatusComplete:
		brief = lang.Plural(len(result.Findings), "Reviewed {1}: {n} open finding.", "Reviewed {1}: {n} open findings.", commit)
	default:
		brief = lang.Plural(len(result.Findings), "The review of {1} is incomplete, with {n} open finding so far.",
			"The review of {1} is incomplete, with {n} open findings so far.", commit)
	}
	brief = text.Paragraphs(brief+r.summaryLink(), r.notes(result.Warnings...))

	parts := []string{brief, r.markers.Filter.Markdown(result.Summary, maxBodyChars)}
	for _, f := range result.Findings[:min(len(result.Findings), maxListed)] {
		parts = append(parts, fmt.Sprintf("#### %s: %s\n%s", lang.Text(string(f.Severity)), r.markers.Filter.Line(f.Title, maxLineChars), r.place(f.Path, f.Line)),
			r.markers.Filter.Markdown(f.Body, maxBodyChars))
	}
	parts = append(parts, r.notListed(len(result.Findings)))
	for _, left := range result.LeftOut[:min(len(result.LeftOut), maxListed)] {
		parts = append(parts, fmt.Sprintf("%s · %s. %s: %s", lang.Text("Left out: {1}", r.markers.Filter.Line(left.Finding.Title, maxLineChars)),
			r.place(left.Finding.Path, left.Finding.Line), r.writer.Markers.LessonLink(left.Lesson), r.markers.Filter.Line(left.Lesson.Text, maxLineChars)))
	}
	return brief, text.Paragraphs(append(parts, r.notListed(len(result.LeftOut)))...)
}

// notListed says that a list of findings was cut, if it was.
func (r *run) notListed(total int) string {
	if total <= maxListed {
		return ""
	}
	return r.lang().Plural(total-maxListed, "This report leaves out {n} more finding.", "This report leaves out {n} more findings.") + r.summaryLink()
}

func (r *run) describeCheck(result resolution.Result) string {
	if len(result.Results) == 0 && len(result.Problems) == 0 {
		return r.lang().Text("There is no open finding to check.")
	}
	var lines []string
	for _, j := range result.Results[:min(len(result.Results), maxListed)] {
		label := map[resolution.Status]string{
			resolution.StatusFixed:          "✅ " + r.lang().Text("Fixed"),
			resolution.StatusPartiallyFixed: "⚠️ " + r.lang().Text("Partly fixed"),
			resolution.StatusNotFixed:       r.lang().Text("Still open"),
		}[j.Status]
		lines = append(lines, fmt.Sprintf("- %s: %s · %s. %s",
			label, r.markers.Filter.Line(j.Title, maxLineChars), r.place(j.Path, j.Line), r.markers.Filter.Line(j.Explanation, maxLineChars)))
	}
	return text.Paragraphs(
		r.lang().Plural(len(result.Results), "Checked {n} finding at {1}.", "Checked {n} findings at {1}.", ledger.ShortSHA(result.PullRequest.Change.Head))+r.summaryLink(),
		strings.Join(lines, "\n"), r.notListed(len(result.Results)), r.notes())
}

func (r *run) place(path string, line int) string {
	return text.CodeSpan(text.Truncate(r.markers.Filter.Redact(fmt.Sprintf("%s:%d", diffmap.FormatPath(path), line)), maxLineChars/2))
}

func (r *run) summaryLink() string {
	if p := r.result.Publication; p != nil && p.SummaryURL != "" {
		return " " + r.lang().Text("See the [summary]({1}).", p.SummaryURL)
	}
	return ""
}

func (r *run) notes(warnings ...string) string {
	if p := r.result.Publication; p != nil {
		warnings = slices.Concat(warnings, p.Notes)
	}
	var notes []string
	for _, note := range warnings {
		notes = append(notes, r.lang().Text("Note: {1}", r.markers.Filter.Line(note, maxLineChars)))
	}
	return text.Paragraphs(notes...)
}
