package langchain_test

import (
	"context"
	"fmt"

	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/langchain"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

// A mock server stands in for the provider here. In a real program,
// New("", Options{}) finds the model and its key in the environment.
func Example() {
	server := llmtest.NewServer(llmtest.New(llmtest.Sequence(llmtest.Text("Hello."))), llmtest.ServerOptions{})
	defer server.Close()

	model, err := langchain.New("anthropic/claude-sonnet-5-5", langchain.Options{BaseURL: server.URL, APIKey: "test-key"})
	if err != nil {
		fmt.Println(err)
		return
	}
	resp, err := model.Generate(context.Background(), llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "Hi."}}})
	fmt.Println(model.Name(), resp.Message.Text, err)
	// Output: anthropic/claude-sonnet-5-5 Hello. <nil>
}
