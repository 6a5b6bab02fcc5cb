package hosts_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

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
