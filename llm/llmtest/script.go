package llmtest

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
)

// Script decides a [Model]'s replies. It is called concurrently if the model is.
type Script = func(ctx context.Context, req llm.Request) (llm.Response, error)

// Sequence gives the responses in order, one a call. A call after the last
// fails with [reviewkit.ErrInvalid].
func Sequence(responses ...llm.Response) Script {
	var calls atomic.Int64
	return func(context.Context, llm.Request) (llm.Response, error) {
		call := int(calls.Add(1))
		if call > len(responses) {
			return llm.Response{}, reviewkit.Errorf(reviewkit.ErrInvalid,
				"the script has %d responses, and this is call %d", len(responses), call)
		}
		return responses[call-1], nil
	}
}

// ByAgent gives each agent its reply, on every call. The key is
// [llm.Request.Agent]: a reviewer's name, "verifier", "resolution" or "mention".
// The key "" stands for all other agents, and behind a [Server] for every one.
//
// An agent with no reply, or with one that calls a tool which it was not offered,
// fails with a [reviewkit.ErrInvalid] that lists its tools.
func ByAgent(replies map[string]llm.Response) Script {
	return func(_ context.Context, req llm.Request) (llm.Response, error) {
		reply, ok := replies[req.Agent]
		if !ok {
			reply, ok = replies[""]
		}
		if ok && !slices.ContainsFunc(reply.Message.ToolCalls, func(call llm.ToolCall) bool { return !Offers(req, call.Name) }) {
			return reply, nil
		}
		var tools []string
		for _, tool := range req.Tools {
			tools = append(tools, tool.Name)
		}
		return llm.Response{}, reviewkit.Errorf(reviewkit.ErrInvalid,
			"the script has no reply that suits the agent %q: give it text, or a call to one of %q", req.Agent, tools)
	}
}

// Text is a reply in plain text.
func Text(text string) llm.Response {
	return llm.Response{Message: llm.Message{Role: llm.RoleAssistant, Text: text}, Stop: llm.StopEnd}
}

// Call is a reply that calls one tool.
func Call(name, argumentsJSON string) llm.Response {
	return Calls(llm.ToolCall{Name: name, Arguments: argumentsJSON})
}

// Calls is a reply that calls several tools at once. They need no IDs.
func Calls(calls ...llm.ToolCall) llm.Response {
	return llm.Response{Message: llm.Message{Role: llm.RoleAssistant, ToolCalls: calls}, Stop: llm.StopEnd}
}

// Prompt returns the text of a request, in order and joined by newlines: the
// system text, then each message's tool results and text.
func Prompt(req llm.Request) string {
	parts := []string{req.System}
	for _, message := range req.Messages {
		for _, result := range message.ToolResults {
			parts = append(parts, result.Content)
		}
		parts = append(parts, message.Text)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n")
}

// Offers reports whether a request offers the named tool.
func Offers(req llm.Request, toolName string) bool {
	return slices.ContainsFunc(req.Tools, func(tool llm.Tool) bool { return tool.Name == toolName })
}
