package fixloop_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
)

// pushing has the author push before each of the first few plans for commits.
func (s *shop) pushing(times int) cast {
	c := fixing(theFix())
	c.commits = `{"commits": [{"message": "Guard the division"}]}`
	c.before = func(agent string) {
		if agent == "commit-planner" && times > 0 {
			s.commit(s.source, "work", files{fmt.Sprint("late", times): "late\n"})
			times--
		}
	}
	return c
}

func TestFixesAreReplayedOnAHeadThatMoved(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	result := s.resolve(s.pushing(2))

	assert.Equal(t, 3, result.Rounds)
	assert.Len(t, result.Commits, 1)
	assert.Equal(t, []string{fixed, "late\n", "late\n"}, []string{s.file("calc.py"), s.file("late1"), s.file("late2")})
	assert.Len(t, s.pull.Comments(), 1)
}

func TestHeadThatKeepsMovingGetsAPatch(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	result, err := s.try(s.pushing(3))

	require.ErrorIs(t, err, fixloop.ErrHeadMoved)
	assert.Equal(t, buggy, s.file("calc.py"))
	assert.Contains(t, visible(s.pull.Comments())[0], result.Patch)
	assert.False(t, s.pull.Threads()[0].Resolved)
}

func TestForkThatRefusesIsSuperseded(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, true, nil)
	taken := s.commit(s.repo, "reviewkit/work", files{"theirs": "x\n"})
	result := s.resolve(fixing(theFix()))

	require.Len(t, s.repo.Pulls(), 2)
	info := s.repo.Pulls()[1].Info()
	assert.Equal(t, "reviewkit/work-1", info.Head)
	assert.Contains(t, info.Body, "@guest")
	assert.Equal(t, taken, s.repo.Head("reviewkit/work"))
	assert.Contains(t, visible(s.pull.Comments())[0], "git cherry-pick "+result.Commits[0].SHA)
	assert.False(t, s.pull.Threads()[0].Resolved, "this pull request still has the fault")

	assert.Equal(t, fixloop.StatusUnchanged, s.resolve(cast{}).Status)
	assert.Len(t, s.repo.Pulls(), 2)
}

func TestOutsidersCodeGetsNoCIWithoutConsent(t *testing.T) {
	skipIfShort(t)
	for reason, change := range map[string]func(*shop){
		"resolve.supersede":         func(s *shop) { s.opts.NoSupersede = true },
		"named no head":             func(s *shop) { s.consent = new("") },
		"it changes .gitlab-ci.yml": func(s *shop) { s.commit(s.source, "work", files{".gitlab-ci.yml": "x\n"}) },
		"it changes .forgejo/":      func(s *shop) { s.commit(s.source, "work", files{".forgejo/workflows/a.yml": "x\n"}) },
		"it changes .github/":       func(s *shop) { s.commit(s.source, "work", files{".github/script.sh": "x\n"}) },
		"newer than the request":    func(s *shop) { s.consent = new(s.pull.Info().HeadSHA); s.commit(s.source, "work", files{"sly": "x\n"}) },
	} {
		t.Run(reason, func(t *testing.T) {
			s := newShop(t, true, nil)
			change(s)
			assert.NotEmpty(t, s.stopped(fixing(theFix()), reason).Patch)
			assert.Empty(t, s.repo.Head("reviewkit/work"))
		})
	}
}

func TestTransientFailureIsRetriedAndARefusalIsNot(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	c := fixing(theFix())
	c.before = func(agent string) {
		if agent == "fixer" {
			s.server.Inject(ghtest.Fault{Git: true, Path: "git-receive-pack", Times: 2})
		}
	}
	assert.True(t, s.resolve(c).Delivered)
	assert.Subset(t, s.clock.Sleeps(), []time.Duration{30 * time.Second, time.Minute})

	s.thread("alice", "And more.")
	s.server.Inject(ghtest.Fault{Git: true, Kind: ghtest.FaultForbidden, Path: "git-receive-pack", Times: -1})
	result, err := s.try(fixing(version(1)))
	require.ErrorIs(t, err, reviewkit.ErrForbidden)
	assert.Equal(t, fixloop.StatusFailed, result.Status)
	assert.NotEmpty(t, result.Patch)
}

// withCI starts a held run on every commit that it is asked about.
type withCI struct {
	reviewkit.FixHost
	reviewkit.CI
	shop       *shop
	conclusion string
}

func (c withCI) CIRuns(ctx context.Context, req reviewkit.CIRequest) ([]reviewkit.CIRun, error) {
	var err error
	switch runs := c.shop.repo.WorkflowRuns(req.Commit); {
	case c.conclusion == "":
	case len(runs) == 0:
		_, err = c.shop.repo.SetWorkflowRun(ghtest.WorkflowRun{Name: "build", HeadSHA: req.Commit, Held: true})
	case runs[0].ApprovedBy != "":
		runs[0].Conclusion = c.conclusion
		if _, err = c.shop.repo.SetWorkflowRun(runs[0]); err == nil {
			_, err = c.shop.repo.SetCheckRun(ghtest.CheckRun{Name: "build", HeadSHA: req.Commit, Conclusion: c.conclusion})
		}
	}
	require.NoError(c.shop.t, err)
	return c.CI.CIRuns(ctx, req)
}

func TestCIIsApprovedAndWatched(t *testing.T) {
	skipIfShort(t)
	for want, tc := range map[fixloop.CIStatus]struct {
		conclusion string
		more       files
	}{
		fixloop.CIPassed:  {conclusion: "success"},
		fixloop.CIFailed:  {conclusion: "failure"},
		fixloop.CINone:    {},
		fixloop.CIPending: {conclusion: "success", more: files{".github/script.sh": "x\n"}},
	} {
		t.Run(string(want), func(t *testing.T) {
			s := newShop(t, false, tc.more)
			s.opts.CITimeout = 0
			engine := s.engine(fixing(theFix()))
			result, err := engine.Resolve(t.Context(), withCI{s.client, s.client, s, tc.conclusion}, s.req)

			require.NoError(t, err)
			assert.Equal(t, want, result.CI)
			assert.Equal(t, fixloop.StatusResolved, result.Status)
			assert.Less(t, len(s.clock.Sleeps()), 12)
		})
	}
}

func TestARerunOfAFinishedRequestStillReportsItsPush(t *testing.T) {
	skipIfShort(t)
	s := newShop(t, false, nil)
	first := s.resolve(fixing(theFix()))
	report := s.pull.Comments()[0]

	s.req.AskedAt = report.CreatedAt
	again := s.resolve(fixing(nil))
	assert.Equal(t, fixloop.StatusResolved, again.Status)
	assert.Equal(t, first.ReportURL, again.ReportURL)
	require.Len(t, again.Commits, 1)
	assert.Equal(t, first.Commits[0].SHA, again.Commits[0].SHA)

	s.req.AskedAt = report.CreatedAt.Add(time.Second)
	assert.Equal(t, fixloop.StatusUnchanged, s.resolve(fixing(nil)).Status)
	require.Len(t, s.pull.Comments(), 1)
	assert.Equal(t, report.Body, s.pull.Comments()[0].Body)
}

func TestKillAtAnyWriteThenARerunGivesOneSetOfCommitsAndReplies(t *testing.T) {
	skipIfShort(t)
	for _, fork := range []bool{false, true} {
		// The last is past the end, and shows that every write was tried.
		for writes := 1; writes <= 8; writes++ {
			t.Run(fmt.Sprintf("fork=%t after write %d", fork, writes), func(t *testing.T) {
				s := newShop(t, fork, nil)
				engine := s.engine(fixing(theFix()))
				result, err := engine.Run(t.Context(), s.client, s.req)
				require.NoError(t, err)
				dead := func(ghtest.Request) bool {
					made := 0
					for _, request := range s.server.Requests() {
						if request.Write && request.Status/100 == 2 && request.Method != http.MethodGet {
							made++
						}
					}
					return made >= writes
				}
				s.server.Inject(ghtest.Fault{Match: dead, Times: -1})
				s.server.Inject(ghtest.Fault{Match: dead, Times: -1, Git: true})
				_, err = engine.Publish(t.Context(), result)
				require.True(t, writes < 8 || err == nil)
				s.server.ClearFaults()

				// A second fix would differ from the first.
				again := s.resolve(fixing(append(theFix(), []llm.ToolCall{write("second.py", "x\n")}...)))
				final := s.repo.Pulls()[len(s.repo.Pulls())-1].Info().HeadSHA
				assert.Len(t, s.repo.Pulls(), map[bool]int{false: 1, true: 2}[fork])
				if len(s.model.Requests()) == 0 {
					assert.Equal(t, result.Commits[0].SHA, final)
				} else {
					assert.Equal(t, result.Change.Head, again.Change.Head)
					assert.Equal(t, again.Commits[0].SHA, final)
				}
				assert.Len(t, visible(s.pull.Threads()[0].Comments), 1)
				assert.Equal(t, !fork, s.pull.Threads()[0].Resolved)
				require.Len(t, s.pull.Comments(), 1)
				assert.Contains(t, s.pull.Comments()[0].Body, "This divides by zero")
			})
		}
	}
}
