package gitea_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	sdk "gitea.dev/sdk"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/gitea"
	"github.com/reviewkit/reviewkit/internal/dev/giteatest"
)

// hooked opens a pull request, and returns a function that waits for so many activities.
func hooked(t *testing.T, contentType string) (*pull, func(count int) []reviewkit.Activity) {
	t.Helper()
	repo := giteatest.New(t)
	deliveries := repo.Record(t, secret, contentType)
	return openPull(t, repo), func(count int) (activities []reviewkit.Activity) {
		giteatest.Await(t, fmt.Sprint(count, " activities"), func() bool {
			for _, r := range deliveries() {
				delivery, err := gitea.ReadWebhook(r, secret)
				require.NoError(t, err)
				if delivery.Activity.Kind != "" {
					activities = append(activities, delivery.Activity)
				}
			}
			return len(activities) >= count
		})
		return activities
	}
}

func (p *pull) expand(activities []reviewkit.Activity) (expanded []reviewkit.Activity) {
	p.Helper()
	for _, activity := range activities {
		each := []reviewkit.Activity{activity}
		if activity.Deferred != "" {
			var err error
			each, err = p.bot.ExpandActivity(p.Context(), activity)
			require.NoError(p, err)
		}
		expanded = append(expanded, each...)
	}
	return expanded
}

func TestChangesToAPullRequestArriveAsAForm(t *testing.T) {
	t.Parallel()
	p, await := hooked(t, "form")
	repo, issues := p.repo, p.repo.Writer.API.Issues
	label, _, err := repo.Writer.API.Repositories.CreateLabel(t.Context(), repo.Owner, repo.Name, sdk.CreateLabelOption{Name: "review", Color: "#ffffff"})
	require.NoError(t, err)
	_, _, err = repo.Writer.API.Repositories.CreateBranch(t.Context(), repo.Owner, repo.Name, sdk.CreateBranchOption{BranchName: "release"})
	require.NoError(t, err)

	p.edit(sdk.EditPullRequestOption{Body: new("No activity.")})
	p.edit(sdk.EditPullRequestOption{Title: "WIP: A change"})
	p.edit(sdk.EditPullRequestOption{Title: "Ready"})
	_, _, err = issues.AddIssueLabels(t.Context(), repo.Owner, repo.Name, p.number(), sdk.IssueLabelsOption{Labels: []int64{label.ID}})
	require.NoError(t, err)
	require.NoError(t, errorOf(issues.DeleteIssueLabel(t.Context(), repo.Owner, repo.Name, p.number(), label.ID)))
	p.edit(sdk.EditPullRequestOption{Base: "release"})
	p.edit(sdk.EditPullRequestOption{State: new(sdk.StateClosed)})
	p.edit(sdk.EditPullRequestOption{State: new(sdk.StateOpen)})

	var got []string
	for _, a := range p.expand(await(8)) {
		assert.Equal(t, repo.Writer.Login, a.Actor.Login)
		require.NotNil(t, a.PullRequest)
		assert.Equal(t, p.pr.Change, a.PullRequest.Change)
		got = append(got, fmt.Sprintf("%s %q %s draft=%t", a.Kind, a.Label+a.OldTitle, a.PullRequest.BaseBranch, a.PullRequest.Draft))
	}
	assert.ElementsMatch(t, []string{
		`opened "" main draft=false`, `retitled "A change" main draft=true`, `opened "" main draft=false`,
		`labeled "review" main draft=false`, `unlabeled "review" main draft=false`,
		`pushed "" release draft=false`, `closed "" release draft=false`, `opened "" release draft=false`,
	}, got)
}

func TestEachCommentIsOneActivityHoweverLateItIsExpanded(t *testing.T) {
	t.Parallel()
	p, await := hooked(t, "json")
	in, browser := p.pr.Conversation, p.repo.Browser(t, p.repo.Writer)
	browser.StartReview(t, p.pr, file, 8, "started early")
	approval := p.submit(reviewkit.VerdictApprove, on(1, "finding"))
	root := p.threads()[0].Comments[0]
	browser.Reply(t, in, root, "from the browser")
	p.submitByAPI(p.repo.Reader, sdk.ReviewStateComment, "", 1, "by API")
	p.submitByAPI(p.repo.Reader, sdk.ReviewStateComment, "", 5, "alike")
	p.submitByAPI(p.repo.Reader, sdk.ReviewStateRequestChanges, "No.", 6, "rejected")
	p.post(root.ID, "the bot's reply")
	p.post("", "the bot's comment")
	require.NoError(t, p.bot.Dismiss(t.Context(), reviewkit.DismissRequest{Conversation: in, ReviewID: approval.ID}))
	browser.SubmitReview(t, p.pr, "")
	browser.Resolve(t, in, root, false)
	p.submitByAPI(p.repo.Bot, sdk.ReviewStateComment, "", 12, "by hand")
	require.NoError(t, p.bot.Edit(t.Context(), reviewkit.EditRequest{Conversation: in, CommentID: p.threads()[1].Comments[1].ID, Body: "put in their mouth"}))

	roots := map[string]string{}
	for _, thread := range p.threads() {
		roots[thread.ID] = thread.Comments[0].Body
	}
	var got []string
	for _, a := range slices.DeleteFunc(p.expand(await(11)), func(a reviewkit.Activity) bool { return a.Kind == reviewkit.ActivityOpened }) {
		assert.Equal(t, a.Actor, a.Comment.Author)
		assert.Equal(t, a.Actor.Login == p.repo.Bot.Login, a.Comment.Mine)
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s: %s in %s", a.Surface, a.Comment.Body, roots[a.ReplyTo])))
	}
	assert.ElementsMatch(t, []string{
		"review-body: A review. in", "review-comment: from the browser in finding",
		"review-comment: by API in finding", "review-comment: alike in alike", "review-body: No. in", "review-comment: rejected in rejected",
		"review-comment: by hand in by hand", "pr-comment: the bot's comment in", "review-comment: started early in started early",
	}, got)
}
