package fixloop

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/cilog"
	"github.com/reviewkit/reviewkit/internal/glob"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/readable"
	"github.com/reviewkit/reviewkit/internal/text"
)

// collector turns findings, threads and comments into items.
type collector struct {
	markers ledger.Codec
	req     Request
	ignore  glob.Set
	bots    []string
	known   *ledger.Ledger
	host    reviewkit.Traits
	// places says, by a thread's ID, where the code of other people's threads now is.
	places map[string]*ledger.Entry
	// handled holds the keys of the feedback that an earlier run answered, and
	// answered those of the comments that asked the bot for something and got it.
	handled, answered map[string]bool
	// verdicts are those of the reviews, by their IDs.
	verdicts map[string]reviewkit.Verdict
	ci       cilog.Reader

	found feedback
	// skipped counts the comments that were passed over.
	skipped map[skippedAuthor]int
}

type skippedAuthor struct{ login, why string }

func (c *collector) collect(ctx context.Context, threads []reviewkit.Thread, comments []reviewkit.Comment) error {
	for _, e := range c.known.Open() {
		item, replies := entryItem(e)
		if err := c.add(ctx, item, replies); err != nil {
			return err
		}
	}
	for _, finding := range c.req.Findings {
		if c.known.Find(finding.ID) == nil && c.known.Match(finding) == nil {
			item := itemOf(finding)
			item.key = finding.ID
			if err := c.add(ctx, item, nil); err != nil {
				return err
			}
		}
	}
	for _, thread := range threads {
		item, said := c.threadItem(thread)
		// A reply by someone else may have settled it.
		if slices.ContainsFunc(said, func(reply reviewkit.Comment) bool { return reply.Author != said[0].Author }) {
			item.guess = guessAsks
		}
		if err := c.add(ctx, item, said); err != nil {
			return err
		}
	}
	if err := c.addFailingCI(ctx); err != nil {
		return err
	}
	for _, comment := range comments {
		if err := c.add(ctx, c.remarkItem(comment), []reviewkit.Comment{comment}); err != nil {
			return err
		}
	}
	return c.finish()
}

// remarkItem starts the item of a top-level comment or a review's body. Only a
// request for changes is sure to ask for some.
func (c *collector) remarkItem(comment reviewkit.Comment) Item {
	item := Item{URL: comment.URL, guess: guessAsks}
	switch verdict := c.verdicts[comment.ID]; {
	case verdict == reviewkit.VerdictRequestChanges:
		item.guess = ""
	case verdict == reviewkit.VerdictApprove:
		item.Body, item.guess = "This came with an approval.", guessAsksNothing
	case c.answered[ledger.KeyOf(comment.ID)]:
		item.Body, item.guess = "The review bot has answered what this asks of it.", guessAsksNothing
	}
	return item
}

// threadItem returns a thread's item, and the comments that are still to be added to it.
func (c *collector) threadItem(thread reviewkit.Thread) (Item, []reviewkit.Comment) {
	if e := c.known.InThreadOf(thread.Comments[0].ID); e != nil {
		return entryItem(e)
	}
	e := c.places[thread.ID]
	item := Item{Path: e.Path, Line: e.Line, URL: thread.Comments[0].URL, threadID: thread.ID}
	if lines := strings.Split(thread.Hunk, "\n"); thread.Hunk != "" && !readable.MayHoldSecrets(thread.Path) {
		item.Body = quoteOldCode(e, strings.Join(lines[max(len(lines)-max(maxHunkLines, thread.Line-thread.StartLine+1), 0):], "\n"))
	}
	if c.host.Suggestions == reviewkit.SuggestionsWithOffsets && slices.ContainsFunc(thread.Comments, func(c reviewkit.Comment) bool { return strings.Contains(c.Body, "suggestion:-") }) {
		item.Body = text.Paragraphs(item.Body, `A "suggestion:-A+B" block replaces the thread's last line, the A lines above it and the B lines below it.`)
	}
	return item, thread.Comments
}

// add keeps item with its comments. One with no title is dropped unless a comment counts.
func (c *collector) add(ctx context.Context, item Item, comments []reviewkit.Comment) error {
	item, err := c.withComments(ctx, item, comments)
	// The key covers the comments, so a thread with a new reply is new feedback.
	switch item.key = ledger.KeyOf(item.key); {
	case err != nil || item.Title == "" || c.handled[item.key]:
	case c.ignore.Match(item.Path):
		c.found.passedOver = append(c.found.passedOver, "feedback on "+item.Path+", which is ignored")
	default:
		c.found.items = append(c.found.items, item)
	}
	return err
}

// withComments appends comments to an item. The bot's replies and the requests
// that it has answered are only context: they give the item no title and no new key.
func (c *collector) withComments(ctx context.Context, item Item, comments []reviewkit.Comment) (Item, error) {
	for _, comment := range comments {
		body := strings.TrimSpace(markdown.Clean(comment.Body))
		quote := func(heading string) {
			item.Body = text.Paragraphs(item.Body, heading+"\n"+text.Truncate(body, maxCommentBytes))
		}
		if body == "" || c.isCommand(body) {
			continue
		}
		if c.markers.Owns(comment) {
			if c.hasNews(comment) {
				quote("The review bot replied:")
			}
			continue
		}
		why, err := c.whyPassOver(ctx, comment)
		switch {
		case err != nil:
			return item, err
		case why != "":
			c.skipped[skippedAuthor{cmp.Or(comment.Author.Login, "a deleted user"), why}]++
		case c.answered[ledger.KeyOf(comment.ID)] && c.addressesBot(body):
			quote(comment.Author.Login + " asked the review bot, which has answered:")
		default:
			quote(comment.Author.Login + " wrote:")
			item.Title = cmp.Or(item.Title, titleOf(body))
			item.key += comment.ID + body
		}
	}
	return item, nil
}

// hasNews reports whether one of the bot's comments says something about the code,
// such as what is left of a finding, and not about the bot's own state.
func (c *collector) hasNews(comment reviewkit.Comment) bool {
	marker, _ := c.markers.Marker(comment)
	state, tracks := c.markers.Tracking(comment)
	return marker.Kind != ledger.KindNotice && (!tracks || state.Phase == ledger.PhaseDone)
}

// addressesBot reports whether a comment starts with the bot's handle, and so is all meant for it.
func (c *collector) addressesBot(body string) bool {
	handles := markdown.Handles(body, c.markers.Name)
	return len(handles) > 0 && handles[0].Start == 0
}

// isCommand reports whether a comment only tells the bot to run.
func (c *collector) isCommand(body string) bool {
	words := strings.Fields(strings.ToLower(body))
	return len(words) <= 3 && (words[0] == "@"+c.markers.Name || words[0] == "/"+c.markers.Name)
}

// whyPassOver says why a comment does not count, or returns "" if it does.
func (c *collector) whyPassOver(ctx context.Context, comment reviewkit.Comment) (string, error) {
	author, asked := comment.Author, c.req.AskedAt
	isAuthor := author.Login != "" && author.Login == c.req.PullRequest.Author.Login
	isLate := !asked.IsZero() && (comment.CreatedAt.After(asked) || comment.EditedAt.After(asked))
	switch {
	// Whoever asks for a fix in a thread vouches for what they could read there.
	case c.req.Instruction != nil && !isLate:
		return "", nil
	case (author.Bot || c.host.NoBotFlag) && slices.ContainsFunc(c.bots, func(login string) bool { return strings.EqualFold(login, author.Login) }):
		return "", nil
	// Only a bot account gets this advice, because whoever is listed can write the bot's state.
	case author.Bot && c.markers.Marked(comment.Body):
		return whyUnlisted, nil
	case author.Bot:
		return whyUntrusted, nil
	case isAuthor && !isLate:
		return "", nil
	}
	switch permission, err := c.known.Permission(ctx, comment.Author); {
	case err != nil || permission.CanWrite():
		return "", err
	case isAuthor:
		return whyLate, nil
	case permission == "":
		return whyUnknown, nil
	}
	return whyUntrusted, nil
}

// finish lists what was passed over.
func (c *collector) finish() error {
	found := &c.found
	unknown := false
	for s, count := range c.skipped {
		unknown = unknown || s.why == whyUnknown
		found.passedOver = append(found.passedOver, text.Count(count, "comment")+" by "+s.login+", "+s.why)
	}
	slices.Sort(found.passedOver)
	found.passedOver = slices.Compact(found.passedOver)
	if unknown && len(found.items) == 0 {
		// The skipped comments may be from writers, so "nothing to change" could be false.
		return reviewkit.Errorf(reviewkit.ErrForbidden, "the credential may not look up whose feedback counts: use one with write access to the repository (%w)", c.known.PermissionRefusal)
	}
	return nil
}
