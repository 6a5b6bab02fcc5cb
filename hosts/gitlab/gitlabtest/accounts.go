package gitlabtest

import (
	"crypto/rand"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Role is an access level.
type Role int

// The roles.
const (
	Guest      Role = 10
	Planner    Role = 15
	Reporter   Role = 20
	Developer  Role = 30
	Maintainer Role = 40
	Owner      Role = 50
)

// User is an account with one access token.
type User struct {
	ID           int
	Login, Token string

	server *Server
	opts   UserOptions
}

// UserOptions describe an account. The zero value is a person whose token has the api scope.
type UserOptions struct {
	Bot, Blocked bool
	// ReadOnly gives the token the scope read_api.
	ReadOnly bool
}

// AddUser makes an account.
func (s *Server) AddUser(login string, opts UserOptions) *User {
	defer s.lock()()
	user := &User{ID: s.nextID(), Login: login, Token: "glpat-" + rand.Text(), server: s, opts: opts}
	s.users = append(s.users, user)
	return user
}

type membership struct {
	role    Role
	expires time.Time
}

// AddMember gives a user a role in a project, or in a group and all below it.
func (s *Server) AddMember(projectOrGroup string, user *User, role Role) {
	s.AddMemberUntil(projectOrGroup, user, role, time.Time{})
}

// AddMemberUntil is [Server.AddMember] with a last day. An expired member is still listed,
// as on GitLab before its daily job has run.
func (s *Server) AddMemberUntil(projectOrGroup string, user *User, role Role, expires time.Time) {
	defer s.lock()()
	if s.members[projectOrGroup] == nil {
		s.members[projectOrGroup] = map[*User]membership{}
	}
	s.members[projectOrGroup][user] = membership{role, expires}
}

// membershipOf returns the highest that a user has in the project or a group above it.
func (p *Project) membershipOf(user *User) (highest membership) {
	for name := p.Path; name != "."; name = path.Dir(name) {
		if m := p.server.members[name][user]; m.role > highest.role {
			highest = m
		}
	}
	return highest
}

func (p *Project) allows(user *User, role Role) bool { return p.membershipOf(user).role >= role }

func (p *Project) isVisibleTo(user *User) bool { return p.opts.Public || p.allows(user, Guest) }

func (p *Project) showsCodeTo(user *User) bool { return p.opts.Public || p.allows(user, Reporter) }

func (s *Server) userWithToken(token string) *User {
	return find(s.users, func(u *User) bool { return u.Token == token })
}

func find[T any](items []*T, is func(*T) bool) *T {
	if i := slices.IndexFunc(items, is); i >= 0 {
		return items[i]
	}
	return nil
}

// brief is a user as lists and notes show one, which does not say whether it is a bot.
func (u *User) brief() Object {
	if u == nil {
		return nil
	}
	state := "active"
	if u.opts.Blocked {
		state = "blocked"
	}
	return Object{"id": u.ID, "username": u.Login, "name": u.Login, "state": state, "avatar_url": nil, "web_url": u.server.URL + "/" + u.Login}
}

func (c *call) currentUser() reply { return ok(with(c.user.brief(), Object{"bot": c.user.opts.Bot})) }

func (c *call) namedUser() *User {
	return find(c.users, func(u *User) bool { return strconv.Itoa(u.ID) == c.path["user"] })
}

func (c *call) getUser() reply {
	if user := c.namedUser(); user != nil {
		return ok(with(user.brief(), Object{"bot": user.opts.Bot}))
	}
	return notFound("User")
}

func (c *call) listUsers() reply {
	return page(c, where(c.users, func(u *User) bool { return !c.has("username") || strings.EqualFold(u.Login, c.text("username")) }), (*User).brief)
}

func (c *call) ownToken() reply {
	scope := "api"
	if c.user.opts.ReadOnly {
		scope = "read_api"
	}
	return ok(Object{"id": c.user.ID, "name": "test", "user_id": c.user.ID, "active": true, "revoked": false, "scopes": []string{scope}})
}

func (c *call) getMember() reply {
	user := c.namedUser()
	m := c.project.membershipOf(user)
	if m.role == 0 {
		return notFound("")
	}
	member := with(user.brief(), Object{"access_level": m.role, "expires_at": nil})
	if !m.expires.IsZero() {
		member["expires_at"] = m.expires.Format(time.DateOnly)
	}
	return ok(member)
}
