package fixloop

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/glob"
)

// pipelineFiles are where well-known CI services read what to run, in lower case.
// Any of them can serve a repository, whichever host it is on.
var pipelineFiles, _ = glob.Compile(
	"/.{github,gitea,forgejo}/{workflows,actions}", "*.gitlab-ci.{yml,yaml}", "/.gitlab/ci", "/.gitlab-ci",
	"/.{circleci,buildkite,woodpecker,tekton,teamcity,semaphore,azure-pipelines,azuredevops,builds,harness}",
	"/.{travis,drone,woodpecker,cirrus,appveyor,build,readthedocs,prow,zuul}.{yml,yaml}", "/.{drone,cirrus}.{star,jsonnet}",
	"/{appveyor,bitbucket-pipelines,bitrise,buildkite,codefresh,codemagic,zuul}.{yml,yaml}", "/{zuul.d,.zuul.d,bamboo-specs}",
	"{,.}azure-pipelines*.{yml,yaml}", "{buildspec,cloudbuild}*.{yml,yaml,json}", "jenkinsfile", "jenkinsfile.*", "*.jenkinsfile",
)

// hostDirs hold the scripts and settings that a host's pipelines use.
var hostDirs, _ = glob.Compile("/.{github,gitea,forgejo,gitlab}")

// hostPaths are the files and folders that a run's own host names for CI and for
// the bot's config. A run's steps share one.
type hostPaths struct {
	// host is nil for a local change.
	host reviewkit.FixHost
	// ofRepo holds [reviewkit.PushAccess.CIPaths], once asked is set.
	ofRepo []string
	asked  bool
}

// pushAccess asks about the pull request's base repository, and keeps its CI paths.
func (h *hostPaths) pushAccess(ctx context.Context, repo string) (reviewkit.PushAccess, error) {
	access, err := h.host.PushAccess(ctx, reviewkit.RepoRequest{Repo: repo})
	if err == nil {
		h.ofRepo, h.asked = access.CIPaths, true
	}
	return access, err
}

// has takes the paths as names, since a glob's special characters may be part of one.
func (h *hostPaths) has(name string) bool {
	traits := reviewkit.TraitsOf(h.host)
	return slices.ContainsFunc(slices.Concat(traits.CIPaths, traits.ConfigPaths, h.ofRepo), func(listed string) bool {
		return strings.HasPrefix(strings.ToLower("/"+name+"/"), strings.ToLower(path.Join("/", listed)+"/"))
	})
}

// ciPart returns the name by which to tell a person that a file steers CI, or "" if it does not.
func (h *hostPaths) ciPart(name string) string {
	switch lower := strings.ToLower(name); {
	case hostDirs.Match(lower):
		dir, _, _ := strings.Cut(lower, "/")
		return dir + "/"
	case pipelineFiles.Match(lower), h.has(name):
		return name
	}
	return ""
}
