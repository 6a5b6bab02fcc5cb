package mention

import "github.com/reviewkit/reviewkit"

// Mention is a comment that addresses the bot, in one shape for all surfaces.
type Mention struct {
	Surface      reviewkit.Surface      `json:"surface"`
	Conversation reviewkit.Conversation `json:"conversation"`
	Comment      reviewkit.Comment      `json:"comment"`
	// ReplyTo is the ID of the first comment of its thread, and empty outside one.
	ReplyTo string `json:"replyTo,omitempty"`
	// Question is the comment's body without the bot's handle.
	Question string `json:"question"`
	// Directive is what follows the first handle on its line, such as "review full".
	Directive string `json:"directive"`
}
