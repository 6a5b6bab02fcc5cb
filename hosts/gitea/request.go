package gitea

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	sdk "gitea.dev/sdk"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

const (
	// pageSize is Gitea's usual limit. A server may have a lower one.
	pageSize = 50
	maxPages = 200
)

// routes name the spans of requests.
var routes = []string{
	"/api/v1/repos/{owner}/{repo}/pulls/{number}/reviews/{rest...}", "/api/v1/repos/{owner}/{repo}/pulls/{rest...}",
	"/api/v1/repos/{owner}/{repo}/issues/{rest...}", "/api/v1/repos/{rest...}", "/api/v1/{rest...}",
}

// An operation is one method's requests. It keeps the first error, and after that it sends
// nothing and every reply is a zero value. So a method looks at the error once, at its end.
type operation struct {
	*Client
	session
	ctx                 context.Context
	action, owner, repo string
	number              int64
	// beforeWrite is called before each attempt at a write, when every wait is over.
	beforeWrite func() error
	err         error
}

// A session is the token's account, and whether the server has the routes that resolve and reply.
type session struct {
	userID            int64
	resolves, replies bool
}

type operationKey struct{}

// start begins an operation. Action completes "cannot ...".
func (c *Client) start(ctx context.Context, action string, err error) *operation {
	op := &operation{Client: c, session: valueOf(c.session.Load()), action: action, err: cmp.Or(ctx.Err(), err)}
	op.ctx = context.WithValue(ctx, operationKey{}, op)
	if op.userID == 0 && op.err == nil {
		op.action = "use GITEA_TOKEN on " + c.site.String()
		op.userID = one(c.api.Users.GetMyUserInfo(op.ctx)).in(op).ID
		version := versionOf(got(c.api.Meta.ServerVersion(op.ctx)).in(op))
		op.resolves, op.replies = slices.Compare(version, []int{1, 26}) >= 0, slices.Compare(version, []int{1, 27, 3}) >= 0
		if op.action = action; op.err == nil {
			c.session.Store(new(op.session))
		}
	}
	return op
}

func (c *Client) inRepo(ctx context.Context, action, repo string) *operation {
	owner, name, err := splitRepo(repo)
	op := c.start(ctx, action+" "+repo, err)
	op.owner, op.repo = owner, name
	return op
}

func (c *Client) on(ctx context.Context, action string, in reviewkit.Conversation) *operation {
	op := c.inRepo(ctx, action, in.Repo)
	op.action, op.number = action+" "+in.String(), int64(in.Number)
	op.require(in.Number > 0, reviewkit.ErrInvalid, "no issue or pull request has such a number")
	return op
}

func (op *operation) keep(err error) { op.err = cmp.Or(op.err, err) }

func (op *operation) require(holds bool, kind error, otherwise string, args ...any) {
	if !holds {
		cause := hostkit.Quote(fmt.Sprintf(otherwise, args...))
		op.keep(&reviewkit.Error{Kind: kind, Message: "cannot " + op.action + ": " + cause, Service: reviewkit.ServiceHost})
	}
}

// check keeps the error of one of the SDK's calls.
func (op *operation) check(resp *sdk.Response, err error) {
	op.keep(hostkit.Explain(op.action, valueOf(resp).Response, err))
}

// result is what a method returns: the value, or the operation's error.
func result[T any](op *operation, value T) (none T, _ error) {
	if op.err != nil {
		return none, op.err
	}
	return value, nil
}

// An answer is what one of the SDK's calls returned.
type answer[T any] struct {
	value T
	resp  *sdk.Response
	err   error
}

func got[T any](value T, resp *sdk.Response, err error) answer[T] { return answer[T]{value, resp, err} }

func one[T any](v *T, resp *sdk.Response, err error) answer[T] { return got(valueOf(v), resp, err) }

func (a answer[T]) in(op *operation) T {
	op.check(a.resp, a.err)
	return a.value
}

func (a answer[T]) is(status int) bool { return a.resp != nil && a.resp.StatusCode == status }

// total is the length of the whole list, with what the account may not see, or 0 if it is not given.
func (a answer[T]) total() int {
	total, _ := strconv.Atoi(valueOf(valueOf(a.resp).Response).Header.Get("X-Total-Count"))
	return total
}

// allPages reads a list to its end. Not every list has a Link header.
func allPages[T any](op *operation, list func(sdk.ListOptions) answer[[]T]) (all []T) {
	for number := 1; op.err == nil; number++ {
		page := list(sdk.ListOptions{Page: number, PageSize: pageSize})
		all = append(all, page.in(op)...)
		if len(page.value) == 0 && number*pageSize >= page.total() || page.total() > 0 && len(all) >= page.total() {
			break
		}
		op.require(number < maxPages, reviewkit.ErrTooLarge, "one of its lists does not end")
	}
	return all
}

// sender is the SDK's transport.
type sender struct{ transport *hostkit.Transport }

func (s sender) RoundTrip(req *http.Request) (*http.Response, error) {
	op, _ := req.Context().Value(operationKey{}).(*operation)
	body, err := io.ReadAll(cmp.Or[io.ReadCloser](req.Body, http.NoBody))
	if err := cmp.Or(op.err, err); err != nil {
		return nil, err
	}
	// Gitea damages some of the characters beyond ASCII in long JSON, unless they are escaped.
	var escaped []byte
	for _, unit := range utf16.Encode(bytes.Runes(body)) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	req = req.Clone(req.Context())
	req.Body = io.NopCloser(bytes.NewReader(escaped))
	call := hostkit.Call{Write: req.Method != http.MethodGet}
	if call.Write {
		call.Precondition = op.beforeWrite
	}
	reply, err := s.transport.Do(req, call)
	if err != nil {
		return nil, err
	}
	return reply.Response(req), nil
}

func invalid(format string, args ...any) error {
	return reviewkit.Errorf(reviewkit.ErrInvalid, format, args...)
}

func isMissing(err error) bool { return errors.Is(err, reviewkit.ErrNotFound) }

// valueOf returns the zero value for a null.
func valueOf[T any](p *T) T { return *cmp.Or(p, new(T)) }

// find returns the first item that matches, or the zero value.
func find[T any](items []T, matches func(T) bool) (found T) {
	if at := slices.IndexFunc(items, matches); at >= 0 {
		found = items[at]
	}
	return found
}
