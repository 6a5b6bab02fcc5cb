package gitea_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	sdk "gitea.dev/sdk"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitea"
	"github.com/reviewkit/reviewkit/internal/dev/giteatest"
)

const (
	file   = "cart.txt"
	branch = "change"
	secret = "a-secret"
)

// A pull is a pull request that adds 20 lines, and the bot's client.
type pull struct {
	*testing.T
	repo *giteatest.Repo
	bot  *gitea.Client
	pr   reviewkit.PullRequest
}

func newPull(t *testing.T) *pull {
	t.Helper()
	return openPull(t, giteatest.New(t))
}

func openPull(t *testing.T, repo *giteatest.Repo) *pull {
	t.Helper()
	p := &pull{T: t, repo: repo, bot: clientOf(t, repo, repo.Bot)}
	repo.Commit(t, branch, map[string]string{file: lines("line")})
	p.pr.Conversation = repo.OpenPullRequest(t, branch, "A change", "Why.")
	p.refresh()
	return p
}

func lines(word string) string {
	var text strings.Builder
	for n := 1; n <= 20; n++ {
		fmt.Fprintln(&text, word, n)
	}
	return text.String()
}

func clientOf(t *testing.T, repo *giteatest.Repo, user *giteatest.User, changes ...func(*gitea.Options)) *gitea.Client {
	t.Helper()
	opts := gitea.Options{ServerURL: repo.ServerURL, Token: user.Token}
	for _, change := range changes {
		change(&opts)
	}
	client, err := gitea.New(opts)
	require.NoError(t, err)
	return client
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// through puts a function between a client and the server.
func through(f roundTripper) func(*gitea.Options) {
	return func(opts *gitea.Options) { opts.HTTPClient = &http.Client{Transport: f} }
}

func (p *pull) request() reviewkit.ConversationRequest {
	return reviewkit.ConversationRequest{Conversation: p.pr.Conversation}
}

func (p *pull) number() int64 { return int64(p.pr.Conversation.Number) }

func (p *pull) refresh() {
	p.Helper()
	var err error
	p.pr, err = p.bot.PullRequest(p.Context(), p.request())
	require.NoError(p, err)
}

func (p *pull) push(content string) {
	p.Helper()
	p.repo.Commit(p, branch, map[string]string{file: content})
	p.refresh()
}

func (p *pull) edit(change sdk.EditPullRequestOption) {
	p.Helper()
	_, _, err := p.repo.Writer.API.PullRequests.EditPullRequest(p.Context(), p.repo.Owner, p.repo.Name, p.number(), change)
	require.NoError(p, err)
}

func on(line int, body string) reviewkit.InlineComment {
	return reviewkit.InlineComment{Path: file, Side: reviewkit.SideRight, StartLine: line, Line: line, Body: body}
}

func (p *pull) review(verdict reviewkit.Verdict, comments ...reviewkit.InlineComment) reviewkit.SubmitReviewRequest {
	return reviewkit.SubmitReviewRequest{Conversation: p.pr.Conversation, Commit: p.pr.Change.Head, Verdict: verdict, Body: "A review.", Comments: comments}
}

func (p *pull) submit(verdict reviewkit.Verdict, comments ...reviewkit.InlineComment) reviewkit.Review {
	p.Helper()
	review, err := p.bot.SubmitReview(p.Context(), p.review(verdict, comments...))
	require.NoError(p, err)
	return review
}

// submitByAPI is what another program does: one comment on a line, with no note.
func (p *pull) submitByAPI(user *giteatest.User, state sdk.ReviewStateType, body string, line int64, comment string) {
	p.Helper()
	_, _, err := user.API.PullRequests.CreatePullReview(p.Context(), p.repo.Owner, p.repo.Name, p.number(), sdk.CreatePullReviewOptions{
		State: state, Body: body, Comments: []sdk.CreatePullReviewComment{{Path: file, NewLineNum: line, Body: comment}},
	})
	require.NoError(p, err)
}

func (p *pull) post(replyTo, body string) reviewkit.Comment {
	p.Helper()
	comment, err := p.bot.Post(p.Context(), reviewkit.PostRequest{Conversation: p.pr.Conversation, ReplyTo: replyTo, Body: body})
	require.NoError(p, err)
	return comment
}

func (p *pull) threads() []reviewkit.Thread { return p.threadsAs(p.bot) }

func (p *pull) threadsAs(client *gitea.Client) []reviewkit.Thread {
	p.Helper()
	threads, err := client.Threads(p.Context(), p.request())
	require.NoError(p, err)
	return threads
}

func (p *pull) verdicts() (verdicts []reviewkit.Verdict) {
	p.Helper()
	reviews, err := p.bot.Reviews(p.Context(), p.request())
	require.NoError(p, err)
	for _, review := range reviews {
		verdicts = append(verdicts, review.Verdict)
	}
	return verdicts
}

// bodies returns a line for each thread.
func bodies(threads []reviewkit.Thread) (all []string) {
	for _, thread := range threads {
		var said []string
		for _, comment := range thread.Comments {
			said = append(said, comment.Body)
		}
		all = append(all, strings.Join(said, " / "))
	}
	return all
}

func errorOf[T any](_ T, err error) error { return err }
