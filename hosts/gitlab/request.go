package gitlab

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	gl "gitlab.com/gitlab-org/api/client-go/v3"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

const (
	pageSize = 100
	// wholeList is the number of pages after which a list that should have ended is an error.
	wholeList = 500
)

// routes name the spans of requests.
var routes = []string{
	"/api/v4/projects/{id}/merge_requests/{iid}/discussions", "/api/v4/projects/{id}/merge_requests/{rest...}",
	"/api/v4/projects/{id}/issues/{rest...}", "/api/v4/projects/{id}/repository/{rest...}", "/api/v4/{rest...}",
}

// transport adds GitLab's rate limit header, and a write's precondition, to hostkit's.
type transport struct {
	base  *hostkit.Transport
	clock reviewkit.Clock
}

// preconditionKey holds a [hostkit.Call.Precondition] in a request's context.
type preconditionKey struct{}

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	call := hostkit.Call{Write: req.Method != http.MethodGet && !strings.HasSuffix(req.URL.Path, gl.GraphQLAPIEndpoint), Check: func(reply hostkit.Reply) error {
		if reset, _ := strconv.ParseInt(reply.Header.Get("RateLimit-Reset"), 10, 64); reset > 0 && reply.Status == http.StatusTooManyRequests {
			wait := max(time.Unix(reset, 0).Sub(t.clock.Now()), time.Second)
			return &reviewkit.Error{Kind: reviewkit.ErrRateLimited, Message: "GitLab's rate limit is reached", RetryAfter: wait}
		}
		return nil
	}}
	call.Precondition, _ = req.Context().Value(preconditionKey{}).(func() error)
	reply, err := t.base.Do(req, call)
	if err != nil {
		return nil, err
	}
	return reply.Response(req), nil
}

// An operation is one method's requests. It keeps the first error, and after that it sends
// nothing and every reply is a zero value. So a method looks at the error once, at its end.
type operation struct {
	*Client
	ctx    context.Context
	action string
	in     reviewkit.Conversation
	// project and item start the routes of the project, and of the conversation.
	project, item string
	editors       struct {
		Data map[string]struct{ LastEditedBy json.RawMessage }
	}
	err error
}

// onProject starts an operation. Action completes "cannot ... acme/shop".
func (c *Client) onProject(ctx context.Context, action, repo string) *operation {
	op := &operation{Client: c, ctx: ctx, action: action + " " + hostkit.Quote(repo), project: "projects/" + gl.PathEscape(repo), err: ctx.Err()}
	op.require(repoPattern.MatchString(repo), reviewkit.ErrInvalid, "that is not a project's name; write it as group/project")
	return op
}

func (c *Client) on(ctx context.Context, action string, in reviewkit.Conversation) *operation {
	op := c.onProject(ctx, action, in.Repo)
	op.in, op.item, op.action = in, op.project+pathOf(in), op.action+c.Traits().Reference(in)
	return op
}

func (op *operation) keep(err error) { op.err = cmp.Or(op.err, err) }

func (op *operation) require(holds bool, kind error, otherwise string) {
	if !holds {
		op.keep(&reviewkit.Error{Kind: kind, Message: "cannot " + op.action + ": " + otherwise, Service: reviewkit.ServiceHost})
	}
}

// result is what a method returns: the value, or the operation's error.
func result[T any](op *operation, value T) (none T, _ error) {
	if op.err != nil {
		return none, op.err
	}
	return value, nil
}

var advice = map[int]string{
	http.StatusUnauthorized:     "; " + signInAdvice,
	http.StatusForbidden:        "; give the token the api scope, and its account the Developer role",
	http.StatusMethodNotAllowed: "; if the project has moved, use its new name",
}

// try sends a request, and leaves its error to the caller. Params is nil or one of the
// official client's options. The reply goes into an [io.Writer], or is decoded.
func (op *operation) try(method, route string, params, reply any, options ...gl.RequestOptionFunc) (*gl.Response, error) {
	req, err := op.api.NewRequest(method, route, params, append(options, gl.WithContext(op.ctx)))
	if op.keep(err); op.err != nil {
		return &gl.Response{}, nil
	}
	resp, err := op.api.Do(req, reply)
	if refusal, ok := errors.AsType[*gl.ErrorResponse](err); ok {
		said := errors.New(strings.TrimSuffix(strings.TrimPrefix(refusal.Message, "{message: "), "}"))
		return resp, fmt.Errorf("%w%s", hostkit.Explain(op.action, resp.Response, said), advice[resp.StatusCode])
	}
	resp = cmp.Or(resp, &gl.Response{})
	return resp, hostkit.Explain(op.action, resp.Response, err)
}

func send[T any](op *operation, method, route string, params any) (reply T) {
	_, err := op.try(method, route, params, &reply)
	op.keep(err)
	return reply
}

func get[T any](op *operation, route string) T { return send[T](op, http.MethodGet, route, nil) }

// getIfAny is get for what may be missing, or hidden from the token.
func getIfAny[T any](op *operation, route string) (reply T) {
	if _, err := op.try(http.MethodGet, route, nil, &reply); !isMissing(err) && !errors.Is(err, reviewkit.ErrForbidden) {
		op.keep(err)
	}
	return reply
}

// list reads a list's first pages. Only the query of a next page's link is used, so the token
// stays on its site.
func list[T any](op *operation, route string, params any, pages int) (items []T) {
	next := gl.WithKeysetPaginationParameters("?per_page=" + strconv.Itoa(pageSize))
	var more bool
	for range pages {
		var page []T
		resp, err := op.try(http.MethodGet, route, params, &page, next)
		op.keep(err)
		items = append(items, page...)
		if next, more = gl.WithNext(resp); !more {
			return items
		}
	}
	op.require(pages != wholeList, reviewkit.ErrTooLarge, "one of its lists does not end")
	return items
}

func invalid(format string, args ...any) error {
	return reviewkit.Errorf(reviewkit.ErrInvalid, format, args...)
}

func isMissing(err error) bool { return errors.Is(err, reviewkit.ErrNotFound) }

// says reports whether an error quotes these words of GitLab's.
func says(err error, words string) bool { return err != nil && strings.Contains(err.Error(), words) }

// valueOf returns the zero value for a null.
func valueOf[T any](p *T) T { return *cmp.Or(p, new(T)) }
