package ghclient

import (
	"context"
	"slices"
	"time"

	"github.com/shurcooL/githubv4"

	"github.com/reviewkit/reviewkit"
)

// A page is one part of a GraphQL connection.
type page[Node any] struct {
	Nodes    []Node
	PageInfo struct {
		HasNextPage bool
		EndCursor   githubv4.String
	}
}

// allNodes returns the nodes of current and of every page after it.
func allNodes[Node any](op operation, current page[Node], fetch func(after *githubv4.String) (page[Node], error)) ([]Node, error) {
	nodes := current.Nodes
	seen := map[githubv4.String]bool{"": true}
	for current.PageInfo.HasNextPage {
		cursor := current.PageInfo.EndCursor
		if seen[cursor] {
			return nil, op.incomplete("a new cursor for the next page")
		}
		seen[cursor] = true
		var err error
		if current, err = fetch(&cursor); err != nil {
			return nil, err
		}
		nodes = append(nodes, current.Nodes...)
	}
	return nodes, nil
}

// selectFrom reads the fields of Listing from an issue or a pull request.
func selectFrom[Listing any](ctx context.Context, c *Client, op operation, number int, after *githubv4.String) (*Listing, error) {
	var query struct {
		Repository struct {
			Conversation *Listing `graphql:"issueOrPullRequest(number: $number)" json:"issueOrPullRequest"`
		} `graphql:"repository(owner: $owner, name: $name)"`
	}
	err := runQuery(ctx, c, op, &query, map[string]any{
		"owner":  githubv4.String(op.repo.owner),
		"name":   githubv4.String(op.repo.name),
		"number": githubv4.Int(number), //nolint:gosec // Its range was checked with the operation.
		"after":  after,
	})
	if err == nil && query.Repository.Conversation == nil {
		err = op.incomplete("the conversation")
	}
	return query.Repository.Conversation, err
}

// list reads all of the connection that Listing selects from an issue or a pull
// request. It is empty if the conversation's type has no such connection.
func list[Listing, Node any](ctx context.Context, c *Client, op operation, number int, pageOf func(Listing) page[Node]) ([]Node, error) {
	first, err := selectFrom[Listing](ctx, c, op, number, nil)
	if err != nil {
		return nil, err
	}
	return listFrom(ctx, c, op, number, *first, pageOf)
}

// listFrom is [list] for a connection whose first page has been read.
func listFrom[Listing, Node any](ctx context.Context, c *Client, op operation, number int, first Listing, pageOf func(Listing) page[Node]) ([]Node, error) {
	return allNodes(op, pageOf(first), func(after *githubv4.String) (page[Node], error) {
		next, err := selectFrom[Listing](ctx, c, op, number, after)
		if err != nil {
			return page[Node]{}, err
		}
		return pageOf(*next), nil
	})
}

type actorNode struct {
	Login string
	Type  string `graphql:"__typename" json:"__typename"`
}

// commentNode has the fields that comments of every kind share.
type commentNode struct {
	DatabaseID      string `graphql:"fullDatabaseId" json:"fullDatabaseId"`
	Author          actorNode
	ViewerDidAuthor bool
	Body            string
	URL             string
	CreatedAt       time.Time
	LastEditedAt    time.Time
}

func (n commentNode) comment(kind commentKind) reviewkit.Comment {
	return reviewkit.Comment{
		ID:        kind.id(n.DatabaseID),
		Author:    userOf(n.Author.Login, n.Author.Type),
		Mine:      n.ViewerDidAuthor,
		Body:      n.Body,
		URL:       n.URL,
		CreatedAt: n.CreatedAt,
		EditedAt:  n.LastEditedAt,
	}
}

type commentsFragment struct {
	Comments page[commentNode] `graphql:"comments(first: 100, after: $after)"`
}

type commentListing struct {
	// Issue only shapes the query: the reply has the same field for both types.
	Issue            commentsFragment `graphql:"... on Issue" json:"-"`
	commentsFragment `graphql:"... on PullRequest"`
}

func (l commentListing) page() page[commentNode] { return l.Comments }

// Comments implements [reviewkit.ThreadStore], in one request for each 100.
func (c *Client) Comments(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Comment, error) {
	op, err := reading("read the comments on", req.Conversation, readConversation)
	if err != nil {
		return nil, err
	}
	nodes, err := list(ctx, c, op, req.Conversation.Number, commentListing.page)
	if err != nil {
		return nil, err
	}
	return topLevelComments(nodes), nil
}

func topLevelComments(nodes []commentNode) []reviewkit.Comment {
	var comments []reviewkit.Comment
	for _, node := range nodes {
		comments = append(comments, node.comment(topLevelComment))
	}
	return comments
}

// pending is the state of a draft, which only its author sees.
const pending = "PENDING"

type reviewNode struct {
	commentNode
	State       string
	SubmittedAt time.Time
	Commit      struct{ Oid string }
}

type reviewsFragment struct {
	Reviews page[reviewNode] `graphql:"reviews(first: 100, after: $after)"`
}

type reviewListing struct {
	reviewsFragment `graphql:"... on PullRequest"`
}

func (l reviewListing) page() page[reviewNode] { return l.Reviews }

// Reviews implements [reviewkit.ThreadStore], in one request for each 100.
// GitHub adds an empty review for each reply in a thread.
func (c *Client) Reviews(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Review, error) {
	op, err := reading("read the reviews of", req.Conversation, readPulls)
	if err != nil {
		return nil, err
	}
	nodes, err := list(ctx, c, op, req.Conversation.Number, reviewListing.page)
	if err != nil {
		return nil, err
	}
	var reviews []reviewkit.Review
	for _, node := range nodes {
		if node.State == pending {
			continue
		}
		review := reviewkit.Review{Comment: node.comment(reviewBody), Verdict: verdictOf(node.State), Commit: node.Commit.Oid}
		review.CreatedAt = node.SubmittedAt
		reviews = append(reviews, review)
	}
	// GitHub lists a review by when its draft was begun.
	slices.SortStableFunc(reviews, func(a, b reviewkit.Review) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return reviews, nil
}

func verdictOf(state string) reviewkit.Verdict {
	switch state {
	case "APPROVED":
		return reviewkit.VerdictApprove
	case "CHANGES_REQUESTED":
		return reviewkit.VerdictRequestChanges
	case "DISMISSED":
		return reviewkit.VerdictDismissed
	default:
		return reviewkit.VerdictComment
	}
}
