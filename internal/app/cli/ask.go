package cli

import (
	"bufio"
	"context"
	"fmt"
	"strings"
)

// ask puts a question on the terminal, and returns the answer in lower case. That
// is empty at the end of the input, or of ctx.
func (a *app) ask(ctx context.Context, question string) string {
	fmt.Fprintf(a.env.Stderr, "\n%s ", question)
	if a.typed == nil {
		a.typed = bufio.NewScanner(a.env.Terminal)
	}
	answers := make(chan string, 1)
	go func() {
		a.typed.Scan()
		answers <- strings.ToLower(strings.TrimSpace(a.typed.Text()))
	}()
	select {
	case answer := <-answers:
		return answer
	case <-ctx.Done():
		return ""
	}
}

// confirm takes anything but yes for no.
func (a *app) confirm(ctx context.Context, question string) bool {
	answer := a.ask(ctx, question+" [y/N]")
	return answer == "y" || answer == "yes"
}
