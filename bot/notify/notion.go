package notify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/redact"
)

const (
	notionURL     = "https://api.notion.com"
	notionVersion = "2025-09-03"
	// notionInterval keeps under three requests a second.
	notionInterval = 350 * time.Millisecond
)

var (
	notionID    = regexp.MustCompile(`^[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){3}-?[0-9a-fA-F]{12}$`)
	headerToken = regexp.MustCompile(`^[!-~]+$`)
)

// NotionOptions configures [NewNotion].
type NotionOptions struct {
	// Token is the secret of an integration that may read and insert content. It is required.
	Token string
	// ParentPageID names the page that holds the reviews, with or without
	// dashes. It is required.
	ParentPageID string
	// BaseURL defaults to https://api.notion.com.
	BaseURL string
	// HTTPClient and Clock default to the standard ones.
	HTTPClient *http.Client
	Clock      reviewkit.Clock
}

// Notion gives the report of each review a page, and adds to that page the
// report of each job whose ParentID names the review. It ignores all other
// events.
//
// It keeps its state in Notion alone, so another process can add a follow-up,
// and a repeated report adds only what is missing.
type Notion struct {
	baseURL, parentID string
	service           *service
}

// NewNotion returns a notifier that writes below one page. It sends no request.
func NewNotion(opts NotionOptions) (*Notion, error) {
	token, parentID := strings.TrimSpace(opts.Token), strings.TrimSpace(opts.ParentPageID)
	baseURL := strings.TrimRight(cmp.Or(opts.BaseURL, notionURL), "/")
	if !headerToken.MatchString(token) {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "the Notion token is empty or malformed; copy the integration's secret")
	}
	if !notionID.MatchString(parentID) {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "the Notion parent page ID is not an ID; copy the 32 hex digits that end the path of the page's URL")
	}
	if _, ok := webURL(baseURL); !ok {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "the Notion base URL is not an http or https URL; leave it empty for %s", notionURL)
	}
	return &Notion{baseURL: baseURL, parentID: parentID, service: service{
		name: "Notion", interval: notionInterval,
		hint:    "check the token, and that its integration is connected to the parent page and may read and insert content",
		header:  http.Header{"Authorization": {"Bearer " + token}, "Notion-Version": {notionVersion}, "Content-Type": {"application/json"}},
		secrets: redact.New(token),
	}.withDefaults(opts.HTTPClient, opts.Clock)}, nil
}

// Notify implements [reviewkit.Notifier]. It sends under three requests a second, and
// tries a report up to four times. Two processes that send one report at the same
// moment can both add it.
//
// A report is cut at 400,000 characters. Nested lists are flattened, table rows
// become paragraphs, and code is not highlighted.
func (n *Notion) Notify(ctx context.Context, event reviewkit.Event) error {
	isReview := event.JobKind == "review"
	if event.Kind != reviewkit.EventReport || event.Progress.Step != "complete" || !isReview && event.ParentID == "" {
		return nil
	}
	// The digest covers the text, since a job that failed may report again.
	digest := fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", event.JobID, subject(event), event.Error, event.Markdown)))
	blocks, tag := reportBlocks(event), titleTag(cmp.Or(event.JobID, digest))
	if !isReview {
		blocks, tag = slices.Insert(blocks, 0, plain(title, "Follow-up: "+subject(event)+titleTag(cmp.Or(event.JobID, digest)))), titleTag(event.ParentID)
	}
	parts := notionParts(blocks, digest)

	// Each attempt looks before it writes, so even a lost reply is safe to retry.
	return n.service.attempt(ctx, reviewkit.IsTransient, func() error {
		pageID, err := n.findPage(ctx, tag)
		if err == nil && pageID == "" && isReview {
			pageID, err = n.createPage(ctx, subject(event)+tag)
		}
		if err != nil || pageID == "" {
			return err
		}
		return n.appendMissing(ctx, pageID, parts)
	})
}

// titleTag returns the end of the title of a job's page. An ID that a title
// cannot hold as it is gets a digest, so that no two jobs share a tag.
func titleTag(jobID string) string {
	if label(jobID) != jobID || strings.ContainsAny(jobID, "[]") {
		return fmt.Sprintf(" [%.16x]", sha256.Sum256([]byte(jobID)))
	}
	return " [" + jobID + "]"
}

// findPage returns the ID of the page with that tag, or "".
func (n *Notion) findPage(ctx context.Context, tag string) (pageID string, err error) {
	err = n.eachChild(ctx, n.parentID, func(child notionBlock) bool {
		if strings.HasSuffix(child.ChildPage.Title, tag) {
			pageID = child.ID
		}
		return pageID == ""
	})
	return pageID, err
}

func (n *Notion) createPage(ctx context.Context, name string) (string, error) {
	var page notionPage
	page.Parent.PageID, page.Properties.Title.Title = n.parentID, richTexts(span{text: name})
	body, err := json.Marshal(page)
	if err != nil {
		return "", err
	}
	reply, err := n.service.call(ctx, http.MethodPost, n.baseURL+"/v1/pages", body)
	if err != nil {
		return "", err
	}
	var created notionBlock
	if json.Unmarshal(reply, &created) != nil || created.ID == "" {
		return "", reviewkit.Errorf(reviewkit.ErrUnknownOutcome, "the reply from Notion has no ID for the new page")
	}
	return created.ID, nil
}

func (n *Notion) appendMissing(ctx context.Context, pageID string, parts []notionPart) error {
	present := map[string]bool{}
	if err := n.eachChild(ctx, pageID, func(child notionBlock) bool {
		present[child.Paragraph.String()] = true
		return true
	}); err != nil {
		return err
	}
	for _, part := range parts {
		if present[part.footer] {
			continue
		}
		body, err := json.Marshal(part)
		if err != nil {
			return err
		}
		if _, err := n.service.call(ctx, http.MethodPatch, n.childrenURL(pageID), body); err != nil {
			return err
		}
	}
	return nil
}

// eachChild visits a page's blocks in order, until visit returns false.
func (n *Notion) eachChild(ctx context.Context, pageID string, visit func(notionBlock) bool) error {
	query, seen := url.Values{"page_size": {"100"}}, map[string]bool{"": true}
	for {
		reply, err := n.service.call(ctx, http.MethodGet, n.childrenURL(pageID)+"?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		var list notionList
		if json.Unmarshal(reply, &list) != nil || list.Object != "list" || list.HasMore && seen[list.NextCursor] {
			return reviewkit.Errorf(reviewkit.ErrUnavailable, "cannot list the page's blocks: the reply from Notion is not a list, or repeats a cursor")
		}
		for _, child := range list.Results {
			if !visit(child) {
				return nil
			}
		}
		if !list.HasMore {
			return nil
		}
		seen[list.NextCursor] = true
		query.Set("start_cursor", list.NextCursor)
	}
}

func (n *Notion) childrenURL(pageID string) string {
	return n.baseURL + "/v1/blocks/" + url.PathEscape(pageID) + "/children"
}
