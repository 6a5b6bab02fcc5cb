package reviewkit

import (
	"cmp"
	"strconv"
)

// TraitsReporter is a [ThreadStore] that says how its host differs from GitHub.
// The engines and the suites of package kittest follow what it says.
type TraitsReporter interface {
	// Traits makes no request. A host that must be asked for its version may claim
	// less at first, and more once any other method has had an answer.
	Traits() Traits
}

// Traits say what a code host is like. The zero value of each field is GitHub's.
type Traits struct {
	// Name is the host's name in text for people, such as "Gitea".
	Name string

	// CannotResolve is set if [ThreadStore.Resolve] does not work. The bot's reply
	// then closes a finding, and its title is struck out. A thread still shows it when
	// a person resolves it.
	CannotResolve bool
	// RepliesApart is set if people may see a reply away from its thread. The bot's
	// replies then say what they answer.
	RepliesApart bool
	// NoRanges is set if a thread is on one line. An [InlineComment] on a range then
	// starts a thread on its Line.
	NoRanges bool
	// MovesThreads is set if a [Thread]'s Commit, Path and lines follow pushes.
	MovesThreads bool
	// PartialReviews is set if a [ThreadStore.SubmitReview] that fails or is cut off may
	// leave some of its threads. The review itself is then listed only once all
	// of them have been started.
	PartialReviews bool
	// SeparateNumbers is set if an issue and a pull request can have one number.
	// See [Conversation.Issue].
	SeparateNumbers bool
	// NoBotFlag is set if [User.Bot] may be unset for a bot's account.
	NoBotFlag bool
	// Suggestions is the syntax of a change that a person can apply from a comment.
	Suggestions SuggestionSyntax

	// PullRequestNoun is the host's word for a pull request, in lower case.
	PullRequestNoun string
	// PullRequestSign goes before a pull request's number to link it.
	PullRequestSign string

	// ConfigPaths are where a repository keeps the bot's settings. The first that
	// exists is read.
	ConfigPaths []string
	// CIPaths are the files and folders, from the root, that say what the host's own
	// CI runs. [PushAccess.CIPaths] adds those of one repository, and
	// [PushAccess.NoWorkflows] is about the first.
	CIPaths []string
}

// SuggestionSyntax is how a comment proposes a change to its lines.
type SuggestionSyntax string

// The syntaxes of a suggestion.
const (
	// SuggestionsOnRange is a "suggestion" fence, which replaces the thread's lines.
	SuggestionsOnRange SuggestionSyntax = ""
	// SuggestionsWithOffsets is a "suggestion:-A+B" fence, which replaces the thread's
	// last line, A lines above it and B below it. Neither may pass 100.
	// Its lines are sent as they are, even one that looks like a command.
	SuggestionsWithOffsets SuggestionSyntax = "offsets"
	// SuggestionsNone is for a host that applies none. They are shown as code.
	SuggestionsNone SuggestionSyntax = "none"
)

// TraitsOf returns the traits of a store, or of one that it wraps, with GitHub's in
// place of those that it leaves out. The store may be nil.
func TraitsOf(store ThreadStore) Traits {
	var traits Traits
	if reporter, ok := As[TraitsReporter](store); ok {
		traits = reporter.Traits()
	}
	traits.Name = cmp.Or(traits.Name, "GitHub")
	traits.PullRequestNoun = cmp.Or(traits.PullRequestNoun, "pull request")
	traits.PullRequestSign = cmp.Or(traits.PullRequestSign, "#")
	if len(traits.ConfigPaths) == 0 {
		traits.ConfigPaths = []string{".github/pr-review.json"}
	}
	if len(traits.CIPaths) == 0 {
		traits.CIPaths = []string{".github/workflows", ".github/actions"}
	}
	return traits
}

// Reference returns the words that link a conversation from within its repository,
// such as "#7".
func (t Traits) Reference(conversation Conversation) string {
	sign := cmp.Or(t.PullRequestSign, "#")
	if conversation.Issue {
		sign = "#"
	}
	return sign + strconv.Itoa(conversation.Number)
}

// FullReference returns the words that link a conversation from anywhere on its
// host, such as "acme/shop#7".
func (t Traits) FullReference(conversation Conversation) string {
	return conversation.Repo + t.Reference(conversation)
}
