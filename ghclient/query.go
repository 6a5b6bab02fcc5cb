package ghclient

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/shurcooL/githubv4"
)

// runQuery has githubv4 build a query from the type of result, and encoding/json
// decode the reply, which is several times faster at it. So a fragment must be an
// embedded struct, and a field needs a json tag unless it has GitHub's name.
func runQuery[Result any](ctx context.Context, c *Client, op operation, result *Result, variables map[string]any) error {
	t := c.transport(op)
	t.graphQL = true
	api := githubv4.NewEnterpriseClient(c.at.graphQL.String(), &http.Client{Transport: decodingTransport[Result]{t, result}})
	return t.outcome(api.Query(ctx, result, variables))
}

// decodingTransport decodes a reply's data itself, and leaves githubv4 none.
type decodingTransport[Result any] struct {
	next   *transport
	result *Result
}

func (d decodingTransport[Result]) RoundTrip(req *http.Request) (*http.Response, error) {
	got, err := d.next.deliver(req)
	if err != nil {
		d.next.failure = err
		return nil, err
	}
	envelope := struct {
		Data   *Result  `json:"data"`
		Errors []detail `json:"errors"`
	}{Data: d.result}
	if err := json.Unmarshal(got.body, &envelope); err != nil {
		return nil, err
	}
	if len(envelope.Errors) > 0 {
		return nil, errors.New("its data is partial")
	}
	got.body = []byte("{}")
	return got.response(req), nil
}
