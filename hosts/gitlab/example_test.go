package gitlab_test

import (
	"fmt"

	"github.com/reviewkit/reviewkit/hosts/gitlab"
)

func ExampleClient_ParseRef() {
	client, err := gitlab.New(gitlab.Options{ServerURL: "https://gitlab.example.com", Token: "a-token"})
	if err != nil {
		panic(err)
	}
	conversation, err := client.ParseRef("https://gitlab.example.com/acme/web/shop/-/merge_requests/7/diffs")
	if err != nil {
		panic(err)
	}
	fmt.Println(client.Traits().FullReference(conversation))
	// Output: acme/web/shop!7
}
