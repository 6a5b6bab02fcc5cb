package render

import (
	"io"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/describe"
)

// Description is the description of a change, with what it was written with.
type Description struct {
	describe.Result
	// Host says how the pull request is named.
	Host        reviewkit.Traits       `json:"-"`
	PullRequest *reviewkit.PullRequest `json:"pullRequest,omitempty"`
	Posted      bool                   `json:"posted"`
	// Error says why it was not written, or not posted.
	Error string `json:"error,omitempty"`
	// Models and Config are as for a [Review].
	Models []string `json:"models"`
	Config string   `json:"config"`
}

// Write prints the description in one of the [PlainFormats].
func (d Description) Write(w io.Writer, format Format, style Style) error {
	if format == FormatJSON {
		d.Models = append([]string{}, d.Models...)
		return JSON(w, d)
	}
	return writeProse(w, d, format, style)
}

func (d Description) text(style Style) string {
	p := &page{style: style}
	if d.Description == "" {
		p.verdict(span{bold, "●"}, "There is no change to describe.", nil)
		return p.out.String()
	}
	p.prose("", d.Description)
	p.gap()
	var facts []fact
	if d.Template != "" {
		facts = append(facts, fact{label: "Follows", value: d.Template})
	}
	facts = append(facts, runFacts(english, d.Models, d.Usage, d.Config)...)
	if pr := d.PullRequest; pr != nil {
		posted := "nothing (--post publishes it)"
		if d.Posted {
			posted = "in the description"
		} else if d.Error != "" {
			posted = "POSTING FAILED"
		}
		facts = append(facts, pullFact(d.Host, *pr, d.Change.Head), fact{label: "Posted", value: posted})
	}
	p.facts(facts)
	return p.out.String()
}

// markdown is the description alone, so that it can be piped into a pull request.
func (d Description) markdown() string {
	if d.Description == "" {
		return ""
	}
	return safeBlocks(d.Description) + "\n"
}
