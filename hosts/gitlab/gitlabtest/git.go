package gitlabtest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/cgi" //nolint:gosec // Its flaw was mended in Go 1.6.3.
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"time"
)

// gitSettings keep the machine's own out, and let a client fetch any commit, as GitLab does.
var gitSettings = []string{
	"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_COUNT=5",
	"GIT_CONFIG_KEY_0=uploadpack.allowAnySHA1InWant", "GIT_CONFIG_VALUE_0=true",
	"GIT_CONFIG_KEY_1=uploadpack.allowFilter", "GIT_CONFIG_VALUE_1=true",
	"GIT_CONFIG_KEY_2=receive.hideRefs", "GIT_CONFIG_VALUE_2=refs/merge-requests",
	"GIT_CONFIG_KEY_3=receive.autoGC", "GIT_CONFIG_VALUE_3=false",
	"GIT_CONFIG_KEY_4=maintenance.auto", "GIT_CONFIG_VALUE_4=false",
}

func (p *Project) git(input string, args ...string) (string, error) {
	cmd := exec.CommandContext(context.Background(), "git", args...) //nolint:gosec // No shell reads them.
	var complaint strings.Builder
	cmd.Env, cmd.Stdin, cmd.Stderr = append([]string{"PATH=" + os.Getenv("PATH"), "GIT_DIR=" + p.dir}, gitSettings...), strings.NewReader(input), &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, complaint.String())
	}
	return string(out), nil
}

func (p *Project) mustGit(input string, args ...string) string {
	out, err := p.git(input, args...)
	if err != nil {
		p.server.errorf("gitlabtest: %v", err)
	}
	return out
}

func (p *Project) readBranches() {
	p.branches = map[string]string{}
	for line := range strings.Lines(p.mustGit("", "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", "refs/heads")) {
		sha, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		p.branches[name] = sha
	}
}

// GitURL returns the address to clone and push, with a user's token in it.
func (p *Project) GitURL(user *User) string {
	return strings.Replace(p.webURL(), "://", "://oauth2:"+user.Token+"@", 1) + ".git"
}

// Commit writes and removes files on a branch, as a push by that user would, but with no check
// of their role. A new branch starts from the default one. It returns the commit's SHA.
func (p *Project) Commit(user *User, branch string, files map[string]string, remove ...string) string {
	defer p.server.lock()()
	var script strings.Builder
	message := fmt.Sprintf("Change %d", p.server.nextID())
	fmt.Fprintf(&script, "commit refs/heads/%s\ncommitter %s <%[2]s@example.com> %d +0000\ndata %d\n%s\n", branch, user.Login, time.Now().Unix(), len(message), message)
	if parent := cmp.Or(p.branches[branch], p.branches[DefaultBranch]); parent != "" {
		fmt.Fprintf(&script, "from %s\n", parent)
	}
	for _, name := range remove {
		fmt.Fprintf(&script, "D %s\n", name)
	}
	for name, content := range files {
		fmt.Fprintf(&script, "M 100644 inline %s\ndata %d\n%s\n", name, len(content), content)
	}
	p.mustGit(script.String(), "fast-import", "--quiet")
	p.afterPush(user)
	return p.branches[branch]
}

// afterPush brings the merge requests from this project's branches up to date.
func (p *Project) afterPush(pusher *User) {
	p.readBranches()
	for _, it := range p.openMergeRequestsFrom() {
		if before, tip := it.head(), p.branches[it.sourceBranch]; tip != "" && tip != before {
			it.addVersion(pusher)
			it.addSystemNote(nil, pusher, "added 1 commit")
			if it.project.opts.ResetApprovals {
				it.approvers = nil
			}
			it.announce(pusher, Object{"action": "update", "oldrev": before}, Object{})
		}
	}
}

func (p *Project) openMergeRequestsFrom() (open []*item) {
	for _, target := range p.server.projects {
		open = append(open, where(target.items[mergeRequests], func(it *item) bool { return it.source == p && it.state == opened })...)
	}
	return open
}

// takesPushFrom is for the whole project, where GitLab lets a collaborator push to one branch.
func (p *Project) takesPushFrom(user *User) bool {
	invited := find(p.openMergeRequestsFrom(), func(it *item) bool { return it.collaborative && it.project.allows(user, Developer) })
	return !user.opts.ReadOnly && (p.allows(user, Developer) || invited != nil)
}

// admit returns the project and the user of a git request, or the status that refuses it.
func (s *Server) admit(r *http.Request, name string) (*Project, *User, int) {
	defer s.lock()()
	_, token, hasToken := r.BasicAuth()
	p, user := s.projectNamed(name), s.userWithToken(token)
	pushes := strings.HasSuffix(r.URL.Path, "/git-receive-pack") || r.URL.Query().Get("service") == "git-receive-pack"
	switch {
	case user == nil && (hasToken || pushes || p == nil || !p.opts.Public):
		return nil, nil, http.StatusUnauthorized
	case p == nil || !p.isVisibleTo(user):
		return nil, nil, http.StatusNotFound
	case user != nil && user.opts.Blocked, !p.showsCodeTo(user), pushes && !p.takesPushFrom(user):
		return nil, nil, http.StatusForbidden
	}
	return p, user, 0
}

func (s *Server) serveGit(w http.ResponseWriter, r *http.Request, body []byte) {
	name, rest, isGit := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), ".git/")
	program, err := exec.LookPath("git")
	if !isGit || err != nil {
		http.NotFound(w, r)
		return
	}
	p, user, refusal := s.admit(r, name)
	if refusal != 0 {
		w.Header().Set("WWW-Authenticate", `Basic realm="GitLab"`)
		http.Error(w, http.StatusText(refusal), refusal)
		return
	}
	// CGI takes no chunked body.
	r = r.Clone(r.Context())
	r.URL.Path, r.Body, r.ContentLength, r.TransferEncoding = "/"+rest, io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	backend := &cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Dir: p.dir, Stderr: io.Discard,
		Env: append([]string{"GIT_PROJECT_ROOT=" + p.dir, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=git"}, gitSettings...),
	}
	// The answer waits until a push shows in the API.
	answer := httptest.NewRecorder()
	if rest == "git-receive-pack" {
		defer s.lock()()
	}
	if backend.ServeHTTP(answer, r); rest == "git-receive-pack" {
		p.afterPush(user)
	}
	maps.Copy(w.Header(), answer.Header())
	w.WriteHeader(answer.Code)
	_, _ = answer.Body.WriteTo(w)
}
