package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot/notify"
)

// externalNotifiers returns the Slack and Notion notifiers that are set up. Each
// has its own queue, so that it delays neither a task nor the other.
func externalNotifiers(getenv func(string) string, logger *slog.Logger) (_ reviewkit.Notifier, closeAll func(context.Context) error, _ error) {
	var services []reviewkit.Notifier
	if url := getenv("SLACK_WEBHOOK_URL"); url != "" {
		slack, err := notify.NewSlack(notify.SlackOptions{WebhookURL: url})
		if err != nil {
			return nil, nil, fmt.Errorf("SLACK_WEBHOOK_URL: %w", err)
		}
		services = append(services, slack)
	}
	if token, page := getenv("NOTION_TOKEN"), getenv("NOTION_PARENT_PAGE_ID"); token != "" || page != "" {
		notion, err := notify.NewNotion(notify.NotionOptions{Token: token, ParentPageID: page})
		if err != nil {
			return nil, nil, fmt.Errorf("NOTION_TOKEN and NOTION_PARENT_PAGE_ID: %w", err)
		}
		services = append(services, notion)
	}
	var queues []*notify.Background
	for i, service := range services {
		queues = append(queues, notify.NewBackground(service, notify.BackgroundOptions{Logger: logger}))
		services[i] = queues[i]
	}
	return notify.Fanout(services...), func(ctx context.Context) (err error) {
		for _, queue := range queues {
			err = errors.Join(err, queue.Close(ctx))
		}
		return err
	}, nil
}

// namingHost adds a host's name to each event's reference, for readers who hear from several.
func namingHost(next reviewkit.Notifier, name string) reviewkit.Notifier {
	return reviewkit.NotifierFunc(func(ctx context.Context, event reviewkit.Event) error {
		event.Reference += " on " + name
		return next.Notify(ctx, event)
	})
}
