package gitlab

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/reviewkit/reviewkit"
)

const (
	// maxWebhookBytes holds the longest note and description, each of which comes twice.
	maxWebhookBytes = 10 << 20
	maxSignatureAge = 5 * time.Minute
)

// ReadWebhook verifies a delivery, and parses it as [ParseWebhook] does. The secret is the
// webhook's secret token, or its signing token, which starts with "whsec_".
//
// A missing or wrong token or signature is [reviewkit.ErrUnauthorized], and a body over 10 MB
// [reviewkit.ErrTooLarge]. Any other problem, an empty secret included, is [reviewkit.ErrInvalid].
func ReadWebhook(r *http.Request, secret string) (reviewkit.Delivery, error) {
	if secret == "" {
		return reviewkit.Delivery{}, invalid("no webhook can be verified without a secret; set GITLAB_WEBHOOK_SECRET to the one in the webhook's settings")
	}
	key, signing := strings.CutPrefix(secret, "whsec_")
	signed := signing && r.Header.Get("Webhook-Signature") != ""
	wrong := reviewkit.Errorf(reviewkit.ErrUnauthorized,
		"the webhook's token or signature is missing, wrong or old; make GITLAB_WEBHOOK_SECRET and the token in the webhook's settings the same")
	if !signed && !isSame(r.Header.Get("X-Gitlab-Token"), secret) {
		return reviewkit.Delivery{}, wrong
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, cmp.Or[io.ReadCloser](r.Body, http.NoBody), maxWebhookBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return reviewkit.Delivery{}, reviewkit.Errorf(reviewkit.ErrTooLarge, "the webhook is over 10 MB")
	}
	event := r.Header.Get("X-Gitlab-Event")
	switch {
	case err != nil:
		return reviewkit.Delivery{}, invalid("cannot read the webhook: %w; deliver it again", err)
	case signed && !isSigned(r.Header, body, key):
		return reviewkit.Delivery{}, wrong
	case event == "":
		return reviewkit.Delivery{}, invalid("the webhook lacks X-Gitlab-Event; let that header through any proxy")
	}
	activity, err := ParseWebhook(event, body)
	if err != nil {
		return reviewkit.Delivery{}, err
	}
	// Before GitLab 17.4 no header is the same on a redelivery, but the body is.
	id := cmp.Or(r.Header.Get("Webhook-Id"), r.Header.Get("Idempotency-Key"), fmt.Sprintf("%x", sha256.Sum256(body)))
	return reviewkit.Delivery{ID: id, Activity: activity, Event: event, Payload: body}, nil
}

// isSame takes a time that shows neither the secret nor its length.
func isSame(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return hmac.Equal(a[:], b[:])
}

func isSigned(header http.Header, body []byte, encodedKey string) bool {
	key, keyErr := base64.StdEncoding.DecodeString(encodedKey)
	sent, timeErr := strconv.ParseInt(header.Get("Webhook-Timestamp"), 10, 64)
	if keyErr != nil || len(key) == 0 || timeErr != nil || time.Since(time.Unix(sent, 0)).Abs() > maxSignatureAge {
		return false
	}
	mac := hmac.New(sha256.New, key)
	mac.Write(fmt.Appendf(nil, "%s.%d.", header.Get("Webhook-Id"), sent))
	mac.Write(body)
	want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	return slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(given string) bool { return isSame(given, want) })
}
