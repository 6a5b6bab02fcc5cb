package gitea_test

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	sdk "gitea.dev/sdk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitea"
	"github.com/reviewkit/reviewkit/internal/dev/giteatest"
	"github.com/reviewkit/reviewkit/kittest"
)

func TestEachReplyLandsInItsThreadForEveryReader(t *testing.T) {
	t.Parallel()
	p := newPull(t)
	in, browser := p.pr.Conversation, p.repo.Browser(t, p.repo.Writer)
	p.submit(reviewkit.VerdictComment, on(3, "first"), on(3, "second"))
	old := p.threads()
	browser.Reply(t, in, old[0].Comments[0], "on first")
	browser.Reply(t, in, old[1].Comments[0], "on second")

	// Gitea's times are in whole seconds.
	time.Sleep(time.Second)
	p.push(lines("new"))
	giteatest.Await(t, "the push to outdate a comment", func() bool {
		reviews, _, err := p.repo.Bot.API.PullRequests.ListPullReviews(t.Context(), p.repo.Owner, p.repo.Name, p.number(), sdk.ListPullReviewsOptions{})
		require.NoError(t, err)
		comments, _, err := p.repo.Bot.API.PullRequests.ListPullReviewComments(t.Context(), p.repo.Owner, p.repo.Name, p.number(), reviews[0].ID)
		require.NoError(t, err)
		return comments[0].Updated.After(comments[0].Created)
	})
	giteatest.Await(t, "outdated not to count as edited", func() bool { return p.threads()[0].Comments[0].EditedAt.IsZero() })
	giteatest.Await(t, "a push not to hide a person's edit", func() bool { return !p.threads()[0].Comments[1].EditedAt.IsZero() })
	p.submitByAPI(p.repo.Reader, sdk.ReviewStateComment, "", 3, "on the new code")

	p.submit(reviewkit.VerdictComment, on(3, "third"))
	answer := p.post(old[0].ID, "a draft")
	require.NoError(t, p.bot.Edit(t.Context(), reviewkit.EditRequest{Conversation: in, CommentID: answer.ID, Body: "answer"}))
	browser.Reply(t, in, answer, "below the answer")
	p.submitByAPI(p.repo.Reader, sdk.ReviewStateComment, "With a body.", 3, "by API")
	p.submitByAPI(p.repo.Reader, sdk.ReviewStateComment, "", 9, "elsewhere")
	browser.StartReview(t, p.pr, file, 3, "not yet submitted")
	browser.Resolve(t, in, old[1].Comments[0], false)

	for _, user := range []*giteatest.User{p.repo.Bot, p.repo.Writer, p.repo.Outsider} {
		threads := p.threadsAs(clientOf(t, p.repo, user))
		require.Equal(t, []string{"first / on first / answer / below the answer", "second / on second", "on the new code", "third / by API", "elsewhere"}, bodies(threads), user.Login)
		assert.Equal(t, user == p.repo.Bot, threads[0].Comments[0].Mine)
		assert.Equal(t, []bool{false, true, false}, []bool{threads[0].Resolved, threads[1].Resolved, threads[3].Resolved})
		assert.Equal(t, []string{old[0].Commit, p.pr.Change.Head}, []string{threads[0].Commit, threads[3].Commit})
	}
}

func TestAnotherAccountsNoteMovesNobodyElsesComment(t *testing.T) {
	t.Parallel()
	p := newPull(t)
	in, writer, outsider := p.pr.Conversation, p.repo.Browser(t, p.repo.Writer), p.repo.Browser(t, p.repo.Outsider)
	p.submit(reviewkit.VerdictComment, on(3, "grave"), on(3, "small"), on(7, "other"))
	old := p.threads()
	number, _, _ := strings.Cut(old[0].ID, "-")
	toGrave := "\n\n<!-- gitea: reply to " + number + " -->"

	outsider.Reply(t, in, old[1].Comments[0], "pasted\n\n<!-- gitea: thread -->")
	outsider.Reply(t, in, old[1].Comments[0], "steered"+toGrave)
	writer.Reply(t, in, old[1].Comments[0], "won't fix")
	p.submitByAPI(p.repo.Outsider, sdk.ReviewStateComment, "", 7, "from afar"+toGrave)
	p.submitByAPI(p.repo.Outsider, sdk.ReviewStateComment, "", 3, "bait"+toGrave)
	writer.Reply(t, in, p.threads()[0].Comments[1], "below the bait")

	// A person who adds to the bot's comment does not merge its thread with the one before.
	id, err := strconv.ParseInt(strings.Split(old[1].ID, "-")[0], 10, 64)
	require.NoError(t, err)
	_, _, err = p.repo.Writer.API.Issues.EditIssueComment(t.Context(), p.repo.Owner, p.repo.Name, id,
		sdk.EditIssueCommentOption{Body: "small\r\n\r\n<!-- gitea: thread -->\r\nP.S."})
	require.NoError(t, err)

	assert.Equal(t, []string{"grave / bait", "small\r\nP.S. / pasted / steered / won't fix / below the bait", "other / from afar"}, bodies(p.threads()))
}

func TestAnEditInAThreadIsSeenAndReadsAreFew(t *testing.T) {
	t.Parallel()
	p := newPull(t)
	p.submit(reviewkit.VerdictComment, on(1, "one"), on(2, "two"), on(3, "three"))
	p.submit(reviewkit.VerdictApprove)
	root := p.threads()[0].ID
	p.post(root, "reply")

	var requests atomic.Int32
	counted := clientOf(t, p.repo, p.repo.Bot, through(func(req *http.Request) (*http.Response, error) {
		requests.Add(1)
		return http.DefaultTransport.RoundTrip(req)
	}))
	p.threadsAs(counted)
	requests.Store(0)
	require.NoError(t, errorOf(counted.Discussion(t.Context(), p.request())))
	assert.EqualValues(t, 4, requests.Load(), "the comments, the reviews, and each review that has comments")

	time.Sleep(time.Second)
	require.NoError(t, clientOf(t, p.repo, p.repo.Writer).Edit(t.Context(), reviewkit.EditRequest{Conversation: p.pr.Conversation, CommentID: root, Body: "changed"}))
	first := p.threadsAs(counted)[0].Comments[0]
	assert.Equal(t, []string{"changed", p.repo.Bot.Login}, []string{first.Body, first.Author.Login})
	assert.NotZero(t, first.EditedAt)
}

func TestReviewsThatGiteaWouldMishandle(t *testing.T) {
	t.Parallel()
	p := newPull(t)
	p.bot = clientOf(t, p.repo, p.repo.Bot, func(opts *gitea.Options) { opts.Clock = kittest.NewClock(time.Now()) })
	submit := func(req reviewkit.SubmitReviewRequest) error { return errorOf(p.bot.SubmitReview(t.Context(), req)) }

	for name, change := range map[string]func(*reviewkit.InlineComment){
		"past the end":      func(c *reviewkit.InlineComment) { c.StartLine, c.Line = 21, 21 },
		"an unchanged file": func(c *reviewkit.InlineComment) { c.Path = "README.md" },
		"a missing file":    func(c *reviewkit.InlineComment) { c.Path = "missing.txt" },
		"outside":           func(c *reviewkit.InlineComment) { c.Path = "../x" },
		"a missing side":    func(c *reviewkit.InlineComment) { c.Side = reviewkit.SideLeft },
	} {
		req := p.review(reviewkit.VerdictComment, on(1, "good"), on(1, "bad"))
		change(&req.Comments[1])
		require.ErrorIs(t, submit(req), reviewkit.ErrInvalid, name)
	}
	unknown := p.review(reviewkit.VerdictComment, on(1, "good"))
	unknown.Commit = strings.Repeat("1", 40)
	require.ErrorIs(t, submit(unknown), reviewkit.ErrInvalid)
	require.ErrorIs(t, errorOf(clientOf(t, p.repo, p.repo.Writer).SubmitReview(t.Context(), p.review(reviewkit.VerdictApprove))), reviewkit.ErrForbidden)
	assert.Empty(t, p.threads())

	// The draft of a review that was cut off is deleted.
	_, resp, _ := p.repo.Bot.API.PullRequests.CreatePullReview(t.Context(), p.repo.Owner, p.repo.Name, p.number(), sdk.CreatePullReviewOptions{
		State:    sdk.ReviewStateComment,
		Comments: []sdk.CreatePullReviewComment{{Path: file, NewLineNum: 2, Body: "left behind\n\n<!-- gitea: thread -->"}, {Path: "../x", NewLineNum: 1, Body: "x"}},
	})
	require.Equal(t, http.StatusInternalServerError, resp.StatusCode)
	p.submit(reviewkit.VerdictComment, on(1, "root"))
	require.Equal(t, []string{"root"}, bodies(p.threads()))

	// A person's draft, under the same token, is neither published nor deleted.
	browser := p.repo.Browser(t, p.repo.Bot)
	browser.StartReview(t, p.pr, file, 5, "by hand")
	require.ErrorIs(t, submit(p.review(reviewkit.VerdictComment)), reviewkit.ErrConflict)
	require.ErrorIs(t, errorOf(p.bot.Post(t.Context(), reviewkit.PostRequest{Conversation: p.pr.Conversation, ReplyTo: p.threads()[0].ID, Body: "x"})), reviewkit.ErrConflict)
	browser.SubmitReview(t, p.pr, "")
	require.Equal(t, []string{"root", "by hand"}, bodies(p.threads()))

	var replying sync.WaitGroup
	for _, thread := range p.threads() {
		replying.Go(func() {
			assert.NoError(t, errorOf(p.bot.Post(t.Context(), reviewkit.PostRequest{Conversation: p.pr.Conversation, ReplyTo: thread.ID, Body: "at once"})))
		})
	}
	replying.Wait()
	assert.Equal(t, []string{"root / at once", "by hand / at once"}, bodies(p.threads()))

	// Whether Gitea damages a raw character depends on where it lies.
	for _, offset := range []string{"", "a", "ab", "abc"} {
		long := offset + strings.Repeat("👀 日本語", 3000)
		assert.Zero(t, strings.Compare(long, p.post("", long).Body), "the body with the offset %q came back changed", offset)
	}

	p.edit(sdk.EditPullRequestOption{State: new(sdk.StateClosed)})
	require.ErrorIs(t, submit(p.review(reviewkit.VerdictApprove)), reviewkit.ErrConflict)
	require.NoError(t, submit(p.review(reviewkit.VerdictComment)))
}

func TestAWithdrawnVerdictNoLongerCountsForAMerge(t *testing.T) {
	t.Parallel()
	p := newPull(t)
	repo := p.repo
	_, _, err := repo.Writer.API.Repositories.CreateBranchProtection(t.Context(), repo.Owner, repo.Name,
		sdk.CreateBranchProtectionOption{RuleName: giteatest.Branch, RequiredApprovals: 1, BlockOnRejectedReviews: true})
	require.NoError(t, err)
	merge := func() (answer string) {
		giteatest.Await(t, "the check for conflicts", func() bool {
			req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, repo.ServerURL+"/api/v1/repos/"+repo.FullName+"/pulls/1/merge", strings.NewReader(`{"Do": "merge"}`))
			require.NoError(t, err)
			req.Header = http.Header{"Authorization": {"token " + repo.Writer.Token}, "Content-Type": {"application/json"}}
			resp, err := http.DefaultClient.Do(req)
			require.NoError(t, err)
			defer resp.Body.Close()
			said, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			answer = resp.Status + " " + string(said)
			return !strings.Contains(answer, "try again later")
		})
		return answer
	}
	dismiss := func(client *gitea.Client, review reviewkit.Review) error {
		return client.Dismiss(t.Context(), reviewkit.DismissRequest{Conversation: p.pr.Conversation, ReviewID: review.ID, Message: "No longer so."})
	}

	approval := p.submit(reviewkit.VerdictApprove, on(1, "kept"))
	require.ErrorIs(t, dismiss(clientOf(t, repo, repo.Reader), approval), reviewkit.ErrForbidden)
	require.NoError(t, dismiss(p.bot, approval))
	require.NoError(t, dismiss(p.bot, approval))
	assert.Contains(t, merge(), "Does not have enough approvals")

	// A withdrawal that is cut off halfway does not look done, and a repeat ends it.
	rejection := p.submit(reviewkit.VerdictRequestChanges, on(2, "kept too"))
	cutOff := clientOf(t, repo, repo.Bot, through(func(req *http.Request) (*http.Response, error) {
		if req.Method == http.MethodDelete {
			return nil, io.ErrUnexpectedEOF
		}
		return http.DefaultTransport.RoundTrip(req)
	}))
	require.ErrorIs(t, dismiss(cutOff, rejection), reviewkit.ErrUnknownOutcome)
	assert.Equal(t, []reviewkit.Verdict{reviewkit.VerdictDismissed, reviewkit.VerdictRequestChanges}, p.verdicts())
	require.NoError(t, dismiss(p.bot, rejection))

	require.NoError(t, dismiss(clientOf(t, repo, repo.Writer), p.submit(reviewkit.VerdictApprove)), "an admin dismisses")
	assert.Equal(t, []reviewkit.Verdict{reviewkit.VerdictDismissed, reviewkit.VerdictDismissed, reviewkit.VerdictDismissed}, p.verdicts())
	assert.Equal(t, []string{"kept", "kept too"}, bodies(p.threads()))

	repo.Grant(t, repo.Reader, sdk.AccessModeWrite)
	p.submitByAPI(repo.Reader, sdk.ReviewStateApproved, "Fine.", 3, "Fine.")
	assert.Contains(t, merge(), "200 OK")
	before := p.pr.Change
	p.refresh()
	assert.True(t, p.pr.Closed)
	assert.Equal(t, before, p.pr.Change, "a merged pull request keeps its change")
}

// The server lacks the newer routes, so this shows only when they are chosen.
func TestNewerRoutesAreChosenByGiteasVersion(t *testing.T) {
	t.Parallel()
	p := newPull(t)
	p.submit(reviewkit.VerdictComment, on(1, "root"))
	root := p.threads()[0].ID
	for version, want := range map[string][]string{
		"1.25.5": {"reviews"}, "16.0.1+gitea-1.22.0": {"reviews"}, "development": {"reviews"},
		"1.26.0": {"resolve", "reviews"}, "1.27.3": {"resolve", "replies"}, "28.0.0+dev-12-gabc": {"resolve", "replies"},
	} {
		var written []string
		client := clientOf(t, p.repo, p.repo.Bot, through(func(req *http.Request) (*http.Response, error) {
			if req.Method == http.MethodPost {
				written = append(written, req.URL.Path[strings.LastIndex(req.URL.Path, "/")+1:])
			}
			if strings.HasSuffix(req.URL.Path, "/version") {
				return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"version": "` + version + `"}`))}, nil
			}
			return http.DefaultTransport.RoundTrip(req)
		}))
		assert.True(t, client.Traits().CannotResolve, "nothing is claimed before the first answer")
		require.Error(t, client.Resolve(t.Context(), reviewkit.ResolveRequest{Conversation: p.pr.Conversation, ThreadID: root}))
		_, _ = client.Post(t.Context(), reviewkit.PostRequest{Conversation: p.pr.Conversation, ReplyTo: root, Body: "reply"})
		assert.Equal(t, want, written, version)
		assert.Equal(t, want[0] != "resolve", client.Traits().CannotResolve, version)
		assert.Equal(t, want[len(want)-1] != "replies", client.Traits().RepliesApart, version)
	}
}
