package fixloop_test

import (
	"cmp"
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
)

// listener is a fixer that keeps its task, and ends the run.
type listener struct{ task fixloop.Task }

func (l *listener) Fix(_ context.Context, task fixloop.Task) (fixloop.Attempt, error) {
	l.task = task
	return fixloop.Attempt{}, fixloop.ErrStopped
}

// feedback returns what the fixer is given, and what is passed over.
func (s *shop) feedback(c cast) (titles []string, material string, passedOver []string) {
	s.t.Helper()
	fixer := &listener{}
	s.opts.Fixer = fixer
	engine := s.engine(c)
	result, err := engine.Run(s.t.Context(), s.client, s.req)
	require.ErrorIs(s.t, err, fixloop.ErrStopped)
	for _, item := range fixer.task.Items {
		titles = append(titles, item.Title)
	}
	return titles, fixer.task.Material, result.PassedOver
}

// botWriter writes marked comments as the bot.
func (s *shop) botWriter() publish.Writer {
	markers, err := ledger.NewCodec(reviewkit.Identity{})
	require.NoError(s.t, err)
	return publish.Writer{Store: s.client, Markers: markers, Conversation: reviewkit.Conversation{Repo: "acme/shop", Number: s.pull.Number}, Clock: s.clock}
}

func TestOnlyRequestsReachTheFixerWithTheirHistory(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	w := s.botWriter()
	for _, body := range []string{"@reviewkit why is the rate two?", "LGTM", "Could this have a test?"} {
		_, err := s.pull.Comment("alice", body)
		require.NoError(t, err)
	}
	require.NoError(t, s.server.AddUser("bob", ghtest.Write))
	for _, review := range [][2]string{{"APPROVE", "Ship it"}, {"APPROVE", "Fine, but rename rate"}, {"REQUEST_CHANGES", "Round it"}} {
		_, err := s.pull.Review(ghtest.NewReview{Author: "bob", Event: review[0], Body: review[1]})
		require.NoError(t, err)
	}
	known, err := ledger.ReadDiscussion(t.Context(), s.client, w.Conversation)
	require.NoError(t, err)
	_, err = w.Post(t.Context(), "", ledger.TrackingMarker(known.Comments[0].ID, ledger.Tracking{Phase: ledger.PhaseDone}), "It is the tax.")
	require.NoError(t, err)
	_, err = w.Post(t.Context(), known.Threads[0].Comments[0].ID, ledger.Marker{Kind: ledger.KindEvent, Key: "1"}, "Partly fixed: None still fails.")
	require.NoError(t, err)
	s.commit(s.repo, "work", files{"calc.py": "import math\n\n" + buggy})

	// The model reads the thread, two comments and two approvals, and skips the first approval.
	titles, material, passedOver := s.feedback(cast{triage: `{"id": 2, "asksForChange": false}, {"id": 3, "asksForChange": true}, {"id": 5, "asksForChange": true}`})

	assert.Equal(t, []string{"This divides by zero.", "Could this have a test?", "Fine, but rename rate", "Round it"}, titles)
	assert.Equal(t, []string{"a comment that asks for no change: LGTM", "a comment that asks for no change: Ship it"}, passedOver)
	assert.Regexp(t, `(?s)Item 1 \(calc.py:4\).*as it was when this was written, ending at calc.py:2:\n<old-code>.*as it was. In their last commit it is at calc.py:4\.`, material)
	assert.Contains(t, material, "The review bot replied:\nPartly fixed: None still fails.")
}

const failedJob = "2030-01-02T03:04:05.0000000Z ##[group]Run pytest\n2030-01-02T03:04:05.0000000Z ##[endgroup]\n" +
	"2030-01-02T03:04:06.0000000Z \x1b[31mZeroDivisionError\x1b[0m with CANARY-0000\n2030-01-02T03:04:07.0000000Z ##[error]Process completed with exit code 1.\n"

func TestFailingCIIsFeedback(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	s.opts.Identity.Secrets = []string{"CANARY-0000"}
	for _, run := range []ghtest.CheckRun{
		{Name: "test", Log: failedJob}, {Name: "reviewkit", Summary: "1 open finding"}, {Name: "silent"},
		{Name: "audit", Log: failedJob}, {Name: "audit", HeadSHA: "main"}, {Name: "sibling", Log: failedJob, Conclusion: "cancelled"},
	} {
		run.HeadSHA, run.Conclusion = cmp.Or(run.HeadSHA, "work"), cmp.Or(run.Conclusion, "failure")
		_, err := s.repo.SetCheckRun(run)
		require.NoError(t, err)
	}
	titles, material, passedOver := s.feedback(cast{})

	assert.Equal(t, []string{"This divides by zero.", "CI fails: test"}, titles)
	assert.Contains(t, material, "<ci-log>\nThe run test failed.\nRun pytest\nZeroDivisionError with [REDACTED]\n")
	assert.Equal(t, []string{
		"the CI run audit, which fails on the base too", "the CI run sibling: it was cancelled", "the CI run silent: it left no output",
	}, passedOver)
}

// failsOnPush fails CI on every commit but the pull request's first head.
type failsOnPush struct {
	*ghclient.Client
	shop *shop
}

func (f failsOnPush) CIRuns(ctx context.Context, req reviewkit.CIRequest) ([]reviewkit.CIRun, error) {
	if req.Commit != f.shop.req.PullRequest.Change.Head {
		_, err := f.shop.repo.SetCheckRun(ghtest.CheckRun{Name: "test", HeadSHA: req.Commit, Conclusion: "failure", Log: failedJob})
		require.NoError(f.shop.t, err)
	}
	return f.Client.CIRuns(ctx, req)
}

func TestReportSaysWhyCIFailedAfterThePush(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	s.opts.CITimeout, s.opts.Identity.Secrets = 0, []string{"CANARY-0000"}
	engine := s.engine(fixing(theFix()))
	result, err := engine.Resolve(t.Context(), failsOnPush{s.client, s}, s.req)

	require.NoError(t, err)
	assert.Equal(t, fixloop.CIFailed, result.CI)
	assert.Regexp(t, "(?s)CI failed after the push.*`test` \\(\\[details\\]\\(http.*```\n  Run pytest\n  ZeroDivisionError with \\[REDACTED\\]", s.pull.Comments()[0].Body)
}
