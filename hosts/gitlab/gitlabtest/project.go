package gitlabtest

import (
	"fmt"
	"maps"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// DefaultBranch is that of every project.
const DefaultBranch = "main"

// Project is a repository with its issues, merge requests and pipelines.
type Project struct {
	ID int
	// Path is the full name, such as "acme/web/shop".
	Path string
	// API starts the paths of its routes, for [User.Do].
	API string

	server *Server
	opts   ProjectOptions
	dir    string
	// branches has each one's tip, as of the last push.
	branches map[string]string
	// items are by their part of a path: "issues" or "merge_requests".
	items     map[string][]*item
	notes     []*note
	pipelines []*pipeline
	hooks     []hook
	diffs     map[[2]string][]fileDiff
}

// ProjectOptions are a project's settings. The zero value is a private one.
type ProjectOptions struct {
	Public bool
	// IssuesForMembers hides a public project's issues from others.
	IssuesForMembers bool
	// ResolveOutdated has a push resolve the threads whose lines it changes.
	ResolveOutdated bool
	// ResetApprovals has a push remove all approvals.
	ResetApprovals bool
	// NoAuthorApproval keeps an author from approving their own merge request.
	NoAuthorApproval bool
	CIConfigPath     string
	// ForkOf is a project whose branches it starts with.
	ForkOf *Project
	// DiffDelay is for how many reads a new merge request has no diff. The reply that
	// creates it never has one.
	DiffDelay int
}

// AddProject makes a project with no members, and unless it is a fork, no commits.
func (s *Server) AddProject(fullPath string, opts ProjectOptions) *Project {
	defer s.lock()()
	p := &Project{
		ID: s.nextID(), Path: fullPath, API: "/projects/" + url.PathEscape(fullPath), server: s, opts: opts,
		items: map[string][]*item{}, diffs: map[[2]string][]fileDiff{},
	}
	p.dir = filepath.Join(s.dir, strconv.Itoa(p.ID)+".git")
	p.mustGit("", "init", "--bare", "--template=", "--initial-branch="+DefaultBranch)
	if opts.ForkOf != nil {
		p.mustGit("", "fetch", opts.ForkOf.dir, "refs/heads/*:refs/heads/*")
	}
	p.readBranches()
	s.projects = append(s.projects, p)
	return p
}

func (s *Server) projectNamed(pathOrID string) *Project {
	return find(s.projects, func(p *Project) bool { return strings.EqualFold(p.Path, pathOrID) || strconv.Itoa(p.ID) == pathOrID })
}

func (p *Project) webURL() string { return p.server.URL + "/" + p.Path }

func (p *Project) brief() Object {
	return Object{"id": p.ID, "name": path.Base(p.Path), "path_with_namespace": p.Path, "web_url": p.webURL()}
}

func (c *call) getProject() reply {
	p := c.project
	shown := with(p.brief(), Object{
		"default_branch": DefaultBranch, "empty_repo": len(p.branches) == 0, "visibility": "private", "http_url_to_repo": p.webURL() + ".git",
		"issues_access_level": "enabled", "merge_requests_access_level": "enabled", "ci_config_path": orNull(p.opts.CIConfigPath),
		"resolve_outdated_diff_discussions": p.opts.ResolveOutdated,
	})
	if p.opts.Public {
		shown["visibility"] = "public"
	}
	if p.opts.IssuesForMembers {
		shown["issues_access_level"] = "private"
	}
	if p.opts.ForkOf != nil {
		shown["forked_from_project"] = p.opts.ForkOf.brief()
	}
	return ok(shown)
}

func (p *Project) branch(name string) Object {
	return Object{"name": name, "default": name == DefaultBranch, "protected": false, "commit": Object{"id": p.branches[name]}}
}

func (c *call) listBranches() reply {
	return page(c, slices.Sorted(maps.Keys(c.project.branches)), c.project.branch)
}

func (c *call) getBranch() reply {
	if c.project.branches[c.path["name"]] == "" {
		return notFound("Branch")
	}
	return ok(c.project.branch(c.path["name"]))
}

// commit returns the SHA that a revision names, or "".
func (p *Project) commit(revision string) string {
	sha, _ := p.git("", "rev-parse", "--verify", "--quiet", "--end-of-options", revision+"^{commit}")
	return strings.TrimSpace(sha)
}

func (c *call) getCommit() reply {
	if sha := c.project.commit(c.path["sha"]); sha != "" {
		return ok(Object{"id": sha, "short_id": sha[:8]})
	}
	return notFound("Commit")
}

func (c *call) listTree() reply {
	listing, err := c.project.git("", "ls-tree", "-z", "--end-of-options", c.text("ref")+":"+c.text("path"))
	if err != nil {
		return notFound("Tree")
	}
	return page(c, strings.FieldsFunc(listing, func(r rune) bool { return r == 0 }), func(entry string) Object {
		var mode, kind, id string
		about, name, _ := strings.Cut(entry, "\t")
		_, _ = fmt.Sscan(about, &mode, &kind, &id)
		return Object{"id": id, "name": name, "type": kind, "path": path.Join(c.text("path"), name), "mode": mode}
	})
}

func (c *call) getBlob() reply {
	content, err := c.project.git("", "cat-file", "blob", "--end-of-options", c.path["sha"])
	if err != nil {
		return notFound("Blob")
	}
	return ok([]byte(content))
}
