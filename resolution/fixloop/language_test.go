package fixloop_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAReportInOneLanguageIsFinishedInAnother(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	s.opts.Language, s.opts.CITimeout = "Japanese", 0
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	engine := s.engine(fixing(theFix()))
	result, err := engine.Run(ctx, dyingAtCI{withCI{s.client, s.client, s, ""}, kill}, s.req)
	require.NoError(t, err)
	_, err = engine.Publish(ctx, result)
	require.ErrorIs(t, err, context.Canceled)
	assert.Regexp(t, `(?s)1 件のコミットをプッシュしました.*\*\*修正済み\*\*.*\*\*チェック\*\*.* · CI: 未監視 · `, s.pull.Comments()[0].Body)

	s.opts.Language = "de"
	s.resolveWithCI(cast{})
	require.Len(t, s.pull.Comments(), 1)
	assert.Contains(t, s.pull.Comments()[0].Body, " · CI: bestanden · ")
}
