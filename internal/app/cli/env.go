package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/reviewkit/reviewkit/hosts/hostkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
)

// Env is the command's streams and environment. Every field but Stdin, Terminal, Pacer and ReuseReviews is required.
type Env struct {
	Stdout, Stderr io.Writer
	Getenv         func(name string) string
	// Stdin is read for a file named "-".
	Stdin io.Reader
	// Terminal is what the user types, or nil if there is nobody to ask.
	Terminal io.Reader
	// Columns returns the width of the terminal behind a stream, or 0 if there is none.
	Columns func(stream io.Writer) int
	// SavedToken returns the user's token for a GitHub host, or says why there is
	// none. It is asked only if the environment has no credential.
	SavedToken func(ctx context.Context, host string) (string, error)
	// Pacer spaces writes to a code host. Nil keeps the pace that the host asks for.
	Pacer hostkit.Pacer
	// ReuseReviews keeps complete reviews in the cache folder, and answers from them.
	ReuseReviews bool
}

// SystemEnv returns the streams and the environment of this process.
func SystemEnv() Env {
	env := Env{Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, Getenv: os.Getenv, Columns: terminalColumns, SavedToken: ghAuthToken, ReuseReviews: true}
	if term.IsTerminal(int(os.Stdin.Fd())) && term.IsTerminal(int(os.Stderr.Fd())) {
		env.Terminal = os.Stdin
	}
	return env
}

// variable returns one of the environment's, without the space that a pasted value often has.
func (a *app) variable(name string) string { return strings.TrimSpace(a.env.Getenv(name)) }

func (a *app) isSet(variable string) bool { return a.variable(variable) != "" }

// signalRepeatWindow is how long repeats of a signal count as the first. Wrappers
// such as timeout(1) send one to the process and another to its group.
const signalRepeatWindow = 200 * time.Millisecond

// UntilSignal returns a context that ends at the first Ctrl-C or SIGTERM. A
// second one ends the process at once.
func UntilSignal(parent context.Context) context.Context {
	ctx, stop := signal.NotifyContext(parent, os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, func() { time.AfterFunc(signalRepeatWindow, stop) })
	return ctx
}

func terminalColumns(stream io.Writer) int {
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	// The old Windows console prints escape sequences instead of obeying them.
	if runtime.GOOS == "windows" && os.Getenv("WT_SESSION") == "" && os.Getenv("TERM") == "" {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return 80
}

// style says how text for a stream should look.
func (e Env) style(stream io.Writer) render.Style {
	width := e.Columns(stream)
	return render.Style{Width: width, Color: width > 0 && e.Getenv("NO_COLOR") == "" && e.Getenv("TERM") != "dumb"}
}
