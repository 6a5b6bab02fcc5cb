package render

import (
	"fmt"
	"io"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/locale"
	"github.com/reviewkit/reviewkit/internal/text"
)

// Event is the result of handling a webhook. Its text holds no secret.
type Event struct {
	Host         reviewkit.Traits       `json:"-"`
	Conversation reviewkit.Conversation `json:"conversation,omitzero"`
	// Language is that of the text and the Markdown, as the config names it.
	Language string `json:"-"`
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
	name, lang := e.Host.FullReference(e.Conversation), locale.Of(e.Language)
	switch {
	case e.Job == "" && e.Error != "":
		return fmt.Sprintf("%s: the event could not be handled.", name)
	case e.Job == "":
		return fmt.Sprintf("%s: no job: %s.", name, e.Reason)
	case e.Error != "":
		return lang.Text("{1}: the {2} job did not finish.", name, e.Job)
	}
	return lang.Text("{1}: the {2} job is done.", name, e.Job)
}

func (e Event) footer() string {
	var parts []string
	lang := locale.Of(e.Language)
	if e.Usage.Calls > 0 {
		calls := lang.Plural(e.Usage.Calls, "{n} model call", "{n} model calls")
		parts = append(parts, calls+", "+lang.Plural(e.Usage.Tokens(), "{n} token", "{n} tokens")+", "+lang.Text(e.Usage.Cost.String())+".")
	}
	if e.Shadow {
		parts = append(parts, lang.Text("Nothing was written to {1}.", e.Host.Name))
	}
	return strings.Join(parts, " ")
}
