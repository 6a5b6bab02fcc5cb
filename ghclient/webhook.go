package ghclient

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/reviewkit/reviewkit"
)

// maxWebhookBytes is the most that GitHub sends.
const maxWebhookBytes = 25 << 20

// Delivery is a webhook whose signature is good.
type Delivery struct {
	// ID is the same on a redelivery.
	ID string
	// Event and Payload, which is JSON, are the arguments of [ParseWebhook].
	Event   string
	Payload []byte
}

// ReadWebhook reads a JSON or form delivery and verifies its SHA-256 signature.
// A missing or wrong signature is [reviewkit.ErrUnauthorized], and a body over
// 25 MB [reviewkit.ErrTooLarge]. Any other fault, an empty secret included, is
// [reviewkit.ErrInvalid].
func ReadWebhook(r *http.Request, secret string) (Delivery, error) {
	if secret == "" {
		return Delivery{}, invalid("no webhook can be verified without a secret; set GITHUB_WEBHOOK_SECRET to the one in the webhook's settings")
	}
	digits, named := strings.CutPrefix(r.Header.Get("X-Hub-Signature-256"), "sha256=")
	signature, err := hex.DecodeString(digits)
	if !named || err != nil || len(signature) != sha256.Size {
		return Delivery{}, reviewkit.Errorf(reviewkit.ErrUnauthorized,
			"the webhook has no SHA-256 signature in X-Hub-Signature-256; give it a secret in its settings on GitHub")
	}
	body, err := readWebhookBody(r)
	if err != nil {
		return Delivery{}, err
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	if !hmac.Equal(signature, mac.Sum(nil)) {
		return Delivery{}, reviewkit.Errorf(reviewkit.ErrUnauthorized,
			"the webhook's signature is wrong; make GITHUB_WEBHOOK_SECRET and the secret in the webhook's settings the same")
	}

	delivery := Delivery{ID: r.Header.Get("X-GitHub-Delivery"), Event: r.Header.Get("X-GitHub-Event")}
	if delivery.ID == "" || delivery.Event == "" {
		return Delivery{}, invalid("the webhook lacks X-GitHub-Event or X-GitHub-Delivery; let both headers through any proxy")
	}
	if delivery.Payload, err = payloadOf(r.Header.Get("Content-Type"), body); err != nil {
		return Delivery{}, err
	}
	return delivery, nil
}

func readWebhookBody(r *http.Request) ([]byte, error) {
	tooLarge := reviewkit.Errorf(reviewkit.ErrTooLarge, "the webhook is too large; GitHub sends none over 25 MB")
	if r.ContentLength > maxWebhookBytes {
		return nil, tooLarge
	}
	if r.Body == nil {
		return nil, nil
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxWebhookBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge
	}
	if err != nil {
		return nil, invalid("cannot read the webhook: %w; deliver it again", err)
	}
	return body, nil
}

func payloadOf(contentType string, body []byte) ([]byte, error) {
	switch mediaType, _, _ := mime.ParseMediaType(contentType); mediaType {
	case "application/json":
		return body, nil
	case "application/x-www-form-urlencoded":
		form, err := url.ParseQuery(string(body))
		if err != nil || !form.Has("payload") {
			return nil, invalid("the webhook is no form with a payload field; send JSON as application/json")
		}
		return []byte(form.Get("payload")), nil
	default:
		return nil, invalid("the webhook's content type is %q; send application/json or application/x-www-form-urlencoded", oneLine(contentType))
	}
}
