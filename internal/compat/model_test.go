package compat_test

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

// A fault is one wrong line in a file of its own. Its name is its finding's title.
type fault string

// Each is named for what becomes of it. The recorded repositories hold these
// names and their code, so a fault may be added but not changed.
const (
	leftOpen      fault = "open"
	fixedByPush   fault = "fixed"
	fixedLater    fault = "later"
	fixedByBot    fault = "resolved"
	declinedReply fault = "declined"
	declinedClick fault = "waved"
	cameBack      fault = "back"
	// These are only in the sequel.
	withdrawn     fault = "withdrawn"
	closedByReply fault = "struck"
	answeredLater fault = "unanswered"
	taught        fault = "taught"
	// minorFaults are past the limit on threads, and more than one page holds.
	minorFaults = 10
)

func threadFaults() []fault {
	return []fault{fixedByBot, leftOpen, fixedByPush, fixedLater, declinedReply, declinedClick, cameBack}
}

func sequelFaults() []fault { return []fault{withdrawn, closedByReply, answeredLater, taught} }

func minorFault(n int) fault { return fault(fmt.Sprint("minor", n)) }

func allFaults() []fault {
	faults := threadFaults()
	for n := range minorFaults {
		faults = append(faults, minorFault(n))
	}
	return faults
}

func (f fault) path() string  { return string(f) + ".go" }
func (f fault) wrong() string { return "return " + string(f) + "Prices[1:]" }
func (f fault) right() string { return "return slices.Clone(" + string(f) + "Prices)" }

func (f fault) file(line string) string {
	return "package shop\n\nfunc " + string(f) + "() []int {\n\t" + line + "\n}\n"
}

func (f fault) claim() string {
	severity, body := "important", "The first price is lost."
	switch {
	case f == fixedByBot:
		severity = "critical"
	case strings.HasPrefix(string(f), "minor"):
		severity, body = "suggestion", strings.TrimSpace(strings.Repeat(body+" ", 45))
	}
	return fmt.Sprintf(`{"path": %q, "line": 4, "quote": %q, "severity": %q, "kind": "bug", "title": %q, "body": %q, "suggestion": %q}`,
		f.path(), f.wrong(), severity, f, body, "\t"+f.right())
}

const (
	firstDescription = "Adds a list of prices to each file."
	withdrawalReason = "The list starts with a zero, which is no price."
)

// model is a script that tells the truth about the branch: it reports every
// fault that is there, however often it has done so before.
type model struct {
	repo               *ghtest.Repo
	calls, jobsStarted atomic.Int32
	description        string
	// fixing keeps it from faulting its own fix, until the commit is planned.
	fixing atomic.Bool
}

func (m *model) has(f fault) bool {
	source, err := m.repo.File(branch, f.path())
	return err == nil && strings.Contains(source, f.wrong())
}

func (m *model) answer(_ context.Context, req llm.Request) (llm.Response, error) {
	m.calls.Add(1)
	first, prompt := len(req.Messages) == 1, llmtest.Prompt(req)
	switch {
	case llmtest.Offers(req, "submit_reply"):
		return readReply(prompt), nil
	case llmtest.Offers(req, "submit_verdicts"):
		return verify(prompt), nil
	case llmtest.Offers(req, "withdraw_finding") && strings.Contains(prompt, disputeReply):
		return llmtest.Call("withdraw_finding", fmt.Sprintf(`{"reason": %q}`, withdrawalReason)), nil
	case llmtest.Offers(req, "start_job") && strings.Contains(prompt, reviewRequest):
		m.jobsStarted.Add(1)
		return llmtest.Call("start_job", `{"job": "review"}`), nil
	case llmtest.Offers(req, "submit_findings"):
		return m.review(), nil
	case llmtest.Offers(req, "submit_results"):
		return m.check(prompt), nil
	case llmtest.Offers(req, "finish_fixes") && first:
		return m.fix()
	case llmtest.Offers(req, "finish_fixes"):
		return m.finish(prompt), nil
	case llmtest.Offers(req, "submit_commits"):
		m.fixing.Store(false)
		return llmtest.Call("submit_commits", fmt.Sprintf(`{"commits": [{"message": "Keep every price", "paths": [%q]}]}`, m.toFix().path())), nil
	case !llmtest.Offers(req, "update_comment"):
		return llmtest.Text(m.description), nil
	case first:
		return llmtest.Call("create_comment", `{"body": "One more thing."}`), nil
	}
	return llmtest.Text("It adds the prices."), nil
}

func (m *model) review() llm.Response {
	var claims []string
	for _, f := range append(allFaults(), sequelFaults()...) {
		if !m.fixing.Load() && m.has(f) {
			claims = append(claims, f.claim())
		}
	}
	return llmtest.Call("submit_findings", `{"summary": "Adds the prices.", "findings": [`+strings.Join(claims, ",")+`]}`)
}

func readReply(prompt string) llm.Response {
	intent := "question"
	// The instructions name the tag too, and the thread has earlier replies.
	reply := prompt[strings.LastIndex(prompt, "<reply>"):]
	for words, meaning := range map[string]string{declineReply: "declines", disputeReply: "disputes", agreeReply: "agrees", fixedReply: "claims_fixed"} {
		if strings.Contains(reply, words) {
			intent = meaning
		}
	}
	return llmtest.Call("submit_reply", fmt.Sprintf(`{"intent": %q, "reason": %q}`, intent, declineReply))
}

var claimHeading = regexp.MustCompile(`(?m)^id (\d+): (.*)`)

// verify keeps every finding, unless it is shown the lesson on it.
func verify(prompt string) llm.Response {
	var verdicts []string
	lesson := regexp.MustCompile(`lesson (\d+): ` + keptLesson).FindStringSubmatch(prompt)
	for _, heading := range claimHeading.FindAllStringSubmatch(prompt, -1) {
		verdict := `"keep": true`
		if lesson != nil && fault(heading[2]) == taught {
			verdict = `"keep": false, "lesson": ` + lesson[1]
		}
		verdicts = append(verdicts, fmt.Sprintf(`{"id": %s, %s}`, heading[1], verdict))
	}
	return llmtest.Call("submit_verdicts", `{"verdicts": [`+strings.Join(verdicts, ",")+`]}`)
}

var findingHeading = regexp.MustCompile(`# Finding (\d+).*\n<finding>\n(.*)`)

func (m *model) check(prompt string) llm.Response {
	var results []string
	for _, heading := range findingHeading.FindAllStringSubmatch(prompt, -1) {
		f, status := fault(heading[2]), "FIXED"
		// Its own fix is not on the branch yet.
		if m.has(f) && (!m.fixing.Load() || f != m.toFix()) {
			status = "NOT_FIXED"
		}
		results = append(results, fmt.Sprintf(`{"id": %s, "status": %q, "explanation": "See the line.", "evidence": %q}`, heading[1], status, f.right()))
	}
	return llmtest.Call("submit_results", `{"results": [`+strings.Join(results, ",")+`]}`)
}

func (m *model) toFix() fault {
	if m.has(fixedByBot) {
		return fixedByBot
	}
	return leftOpen
}

func (m *model) fix() (llm.Response, error) {
	m.fixing.Store(true)
	f := m.toFix()
	arguments, err := json.Marshal(map[string]string{"path": f.path(), "old": f.wrong(), "new": f.right()})
	return llmtest.Call("edit_file", string(arguments)), err
}

var itemHeading = regexp.MustCompile(`(?m)^Item (\d+)(.*)`)

func (m *model) finish(prompt string) llm.Response {
	var items []string
	for _, heading := range itemHeading.FindAllStringSubmatch(prompt, -1) {
		outcome := "declined"
		if strings.Contains(heading[2], m.toFix().path()) {
			outcome = "fixed"
		}
		items = append(items, fmt.Sprintf(`{"id": %s, "outcome": %q, "explanation": "One file at a time."}`, heading[1], outcome))
	}
	return llmtest.Call("finish_fixes", `{"items": [`+strings.Join(items, ",")+`]}`)
}
