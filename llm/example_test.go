package llm_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

// A Caller makes the calls of one job, and stops when its budget is spent.
func Example() {
	reply := llmtest.Text("It divides by zero.")
	reply.Usage.InputTokens, reply.Usage.OutputTokens = 700, 200
	model := llmtest.New(llmtest.Sequence(reply))

	caller, err := llm.NewCaller(llm.CallerOptions{Limits: llm.Limits{MaxTokens: 1000}})
	if err != nil {
		log.Fatal(err)
	}
	req := llm.Request{Messages: []llm.Message{{Role: llm.RoleUser, Text: "What is wrong with 1/0?"}}}
	resp, err := caller.Generate(context.Background(), model, req)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(resp.Message.Text, caller.Usage().Tokens())

	_, err = caller.Generate(context.Background(), model, req)
	fmt.Println(errors.Is(err, llm.ErrBudget))
	// Output:
	// It divides by zero. 900
	// true
}
