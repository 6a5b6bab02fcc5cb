package llmtest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
)

const maxCacheMarks = 4

var identifier = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

func invalid(format string, args ...any) error {
	return reviewkit.Errorf(reviewkit.ErrInvalid, format, args...)
}

// checkConversation applies the rules that both providers share.
func checkConversation(req llm.Request) error {
	if len(req.Messages) == 0 {
		return invalid("messages: at least one message is required")
	}
	if req.Messages[len(req.Messages)-1].Role != llm.RoleUser {
		return invalid("messages: the conversation must end with a user message")
	}
	if err := checkTools(req.Tools); err != nil {
		return err
	}
	unanswered := map[string]bool{}
	for i, message := range req.Messages {
		for _, result := range message.ToolResults {
			if !unanswered[result.CallID] {
				return invalid("messages.%d: the tool result %q answers no call in the previous message", i, result.CallID)
			}
			delete(unanswered, result.CallID)
		}
		if len(unanswered) > 0 {
			return invalid("messages.%d: %d tool calls have no result immediately after them", i-1, len(unanswered))
		}
		for _, call := range message.ToolCalls {
			if call.ID == "" || unanswered[call.ID] {
				return invalid("messages.%d: tool call ids must be present and unique", i)
			}
			unanswered[call.ID] = true
		}
	}
	return nil
}

func checkTools(tools []llm.Tool) error {
	seen := map[string]bool{}
	for i, tool := range tools {
		if !identifier.MatchString(tool.Name) || seen[tool.Name] {
			return invalid("tools.%d: the name must be unique and match %s", i, identifier)
		}
		seen[tool.Name] = true
		var schema struct{ Type string }
		if json.Unmarshal(tool.Schema, &schema) != nil || schema.Type != "object" {
			return invalid(`tools.%d: the schema must have the type "object"`, i)
		}
	}
	return nil
}

// joinToolResults gathers the results of a turn, and the text after them, into
// one message, and names each result after its call.
func joinToolResults(messages []llm.Message) []llm.Message {
	var joined []llm.Message
	names := map[string]string{}
	for _, message := range messages {
		for _, call := range message.ToolCalls {
			names[call.ID] = call.Name
		}
		for i, result := range message.ToolResults {
			message.ToolResults[i].Name = names[result.CallID]
		}
		if n := len(joined); n > 0 && message.Role == llm.RoleUser && len(joined[n-1].ToolResults) > 0 && joined[n-1].Text == "" {
			message.ToolResults = append(joined[n-1].ToolResults, message.ToolResults...)
			message.Cache = message.Cache || joined[n-1].Cache
			joined = joined[:n-1]
		}
		joined = append(joined, message)
	}
	return joined
}

func sign(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:])
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}
