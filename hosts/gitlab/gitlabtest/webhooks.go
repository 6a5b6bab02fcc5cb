package gitlabtest

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"
)

const webhookTimeout = 10 * time.Second

type hook struct{ url, secret string }

// AddWebhook has the project's comments and merge request events delivered, those of bots too.
// They are sent one at a time and in order, soon after the action, and never again. With an
// empty address they are only kept, for [Server.Deliveries]. A secret that starts with "whsec_"
// is a signing token.
func (p *Project) AddWebhook(address, secret string) {
	defer p.server.lock()()
	p.hooks = append(p.hooks, hook{address, secret})
}

// Delivery is one webhook.
type Delivery struct {
	ID, Event, Secret string
	Payload           []byte
}

// Request returns the delivery as GitLab sends it, for a handler or a client.
func (d Delivery) Request(ctx context.Context, address string) *http.Request {
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(d.Payload))
	r.RequestURI = ""
	for name, value := range map[string]string{"Content-Type": "application/json", "X-Gitlab-Event": d.Event, "Idempotency-Key": d.ID} {
		r.Header.Set(name, value)
	}
	encodedKey, signs := strings.CutPrefix(d.Secret, "whsec_")
	if !signs {
		r.Header.Set("X-Gitlab-Token", d.Secret)
		return r
	}
	key, _ := base64.StdEncoding.DecodeString(encodedKey)
	mac, now := hmac.New(sha256.New, key), strconv.FormatInt(time.Now().Unix(), 10)
	mac.Write([]byte(d.ID + "." + now + "." + string(d.Payload)))
	r.Header.Set("Webhook-Id", d.ID)
	r.Header.Set("Webhook-Timestamp", now)
	r.Header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
	return r
}

// Deliveries returns every webhook so far, oldest first, whether or not it has been sent yet.
func (s *Server) Deliveries() []Delivery {
	defer s.lock()()
	return slices.Clone(s.deliveries)
}

// WaitForWebhooks returns when each webhook so far has been answered, or has failed.
func (s *Server) WaitForWebhooks() {
	s.mu.Lock()
	sent := s.sent
	s.mu.Unlock()
	<-sent
}

func (p *Project) deliver(event string, by *User, payload Object) {
	s := p.server
	for _, h := range p.hooks {
		d := Delivery{ID: fmt.Sprintf("00000000-0000-4000-8000-%012d", s.nextID()), Event: event, Secret: h.secret}
		d.Payload = s.encode(with(payload, Object{"project": p.brief(), "user": Object{"id": by.ID, "name": by.Login, "username": by.Login, "email": "[REDACTED]"}}))
		if s.deliveries = append(s.deliveries, d); h.url == "" {
			continue
		}
		earlier, sent := s.sent, make(chan struct{})
		s.sent = sent
		go func() {
			defer close(sent)
			<-earlier
			ctx, cancel := context.WithTimeout(context.Background(), webhookTimeout)
			defer cancel()
			if resp, err := http.DefaultTransport.RoundTrip(d.Request(ctx, h.url)); err == nil {
				_ = resp.Body.Close()
			}
		}()
	}
}

func hookTime(t time.Time) string { return t.Format("2006-01-02 15:04:05 UTC") }

func (f fields) hookLabels() []Object {
	return each(f.labels, func(title string) Object { return Object{"title": title, "type": "ProjectLabel"} })
}

// attributes name neither the author nor the base commit.
func (it *item) attributes() Object {
	shown := Object{
		"id": it.id, "iid": it.iid, "title": it.title, "description": it.description, "state": it.state, "author_id": it.author.ID,
		"labels": it.hookLabels(), "created_at": hookTime(it.created), "url": it.webURL(),
	}
	if it.kind == issues {
		return with(shown, Object{"confidential": it.confidential})
	}
	return with(shown, Object{
		"source_branch": it.sourceBranch, "target_branch": it.targetBranch, "source_project_id": it.source.ID, "target_project_id": it.project.ID,
		"work_in_progress": it.isDraft(), "last_commit": Object{"id": it.head()},
	})
}

func (it *item) announce(by *User, attributes, changes Object) {
	it.project.deliver("Merge Request Hook", by, Object{
		"object_kind": "merge_request", "event_type": "merge_request", "labels": it.hookLabels(), "changes": changes,
		"object_attributes": with(it.attributes(), with(attributes, Object{"draft": it.isDraft()})),
	})
}

//nolint:misspell // The keys are GitLab's.
func (n *note) announce(by *User, action string) {
	d, it := n.discussion, n.discussion.item
	event, eventType := "Note Hook", "note"
	if d.internal || it.confidential {
		event, eventType = "Confidential Note Hook", "confidential_note"
	}
	it.project.deliver(event, by, Object{
		"object_kind": "note", "event_type": eventType, "project_id": it.project.ID, strings.TrimSuffix(it.kind, "s"): it.attributes(),
		"object_attributes": Object{
			"id": n.id, "action": action, "note": n.body, "description": n.body, "type": n.typeName(), "author_id": n.author.ID,
			"discussion_id": d.id, "noteable_id": it.id, "noteable_type": it.typeName(), "project_id": it.project.ID,
			"position": d.position, "original_position": d.original, "resolved_by_push": orNull(n.resolvedByPush),
			"system": false, "internal": d.internal, "created_at": hookTime(n.created), "updated_at": hookTime(n.updated),
			"url": fmt.Sprintf("%s#note_%d", it.webURL(), n.id),
		},
	})
}
