// Package render turns the outcome of a command into text for a terminal,
// Markdown, JSON, SARIF or GitLab's Code Quality report. Everything in a report
// may have been written by a model or by the author of a change, so each format
// keeps it from being read as anything but text.
package render

import (
	"io"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// Format is a form of output.
type Format string

// The formats.
const (
	FormatText        Format = "text"
	FormatMarkdown    Format = "markdown"
	FormatJSON        Format = "json"
	FormatSARIF       Format = "sarif"
	FormatCodeQuality Format = "codequality"
)

// Formats are those that a report can be printed in.
type Formats []Format

// PlainFormats suit every report.
func PlainFormats() Formats { return Formats{FormatText, FormatMarkdown, FormatJSON} }

// ReviewFormats add those that hold findings and nothing else.
func ReviewFormats() Formats { return append(PlainFormats(), FormatSARIF, FormatCodeQuality) }

// Parse reads the name of one of the formats, in any letter case.
func (f Formats) Parse(name string) (Format, error) {
	if format := Format(strings.ToLower(name)); slices.Contains(f, format) {
		return format, nil
	}
	return "", reviewkit.Errorf(reviewkit.ErrInvalid, "unknown format %q: use %s", name, f)
}

// String lists the formats as a choice.
func (f Formats) String() string {
	var names []string
	for _, format := range f[:len(f)-1] {
		names = append(names, string(format))
	}
	return strings.Join(names, ", ") + " or " + string(f[len(f)-1])
}

// Write prints the review in the given format. The style applies to text alone.
func (r Review) Write(w io.Writer, format Format, style Style) error {
	if format != FormatMarkdown && format != FormatText {
		r.Language = "" // Programs read the other formats.
	}
	var err error
	switch format {
	case FormatJSON:
		err = JSON(w, r.withLists())
	case FormatSARIF:
		err = JSON(w, r.sarif())
	case FormatCodeQuality:
		err = JSON(w, r.codeQuality())
	case FormatMarkdown, FormatText:
		err = writeProse(w, r, format, style)
	}
	return err
}

// prose is a result that can be printed as text and as Markdown.
type prose interface {
	text(Style) string
	markdown() string
}

func writeProse(w io.Writer, result prose, format Format, style Style) error {
	if format == FormatMarkdown {
		_, err := io.WriteString(w, result.markdown())
		return err
	}
	_, err := io.WriteString(w, result.text(style))
	return err
}
