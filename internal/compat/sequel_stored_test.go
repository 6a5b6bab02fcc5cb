package compat_test

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/stats"
)

var markerPayload = regexp.MustCompile(`<!-- reviewkit:v\d+ (\w+) \S+ ([\w+/=]+) -->`)

func TestASequelHasEveryNewKindOfMarker(t *testing.T) {
	eachSequel(t, func(t *testing.T, r release) {
		stored, payloads := string(r.read(t, "conversation.json")), map[string]string{}
		for _, marker := range markerPayload.FindAllStringSubmatch(stored, -1) {
			payload, err := base64.StdEncoding.DecodeString(marker[2])
			require.NoError(t, err)
			payloads[marker[1]] += string(payload)
		}
		for kind, keys := range map[string][]string{
			"memory": {"lesson", "forget", "findingId"}, "event": {"withdrawn", "byReply", "reason"}, "summary": {"read", "leftOut"},
			"finding": {"reviewers"},
		} {
			for _, key := range keys {
				assert.Contains(t, payloads[kind], `"`+key+`":`, kind)
			}
		}
		assert.Regexp(t, `<!-- reviewkit:v\d+ resolve fix-`, stored)
		assert.Contains(t, stored, "<!-- reviewkit:description v")
	})
}

func TestRepliesLessonsAndDescriptionsKeepTheirEffect(t *testing.T) {
	t.Parallel()
	eachSequel(t, func(t *testing.T, r release) {
		w := r.restore(t)
		before, replayed := conversationOf(w.pull), 0
		for _, delivery := range w.github.Deliveries() {
			said := func(body string) bool { return strings.Contains(string(delivery.Payload), `"body":"`+body+`"`) }
			if delivery.Action == "created" && slices.ContainsFunc([]string{disputeReply, agreeReply, "@reviewkit fix this"}, said) {
				_, err := w.bot.HandleWebhook(t.Context(), delivery.Event, delivery.Payload)
				require.NoError(t, err)
				replayed++
			}
		}
		assert.Equal(t, 3, replayed)
		assert.Zero(t, w.model.calls.Load(), "a reply was paid for again")

		report := decodeWhole[render.Review](t, w.run("review", pullRef, "--post", "--full", "--format", "json"))
		states := map[fault]reviewkit.FindingState{}
		for _, finding := range slices.Concat(report.Findings, report.Closed) {
			states[fault(finding.Title)] = finding.State
		}
		assert.Equal(t, map[fault]reviewkit.FindingState{
			leftOpen: reviewkit.StateOpen, answeredLater: reviewkit.StateOpen, fixedByBot: reviewkit.StateFixed,
			declinedReply: reviewkit.StateDeclined, declinedClick: reviewkit.StateDeclined,
			withdrawn: reviewkit.StateDeclined, closedByReply: reviewkit.StateDeclined,
		}, states)
		require.Len(t, report.LeftOut, 1)
		assert.Equal(t, keptLesson, report.LeftOut[0].Lesson.Text)
		assert.Len(t, w.pull.Threads(), len(before.Threads))

		earlier := decodeWhole[stats.Report](t, r.read(t, "output/cli-stats.json"))
		counted := decodeWhole[stats.Report](t, w.run("stats", w.repo.FullName, "--format", "json"))
		require.Len(t, counted.Reviewers, 1)
		assert.Equal(t, earlier.Reviewers[0].Name, counted.Reviewers[0].Name)

		_, err := w.pull.Comment("alice", "@reviewkit remember")
		require.NoError(t, err)
		_, err = w.bot.Handle(t.Context(), w.activity("issue_comment"))
		require.NoError(t, err)
		comments := w.pull.Comments()
		list := comments[len(comments)-1].Body
		for _, lesson := range []string{keptLesson, declineReply, withdrawalReason} {
			assert.Contains(t, list, lesson)
		}
		assert.NotContains(t, list, forgottenLesson)

		w.model.description = "It is about prices."
		w.run("describe", pullRef, "--post")
		assert.Regexp(t, `(?s)^Prices for the shop\..*It is about prices\.`, w.pull.Info().Body)
		assert.NotContains(t, w.pull.Info().Body, firstDescription, "it was taken for a person's text")
	})
}

func TestASequelsJobsRunAndItsDraftsAreNotPaidForAgain(t *testing.T) {
	t.Parallel()
	eachSequel(t, func(t *testing.T, r release) {
		w := r.restore(t)
		run := func(name string) bot.Result {
			t.Helper()
			result, err := w.bot.Run(t.Context(), decodeWhole[bot.Job](t, r.read(t, "jobs/"+name+".json")))
			require.NoError(t, err, name)
			return result
		}

		run("refresh")
		assert.True(t, slices.ContainsFunc(w.pull.Comments(), says("2 open findings")))
		assert.Equal(t, firstDescription, run("draft-description").Markdown)
		assert.Contains(t, run("draft-findings").Markdown, "2 open findings")
		run("draft-reading")
		assert.True(t, w.threadOn(answeredLater).Resolved)
		run("draft-finished")
		assert.True(t, slices.ContainsFunc(w.pull.Comments(), says("It adds the prices.")))
		assert.Zero(t, w.model.calls.Load())

		assert.NotNil(t, run("draft-next").Review)
		assert.Zero(t, w.model.jobsStarted.Load(), "the question was asked again")
		assert.Equal(t, firstDescription, run("describe").Markdown)
		assert.NotNil(t, run("reply").Check)
		assert.Equal(t, bot.ConclusionPushed, run("fix").Conclusion)
		assert.False(t, w.model.has(leftOpen))
	})
}

func TestEveryKeyThatASequelPrintedIsStillPrinted(t *testing.T) {
	if testing.Short() {
		t.Skip("runs every new kind of job through the CLI and the server")
	}
	t.Parallel()
	today := playSequel(t).outputs
	eachSequel(t, func(t *testing.T, r release) {
		r.assertStillPrinted(t, today)
		decodeWhole[render.Review](t, r.read(t, "output/cli-staged.json"))
		decodeWhole[render.Findings](t, r.read(t, "output/cli-findings.json"))
	})
}
