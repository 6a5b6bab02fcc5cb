package fixloop

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/text"
)

// These limits keep a report and its marker within a comment's length.
const (
	maxLineChars   = 200
	maxListed      = 15
	maxNotesChars  = 3000
	maxOutputBytes = 1000
	maxReportBytes = 24_000
	// maxPatchBytes is the room that the patch and the marker share.
	maxPatchBytes = 38_000
)

// report is what the Markdown report is made from.
type report struct {
	result  Result
	markers ledger.Codec
	record  record
	host    reviewkit.Traits
	// local is set if there is no pull request.
	local bool
	// notes are remarks from the fixer and about CI.
	notes []string
	// unreviewed names the changed files that the self-review skipped by rule.
	unreviewed []string
	tests      []triedTest
}

func (r report) failed() bool {
	return r.result.Status == StatusStopped || r.result.Status == StatusFailed
}

func (r report) markdown() string {
	result, lang := r.result, r.markers.Language
	line := func(s string) string { return r.markers.Filter.Line(s, maxLineChars) }
	var fixed, unconfirmed, skipped, commits, remaining, passedOver, unreviewed []string
	for _, item := range result.Items {
		entry := line(item.Title)
		if item.URL != "" {
			entry = "[" + entry + "](" + item.URL + ")"
		}
		if item.Explanation != "" {
			entry += ": " + r.markers.Filter.Line(item.Explanation, 2*maxLineChars)
		}
		switch {
		case item.Unconfirmed:
			unconfirmed = append(unconfirmed, strings.TrimSuffix(entry+" · "+line(item.judgement.Explanation), " · "))
		case item.Outcome == OutcomeFixed:
			fixed = append(fixed, entry)
		case item.Outcome == "":
			skipped = append(skipped, lang.Text("not reached")+" · "+entry)
		default:
			skipped = append(skipped, lang.Text(string(item.Outcome))+" · "+entry)
		}
	}
	for _, commit := range result.Commits {
		subject, _, _ := strings.Cut(commit.Message, "\n")
		commits = append(commits, ledger.ShortSHA(commit.SHA)+" "+line(subject))
	}
	for _, finding := range result.Remaining {
		remaining = append(remaining, lang.Text(string(finding.Severity))+" · "+line(fmt.Sprintf("%s (%s:%d)", finding.Title, finding.Path, finding.Line)))
	}
	for _, what := range result.PassedOver {
		passedOver = append(passedOver, line(what))
	}
	if !r.failed() {
		for _, file := range r.unreviewed {
			unreviewed = append(unreviewed, line(file))
		}
	}
	fixedHeading := lang.Text("Fixed")
	if r.failed() {
		fixedHeading = lang.Text("Fixed in the patch")
	}
	sections := []string{
		r.headline(), r.cherryPick(), result.ciFailure, section(lang, lang.Text("Commits"), commits, maxListed), section(lang, fixedHeading, fixed, maxItems),
		section(lang, lang.Text("Changed, but not confirmed as fixed"), unconfirmed, maxItems), section(lang, lang.Text("Not fixed"), skipped, maxItems),
		section(lang, lang.Text("Conflicts"), r.describeTasks(result.Conflicts), maxListed),
		section(lang, lang.Text("Found in the fixes by the self-review and the checks"), r.describeTasks(result.Corrections), maxListed),
		section(lang, lang.Text("Left by the self-review"), remaining, maxListed), r.checkSections(),
		section(lang, lang.Text("Checked, but not self-reviewed"), unreviewed, maxListed), section(lang, lang.Text("Passed over"), passedOver, maxListed),
		r.describeFixer(),
		r.markers.Filter.Markdown(text.Paragraphs(slices.Compact(r.notes)...), maxNotesChars),
	}
	for len(text.Paragraphs(sections...)) > maxReportBytes {
		longest := slices.Index(sections, slices.MaxFunc(sections, func(a, b string) int { return len(a) - len(b) }))
		half := sections[longest][:len(sections[longest])/2]
		sections[longest] = half[:max(strings.LastIndex(half, "\n- "), 0)] + "\n- " + lang.Text("and more")
	}
	footer := fmt.Sprintf("<sub>%s · CI: %s · %s</sub>", lang.Plural(result.Rounds, "{n} self-review round", "{n} self-review rounds"),
		describeCI(lang, result.CI), ledger.DescribeUsage(lang, result.Usage))
	return text.Paragraphs(text.Paragraphs(sections...), r.patch(), footer)
}

// describeTasks says what the fixer did about items other than the feedback, or why it did nothing.
func (r report) describeTasks(items []Item) []string {
	var entries []string
	for _, item := range items {
		what := item.Title
		if item.Path != "" {
			what += " (" + item.Path + ")"
		}
		entry := r.markers.Language.Text(string(item.Outcome)) + " · " + r.markers.Filter.Line(what, maxLineChars) + ": " + r.markers.Filter.Line(item.Explanation, 2*maxLineChars)
		entries = append(entries, strings.TrimSuffix(entry, ": "))
	}
	return entries
}

func (r report) headline() string {
	result, lang := r.result, r.markers.Language
	problem := r.markers.Filter.Line(strings.Join(result.Problems, "; "), 5*maxLineChars)
	title := "### " + r.markers.Name + ": "
	switch n := len(result.Commits); {
	case result.Status == StatusStopped:
		return text.Paragraphs(title+lang.Text("resolve stopped"), lang.Text("Nothing was delivered: {1}", problem))
	case result.Status == StatusFailed:
		return text.Paragraphs(title+lang.Text("resolve failed"), lang.Text("Nothing was delivered: {1}", problem))
	case n == 0:
		title += lang.Text("nothing to change")
	case !result.Delivered:
		title += lang.Plural(n, "{n} commit ready, not pushed", "{n} commits ready, not pushed")
	case r.local:
		title += lang.Plural(n, "made {n} commit", "made {n} commits")
	case result.Superseding != nil:
		title += lang.Text("the fixes are in {1}", r.host.FullReference(result.Superseding.Conversation))
	case r.record.Branch != "":
		title += lang.Plural(n, "pushed {n} commit to the branch {1}", "pushed {n} commits to the branch {1}", text.CodeSpan(r.record.Branch))
	default:
		title += lang.Plural(n, "pushed {n} commit", "pushed {n} commits")
	}
	if problem != "" {
		return text.Paragraphs(title, lang.Text("After that, it did not finish: {1}. Run it again to finish.", strings.TrimSuffix(problem, ".")))
	}
	return title
}

// describeFixer never shows an external fixer's command line, which may hold a key.
func (r report) describeFixer() string {
	result := r.result
	if result.Fixer == "" {
		return ""
	}
	return strings.TrimSpace("**" + r.markers.Language.Text("Fixer") + ":** " + string(result.Fixer) + ". " + r.markers.Filter.Line(result.FixerNote, 2*maxLineChars))
}

// cherryPick tells a fork's author how to take the fixes instead.
func (r report) cherryPick() string {
	result := r.result
	pr := result.Superseding
	if pr == nil || len(result.Commits) == 0 {
		return ""
	}
	fetch := fmt.Sprintf("git fetch %s %s\n", shellWord(r.record.remoteURL), shellWord(r.record.Branch))
	take := "git cherry-pick"
	for _, commit := range result.Commits {
		take += " " + commit.SHA
	}
	if strings.HasPrefix(result.Commits[0].Message, "Merge ") {
		take = "git merge --ff-only " + r.record.Commit
	}
	return r.markers.Language.Text("I cannot push to the fork, so I opened {1}, which keeps its commits and credits their author. "+
		"To go on here instead, take the fixes:", pr.URL) + "\n\n" + text.CodeBlock("sh", fetch+take)
}

func shellWord(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

func section(lang locale.Language, heading string, entries []string, limit int) string {
	if len(entries) == 0 {
		return ""
	}
	if extra := len(entries) - limit; extra > 0 {
		entries = append(entries[:limit:limit], lang.Plural(extra, "and {n} more", "and {n} more"))
	}
	return "**" + heading + "**\n\n- " + strings.Join(entries, "\n- ")
}

func describeCI(lang locale.Language, status CIStatus) string {
	if status == CINone {
		return lang.Text("none ran, which is not a pass")
	}
	return lang.Text(strings.ReplaceAll(string(status), "-", " "))
}

// ciInFooter fits a report in any language, since "CI:" is not translated.
var ciInFooter = regexp.MustCompile(` · CI: [^·\n]*( · [^\n]*</sub>)$`)

// withCIStatus brings the footer of a posted report up to date.
// It adds why CI failed, if it did.
func withCIStatus(lang locale.Language, report string, result Result) string {
	report = ciInFooter.ReplaceAllString(report, " · CI: "+describeCI(lang, result.CI)+"$1")
	footer := max(strings.LastIndex(report, "<sub>"), 0)
	return text.Paragraphs(strings.TrimSpace(report[:footer]), result.ciFailure, report[footer:])
}

// patch shows the work of a run that delivered nothing, if a comment can hold it as it is.
func (r report) patch() string {
	result := r.result
	if !r.failed() || result.Patch == "" {
		return ""
	}
	lang := r.markers.Language
	how := lang.Text("This work may not be fully reviewed or checked. To take it, save the patch as `fixes.patch`, and on {1} run `git apply fixes.patch`.",
		ledger.ShortSHA(result.Change.Head))
	block := text.CodeBlock("diff", result.Patch)
	switch {
	case len(block)+r.record.markerBytes(r.markers) > maxPatchBytes:
		return how + " " + lang.Text("It is too long to show here, and is in the job's result.")
	case r.markers.Filter.Redact(result.Patch) != result.Patch:
		return how + " " + lang.Text("It holds what looks like a secret, so it is only in the job's result.")
	}
	return how + "\n\n<details><summary>" + lang.Text("Patch") + "</summary>\n\n" + block + "\n\n</details>"
}
