package render

import (
	"cmp"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
)

// Resolve is the result of the resolve loop, with what it was run with.
type Resolve struct {
	fixloop.Result
	// Host says how the pull request is named.
	Host reviewkit.Traits `json:"-"`
	// PullRequest is nil for a local branch.
	PullRequest *reviewkit.PullRequest `json:"pullRequest,omitempty"`
	// Uncommitted is set if the working tree has work that the loop did not look at.
	Uncommitted bool `json:"uncommitted,omitempty"`
	// PatchFile is where the patch was saved, exactly as it was made.
	PatchFile string `json:"patchFile,omitempty"`
	// Models and Config are as for a [Review].
	Models []string `json:"models"`
	Config string   `json:"config"`
}

// Write prints the result in one of the [PlainFormats].
func (r Resolve) Write(w io.Writer, format Format, style Style) error {
	if format == FormatJSON {
		r.Items, r.Commits = append([]fixloop.Item{}, r.Items...), append([]fixloop.Commit{}, r.Commits...)
		r.Remaining, r.Checks = append([]reviewkit.Finding{}, r.Remaining...), append([]fixloop.CheckResult{}, r.Checks...)
		r.PassedOver, r.Models = append([]string{}, r.PassedOver...), append([]string{}, r.Models...)
		r.Unchecked = append([]string{}, r.Unchecked...)
		return JSON(w, r)
	}
	return writeProse(w, r, format, style)
}

// markdown is the loop's own report, which is already fit to be a comment.
func (r Resolve) markdown() string {
	blocks := []string{strings.Join(lines(r.Report), "\n")}
	if r.Report == "" {
		blocks = []string{"# " + r.verdict(), problemsMarkdown(r.Problems)}
	}
	if r.PatchFile != "" {
		blocks = append(blocks, r.patchIntro(), codeBlock("sh", []string{r.applyCommand()}))
	}
	return markdownPage(blocks, r.facts())
}

// verdict is the outcome in a sentence, without its full stop.
func (r Resolve) verdict() string {
	commits := count(len(r.Commits), "commit")
	switch {
	case r.Status == fixloop.StatusUnchanged:
		return "Nothing to change"
	case r.Status != fixloop.StatusResolved:
		return "RESOLVE " + strings.ToUpper(string(r.Status)) + ": nothing was delivered"
	case !r.Delivered:
		return "Resolved in a dry run: " + commits + " ready, and nothing pushed without --post"
	case r.PullRequest == nil:
		return "Resolved: made " + commits + " on the branch"
	case r.Superseding != nil:
		return "Resolved: the fork cannot be pushed to, so the fixes are in " + r.Host.FullReference(r.Superseding.Conversation)
	}
	return "Resolved: pushed " + commits
}

func (r Resolve) facts() []fact {
	var facts []fact
	if r.PullRequest != nil {
		facts = append(facts, pullFact(r.Host, *r.PullRequest, cmp.Or(r.Change.Head, r.PullRequest.Change.Head)))
	}
	if r.Superseding != nil {
		facts = append(facts, fact{label: "New PR", value: r.Host.FullReference(r.Superseding.Conversation), url: r.Superseding.URL})
	}
	if r.Uncommitted {
		facts = append(facts, fact{label: "Left", value: "uncommitted work, which was neither reviewed nor committed"})
	}
	if r.Fixer != "" {
		facts = append(facts, fact{label: "Fixer", value: strings.TrimSpace(string(r.Fixer) + ". " + r.FixerNote)})
	}
	if r.Rounds > 0 {
		facts = append(facts, fact{label: "Rounds", value: count(r.Rounds, "self-review")})
	}
	if r.PullRequest != nil && (r.Delivered || cmp.Or(r.CI, fixloop.CINotWatched) != fixloop.CINotWatched) {
		status := strings.ReplaceAll(string(r.CI), "-", " ")
		if r.CI == fixloop.CINone {
			status = "none ran, which is not a pass"
		}
		facts = append(facts, fact{label: "CI", value: status})
	}
	facts = append(facts, runFacts(english, r.Models, r.Usage, r.Config)...)
	if r.ReportURL != "" {
		facts = append(facts, fact{label: "Posted", value: "the report", url: r.ReportURL})
	}
	return facts
}

func (r Resolve) patchIntro() string {
	lead := "To take the fixes, run this at the top of a checkout of " + ledger.ShortSHA(r.Change.Head) + ":"
	if r.Status != fixloop.StatusResolved {
		return "The work so far may not be fully reviewed or checked. " + lead
	}
	return lead
}

var plainWord = regexp.MustCompile(`^[\w./:@+-]+$`)

func (r Resolve) applyCommand() string {
	path := r.PatchFile
	if !plainWord.MatchString(path) {
		path = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return "git apply " + Line(path)
}

func (r Resolve) text(style Style) string {
	p := &page{style: style}
	for _, item := range slices.Concat(r.Conflicts, r.Items, r.Corrections) {
		p.item(item)
	}
	p.gap()
	for _, f := range r.Remaining {
		p.wrapped(span{boldYellow, "left by the self-review: "}, span{plain, Line(f.Title) + " "}, span{cyan, Line(location(f))})
	}
	for _, what := range r.PassedOver {
		p.wrapped(span{dim, "passed over: "}, span{plain, Line(what)})
	}
	p.gap()
	for _, check := range r.Checks {
		p.checkResult(check)
	}
	p.gap()
	for _, commit := range r.Commits {
		subject, _, _ := strings.Cut(commit.Message, "\n")
		p.wrapped(span{cyan, ledger.ShortSHA(commit.SHA) + " "}, span{plain, Line(subject)})
	}
	p.gap()

	badge, problems := span{boldGreen, "✓"}, r.Problems
	if len(problems) > 0 || r.CI == fixloop.CIFailed {
		badge = span{boldRed, "✗"}
	}
	p.verdict(badge, Line(r.verdict())+".", problems)
	p.facts(r.facts())
	if r.PatchFile != "" {
		p.gap()
		p.wrapped(span{}, span{plain, r.patchIntro()})
		p.line(span{plain, indent}, span{cyan, r.applyCommand()})
	}
	return p.out.String()
}

func (p *page) item(item fixloop.Item) {
	label := span{boldYellow, cmp.Or(string(item.Outcome), "not reached") + ": "}
	if item.Unconfirmed {
		label = span{boldYellow, "changed, not confirmed: "}
	} else if item.Outcome == fixloop.OutcomeFixed {
		label.color = boldGreen
	}
	p.gap()
	p.wrapped(label, p.inline(bold, Line(item.Title))...)
	if item.Path != "" {
		p.line(span{plain, indent}, span{cyan, Line(location(reviewkit.Finding{Path: item.Path, Line: item.Line}))})
	}
	p.address(indent, item.URL)
	p.prose(indent, item.Explanation)
}

func (p *page) checkResult(check fixloop.CheckResult) {
	const outputLines = 10
	name := Line(check.Name)
	if check.Passed {
		p.wrapped(span{green, "passed: "}, span{plain, name})
		return
	}
	if check.Optional {
		name += " (optional)"
	}
	if check.FailedBefore {
		name += ", as it did before the fixes"
	}
	p.wrapped(span{boldRed, "failed: "}, span{plain, name})
	output := lines(check.Output)
	for _, line := range output[max(len(output)-outputLines, 0):] {
		p.line(span{dim, indent + Truncate(expandTabs(line), maxCodeWidth)})
	}
}
