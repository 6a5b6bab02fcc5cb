package llmtest_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

// A script can answer by what it is offered, so one model plays several agents.
func Example() {
	model := llmtest.New(func(_ context.Context, req llm.Request) (llm.Response, error) {
		if llmtest.Offers(req, "submit_findings") {
			return llmtest.Call("submit_findings", `{"summary":"Fine.","findings":[]}`), nil
		}
		return llmtest.Text("Hello."), nil
	})

	resp, err := model.Generate(context.Background(), llm.Request{
		Messages: []llm.Message{{Role: llm.RoleUser, Text: "Review this."}},
		Tools:    []llm.Tool{{Name: "submit_findings"}},
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(llmtest.Prompt(model.Requests()[0]))
	fmt.Println(resp.Message.ToolCalls[0].Arguments)
	// Output:
	// Review this.
	// {"summary":"Fine.","findings":[]}
}
