// Package llmtest tests programs that call a language model, without one.
//
// A [Model] answers from a [Script] and records what it was asked. A [Server] puts
// any [llm.LLM] behind the HTTP APIs of Anthropic and OpenAI, on loopback, to test
// adapters and whole programs. [TestLLM] checks that an implementation of
// [llm.LLM] meets the interface's contract.
//
// Each agent has a name, which is in [llm.Request.Agent], and ends by calling a tool:
//
//   - A reviewer calls submit_findings. Reviewers that share an agent have their
//     names joined by "+". The agent "cross-module" is a reviewer too.
//   - "verifier" calls submit_verdicts. It may first be asked for plain JSON; if a
//     script fails at that, it is asked again with the tool.
//   - "resolution" checks the open findings, and calls submit_results.
//   - "reply" reads a reply to a finding, and calls submit_reply.
//   - "mention" answers a question in plain text.
//   - In a resolve, "triage" calls submit_triage, "fixer" calls edit_file and then
//     finish_fixes, and "commit-planner" calls submit_commits. A script may fail at triage.
//
// The example of [ByAgent] has the JSON of the first three, and every tool's schema
// is in [Model.Requests]. A quote must be code from the file, and evidence a line
// that was added or removed. An id counts the prompt's items from 1, and each item
// needs an entry. No name reaches a [Server], so choose there with [Offers].
//
// A scripted model tests the program around it. It says nothing about what a
// real model would answer.
package llmtest
