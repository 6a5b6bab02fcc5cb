package render

import (
	"cmp"
	"io"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// Role is what an account is to a repository.
type Role string

// The roles. RoleSelf is the reader's own account, if it is not known to be a writer.
const (
	RoleApp      Role = "app"
	RoleWriter   Role = "writer"
	RoleSelf     Role = "self"
	RoleUnknown  Role = "unknown"
	RoleOutsider Role = "outsider"
)

// Compare puts the roles that anyone could have last.
func (r Role) Compare(other Role) int {
	last := []Role{RoleUnknown, RoleOutsider}
	return slices.Index(last, r) - slices.Index(last, other)
}

// Account is one that has posted findings or a summary.
type Account struct {
	Login string `json:"login"`
	Role  Role   `json:"role"`
	// Reviewed is the commit of its last review. Caveat says why that is no all-clear
	// for the head, open findings aside.
	Reviewed string `json:"reviewed"`
	Caveat   string `json:"caveat"`
	// Omitted counts its open findings that are not listed.
	Omitted int `json:"omitted"`
}

// PostedFinding is a finding as it was read from a pull request.
type PostedFinding struct {
	reviewkit.Finding
	Account string `json:"account"`
	Role    Role   `json:"role"`
	// Commit is the one that the lines refer to: the head, if they could be followed.
	Commit      string `json:"commit"`
	CodeChanged bool   `json:"codeChanged"`
	// ThreadResolved is set if its thread is resolved, in a way that does not close it.
	ThreadResolved bool `json:"threadResolved"`
}

// Findings are the open findings on a pull request, account by account.
type Findings struct {
	// Host says how the pull request is named.
	Host     reviewkit.Traits `json:"-"`
	Findings []PostedFinding  `json:"findings"`
	// HeadReviewed is set if an account has no caveat, and a role that not anyone could have.
	HeadReviewed bool                   `json:"headReviewed"`
	Accounts     []Account              `json:"accounts"`
	PullRequest  *reviewkit.PullRequest `json:"pullRequest,omitempty"`
	Warnings     []string               `json:"warnings"`
	// Error says why nothing could be read. Only JSON is printed then.
	Error string `json:"error,omitempty"`
}

// Write prints the findings in one of the [PlainFormats].
func (f Findings) Write(w io.Writer, format Format, style Style) error {
	if format == FormatJSON {
		f.Findings, f.Accounts = append([]PostedFinding{}, f.Findings...), append([]Account{}, f.Accounts...)
		f.Warnings = append([]string{}, f.Warnings...)
		return JSON(w, f)
	}
	return writeProse(w, f, format, style)
}

func (f Findings) verdict() string {
	listed := count(len(f.Findings), "open finding")
	switch {
	case f.HeadReviewed:
		return listed
	case len(f.Accounts) == 0:
		return "NOT REVIEWED: no review was found, so this is not an all-clear"
	case len(f.Findings) == 0:
		return "NOT AN ALL-CLEAR: nothing is open, but no complete review of the head is confirmed"
	}
	return listed + "; there may be more, since no complete review of the head is confirmed"
}

func (f Findings) facts() []fact {
	facts := []fact{pullFact(f.Host, *f.PullRequest, f.PullRequest.Change.Head)}
	for _, account := range f.Accounts {
		parts := []string{accountName(account.Login, account.Role)}
		if account.Reviewed != "" {
			parts = append(parts, "says it reviewed "+ledger.ShortSHA(account.Reviewed))
		}
		if account.Caveat != "" {
			parts = append(parts, account.Caveat)
		}
		if account.Omitted > 0 {
			parts = append(parts, count(account.Omitted, "more finding")+" not listed")
		}
		facts = append(facts, fact{label: "Account", value: strings.Join(parts, " · ")})
	}
	for _, warning := range f.Warnings {
		facts = append(facts, fact{label: "Note", value: warning})
	}
	return facts
}

func accountName(login string, role Role) string {
	return cmp.Or(login, "a deleted account") + " (" + string(role) + ")"
}

func (f PostedFinding) byline() string {
	line := "Posted by " + accountName(f.Account, f.Role)
	if f.CodeChanged {
		line += " · its code has changed since"
	}
	if f.ThreadResolved {
		line += " · its thread is resolved, but that could not be confirmed to close it"
	}
	return line
}

func (f Findings) text(style Style) string {
	p := &page{style: style}
	for _, posted := range f.Findings {
		p.finding(posted.Finding)
		p.gap()
		// No line of a finding's own text starts in the first column.
		p.line(span{dim, Line(posted.byline())})
	}
	p.gap()
	badge := span{bold, "●"}
	if !f.HeadReviewed {
		badge = span{boldYellow, "!"}
	}
	p.verdict(badge, f.verdict()+".", nil)
	p.facts(f.facts())
	return p.out.String()
}

func (f Findings) markdown() string {
	blocks := []string{"# " + f.verdict()}
	for _, posted := range f.Findings {
		own := findingMarkdown(english, posted.Finding)
		// The body is quoted, so that it cannot pass for another account's finding.
		body := "> " + strings.ReplaceAll(own[len(own)-1], "\n", "\n> ")
		blocks = append(append(blocks, own[:len(own)-1]...), body, safeLine(posted.byline()))
	}
	return markdownPage(blocks, f.facts())
}
