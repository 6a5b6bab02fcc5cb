package review

import (
	"log/slog"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
)

// Options configure an [Engine]. The zero value works.
type Options struct {
	// Reviewers replace the built-in six. To add to those, append to [BuiltinReviewers].
	Reviewers []Reviewer
	Verifier  Verifier
	// MinSeverity is the lowest severity kept. Empty keeps all.
	MinSeverity reviewkit.Severity
	// Effort defaults to [EffortNormal].
	Effort Effort
	// Ignore lists globs of files that reach no model, by the diff or by a tool.
	// As in .gitignore, a glob without a slash matches at any depth, and one
	// that matches a directory covers all below it.
	Ignore []string
	// Rules are instructions for parts of the repository.
	Rules []Rule
	// Language is the one that findings are written in. Empty means English. The bot's own
	// headings follow it in German, Spanish, French, Portuguese, Japanese and Simplified
	// Chinese, which a model translated. It is a name or a tag, such as "German" or "pt-BR".
	Language string
	// Context adds whole files to the diff.
	Context FileContext

	// Tools are offered to the reviewers and the verifier, beside the read tools.
	// Make them with package llmtool. Agents may call them at the same time.
	// A result or an error loses the bot's secrets, and is cut at 32 KiB.
	Tools          []llm.Tool
	ContextSources []ContextSource
	FindingSources []FindingSource
	EditFindings   EditFindings
	// Limits bound the model calls of each review.
	Limits llm.Limits
	// Timeout limits a whole review. Zero means 30 minutes.
	Timeout time.Duration
	// Identity and Publishing matter only for pull requests.
	Identity   reviewkit.Identity
	Publishing reviewkit.Publishing
	// Memory, if set, has the lessons that the verifier applies to a pull request's
	// findings. To add to them, set it in Publishing too.
	Memory reviewkit.Memory
	// Notifier, if set, gets progress events.
	Notifier reviewkit.Notifier
	// Logger gets retries and failures. Nil discards them.
	Logger *slog.Logger
	// Clock times the waits before retries and for a warm prompt cache.
	Clock reviewkit.Clock
}

// Reviewer is one point of view on a change.
type Reviewer struct {
	// Name is required, and unique within an engine.
	Name string
	// Prompt says what to look for; the engine adds the output format. If it is
	// empty, the reviewer gets the prompt of the built-in one with its name, or
	// else a general one.
	Prompt string
	// Focus is a short addition to the prompt, such as "SQL and migrations".
	Focus string
	// Paths, if it has any, are globs of the only files that it reviews. A changed file
	// with no reviewer makes the review incomplete. It is a pointer to keep Reviewer comparable.
	Paths *[]string
	// Model defaults to the engine's.
	Model llm.LLM
	// Temperature is from 0 to 2, or nil for the provider's default.
	Temperature *float64
}

// Verifier is the agent that tries to refute each finding and writes the summary.
type Verifier struct {
	// Disabled keeps every finding, unverified.
	Disabled bool
	// Prompt replaces the built-in one; the engine adds the output format.
	Prompt string
	// Model defaults to the engine's.
	Model llm.LLM
	// Temperature is from 0 to 2, or nil for the provider's default.
	Temperature *float64
	// Diagrams asks for a Mermaid diagram of the change in the summary.
	Diagrams bool
}

// Effort says when reviewers get an agent each, and when they share one.
type Effort string

// The levels of effort.
const (
	// EffortFast always gives one agent all the briefs. It suits a model that
	// has no prompt cache.
	EffortFast Effort = "fast"
	// EffortNormal gives each reviewer an agent for a small diff: the first reads,
	// and the others go on from what it read. Each slice of a large diff gets one
	// agent with all the briefs.
	EffortNormal Effort = "normal"
	// EffortThorough always gives each reviewer an agent, and none sees another's work.
	EffortThorough Effort = "thorough"
)

// Rule is an instruction that applies to some files. See [reviewkit.Rule] for its fields.
type Rule reviewkit.Rule

// FileContext says how much reviewers are shown beyond the hunks. Whatever it
// says, they can read more with their tools.
type FileContext struct {
	// WholeFiles shows changed files in full.
	WholeFiles bool
	// MaxFileBytes is the largest file shown in full. Zero means 100 KiB.
	MaxFileBytes int
	// MaxTotalBytes bounds all such files together. Zero means 500 KiB.
	MaxTotalBytes int
}
