package hosts_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/internal/app/hosts"
)

func TestADeliveryIsGitHubsOnlyIfItIsNoOthers(t *testing.T) {
	for names, want := range map[string]string{
		"X-GitHub-Event":                 hosts.GitHub,
		"X-GitHub-Event X-Gitea-Event":   hosts.Gitea,
		"X-GitHub-Event X-Forgejo-Event": hosts.Gitea,
		"X-Gitlab-Event":                 hosts.GitLab,
	} {
		header := http.Header{}
		for name := range strings.FieldsSeq(names) {
			header.Set(name, "push")
		}
		assert.Equal(t, want, hosts.SenderOf(header), names)
	}
}

func TestGitLabsTokenGoesWhereTheEnvironmentSaysInEveryProgram(t *testing.T) {
	gitLab, _ := hosts.Find(hosts.GitLab)
	for _, variable := range []string{"GITLAB_SERVER_URL", "GITLAB_HOST", "CI_SERVER_URL"} {
		env := map[string]string{variable: "https://git.test", "GITLAB_TOKEN": "dummy"}
		getenv := func(name string) string { return env[name] }
		client, err := gitLab.Connect(getenv, hosts.Options{})
		require.NoError(t, err)
		_, err = client.RepoOf("https://git.test/acme/shop.git")
		require.NoError(t, err, variable)
		assert.True(t, gitLab.HasAddress(getenv))
	}
}
