package notify

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/redact"
)

// SlackOptions configures [NewSlack].
type SlackOptions struct {
	// WebhookURL is that of an incoming webhook. It is required, and a secret.
	WebhookURL string
	// HTTPClient and Clock default to the standard ones.
	HTTPClient *http.Client
	Clock      reviewkit.Clock
}

// Slack posts each report as one message that pings nobody, and ignores all
// other events. No error holds the webhook's URL.
type Slack struct {
	webhook string
	service *service
}

// NewSlack returns a notifier for the channel of an incoming webhook.
func NewSlack(opts SlackOptions) (*Slack, error) {
	const hint = "copy the URL from the Incoming Webhooks page of the Slack app"
	webhook := strings.TrimSpace(opts.WebhookURL)
	parsed, ok := webURL(webhook)
	if !ok {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "the Slack webhook is not an http or https URL; %s", hint)
	}
	return &Slack{webhook: webhook, service: service{
		name: "Slack", hint: hint, interval: time.Second,
		header:  http.Header{"Content-Type": {"application/json"}},
		secrets: redact.New(webhook, parsed.Path, path.Base(parsed.Path), parsed.RawQuery),
	}.withDefaults(opts.HTTPClient, opts.Clock)}, nil
}

type slackMessage struct {
	// Text is what a notification shows.
	Text        string         `json:"text"`
	Blocks      []slackSection `json:"blocks"`
	UnfurlLinks bool           `json:"unfurl_links"`
	UnfurlMedia bool           `json:"unfurl_media"`
}

type slackSection struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Verbatim keeps Slack from making a mention of a bare "@here".
	Verbatim bool `json:"verbatim"`
}

// Notify implements [reviewkit.Notifier]. It posts at most once a second, and tries up
// to four times if Slack is unreachable or answers 429. A post that may have arrived
// is not repeated. A job reports each attempt that ends, so a retried one posts again.
func (s *Slack) Notify(ctx context.Context, event reviewkit.Event) error {
	if event.Kind != reviewkit.EventReport {
		return nil
	}
	name := subject(event)
	message := slackMessage{Text: slackEscaper.Replace(name)}
	for _, section := range slackSections(append([]block{plain(heading, name)}, reportBlocks(event)...)) {
		message.Blocks = append(message.Blocks, slackSection{Type: "section", Text: slackText{Type: "mrkdwn", Text: section, Verbatim: true}})
	}
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	return s.service.attempt(ctx, safeToRepost, func() error {
		_, err := s.service.call(ctx, http.MethodPost, s.webhook, body)
		return err
	})
}

// safeToRepost reports whether a failed post can be repeated. A webhook cannot be
// read back, so a post that may have arrived is never repeated.
func safeToRepost(err error) bool {
	return reviewkit.IsTransient(err) && !errors.Is(err, reviewkit.ErrUnknownOutcome)
}
