package render

import (
	"regexp"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// Comment is a comment on a code host.
type Comment struct {
	// Body is in Markdown, as it was posted.
	Author, Body string
	Edited       bool
	// Unfolded shows what a reader would have to click to see.
	Unfolded bool
}

// Thread is a review thread, or what is new in one.
type Thread struct {
	Path     string
	Line     int
	Resolved bool
	// Code is the line that a new thread is on. An older one has Opening instead:
	// the body of its first comment, whose first line is shown as a reminder.
	Code, Opening string
	Comments      []Comment
}

var (
	hiddenHTML  = regexp.MustCompile(`(?s)<!--.*?-->`)
	foldedBlock = regexp.MustCompile(`(?s)<details><summary>(.*?)</summary>(.*?)</details>`)
	inlineLink  = regexp.MustCompile(`\[([^\]]*)\]\([^)\s]*\)`)
	heading     = regexp.MustCompile(`(?m)^#+ +(.+)$`)
	smallPrint  = regexp.MustCompile(`^<sub>(.*)</sub>$`)
	suggestion  = regexp.MustCompile("(?s)```suggestion\n(.*?)\n```")
)

// visiblePart returns what a browser first shows of a comment by the bot: nothing
// that is hidden or folded, and links as their labels.
func visiblePart(body string) string {
	body = hiddenHTML.ReplaceAllString(body, "")
	body = foldedBlock.ReplaceAllString(body, "▸ $1")
	body = inlineLink.ReplaceAllString(body, "$1")
	return strings.TrimSpace(heading.ReplaceAllString(body, "**$1**"))
}

// Comment adds a comment from a pull request's conversation.
func (s *Story) Comment(comment Comment) {
	action := " commented"
	if comment.Edited {
		action = " updated a comment"
	}
	if comment.Unfolded {
		comment.Body = foldedBlock.ReplaceAllString(comment.Body, "▾ $1\n$2")
	}
	s.box([]span{{bold, Line(comment.Author)}, {dim, action}}, func(p *page) { p.comment("", comment.Body) })
}

// Thread adds a review thread. A suggestion shows as a change to its code.
func (s *Story) Thread(thread Thread) {
	at := reviewkit.Finding{Path: thread.Path, Line: thread.Line, Code: thread.Code}
	state := span{boldYellow, "open"}
	if thread.Resolved {
		state = span{boldGreen, "resolved"}
	}
	title := []span{{cyan, Line(location(at))}, {dim, " · "}, state}
	if summary, _, _ := strings.Cut(visiblePart(thread.Opening), "\n"); summary != "" {
		title = append(title, span{dim, " · " + Line(strings.ReplaceAll(summary, "**", ""))})
	}
	s.box(title, func(p *page) {
		for i, comment := range thread.Comments {
			if i == 0 && thread.Opening == "" {
				if match := suggestion.FindStringSubmatch(comment.Body); match != nil {
					at.Suggestion, comment.Body = match[1], strings.Replace(comment.Body, match[0], "", 1)
				}
				p.code(snippet(at))
			}
			p.comment(comment.Author, comment.Body)
		}
	})
}

// comment writes a body with no empty lines, after its author if one is given.
func (p *page) comment(author, body string) {
	var lead []span
	margin := ""
	if author != "" {
		lead = []span{{bold, Line(author) + ": "}}
	}
	for _, line := range lines(visiblePart(body)) {
		switch small := smallPrint.FindStringSubmatch(line); {
		case line == "":
		case len(lead) > 0:
			p.wrapped(span{}, append(lead, p.inline(plain, expandTabs(line))...)...)
			lead, margin = nil, indent
		case small != nil:
			p.wrapped(span{plain, margin}, p.inline(dim, expandTabs(small[1]))...)
		default:
			p.prose(margin, line)
		}
	}
}
