package notify_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot/notify"
	"github.com/reviewkit/reviewkit/kittest"
)

const (
	webhookSecret = "s3cretWebhookKey0123"
	notionToken   = "dummy-notion-token"
	parentPage    = "0123456789abcdef0123456789abcdef"
)

func report(job, id, parentID, markdown string) reviewkit.Event {
	return reviewkit.Event{
		Kind: reviewkit.EventReport, JobKind: job, JobID: id, ParentID: parentID, Markdown: markdown,
		Progress: reviewkit.Progress{Step: "complete"}, Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: 7},
	}
}

func units(s string) int { return len(utf16.Encode([]rune(s))) }

// A fault replaces the reply to one request. If it lands, the request has its effect first.
type fault struct {
	status     int
	retryAfter string
	lands      bool
}

// A mock is the part that both services share: a rate limit, and faults by
// the request's number, from 1.
type mock struct {
	*httptest.Server
	clock  *kittest.Clock
	faults map[int]fault

	mu       sync.Mutex
	arrivals []time.Time
}

func (m *mock) start(t *testing.T, perSecond int, handle func(*http.Request, []byte) (status int, reply string)) {
	m.clock = kittest.NewClock(time.Unix(1000, 0))
	m.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		m.mu.Lock()
		defer m.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		m.arrivals = append(m.arrivals, m.clock.Now())
		if n := len(m.arrivals); n > perSecond && m.arrivals[n-1].Sub(m.arrivals[n-1-perSecond]) < time.Second {
			t.Errorf("request %d is over the rate limit", n)
		}
		f, faulty := m.faults[len(m.arrivals)]
		status, reply := f.status, "refused\n"+r.URL.Path+" "+r.Header.Get("Authorization")
		if !faulty {
			status, reply = handle(r, body)
		} else if f.lands {
			handle(r, body)
		}
		w.Header().Set("Retry-After", f.retryAfter)
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, reply)
	}))
	t.Cleanup(m.Close)
}

func decodeStrictly[T any](body []byte) (value T, err error) {
	decoder := json.NewDecoder(strings.NewReader(string(body)))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&value)
	return value, err
}

type slackMock struct {
	mock
	messages []string
}

var slackLink = regexp.MustCompile(`(?m)<https?://[^<>|\s]+\|[^<>]+>|^>`)

func newSlack(t *testing.T) (*notify.Slack, *slackMock) {
	m := &slackMock{}
	m.start(t, 1, m.handle)
	slack, err := notify.NewSlack(notify.SlackOptions{WebhookURL: m.URL + "/services/T1/B1/" + webhookSecret, Clock: m.clock})
	require.NoError(t, err)
	return slack, m
}

// handle also refuses all that could ping: any bracket outside a web link.
func (m *slackMock) handle(r *http.Request, body []byte) (int, string) {
	message, err := decodeStrictly[struct {
		Text        string
		UnfurlLinks bool `json:"unfurl_links"`
		UnfurlMedia bool `json:"unfurl_media"`
		Blocks      []struct {
			Type string
			Text struct {
				Type, Text string
				Verbatim   bool
			}
		}
	}](body)
	if err != nil || r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" ||
		message.Text == "" || strings.ContainsAny(message.Text, "<>") || len(message.Blocks) > 50 {
		return http.StatusBadRequest, "invalid_payload"
	}
	var sections []string
	for _, b := range message.Blocks {
		if b.Type != "section" || b.Text.Type != "mrkdwn" || !b.Text.Verbatim || b.Text.Text == "" || units(b.Text.Text) > 3000 ||
			strings.ContainsAny(slackLink.ReplaceAllString(b.Text.Text, ""), "<>") {
			return http.StatusBadRequest, "invalid_blocks"
		}
		sections = append(sections, b.Text.Text)
	}
	whole := strings.Join(sections, "\n\n")
	if units(whole) > 13_000 {
		return http.StatusBadRequest, "msg_blocks_too_long"
	}
	m.messages = append(m.messages, whole)
	return http.StatusOK, "ok"
}

type notionMock struct {
	mock
	// children holds each page's blocks as JSON, and lines holds them as "type: text".
	children, lines map[string][]string
	titles          []string
}

type notionTexts []struct {
	Type string
	Text struct {
		Content string
		Link    *struct{ URL string }
	}
	Annotations struct{ Bold, Italic, Strikethrough, Code bool }
}

func (texts notionTexts) check() (whole string, ok bool) {
	for _, t := range texts {
		if t.Type != "text" || units(t.Text.Content) > 2000 {
			return "", false
		}
		if link := t.Text.Link; link != nil {
			if parsed, err := url.Parse(link.URL); err != nil || parsed.Host == "" || len(link.URL) > 2000 {
				return "", false
			}
		}
		whole += t.Text.Content
	}
	return whole, texts != nil && len(texts) <= 100
}

func newNotionMock(t *testing.T) *notionMock {
	m := &notionMock{children: map[string][]string{parentPage: nil}, lines: map[string][]string{}}
	m.start(t, 3, m.handle)
	return m
}

// process returns a notifier that shares nothing with earlier ones, a second later.
func (m *notionMock) process(t *testing.T) *notify.Notion {
	m.clock.Advance(time.Second)
	notion, err := notify.NewNotion(notify.NotionOptions{Token: notionToken, ParentPageID: parentPage, BaseURL: m.URL, Clock: m.clock})
	require.NoError(t, err)
	return notion
}

// page returns the lines of the nth page, from 1, without the footers.
func (m *notionMock) page(n int) []string {
	return slices.DeleteFunc(slices.Clone(m.lines["page"+strconv.Itoa(n)]), func(line string) bool { return strings.HasPrefix(line, "paragraph: Report ") })
}

const validationError = `{"object":"error","code":"validation_error"}`

func (m *notionMock) handle(r *http.Request, body []byte) (int, string) {
	id := strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/v1/blocks/"), "/children")
	children, exists := m.children[id]
	switch {
	case r.Header.Get("Authorization") != "Bearer "+notionToken:
		return http.StatusUnauthorized, `{"object":"error","code":"unauthorized"}`
	case r.Header.Get("Notion-Version") == "" || len(body) > 500_000:
		return http.StatusBadRequest, validationError
	case r.Method == http.MethodPost && r.URL.Path == "/v1/pages":
		return m.create(body)
	case r.Method == http.MethodPatch && exists:
		return m.append(id, body)
	case r.Method == http.MethodGet && exists:
		start, _ := strconv.Atoi(r.URL.Query().Get("start_cursor"))
		end, cursor := min(start+100, len(children)), "null"
		if end < len(children) {
			cursor = strconv.Quote(strconv.Itoa(end))
		}
		return http.StatusOK, fmt.Sprintf(`{"object":"list","results":[%s],"has_more":%t,"next_cursor":%s}`, strings.Join(children[start:end], ","), end < len(children), cursor)
	}
	return http.StatusNotFound, `{"object":"error","code":"object_not_found"}`
}

func (m *notionMock) create(body []byte) (int, string) {
	page, err := decodeStrictly[struct {
		Parent struct {
			PageID string `json:"page_id"`
		}
		Properties struct{ Title struct{ Title notionTexts } }
	}](body)
	title, ok := page.Properties.Title.Title.check()
	if err != nil || !ok || page.Parent.PageID != parentPage {
		return http.StatusBadRequest, validationError
	}
	m.titles = append(m.titles, title)
	id := "page" + strconv.Itoa(len(m.titles))
	quoted, _ := json.Marshal(title)
	m.children[id] = nil
	m.children[parentPage] = append(m.children[parentPage], fmt.Sprintf(`{"id":%q,"type":"child_page","child_page":{"title":%s}}`, id, quoted))
	return http.StatusOK, fmt.Sprintf(`{"object":"page","id":%q}`, id)
}

func (m *notionMock) append(id string, body []byte) (int, string) {
	request, err := decodeStrictly[struct{ Children []map[string]json.RawMessage }](body)
	if err != nil || len(request.Children) > 100 {
		return http.StatusBadRequest, validationError
	}
	for _, child := range request.Children {
		kind := strings.Trim(string(child["type"]), `"`)
		content, err := decodeStrictly[struct {
			RichText notionTexts `json:"rich_text"`
			Language string
		}](child[kind])
		line, ok := content.RichText.check()
		if err != nil || !ok || len(child) != 2 || (kind == "code") != (content.Language == "plain text") {
			return http.StatusBadRequest, validationError
		}
		stored, _ := json.Marshal(child)
		m.children[id], m.lines[id] = append(m.children[id], string(stored)), append(m.lines[id], kind+": "+line)
	}
	return http.StatusOK, `{"object":"list"}`
}
