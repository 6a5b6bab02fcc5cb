package gitlab

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

var (
	commentIDPattern = regexp.MustCompile(`^([1-9]\d{0,17})(?:-([0-9a-f]+))?$`)
	threadIDPattern  = regexp.MustCompile(`^[0-9a-f]+$`)
)

func parseCommentID(action, id string) (note int64, thread string, _ error) {
	match := commentIDPattern.FindStringSubmatch(id)
	if match == nil {
		return 0, "", noSuch(action, "comment", id)
	}
	note, err := strconv.ParseInt(match[1], 10, 64)
	return note, match[2], err
}

func noSuch(action, what, id string) error {
	return refused(reviewkit.ErrNotFound, action, fmt.Sprintf("it has no %s %q", what, hostkit.Quote(id)))
}

// Post implements [reviewkit.ThreadStore].
func (c *Client) Post(ctx context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	in, body, action := req.Conversation, commentBody(req.Body), "comment on "+nameOf(req.Conversation)
	// Asked first, so that no look-up can fail after the write.
	if _, err := c.me(ctx); err != nil {
		return reviewkit.Comment{}, err
	}
	var posted result[gl.Note]
	_, thread, _ := parseCommentID(action, req.ReplyTo)
	switch {
	case req.ReplyTo != "" && (thread == "" || in.Issue):
		return reviewkit.Comment{}, noSuch(action, "thread that starts with", req.ReplyTo)
	case req.ReplyTo != "":
		posted = got(c.api.Discussions.AddMergeRequestDiscussionNote(in.Repo, int64(in.Number), thread,
			&gl.AddMergeRequestDiscussionNoteOptions{Body: body}, gl.WithContext(ctx)))
	default:
		posted = c.addNote(ctx, in, body)
	}
	note, err := posted.to(action)
	if err != nil {
		return reviewkit.Comment{}, err
	}
	return c.comment(ctx, in, thread, note)
}

func (c *Client) addNote(ctx context.Context, in reviewkit.Conversation, body *string) result[gl.Note] {
	if in.Issue {
		return got(c.api.Notes.CreateIssueNote(in.Repo, int64(in.Number), &gl.CreateIssueNoteOptions{Body: body}, gl.WithContext(ctx)))
	}
	return got(c.api.Notes.CreateMergeRequestNote(in.Repo, int64(in.Number), &gl.CreateMergeRequestNoteOptions{Body: body}, gl.WithContext(ctx)))
}

// Edit implements [reviewkit.ThreadStore].
func (c *Client) Edit(ctx context.Context, req reviewkit.EditRequest) error {
	action := "edit a comment on " + nameOf(req.Conversation)
	note, _, err := parseCommentID(action, req.CommentID)
	if err == nil {
		_, err = c.editNote(ctx, req.Conversation, note, commentBody(req.Body)).to(action)
	}
	return err
}

func (c *Client) editNote(ctx context.Context, in reviewkit.Conversation, note int64, body *string) result[gl.Note] {
	if in.Issue {
		return got(c.api.Notes.UpdateIssueNote(in.Repo, int64(in.Number), note, &gl.UpdateIssueNoteOptions{Body: body}, gl.WithContext(ctx)))
	}
	return got(c.api.Notes.UpdateMergeRequestNote(in.Repo, int64(in.Number), note, &gl.UpdateMergeRequestNoteOptions{Body: body}, gl.WithContext(ctx)))
}

// Resolve implements [reviewkit.ThreadStore].
func (c *Client) Resolve(ctx context.Context, req reviewkit.ResolveRequest) error {
	in, action := req.Conversation, "resolve or reopen a thread of "+nameOf(req.Conversation)
	if in.Issue || !threadIDPattern.MatchString(req.ThreadID) {
		return noSuch(action, "thread", req.ThreadID)
	}
	d, err := got(c.api.Discussions.ResolveMergeRequestDiscussion(in.Repo, int64(in.Number), req.ThreadID,
		&gl.ResolveMergeRequestDiscussionOptions{Resolved: new(!req.Reopen)}, gl.WithContext(ctx))).to(action)
	if err == nil && isResolved(d) == req.Reopen {
		return refused(reviewkit.ErrConflict, action, "GitLab left it as it was")
	}
	return err
}

// Acknowledge implements [reviewkit.Acknowledger].
func (c *Client) Acknowledge(ctx context.Context, req reviewkit.AcknowledgeRequest) error {
	in, action := req.Conversation, "react to a comment on "+nameOf(req.Conversation)
	note, _, err := parseCommentID(action, req.CommentID)
	if err != nil {
		return err
	}
	award := c.api.AwardEmoji.CreateMergeRequestAwardEmojiOnNote
	if in.Issue {
		award = c.api.AwardEmoji.CreateIssuesAwardEmojiOnNote
	}
	_, err = got(award(in.Repo, int64(in.Number), note, &gl.CreateAwardEmojiOptions{Name: "eyes"}, gl.WithContext(ctx))).to(action)
	if says(err, "already been taken") { // A repeat is a 404 with these words.
		return nil
	}
	return err
}
