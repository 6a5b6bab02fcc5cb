package ghtest_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

func TestStartWithPullPutsHeadOnTopOfBase(t *testing.T) {
	server, pull := ghtest.StartWithPull(t, map[string]string{"kept": "1", "changed": "2"}, map[string]string{"changed": "3"})

	info, repo := pull.Info(), server.Repo("acme/shop")
	assert.Equal(t, []string{"alice", "main", "feature"}, []string{info.Author, info.Base, info.Head})
	assert.Equal(t, "2", must(repo.File(info.BaseSHA, "changed")))
	assert.Equal(t, "3", must(repo.File(info.HeadSHA, "changed")))
	assert.Equal(t, "1", must(repo.File(info.HeadSHA, "kept")))
	assert.Equal(t, "opened", server.LastDelivery("pull_request").Action)
}

func TestStartWithPullNeedsNoFilesAndEndsWithItsTest(t *testing.T) {
	var repo *ghtest.Repo
	t.Run("while it lasts", func(t *testing.T) {
		server, _ := ghtest.StartWithPull(t, nil, nil)
		repo = server.Repo("acme/shop")
		require.NotEmpty(t, repo.Head("feature"))
	})
	_, err := repo.Commit(ghtest.Commit{})
	require.Error(t, err, "the repository was not deleted")
}
