package hostkit

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxSignatureAge = 5 * time.Minute

// IsSameSecret takes a time that shows neither the secret nor its length.
func IsSameSecret(given, secret string) bool {
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(secret))
	return hmac.Equal(a[:], b[:])
}

// HasStandardSignature reports whether a delivery was signed within five minutes, as the
// Standard Webhooks specification says. The key is in base64, without its "whsec_".
func HasStandardSignature(header http.Header, body []byte, encodedKey string) bool {
	key, keyErr := base64.StdEncoding.DecodeString(encodedKey)
	sent, timeErr := strconv.ParseInt(header.Get("Webhook-Timestamp"), 10, 64)
	if keyErr != nil || len(key) == 0 || timeErr != nil || time.Since(time.Unix(sent, 0)).Abs() > maxSignatureAge {
		return false
	}
	mac := hmac.New(sha256.New, key)
	mac.Write(fmt.Appendf(nil, "%s.%d.", header.Get("Webhook-Id"), sent))
	mac.Write(body)
	want := "v1," + base64.StdEncoding.EncodeToString(mac.Sum(nil))
	return slices.ContainsFunc(strings.Fields(header.Get("Webhook-Signature")), func(given string) bool { return IsSameSecret(given, want) })
}
