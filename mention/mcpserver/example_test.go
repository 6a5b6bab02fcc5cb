package mcpserver_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/kittest"
	"github.com/reviewkit/reviewkit/mention"
	"github.com/reviewkit/reviewkit/mention/mcpserver"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// bearer sends itself as the token of each request.
type bearer string

func (token bearer) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(req)
}

func Example() {
	ctx, store := context.Background(), kittest.NewThreadStore("reviewkit[bot]")
	// A real program gets the activity from a webhook.
	m, _ := mention.Normalize(reviewkit.Activity{
		Kind: reviewkit.ActivityCommented, Surface: reviewkit.SurfaceIssue,
		Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 3},
		Comment:      reviewkit.Comment{ID: "question", Body: "@reviewkit where is tax added?"},
	}, "")
	tracker := must(mention.NewTracker(store, mention.TrackerOptions{}))
	tracking := must(tracker.Start(ctx, m))

	token := rand.Text()
	server := httptest.NewServer(must(must(mcpserver.New(tracker.Tools(tracking), mcpserver.Options{})).Handler(token)))
	defer server.Close()

	// The agent is given the question, the address and the token.
	agent := must(mcp.NewClient(&mcp.Implementation{Name: "agent"}, nil).Connect(ctx,
		&mcp.StreamableClientTransport{Endpoint: server.URL, HTTPClient: &http.Client{Transport: bearer(token)}}, nil))
	defer func() { _ = agent.Close() }()
	must(agent.CallTool(ctx, &mcp.CallToolParams{Name: "update_comment", Arguments: map[string]string{"body": "In tax.go."}}))

	for _, comment := range must(store.Comments(ctx, reviewkit.ConversationRequest{Conversation: m.Conversation})) {
		belowMarkers := comment.Body[strings.LastIndex(comment.Body, "\n")+1:]
		fmt.Println(comment.Author.Login+":", belowMarkers)
	}
	// Output: reviewkit[bot]: In tax.go.
}
