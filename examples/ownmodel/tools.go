package main

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit/llm"
)

// The API has no tool calling, so tools, calls and results travel as tagged text.
const toolsHeading = `

To call a tool, write <call name="NAME">ARGUMENTS</call> with its arguments as JSON.
Then end your turn: the results come in the next one, in order. The tools are:
`

var callTag = regexp.MustCompile(`(?s)<call name="([^"]+)">(.*?)</call>`)

func describeTools(tools []llm.Tool) string {
	if len(tools) == 0 {
		return ""
	}
	return toolsHeading + toJSON(tools)
}

func formatMessage(message llm.Message) string {
	var text strings.Builder
	for _, result := range message.ToolResults {
		// JSON escapes "<", so no file's content can close the tag.
		fmt.Fprintf(&text, "<result>%s</result>", toJSON(result))
	}
	text.WriteString(message.Text)
	for _, call := range message.ToolCalls {
		fmt.Fprintf(&text, `<call name="%s">%s</call>`, call.Name, call.Arguments)
	}
	return text.String()
}

// parseReply leaves arguments unchecked: the engine tells the model of its mistakes.
func parseReply(text string) llm.Message {
	message := llm.Message{Role: llm.RoleAssistant, Text: callTag.ReplaceAllString(text, "")}
	for i, match := range callTag.FindAllStringSubmatch(text, -1) {
		message.ToolCalls = append(message.ToolCalls, llm.ToolCall{ID: strconv.Itoa(i + 1), Name: match[1], Arguments: match[2]})
	}
	return message
}

func toJSON[T []llm.Tool | llm.ToolResult](value T) string {
	data, _ := json.Marshal(value) // Both hold only text and the engines' own schemas.
	return string(data)
}
