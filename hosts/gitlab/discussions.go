package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
)

const (
	// pushWindow is how long GitLab may take between resolving a thread for a push, and
	// writing the system note that says so.
	pushWindow  = 30 * time.Second
	recentPages = 4
	// notesPerQuery keeps a query within GitLab's limit on complexity.
	notesPerQuery = 30
)

var (
	outdatedNote = regexp.MustCompile(`^changed this (line|file) in `)
	lineCode     = regexp.MustCompile(`_(\d+)_(\d+)$`)
)

type discussion struct {
	ID    string
	Notes []gl.Note
}

// isHidden reports whether a note is GitLab's own, or one that not all readers can see.
func isHidden(note gl.Note) bool {
	return note.ID == 0 || note.System || note.Internal || note.Confidential //nolint:staticcheck // Older servers have only the old name.
}

func (d discussion) shown() []gl.Note { return slices.DeleteFunc(slices.Clone(d.Notes), isHidden) }

func (d discussion) isResolved() bool {
	return !slices.ContainsFunc(d.shown(), func(note gl.Note) bool { return !note.Resolved })
}

// discussions returns those that have a note to show.
func (op *operation) discussions() []discussion {
	return slices.DeleteFunc(list[discussion](op, op.item+"/discussions", nil, wholeList), func(d discussion) bool { return len(d.shown()) == 0 })
}

func (op *operation) comment(in reviewkit.Conversation, thread string, note gl.Note) reviewkit.Comment {
	comment := reviewkit.Comment{
		ID: commentID(note.ID, thread), Mine: note.Author.ID == op.me().ID, Author: op.user(note.Author.ID, note.Author.Username),
		Body: note.Body, CreatedAt: valueOf(note.CreatedAt), URL: fmt.Sprintf("%s#note_%d", op.site.Page(in.Repo+"/-"+pathOf(in)), note.ID),
	}
	if isTouched(note) && string(op.editors.Data[fmt.Sprint("n", note.ID)].LastEditedBy) != "null" {
		comment.EditedAt = *note.UpdatedAt
	}
	return comment
}

func (op *operation) comments(thread string, notes []gl.Note) (comments []reviewkit.Comment) {
	for _, note := range notes {
		comments = append(comments, op.comment(op.in, thread, note))
	}
	return comments
}

// Discussion implements [reviewkit.DiscussionReader]. Only a discussion on the diff is a thread.
// The notes of any other are top-level comments, since one reply makes any comment a discussion.
func (c *Client) Discussion(ctx context.Context, req reviewkit.ConversationRequest) (whole reviewkit.Discussion, _ error) {
	op := c.on(ctx, "read the comments of", req.Conversation)
	all, theirs := op.discussions(), []gl.Note{}
	for _, d := range all {
		theirs = append(theirs, slices.DeleteFunc(d.shown(), func(note gl.Note) bool { return note.Author.ID == op.me().ID })...)
	}
	op.askForEditors(theirs)
	for _, d := range all {
		switch notes := d.shown(); {
		case notes[0].Position != nil:
			whole.Threads = append(whole.Threads, op.thread(d))
		case isReview(notes[0]):
			whole.Comments = append(whole.Comments, op.comments("", notes[1:])...)
		default:
			whole.Comments = append(whole.Comments, op.comments("", notes)...)
		}
	}
	slices.SortStableFunc(whole.Comments, func(a, b reviewkit.Comment) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return result(op, whole)
}

func (op *operation) thread(d discussion) reviewkit.Thread {
	first := d.shown()[0]
	at, sideInCode := first.Position, 2
	thread := reviewkit.Thread{
		ID: d.ID, Path: cmp.Or(at.NewPath, at.OldPath), Side: reviewkit.SideRight, Line: int(at.NewLine), Commit: at.HeadSHA,
		Resolved: d.isResolved(), Comments: op.comments(d.ID, d.shown()),
	}
	if at.NewLine == 0 && at.OldLine != 0 {
		thread.Side, thread.Line, sideInCode = reviewkit.SideLeft, int(at.OldLine), 1
	}
	// A range may keep its old numbers when the line moves, so only its length is used.
	var ends [2]int
	for i, end := range []*gl.LinePosition{valueOf(at.LineRange).StartRange, valueOf(at.LineRange).EndRange} {
		if match := lineCode.FindStringSubmatch(valueOf(end).LineCode); match != nil {
			ends[i], _ = strconv.Atoi(match[sideInCode])
		}
	}
	if thread.StartLine = thread.Line; 0 < ends[0] && ends[0] < ends[1] && thread.Line > 0 {
		thread.StartLine = max(thread.Line-(ends[1]-ends[0]), 1)
	}
	// GitLab resolves for a push in the pusher's name, and then notes the changed line.
	// Someone who resolves by hand just before they push looks the same, and counts as the push.
	byPush := first.ResolvedBy.ID == 0
	for _, note := range d.Notes {
		if gap := valueOf(note.CreatedAt).Sub(valueOf(first.ResolvedAt)); note.System && outdatedNote.MatchString(note.Body) {
			thread.Outdated = true
			byPush = byPush || note.Author.ID == first.ResolvedBy.ID && (first.ResolvedAt == nil || gap >= 0 && gap <= pushWindow)
		}
	}
	if thread.Resolved {
		thread.ResolvedBy, thread.ResolvedByPush = op.user(first.ResolvedBy.ID, first.ResolvedBy.Username), byPush
	}
	return thread
}

// Threads implements [reviewkit.ThreadStore]. GitLab gives no hunks.
func (c *Client) Threads(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Thread, error) {
	whole, err := c.Discussion(ctx, req)
	return whole.Threads, err
}

// Comments implements [reviewkit.ThreadStore].
func (c *Client) Comments(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Comment, error) {
	whole, err := c.Discussion(ctx, req)
	return whole.Comments, err
}

// RecentComments implements [reviewkit.RecentCommentReader], through the project's latest 400.
func (c *Client) RecentComments(ctx context.Context, req reviewkit.RecentCommentsRequest) (comments []reviewkit.Comment, _ error) {
	op, seen, notes := c.onProject(ctx, "read the latest comments in", req.Repo), map[int64]bool{}, []gl.Note{}
	filter := &gl.ListProjectVisibleEventsOptions{TargetType: new(gl.NoteEventTargetType)}
	for _, event := range list[struct{ Note gl.Note }](op, op.project+"/events", filter, recentPages) {
		// A new comment pushes one that has been seen on to the next page.
		if note := event.Note; !seen[note.ID] && note.NoteableIID != 0 && note.Position == nil && !isHidden(note) && !isReview(note) && strings.HasPrefix(note.Body, req.Prefix) {
			seen[note.ID], notes = true, append(notes, note)
		}
	}
	op.askForEditors(notes)
	for _, note := range notes {
		comments = append(comments, op.comment(reviewkit.Conversation{Repo: req.Repo, Number: int(note.NoteableIID), Issue: note.NoteableType == "Issue"}, "", note))
	}
	return result(op, comments)
}

func isTouched(note gl.Note) bool { return valueOf(note.UpdatedAt).After(valueOf(note.CreatedAt)) }

// askForEditors fills op.editors. A reaction, a reply or a resolving touches a note as an edit
// does. Only GraphQL tells them apart, so where it does not answer, all count as edits.
func (op *operation) askForEditors(notes []gl.Note) {
	for batch := range slices.Chunk(slices.DeleteFunc(slices.Clone(notes), func(note gl.Note) bool { return !isTouched(note) }), notesPerQuery) {
		var query strings.Builder
		for _, note := range batch {
			fmt.Fprintf(&query, `n%d: note(id: "gid://gitlab/Note/%[1]d") { lastEditedBy { id } } `, note.ID)
		}
		_, _ = op.api.GraphQL.Do(gl.GraphQLQuery{Query: "{ " + query.String() + "}"}, &op.editors, gl.WithContext(op.ctx))
	}
}
