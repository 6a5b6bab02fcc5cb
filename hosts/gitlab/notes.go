package gitlab

import (
	"context"
	"fmt"
	"net/http"
	"regexp"
	"strings"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

var (
	commentIDPattern = regexp.MustCompile(`^(\d+)(?:-([0-9a-f]+))?$`)
	threadIDPattern  = regexp.MustCompile(`^[0-9a-f]+$`)
)

// notReview keeps a comment from being read back as a review.
func notReview(body string) string {
	return reviewFooter.ReplaceAllString(dropped.Replace(body), "$0<!-- -->")
}

// commentID is a note's number. In a thread, the discussion's ID follows, as a reply needs it.
func commentID(note int64, thread string) string {
	return strings.TrimSuffix(fmt.Sprintf("%d-%s", note, thread), "-")
}

// noteWithID returns the route of a comment's note, and the ID of its thread, if it has one.
func (op *operation) noteWithID(id string) (route, thread string) {
	op.require(commentIDPattern.MatchString(id), reviewkit.ErrNotFound, "it has no comment "+hostkit.Quote(id))
	note, thread, _ := strings.Cut(id, "-")
	return op.item + "/notes/" + note, thread
}

// write sends a note's body. With [operation.startDiscussion], it is the only way to.
func (op *operation) write(method, route, body string) gl.Note {
	op.me() // It is needed afterwards, when a failure would hide the write.
	note := send[gl.Note](op, method, route, &gl.CreateMergeRequestNoteOptions{Body: inert(body, "")})
	op.require(note.ID != 0, reviewkit.ErrUnknownOutcome, "GitLab's reply has no note")
	return note
}

func (op *operation) startDiscussion(body string, at *gl.PositionOptions) gl.Note {
	op.me()
	d := send[discussion](op, http.MethodPost, op.item+"/discussions", &gl.CreateMergeRequestDiscussionOptions{Body: inert(body, ""), Position: at})
	op.require(len(d.Notes) > 0, reviewkit.ErrUnknownOutcome, "GitLab's reply has no note")
	return append(d.Notes, gl.Note{})[0]
}

// Post implements [reviewkit.ThreadStore].
func (c *Client) Post(ctx context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	op := c.on(ctx, "comment on", req.Conversation)
	route, thread := op.item+"/notes", ""
	if req.ReplyTo != "" {
		_, thread = op.noteWithID(req.ReplyTo)
		op.require(thread != "", reviewkit.ErrNotFound, "the comment to reply to is in no thread")
		route = op.item + "/discussions/" + thread + "/notes"
	}
	return result(op, op.comment(op.in, thread, op.write(http.MethodPost, route, notReview(req.Body))))
}

// Edit implements [reviewkit.ThreadStore].
func (c *Client) Edit(ctx context.Context, req reviewkit.EditRequest) error {
	op := c.on(ctx, "edit a comment on", req.Conversation)
	route, _ := op.noteWithID(req.CommentID)
	op.write(http.MethodPut, route, notReview(req.Body))
	return op.err
}

// Resolve implements [reviewkit.ThreadStore].
func (c *Client) Resolve(ctx context.Context, req reviewkit.ResolveRequest) error {
	op := c.on(ctx, "resolve or reopen a thread of", req.Conversation)
	op.require(!op.in.Issue && threadIDPattern.MatchString(req.ThreadID), reviewkit.ErrNotFound, "it has no thread "+hostkit.Quote(req.ThreadID))
	d := send[discussion](op, http.MethodPut, op.item+"/discussions/"+req.ThreadID, &gl.ResolveMergeRequestDiscussionOptions{Resolved: new(!req.Reopen)})
	op.require(len(d.shown()) > 0 && d.isResolved() != req.Reopen, reviewkit.ErrConflict, "GitLab left it as it was")
	return op.err
}

// Acknowledge implements [reviewkit.Acknowledger].
func (c *Client) Acknowledge(ctx context.Context, req reviewkit.AcknowledgeRequest) error {
	op := c.on(ctx, "react to a comment on", req.Conversation)
	route, _ := op.noteWithID(req.CommentID)
	// A repeat is a 404 with these words.
	if _, err := op.try(http.MethodPost, route+"/award_emoji", &gl.CreateAwardEmojiOptions{Name: "eyes"}, nil); !says(err, "already been taken") {
		op.keep(err)
	}
	return op.err
}
