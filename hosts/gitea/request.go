package gitea

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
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

// An operation is one method's work on a repository, or on one of its conversations.
type operation struct {
	*Client
	*session
	action      string
	owner, repo string
	number      int64
}

// inRepo starts an operation. Action completes "cannot ... acme/shop".
func (c *Client) inRepo(ctx context.Context, action, repo string) (op operation, err error) {
	op = operation{Client: c, action: action + " " + repo}
	if op.owner, op.repo, err = splitRepo(repo); err == nil {
		op.session, err = c.connect(ctx)
	}
	return op, err
}

func (c *Client) inConversation(ctx context.Context, action string, conversation reviewkit.Conversation) (operation, error) {
	if conversation.Number < 1 {
		return operation{}, invalid("%d is not the number of an issue or a pull request", conversation.Number)
	}
	op, err := c.inRepo(ctx, action, conversation.Repo)
	op.action, op.number = action+" "+conversation.String(), int64(conversation.Number)
	return op, err
}

func (op operation) explain(resp *sdk.Response, err error) error {
	return explain(op.action, resp, err)
}

func (op operation) fail(kind error, format string, args ...any) error {
	return &reviewkit.Error{Kind: kind, Message: "cannot " + op.action + ": " + fmt.Sprintf(format, args...), Service: reviewkit.ServiceHost}
}

func explain(action string, resp *sdk.Response, err error) error {
	if resp == nil {
		return hostkit.Explain(action, nil, err)
	}
	return hostkit.Explain(action, resp.Response, err)
}

func hasStatus(resp *sdk.Response, status int) bool { return resp != nil && resp.StatusCode == status }

func invalid(format string, args ...any) error {
	return reviewkit.Errorf(reviewkit.ErrInvalid, format, args...)
}

// allPages reads a list to its end. Not every list has a Link header, and X-Total-Count
// includes what the account may not see, such as other people's draft reviews.
func allPages[T any](op operation, list func(sdk.ListOptions) ([]T, *sdk.Response, error)) (all []T, _ error) {
	for page := 1; page <= maxPages; page++ {
		items, resp, err := list(sdk.ListOptions{Page: page, PageSize: pageSize})
		if err != nil {
			return nil, op.explain(resp, err)
		}
		all = append(all, items...)
		if total, known := totalOf(resp); known && len(all) >= total || len(items) == 0 && page*pageSize >= total {
			return all, nil
		}
	}
	return nil, op.fail(reviewkit.ErrTooLarge, "a list has over %d pages", maxPages)
}

func totalOf(resp *sdk.Response) (total int, known bool) {
	total, err := strconv.Atoi(resp.Header.Get("X-Total-Count"))
	return total, err == nil
}

// A context with a func() error under this key makes it the [hostkit.Call.Precondition] of its requests.
type preconditionKey struct{}

// sender is the SDK's transport.
type sender struct{ transport *hostkit.Transport }

func (s sender) RoundTrip(req *http.Request) (*http.Response, error) {
	call := hostkit.Call{Write: req.Method != http.MethodGet}
	call.Precondition, _ = req.Context().Value(preconditionKey{}).(func() error)
	if req.Body != nil {
		defer req.Body.Close()
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return nil, err
		}
		req = req.Clone(req.Context())
		req.Body = io.NopCloser(bytes.NewReader(escapeNonASCII(body)))
	}
	reply, err := s.transport.Do(req, call)
	if err != nil {
		return nil, err
	}
	return reply.Response(req), nil
}

// escapeNonASCII rewrites JSON in ASCII, because Gitea damages some of the other
// characters in a long request.
func escapeNonASCII(json []byte) (escaped []byte) {
	for _, unit := range utf16.Encode(bytes.Runes(json)) {
		if unit < utf8.RuneSelf {
			escaped = append(escaped, byte(unit))
		} else {
			escaped = fmt.Appendf(escaped, `\u%04x`, unit)
		}
	}
	return escaped
}

// routesOf returns the templates that name the spans of requests.
func routesOf(site hostkit.Site) (routes []string) {
	address, _ := url.Parse(site.String()) // A site is a valid address.
	root := address.Path + "/api/v1"
	for _, route := range []string{
		"", "/assignees", "/reviewers", "/collaborators/{user}/permission", "/branches/{branch...}",
		"/git/trees/{sha}", "/raw/{path...}", "/statuses/{sha}", "/commits/{sha}/statuses",
		"/issues/comments", "/issues/comments/{id}", "/issues/comments/{id}/reactions",
		"/issues/{number}", "/issues/{number}/comments", "/issues/{number}/timeline",
		"/pulls", "/pulls/{number}", "/pulls/{number}/reviews", "/pulls/{number}/reviews/{id}",
		"/pulls/{number}/reviews/{id}/comments", "/pulls/{number}/reviews/{id}/dismissals",
		"/pulls/{number}/comments/{id}/replies", "/pulls/comments/{id}/resolve", "/pulls/comments/{id}/unresolve",
	} {
		routes = append(routes, root+"/repos/{owner}/{repo}"+route)
	}
	return append(routes, root+"/user", root+"/users/{user}", root+"/version", root+"/repositories/{id}")
}
