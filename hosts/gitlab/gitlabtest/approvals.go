package gitlabtest

import (
	"net/http"
	"slices"
)

func (it *item) canBeApprovedBy(user *User) bool {
	return it.kind == mergeRequests && it.project.allows(user, Developer) && !slices.Contains(it.approvers, user) &&
		(user != it.author || !it.project.opts.NoAuthorApproval)
}

// setApproval reports whether it changed anything.
func (it *item) setApproval(user *User, approves bool) bool {
	action := "approved"
	switch {
	case approves && it.canBeApprovedBy(user):
		it.approvers = append(it.approvers, user)
	case !approves && slices.Contains(it.approvers, user):
		it.approvers, action = where(it.approvers, func(u *User) bool { return u != user }), "unapproved"
	default:
		return false
	}
	it.addSystemNote(nil, user, action+" this merge request")
	if len(it.versions) > 0 {
		it.announce(user, Object{"action": action}, Object{})
	}
	return true
}

func (c *call) getApprovals() reply {
	it := c.item
	return ok(Object{
		"approved": len(it.approvers) > 0, "user_has_approved": slices.Contains(it.approvers, c.user), "user_can_approve": it.canBeApprovedBy(c.user),
		"approved_by": each(it.approvers, func(u *User) Object { return Object{"user": u.brief()} }),
	})
}

func (c *call) approve() reply {
	switch {
	case !c.project.allows(c.user, Developer):
		return forbidden()
	case c.has("sha") && c.text("sha") != c.item.head():
		return reply{http.StatusConflict, Object{"message": "SHA does not match HEAD of source branch: " + c.item.head()}}
	case !c.item.setApproval(c.user, true):
		return refuse(http.StatusUnauthorized, "Unauthorized")
	}
	return created(c.getApprovals().body)
}

func (c *call) unapprove() reply {
	switch {
	case !c.project.allows(c.user, Developer):
		return forbidden()
	case !c.item.setApproval(c.user, false):
		return notFound("")
	}
	return created(c.getApprovals().body)
}
