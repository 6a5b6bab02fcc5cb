package notify

import (
	"bufio"
	"cmp"
	"html"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	gfm "github.com/yuin/goldmark/extension/ast"
	markup "github.com/yuin/goldmark/renderer/html"
	source "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/text"
)

const (
	maxReportChars = 400_000
	maxErrorBytes  = 1000
	maxLabelBytes  = 200
	maxLinkBytes   = 1000
)

var htmlTag = regexp.MustCompile(`</?[A-Za-z][^<>]*>`)

type blockKind int

const (
	paragraph blockKind = iota
	// title starts a follow-up, above the headings of its report.
	title
	heading
	quote
	code
	item
)

// A block is a piece of a report in the terms that Slack and Notion share.
// Blocks do not nest.
type block struct {
	kind blockKind
	// number is that of an item in a numbered list, with its dot.
	number string
	spans  []span
}

// A span is text in one style.
type span struct {
	text string
	style
}

type style struct {
	bold, italic, strike, code bool
	link                       string
}

func plain(kind blockKind, s string) block { return block{kind: kind, spans: []span{{text: s}}} }

// reportBlocks returns why the job failed, if it did, and then its report.
func reportBlocks(event reviewkit.Event) []block {
	filter := markdown.NewFilter("")
	// The filter also replaces Markdown that is built to be slow to parse.
	r := reader{source: []byte(filter.Markdown(event.Markdown, maxReportChars))}
	if event.Error != "" {
		r.blocks = append(r.blocks, plain(paragraph, "Failed: "+text.Truncate(text.Visible(filter.Redact(event.Error)), maxErrorBytes)))
	}
	parser := goldmark.New(goldmark.WithExtensions(extension.Strikethrough, extension.Table)).Parser()
	r.read(parser.Parse(source.NewReader(r.source)), block{})
	return r.blocks
}

// A reader flattens a Markdown document.
type reader struct {
	source []byte
	blocks []block
}

// read adds node's blocks. Its first paragraph gets the kind and the number of as.
func (r *reader) read(node ast.Node, as block) {
	switch n := node.(type) {
	case *ast.Heading:
		r.add(block{kind: heading, spans: r.inline(n, style{})})
	case *ast.Paragraph, *ast.TextBlock, *gfm.TableHeader, *gfm.TableRow:
		as.spans = r.inline(n, style{bold: n.Kind() == gfm.KindTableHeader})
		r.add(as)
	case *ast.CodeBlock, *ast.FencedCodeBlock:
		r.add(plain(code, strings.TrimRight(string(n.Lines().Value(r.source)), "\n")))
	case *ast.HTMLBlock:
		as.spans = []span{{text: oneLine(html.UnescapeString(htmlTag.ReplaceAllString(string(n.Lines().Value(r.source)), " ")))}}
		r.add(as)
	case *ast.List:
		for child, number := n.FirstChild(), n.Start; child != nil; child, number = child.NextSibling(), number+1 {
			if as = (block{kind: item}); n.IsOrdered() {
				as.number = strconv.Itoa(number) + ". "
			}
			r.read(child, as)
		}
	default:
		if n.Kind() == ast.KindBlockquote {
			as = block{kind: quote}
		}
		for child := n.FirstChild(); child != nil; child = child.NextSibling() {
			if r.read(child, as); as.kind == item {
				as = block{}
			}
		}
	}
}

func (r *reader) add(b block) {
	if b.spans = merge(b.spans); len(b.spans) > 0 {
		r.blocks = append(r.blocks, b)
	}
}

func (r *reader) inline(node ast.Node, as style) []span {
	var spans []span
	switch n := node.(type) {
	case *ast.Text:
		s := string(n.Value(r.source))
		if !as.code {
			s = unescape(n.Value(r.source))
		}
		if n.SoftLineBreak() || n.HardLineBreak() {
			s += "\n"
		}
		return []span{{s, as}}
	case *ast.AutoLink:
		as.link = linkTo(string(n.URL(r.source)))
		return []span{{string(n.Label(r.source)), as}}
	case *ast.RawHTML:
		if strings.HasPrefix(strings.ToLower(string(n.Segments.Value(r.source))), "<br") {
			return []span{{"\n", as}}
		}
	case *ast.Link:
		as.link = linkTo(unescape(n.Destination))
	case *ast.CodeSpan:
		as.code = true
	case *ast.Emphasis:
		as.italic, as.bold = as.italic || n.Level == 1, as.bold || n.Level == 2
	case *gfm.Strikethrough:
		as.strike = true
	case *gfm.TableCell:
		if n.PreviousSibling() != nil {
			spans = []span{{text: " | "}}
		}
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		spans = append(spans, r.inline(child, as)...)
	}
	return spans
}

// unescape resolves backslashes and entities. Only goldmark's HTML writer does
// both in one pass, which keeps `\&lt;` from becoming "<".
func unescape(markdown []byte) string {
	var out strings.Builder
	buffer := bufio.NewWriterSize(&out, len(markdown)+1)
	markup.DefaultWriter.Write(buffer, markdown)
	_ = buffer.Flush() // A strings.Builder never fails.
	return html.UnescapeString(out.String())
}

// linkTo returns an address that both services accept, or "". Notion refuses a
// whole request for one relative link.
func linkTo(address string) string {
	parsed, ok := webURL(address)
	if !ok {
		return ""
	}
	if link := string(util.URLEscape([]byte(parsed.String()), false)); len(link) <= maxLinkBytes {
		return link
	}
	return ""
}

// merge joins neighbours of one style, and drops empty spans.
func merge(spans []span) []span {
	var merged []span
	for len(spans) > 0 {
		var run strings.Builder
		as := spans[0].style
		for ; len(spans) > 0 && spans[0].style == as; spans = spans[1:] {
			run.WriteString(spans[0].text)
		}
		if run.Len() > 0 {
			merged = append(merged, span{run.String(), as})
		}
	}
	return merged
}

// split cuts s between characters into pieces whose widths sum to at most limit.
func split(s string, limit int, width func(rune) int) []string {
	var pieces []string
	start, used := 0, 0
	for i, r := range s {
		if used += width(r); used > limit {
			pieces, start, used = append(pieces, s[start:i]), i, width(r)
		}
	}
	return append(pieces, s[start:])
}

// label makes a short, printable line of an untrusted name.
func label(s string) string { return text.Truncate(text.Visible(oneLine(s)), maxLabelBytes) }

// subject names a report, as in "Review of acme/shop#7".
func subject(event reviewkit.Event) string {
	kind := []rune(label(cmp.Or(strings.TrimSpace(event.JobKind), "report")))
	kind[0] = unicode.ToUpper(kind[0])
	if event.Conversation.Repo == "" {
		return string(kind)
	}
	return string(kind) + " of " + label(cmp.Or(event.Reference, event.Conversation.String()))
}
