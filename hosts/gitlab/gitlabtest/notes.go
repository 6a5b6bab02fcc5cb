package gitlabtest

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

const maxNoteLength = 1_000_000

type discussion struct {
	id   string
	item *item
	// individual is set for a comment that nobody has replied to. It cannot be resolved.
	individual, internal, outdated bool
	position, original             *position
	notes                          []*note
}

type note struct {
	id                           int
	discussion                   *discussion
	author, resolvedBy, editedBy *User
	body                         string
	system, resolvedByPush       bool
	created, updated, resolved   time.Time
	awards                       []*award
}

type award struct {
	id   int
	name string
	user *User
}

func (n *note) isResolvable() bool {
	return !n.system && !n.discussion.individual && n.discussion.item.kind == mergeRequests
}

func (d *discussion) isOpen() bool {
	return slices.ContainsFunc(d.notes, func(n *note) bool { return n.isResolvable() && n.resolvedBy == nil })
}

func (n *note) typeName() *string {
	switch {
	case n.discussion.individual:
		return nil
	case n.discussion.position != nil:
		return new("DiffNote")
	}
	return new("DiscussionNote")
}

// show has no original position, no outdated flag and no word on whether a push resolved it.
//
//nolint:misspell // The keys are GitLab's.
func (n *note) show() Object {
	d, it := n.discussion, n.discussion.item
	shown := Object{
		"id": n.id, "type": n.typeName(), "body": n.body, "author": n.author.brief(), "system": n.system,
		"created_at": stamp(n.created), "updated_at": stamp(n.updated), "internal": d.internal, "confidential": d.internal,
		"noteable_id": it.id, "noteable_iid": it.iid, "noteable_type": it.typeName(), "project_id": it.project.ID, "resolvable": n.isResolvable(),
	}
	if d.position != nil {
		shown["position"] = d.position
	}
	if n.isResolvable() {
		shown["resolved"], shown["resolved_by"], shown["resolved_at"] = n.resolvedBy != nil, n.resolvedBy.brief(), stamp(n.resolved)
	}
	return shown
}

func (d *discussion) show() Object {
	return Object{"id": d.id, "individual_note": d.individual, "notes": each(d.notes, (*note).show)}
}

func (d *discussion) isVisibleTo(user *User) bool {
	return len(d.notes) > 0 && d.item.isVisibleTo(user) && (!d.internal || d.item.project.allows(user, Planner))
}

func (c *call) visibleDiscussions() []*discussion {
	return where(c.item.discussions, func(d *discussion) bool { return d.isVisibleTo(c.user) })
}

func (c *call) visibleNotes() []*note {
	return where(c.project.notes, func(n *note) bool { return n.discussion.item == c.item && n.discussion.isVisibleTo(c.user) })
}

// add puts a note in a discussion, which may be new.
func (it *item) add(d *discussion, n *note) {
	s := it.project.server
	if d.item == nil {
		d.id, d.item, it.discussions = fmt.Sprintf("d15c%036x", s.nextID()), it, append(it.discussions, d)
	}
	n.id, n.discussion, n.created = s.nextID(), d, s.now()
	n.updated, d.notes, it.project.notes = n.created, append(d.notes, n), append(it.project.notes, n)
}

// addSystemNote starts a discussion of its own if d is nil.
func (it *item) addSystemNote(d *discussion, by *User, body string) {
	if d == nil {
		d = &discussion{individual: true}
	}
	it.add(d, &note{author: by, body: body, system: true})
}

// readBody runs the quick actions in the request's body, and returns the rest. If that is
// empty, the reply says why.
func (c *call) readBody() (string, reply) {
	body := c.text("body")
	if strings.TrimSpace(body) == "" || utf8.RuneCountInString(body) > maxNoteLength {
		return "", refuse(http.StatusBadRequest, `Bad request - Note {:note=>["can't be blank or too long"]}`)
	}
	next := c.item.fields
	body = c.item.interpret(c.user, body, &next)
	c.item.update(c.user, next)
	return body, reply{http.StatusAccepted, Object{"commands_changes": Object{}, "summary": []string{"Commands applied."}}}
}

func (c *call) write(d *discussion, show func(*note) Object) reply {
	body, otherwise := c.readBody()
	if body == "" {
		return otherwise
	}
	n := &note{author: c.user, body: body}
	// A reply leaves a resolved thread resolved, and turns a lone comment into an open one.
	if len(d.notes) > 0 && d.notes[0].isResolvable() && !d.isOpen() {
		n.resolvedBy, n.resolved = c.user, c.now()
	}
	if d.individual && len(d.notes) > 0 {
		d.individual, d.notes[0].updated = false, c.now()
	}
	c.item.add(d, n)
	n.announce(c.user, "create")
	return created(show(n))
}

func (c *call) createNote() reply {
	if c.isSet("internal") && !c.project.allows(c.user, Planner) {
		return forbidden()
	}
	return c.write(&discussion{individual: true, internal: c.isSet("internal")}, (*note).show)
}

func (c *call) addReply() reply {
	if c.discussion.individual && c.discussion.notes[0].system {
		return refuse(http.StatusBadRequest, "Bad request - Replies to system notes are not allowed.")
	}
	return c.write(c.discussion, (*note).show)
}

func (c *call) createDiscussion() reply {
	d := &discussion{}
	if c.has("position") {
		var at position
		if err := decode(c.encode(c.params["position"]), &at); err != nil {
			return badParameter("position " + err.Error())
		}
		if !c.item.fits(at) {
			return refuse(http.StatusBadRequest, `Bad request - Note {:line_code=>["can't be blank", "must be a valid line code"]}`)
		}
		// One on an older version is moved to the newest at once, if it can be.
		moved, found := c.project.trace(at, c.item.latest())
		if d.original, d.position, d.outdated = &at, &at, !found; found {
			d.position = &moved
		}
	}
	return c.write(d, func(*note) Object { return d.show() })
}

func (c *call) mayChangeNote() bool {
	return !c.note.system && (c.note.author == c.user || c.project.allows(c.user, Maintainer))
}

func (c *call) updateNote() reply {
	if !c.mayChangeNote() {
		return forbidden()
	}
	body, otherwise := c.readBody()
	if body == "" {
		return otherwise
	}
	c.note.body, c.note.updated, c.note.editedBy = body, c.now(), c.user
	c.note.announce(c.user, "update")
	return ok(c.note.show())
}

func (c *call) deleteNote() reply {
	if !c.mayChangeNote() {
		return forbidden()
	}
	d, isOther := c.note.discussion, func(n *note) bool { return n != c.note }
	d.notes, c.project.notes = where(d.notes, isOther), where(c.project.notes, isOther)
	return reply{http.StatusNoContent, []byte{}}
}

func (c *call) resolveDiscussion() reply {
	it, resolves := c.item, c.isSet("resolved")
	if !it.mayBeChangedBy(c.user) || !slices.ContainsFunc(c.discussion.notes, (*note).isResolvable) {
		return forbidden()
	}
	for _, n := range where(c.discussion.notes, func(n *note) bool { return n.isResolvable() && resolves == (n.resolvedBy == nil) }) {
		if n.updated, n.resolvedBy, n.resolved, n.resolvedByPush = c.now(), nil, (time.Time{}), false; resolves {
			n.resolvedBy, n.resolved = c.user, n.updated
		}
	}
	// Only the last open thread sends an event, and that does not say what happened.
	if resolves && !slices.ContainsFunc(it.discussions, (*discussion).isOpen) {
		it.addSystemNote(nil, c.user, "resolved all threads")
		it.announce(c.user, Object{"action": "update"}, Object{})
	}
	return c.getDiscussion()
}

func (c *call) getDiscussion() reply { return ok(c.discussion.show()) }

func (c *call) listDiscussions() reply { return page(c, c.visibleDiscussions(), (*discussion).show) }

func (c *call) listNotes() reply {
	if c.text("sort") == "asc" {
		return page(c, c.visibleNotes(), (*note).show)
	}
	return page(c, reversed(c.visibleNotes()), (*note).show)
}

func (c *call) listEvents() reply {
	if c.text("target_type") != "note" {
		return badParameter("target_type does not have a valid value")
	}
	return page(c, where(reversed(c.project.notes), func(n *note) bool { return !n.system && n.discussion.isVisibleTo(c.user) }), func(n *note) Object {
		return Object{
			"id": n.id, "project_id": c.project.ID, "action_name": "commented on", "target_id": n.id, "target_type": "Note",
			"author_id": n.author.ID, "author": n.author.brief(), "created_at": stamp(n.created), "note": n.show(),
		}
	})
}

func (a *award) show() Object { return Object{"id": a.id, "name": a.name, "user": a.user.brief()} }

func (c *call) listAwards() reply { return page(c, c.note.awards, (*award).show) }

func (c *call) award() reply {
	given := &award{id: c.nextID(), name: c.text("name"), user: c.user}
	if find(c.note.awards, func(a *award) bool { return a.name == given.name && a.user == c.user }) != nil {
		return notFound("Award Emoji Name has already been taken")
	}
	c.note.awards, c.note.updated = append(c.note.awards, given), c.now()
	return created(given.show())
}

var editorQuery = regexp.MustCompile(`(\w+): note\(id: "gid://gitlab/Note/(\d+)"\) \{ lastEditedBy \{ id \} \}`)

// graphQL answers one query: who last edited some notes.
func (c *call) graphQL() reply {
	if strings.Trim(editorQuery.ReplaceAllString(c.text("query"), ""), "{ }") != "" {
		c.unknown = append(c.unknown, c.text("query"))
		return ok(Object{"errors": []Object{{"message": "the query is unknown"}}})
	}
	data := Object{}
	for _, match := range editorQuery.FindAllStringSubmatch(c.text("query"), -1) {
		data[match[1]] = nil
		for _, p := range c.projects {
			for _, n := range where(p.notes, func(n *note) bool { return strconv.Itoa(n.id) == match[2] && n.discussion.isVisibleTo(c.user) }) {
				if data[match[1]] = (Object{"lastEditedBy": nil}); n.editedBy != nil {
					data[match[1]] = Object{"lastEditedBy": Object{"id": fmt.Sprint("gid://gitlab/User/", n.editedBy.ID)}}
				}
			}
		}
	}
	return ok(Object{"data": data})
}
