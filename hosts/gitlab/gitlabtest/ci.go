package gitlabtest

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Job is one job of a pipeline.
type Job struct {
	Name string
	// Status is GitLab's word, such as "running", "failed" or "manual".
	Status       string
	AllowFailure bool
	Trace        string
}

type pipeline struct {
	id               int
	sha, ref, source string
	statuses         []*status
}

// A status is a job, or what another service reported.
type status struct {
	Job
	id               int
	pipeline         *pipeline
	reporter         *User
	description, url string
}

// AddPipeline adds a pipeline that a push of that commit started. One with no jobs has failed,
// as it does when its file is invalid. To finish a pipeline, add another.
func (p *Project) AddPipeline(sha, ref string, jobs ...Job) {
	defer p.server.lock()()
	added := &pipeline{id: p.server.nextID(), sha: sha, ref: ref, source: "push"}
	for _, job := range jobs {
		added.statuses = append(added.statuses, &status{Job: job, id: p.server.nextID(), pipeline: added})
	}
	p.pipelines = append(p.pipelines, added)
}

// latest leaves out the statuses that a later one with their name has replaced.
func (p *pipeline) latest() []*status {
	return where(p.statuses, func(s *status) bool {
		return find(p.statuses, func(later *status) bool { return later.Name == s.Name && later.id > s.id }) == nil
	})
}

func (p *pipeline) state() string {
	for _, state := range []string{"running", "pending", "manual", "failed", "canceled", "success", "skipped"} {
		if find(p.latest(), func(s *status) bool { return s.Status == state && !s.AllowFailure }) != nil {
			return state
		}
	}
	if len(p.statuses) == 0 {
		return "failed"
	}
	return "success"
}

func (s *status) show() Object {
	return Object{
		"id": s.id, "sha": s.pipeline.sha, "ref": s.pipeline.ref, "pipeline_id": s.pipeline.id, "name": s.Name, "status": s.Status,
		"allow_failure": s.AllowFailure, "description": orNull(s.description), "target_url": orNull(s.url),
	}
}

// pipelinesOf returns a commit's pipelines, or with no SHA all, newest first.
func (p *Project) pipelinesOf(sha string) []*pipeline {
	return where(reversed(p.pipelines), func(each *pipeline) bool { return sha == "" || each.sha == sha })
}

func (c *call) listPipelines() reply {
	return page(c, c.project.pipelinesOf(c.text("sha")), func(p *pipeline) Object {
		return Object{
			"id": p.id, "project_id": c.project.ID, "sha": p.sha, "ref": p.ref, "source": p.source, "status": p.state(),
			"web_url": fmt.Sprintf("%s/-/pipelines/%d", c.project.webURL(), p.id),
		}
	})
}

func (c *call) listStatuses() reply {
	sha := c.project.commit(c.path["sha"])
	if sha == "" {
		return notFound("Commit")
	}
	var statuses []*status
	for _, p := range reversed(c.project.pipelinesOf(sha)) {
		statuses = append(statuses, p.latest()...)
	}
	return page(c, statuses, (*status).show)
}

// transitions has the event that leads to each state, and the states that it can leave.
var transitions = map[string][]string{
	"pending": {"enqueue", "created"}, "running": {"run", "created", "pending"}, "skipped": {"skip", "created", "pending"},
	"success": {"success", "created", "pending", "running"}, "failed": {"drop", "created", "pending", "running"},
	"canceled": {"cancel", "created", "pending", "running"},
}

func (c *call) setStatus() reply {
	p, sha, ref, transition := c.project, c.project.commit(c.path["sha"]), c.text("ref"), transitions[c.text("state")]
	switch {
	case !p.allows(c.user, Developer):
		return forbidden()
	case transition == nil:
		return badParameter("state does not have a valid value")
	case utf8.RuneCountInString(c.text("description")) > 255:
		return reply{http.StatusBadRequest, Object{"message": Object{"description": []string{"is too long (maximum is 255 characters)"}}}}
	case sha == "":
		return notFound("Commit")
	}
	in := find(p.pipelinesOf(sha), func(each *pipeline) bool { return ref == "" || each.ref == ref })
	if in == nil {
		branch, _, _ := strings.Cut(p.mustGit("", "for-each-ref", "--format=%(refname:lstrip=2)", "--contains", sha, "refs/heads"), "\n")
		if in = (&pipeline{id: c.nextID(), sha: sha, ref: cmp.Or(ref, branch), source: "external"}); in.ref == "" {
			return notFound("References for commit")
		}
		p.pipelines = append(p.pipelines, in)
	}
	name := cmp.Or(c.text("name"), "default")
	s := find(in.statuses, func(s *status) bool {
		return s.Name == name && s.reporter == c.user && (s.Status == "pending" || s.Status == "running")
	})
	if s == nil {
		s = &status{Job: Job{Name: name, Status: "created"}, id: c.nextID(), pipeline: in, reporter: c.user}
		in.statuses = append(in.statuses, s)
	}
	if !slices.Contains(transition[1:], s.Status) {
		return reply{http.StatusBadRequest, Object{"message": fmt.Sprintf("Cannot transition status via :%s from :%s", transition[0], s.Status)}}
	}
	s.Status, s.description, s.url = c.text("state"), c.text("description"), c.text("target_url")
	return created(s.show())
}

func (c *call) getTrace() reply {
	for _, p := range c.project.pipelines {
		if job := find(p.statuses, func(s *status) bool { return strconv.Itoa(s.id) == c.path["job"] && s.reporter == nil }); job != nil {
			return ok([]byte(job.Trace))
		}
	}
	return notFound("")
}
