package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/text"
)

// Event is the result of handling a webhook. Its text holds no secret.
type Event struct {
	Host         reviewkit.Traits       `json:"-"`
	Conversation reviewkit.Conversation `json:"conversation,omitzero"`
	// Job is the kind of job that ran. If none did, Reason says why.
	Job    string `json:"job"`
	Reason string `json:"reason,omitempty"`
	// Shadow is set if the bot was not allowed to write.
	Shadow bool `json:"shadow"`
	// Markdown is the bot's report, filtered as for a comment.
	Markdown string          `json:"markdown"`
	Error    string          `json:"error,omitempty"`
	Usage    reviewkit.Usage `json:"usage"`
}

// Write prints the event in one of the [PlainFormats]. It goes to a workflow's
// log, so nothing in it can be read as a workflow command.
func (e Event) Write(w io.Writer, format Format) error {
	var out string
	switch format {
	case FormatJSON:
		return JSON(w, e)
	case FormatMarkdown:
		out = e.Summary()
	default:
		out = text.Paragraphs(Line(e.headline()), e.Markdown, e.footer())
	}
	_, err := fmt.Fprintln(w, NoCommand(strings.Join(lines(out), "\n")))
	return err
}

// Summary is the event as a page of Markdown.
func (e Event) Summary() string {
	var failure string
	if e.Error != "" && e.Markdown == "" {
		failure = text.CodeBlock("", e.Error)
	}
	return text.Paragraphs("**"+safeLine(e.headline())+"**", e.Markdown, failure, e.footer())
}

func (e Event) headline() string {
	name := e.Host.FullReference(e.Conversation)
	switch {
	case e.Job == "" && e.Error != "":
		return fmt.Sprintf("%s: the event could not be handled.", name)
	case e.Job == "":
		return fmt.Sprintf("%s: no job: %s.", name, e.Reason)
	case e.Error != "":
		return fmt.Sprintf("%s: the %s job did not finish.", name, e.Job)
	}
	return fmt.Sprintf("%s: the %s job is done.", name, e.Job)
}

func (e Event) footer() string {
	var parts []string
	if e.Usage.Calls > 0 {
		parts = append(parts, text.Count(e.Usage.Calls, "model call")+", "+text.Count(e.Usage.Tokens(), "token")+", "+e.Usage.Cost.String()+".")
	}
	if e.Shadow {
		parts = append(parts, "Nothing was written to "+e.Host.Name+".")
	}
	return strings.Join(parts, " ")
}
