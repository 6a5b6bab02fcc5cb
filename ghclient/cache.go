package ghclient

import (
	"net/http"

	lru "github.com/hashicorp/golang-lru/v2"
)

const (
	maxCachedReplies = 256
	maxCachedBytes   = 128 << 10
)

// replyCache holds replies for conditional requests. GitHub confirms each one
// before it is used, with a 304 that costs no quota.
type replyCache struct {
	replies *lru.Cache[cacheKey, reply]
}

type cacheKey struct {
	installation int64
	url, accept  string
}

func newReplyCache() replyCache {
	replies, _ := lru.New[cacheKey, reply](maxCachedReplies) // Only a size below 1 fails.
	return replyCache{replies: replies}
}

// revalidate sends req, on the condition that its cached reply is out of date.
func (c replyCache) revalidate(req *http.Request, installation int64, send func(*http.Request) (reply, error)) (reply, error) {
	if req.Method != http.MethodGet {
		return send(req)
	}
	key := cacheKey{installation: installation, url: req.URL.String(), accept: req.Header.Get("Accept")}
	cached, held := c.replies.Get(key)
	if held {
		req.Header.Set("If-None-Match", cached.header.Get("ETag"))
	}
	got, err := send(req)
	switch {
	case err != nil:
		return reply{}, err
	case held && got.status == http.StatusNotModified:
		return cached, nil
	case got.status == http.StatusOK && got.header.Get("ETag") != "" && len(got.body) <= maxCachedBytes && got.isJSON():
		c.replies.Add(key, got)
	}
	return got, nil
}
