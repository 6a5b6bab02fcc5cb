package gitlab

import (
	"cmp"
	"context"
	"net/http"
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
)

var (
	outdatedNote = regexp.MustCompile(`^changed this (line|file) in `)
	lineCode     = regexp.MustCompile(`_(\d+)_(\d+)$`)
)

// discussions returns a conversation's discussions that all of its readers can see.
// Each has a note that a person or a bot wrote.
func (c *Client) discussions(ctx context.Context, in reviewkit.Conversation) ([]*gl.Discussion, error) {
	found, err := all(ctx, "read the comments of "+nameOf(in), func(page ...gl.RequestOptionFunc) ([]*gl.Discussion, *gl.Response, error) {
		if in.Issue {
			return c.api.Discussions.ListIssueDiscussions(in.Repo, int64(in.Number), &gl.ListIssueDiscussionsOptions{ListOptions: fullPage}, page...)
		}
		return c.api.Discussions.ListMergeRequestDiscussions(in.Repo, int64(in.Number), &gl.ListMergeRequestDiscussionsOptions{ListOptions: fullPage}, page...)
	})
	return slices.DeleteFunc(found, func(d *gl.Discussion) bool {
		d.Notes = slices.DeleteFunc(d.Notes, func(note *gl.Note) bool { return note == nil || isInternal(note) })
		return len(written(d)) == 0
	}), err
}

func isInternal(note *gl.Note) bool {
	return note.Internal || note.Confidential //nolint:staticcheck // Older servers have only the old name.
}

// written returns a discussion's notes, without those that GitLab wrote itself.
func written(d *gl.Discussion) []*gl.Note {
	return slices.DeleteFunc(slices.Clone(d.Notes), func(note *gl.Note) bool { return note == nil || note.System })
}

// isOnDiff reports whether a note is in a [reviewkit.Thread].
func isOnDiff(note *gl.Note) bool { return note.Position != nil }

// commentID is a note's number. In a thread, the discussion's ID follows, as a reply needs it.
func commentID(note int64, thread string) string {
	return strings.TrimSuffix(strconv.FormatInt(note, 10)+"-"+thread, "-")
}

func (c *Client) comment(ctx context.Context, in reviewkit.Conversation, thread string, note *gl.Note) (reviewkit.Comment, error) {
	self, err := c.me(ctx)
	if err != nil {
		return reviewkit.Comment{}, err
	}
	comment := reviewkit.Comment{
		ID: commentID(note.ID, thread), Mine: note.Author.ID == self.ID, Body: note.Body, CreatedAt: timeOf(note.CreatedAt),
		URL: c.page(in.Repo+"/-"+pathOf(in)) + "#note_" + strconv.FormatInt(note.ID, 10),
	}
	// A reaction or a resolving counts as an edit too: REST cannot tell them apart.
	if updated := timeOf(note.UpdatedAt); updated.After(comment.CreatedAt) {
		comment.EditedAt = updated
	}
	comment.Author, err = c.user(ctx, note.Author.ID, note.Author.Username)
	return comment, err
}

// Discussion implements [reviewkit.DiscussionReader]. Only a discussion on the diff is a
// thread. The notes of any other are top-level comments, since one reply turns any
// comment into a discussion.
func (c *Client) Discussion(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.Discussion, error) {
	found, err := c.discussions(ctx, req.Conversation)
	if err != nil {
		return reviewkit.Discussion{}, err
	}
	var whole reviewkit.Discussion
	for _, d := range found {
		notes, threadID := written(d), ""
		if isOnDiff(notes[0]) {
			threadID = d.ID
		} else if !req.Conversation.Issue && reviewFooter.MatchString(notes[0].Body) {
			notes = notes[1:]
		}
		comments := make([]reviewkit.Comment, len(notes))
		for i, note := range notes {
			if comments[i], err = c.comment(ctx, req.Conversation, threadID, note); err != nil {
				return reviewkit.Discussion{}, err
			}
		}
		if threadID == "" {
			whole.Comments = append(whole.Comments, comments...)
			continue
		}
		thread := threadOf(d, comments)
		if by := notes[0].ResolvedBy; thread.Resolved {
			if thread.ResolvedBy, err = c.user(ctx, by.ID, by.Username); err != nil {
				return reviewkit.Discussion{}, err
			}
		}
		whole.Threads = append(whole.Threads, thread)
	}
	slices.SortStableFunc(whole.Comments, func(a, b reviewkit.Comment) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return whole, nil
}

func threadOf(d *gl.Discussion, comments []reviewkit.Comment) reviewkit.Thread {
	first := written(d)[0]
	at := first.Position
	thread := reviewkit.Thread{
		ID: d.ID, Path: cmp.Or(at.NewPath, at.OldPath), Side: reviewkit.SideRight, Line: int(at.NewLine), Commit: at.HeadSHA,
		Resolved: isResolved(d), Comments: comments,
	}
	if at.NewLine == 0 && at.OldLine != 0 {
		thread.Side, thread.Line = reviewkit.SideLeft, int(at.OldLine)
	}
	thread.StartLine = thread.Line
	// A range may keep its old numbers when the line moves, so only its length is used.
	if r := at.LineRange; r != nil && thread.Line > 0 {
		if start, end := lineOf(r.StartRange, thread.Side), lineOf(r.EndRange, thread.Side); start > 0 && start < end {
			thread.StartLine = max(thread.Line-(end-start), 1)
		}
	}
	// GitLab resolves for a push in the pusher's name, and then notes the changed line.
	// Someone who resolves by hand just before they push looks the same, and counts as the push.
	thread.ResolvedByPush = thread.Resolved && first.ResolvedBy.ID == 0
	for _, note := range d.Notes {
		if note.System && outdatedNote.MatchString(note.Body) {
			thread.Outdated = true
			gap := timeOf(note.CreatedAt).Sub(timeOf(first.ResolvedAt))
			together := first.ResolvedAt == nil || gap >= 0 && gap <= pushWindow
			thread.ResolvedByPush = thread.ResolvedByPush || thread.Resolved && together && note.Author.ID == first.ResolvedBy.ID
		}
	}
	return thread
}

func isResolved(d *gl.Discussion) bool {
	notes := written(d)
	return len(notes) > 0 && !slices.ContainsFunc(notes, func(note *gl.Note) bool { return !note.Resolved })
}

// lineOf returns the number of a range's end on one side, or 0.
func lineOf(end *gl.LinePosition, side reviewkit.Side) int {
	match := lineCode.FindStringSubmatch(cmp.Or(end, &gl.LinePosition{}).LineCode)
	if match == nil {
		return 0
	}
	digits := match[2]
	if side == reviewkit.SideLeft {
		digits = match[1]
	}
	line, _ := strconv.Atoi(digits)
	return line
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

// RecentComments implements [reviewkit.RecentCommentReader], through the latest 400 comments
// in the project's activity.
func (c *Client) RecentComments(ctx context.Context, req reviewkit.RecentCommentsRequest) ([]reviewkit.Comment, error) {
	// The official type for an event's note lacks the time of an edit.
	type event struct{ Note *gl.Note }
	filter := &gl.ListProjectVisibleEventsOptions{ListOptions: fullPage, TargetType: new(gl.NoteEventTargetType)}
	events, _, err := pages(ctx, "read the latest comments in "+req.Repo, recentPages, func(page ...gl.RequestOptionFunc) (events []*event, _ *gl.Response, _ error) {
		request, err := c.api.NewRequest(http.MethodGet, "projects/"+gl.PathEscape(req.Repo)+"/events", filter, page)
		if err != nil {
			return nil, nil, err
		}
		resp, err := c.api.Do(request, &events)
		return events, resp, err
	})
	var comments []reviewkit.Comment
	seen := map[int64]bool{}
	for _, e := range events {
		note := e.Note
		// A new comment pushes one that has been seen on to the next page.
		if note == nil || seen[note.ID] || note.NoteableIID == 0 || note.System || isInternal(note) || isOnDiff(note) ||
			!strings.HasPrefix(note.Body, req.Prefix) || reviewFooter.MatchString(note.Body) {
			continue
		}
		in := reviewkit.Conversation{Repo: req.Repo, Number: int(note.NoteableIID), Issue: note.NoteableType == "Issue"}
		comment, err := c.comment(ctx, in, "", note)
		if err != nil {
			return nil, err
		}
		seen[note.ID], comments = true, append(comments, comment)
	}
	return comments, err
}
