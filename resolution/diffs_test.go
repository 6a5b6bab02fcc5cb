package resolution_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm/llmtest"
	"github.com/reviewkit/reviewkit/resolution"
)

type diffCounter struct {
	reviewkit.Workspace
	diffs int
}

func (c *diffCounter) Diff(ctx context.Context, req reviewkit.DiffRequest) (reviewkit.Diff, error) {
	c.diffs++
	return c.Workspace.Diff(ctx, req)
}

func TestACheckAndItsPublicationMakeEachDiffOnce(t *testing.T) {
	p := reviewed(t, nil, files{"a.go": risky}, risky)
	p.push(files{"a.go": guard + risky})
	counter := &diffCounter{Workspace: p.repo}
	engine, err := resolution.New(llmtest.New(says(resolution.StatusFixed, guard)), counter, p.opts)
	require.NoError(t, err)

	result, err := engine.Check(t.Context(), p.store, resolution.Request{PullRequest: p.pr})
	require.NoError(t, err)
	_, err = engine.Publish(t.Context(), p.store, result)
	require.NoError(t, err)
	assert.True(t, p.threads()[0].Resolved)
	assert.Equal(t, 3, counter.diffs, "the pull request then, the pull request now, and the push")
}

func TestAResultIsPublishedAfterBeingStored(t *testing.T) {
	p := reviewed(t, nil, files{"a.go": risky}, risky)
	p.push(files{"a.go": guard + risky})
	engine := p.engine(says(resolution.StatusFixed, guard))
	result, err := engine.Check(t.Context(), p.store, resolution.Request{PullRequest: p.pr})
	require.NoError(t, err)

	stored, err := json.Marshal(result)
	require.NoError(t, err)
	var loaded resolution.Result
	require.NoError(t, json.Unmarshal(stored, &loaded))
	_, err = engine.Publish(t.Context(), p.store, loaded)
	require.NoError(t, err)
	assert.True(t, p.threads()[0].Resolved)
}
