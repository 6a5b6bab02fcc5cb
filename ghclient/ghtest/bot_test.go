package ghtest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

// runBot stands for a user's bot: it answers a comment with "pong".
func runBot(ctx context.Context, getenv func(string) string, payload []byte) error {
	var event struct {
		Issue struct {
			CommentsURL string `json:"comments_url"`
		}
	}
	if err := json.Unmarshal(payload, &event); err != nil {
		return err
	}
	request := must(http.NewRequestWithContext(ctx, http.MethodPost, event.Issue.CommentsURL, strings.NewReader(`{"body": "pong"}`)))
	request.Header.Set("Authorization", "Bearer "+getenv("GITHUB_TOKEN"))
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusCreated {
		return fmt.Errorf("GitHub answered %s", reply.Status)
	}
	return nil
}

// The manual shows this test.
func TestBotAnswersPing(t *testing.T) {
	server, err := ghtest.NewServer(ghtest.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Close()) })

	repo, err := server.AddRepo("acme/shop", "")
	require.NoError(t, err)
	for _, branch := range []string{"main", "feature"} {
		_, err = repo.Commit(ghtest.Commit{Branch: branch, Files: map[string]string{"a.txt": branch}})
		require.NoError(t, err)
	}
	pull, err := repo.OpenPull(ghtest.NewPull{Author: "alice", Head: "feature"})
	require.NoError(t, err)
	_, err = pull.Comment("alice", "@reviewkit ping")
	require.NoError(t, err)

	event := server.LastDelivery("issue_comment")
	require.NoError(t, runBot(t.Context(), server.Getenv(ghtest.AppToken), event.Payload))

	require.Equal(t, "pong", pull.Comments()[1].Body)
	require.Len(t, server.Requests().Writes(), 1)
}
