package mention

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/cilog"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/readable"
	"github.com/reviewkit/reviewkit/internal/text"
)

const (
	maxDiffBytes        = 64 << 10
	maxCILogBytes       = 12 << 10
	maxDescriptionBytes = 8 << 10
	maxCommentBytes     = 3 << 10
	maxQuestionBytes    = 16 << 10
	maxThreadBytes      = 48 << 10
	maxHunkLines        = 40
	maxListedThreads    = 40
	maxPreviewBytes     = 400
)

// describe writes the model's message, with about room bytes for the diff and for
// each long list.
func (m *promptContext) describe(room int) string {
	question := cmp.Or(strings.TrimSpace(markdown.Clean(m.Mention.Question)), "(Only a mention. Work out from the conversation what is wanted, or ask.)")
	return text.Paragraphs(
		m.instructions.For(m.paths, room).Text,
		m.subject(),
		fenced("Its commits, newest first:", "commits", text.Truncate(m.commitList(), room)),
		m.diff(room),
		m.ci(min(room, maxCILogBytes)),
		fenced("The latest comments:", "comments", m.latest(m.comments, room*3/2)),
		fenced("The other open review threads:", "threads", text.Truncate(m.threadList(), room)),
		m.ownThread(room),
		login(m.Mention.Comment.Author)+" asks:\n"+text.Fence("question", text.Truncate(question, maxQuestionBytes)),
	)
}

func fenced(heading, label, content string) string {
	if content == "" {
		return ""
	}
	return heading + "\n" + text.Fence(label, content)
}

func login(user reviewkit.User) string { return cmp.Or(user.Login, "A deleted user") }

func (m *promptContext) subject() string {
	if issue := m.Issue; issue != nil {
		return fenced("Issue "+m.host.FullReference(issue.Conversation)+". The tools read the default branch.", "description", fmt.Sprintf(
			"Title: %s\nAuthor: %s\n\n%s", markdown.Clean(issue.Title), login(issue.Author), text.Truncate(markdown.Clean(issue.Description), maxDescriptionBytes)))
	}
	pr := m.PullRequest
	return fenced("Pull request "+m.host.FullReference(pr.Conversation)+". The tools read its head.", "description", fmt.Sprintf(
		"Title: %s\nAuthor: %s\nBranches: %s into %s\n\n%s", markdown.Clean(pr.Title), login(pr.Author),
		text.Visible(pr.HeadBranch), text.Visible(pr.BaseBranch), text.Truncate(markdown.Clean(pr.Description), maxDescriptionBytes)))
}

func (m *promptContext) ci(room int) string {
	if len(m.failedCI) == 0 {
		return fenced("The state of CI is not known:", "ci-log", m.noCI)
	}
	return "CI fails on its head:\n" + cilog.Describe(m.failedCI, room)
}

func (m *promptContext) commitList() string {
	var lines []string
	for _, commit := range m.commits {
		subject, _, _ := strings.Cut(commit.Message, "\n")
		lines = append(lines, ledger.ShortSHA(commit.SHA)+" "+text.Truncate(markdown.Clean(subject), maxPreviewBytes))
	}
	return strings.Join(lines, "\n")
}

func (m *promptContext) transcript(comments []reviewkit.Comment) string {
	var parts []string
	for _, comment := range comments {
		author := login(comment.Author)
		if m.markers.Owns(comment) {
			author = "You"
		}
		parts = append(parts, author+" wrote:\n"+text.Truncate(strings.TrimSpace(markdown.Clean(comment.Body)), maxCommentBytes))
	}
	return text.Paragraphs(parts...)
}

// latest is the transcript of the last comments that fit in room, and of one at least.
func (m *promptContext) latest(comments []reviewkit.Comment, room int) string {
	for ; ; comments = comments[1:] {
		if transcript := m.transcript(comments); len(transcript) <= room || len(comments) == 1 {
			return transcript
		}
	}
}

func (m *promptContext) isOwn(thread reviewkit.Thread) bool {
	return len(thread.Comments) > 0 && thread.Comments[0].ID == m.Mention.ReplyTo
}

// threadList numbers threads as create_review_comment_reply counts them.
func (m *promptContext) threadList() string {
	var lines []string
	for i, thread := range m.threads {
		comments := m.before(thread.Comments)
		if ledger.IsResolved(thread) || m.isOwn(thread) || len(comments) == 0 || m.ignore.Match(thread.Path) || len(lines) == maxListedThreads {
			continue
		}
		line := fmt.Sprintf("Thread %d, on %s:%d\n%s", i+1, diffmap.FormatPath(thread.Path), thread.Line, text.Truncate(m.transcript(comments[:1]), maxPreviewBytes))
		if last := len(comments) - 1; last > 0 {
			line += "\nLast, " + text.Truncate(m.transcript(comments[last:]), maxPreviewBytes)
		}
		lines = append(lines, line)
	}
	return text.Paragraphs(lines...)
}

func (m *promptContext) ownThread(room int) string {
	at := slices.IndexFunc(m.threads, m.isOwn)
	if at < 0 {
		return ""
	}
	thread := m.threads[at]
	hunk := diffmap.SplitLines(thread.Hunk)
	if m.ignore.Match(thread.Path) || readable.MayHoldSecrets(thread.Path) {
		hunk = nil
	}
	return text.Paragraphs(
		fmt.Sprintf("The question is in a review thread on %s, lines %d-%d.", diffmap.FormatPath(thread.Path), thread.StartLine, thread.Line),
		fenced("The code there when the thread began:", "hunk", text.Truncate(text.Visible(strings.Join(hunk[max(len(hunk)-maxHunkLines, 0):], "\n")), maxDescriptionBytes)),
		fenced("The thread so far:", "thread", text.Truncate(m.transcript(m.before(thread.Comments)), min(maxThreadBytes, room))),
	)
}

// diff shows the files that fit in room: first those that the question is on or names.
func (m *promptContext) diff(room int) string {
	if m.noDiff != "" {
		return "The diff is not available: " + m.noDiff
	}
	if len(m.files) == 0 {
		return ""
	}
	asked := m.Mention.Question
	if at := slices.IndexFunc(m.threads, m.isOwn); at >= 0 {
		asked += " " + m.threads[at].Path
	}
	return diffmap.Excerpt(m.files, room, func(file reviewkit.FileDiff) bool { return strings.Contains(asked, path.Base(file.Path)) })
}
