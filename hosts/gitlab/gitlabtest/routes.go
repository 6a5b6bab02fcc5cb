package gitlabtest

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A route's pattern is a method and a path. "P" stands for a project, "M" for one of its merge
// requests, "I" for an issue, and "N" for either. A parameter that ends in "!" is required.
type route struct {
	pattern, params string
	serve           func(*call) reply
}

const paged = "page per_page "

var routes = []route{
	{"POST /api/graphql", "query!", (*call).graphQL},
	{"GET user", "", (*call).currentUser},
	{"GET users", paged + "username", (*call).listUsers},
	{"GET users/:user", "", (*call).getUser},
	{"GET personal_access_tokens/self", "", (*call).ownToken},
	{"GET P", "license with_custom_attributes", (*call).getProject},
	{"GET P/members/all/:user", "", (*call).getMember},
	{"GET P/events", paged + "target_type!", (*call).listEvents},

	{"GET P/repository/branches", paged, (*call).listBranches},
	{"GET P/repository/branches/:name", "", (*call).getBranch},
	{"GET P/repository/tree", paged + "ref! path", (*call).listTree},
	{"GET P/repository/blobs/:sha/raw", "", (*call).getBlob},
	{"GET P/repository/commits/:sha", "", (*call).getCommit},

	{"GET P/repository/commits/:sha/statuses", paged, (*call).listStatuses},
	{"POST P/statuses/:sha", "state! name ref description target_url", (*call).setStatus},
	{"GET P/pipelines", paged + "sha", (*call).listPipelines},
	{"GET P/jobs/:job/trace", "", (*call).getTrace},

	{"POST P/issues", "title! description confidential", (*call).createIssue},
	{"GET I", "", (*call).getIssue},
	{"GET P/merge_requests", paged + "state source_branch created_after", (*call).listMergeRequests},
	{"POST P/merge_requests", "title! source_branch! target_branch! description labels target_project_id allow_collaboration", (*call).createMergeRequest},
	{"GET M", "render_html include_diverged_commits_count include_rebase_in_progress", (*call).getMergeRequest},
	{"PUT M", "title description target_branch state_event add_labels remove_labels", (*call).updateMergeRequest},
	{"GET M/versions", paged, (*call).listVersions},
	{"GET M/closes_issues", paged, (*call).listClosedIssues},
	{"GET M/approvals", "", (*call).getApprovals},
	{"GET M/approval_state", "", func(*call) reply { return notFound("") }}, // The free tier lacks it.
	{"POST M/approve", "sha", (*call).approve},
	{"POST M/unapprove", "", (*call).unapprove},

	{"GET N/notes", paged + "sort", (*call).listNotes},
	{"POST N/notes", "body! internal", (*call).createNote},
	{"PUT N/notes/:note", "body!", (*call).updateNote},
	{"DELETE N/notes/:note", "", (*call).deleteNote},
	{"GET N/notes/:note/award_emoji", paged, (*call).listAwards},
	{"POST N/notes/:note/award_emoji", "name!", (*call).award},
	{"GET N/discussions", paged + "sort", (*call).listDiscussions}, // glab sends "sort", which changes nothing.
	{"POST I/discussions", "body!", (*call).createDiscussion},
	{"POST M/discussions", "body! position", (*call).createDiscussion},
	{"GET N/discussions/:discussion", "", (*call).getDiscussion},
	{"PUT M/discussions/:discussion", "resolved!", (*call).resolveDiscussion},
	{"POST N/discussions/:discussion/notes", "body!", (*call).addReply},
}

var abbreviations = strings.NewReplacer(
	"P", "projects/:project", "M", "projects/:project/merge_requests/:iid", "I", "projects/:project/issues/:iid", "N", "projects/:project/:kind/:iid")

// match returns the values of the pattern's variables, or nil.
func (r route) match(method string, segments []string) map[string]string {
	wantMethod, pattern, _ := strings.Cut(r.pattern, " ")
	if wantMethod != method {
		return nil
	}
	wanted, values := strings.Split(abbreviations.Replace(pattern), "/"), map[string]string{}
	if len(wanted) != len(segments) {
		return nil
	}
	for i, want := range wanted {
		name, isVariable := strings.CutPrefix(want, ":")
		if !isVariable && want != segments[i] || name == "kind" && segments[i] != "issues" && segments[i] != "merge_requests" {
			return nil
		}
		if isVariable {
			values[name], _ = url.PathUnescape(segments[i])
		}
	}
	return values
}

// A call is one API request, with the things that its path names.
type call struct {
	*Server
	r      *http.Request
	header http.Header
	path   map[string]string
	params Object

	user       *User
	project    *Project
	item       *item
	discussion *discussion
	note       *note
}

type reply struct {
	status int
	// body is JSON, unless it is bytes.
	body any
}

func ok(body any) reply { return reply{http.StatusOK, body} }

func created(body any) reply { return reply{http.StatusCreated, body} }

func refuse(status int, message string) reply {
	return reply{status, Object{"message": strconv.Itoa(status) + " " + message}}
}

func notFound(what string) reply {
	return refuse(http.StatusNotFound, strings.TrimSpace(what+" Not Found"))
}

func forbidden() reply { return refuse(http.StatusForbidden, "Forbidden") }

func badParameter(problem string) reply {
	return reply{http.StatusBadRequest, Object{"error": problem}}
}

func (c *call) route(body []byte) reply {
	segments := strings.Split(strings.TrimPrefix(c.r.URL.EscapedPath(), "/api/v4/"), "/")
	i := slices.IndexFunc(routes, func(r route) bool {
		c.path = r.match(c.r.Method, segments)
		return c.path != nil
	})
	c.user = c.userWithToken(cmp.Or(c.r.Header.Get("Private-Token"), strings.TrimPrefix(c.r.Header.Get("Authorization"), "Bearer ")))
	switch {
	case i < 0:
		c.unknown = append(c.unknown, c.r.Method+" "+c.r.URL.EscapedPath())
		return reply{http.StatusNotFound, Object{"error": "404 Not Found"}}
	case c.user == nil:
		return refuse(http.StatusUnauthorized, "Unauthorized")
	case c.user.opts.Blocked:
		return refuse(http.StatusForbidden, "Forbidden - Your account has been blocked.")
	case c.user.opts.ReadOnly && c.r.Method != http.MethodGet && c.r.URL.Path != "/api/graphql":
		return reply{http.StatusForbidden, Object{"error": "insufficient_scope", "scope": "api"}}
	}
	if problem := c.readParams(routes[i].params, body); problem != "" {
		return badParameter(problem)
	}
	if refusal := c.lookUp(segments); refusal.status != 0 {
		return refusal
	}
	return routes[i].serve(c)
}

func (c *call) readParams(known string, body []byte) (problem string) {
	if len(body) > 0 && (!strings.HasPrefix(c.r.Header.Get("Content-Type"), "application/json") || decode(body, &c.params) != nil) {
		return "the body is not a JSON object"
	}
	c.params = with(c.params, nil)
	for name, values := range c.r.URL.Query() {
		c.params[name] = values[0]
	}
	names := strings.Fields(known)
	for name := range c.params {
		if !slices.Contains(names, name) && !slices.Contains(names, name+"!") {
			c.unknown = append(c.unknown, c.r.Method+" "+c.r.URL.EscapedPath()+" "+name)
			return name + " is unknown"
		}
	}
	for _, name := range names {
		if name, required := strings.CutSuffix(name, "!"); required && !c.has(name) {
			return name + " is missing"
		}
	}
	return ""
}

// lookUp finds what the path names. What the user may not see is not found.
func (c *call) lookUp(segments []string) reply {
	name, hasProject := c.path["project"]
	if !hasProject {
		return reply{}
	}
	if c.project = c.projectNamed(name); c.project == nil || !c.project.isVisibleTo(c.user) {
		return notFound("Project")
	}
	if len(segments) > 2 && slices.Contains([]string{"repository", "merge_requests", "pipelines", "jobs"}, segments[2]) && !c.project.showsCodeTo(c.user) {
		return forbidden()
	}
	if iid, named := c.path["iid"]; named {
		c.item = find(c.project.items[segments[2]], func(it *item) bool { return strconv.Itoa(it.iid) == iid && it.isVisibleTo(c.user) })
		if c.item == nil {
			return notFound("")
		}
	}
	if id, named := c.path["discussion"]; named {
		if c.discussion = find(c.visibleDiscussions(), func(d *discussion) bool { return d.id == id }); c.discussion == nil {
			return notFound("Discussion")
		}
	}
	if id, named := c.path["note"]; named {
		if c.note = find(c.visibleNotes(), func(n *note) bool { return strconv.Itoa(n.id) == id }); c.note == nil {
			return notFound("")
		}
	}
	return reply{}
}

func (c *call) has(name string) bool { return c.params[name] != nil }

func (c *call) text(name string) string {
	if !c.has(name) {
		return ""
	}
	return fmt.Sprint(c.params[name])
}

func (c *call) isSet(name string) bool { return c.text(name) == "true" }

// page answers with one page of a list. As GitLab may, it leaves out the totals.
func page[T any](c *call, items []T, show func(T) Object) reply {
	number, numberErr := strconv.Atoi(cmp.Or(c.text("page"), "1"))
	size, sizeErr := strconv.Atoi(cmp.Or(c.text("per_page"), "20"))
	if numberErr != nil || sizeErr != nil || number < 1 || size < 1 {
		return badParameter("page or per_page is invalid")
	}
	size = min(size, 100)
	start := min((min(number, len(items)+1)-1)*size, len(items))
	end := min(start+size, len(items))
	c.header.Set("X-Page", strconv.Itoa(number))
	c.header.Set("X-Per-Page", strconv.Itoa(size))
	if end < len(items) {
		query := c.r.URL.Query()
		query.Set("page", strconv.Itoa(number+1))
		c.header.Set("X-Next-Page", strconv.Itoa(number+1))
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.URL, c.r.URL.EscapedPath(), query.Encode()))
	}
	return ok(each(items[start:end], show))
}

func each[T any](items []T, show func(T) Object) []Object {
	shown := make([]Object, len(items))
	for i, item := range items {
		shown[i] = show(item)
	}
	return shown
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func reversed[T any](items []T) []T {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

func with(object, more Object) Object {
	merged := Object{}
	maps.Copy(merged, object)
	maps.Copy(merged, more)
	return merged
}

// orNull shows a zero value as GitLab shows a missing one.
func orNull[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func stamp(t time.Time) *string {
	if t.IsZero() {
		return nil
	}
	return new(t.Format("2006-01-02T15:04:05.000Z"))
}
