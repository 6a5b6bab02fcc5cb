package bot_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/llm"
	"github.com/reviewkit/reviewkit/llm/llmtest"
)

// TestLifeOfAPullRequest generates what people do to a pull request, and checks the
// gate against an oracle after every step. For a long run, give it -rapid.checks
// and -rapid.seed.
func TestLifeOfAPullRequest(t *testing.T) { checkLives(t, nil) }

// TestLifeOnOtherHosts is the same where threads cannot be resolved, where that
// changes on the way, and where a push resolves them.
func TestLifeOnOtherHosts(t *testing.T) {
	if checks := flag.Lookup("rapid.checks"); checks.Value.String() == checks.DefValue {
		require.NoError(t, checks.Value.Set("40"))
		t.Cleanup(func() { require.NoError(t, checks.Value.Set(checks.DefValue)) })
	}
	upgraded := likeGitea
	upgraded.CannotResolve = false
	checkLives(t, [][]reviewkit.Traits{{likeGitea}, {likeGitea, upgraded}, {likeGitLab}})
}

// checkLives draws one of hosts, whose traits before each step are any of those listed.
func checkLives(t *testing.T, hosts [][]reviewkit.Traits) {
	t.Helper()
	if flag.Lookup("rapid.seed").Value.String() == "0" {
		require.NoError(t, flag.Set("rapid.seed", "1"))
	}
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(
			rapid.SampledFrom([]config.Trigger{config.TriggerAllPushes, config.TriggerFirstPush, config.TriggerOnRequest}).Draw(t, "trigger"),
			rapid.SampledFrom([]int{20, 20, 1}).Draw(t, "maxComments"),
			rapid.Bool().Draw(t, "forgets"), rapid.Bool().Draw(t, "authorWrites"), rapid.Bool().Draw(t, "ignores"),
		)
		var host []reviewkit.Traits
		if hosts != nil {
			host = rapid.SampledFrom(hosts).Draw(t, "host")
			w.forge.ThreadStore = w.forge.As("reviewkit")
			w.forge.SetPermission("reviewkit", reviewkit.PermissionWrite)
		}
		var first code
		for place := range first.places {
			first.places[place] = rapid.SampledFrom([]content{empty, empty, faulty}).Draw(t, "first")
		}
		opened := w.commitOn(w.head.sha, w.base, first)
		opened.Kind = reviewkit.ActivityOpened
		next := step{name: "open", do: func() reviewkit.Activity { return opened }}
		for range rapid.IntRange(1, 25).Draw(t, "steps") {
			if host != nil {
				w.forge.SetTraits(rapid.SampledFrom(host).Draw(t, "traits"))
			}
			switch rapid.SampledFrom([]string{"alone", "alone", "alone", "killed", "together"}).Draw(t, "how") {
			case "alone":
				w.runAlone(t, next)
			case "killed":
				w.runKilled(t, next, rapid.IntRange(0, 9).Draw(t, "writes"))
			case "together":
				w.runTogether(t, [2]step{next, w.drawStep(t)}, rapid.SliceOfN(rapid.IntRange(1, 8), 1, 10).Draw(t, "turns"))
			}
			next = w.drawStep(t)
		}
		w.requireItCanBeMerged(t)
	})
}

// step is one thing that a person does, and how the model behaves in the job after it.
type step struct {
	name string
	// do returns the host's event, which has no Kind if there is none.
	do         func() reviewkit.Activity
	wording    int
	modelFails bool
}

func (w *world) drawStep(t *rapid.T) step {
	n, person := rapid.IntRange(0, 59).Draw(t, "n"), rapid.SampledFrom([]string{maintainer, author}).Draw(t, "person")
	to := rapid.SampledFrom([]content{faulty, guarded, rewritten, empty}).Draw(t, "content")
	push := func(edit func(*code)) func() reviewkit.Activity {
		return func() reviewkit.Activity {
			next := w.head.code
			edit(&next)
			return w.commitOn(w.head.sha, w.head.base, next)
		}
	}
	earlier := func() commit { return w.pushed()[n%len(w.pushed())] }
	steps := []step{
		{name: "fix all", do: push(func(c *code) {
			for place := range c.places {
				if c.places[place] == faulty {
					c.places[place] = max(to, guarded)
				}
			}
		})},
		{name: "push", do: push(func(c *code) { c.places[n%lifePlaces] = to })},
		{name: "edit", do: push(func(c *code) { c.edits[n%lifeFiles] = len(w.commits) })},
		{name: "rename", do: push(func(c *code) { c.renamed[n%lifeFiles] = !c.renamed[n%lifeFiles] })},
		{name: "revert", do: push(func(c *code) { *c = earlier().code })},
		{name: "force-push", do: func() reviewkit.Activity { return w.setHead(earlier()) }},
		{name: "rebase", do: func() reviewkit.Activity {
			w.advanceBase(w.base.ignores)
			return w.commitOn(w.base.sha, w.base, w.head.code)
		}},
		{name: "change the base's config", do: func() reviewkit.Activity {
			w.advanceBase(!w.base.ignores)
			return reviewkit.Activity{}
		}},
		{name: "resolve", do: func() reviewkit.Activity { return w.toggleThread(t, person, n, true) }},
		{name: "reopen", do: func() reviewkit.Activity { return w.toggleThread(t, person, n, false) }},
		{name: "won't fix", do: func() reviewkit.Activity { return w.decline(t, person, n) }},
		{name: "reply", do: func() reviewkit.Activity {
			return w.replyTo(t, person, n/2, []string{"declines", "declines", convinces, convinces, "claims_fixed", "agrees", "disputes", "none"}[int(to)+4*(n%2)])
		}},
		{name: "reply, undelivered", do: func() reviewkit.Activity {
			w.replyTo(t, person, n, []string{"agrees", "disputes", "none", "question"}[to])
			return reviewkit.Activity{}
		}},
		{name: "won't fix, by id", do: func() reviewkit.Activity { return w.declineByID(t, person, n) }},
		{name: "review, in plain words", do: func() reviewkit.Activity { return w.comment(t, maintainer, "", "@reviewkit "+asksForReview) }},
		{name: "check", do: func() reviewkit.Activity { return w.comment(t, person, "", "@reviewkit check") }},
		{name: "review", do: func() reviewkit.Activity { return w.comment(t, maintainer, "", "@reviewkit review") }},
		{name: "review full", do: func() reviewkit.Activity { return w.comment(t, maintainer, "", "@reviewkit review full") }},
	}
	s := steps[rapid.IntRange(0, 10*len(steps)-1).Draw(t, "step")%len(steps)]
	s.name = fmt.Sprintf("%s (%s, %d, content %d)", s.name, person, n, to)
	s.wording, s.modelFails = rapid.IntRange(0, 1).Draw(t, "wording"), rapid.IntRange(0, 9).Draw(t, "model") == 7
	return s
}

func (w *world) comment(t *rapid.T, login, replyTo, body string) reviewkit.Activity {
	comment, err := w.forge.As(login).Post(t.Context(), reviewkit.PostRequest{Conversation: w.pr.Conversation, ReplyTo: replyTo, Body: body})
	require.NoError(t, err)
	activity := reviewkit.Activity{
		Kind: reviewkit.ActivityCommented, Conversation: w.pr.Conversation, Actor: comment.Author,
		Surface: reviewkit.SurfacePullRequest, Comment: comment, ReplyTo: replyTo,
	}
	if replyTo != "" {
		activity.Surface = reviewkit.SurfaceThread
	}
	return activity
}

func (w *world) toggleThread(t *rapid.T, login string, n int, resolve bool) reviewkit.Activity {
	threads := slices.DeleteFunc(w.look(t).threads, func(thread reviewkit.Thread) bool { return thread.Resolved == resolve })
	if len(threads) == 0 {
		return reviewkit.Activity{}
	}
	thread := threads[n%len(threads)]
	w.forge.ChangeThread(w.pr.Conversation, thread.ID, func(thread *reviewkit.Thread) {
		thread.Resolved, thread.ResolvedByPush, thread.ResolvedBy = resolve, false, reviewkit.User{}
		if resolve {
			thread.ResolvedBy.Login = login
		}
	})
	// Where a reply alone declines, opening the thread does not take that back.
	declinedByReply := slices.ContainsFunc(thread.Comments, func(c reviewkit.Comment) bool {
		return strings.HasPrefix(visible(c), "> Re:") && strings.Contains(visible(c), "I will not raise this again")
	})
	if login == maintainer && (resolve || !declinedByReply) {
		w.declined[placeOf(thread)] = resolve
	}
	return reviewkit.Activity{Kind: reviewkit.ActivityThreadChanged, Conversation: w.pr.Conversation, Actor: reviewkit.User{Login: login}}
}

func (w *world) decline(t *rapid.T, login string, n int) reviewkit.Activity {
	return w.replyTo(t, login, n, "won't fix")
}

// replyTo writes in a thread. Unless it is a command, body tells the model how to read it.
func (w *world) replyTo(t *rapid.T, login string, n int, body string) reviewkit.Activity {
	threads := w.look(t).threads
	if len(threads) == 0 {
		return reviewkit.Activity{}
	}
	thread := threads[n%len(threads)]
	if login == maintainer && slices.Contains([]string{"won't fix", "declines", convinces}, body) {
		w.declined[placeOf(thread)] = true
	}
	return w.comment(t, login, thread.Comments[0].ID, body)
}

var listedWithID = regexp.MustCompile("(?m)^- (.*) · id `(.*)`$")

// threadless returns the text and the ID of each finding that the summary gives one for.
func (w *world) threadless(t *rapid.T) [][]string {
	return listedWithID.FindAllStringSubmatch(strings.Join(w.look(t).summaries, "\n"), -1)
}

func (w *world) declineByID(t *rapid.T, login string, n int) reviewkit.Activity {
	listed := w.threadless(t)
	if len(listed) == 0 {
		return reviewkit.Activity{}
	}
	finding := listed[n%len(listed)]
	if login == maintainer {
		w.declined[placeNamedIn(finding[1])] = true
	}
	return w.comment(t, login, "", "@reviewkit won't fix "+finding[2])
}

func placeOf(thread reviewkit.Thread) int { return placeNamedIn(visible(thread.Comments[0])) }

func visible(comment reviewkit.Comment) string {
	_, text, _ := strings.Cut(comment.Body, "-comment -->\n")
	return text
}

var errModel = errors.New("the model is down")

// handle gives an activity to a new process, which shares no lock with any other.
func (w *world) handle(ctx context.Context, s step, activity reviewkit.Activity, before func(request string, write bool) error) error {
	var head commit
	var ignores bool
	b, err := bot.New(process{Forge: w.forge, host: w.forge, before: before}, bot.Options{
		Open: func(_ context.Context, source bot.Source) (bot.Workspace, error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			head, ignores = w.find(source.Commit), w.find(source.PullRequest.Change.Base).base.ignores
			return closable{w.clone(source.PullRequest.Change)}, nil
		},
		Models: func(string) (llm.LLM, error) {
			return llmtest.New(func(_ context.Context, req llm.Request) (llm.Response, error) {
				if s.modelFails {
					return llm.Response{}, errModel
				}
				return w.answer(req, head.code, s.wording), nil
			}), nil
		},
	})
	if err != nil {
		return err
	}
	result, err := b.Handle(ctx, activity)
	w.mu.Lock()
	defer w.mu.Unlock()
	// The base sends no event, so a rule counts as dropped once a job has published without it.
	if w.ignored = w.ignored || ignores; result.Publication != nil && err == nil && !w.base.ignores {
		w.ignored = ignores
	}
	if errors.Is(err, errModel) {
		return nil
	}
	return err
}

func (w *world) act(t *rapid.T, s step) reviewkit.Activity {
	w.mu.Lock()
	defer w.mu.Unlock()
	before := w.head.code
	activity := s.do()
	if w.forge.Traits().MovesThreads {
		for _, thread := range w.look(t).threads {
			if place := placeOf(thread); !thread.Resolved && (before.places[place] != w.head.code.places[place] || before.edits != w.head.code.edits) {
				w.forge.ChangeThread(w.pr.Conversation, thread.ID, resolveByPush(maintainer))
			}
		}
	}
	t.Logf("%s: head %.7s %v, model fails: %v", s.name, w.head.sha, w.head.code, s.modelFails)
	return activity
}

func unhindered(string, bool) error { return nil }

func (w *world) runAlone(t *rapid.T, s step) {
	require.NoError(t, w.handle(t.Context(), s, w.act(t, s), unhindered))
	w.requireTrueGate(t)
}

// runKilled ends the process after some writes, and then delivers the event again.
func (w *world) runKilled(t *rapid.T, s step, writes int) {
	activity := w.act(t, s)
	var mu sync.Mutex
	_ = w.handle(t.Context(), s, activity, func(_ string, write bool) error {
		mu.Lock()
		defer mu.Unlock()
		if write {
			writes--
		}
		if writes < 0 {
			return errKilled
		}
		return nil
	})
	t.Log("killed, and run again")
	// Until the bot has handled a push or a reopened thread, it can do nothing about it.
	if activity.Kind == reviewkit.ActivityCommented {
		w.requireNoFalseAllClear(t, w.look(t))
	}
	require.NoError(t, w.handle(t.Context(), s, activity, unhindered))
	w.requireTrueGate(t)
}

// runTogether takes the second step while the job of the first one runs.
func (w *world) runTogether(t *rapid.T, steps [2]step, lengths []int) {
	t.Log("two at once:")
	order := &turns{cond: sync.NewCond(&sync.Mutex{}), lengths: lengths}
	var errs [2]error
	var running sync.WaitGroup
	for i, s := range steps {
		running.Go(func() {
			defer order.finish(i)
			order.wait(i)
			errs[i] = w.handle(t.Context(), s, w.act(t, s), func(request string, _ bool) error {
				order.wait(i)
				t.Logf("  %d: %.70q", i, request)
				return nil
			})
		})
	}
	running.Wait()
	require.NoError(t, errors.Join(errs[:]...))
	w.requireTrueGate(t)
}

// gate is what a person sees on the pull request.
type gate struct {
	summaries         []string
	threads           []reviewkit.Thread
	approved, blocked bool
	// check is that of the head, and empty if it has none.
	check reviewkit.CheckState
}

func (g gate) says(words string) bool {
	return slices.ContainsFunc(g.summaries, func(summary string) bool {
		headline, _, _ := strings.Cut(summary, "\n")
		return strings.Contains(headline, words)
	})
}

func (w *world) look(t *rapid.T) (g gate) {
	req := reviewkit.ConversationRequest{Conversation: w.pr.Conversation}
	discussion, err := w.forge.Discussion(t.Context(), req)
	require.NoError(t, err)
	reviews, err := w.forge.Reviews(t.Context(), req)
	require.NoError(t, err)
	for _, comment := range discussion.Comments {
		if strings.HasPrefix(visible(comment), "### reviewkit:") {
			g.summaries = append(g.summaries, visible(comment))
		}
	}
	g.threads = slices.DeleteFunc(discussion.Threads, func(thread reviewkit.Thread) bool { return placeOf(thread) < 0 })
	// An account's latest verdict is the one that counts.
	for _, review := range reviews {
		if review.Verdict == reviewkit.VerdictApprove || review.Verdict == reviewkit.VerdictRequestChanges {
			g.approved, g.blocked = review.Verdict == reviewkit.VerdictApprove, review.Verdict == reviewkit.VerdictRequestChanges
		}
	}
	for _, check := range w.forge.Checks() {
		if check.Commit == w.head.sha {
			g.check = check.State
		}
	}
	return g
}

func (w *world) requireNoFalseAllClear(t *rapid.T, g gate) {
	if !g.approved && g.check != reviewkit.CheckPassed && !g.says("No open findings") {
		return
	}
	head := w.head.code
	for place, content := range head.places {
		reported := slices.ContainsFunc(g.threads, func(thread reviewkit.Thread) bool { return placeOf(thread) == place })
		hidden := place/2 == ignoredFile && w.ignored
		require.False(t, content == faulty && !w.declined[place] && (reported || !hidden), "an all-clear with the fault in %s: %+v", placeWords[place], g)
		for _, line := range slices.Concat(head.placeLines(place), head.editLines(place/2)) {
			require.True(t, w.read[line] || hidden, "an all-clear with %q unread: %+v", line, g)
		}
	}
}

func (w *world) requireTrueGate(t *rapid.T) {
	g := w.look(t)
	t.Logf("  %.150q, approved: %v, blocked: %v, check: %q", g.summaries, g.approved, g.blocked, g.check)
	w.requireNoFalseAllClear(t, g)
	require.LessOrEqual(t, len(g.summaries), 1, "two summaries")
	threads := map[int]int{}
	for _, thread := range g.threads {
		// Of two threads that were started at once, one that a person has acted on stays.
		if !slices.ContainsFunc(thread.Comments, func(c reviewkit.Comment) bool { return !c.Mine }) || threads[placeOf(thread)] == 0 {
			threads[placeOf(thread)]++
		}
		require.Equal(t, 1, threads[placeOf(thread)], "two threads on %s: %+v", placeWords[placeOf(thread)], g)
	}
	allClear, blocking := g.says("No open findings"), g.says("critical") || g.says("important")
	require.Equal(t, allClear, g.approved, "the summary and the approval: %+v", g)
	require.Equal(t, allClear, g.check == reviewkit.CheckPassed, "the summary and the check: %+v", g)
	// Without a complete review, a block stays: the summary may have lost a finding.
	if blocking || !g.says("Not reviewed yet") && !strings.Contains(strings.Join(g.summaries, ""), "This is not an all-clear") {
		require.Equal(t, blocking, g.blocked, "the summary and the block: %+v", g)
	}
	if blocking && strings.Contains(g.summaries[0], "Commit "+w.head.sha[:7]) {
		require.Equal(t, reviewkit.CheckFailed, g.check, "the block and the check: %+v", g)
	}
}

// requireItCanBeMerged shows that no history leaves a pull request stuck.
func (w *world) requireItCanBeMerged(t *rapid.T) {
	sound := w.head.code
	sound.edits[0] = len(w.commits)
	for place := range sound.places {
		sound.places[place] = rewritten
	}
	w.runAlone(t, step{name: "fix everything", do: func() reviewkit.Activity { return w.commitOn(w.head.sha, w.head.base, sound) }})
	w.runAlone(t, step{name: "review", do: func() reviewkit.Activity { return w.comment(t, maintainer, "", "@reviewkit review") }})
	for n := range w.look(t).threads {
		w.runAlone(t, step{name: "won't fix", do: func() reviewkit.Activity { return w.decline(t, maintainer, n) }})
	}
	for _, finding := range w.threadless(t) {
		w.runAlone(t, step{name: "won't fix, by id", do: func() reviewkit.Activity { return w.comment(t, maintainer, "", "@reviewkit won't fix "+finding[2]) }})
	}
	require.True(t, w.look(t).approved, "%+v", w.look(t))
}
