package kittest

import (
	"fmt"
	"hash/crc32"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

// Fixture is a repository on a code host, real or fake, and the means to act there as
// people do. One fixture can serve [TestForge], [TestFixHost] and [TestWebhookReader],
// once each and one after another. Its functions end the test if they fail.
type Fixture struct {
	// Forge is the adapter under test, with the bot's credential. That may push, review,
	// and ask what others may do.
	Forge reviewkit.Forge
	// Repo is a new repository without CI. Its default branch, Branch, has a commit.
	Repo, Branch string
	// These are logins. Writer may push, Reader was given only the right to read, and
	// Outsider has an account and no role.
	Writer, Reader, Outsider string
	// AsWriter is the conversation as Writer takes part in it. The adapter with that
	// account's credential will do. Where a person's browser posts or resolves in
	// another way, wrap it and replace Post or Resolve.
	AsWriter reviewkit.ThreadStore

	// Commit writes and removes files in one commit, pushes it as Writer, and returns its
	// SHA. A file to write may exist. A new branch starts from the default one.
	Commit func(t *testing.T, branch string, write map[string]string, remove ...string) string
	// OpenPullRequest proposes a branch for the default one as Writer, and returns the number.
	OpenPullRequest func(t *testing.T, branch, title, description string) int
	// OpenIssue opens an issue as Writer, and returns the number.
	OpenIssue func(t *testing.T, title, description string) int

	// PageSize is the most items that the host gives at once. The suite makes longer
	// lists. Zero means 100.
	PageSize int
	// HTTPClient reaches the host's git server. Nil means [http.DefaultClient].
	HTTPClient *http.Client
}

// A forgeTest is one subtest on a fixture. Its pull request is the one that it opened last.
type forgeTest struct {
	storeTest
	Fixture
}

func newForgeTest(t *testing.T, f Fixture) *forgeTest {
	return &forgeTest{storeTest{T: t, store: f.Forge}, f}
}

// writer returns the same test, acting as the writer.
func (t *forgeTest) writer() storeTest { return storeTest{t.T, t.AsWriter, t.pr} }

// newBranch names a branch that neither another subtest nor this one has proposed.
func (t *forgeTest) newBranch() string {
	return fmt.Sprintf("suite/%08x", crc32.ChecksumIEEE([]byte(t.Name()+t.pr.HeadBranch)))
}

func (t *forgeTest) open(description string, write tree, remove ...string) {
	t.Helper()
	branch := t.newBranch()
	head := t.Commit(t.T, branch, write, remove...)
	t.pr.Conversation = reviewkit.Conversation{Repo: t.Repo, Number: t.OpenPullRequest(t.T, branch, "A change", description)}
	t.awaitHead(head)
}

// openAdding opens the kind of pull request that the steps of [TestThreadStore] expect.
func (t *forgeTest) openAdding() {
	t.Helper()
	t.open("Why.", tree{reviewedPath: numbered("line", reviewedLines)})
}

func (t *forgeTest) push(write tree) {
	t.Helper()
	t.awaitHead(t.Commit(t.T, t.pr.HeadBranch, write))
}

func (t *forgeTest) awaitHead(head string) {
	t.Helper()
	var err error
	await(func() bool {
		var pr reviewkit.PullRequest
		if pr, err = t.Forge.PullRequest(t.Context(), t.request()); err == nil {
			t.pr = pr
		}
		return t.pr.Change.Head == head && err == nil
	})
	require.NoError(t, err)
	require.Equal(t, head, t.pr.Change.Head, "the pull request must follow its branch")
}

// openIssue returns the steps for a new issue.
func (t *forgeTest) openIssue(title string) storeTest {
	t.Helper()
	name := reviewkit.Conversation{Repo: t.Repo, Number: t.OpenIssue(t.T, title, "What is wrong."), Issue: t.traits().SeparateNumbers}
	return storeTest{t.T, t.Forge, reviewkit.PullRequest{Conversation: name}}
}

// await polls, since a host handles pushes and sends webhooks in the background.
func await(done func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
