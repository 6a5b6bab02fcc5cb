// Package render turns the outcome of a command into text for a terminal,
// Markdown, JSON or SARIF. Everything in a report may have been written by a
// model or by the author of a change, so each format keeps it from being read as
// anything but text.
package render

import (
	"io"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// Format is a form of output.
type Format string

// The formats.
const (
	FormatText     Format = "text"
	FormatMarkdown Format = "markdown"
	FormatJSON     Format = "json"
	FormatSARIF    Format = "sarif"
)

// ParseFormat reads the name of a format, in any letter case.
func ParseFormat(name string) (Format, error) {
	switch format := Format(strings.ToLower(name)); format {
	case FormatText, FormatMarkdown, FormatJSON, FormatSARIF:
		return format, nil
	}
	return "", reviewkit.Errorf(reviewkit.ErrInvalid, "unknown format %q: use text, markdown, json or sarif", name)
}

// Write prints the review in the given format. The style applies to text alone.
func (r Review) Write(w io.Writer, format Format, style Style) error {
	var err error
	switch format {
	case FormatJSON:
		err = JSON(w, r.withLists())
	case FormatSARIF:
		err = JSON(w, r.sarif())
	case FormatMarkdown:
		_, err = io.WriteString(w, r.markdown())
	case FormatText:
		_, err = io.WriteString(w, r.text(style))
	}
	return err
}
