package demo

import (
	"context"
	"embed"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

// replies holds the arguments of the model's tool calls.
//
//go:embed replies
var replies embed.FS

const answer = "No. Its only caller is `publish`, which asks for three, so the fix is safe."

func call(tool, file string) (llm.Response, error) {
	arguments, err := replies.ReadFile("replies/" + file)
	return llmtest.Call(tool, string(arguments)), err
}

func noReply(why string) (llm.Response, error) {
	return llm.Response{}, reviewkit.Errorf(reviewkit.ErrInvalid, "the scripted model has no reply: %s", why)
}

func findFaults(_ context.Context, req llm.Request) (llm.Response, error) {
	if llmtest.Offers(req, "submit_verdicts") {
		return call("submit_verdicts", "verdicts.json")
	}
	return call("submit_findings", "findings.json")
}

// answerQuestion searches the repository, and answers only if the result supports the answer.
func answerQuestion(_ context.Context, req llm.Request) (llm.Response, error) {
	results := req.Messages[len(req.Messages)-1].ToolResults
	switch {
	case llmtest.Offers(req, "submit_reply"):
		return call("submit_reply", "question.json")
	case len(results) == 0:
		return call("search", "search.json")
	case !strings.Contains(results[0].Content, "retry 3 upload"):
		return noReply("its search gave " + results[0].Content)
	}
	return llmtest.Text(answer), nil
}

// readDecline takes a reply for a decline only if it has Bob's words.
func readDecline(_ context.Context, req llm.Request) (llm.Response, error) {
	if !llmtest.Offers(req, "submit_reply") || !strings.Contains(llmtest.Prompt(req), reason) {
		return noReply("it was not asked to read Bob's reply")
	}
	return call("submit_reply", "decline.json")
}

// applyLesson reports the declined finding again, and drops it only if it is shown Bob's reason.
func applyLesson(_ context.Context, req llm.Request) (llm.Response, error) {
	switch {
	case !llmtest.Offers(req, "submit_verdicts"):
		return call("submit_findings", "mirror-findings.json")
	case strings.Contains(llmtest.Prompt(req), reason):
		return call("submit_verdicts", "lesson.json")
	}
	return call("submit_verdicts", "mirror-verdicts.json")
}

func judgePush(_ context.Context, req llm.Request) (llm.Response, error) {
	if llmtest.Offers(req, "submit_results") {
		return call("submit_results", "check.json")
	}
	return call("submit_findings", "no-findings.json")
}

// fixTheRest makes a wrong fix first, and corrects it only if it is told of a failed test.
func fixTheRest(_ context.Context, req llm.Request) (llm.Response, error) {
	switch {
	case llmtest.Offers(req, "submit_commits"):
		return call("submit_commits", "commits.json")
	case llmtest.Offers(req, "submit_results"):
		return call("submit_results", "fix-check.json")
	case !llmtest.Offers(req, "finish_fixes"):
		return call("submit_findings", "no-findings.json")
	}
	work, outcomes := wrongFix, "fixes.json"
	if strings.Contains(llmtest.Prompt(req), failedTest) {
		work, outcomes = fixed, "second-fix.json"
	}
	if len(req.Messages) > 1 {
		return call("finish_fixes", outcomes)
	}
	return write(work)
}

// failedTest is what the sample's tests print for the wrong fix.
const failedTest = "FAIL  keeps a name whole"

func write(work revision) (llm.Response, error) {
	files, err := work.files()
	if err != nil {
		return llm.Response{}, err
	}
	var calls []llm.ToolCall
	for _, path := range slices.Sorted(maps.Keys(files)) {
		arguments, _ := json.Marshal(map[string]string{"path": path, "content": files[path]}) // Strings always encode.
		calls = append(calls, llm.ToolCall{Name: "write_file", Arguments: string(arguments)})
	}
	return llmtest.Calls(calls...), nil
}
