package ghclient

import (
	"bytes"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
)

const (
	maxReplyBytes = 64 << 20
	maxRedirects  = 3
)

var errReplyTooLarge = errors.New("GitHub's reply is over 64 MiB")

// A reply is a response that has been read to its end.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (r reply) isJSON() bool { return json.Valid(r.body) }

func (r reply) response(req *http.Request) *http.Response {
	return &http.Response{
		StatusCode: r.status,
		Header:     r.header.Clone(),
		Body:       io.NopCloser(bytes.NewReader(r.body)),
		Request:    req,
	}
}

// send makes a request, and follows the redirects of a renamed repository.
func (c *Client) send(req *http.Request, body []byte) (reply, error) {
	for redirects := 0; ; redirects++ {
		got, err := c.sendOnce(req, body)
		if err != nil {
			return reply{}, err
		}
		target := redirectTarget(req, got)
		if target == nil || redirects == maxRedirects {
			return got, nil
		}
		req = req.Clone(req.Context())
		req.URL = target
	}
}

func (c *Client) sendOnce(req *http.Request, body []byte) (reply, error) {
	// Without GetBody, net/http cannot replay a request on its own.
	req.Body, req.GetBody = nil, nil
	if len(body) > 0 {
		req.Body = io.NopCloser(bytes.NewReader(body))
	}
	resp, err := c.http.Do(req) //nolint:gosec // The host is the configured one.
	if err != nil {
		return reply{}, err
	}
	defer resp.Body.Close()
	c.log.DebugContext(req.Context(), "asked GitHub", "method", req.Method, "path", req.URL.Path,
		"status", resp.StatusCode, "remaining", resp.Header.Get("X-RateLimit-Remaining"))

	content, err := io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	if err != nil {
		return reply{}, err
	}
	if len(content) > maxReplyBytes {
		return reply{}, errReplyTooLarge
	}
	return reply{status: resp.StatusCode, header: resp.Header, body: content}, nil
}

// redirectTarget returns nil unless the redirect keeps both the method and the
// origin, so that a credential reaches no other host.
func redirectTarget(req *http.Request, got reply) *url.URL {
	switch got.status {
	case http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
	case http.StatusMovedPermanently, http.StatusFound:
		if req.Method != http.MethodGet {
			return nil
		}
	default:
		return nil
	}
	location := got.header.Get("Location")
	target, err := req.URL.Parse(location)
	if err != nil || location == "" || target.Scheme != req.URL.Scheme || hostOf(target) != hostOf(req.URL) {
		return nil
	}
	return target
}

// neverSent reports whether err came before there was a connection to send on.
func neverSent(err error) bool {
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return true
	}
	failed, ok := errors.AsType[*net.OpError](err)
	return ok && (failed.Op == "dial" || failed.Op == "proxyconnect")
}
