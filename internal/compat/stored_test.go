package compat_test

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/tasks"
	"github.com/reviewkit/reviewkit/ghclient/ghtest"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
)

// statesAtTheEnd is what the story leaves.
func statesAtTheEnd() map[fault]reviewkit.FindingState {
	states := map[fault]reviewkit.FindingState{}
	for _, f := range allFaults() {
		states[f] = reviewkit.StateOpen
	}
	for _, f := range []fault{fixedByPush, fixedLater, fixedByBot, minorFault(0)} {
		states[f] = reviewkit.StateFixed
	}
	states[declinedReply], states[declinedClick] = reviewkit.StateDeclined, reviewkit.StateDeclined
	return states
}

func TestARecordHasEveryKindOfMarker(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		stored := string(r.read(t, "conversation.json"))
		for _, kind := range []string{"finding", "event", "review", "summary 0", "summary 1", "tracking", "answer", "notice", "resolve"} {
			assert.True(t, regexp.MustCompile(`"<!-- reviewkit:v\d+ `+kind+` `).MatchString(stored), kind)
		}
	})
}

func TestALaterReviewRepeatsNothingAndKeepsEachState(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		w := r.restore(t)
		before := conversationOf(w.pull)
		earlier := decodeWhole[render.Review](t, r.read(t, "output/cli-review.json"))

		// The first goes on from the stored baseline. In the second, the model reports every fault again.
		for _, full := range []bool{false, true} {
			report := decodeWhole[render.Review](t, w.run("review", pullRef, "--post", "--format", "json", fmt.Sprint("--full=", full)))

			assert.Equal(t, reviewkit.StatusComplete, report.Status)
			if !full {
				assert.Equal(t, earlier.Change.Head, report.Since)
			}
			for _, judgement := range report.Check.Results {
				assert.Equal(t, reviewkit.StateOpen, statesAtTheEnd()[fault(judgement.Title)], "%s was checked again", judgement.Title)
			}
			findings, states := slices.Concat(report.Findings, report.Closed), map[fault]reviewkit.FindingState{}
			for _, finding := range findings {
				states[fault(finding.Title)] = finding.State
			}
			assert.Equal(t, statesAtTheEnd(), states)
			assert.ElementsMatch(t, identities(slices.Concat(earlier.Findings, earlier.Closed)), identities(findings))
			after := conversationOf(w.pull)
			assert.Equal(t, ids(before.bodies()), ids(after.bodies()), "a comment was added or deleted")
			for i, thread := range before.Threads {
				assert.Equal(t, thread.Resolved, after.Threads[i].Resolved, thread.Path)
			}
		}
	})
}

func identities(findings []reviewkit.Finding) (lines []string) {
	for _, f := range findings {
		lines = append(lines, strings.Join([]string{f.ID, f.ThreadID, f.Path, f.Title, string(f.Severity), string(f.Kind)}, " "))
	}
	return lines
}

func TestAnAnsweredRequestIsNotAnsweredAgainAndAPauseHolds(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		w := r.restore(t)
		replayed := 0
		for _, delivery := range w.github.Deliveries() {
			payload := string(delivery.Payload)
			for _, body := range []string{"fixed", "@reviewkit what does this add?", "@reviewkit review", "won't fix: the first price is a header"} {
				if delivery.Action == "created" && strings.Contains(payload, `"body":"`+body+`"`) {
					before := conversationOf(w.pull).bodies()
					_, err := w.bot.HandleWebhook(t.Context(), delivery.Event, delivery.Payload)
					require.NoError(t, err)
					assert.Equal(t, ids(before), ids(conversationOf(w.pull).bodies()), body)
					replayed++
				}
			}
		}
		assert.Equal(t, 4, replayed)
		assert.Zero(t, w.model.calls.Load())

		job, err := w.bot.Accept(t.Context(), w.activity("pull_request"))
		require.NoError(t, err)
		assert.Empty(t, job.Kind)
		assert.Contains(t, job.Reason, "paused")
	})
}

func ids(bodies map[int64]string) []int64 { return slices.Sorted(maps.Keys(bodies)) }

// changedSince returns the IDs of the texts that are new or edited.
func changedSince(before map[int64]string, w *world) []int64 {
	now := conversationOf(w.pull).bodies()
	maps.DeleteFunc(now, func(id int64, body string) bool { return before[id] == body })
	return ids(now)
}

func TestAStoredJobDecodesWholeAndRuns(t *testing.T) {
	t.Parallel()
	effects := map[bot.JobKind]func(*testing.T, *world, bot.Result){
		bot.JobReview: func(t *testing.T, _ *world, result bot.Result) {
			assert.Len(t, result.Review.Coverage.Reviewed, len(allFaults()), "it was a full review")
		},
		bot.JobCheck: func(t *testing.T, _ *world, result bot.Result) {
			assert.Len(t, result.Check.Results, 2+minorFaults-1)
		},
		bot.JobResolve: func(t *testing.T, w *world, result bot.Result) {
			require.NotEmpty(t, result.Resolve.Items)
			for _, item := range result.Resolve.Items {
				assert.NotContains(t, item.Title, "minor", "the earlier resolve answered it")
			}
			assert.False(t, w.model.has(leftOpen))
		},
		bot.JobQuestion: func(t *testing.T, w *world, _ bot.Result) {
			assert.True(t, slices.ContainsFunc(w.threadOn(declinedReply).Comments, says("It adds the prices.")))
		},
		bot.JobDecline: func(t *testing.T, w *world, _ bot.Result) { assert.True(t, w.threadOn(cameBack).Resolved) },
		bot.JobCommand: func(t *testing.T, w *world, _ bot.Result) {
			assert.True(t, slices.ContainsFunc(w.pull.Comments(), says("Echo: one two")))
		},
	}
	eachRelease(t, func(t *testing.T, r release) {
		for kind, effect := range effects {
			t.Run(string(kind), func(t *testing.T) {
				t.Parallel()
				w := r.restore(t)
				job, before := decodeWhole[bot.Job](t, r.read(t, "jobs/"+string(kind)+".json")), conversationOf(w.pull).bodies()

				result, err := w.bot.Run(t.Context(), job)

				require.NoError(t, err)
				effect(t, w, result)
				if _, number, tracked := strings.Cut(job.TrackingID, "-"); tracked {
					assert.Contains(t, changedSince(before, w), decodeWhole[int64](t, []byte(number)), "its tracking comment is ended")
				}
			})
		}
	})
}

func says(text string) func(ghtest.Comment) bool {
	return func(comment ghtest.Comment) bool { return strings.Contains(comment.Body, text) }
}

// contents is all that a queue tells of its database.
type contents struct {
	Tasks   []bot.Task
	Updates map[string][]bot.TaskUpdate
	Usage   []bot.DailyUsage
}

func contentsOf(s *server) contents {
	s.t.Helper()
	usage, err := s.Usage(s.t.Context(), time.Time{})
	require.NoError(s.t, err)
	c := contents{Tasks: s.tasks(), Updates: map[string][]bot.TaskUpdate{}, Usage: usage}
	for _, task := range c.Tasks {
		c.Updates[task.ID], err = s.Updates(s.t.Context(), task.ID, 0)
		require.NoError(s.t, err)
	}
	return c
}

func TestAStoredDatabaseOpensWholeAndItsWorkRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the stored queue")
	}
	t.Parallel()
	eachRelease(t, func(t *testing.T, r release) {
		w, server := r.restore(t), openServer(t, r.database(t))

		assert.Empty(t, missing(values(t, r.read(t, "tasks.json")), values(t, encode(t, contentsOf(server)))))
		stats, err := server.Stats(t.Context())
		require.NoError(t, err)
		assert.Equal(t, tasks.Stats{Deliveries: 1, Queued: 1, OldestQueued: stats.OldestQueued}, stats)

		require.NoError(t, server.Deliver(t.Context(), reviewkit.Delivery{ID: "opened", Activity: w.activity("pull_request")}), "a repeat, which must start nothing")
		server.drain(w.bot)

		var ends []string
		for _, task := range server.tasks() {
			ends = append(ends, fmt.Sprint(task.Kind, " ", task.Status))
		}
		assert.Equal(t, []string{"check cancelled", "review failed", "review completed", "resolve completed", "command completed"}, ends)
		assert.False(t, w.model.has(leftOpen))
		assert.True(t, slices.ContainsFunc(w.pull.Comments(), says("Echo: from the queue")))
	})
}
