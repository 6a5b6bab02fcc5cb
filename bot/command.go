package bot

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot/safetext"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/mention"
)

// Command is one that a program adds to its bot. Only writers may use it.
type Command struct {
	// Name is one word, as in "@reviewkit NAME arguments".
	Name string
	// Help is its line in the answer to "help".
	Help string
	// Run returns the answer, as Markdown. The bot filters it and puts it in the
	// tracking comment, as it does an error or a panic.
	Run func(ctx context.Context, call Call) (string, error)
}

// Call is one use of a [Command]. Its texts and its code are as their authors
// wrote them, so clean and fence them with package safetext before a model sees them.
type Call struct {
	// Args is the rest of the command's line.
	Args    string
	Mention mention.Mention
	// PullRequest is nil on an issue.
	PullRequest *reviewkit.PullRequest
	// Workspace has Revision: the pull request's head, or the default branch's tip.
	// It does not hide the files in Config.Ignore.
	Workspace reviewkit.Workspace
	Revision  string
	// Store discards writes in shadow mode. It filters nothing, not even secrets.
	Store reviewkit.ThreadStore
	// Filter is for text that the command writes to Store itself.
	Filter *safetext.Filter
	Config config.Config
	// Model is the default one. Its calls are retried, and count against the job's budget.
	// Reasoning and control tokens are removed from the text of its replies.
	Model llm.LLM
}

// The built-in commands.
const (
	commandReview     = "review"
	commandReviewFull = "review full"
	commandCheck      = "check"
	commandResolve    = "resolve"
	commandFix        = "fix"
	commandDescribe   = "describe"
	commandPause      = "pause"
	commandResume     = "resume"
	commandRemember   = "remember"
	commandForget     = "forget"
	commandHelp       = "help"
	commandDecline    = "won't fix"
	// commandReply is any other reply in one of the bot's threads, which a model reads.
	commandReply = "(reply)"
)

var builtinCommands = []Command{
	{Name: commandReview, Help: "Review what is new, and check the open findings"},
	{Name: commandReviewFull, Help: "Review everything again"},
	{Name: commandCheck, Help: "Close the findings that have been fixed"},
	{Name: commandResolve, Help: "Fix the open feedback, test it and push it"},
	{Name: commandFix, Help: "Make the one change that follows the word, test it and push it. In a thread, fix that thread"},
	{Name: commandDecline, Help: "Decline a finding that has no thread. Add its id from the summary, a colon and your reason"},
	{Name: commandRemember, Help: "Keep the text that follows as a lesson for later reviews. Alone, list the lessons"},
	{Name: commandForget, Help: "Remove a lesson, by its id, its link or its words. In a thread, remove that thread's"},
	{Name: commandDescribe, Help: "Add a description of the change to the author's own"},
	{Name: commandPause, Help: "Stop reviewing this pull request unasked"},
	{Name: commandResume, Help: "Start again"},
	{Name: commandHelp, Help: "Show this"},
}

var (
	commandName = regexp.MustCompile(`^[A-Za-z][\w-]*$`)
	// courtesy may stand around a command. No model may start a resolve or a pause, so
	// "resolve, please" works only as a form of the command.
	courtesy = regexp.MustCompile(`(?i)^please\b,?|,? ?\b(?:please|again|thanks)\b|[.!]+$`)
	// fixWord is a whole word, so that "fixed" and "fix-up" are not it.
	fixWord = regexp.MustCompile(`(?i)^fix[:,.!]*(?:[\s\pZ]|$)`)
	// declineWords captures a finding's ID and the reason.
	declineWords = regexp.MustCompile("(?i)^won['’]?t ?fix(?:\\s+`?([\\w-]+)`?)?[.!]*\\s*(?::(.*))?$")
)

// builtinsBeside returns the built-in commands of a bot that has custom ones. A
// program's own replaces a built-in one that is newer than some programs.
func builtinsBeside(custom []Command) []Command {
	return slices.DeleteFunc(slices.Clone(builtinCommands), func(builtin Command) bool {
		return slices.Contains([]string{commandFix, commandRemember, commandForget, commandDescribe}, builtin.Name) &&
			slices.ContainsFunc(custom, func(c Command) bool { return strings.EqualFold(c.Name, builtin.Name) })
	})
}

func checkCommands(commands []Command) error {
	for i, command := range commands {
		taken := slices.ContainsFunc(slices.Concat(builtinsBeside(commands), commands[:i]), func(c Command) bool { return strings.EqualFold(c.Name, command.Name) })
		switch {
		case !commandName.MatchString(command.Name) || command.Run == nil:
			return reviewkit.Errorf(reviewkit.ErrInvalid, "Commands[%d] needs a one-word Name and a Run", i)
		case taken:
			return reviewkit.Errorf(reviewkit.ErrInvalid, "there is already a command named %q", command.Name)
		}
	}
	return nil
}

// request is what a comment asks for. With no command it is a question.
type request struct {
	mention mention.Mention
	// addressed is unset for a bare reply in a thread, which may be meant for someone else.
	addressed     bool
	command, args string
	custom        bool
	// ofThread is set for a reply about its thread's finding, which gets no tracking comment.
	ofThread bool
}

// isFix reports whether the request is the built-in "fix".
func (r request) isFix() bool { return r.command == commandFix && !r.custom }

// saysWhatToFix reports whether a fix has a thread, or more words than the command.
func (r request) saysWhatToFix() bool {
	return r.mention.ReplyTo != "" || strings.TrimSpace(fixWord.ReplaceAllString(r.mention.Question, "")) != ""
}

func (r request) kind() JobKind {
	if r.isFix() {
		return JobResolve
	}
	if r.command == commandDescribe && !r.custom {
		return JobDescribe
	}
	switch r.command {
	case "":
		return JobQuestion
	case commandReview, commandReviewFull:
		return JobReview
	case commandCheck:
		return JobCheck
	case commandResolve:
		return JobResolve
	case commandDecline:
		return JobDecline
	case commandReply:
		return JobReply
	}
	return JobCommand
}

// commandName is empty unless the request is a [JobCommand].
func (r request) commandName() string {
	if r.kind() != JobCommand {
		return ""
	}
	return r.command
}

// parse reads a comment, and reports whether it asks the bot for anything. It does
// not call the host.
func (b *Bot) parse(activity reviewkit.Activity) (request, bool) {
	m, addressed := mention.Normalize(activity, b.markers.Name)
	if !addressed {
		m = mention.Mention{
			Surface: activity.Surface, Conversation: activity.Conversation, Comment: activity.Comment,
			ReplyTo: activity.ReplyTo, Question: activity.Comment.Body,
		}
	}
	directive := b.parseDirective(m)
	if m.ReplyTo == "" || m.ReplyTo == m.Comment.ID {
		return directive, addressed
	}
	reply := request{mention: m, addressed: addressed, command: commandReply, ofThread: true}
	switch intent, _ := b.markers.Command(m.Comment.Body); {
	case intent == ledger.IntentClaimsFixed, directive.command == commandCheck:
		reply.command = commandCheck
	case intent == ledger.IntentDeclines:
		reply.command = commandDecline
	case directive.command != "" && directive.command != commandDecline:
		return directive, true
	}
	return reply, true
}

func (b *Bot) parseDirective(m mention.Mention) request {
	r := request{mention: m, addressed: true}
	words := strings.Join(strings.Fields(strings.ToLower(courtesy.ReplaceAllString(strings.TrimSpace(m.Directive), ""))), " ")
	first, rest, _ := strings.Cut(strings.TrimSpace(m.Directive), " ")
	if fixWord.MatchString(m.Directive) {
		words = commandFix
	} else if parts := declineWords.FindStringSubmatch(m.Directive); parts != nil {
		words, r.args = commandDecline, parts[1]
	} else if command, args := parseMemory(m, b.markers.Name); command != "" {
		words, r.args = command, args
	}
	if slices.ContainsFunc(builtinsBeside(b.opts.Commands), func(c Command) bool { return c.Name == words }) {
		r.command = words
	} else if custom, ok := b.command(first); ok {
		r.command, r.args, r.custom = custom.Name, strings.TrimSpace(rest), true
	}
	return r
}

func (b *Bot) command(name string) (Command, bool) {
	at := slices.IndexFunc(b.opts.Commands, func(c Command) bool { return strings.EqualFold(c.Name, name) })
	if at < 0 {
		return Command{}, false
	}
	return b.opts.Commands[at], true
}

func (b *Bot) help() string {
	var out strings.Builder
	out.WriteString("| Comment | What I do |\n|---|---|\n")
	for _, command := range slices.Concat(builtinsBeside(b.opts.Commands), b.opts.Commands) {
		if fixesCode := command.Run == nil && (command.Name == commandResolve || command.Name == commandFix); !fixesCode || b.whyNotResolve() == "" {
			help := command.Help
			if command.Run == nil {
				help = b.inHostWords(help)
			}
			out.WriteString("| `@" + b.markers.Name + " " + command.Name + "` | " + b.markers.Filter.Line(help, 200) + " |\n")
		}
	}
	out.WriteString("\nAnything else is a question, or a request in your own words. In one of my threads, just reply: \"fixed\" has it checked, and \"won't fix: REASON\" declines it.")
	return out.String()
}
