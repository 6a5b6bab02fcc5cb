package tasks_test

import (
	"context"
	"errors"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/tasks"
)

var _ tasks.Expander = (*bot.Bot)(nil)

func on(host string, activity reviewkit.Activity) reviewkit.Activity {
	activity.Host = host
	return activity
}

func TestOneNameOnTwoHostsIsTwoConversations(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		issue := reviewkit.Conversation{Repo: "acme/shop", Number: 7, Issue: true}
		// This queue knows of no hosts, as the first release did.
		first := open(t, url, tasks.Options{})
		create(t, first, bot.JobCheck, shop(7))
		lesson := reviewkit.Lesson{ID: "a", Text: "Prices are in cents.", By: "alice", Conversation: shop(7)}
		require.NoError(t, first.Memory().Remember(t.Context(), reviewkit.RememberRequest{Lesson: lesson}))

		q, s := start(t, url, tasks.Options{DefaultHost: "github"})
		runs := map[string]call{"github": next(t, s.runs)}
		assert.Equal(t, "github", runs["github"].job.Host)
		for name, activity := range map[string]reviewkit.Activity{
			"gitea": on("gitea", asks(bot.JobCheck, shop(7), "job")), "gitlab": on("gitlab", asks(bot.JobCheck, shop(7), "job")),
		} {
			deliver(t, q, "same-id", activity)
			runs[name] = next(t, s.runs)
			assert.Equal(t, name, runs[name].job.Host)
		}
		deliver(t, q, "on-issue", on("gitlab", asks(bot.JobCheck, issue, "other")))
		runs["issue"] = next(t, s.runs)

		deliver(t, q, "closed", reviewkit.Activity{Kind: reviewkit.ActivityClosed, Host: "gitlab", Conversation: shop(7)})
		for name, run := range runs {
			assert.Equal(t, name == "gitlab", get(t, q, run.job.ID).Status == bot.TaskCancelled, name)
		}
		for query, names := range map[bot.TaskQuery][]string{
			{Repo: "acme/shop", Number: 7}:                              {"github"},
			{Host: "github"}:                                            {"github"},
			{Host: "gitlab"}:                                            {"gitlab", "issue"},
			{Host: "gitlab", Repo: "Acme/Shop", Number: 7}:              {"gitlab"},
			{Host: "gitlab", Repo: "acme/shop", Number: 7, Issue: true}: {"issue"},
			{Search: "acme/shop#7"}:                                     {"github", "gitea", "gitlab", "issue"},
			{Search: "gitlab shop!7"}:                                   {"gitlab"},
			{Search: "https://gitlab.example/acme/shop/-/issues/7"}:     {"issue"},
		} {
			page, err := q.List(t.Context(), query)
			require.NoError(t, err)
			var want, got []string
			for _, name := range names {
				want = append(want, runs[name].job.ID)
			}
			for _, task := range page.Tasks {
				got = append(got, task.ID)
			}
			assert.ElementsMatch(t, want, got, "%+v", query)
		}

		runs["github"].end(bot.Result{Usage: tokens(1)}, nil)
		runs["gitea"].end(bot.Result{Usage: tokens(2)}, nil)
		await(t, q, runs["github"].job.ID, bot.TaskCompleted)
		await(t, q, runs["gitea"].job.ID, bot.TaskCompleted)
		days, err := q.Usage(t.Context(), time.Time{})
		require.NoError(t, err)
		spent := map[string]int{}
		for _, day := range days {
			spent[day.Host+" "+day.Repo] += day.Usage.Tokens()
		}
		assert.Equal(t, map[string]int{"github acme/shop": 1, "gitea acme/shop": 2}, spent)

		for host, count := range map[string]int{"github": 1, "gitea": 0} {
			lessons, err := q.MemoryOf(host).Lessons(t.Context(), reviewkit.LessonsRequest{Repo: "acme/shop"})
			require.NoError(t, err)
			assert.Len(t, lessons, count, host)
		}
		require.NoError(t, q.MemoryOf("gitea").Remember(t.Context(), reviewkit.RememberRequest{Lesson: lesson}))
		require.NoError(t, q.MemoryOf("github").Forget(t.Context(), reviewkit.ForgetRequest{Conversation: shop(7), IDs: []string{"a"}}))
		lessons, err := q.Lessons(t.Context())
		require.NoError(t, err)
		lesson.Host = "gitea"
		assert.Equal(t, []reviewkit.Lesson{lesson}, lessons)

		_, err = q.Create(t.Context(), bot.TaskRequest{Kind: bot.JobReview, Host: "Git Lab", Conversation: shop(7)})
		require.ErrorIs(t, err, reviewkit.ErrInvalid)
	})
}

func TestOneHostsOutageHoldsUpNoOther(t *testing.T) {
	if testing.Short() {
		t.Skip("slow")
	}
	t.Parallel()
	q, s := open(t, filepath.Join(t.TempDir(), "x.db"), tasks.Options{}), newScript()
	var calls atomic.Int32
	s.accept = func(a reviewkit.Activity) (bot.Job, error) {
		if a.Host == "" {
			return bot.Job{Kind: bot.JobReview}, nil
		}
		if calls.Add(1) > 1 {
			<-t.Context().Done()
		}
		return bot.Job{}, down(reviewkit.ServiceHost)
	}
	require.NoError(t, q.Start(t.Context(), s))
	onGitea := func(number int) string {
		task, err := q.Create(t.Context(), bot.TaskRequest{Kind: bot.JobReview, Host: "gitea", Conversation: shop(number)})
		require.NoError(t, err)
		return task.ID
	}
	onGitea(1)
	next(t, s.runs).end(bot.Result{}, down(reviewkit.ServiceHost))
	next(t, s.runs) // The probe gets no answer.
	held := onGitea(2)
	until(t, "the task to hold back", func() bool { return get(t, q, held).Waiting != nil })

	// These would take every worker that accepts.
	for number := range 17 {
		require.NoError(t, q.Deliver(t.Context(), reviewkit.Delivery{ID: strconv.Itoa(number), Activity: on("gitea", asks("", shop(number), ""))}))
		until(t, "the host to be found down", func() bool { return calls.Load() > 1 })
	}
	require.NoError(t, q.Deliver(t.Context(), reviewkit.Delivery{ID: "other", Activity: asks("", shop(1), "")}))
	run := next(t, s.runs)
	assert.Empty(t, run.job.Host)
	run.succeed()
	await(t, q, run.job.ID, bot.TaskCompleted)
	assert.NotNil(t, get(t, q, held).Waiting, "another host's success does not end the outage")
}

// expander expands an activity to a question for each letter of its note.
type expander struct {
	*script
	expanded chan string
}

func (e expander) Expand(_ context.Context, deferred reviewkit.Activity) (all []reviewkit.Activity, _ error) {
	e.expanded <- deferred.Host + " " + deferred.Deferred
	for _, letter := range deferred.Deferred {
		all = append(all, asks(bot.JobQuestion, deferred.Conversation, string(letter)))
	}
	return all, nil
}

func TestADeferredDeliveryIsExpandedAndEachPartAcceptedOnceInOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, url string) {
		accepted, expanded := make(chan string, 100), make(chan string, 100)
		startWith := func(accept func(id string) error) *tasks.Queue {
			q, s := open(t, url, tasks.Options{}), expander{newScript(), expanded}
			s.accept = func(a reviewkit.Activity) (bot.Job, error) {
				err := accept(a.Comment.ID)
				if !reviewkit.IsTransient(err) {
					accepted <- a.Host + " " + a.Comment.ID
				}
				return bot.Job{}, err
			}
			require.NoError(t, q.Start(t.Context(), s))
			return q
		}
		deferred := func(note string) reviewkit.Activity {
			return reviewkit.Activity{Kind: reviewkit.ActivityClosed, Host: "gitea", Conversation: shop(7), Deferred: note}
		}
		q := startWith(func(id string) error {
			if id == "a" {
				return nil
			}
			return reviewkit.ErrUnavailable
		})
		task, err := q.Create(t.Context(), bot.TaskRequest{Kind: bot.JobReview, Host: "gitea", Conversation: shop(7)})
		require.NoError(t, err)
		for _, delivery := range []reviewkit.Delivery{
			{ID: "1", Activity: deferred("abc")}, {ID: "2", Activity: on("gitea", asks("", shop(7), "z"))}, {ID: "3", Activity: deferred("ad")},
		} {
			require.NoError(t, q.Deliver(t.Context(), delivery))
		}
		assert.Equal(t, []string{"gitea abc", "gitea a"}, []string{next(t, expanded), next(t, accepted)})
		until(t, "the first part", func() bool { return stats(t, q).Deliveries == 4 })
		stopped, stop := context.WithCancel(t.Context())
		stop()
		require.NoError(t, q.Stop(stopped))

		var refused atomic.Bool
		q = startWith(func(id string) error {
			if id == "c" && !refused.Swap(true) {
				return errors.New("refused")
			}
			return nil
		})
		until(t, "deliveries", func() bool { return stats(t, q).Deliveries == 0 })
		// Only the part that failed is accepted again, and only once.
		deliver(t, q, "1", deferred("abc"))
		deliver(t, q, "1", deferred("abc"))
		for _, want := range []string{"b", "c", "z", "d", "c"} {
			assert.Equal(t, "gitea "+want, next(t, accepted))
		}
		assert.Empty(t, accepted)
		assert.Len(t, expanded, 2)
		assert.NotEqual(t, bot.TaskCancelled, get(t, q, task.ID).Status, "a deferred activity's kind is only a guess")
	})
}
