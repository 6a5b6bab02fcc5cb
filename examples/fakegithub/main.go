// Fakegithub serves a fake GitHub until it is interrupted, and prints its base
// URL as its first line:
//
//	fakegithub --repo acme/shop=DIR --user alice:write --user guest:read
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fakegithub:", err)
		os.Exit(2)
	}
}

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	var (
		opts  ghtest.Options
		hook  ghtest.Webhook
		steps []func(*ghtest.Server) error
	)
	flags := flag.NewFlagSet("fakegithub", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	// pair defines a repeatable flag whose value has two parts.
	pair := func(name, separator, usage string, apply func(s *ghtest.Server, left, right string) error) {
		flags.Func(name, usage, func(value string) error {
			left, right, found := strings.Cut(value, separator)
			if !found {
				form, _ := flag.UnquoteUsage(flags.Lookup(name))
				return errors.New("write " + form)
			}
			steps = append(steps, func(s *ghtest.Server) error { return apply(s, left, right) })
			return nil
		})
	}
	pair("repo", "=", "serve a copy of a git repository: `OWNER/NAME=DIR`", func(s *ghtest.Server, name, dir string) error {
		_, err := s.AddRepo(name, dir)
		return err
	})
	pair("user", ":", "add a user, whose token is token-LOGIN: `LOGIN:PERMISSION`", func(s *ghtest.Server, login, role string) error {
		return s.AddUser(login, ghtest.Permission(role))
	})
	pair("app-permission", ":", "limit the App, whose token is token-app: `SCOPE:ACCESS`", func(s *ghtest.Server, scope, access string) error {
		return s.SetAppPermission(scope, ghtest.Permission(access))
	})
	flags.StringVar(&opts.Addr, "listen", "127.0.0.1:0", "listen on `HOST:PORT`")
	flags.IntVar(&opts.RateLimit, "rate-limit", 0, "refuse a caller after `N` requests in an hour")
	flags.StringVar(&hook.URL, "webhook", "", "send events to `URL`")
	flags.StringVar(&hook.Secret, "secret", "", "sign events with `SECRET`")
	keyFile := flags.String("app-key", "", "write the App's private key to a new `FILE`, and print its id")

	switch err := flags.Parse(args); {
	case errors.Is(err, flag.ErrHelp):
		flags.SetOutput(out)
		flags.Usage()
		return nil
	case err != nil:
		return err
	case flags.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; see --help", flags.Arg(0))
	}

	server, err := ghtest.NewServer(opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Close()) }()
	for _, step := range steps {
		if err := step(server); err != nil {
			return err
		}
	}
	if err := server.SetWebhook(hook); err != nil {
		return err
	}
	banner := server.URL
	if *keyFile != "" {
		if err := writeNewFile(*keyFile, server.App().PrivateKey); err != nil {
			return fmt.Errorf("--app-key needs the name of a new file: %w", err)
		}
		banner += fmt.Sprintf("\nGITHUB_APP_ID=%d", server.App().ID)
	}
	fmt.Fprintln(out, banner)
	<-ctx.Done()
	return nil
}

// writeNewFile never overwrites, since the name could be that of a real key.
func writeNewFile(name string, data []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}
