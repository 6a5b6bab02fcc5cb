package kittest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

const (
	editedPath  = "src/edited.txt"
	renamedFrom = "old name.txt"
	deletedPath = "deleted.txt"
	// oddPath and oddContent show a path that is not escaped, and bytes that are taken for text.
	oddPath    = "docs/a b+#größe.bin"
	oddContent = "\xff\x00\r\nend"
)

// TestForge checks that an adapter keeps the contract of [reviewkit.Forge], where code
// and other people are involved. It includes [TestThreadStore], and follows the
// adapter's [reviewkit.Traits]. It adds one commit to the default branch, and opens
// about 25 pull requests.
func TestForge(t *testing.T, f Fixture) {
	tip := f.Commit(t, f.Branch, tree{
		editedPath: numbered("kept", 20), renamedFrom: numbered("moved", 20), deletedPath: numbered("gone", 3), oddPath: oddContent,
	})
	for _, test := range []struct {
		name string
		run  func(*forgeTest)
	}{
		{"an issue is no pull request", func(t *forgeTest) { t.issuesStandApart(tip) }},
		{"a pull request has its fields", func(t *forgeTest) { t.pullRequestHasFields(tip) }},
		{"files are read at a revision", func(t *forgeTest) { t.readsFiles(tip) }},
		{"only a writer may write", (*forgeTest).onlyWriterMayWrite},
		{"what others write is not mine", (*forgeTest).othersAreNotMine},
		{"a person resolves a thread", (*forgeTest).personResolves},
		{"threads on one line stay apart", (*forgeTest).threadsOnOneLineStayApart},
		{"a thread starts on any line of the diff", (*forgeTest).threadsStartAnywhere},
		{"threads outlast a push", (*forgeTest).threadsOutlastPush},
		{"recent comments come from issues too", (*forgeTest).recentCommentsSpanConversations},
		{"history is newest first", func(t *forgeTest) { t.readsHistory(tip) }},
		{"linked issues are those that it closes", (*forgeTest).readsLinkedIssues},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(newForgeTest(t, f)) })
	}
	fresh := func(t *testing.T) storeTest {
		test := newForgeTest(t, f)
		test.openAdding()
		return test.storeTest
	}
	var shared reviewkit.PullRequest
	testThreadStore(t, min(cmp.Or(f.PageSize, maxPageSize), maxPageSize), fresh, func(t *testing.T) storeTest {
		if shared.Conversation.Number == 0 {
			shared = fresh(t).pr
		}
		return storeTest{t, f.Forge, shared}
	})
}

func (t *forgeTest) issuesStandApart(tip string) {
	t.openAdding()
	t.startThread()
	t.post("", "on the pull request")
	issue := t.openIssue("A question")
	// Where numbers are separate, this reaches the issue that has the pull request's.
	for issue.pr.Conversation.Number < t.pr.Conversation.Number {
		issue = t.openIssue("A question")
	}

	got, err := t.Forge.Issue(t.Context(), issue.request())
	require.NoError(t, err)
	got.URL = ""
	assert.Equal(t, reviewkit.Issue{
		Conversation: issue.pr.Conversation, Title: "A question", Description: "What is wrong.",
		Author: reviewkit.User{Login: t.Writer}, Branch: t.Branch, Commit: tip,
	}, got)

	posted := issue.post("", "a draft")
	issue.edit(posted.ID, "on the issue")
	assert.Equal(t, []string{"on the issue"}, bodiesOf(issue.comments()))
	assert.Equal(t, []string{"on the pull request"}, bodiesOf(t.comments()))
	assert.Empty(t, issue.threads())
	assert.Empty(t, issue.reviews())
	issue.assertDiscussionAgrees()
	if acknowledger, ok := reviewkit.As[reviewkit.Acknowledger](t.store); ok {
		require.NoError(t, acknowledger.Acknowledge(t.Context(), reviewkit.AcknowledgeRequest{Conversation: got.Conversation, CommentID: posted.ID}))
	}

	require.ErrorIs(t, errorOf(t.Forge.PullRequest(t.Context(), issue.request())), reviewkit.ErrNotFound, "an issue is no pull request")
	if !t.traits().SeparateNumbers {
		require.ErrorIs(t, errorOf(t.Forge.Issue(t.Context(), t.request())), reviewkit.ErrNotFound, "a pull request is no issue")
	}
	issue.pr.Conversation.Number += 1_000_000
	assert.ErrorIs(t, errorOf(t.Forge.Issue(t.Context(), issue.request())), reviewkit.ErrNotFound)
}

func (t *forgeTest) pullRequestHasFields(tip string) {
	branch := t.newBranch()
	t.openAdding()
	got := t.pr
	assert.Empty(t, got.Labels)
	got.URL, got.Labels = "", nil
	assert.Equal(t, reviewkit.PullRequest{
		Conversation: reviewkit.Conversation{Repo: t.Repo, Number: got.Conversation.Number},
		Title:        "A change", Description: "Why.", Author: reviewkit.User{Login: t.Writer},
		Change: reviewkit.Change{Base: tip, Head: got.Change.Head}, BaseBranch: t.Branch, HeadBranch: branch, HeadRepo: t.Repo,
	}, got)
}

func (t *forgeTest) readsFiles(tip string) {
	read := func(revision string, maxBytes int, paths ...string) ([]reviewkit.File, error) {
		return t.Forge.ReadFiles(t.Context(), reviewkit.ReadFilesRequest{
			Repo: t.Repo, ReadRequest: reviewkit.ReadRequest{Revision: revision, Paths: paths, MaxBytes: maxBytes},
		})
	}
	file := func(path, content string, size int) reviewkit.File {
		return reviewkit.File{Path: path, Mode: reviewkit.ModeRegular, Content: []byte(content), Size: int64(size)}
	}
	later := t.Commit(t.T, t.newBranch(), tree{editedPath: "changed\n"}, deletedPath)

	files, err := read(tip, 0, editedPath, "missing.json", "src", "../"+deletedPath, "no/such/folder", oddPath)
	require.NoError(t, err)
	kept := numbered("kept", 20)
	assert.Equal(t, []reviewkit.File{file(editedPath, kept, len(kept)), file(oddPath, oddContent, len(oddContent))}, files)

	files, err = read(later, 3, deletedPath, editedPath)
	require.NoError(t, err)
	assert.Equal(t, []reviewkit.File{file(editedPath, "cha", len("changed\n"))}, files)

	_, err = read(strings.Repeat("1", len(tip)), 0, editedPath)
	assert.ErrorIs(t, err, reviewkit.ErrNotFound, "an unknown revision must not look like one without settings")
}

func (t *forgeTest) onlyWriterMayWrite() {
	for login, want := range map[string]bool{t.Writer: true, t.Reader: false, t.Outsider: false} {
		got, err := t.Forge.Permission(t.Context(), reviewkit.PermissionRequest{Repo: t.Repo, Login: login})
		require.NoError(t, err, login)
		assert.Equal(t, want, got.CanWrite(), "%s has the permission %q", login, got)
	}
}

func (t *forgeTest) othersAreNotMine() {
	t.openAdding()
	ours := t.startThread().Comments[0]
	writer := t.writer()
	writer.post("", awkwardBody)
	writer.post(ours.ID, "their reply")
	writer.submit(reviewkit.VerdictComment, onLines(5, 5, "their root"))
	t.post(t.threadOf("their root").Comments[0].ID, "our reply")

	first, second := t.threadOf("root").Comments, t.threadOf("their root").Comments
	require.Equal(t, []string{"root", "their reply"}, bodiesOf(first))
	require.Equal(t, []string{"their root", "our reply"}, bodiesOf(second))
	t.assertMine(first[0], "root")
	t.assertMine(second[1], "our reply")

	// A host without reviews may show the body of a person's as a comment.
	top := slices.DeleteFunc(t.topLevel(), func(c reviewkit.Comment) bool { return c.Body == "" || c.Author == ours.Author })
	require.Len(t, top, 2, "the writer's comment, and the body of the writer's review")
	for _, comment := range append(top, first[1], second[0]) {
		assert.False(t, comment.Mine, "Mine is set for %q", comment.Body)
		assert.Equal(t, reviewkit.User{Login: t.Writer}, comment.Author)
	}
	t.assertDiscussionAgrees()
}

func (t *forgeTest) personResolves() {
	t.openAdding()
	err := t.AsWriter.Resolve(t.Context(), reviewkit.ResolveRequest{Conversation: t.pr.Conversation, ThreadID: t.startThread().ID})
	if err != nil && t.traits().CannotResolve {
		t.Skipf("the fixture cannot resolve as a person does: %v", err)
	}
	require.NoError(t, err)
	thread := t.onlyThread()
	assert.True(t, thread.Resolved, "Resolved")
	assert.False(t, thread.ResolvedByPush, "ResolvedByPush")
	assert.Equal(t, t.Writer, thread.ResolvedBy.Login)
}

func (t *forgeTest) recentCommentsSpanConversations() {
	reader := optional[reviewkit.RecentCommentReader](t.storeTest)
	t.openAdding()
	t.openIssue("A lesson").post("", "<!-- span --> ours")
	t.writer().post("", "<!-- span --> theirs")

	found, err := reader.RecentComments(t.Context(), reviewkit.RecentCommentsRequest{Repo: t.Repo, Prefix: "<!-- span"})
	require.NoError(t, err)
	require.Equal(t, []string{"<!-- span --> theirs", "<!-- span --> ours"}, bodiesOf(found))
	assert.Equal(t, []bool{false, true}, []bool{found[0].Mine, found[1].Mine}, "Mine")
}

func (t *forgeTest) readsHistory(tip string) {
	reader := optional[reviewkit.HistoryReader](t.storeTest)
	t.openAdding()
	older := t.pr.Conversation
	t.openAdding()
	t.post(t.startThread().Comments[0].ID, "reply")
	t.post("", "top")

	history, err := reader.History(t.Context(), reviewkit.HistoryRequest{Repo: t.Repo, Limit: 2})
	require.NoError(t, err)
	require.Len(t, history.PullRequests, 2)
	newest := history.PullRequests[0]
	assert.Equal(t, []reviewkit.Conversation{t.pr.Conversation, older}, []reviewkit.Conversation{newest.Conversation, history.PullRequests[1].Conversation})
	assert.Equal(t, tip, history.Commit)
	assert.False(t, newest.Closed, "Closed")
	assert.Equal(t, []string{"top"}, bodiesOf(newest.Discussion.Comments))
	require.Len(t, newest.Discussion.Threads, 1)
	require.Equal(t, []string{"root", "reply"}, bodiesOf(newest.Discussion.Threads[0].Comments))
	t.assertMine(newest.Discussion.Threads[0].Comments[0], "root")

	history, err = reader.History(t.Context(), reviewkit.HistoryRequest{Repo: t.Repo, Limit: 1})
	require.NoError(t, err)
	assert.True(t, history.Truncated, "Truncated")
	history, err = reader.History(t.Context(), reviewkit.HistoryRequest{Repo: t.Repo, Since: newest.CreatedAt.Add(time.Hour)})
	require.NoError(t, err)
	assert.Empty(t, history.PullRequests)
	assert.False(t, history.Truncated, "Truncated")
}

func (t *forgeTest) readsLinkedIssues() {
	reader := optional[reviewkit.LinkedIssueReader](t.storeTest)
	closed, mentioned := t.openIssue("Closed").pr.Conversation, t.openIssue("Mentioned").pr.Conversation
	t.open("See #"+strconv.Itoa(mentioned.Number)+".\n\nCloses #999999\n\nCloses #"+strconv.Itoa(closed.Number), tree{"fix.txt": "fix\n"})

	issues, err := reader.LinkedIssues(t.Context(), reviewkit.LinkedIssuesRequest{PullRequest: t.pr})
	require.NoError(t, err)
	require.Len(t, issues, 1)
	assert.Equal(t, closed, issues[0].Conversation)
	assert.Equal(t, []string{"Closed", "What is wrong."}, []string{issues[0].Title, issues[0].Description})
}
