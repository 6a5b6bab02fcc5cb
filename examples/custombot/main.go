// Custombot is a review bot with a command of its own: "@reviewkit title". It
// takes GitHub's webhooks, signed with GITHUB_WEBHOOK_SECRET, and reads the rest
// of its environment as reviewkit does. It has no queue, so a restart loses jobs.
package main

import (
	"cmp"
	"context"
	"log"
	"net/http"
	"os"
	"time"

	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/llm"
)

func main() {
	secret := os.Getenv("GITHUB_WEBHOOK_SECRET")
	if secret == "" {
		log.Fatal("set GITHUB_WEBHOOK_SECRET to the webhook's secret")
	}
	b, err := ghbot.New(ghbot.Options{Commands: []bot.Command{titleCommand()}})
	if err != nil {
		log.Fatal(err)
	}
	server := http.Server{Addr: cmp.Or(os.Getenv("REVIEWKIT_LISTEN"), "127.0.0.1:8080"), Handler: webhooks(b, secret), ReadTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func titleCommand() bot.Command {
	return bot.Command{Name: "title", Help: "Suggest a title", Run: func(ctx context.Context, call bot.Call) (string, error) {
		if call.PullRequest == nil {
			return "Ask me that on a pull request.", nil
		}
		reply, err := call.Model.Generate(ctx, llm.Request{
			System:   "Suggest a title for the pull request that the user describes. Answer with the title alone.",
			Messages: []llm.Message{{Role: llm.RoleUser, Text: call.PullRequest.Title + "\n\n" + call.PullRequest.Description}},
		})
		return reply.Message.Text, err
	}}
}

// webhooks answers at once, since GitHub waits for only ten seconds.
func webhooks(b *ghbot.Bot, secret string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		delivery, err := ghclient.ReadWebhook(r, secret)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		w.WriteHeader(http.StatusAccepted)
		go func(ctx context.Context) {
			if _, err := b.HandleWebhook(ctx, delivery.Event, delivery.Payload); err != nil {
				log.Print(err)
			}
		}(context.WithoutCancel(r.Context()))
	}
}
