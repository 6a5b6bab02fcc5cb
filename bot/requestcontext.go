package bot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/text"
)

const maxConfigErrorBytes = 4 << 10

// subject is the pull request or the issue of a conversation. One is nil.
type subject struct {
	pr    *reviewkit.PullRequest
	issue *reviewkit.Issue
}

func (b *Bot) lookUp(ctx context.Context, conversation reviewkit.Conversation, surface reviewkit.Surface) (subject, error) {
	req := reviewkit.ConversationRequest{Conversation: conversation}
	if surface == reviewkit.SurfaceIssue {
		issue, err := b.forge.Issue(ctx, req)
		return subject{issue: &issue}, err
	}
	pr, err := b.forge.PullRequest(ctx, req)
	return subject{pr: &pr}, err
}

// configRevision is the revision that settings are read from.
func (s subject) configRevision() string {
	if s.pr != nil {
		return s.pr.Change.Base
	}
	return s.issue.Commit
}

func (s subject) head() string {
	if s.pr != nil {
		return s.pr.Change.Head
	}
	return s.issue.Commit
}

// titleAndURL are empty until the conversation has been looked up.
func (s subject) titleAndURL() (title, url string) {
	switch {
	case s.pr != nil:
		return s.pr.Title, s.pr.URL
	case s.issue != nil:
		return s.issue.Title, s.issue.URL
	}
	return "", ""
}

// loadConfig reads the settings at a revision, with load.
func (b *Bot) loadConfig(revision string, load func() (config.Config, error)) (config.Config, error) {
	switch {
	case b.opts.Config != nil:
		return b.opts.Operator.Apply(*b.opts.Config)
	case revision == "":
		return b.opts.Operator.Default(), nil
	}
	return load()
}

// hostFiles reads a repository's files through the forge.
type hostFiles struct {
	forge reviewkit.Forge
	repo  string
}

func (h hostFiles) Read(ctx context.Context, req reviewkit.ReadRequest) ([]reviewkit.File, error) {
	return h.forge.ReadFiles(ctx, reviewkit.ReadFilesRequest{Repo: h.repo, ReadRequest: req})
}

// requestContext is what Accept knows of a conversation, all of it read without a fetch.
type requestContext struct {
	subject
	publish.Writer
	config config.Config
	// configErr is why the repository's config is unusable. The defaults are then used.
	configErr error
	comments  []reviewkit.Comment
	threads   []reviewkit.Thread
	// read is set once both have been read.
	read bool
	// known is nil until the ledger method has derived it.
	known *ledger.Ledger
}

func (b *Bot) loadRequestContext(ctx context.Context, activity reviewkit.Activity) (*requestContext, error) {
	s := &requestContext{subject: subject{pr: activity.PullRequest}}
	var err error
	if s.pr == nil {
		if s.subject, err = b.lookUp(ctx, activity.Conversation, activity.Surface); err != nil {
			return nil, err
		}
	}
	s.config, err = b.loadConfig(s.configRevision(), func() (config.Config, error) {
		return b.opts.Operator.LoadSettings(ctx, hostFiles{b.forge, activity.Conversation.Repo}, s.configRevision())
	})
	if isBrokenConfig(err) {
		s.config, s.configErr = b.opts.Operator.Default(), err
	} else if err != nil {
		return nil, err
	}
	s.Writer = b.writer(activity.Conversation, s.config.Logins, s.config.Language)
	return s, nil
}

func isBrokenConfig(err error) bool {
	return errors.Is(err, reviewkit.ErrInvalid) || errors.Is(err, reviewkit.ErrTooLarge)
}

func (s *requestContext) readComments(ctx context.Context, threadsToo bool) (err error) {
	if s.read {
		return nil
	}
	if !threadsToo || s.pr == nil {
		s.comments, err = s.Store.Comments(ctx, reviewkit.ConversationRequest{Conversation: s.Conversation})
		return err
	}
	discussion, err := ledger.ReadDiscussion(ctx, s.Store, s.Conversation)
	s.comments, s.threads, s.read = discussion.Comments, discussion.Threads, err == nil
	return err
}

// commentsAt returns the comments at the top level, or in the thread that starts with replyTo.
func (s *requestContext) commentsAt(replyTo string) []reviewkit.Comment {
	if replyTo == "" {
		return s.comments
	}
	for _, thread := range s.threads {
		if len(thread.Comments) > 0 && thread.Comments[0].ID == replyTo {
			return thread.Comments
		}
	}
	return nil
}

func (s *requestContext) everyComment() []reviewkit.Comment {
	all := slices.Clone(s.comments)
	for _, thread := range s.threads {
		all = append(all, thread.Comments...)
	}
	return all
}

// paused reports whether the latest request to pause or resume was to pause.
func (s *requestContext) paused() (paused bool) {
	for _, comment := range s.comments {
		if state, tracks := s.Markers.Tracking(comment); tracks && state.Paused != nil {
			paused = *state.Paused
		}
	}
	return paused
}

// answersSince counts the requests that the bot has accepted since a time.
func (s *requestContext) answersSince(since time.Time) (count int) {
	for _, comment := range s.everyComment() {
		if _, tracks := s.Markers.Tracking(comment); (tracks || s.Markers.AnswersReply(comment)) && comment.CreatedAt.After(since) {
			count++
		}
	}
	return count
}

// postNotice posts a message, unless the conversation already has one on that topic.
func (s *requestContext) postNotice(ctx context.Context, replyTo, topic, markdown string) error {
	marker := ledger.Marker{Kind: ledger.KindNotice, Key: ledger.KeyOf(topic)}
	if slices.ContainsFunc(s.everyComment(), func(c reviewkit.Comment) bool { return s.Markers.Has(c, marker) }) {
		return nil
	}
	_, err := s.Post(ctx, replyTo, marker, markdown)
	return err
}

// reportConfig reports a broken config once, even if the base branch gets new commits.
func (s *requestContext) reportConfig(ctx context.Context) error {
	message := s.Markers.Filter.Redact(s.configErr.Error())
	topic, _, _ := strings.Cut(message, " (at ")
	// Each problem starts with the name of the file that was read.
	file := "the config"
	if name, _, _ := strings.Cut(message, ":"); slices.Contains(reviewkit.TraitsOf(s.Store).ConfigPaths, name) {
		file = "`" + name + "`"
	}
	return s.postNotice(ctx, "", topic, "❌ I cannot work here until "+file+" is fixed on the base branch:\n\n"+
		text.CodeBlock("", text.Truncate(text.Visible(message), maxConfigErrorBytes)))
}
