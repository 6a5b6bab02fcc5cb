package config

import (
	"reflect"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/review"
)

// A key is one struct field. The decoder, the checks, the defaults and the
// schema all read its tags: json names it, default gives its value when left
// out, validate bounds it and jsonschema describes it.

// Path is where a repository keeps its settings.
const Path = ".github/pr-review.json"

// formatVersion is the newest version of the format that this package reads.
const formatVersion = 1

// Config is the effective settings of a repository. Its JSON form has the
// defaults and the prompts filled in, and loads again. To build one in code,
// start from [Default].
type Config struct {
	// Source says where the settings came from: a file, "path@revision" or
	// "built-in defaults".
	Source string `json:"-"`

	Schema     string        `json:"$schema,omitempty" jsonschema:"Where an editor finds this schema. It is never fetched."`
	Version    int           `json:"version" default:"1" validate:"min=1,max=1" jsonschema:"The version of the format."`
	Defaults   Defaults      `json:"defaults" jsonschema:"What an agent uses unless it says otherwise."`
	Reviewers  []Reviewer    `json:"reviewers" validate:"max=50,dive" jsonschema:"Replaces the built-in reviewers. A list of only disabled built-in ones means all the others."`
	Verifier   Verifier      `json:"verifier" jsonschema:"The agent that tries to refute each finding and writes the summary."`
	Effort     review.Effort `json:"effort" default:"normal" validate:"oneof=fast normal thorough" jsonschema:"Whether reviewers share one agent: always (fast), on a large diff (normal) or never (thorough)."`
	Language   string        `json:"language,omitempty" jsonschema:"The language that findings are written in, as a name or a tag such as German or pt-BR. English if left out. The bot's own headings and footers follow it in German, Spanish, French, Portuguese, Japanese and Simplified Chinese; a model translated them, and no native speaker has checked them."`
	Ignore     []string      `json:"ignore" validate:"dive,glob" jsonschema:"Globs of files that reach no model."`
	Rules      []Rule        `json:"rules" validate:"dive" jsonschema:"Instructions for parts of the repository."`
	Context    Context       `json:"context" jsonschema:"Shows reviewers whole files beside the diff. Off if this key is left out."`
	Limits     Limits        `json:"limits" jsonschema:"Bounds on one job."`
	Verdict    Verdict       `json:"verdict" jsonschema:"What a published review may do besides commenting."`
	Logins     []string      `json:"logins" validate:"dive,required,login" jsonschema:"The other accounts that the same bot writes as, such as github-actions[bot]."`
	Resolution Resolution    `json:"resolution" jsonschema:"The check of whether earlier findings were fixed."`
	Resolve    Resolve       `json:"resolve" jsonschema:"The loop that fixes findings."`
	Mention    Agent         `json:"mention" jsonschema:"The agent that answers questions."`
	Memory     Memory        `json:"memory" jsonschema:"What writers have taught the bot in earlier pull requests."`
	Skip       Skip          `json:"skip" jsonschema:"The pull requests that a bot does not review unasked."`
	Access     Access        `json:"access" jsonschema:"Who may set a bot to work."`
	BotAuthors []string      `json:"botAuthors" validate:"dive,required,login" jsonschema:"The bot accounts whose pull requests are reviewed unasked, such as dependabot[bot]."`
}

// Memory says whether the bot learns from writers.
type Memory struct {
	Enabled bool `json:"enabled" default:"true" jsonschema:"Whether lessons are kept and applied."`
}

// Default returns the settings of a repository that has no file.
func Default() Config {
	cfg := Config{Source: "built-in defaults"}
	setDefaults(reflect.ValueOf(&cfg).Elem())
	cfg.Reviewers = builtinReviewers()
	cfg.Context.Enabled = false
	return cfg
}

// Defaults are what an agent uses unless it says otherwise.
type Defaults struct {
	Model string `json:"model,omitempty" jsonschema:"The model of agents that name none, as provider/model."`
	ModelSettings
}

// ModelSettings say how a model is used. A key that an agent leaves out is that of [Defaults].
type ModelSettings struct {
	Reasoning       Reasoning `json:"reasoning,omitempty" validate:"omitempty,oneof=off low medium high xhigh max" jsonschema:"How hard the model thinks, or the nearest that it takes. The model's default if left out."`
	MaxOutputTokens int       `json:"maxOutputTokens,omitempty" validate:"omitempty,min=1" jsonschema:"The most tokens in one reply, reasoning included. If left out, it suits the model and rises when a reply is cut off."`
	// Fallback is nil if it is left out. An empty list turns off that of [Defaults].
	Fallback *[]string `json:"fallback,omitempty" validate:"omitnil,max=5,dive,required" jsonschema:"The models that take over in turn on an outage, a rate limit, a refusal or an unknown model."`
}

// Reasoning is "off", or an [llm.Reasoning] other than none.
type Reasoning string

// Agent holds the keys that every agent has.
type Agent struct {
	Enabled bool   `json:"enabled" default:"true" jsonschema:"Whether this agent runs."`
	Prompt  string `json:"prompt,omitempty" jsonschema:"Replaces the built-in prompt. The output format is always added."`
	// PromptFile is empty once an enabled agent is loaded: its text is in Prompt.
	PromptFile  string   `json:"promptFile,omitempty" jsonschema:"A file that holds the prompt, relative to the repository's root or else to this file's folder. It wins over prompt."`
	Model       string   `json:"model,omitempty" jsonschema:"This agent's own model, as provider/model."`
	Temperature *float64 `json:"temperature,omitempty" validate:"omitnil,min=0,max=2" jsonschema:"The sampling temperature. The provider's default if left out."`
	ModelSettings
}

// Reviewer is one point of view on a change.
type Reviewer struct {
	Name  string `json:"name" validate:"required" jsonschema:"A unique name. With no prompt, a built-in reviewer's name selects its prompt."`
	Focus string `json:"focus,omitempty" jsonschema:"A short addition to the prompt, such as: SQL and migrations."`
	// Paths is a pointer to keep Reviewer comparable.
	Paths *[]string `json:"paths,omitempty" validate:"omitnil,dive,glob" jsonschema:"Globs of the only files that it reviews. None means every file. A changed file with no reviewer makes the review incomplete."`
	Agent
}

// Verifier is the agent that tries to refute each finding and writes the summary.
type Verifier struct {
	Agent
	Level    reviewkit.Severity `json:"level" default:"suggestion" validate:"oneof=critical important suggestion" jsonschema:"The lowest severity kept."`
	Diagrams bool               `json:"diagrams" default:"false" jsonschema:"Whether the summary has a Mermaid diagram of the change."`
}

// Rule is an instruction that applies to some files.
type Rule struct {
	Paths        []string           `json:"paths" validate:"dive,glob" jsonschema:"Globs of the files that the rule covers. None means every file."`
	Instructions string             `json:"instructions" jsonschema:"What every agent is told about those files."`
	File         string             `json:"file,omitempty" validate:"omitempty,repopath" jsonschema:"A file of more instructions, from the repository's root. Its @imports are read too."`
	Level        reviewkit.Severity `json:"level,omitempty" validate:"omitempty,oneof=critical important suggestion" jsonschema:"The lowest severity kept in those files, in place of verifier.level. The last rule that sets one counts."`
}

// Context says how much reviewers are shown beyond the hunks. They get whole
// files only if both Enabled and Include.ChangedFiles are set.
type Context struct {
	Enabled        bool    `json:"enabled" default:"true" jsonschema:"Whether reviewers are shown whole files."`
	MaxFileSizeKB  int     `json:"maxFileSizeKb" default:"100" validate:"min=1,max=1000" jsonschema:"The largest file shown whole, in KiB."`
	MaxTotalSizeKB int     `json:"maxTotalSizeKb" default:"500" validate:"min=10,max=5000" jsonschema:"The bound on all such files together, in KiB."`
	Include        Include `json:"include" jsonschema:"Which files are shown whole."`
}

// Include says which files reviewers are shown whole.
type Include struct {
	ChangedFiles bool `json:"changedFiles" default:"true" jsonschema:"The files that the change touches."`
}

// Limits bound one job.
type Limits struct {
	MaxTokens     int      `json:"maxTokens" default:"5000000" validate:"min=1" jsonschema:"A job's whole input, cached or not, and its output."`
	MaxCost       float64  `json:"maxCost,omitempty" validate:"omitempty,gt=0" jsonschema:"A job's cost in US dollars. No cap if left out. With a cap, a model whose price is unknown is refused."`
	MaxComments   int      `json:"maxComments" default:"20" validate:"min=0" jsonschema:"The most inline comments in one published review. With 0, every finding goes in the summary."`
	MaxConcurrent int      `json:"maxConcurrent" default:"16" validate:"min=1,max=256" jsonschema:"The most model calls in flight."`
	Timeout       Duration `json:"timeout" default:"30m" validate:"gt=0" jsonschema:"The ceiling on a whole review or resolution check."`
	IdleTimeout   Duration `json:"idleTimeout,omitzero" validate:"omitempty,gt=0" jsonschema:"How long a model may send nothing before its call is retried. Five minutes if left out."`
}

// Verdict says what a published review may do besides commenting.
type Verdict struct {
	Approve        bool `json:"approve" default:"false" jsonschema:"Whether a complete review with nothing open approves the pull request."`
	RequestChanges bool `json:"requestChanges" default:"false" jsonschema:"Whether a critical or important finding requests changes."`
}

// Resolution is the check of whether earlier findings were fixed.
type Resolution struct {
	Agent
	Trigger Trigger `json:"trigger" default:"first-push" validate:"oneof=first-push all-pushes on-request" jsonschema:"When a pull request is reviewed unasked: on opening, on every push, or never."`
}

// Trigger says when a pull request is reviewed without a request.
type Trigger string

// The triggers.
const (
	TriggerFirstPush Trigger = "first-push"
	TriggerAllPushes Trigger = "all-pushes"
	TriggerOnRequest Trigger = "on-request"
)

// Resolve is the loop that fixes findings.
type Resolve struct {
	MaxRounds      int                `json:"maxRounds" default:"5" validate:"min=1,max=100" jsonschema:"The most rounds of fixing and self-review."`
	MinSeverity    reviewkit.Severity `json:"minSeverity" default:"important" validate:"oneof=critical important suggestion" jsonschema:"The lowest severity fixed after the first self-review."`
	AllowUnchecked bool               `json:"allowUnchecked" default:"false" jsonschema:"Whether fixes may be pushed when no check covers them."`
	Supersede      bool               `json:"supersede" default:"true" jsonschema:"Whether a new pull request may be opened when a fork refuses the push."`
	CITimeout      Duration           `json:"ciTimeout" default:"10m" jsonschema:"How long CI is watched after a push. 0s does not wait."`
	Setup          Commands           `json:"setup" validate:"dive,required" jsonschema:"A shell line, or a list of them, run before the checks."`
	SetupTimeout   Duration           `json:"setupTimeout" default:"10m" jsonschema:"How long each set-up command may run. 0s means the default."`
	FeedbackBots   []string           `json:"feedbackBots" validate:"dive,required,login" jsonschema:"The other bots whose feedback is fixed, such as coderabbitai[bot]."`
	Checks         []Check            `json:"checks" validate:"dive" jsonschema:"Commands that must pass before a push."`
}

// Commands are shell lines. A file may give a single one without a list.
type Commands []string

// Check is a command that must pass before fixes are pushed.
type Check struct {
	Name     string   `json:"name,omitempty" jsonschema:"What reports call the check."`
	Run      string   `json:"run" validate:"required" jsonschema:"A shell line."`
	Dir      string   `json:"dir,omitempty" validate:"repopath" jsonschema:"Where it runs, relative to the repository's root."`
	Paths    []string `json:"paths" validate:"dive,glob" jsonschema:"Globs of the files whose change calls for the check. None means always."`
	Timeout  Duration `json:"timeout" default:"10m" validate:"gt=0" jsonschema:"How long it may run."`
	Optional bool     `json:"optional" default:"false" jsonschema:"Whether a push may go ahead although it fails."`
}
