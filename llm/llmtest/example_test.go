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

// These replies take a fault from a reviewer's report to its fix.
func ExampleByAgent() {
	model := llmtest.New(llmtest.ByAgent(map[string]llm.Response{
		"correctness": llmtest.Call("submit_findings", `{"summary": "Adds a mean.", "findings": [{"path": "mean.py", "line": 2,
			"quote": "sum(xs) / len(xs)", "severity": "important", "title": "Divides by zero", "body": "An empty list raises."}]}`),
		"":         llmtest.Call("submit_findings", `{"summary": "Fine.", "findings": []}`),
		"verifier": llmtest.Call("submit_verdicts", `{"summary": "Adds a mean.", "verdicts": [{"id": 1, "keep": true, "reason": "It fails."}]}`),
		"resolution": llmtest.Call("submit_results",
			`{"results": [{"id": 1, "status": "FIXED", "explanation": "It is guarded.", "evidence": "if not xs:"}]}`),
		"mention": llmtest.Text("An empty list has no mean."),
	}))

	resp, err := model.Generate(context.Background(), llm.Request{Agent: "mention"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(resp.Message.Text)
	// Output: An empty list has no mean.
}
