package gitlabtest

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	issues        = "issues"
	mergeRequests = "merge_requests"
	opened        = "opened"
	closed        = "closed"
)

// An item is an issue or a merge request.
type item struct {
	project *Project
	kind    string
	id, iid int
	author  *User
	created time.Time
	fields
	discussions  []*discussion
	confidential bool

	source        *Project
	sourceBranch  string
	collaborative bool
	versions      []version
	approvers     []*User
	// unprepared counts the reads for which it has no diff yet.
	unprepared int
}

// fields are what an update or a quick action can change.
type fields struct {
	title, description, state, targetBranch string
	labels                                  []string
}

var draftPrefix = regexp.MustCompile(`(?i)^(draft:|\[draft\]|\(draft\))\s*`)

func (f fields) isDraft() bool { return draftPrefix.MatchString(f.title) }

func (f *fields) relabel(add, remove []string) {
	f.labels = slices.Compact(slices.Sorted(slices.Values(where(slices.Concat(f.labels, add), func(l string) bool {
		return l != "" && !slices.Contains(remove, l)
	}))))
}

func (it *item) isVisibleTo(user *User) bool {
	p := it.project
	if it.confidential {
		return user == it.author || p.allows(user, Planner)
	}
	return it.kind == mergeRequests || !p.opts.IssuesForMembers || p.allows(user, Guest)
}

func (it *item) mayBeChangedBy(user *User) bool {
	return user == it.author || it.project.allows(user, Developer)
}

func (it *item) webURL() string {
	return fmt.Sprintf("%s/-/%s/%d", it.project.webURL(), it.kind, it.iid)
}

func (it *item) typeName() string {
	return map[string]string{issues: "Issue", mergeRequests: "MergeRequest"}[it.kind]
}

// show is an item as a list has it.
func (it *item) show() Object {
	short := map[string]string{issues: "#", mergeRequests: "!"}[it.kind] + strconv.Itoa(it.iid)
	shown := Object{
		"id": it.id, "iid": it.iid, "project_id": it.project.ID, "title": it.title, "description": orNull(it.description), "state": it.state,
		"author": it.author.brief(), "labels": append([]string{}, it.labels...), "created_at": stamp(it.created), "updated_at": stamp(it.created),
		"web_url": it.webURL(), "references": Object{"short": short, "relative": short, "full": it.project.Path + short},
	}
	if it.kind == issues {
		return with(shown, Object{"confidential": it.confidential, "issue_type": "issue"})
	}
	return with(shown, Object{
		"draft": it.isDraft(), "sha": it.head(), "source_branch": it.sourceBranch, "target_branch": it.targetBranch,
		"source_project_id": it.source.ID, "target_project_id": it.project.ID, "allow_collaboration": it.collaborative,
	})
}

func (c *call) newItem(p *Project, kind string) *item {
	it := &item{project: p, kind: kind, id: c.nextID(), iid: len(p.items[kind]) + 1, author: c.user, created: c.now()}
	it.title, it.state = c.text("title"), opened
	p.items[kind] = append(p.items[kind], it)
	return it
}

func (c *call) createIssue() reply {
	it := c.newItem(c.project, issues)
	it.confidential = c.isSet("confidential")
	it.description = it.interpret(c.user, c.text("description"), &it.fields)
	return created(it.show())
}

func (c *call) getIssue() reply { return ok(c.item.show()) }

func (c *call) createMergeRequest() reply {
	source, from, to := c.project, c.text("source_branch"), c.text("target_branch")
	target := c.projectNamed(cmp.Or(c.text("target_project_id"), source.Path))
	switch {
	case !source.allows(c.user, Developer):
		return forbidden()
	case target == nil || target != source && target != source.opts.ForkOf || !target.showsCodeTo(c.user):
		return notFound("Project")
	case source.branches[from] == "" || target.branches[to] == "" || source == target && from == to:
		return reply{http.StatusUnprocessableEntity, Object{"message": []string{"You must select two different branches that exist"}}}
	}
	if other := find(source.openMergeRequestsFrom(), func(it *item) bool {
		return it.project == target && it.sourceBranch == from && it.targetBranch == to
	}); other != nil {
		return reply{http.StatusConflict, Object{"message": []string{fmt.Sprintf("Another open merge request already exists for this source branch: !%d", other.iid)}}}
	}
	it := c.newItem(target, mergeRequests)
	it.source, it.sourceBranch, it.targetBranch, it.collaborative, it.unprepared = source, from, to, c.isSet("allow_collaboration"), target.opts.DiffDelay
	it.relabel(strings.Split(c.text("labels"), ","), nil)
	it.description = it.interpret(c.user, c.text("description"), &it.fields)
	it.addVersion(c.user)
	it.announce(c.user, Object{"action": "open"}, Object{})
	return created(with(it.show(), Object{"diff_refs": nil}))
}

// isPrepared counts a read, and reports whether the merge request has its diff.
func (it *item) isPrepared() bool {
	it.unprepared--
	return it.unprepared < 0
}

func (c *call) getMergeRequest() reply {
	shown := with(c.item.show(), Object{"diff_refs": nil})
	if c.item.isPrepared() {
		shown["diff_refs"] = c.item.latest()
	}
	return ok(shown)
}

func (c *call) listVersions() reply {
	var versions []version
	if c.item.isPrepared() {
		versions = reversed(c.item.versions)
	}
	return page(c, versions, func(v version) Object {
		return Object{
			"id": v.id, "base_commit_sha": v.Base, "start_commit_sha": v.Start, "head_commit_sha": v.Head,
			"created_at": stamp(v.created), "merge_request_id": c.item.id, "state": "collected",
		}
	})
}

func (c *call) listMergeRequests() reply {
	after, err := time.Parse(time.RFC3339, c.text("created_after"))
	if c.has("created_after") && err != nil {
		return badParameter("created_after is invalid")
	}
	return page(c, where(reversed(c.project.items[mergeRequests]), func(it *item) bool {
		return slices.Contains([]string{"", "all", it.state}, c.text("state")) && !it.created.Before(after) &&
			cmp.Or(c.text("source_branch"), it.sourceBranch) == it.sourceBranch
	}), (*item).show)
}

func (c *call) updateMergeRequest() reply {
	it, next := c.item, c.item.fields
	next.title, next.targetBranch = cmp.Or(c.text("title"), next.title), cmp.Or(c.text("target_branch"), next.targetBranch)
	switch {
	case !it.mayBeChangedBy(c.user):
		return forbidden()
	case len(c.params) == 0 || it.project.branches[next.targetBranch] == "":
		return badParameter("there is nothing to change, or the target branch does not exist")
	}
	next.state = cmp.Or(map[string]string{"close": closed, "reopen": opened}[c.text("state_event")], next.state)
	next.relabel(strings.Split(c.text("add_labels"), ","), strings.Split(c.text("remove_labels"), ","))
	if c.has("description") {
		next.description = it.interpret(c.user, c.text("description"), &next)
	}
	it.update(c.user, next)
	return c.getMergeRequest()
}

// update applies new fields, with one event for a new state and one for all the rest.
func (it *item) update(by *User, next fields) {
	before := it.fields
	if it.fields = next; it.kind == issues {
		return
	}
	changes := Object{}
	for name, values := range map[string][2]any{
		"title": {before.title, next.title}, "description": {before.description, next.description}, "draft": {before.isDraft(), next.isDraft()},
		"target_branch": {before.targetBranch, next.targetBranch},
	} {
		if values[0] != values[1] {
			changes[name] = Object{"previous": values[0], "current": values[1]}
		}
	}
	if !slices.Equal(before.labels, next.labels) {
		changes["labels"] = Object{"previous": before.hookLabels(), "current": next.hookLabels()}
	}
	if before.targetBranch != next.targetBranch || before.state == closed && next.state == opened {
		it.addVersion(by)
	}
	if len(changes) > 0 {
		it.announce(by, Object{"action": "update"}, changes)
	}
	if before.state != next.state {
		it.announce(by, Object{"action": map[string]string{closed: "close", opened: "reopen"}[next.state]}, Object{})
	}
}

var closingPattern = regexp.MustCompile(`(?i)\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?):? +([\w./-]*)#(\d+)`)

// listClosedIssues has those that the user can see, confidential ones too.
func (c *call) listClosedIssues() reply {
	var found []*item
	for _, match := range closingPattern.FindAllStringSubmatch(c.item.description, -1) {
		if p := c.projectNamed(cmp.Or(match[1], c.project.Path)); p != nil && p.isVisibleTo(c.user) && c.item.targetBranch == DefaultBranch {
			found = append(found, where(p.items[issues], func(it *item) bool {
				return strconv.Itoa(it.iid) == match[2] && it.isVisibleTo(c.user) && !slices.Contains(found, it)
			})...)
		}
	}
	return page(c, found, (*item).show)
}
