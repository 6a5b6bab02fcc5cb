package ghtest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/reviewkit/reviewkit"
)

const webhookTimeout = 10 * time.Second

// Webhook is where the App's events go.
type Webhook struct {
	// URL receives the events. With none, they are only recorded.
	URL string
	// Secret signs them, in X-Hub-Signature-256.
	Secret string
	// Form sends the JSON as the form field "payload".
	Form bool
}

// Delivery is one attempt to send an event.
type Delivery struct {
	// ID is the X-GitHub-Delivery header. A redelivery keeps it.
	ID string
	// Event is the X-GitHub-Event header, such as "pull_request".
	Event string
	// Action is the payload's action, such as "opened". A push has none.
	Action string
	// Payload is the JSON body.
	Payload    []byte
	Redelivery bool
	// Status is the receiver's answer, or 0 if there was none.
	Status int
}

type delivery struct {
	Delivery
	id     int64
	repoID int64
	at     time.Time
	to     Webhook
	done   chan struct{}
}

type hookState struct {
	Webhook
	deliveries []*delivery
	unsent     []*delivery
	wake       chan struct{}
}

// SetWebhook sends later events to a receiver: one at a time, in order, and
// without retries.
func (s *Server) SetWebhook(hook Webhook) error {
	if u, err := url.Parse(hook.URL); hook.URL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return reviewkit.Errorf(reviewkit.ErrInvalid, "%q is no webhook address; write http://HOST:PORT/PATH", hook.URL)
	}
	defer s.lock()()
	s.hook.Webhook = hook
	return nil
}

// Deliveries returns every event so far, oldest first, sent or not.
func (s *Server) Deliveries() []Delivery {
	defer s.lock()()
	return each(s.hook.deliveries, (*delivery).snapshot)
}

// LastDelivery returns the latest delivery of an event, such as "issue_comment",
// or the zero value.
func (s *Server) LastDelivery(event string) Delivery {
	defer s.lock()()
	for _, d := range slices.Backward(s.hook.deliveries) {
		if d.Event == event {
			return d.snapshot()
		}
	}
	return Delivery{}
}

// Redeliver sends the event with that [Delivery.ID] again.
func (s *Server) Redeliver(id string) error {
	defer s.lock()()
	d := find(s.hook.deliveries, func(d *delivery) bool { return d.ID == id })
	if d == nil {
		return reviewkit.Errorf(reviewkit.ErrNotFound, "there is no delivery %q; take an ID from Deliveries", id)
	}
	s.redeliver(d)
	return nil
}

// WaitForDeliveries returns once every event has been answered or has failed,
// those that the receiver caused meanwhile included.
func (s *Server) WaitForDeliveries(ctx context.Context) error {
	for d := s.nextUnsent(); d != nil; d = s.nextUnsent() {
		select {
		case <-d.done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// Request returns the delivery as GitHub would send it to hook, for a test that
// calls its handler directly, or delivers late, twice or out of order.
func (d Delivery) Request(ctx context.Context, hook Webhook) (*http.Request, error) {
	body, contentType := d.Payload, "application/json"
	if hook.Form {
		body, contentType = []byte(url.Values{"payload": {string(body)}}.Encode()), "application/x-www-form-urlencoded"
	}
	r, err := http.NewRequestWithContext(ctx, http.MethodPost, hook.URL, bytes.NewReader(body))
	if err != nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "bad webhook address: %w", err)
	}
	r.Header.Set("Content-Type", contentType)
	r.Header.Set("User-Agent", "GitHub-Hookshot/ghtest")
	r.Header.Set("X-GitHub-Event", d.Event)
	r.Header.Set("X-GitHub-Delivery", d.ID)
	if hook.Secret != "" {
		mac := hmac.New(sha256.New, []byte(hook.Secret))
		mac.Write(body)
		r.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	}
	return r, nil
}

func (d *delivery) snapshot() Delivery {
	c := d.Delivery
	c.Payload = bytes.Clone(c.Payload)
	return c
}

func (s *Server) redeliver(d *delivery) {
	again := d.Delivery
	again.Redelivery, again.Status = true, 0
	s.enqueue(again, d.repoID)
}

func (s *Server) enqueue(event Delivery, repoID int64) {
	d := &delivery{Delivery: event, id: s.nextID(), repoID: repoID, at: s.now(), to: s.hook.Webhook, done: make(chan struct{})}
	if d.ID == "" {
		// The directory's random name keeps the ids of two servers apart.
		sum := sha256.Sum256([]byte(s.dir + decimal(d.id)))
		d.ID = fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])
	}
	s.hook.deliveries = append(s.hook.deliveries, d)
	if d.to.URL == "" || s.closed {
		return
	}
	s.hook.unsent = append(s.hook.unsent, d)
	select {
	case s.hook.wake <- struct{}{}:
	default:
	}
}

func (s *Server) nextUnsent() *delivery {
	defer s.lock()()
	if len(s.hook.unsent) == 0 || s.closed {
		return nil
	}
	return s.hook.unsent[0]
}

func (s *Server) sendWebhooks(ctx context.Context) {
	client := &http.Client{
		Timeout:       webhookTimeout,
		Transport:     &http.Transport{DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	for ctx.Err() == nil {
		d := s.nextUnsent()
		if d == nil {
			select {
			case <-s.hook.wake:
			case <-ctx.Done():
			}
			continue
		}
		status := d.send(ctx, client)
		s.mu.Lock()
		d.Status, s.hook.unsent = status, s.hook.unsent[1:]
		s.mu.Unlock()
		close(d.done)
	}
	defer s.lock()()
	s.closed = true
	for _, d := range s.hook.unsent {
		close(d.done)
	}
}

func (d *delivery) send(ctx context.Context, client *http.Client) (status int) {
	r, err := d.Request(ctx, d.to)
	if err != nil {
		return 0
	}
	reply, err := client.Do(r)
	if err != nil {
		return 0
	}
	defer reply.Body.Close()
	return reply.StatusCode
}
