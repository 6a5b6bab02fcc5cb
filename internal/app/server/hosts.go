package server

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
)

// servedHost is a code host that the environment sets up.
type servedHost struct {
	hosts.Host
	secret string
	client hosts.Client
}

// connectHosts returns the hosts whose webhook secret is set. A token alone sets none
// up, since an environment often has one for another program.
func connectHosts(ctx context.Context, getenv func(string) string, optionsFor func(hosts.Host) hosts.Options, logger *slog.Logger) ([]servedHost, error) {
	var served []servedHost
	var withTokenAlone []hosts.Host
	var secretNames []string
	for _, host := range hosts.All() {
		secretNames = append(secretNames, host.SecretVariable)
		switch secret := strings.TrimSpace(getenv(host.SecretVariable)); {
		case secret != "":
			client, err := host.Connect(getenv, optionsFor(host))
			if err != nil {
				return nil, fmt.Errorf("%s is set, but %s is not set up: %w", host.SecretVariable, host.Traits.Name, err)
			}
			served = append(served, servedHost{host, secret, client})
		case host.HasCredential(getenv):
			withTokenAlone = append(withTokenAlone, host)
		}
	}
	switch {
	case len(served) > 0:
	case len(withTokenAlone) > 0:
		return nil, secretMissing(withTokenAlone[0])
	default:
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "no code host is set up: set one of %s, and that host's credential", strings.Join(secretNames, ", "))
	}
	for _, host := range withTokenAlone {
		logger.WarnContext(ctx, "a host has a credential but no webhook secret, so it is not served", "host", host.Key, "variable", host.SecretVariable)
	}
	return served, nil
}

func secretMissing(host hosts.Host) error {
	return reviewkit.Errorf(reviewkit.ErrInvalid, "%s is not set, so anyone could send events: set it to the secret of the webhook on %s, or remove that host's credential",
		host.SecretVariable, host.Traits.Name)
}

// bots is the queue's worker. It gives each call to the bot of its host.
type bots map[string]*bot.Bot

func (b bots) of(key string) (*bot.Bot, error) {
	if found := b[key]; found != nil {
		return found, nil
	}
	if host, known := hosts.Find(key); known {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "this server is not set up for %s: set %s and %s, then try again", host.Traits.Name, host.SecretVariable, host.TokenVariable)
	}
	return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "this server knows no code host %q", key)
}

func (b bots) Expand(ctx context.Context, activity reviewkit.Activity) ([]reviewkit.Activity, error) {
	worker, err := b.of(activity.Host)
	if err != nil {
		return nil, err
	}
	return worker.Expand(ctx, activity)
}

func (b bots) Accept(ctx context.Context, activity reviewkit.Activity) (bot.Job, error) {
	worker, err := b.of(activity.Host)
	if err != nil {
		return bot.Job{}, err
	}
	return worker.Accept(ctx, activity)
}

func (b bots) Run(ctx context.Context, job bot.Job) (bot.Result, error) {
	worker, err := b.of(job.Host)
	if err != nil {
		return bot.Result{Job: job}, err
	}
	return worker.Run(ctx, job)
}

// Fail has nowhere to post if the host is no longer set up. The task keeps its error.
func (b bots) Fail(ctx context.Context, job bot.Job, cause error) error {
	if worker := b[job.Host]; worker != nil {
		return worker.Fail(ctx, job, cause)
	}
	return nil
}

func (b bots) Wait(ctx context.Context, job bot.Job, wait bot.TaskWait) error {
	worker, err := b.of(job.Host)
	if err != nil {
		return err
	}
	return worker.Wait(ctx, job, wait)
}
