package httpapi

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/reviewkit/reviewkit"
)

// storeTimeout is less than the ten seconds that GitHub waits for an answer.
const storeTimeout = 8 * time.Second

// NewWebhook returns the handler of deliveries alone, for any path. It answers
// 202 once a delivery is stored, and 503 if it could not be. Of opts it uses
// ReadWebhook, WebhookSecret, Hosts, SenderOf, Logger and ClientTimeout.
func NewWebhook(inbox Inbox, opts Options) (http.Handler, error) {
	if inbox == nil {
		return nil, reviewkit.Errorf(reviewkit.ErrInvalid, "httpapi: inbox is required")
	}
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	h := webhook{newResponder(opts), inbox, opts}
	return h.withHeadersAndDeadlines(h), nil
}

type webhook struct {
	responder
	inbox Inbox
	opts  Options
}

func (h webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		h.refuse(w, http.StatusMethodNotAllowed, "send a delivery with POST")
		return
	}
	delivery, err := h.read(r)
	switch {
	case errors.Is(err, reviewkit.ErrUnauthorized):
		h.refuse(w, http.StatusUnauthorized, err.Error())
	case err != nil:
		h.fail(w, r, err)
	case delivery.Activity.Kind == "" && delivery.Activity.Deferred == "":
		h.reply(w, http.StatusAccepted, statusReply{"ignored"})
	default:
		h.store(r.Context(), w, delivery)
	}
}

// read names as the delivery's host the one whose secret it matched.
func (h webhook) read(r *http.Request) (reviewkit.Delivery, error) {
	key := h.opts.Hosts[0].Key
	if h.opts.SenderOf != nil {
		key = h.opts.SenderOf(r.Header)
	}
	host, found := h.opts.findHost(key)
	if !found {
		return reviewkit.Delivery{}, reviewkit.Errorf(reviewkit.ErrUnauthorized, "the delivery looks like one from %.64q, and this server has no webhook secret for that host", key)
	}
	delivery, err := host.ReadWebhook(r, host.WebhookSecret)
	delivery.Activity.Host = cmp.Or(host.Key, delivery.Activity.Host)
	return delivery, err
}

func (h webhook) store(ctx context.Context, w http.ResponseWriter, delivery reviewkit.Delivery) {
	// A sender that hangs up does not try again, so its delivery is still stored.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	if err := h.inbox.Deliver(ctx, delivery); err != nil {
		about := delivery.Activity.Conversation
		h.logger.ErrorContext(ctx, "a delivery was not stored",
			"delivery", delivery.ID, "host", delivery.Activity.Host, "repo", about.Repo, "pr", about.Number, "error", err)
		h.refuse(w, http.StatusServiceUnavailable, "the delivery was not stored: send it again later")
		return
	}
	h.reply(w, http.StatusAccepted, statusReply{"stored"})
}
