package main

import (
	"cmp"
	"errors"
	"net/http"

	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/langchain"
)

// gateway is the platform's one way to its models.
type gateway struct {
	url, token, defaultModel string
}

func (g gateway) newBot(opts ghbot.Options) (*ghbot.Bot, error) {
	if g.url == "" || g.token == "" || g.defaultModel == "" {
		return nil, errors.New("set GATEWAY_URL, GATEWAY_TOKEN, and GATEWAY_MODEL as provider/model")
	}
	opts.Models = g.model
	// By itself, the bot knows only the secrets in the variables that it reads.
	opts.Secrets = append(opts.Secrets, g.token)
	return ghbot.New(opts)
}

func (g gateway) model(name string) (llm.LLM, error) {
	return langchain.New(cmp.Or(name, g.defaultModel), langchain.Options{
		BaseURL: g.url,
		Headers: http.Header{"X-Gateway-Token": {g.token}},
		Getenv:  func(string) string { return "" }, // No provider's key goes to the gateway.
	})
}
