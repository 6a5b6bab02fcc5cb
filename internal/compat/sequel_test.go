package compat_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/assembly"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
)

// What people say in the sequel.
const (
	keptLesson      = "The taught prices start with a header."
	forgottenLesson = "No list of prices is empty."
	declineReply    = "Its first price is a header, so it stays."
	disputeReply    = "That is wrong: the list starts with a zero."
	agreeReply      = "Good catch."
	fixedReply      = "I have mended that one."
	reviewRequest   = "could you look at all of it again?"
)

// playSequel is a second story, for what the first release did not have. The first
// story stays as it is, since the tests of every record rely on its ending.
func playSequel(t *testing.T) *story {
	t.Helper()
	s := newStory(t)
	s.commit("main", map[string]string{config.Path: `{
  "effort": "fast", "verifier": {"enabled": true}, "access": {"runsPerHour": 100},
  "resolve": {"ciTimeout": "0s", "checks": [{"name": "test", "run": "echo passed"}]}
}
`})
	s.push(append(sequelFaults(), fixedByBot, leftOpen, declinedReply, declinedClick), nil)
	s.openPull("Prices for the shop.")
	s.teachAndReview()
	s.replyInOwnWords()
	s.leaveNewJobsWaiting()
	s.reviewLocally()
	s.serveTwoHosts()
	return s
}

func (s *story) teachAndReview() {
	s.handle(s.comment("alice", "@reviewkit remember "+keptLesson))
	s.handle(s.comment("alice", "@reviewkit remember "+forgottenLesson))
	s.handle(s.comment("alice", "@reviewkit forget "+forgottenLesson))
	s.outputs["cli-review"] = s.run("review", pullRef, "--post", "--format", "json")
	s.outputs["cli-describe"] = s.run("describe", pullRef, "--post", "--format", "json")
}

// cannotResolve is a host on which only the bot's reply can close a finding.
type cannotResolve struct{ *ghclient.Client }

func (cannotResolve) Traits() reviewkit.Traits { return reviewkit.Traits{CannotResolve: true} }

func (s *story) replyInOwnWords() {
	s.handle(s.reply(declinedReply, declineReply))
	s.handle(s.reply(withdrawn, disputeReply))
	s.handle(s.reply(leftOpen, agreeReply))
	s.handle(s.reply(fixedByBot, "@reviewkit fix this"))

	limited, err := assembly.New(cannotResolve{s.bot.Client}, assembly.Options{Getenv: func(name string) string { return s.env[name] }})
	require.NoError(s.t, err)
	_, err = limited.Handle(s.t.Context(), s.reply(closedByReply, "won't fix"))
	require.NoError(s.t, err)

	s.outputs["cli-findings"] = s.run("findings", pullRef, "--format", "json")
	s.outputs["cli-stats"] = s.run("stats", s.repo.FullName, "--format", "json")
}

func (s *story) leaveNewJobsWaiting() {
	require.NoError(s.t, s.pull.Resolve("alice", s.threadOn(declinedClick).ID))
	s.jobs["refresh"] = s.accept(s.activity("pull_request_review_thread"))
	s.jobs["describe"] = s.accept(s.comment("alice", "@reviewkit describe"))
	s.jobs["fix"] = s.accept(s.reply(leftOpen, "@reviewkit fix it with a copy"))
	s.jobs["reply"] = s.accept(s.reply(leftOpen, fixedReply))

	s.jobs["draft-description"] = s.cutOff(s.accept(s.comment("alice", "@reviewkit describe")))
	s.jobs["draft-reading"] = s.cutOff(s.accept(s.reply(answeredLater, declineReply)))
	s.jobs["draft-findings"] = s.cutOff(s.accept(s.comment("alice", "@reviewkit review full")))
	s.jobs["draft-finished"] = s.cutOff(s.accept(s.comment("alice", "@reviewkit what is this for?")))
	s.jobs["draft-next"] = s.cutOff(s.accept(s.comment("alice", "@reviewkit "+reviewRequest)))
}

// cutOff runs a job until it has paid for some work, and returns what a queue would then hold.
func (s *story) cutOff(job bot.Job) (stored bot.Job) {
	s.t.Helper()
	job.Queued, job.Host = true, "github"
	ctx, stop := context.WithCancel(s.t.Context())
	defer stop()
	_, err := s.bot.Run(bot.WithCheckpoint(ctx, func(_ context.Context, job bot.Job, _ reviewkit.Usage) error {
		if stored.Draft == nil && job.Draft != nil {
			stored = job
			stop()
		}
		return ctx.Err()
	}), job)
	require.ErrorIs(s.t, err, context.Canceled, job.Kind)
	return stored
}

func (s *story) reviewLocally() {
	clone := gittest.New(s.t)
	clone.Write("README.md", "A shop.\n")
	clone.Commit("Start")
	for _, f := range []fault{leftOpen, withdrawn} {
		clone.Write(f.path(), f.file(f.wrong()))
	}
	clone.Git("add", ".")
	review := func(format string) []byte {
		return s.run("review", "--repo", clone.Dir, "--staged", "--format", format, "--", leftOpen.path(), withdrawn.path())
	}
	s.reuseReviews = true
	s.outputs["cli-codequality"] = review("codequality")
	s.outputs["cli-staged"] = review("json")
	require.Contains(s.t, string(s.outputs["cli-staged"]), `"reused": true`)

	saved := filepath.Join(s.t.TempDir(), "review.json")
	require.NoError(s.t, os.WriteFile(saved, s.outputs["cli-staged"], 0o600))
	// This one is skipped, as applied already.
	clone.Write(withdrawn.path(), withdrawn.file(withdrawn.right()))
	s.outputs["cli-apply"] = s.run("apply", saved, "--repo", clone.Dir, "--format", "json")
}
