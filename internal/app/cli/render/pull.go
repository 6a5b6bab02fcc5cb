package render

import (
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// Publication is the result of posting to a pull request.
type Publication struct {
	reviewkit.Publication
	// Error says why posting stopped. The other fields then say how far it got.
	Error string `json:"error,omitempty"`
}

// Failed reports whether posting was asked for and did not finish.
func (p *Publication) Failed() bool { return p != nil && p.Error != "" }

func (p *Publication) withLists() *Publication {
	if p == nil {
		return nil
	}
	listed := *p
	listed.Notes = append([]string{}, p.Notes...)
	return &listed
}

// pullFacts say which pull request was reviewed, and the states of its findings.
func (r Review) pullFacts() []fact {
	if r.PullRequest == nil {
		return nil
	}
	facts := []fact{pullFact(r.Host, *r.PullRequest, r.Change.Head)}
	if r.Since != "" {
		facts = append(facts, fact{label: "Since", value: ledger.ShortSHA(r.Since) + " (--full reads it all again)"})
	}
	if states := r.states(); states != "" {
		facts = append(facts, fact{label: "States", value: states})
	}
	return facts
}

func pullFact(host reviewkit.Traits, pr reviewkit.PullRequest, head string) fact {
	return fact{label: "PR", value: host.FullReference(pr.Conversation) + " at " + ledger.ShortSHA(head), url: pr.URL}
}

// states counts the findings, as in "1 new, 2 open from earlier, 1 fixed".
func (r Review) states() string {
	counts := map[reviewkit.FindingState]int{}
	for _, f := range slices.Concat(r.Findings, r.Closed) {
		counts[f.State]++
	}
	var parts []string
	for _, state := range []reviewkit.FindingState{
		reviewkit.StateNew, reviewkit.StateOpen, reviewkit.StateBack, reviewkit.StateFixed, reviewkit.StateDeclined,
	} {
		if n := counts[state]; n > 0 {
			parts = append(parts, number(n)+" "+stateLabel(state))
		}
	}
	return strings.Join(parts, ", ")
}

func stateLabel(state reviewkit.FindingState) string {
	if state == reviewkit.StateOpen {
		return "open from earlier"
	}
	return string(state)
}

// isFromEarlierRound reports whether a finding was read back from the pull request. Its
// code is then as first reported, perhaps cut short, and not what its lines hold now.
func isFromEarlierRound(f reviewkit.Finding) bool { return f.State == reviewkit.StateOpen }

// facts say what was posted. The caller prints the cause of a failure, after them.
func (p *Publication) facts(startsThreads bool) []fact {
	if p == nil {
		return []fact{{label: "Posted", value: "nothing (--post publishes it)"}}
	}
	var done []string
	if startsThreads {
		done = append(done, count(p.Comments, "new thread"))
	}
	if !startsThreads || len(p.Fixed) > 0 {
		done = append(done, count(len(p.Fixed), "finding")+" closed")
	}
	posted := strings.Join(done, ", ")
	switch p.Verdict {
	case reviewkit.VerdictApprove:
		posted += ", approved"
	case reviewkit.VerdictRequestChanges:
		posted += ", changes requested"
	default:
	}
	if p.Failed() {
		posted = "POSTING FAILED"
	}
	facts := []fact{{label: "Posted", value: posted, url: p.SummaryURL}}
	for _, note := range p.notes() {
		facts = append(facts, fact{label: "Note", value: note})
	}
	return facts
}

func (p *Publication) notes() []string {
	if p.HeadMoved {
		return append([]string{"the pull request has newer commits, which were not reviewed: run the command again"}, p.Notes...)
	}
	return p.Notes
}
