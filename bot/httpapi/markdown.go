package httpapi

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

var (
	// harmlessMarkup matches a comment, or a tag that can only fold or style text.
	harmlessMarkup = regexp.MustCompile(
		`(?s)<!--.*?-->|<(?:br ?/?|details open|/?(?:b|code|del|details|em|i|ins|kbd|s|strong|sub|summary|sup))>`)
	webAddress = regexp.MustCompile(`^(?i:https?)://`)
)

// markdown turns text that nobody vouches for into HTML that runs nothing and loads nothing.
type markdown struct{ converter goldmark.Markdown }

func newMarkdown() markdown {
	return markdown{goldmark.New(
		goldmark.WithExtensions(
			// The page's policy forbids the style attribute, which is the default.
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
			extension.Strikethrough, extension.Linkify,
		),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(harmlessRenderer{}, 0))),
	)}
}

func (m markdown) render(source string) string {
	var out strings.Builder
	if err := m.converter.Convert([]byte(source), &out); err != nil {
		return "<pre>" + html.EscapeString(source) + "</pre>"
	}
	return out.String()
}

// harmlessRenderer takes over the nodes that can carry markup or an address.
type harmlessRenderer struct{}

func (harmlessRenderer) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindHTMLBlock, ast.KindRawHTML, ast.KindLink, ast.KindAutoLink, ast.KindImage} {
		registry.Register(kind, func(w util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
			opening, closing := harmless(node, source)
			if entering {
				fmt.Fprint(w, opening)
			} else {
				fmt.Fprint(w, closing)
			}
			return ast.WalkContinue, nil
		})
	}
}

// harmless returns the HTML that goes before and after a node's children.
func harmless(node ast.Node, source []byte) (opening, closing string) {
	switch node := node.(type) {
	case *ast.HTMLBlock:
		raw := string(node.Lines().Value(source))
		if node.HasClosure() {
			raw += string(node.ClosureLine.Value(source))
		}
		return escapeMarkup(raw), ""
	case *ast.RawHTML:
		return escapeMarkup(string(node.Segments.Value(source))), ""
	case *ast.Link:
		return anchor(util.URLEscape(node.Destination, true))
	case *ast.AutoLink:
		opening, closing = anchor(util.URLEscape(node.URL(source), false))
		return opening + html.EscapeString(string(node.Label(source))), closing
	default:
		return "[image: ", "]"
	}
}

func anchor(address []byte) (opening, closing string) {
	if !webAddress.Match(address) {
		return "", ""
	}
	return `<a href="` + html.EscapeString(string(address)) + `" rel="noopener noreferrer nofollow" target="_blank">`, "</a>"
}

// escapeMarkup keeps the harmless tags of raw, drops its comments and makes the rest text.
func escapeMarkup(raw string) string {
	asText := func(s string) string { return html.EscapeString(html.UnescapeString(s)) }
	var out strings.Builder
	done := 0
	for _, span := range harmlessMarkup.FindAllStringIndex(raw, -1) {
		out.WriteString(asText(raw[done:span[0]]))
		if tag := raw[span[0]:span[1]]; !strings.HasPrefix(tag, "<!--") {
			out.WriteString(tag)
		}
		done = span[1]
	}
	return out.String() + asText(raw[done:])
}
