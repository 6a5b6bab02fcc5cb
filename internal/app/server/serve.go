package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/reviewkit/reviewkit/bot/assembly"
	"github.com/reviewkit/reviewkit/bot/httpapi"
	"github.com/reviewkit/reviewkit/bot/notify"
	"github.com/reviewkit/reviewkit/bot/tasks"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
	"github.com/reviewkit/reviewkit/internal/app/otlp"
)

const (
	headerTimeout = 5 * time.Second
	// readTimeout is as long as GitHub waits for an answer, on Enterprise Server.
	readTimeout  = 30 * time.Second
	writeTimeout = time.Minute
	idleTimeout  = 2 * time.Minute
	// maxRateLimitWait leaves a longer wait to the queue, where it shows and takes no worker.
	maxRateLimitWait = time.Minute
	// closeTimeout bounds each step of stopping, other than the drain.
	closeTimeout = 3 * time.Second
)

// serve runs the server until ctx ends, then drains it. A nil pacer is the usual one.
func serve(ctx context.Context, getenv func(string) string, pacer ghclient.Pacer, logger *slog.Logger) (err error) {
	s, err := readSettings(getenv)
	if err != nil {
		return err
	}
	metrics := newMetrics()
	served, err := connectHosts(ctx, getenv, func(host hosts.Host) hosts.Options {
		opts := hosts.Options{Pacer: pacer, MaxWait: maxRateLimitWait, Logger: logger.With("host", host.Key)}
		if host.Key == hosts.GitHub {
			opts.HTTPClient = &http.Client{Transport: metrics.gitHubTransport()}
		}
		return opts
	}, logger)
	if err != nil {
		return err
	}
	warn := func(err error) { logger.WarnContext(ctx, "tracing failed", "error", err) }
	tracing, stopTracing, err := otlp.Start(ctx, getenv, "reviewkit-server", warn)
	if err != nil {
		return err
	}
	defer func() {
		if err := stopTracing(ctx); err != nil {
			warn(err)
		}
	}()
	queue, err := tasks.Open(ctx, s.database, tasks.Options{
		Workers: s.workers, MaxQueued: s.maxQueued, DailyTokens: s.operator.DailyTokens, DailyCost: s.operator.DailyCost,
		MaxWait: s.maxWait, DefaultHost: hosts.GitHub, Logger: logger, OnEnd: metrics.taskEnded,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, queue.Close()) }()
	metrics.watch(queue)

	external, closeExternal, err := externalNotifiers(getenv, logger)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, shutdownStep(ctx, closeTimeout, closeExternal)) }()
	workers := bots{}
	api := httpapi.Options{
		SenderOf: hosts.SenderOf, DefaultHost: hosts.GitHub, Token: s.apiToken,
		Shadow: s.operator.Mode == config.ModeShadow, Metrics: metrics.handler(), Logger: logger,
	}
	for _, host := range served {
		hostLogger, hostExternal := logger.With("host", host.Key), external
		if len(served) > 1 {
			hostExternal = namingHost(external, host.Traits.Name)
		}
		workers[host.Key], err = assembly.New(host.client, assembly.Options{
			Getenv: getenv, Secrets: hosts.Secrets(getenv), Operator: &s.operator, Memory: queue.MemoryOf(host.Key), TracerProvider: tracing, Logger: hostLogger,
			Notifier: notify.Fanout(queue.Notifier(), notify.Log(hostLogger), hostExternal),
		})
		if err != nil {
			return err
		}
		api.Hosts = append(api.Hosts, httpapi.Host{
			Key: host.Key, Traits: host.Traits, NestedNames: host.NestedNames, ReadWebhook: host.ReadWebhook, WebhookSecret: host.secret,
			FindRepo: host.client.RepoByID, FindPullRequest: host.client.PullRequest,
			Stats: workers[host.Key].Stats, AllowRepo: s.operator.OnHost(host.Key).AllowsRepo,
		})
	}
	inbox := newInbox(queue)
	handler, err := httpapi.New(inbox, api)
	if err != nil {
		return err
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.listen)
	if err != nil {
		return fmt.Errorf("cannot listen on REVIEWKIT_LISTEN: %w", err)
	}
	if !s.paused {
		if err := queue.Start(context.WithoutCancel(ctx), workers); err != nil {
			return errors.Join(err, listener.Close())
		}
		defer func() { err = errors.Join(err, shutdownStep(ctx, s.drain, queue.Stop)) }()
	}
	logger.InfoContext(ctx, "listening", "address", listener.Addr().String(), "workers", s.workers, "hosts", slices.Sorted(maps.Keys(workers)))
	for _, host := range served {
		if client, ok := host.client.(*ghclient.Client); ok {
			go inbox.catchUp(ctx, client, logger)
		}
	}
	return serveHTTP(ctx, listener, handler, logger)
}

// shutdownStep gives a step of the shutdown its own timeout, since ctx is done by then.
func shutdownStep(ctx context.Context, limit time.Duration, step func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), limit)
	defer cancel()
	if err := step(ctx); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return nil
}

func serveHTTP(ctx context.Context, listener net.Listener, handler http.Handler, logger *slog.Logger) error {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	logger.InfoContext(ctx, "draining")
	// Event streams never end by themselves, so they are closed. Their clients reconnect.
	return errors.Join(shutdownStep(ctx, closeTimeout, server.Shutdown), server.Close())
}
