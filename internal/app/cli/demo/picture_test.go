package demo_test

import (
	"flag"
	"fmt"
	"html"
	"os"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const picturePath = "../../../../docs/demo.svg"

var update = flag.Bool("update", false, "redraw docs/demo.svg")

func TestThePictureShowsTheRealOutput(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	got := onTerminal()
	require.Equal(t, 0, got.code, got.stderr)
	lines := []string{"\x1b[2m$\x1b[0m go run ./examples/reviewkit demo"}
	for line := range strings.SplitSeq(got.stdout, "\n") {
		if strings.HasPrefix(colorCode.ReplaceAllString(line, ""), "2. ") {
			break
		}
		lines = append(lines, line)
	}
	picture := draw(lines[:len(lines)-1])
	if *update {
		require.NoError(t, os.WriteFile(picturePath, []byte(picture), 0o644))
	}
	saved, err := os.ReadFile(picturePath)
	require.NoError(t, err)
	assert.Equal(t, picture, strings.ReplaceAll(string(saved), "\r\n", "\n"), "redraw it: go test ./internal/app/cli/demo -run Picture -update")
}

// The picture's measures, in pixels.
const (
	cellWidth, rowHeight = 8.4, 19
	margin               = 20
)

// The window brings its own background, so it reads the same on any page. Each
// class is an ANSI colour code.
const pictureHead = `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" role="img">
<title>The first act of reviewkit demo: the bot, with a scripted model, reviews a pull request</title>
<style>
text { font: 14px ui-monospace, Menlo, Consolas, "DejaVu Sans Mono", monospace; fill: #e6edf3; white-space: pre }
.c1 { font-weight: bold } .c2 { fill: #9198a1 }
.c31 { fill: #ff7b72 } .c32 { fill: #56d364 } .c33 { fill: #e3b341 } .c34 { fill: #79c0ff } .c36 { fill: #56d4dd }
</style>
<rect x="0.5" y="0.5" width="%[3]d" height="%[4]d" rx="8" fill="#151b23" stroke="#3d444d"/>
`

// draw makes a terminal window of lines with ANSI colours.
func draw(lines []string) string {
	var svg strings.Builder
	columns := terminalColumns
	width, height := int(float64(columns)*cellWidth)+2*margin, len(lines)*rowHeight+2*margin
	fmt.Fprintf(&svg, pictureHead, width, height, width-1, height-1)
	for row, line := range lines {
		if line != "" {
			fmt.Fprintf(&svg, "<text y=\"%d\" xml:space=\"preserve\">%s</text>\n", margin+14+row*rowHeight, spans(line))
		}
	}
	return svg.String() + "</svg>\n"
}

// spans places each run of one colour at its column. An emoji ends a run, since
// fonts differ on its width.
func spans(line string) string {
	var out strings.Builder
	codes, column := colorCode.FindAllStringSubmatch(line, -1), 0
	for i, text := range colorCode.Split(line, -1) {
		class := ""
		if i > 0 && codes[i-1][1] != "0" {
			class = ` class="c` + strings.ReplaceAll(codes[i-1][1], ";", " c") + `"`
		}
		for text != "" {
			run := untilWide(text)
			fmt.Fprintf(&out, `<tspan x="%.1f"%s>%s</tspan>`, margin+float64(column)*cellWidth, class, html.EscapeString(run))
			text, column = text[len(run):], column+ansi.StringWidth(run)
		}
	}
	return out.String()
}

func untilWide(text string) string {
	for end := 0; end < len(text); {
		char, width := ansi.FirstGraphemeCluster(text[end:], ansi.GraphemeWidth)
		if end += len(char); width > 1 {
			return text[:end]
		}
	}
	return text
}
