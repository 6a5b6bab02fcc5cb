package hostkit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/hosts/hostkit"
)

func TestASiteKnowsItsOwnAddresses(t *testing.T) {
	site, err := hostkit.ParseSite("SERVER_URL", " https://Example.com:443/git/ ")
	require.NoError(t, err)
	assert.Equal(t, "https://example.com/git/acme/shop/a%20b%23%3F.md", site.Page("acme/shop/a b#?.md"))

	for _, address := range []string{"https://example.com/git/acme/shop/", "git@example.com:acme/shop", "ssh://git@example.com:2222/acme/shop"} {
		path, here := site.Path(address)
		assert.True(t, here, address)
		assert.Equal(t, "acme/shop", path, address)
	}
	for _, address := range []string{
		"acme/shop", "https://example.com/gitlab/acme/shop", "https://example.com:8443/git/acme/shop",
		"https://example.com@example.org/git/acme/shop", "git@example.com.example.org:acme/shop",
	} {
		_, here := site.Path(address)
		assert.False(t, here, address)
	}
}

func TestABadSiteIsRefusedWithoutQuotingItsSecret(t *testing.T) {
	for _, address := range []string{"", "example.com", "https://bot:hunter2@example.com", "https://example.com?token=hunter2"} {
		_, err := hostkit.ParseSite("SERVER_URL", address)
		require.ErrorIs(t, err, reviewkit.ErrInvalid, address)
		require.ErrorContains(t, err, "SERVER_URL")
		assert.NotContains(t, err.Error(), "hunter2")
		assert.NotContains(t, hostkit.QuoteAddress(address), "hunter2")
	}
}
