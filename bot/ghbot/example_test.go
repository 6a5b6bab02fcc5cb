package ghbot_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reviewkit/reviewkit/bot/ghbot"
	"github.com/reviewkit/reviewkit/ghclient"
)

func Example() {
	// With no options, the credential comes from the environment.
	b, err := ghbot.New(ghbot.Options{GitHub: ghclient.Options{Token: "a-token"}})
	if err != nil {
		log.Fatal(err)
	}
	outcome, err := b.HandleWebhook(context.Background(), "star", []byte(`{"action": "created"}`))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outcome.Job.Reason)
	// Output: the event calls for nothing
}
