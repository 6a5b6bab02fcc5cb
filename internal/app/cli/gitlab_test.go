package cli_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/resolution"
)

func TestAMergeRequestIsReviewedCheckedCountedAndAskedAbout(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	server := gitlabtest.Start(t)
	alice, account := server.AddUser("alice", gitlabtest.UserOptions{}), server.AddUser("reviewkit", gitlabtest.UserOptions{Bot: true})
	server.AddMember("acme", alice, gitlabtest.Developer)
	server.AddMember("acme", account, gitlabtest.Developer)
	project := server.AddProject("acme/web/shop", gitlabtest.ProjectOptions{})
	project.AddWebhook("", "secret")
	project.Commit(alice, "main", files{".gitlab/pr-review.json": `{"language": "de"}`, configPath: "broken"})
	project.Commit(alice, "cart", files{"cart.go": cartSource})
	alice.Do("POST", project.API+"/merge_requests", gitlabtest.Object{"source_branch": "cart", "target_branch": "main", "title": "Add a cart"})

	u := newUser(t, func(ctx context.Context, req llm.Request) (llm.Response, error) {
		if isCheck(req) {
			return judges(resolution.StatusFixed, mendedLine)(ctx, req)
		}
		return answering("It adds prices.")(ctx, req)
	})
	u.env["GITLAB_SERVER_URL"], u.env["GITLAB_TOKEN"], u.env["REVIEWKIT_CACHE_DIR"] = server.URL, account.Token, t.TempDir()
	succeeds := func(args ...string) outcome {
		t.Helper()
		out := u.run(t.Context(), args...)
		require.Equal(t, 0, out.code, "%s%s", out.stdout, out.stderr)
		return out
	}

	report := succeeds("review", server.URL+"/acme/web/shop/-/merge_requests/1", "--post", "--format", "json").report(t)
	assert.Equal(t, 1, report.Publication.Comments)
	_, notes := alice.Try("GET", project.API+"/merge_requests/1/notes", nil)
	assert.Contains(t, string(notes), "Review von "+report.Change.Head[:8], "the adapter's own footer follows the language")
	assert.Contains(t, succeeds("review", "acme/web/shop!1", "--format", "codequality").stdout, "reviewkit/"+report.Findings[0].ID)
	assert.Contains(t, succeeds("findings", "acme/web/shop!1").stdout, "Posted by reviewkit (writer)")

	project.Commit(alice, "cart", files{"cart.go": strings.Replace(cartSource, faultyLine, mendedLine, 1)})
	assert.Regexp(t, `(?s)acme/web/shop!1 at.*1 finding closed`, succeeds("check", "acme/web/shop!1", "--post").stdout)
	assert.Contains(t, succeeds("stats", server.URL+"/acme/web/shop").stdout, "1 fixed")

	alice.Do("POST", project.API+"/merge_requests/1/notes", gitlabtest.Object{"body": "@reviewkit what does this do?"})
	asked := server.Deliveries()[len(server.Deliveries())-1]
	assert.Regexp(t, `(?s)^acme/web/shop!1: .*It adds prices`, succeeds("event", "--post", "--event", asked.Event, "--payload", u.savePayload(asked.Payload)).stdout)
}
