// Custombot is a review bot with a reviewer and a command of its own. It takes
// GitHub's webhooks, signed with GITHUB_WEBHOOK_SECRET, and reads the rest of its
// environment as reviewkit does. It has no queue, so a restart loses jobs.
package main

import (
	"cmp"
	"context"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/bot/httpapi"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/review"
)

func main() {
	b, err := newBot(ghbot.Options{})
	if err != nil {
		log.Fatal(err)
	}
	handler, err := newWebhook(b, os.Getenv("GITHUB_WEBHOOK_SECRET"))
	if err != nil {
		log.Fatalf("GITHUB_WEBHOOK_SECRET: %v", err)
	}
	addr := cmp.Or(os.Getenv("REVIEWKIT_LISTEN"), "127.0.0.1:8080")
	server := http.Server{Addr: addr, Handler: handler, ReadHeaderTimeout: 10 * time.Second}
	log.Fatal(server.ListenAndServe())
}

func newBot(opts ghbot.Options) (*ghbot.Bot, error) {
	opts.Reviewers = []review.Reviewer{{Name: "migrations", Prompt: "Find SQL migrations that lose data, or lock a table for long."}}
	opts.Commands = []bot.Command{{Name: "title", Help: "Suggest a title", Run: suggestTitle}}
	return ghbot.New(opts)
}

// suggestTitle answers "@reviewkit title".
func suggestTitle(ctx context.Context, call bot.Call) (string, error) {
	if call.PullRequest == nil {
		return "Ask me that on a pull request.", nil
	}
	reply, err := call.Model.Generate(ctx, llm.Request{
		System:   "Suggest a title for the pull request that the user describes. Answer with the title alone.",
		Messages: []llm.Message{{Role: llm.RoleUser, Text: call.PullRequest.Title + "\n\n" + call.PullRequest.Description}},
	})
	return reply.Message.Text, err
}

// newWebhook answers before the work is done, since GitHub waits for only ten seconds.
func newWebhook(b *ghbot.Bot, secret string) (http.Handler, error) {
	inbox := httpapi.InboxFunc(func(ctx context.Context, delivery reviewkit.Delivery) error {
		go func() {
			if _, err := b.Handle(context.WithoutCancel(ctx), delivery.Activity); err != nil {
				log.Print(err)
			}
		}()
		return nil
	})
	return httpapi.NewWebhook(inbox, httpapi.Options{ReadWebhook: ghclient.ReadWebhook, WebhookSecret: secret})
}
