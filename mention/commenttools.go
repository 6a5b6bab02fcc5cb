package mention

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/agent"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/reply"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtool"
)

// How often each tool may write in answer to one mention.
const (
	maxUpdates  = 10
	maxComments = 3
	maxReplies  = 20
)

const updateTool = "update_comment"

// commentTools holds the comment tools of one mention, and tracks what they have written.
type commentTools struct {
	comment *publish.Tracked
	// holdUpdates leaves it to an engine to write an update, which may be its answer.
	holdUpdates bool

	mu      sync.Mutex
	updates int
	// answer is the tracking comment's text, once it has been updated.
	answer string
	// posts counts the further comments by the thread they are in, or "".
	posts map[string]int
	// threads holds the conversation's, once they have been needed.
	threads []reviewkit.Thread

	// withdrawal and started are set by the actions, which an engine runs one at a time.
	withdrawal string
	started    bool
}

type bodyArguments struct {
	Body string `json:"body" jsonschema:"Markdown"`
}

type replyArguments struct {
	Body   string       `json:"body" jsonschema:"Markdown"`
	Thread agent.Number `json:"thread,omitempty" jsonschema:"its position among all the pull request's threads, from 1; by default the question's own"`
}

func (c *commentTools) tools() []llm.Tool {
	return []llm.Tool{
		llmtool.New(updateTool, "Give your whole answer, in the comment that is posted for it. Call this last.", c.update),
		llmtool.New("create_comment", "Add a top-level comment to this conversation.", c.create),
		llmtool.New("create_review_comment_reply", "Reply in a review thread of this pull request.", c.reply),
	}
}

func (c *commentTools) filter(body string) (string, error) {
	body, err := reply.Prose(body)
	if err != nil {
		return "", err
	}
	body = c.comment.Markers.Filter.Markdown(body, publish.MaxAnswerChars)
	if strings.TrimSpace(body) == "" {
		return "", errors.New("the body is empty")
	}
	return body, nil
}

func (c *commentTools) update(ctx context.Context, args bodyArguments) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	body, err := c.filter(args.Body)
	if err != nil {
		return "", err
	}
	if c.updates++; c.updates > maxUpdates {
		return "", fmt.Errorf("the comment may be updated %d times at most", maxUpdates)
	}
	if !c.holdUpdates {
		if err := c.comment.Set(ctx, ledger.Tracking{Phase: ledger.PhaseDone}, body); err != nil {
			return "", err
		}
	}
	c.answer = body
	return "Updated.", nil
}

func (c *commentTools) create(ctx context.Context, args bodyArguments) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.posts[""] == maxComments {
		return "", fmt.Errorf("at most %d comments may be added", maxComments)
	}
	return c.post(ctx, "", args.Body)
}

func (c *commentTools) reply(ctx context.Context, args replyArguments) (_ string, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.posted()-c.posts[""] == maxReplies {
		return "", fmt.Errorf("at most %d replies may be added", maxReplies)
	}
	replyTo := c.comment.ReplyTo
	if args.Thread > 0 {
		if c.threads == nil {
			if c.threads, err = c.comment.Store.Threads(ctx, reviewkit.ConversationRequest{Conversation: c.comment.Conversation}); err != nil {
				return "", err
			}
		}
		if int(args.Thread) > len(c.threads) {
			return "", fmt.Errorf("there is no thread %d", args.Thread)
		}
		replyTo = c.threads[args.Thread-1].Comments[0].ID
	}
	if replyTo == "" {
		return "", errors.New("the question is in no thread: name one, or use update_comment")
	}
	return c.post(ctx, replyTo, args.Body)
}

// post keys a comment by its thread and its position there, so that a second
// attempt at the same mention does not post it again.
func (c *commentTools) post(ctx context.Context, replyTo, body string) (string, error) {
	body, err := c.filter(body)
	if err != nil {
		return "", err
	}
	marker := ledger.Marker{Kind: ledger.KindAnswer, Key: fmt.Sprintf("%s.%d", ledger.KeyOf(c.comment.Trigger.ID), c.posts[replyTo])}
	_, posted, err := c.comment.Find(ctx, replyTo, marker)
	if !posted && err == nil {
		_, err = c.comment.Post(ctx, replyTo, marker, c.comment.Regarding(replyTo)+body)
	}
	if err != nil {
		return "", err
	}
	if c.posts == nil {
		c.posts = map[string]int{}
	}
	c.posts[replyTo]++
	return "Posted.", nil
}

func (c *commentTools) posted() (count int) {
	for _, n := range c.posts {
		count += n
	}
	return count
}

func (c *commentTools) hasWritten() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.answer != "" || c.posted() > 0
}

// finalText chooses the tracking comment's final text. The model's last message is
// the answer, unless it is only a short sign-off after an update.
func (c *commentTools) finalText(lastMessage string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	// A model without tools may still write the arguments of update_comment.
	var fields map[string]string
	if json.Unmarshal([]byte(lastMessage), &fields) == nil && len(fields) == 1 && fields["body"] != "" {
		lastMessage = fields["body"]
	}
	lastMessage, _ = c.filter(lastMessage)
	switch {
	case len(lastMessage) > 2*len(c.answer):
		return lastMessage
	case c.answer == "" && c.withdrawal != "":
		return c.withdrawal
	case c.answer == "" && c.posted() > 0:
		return "Answered in a comment of its own."
	}
	return c.answer
}
