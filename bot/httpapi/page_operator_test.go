package httpapi_test

import (
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/internal/dev/gittest"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
)

func ignoresALateClickOnCancel(b browser, f *fixture) {
	before := f.resolves()
	id := f.add(bot.JobReview, "acme/shop", 50)
	f.advance(id, reviewkit.Progress{Step: "review", Message: "Reading 3 changed files", Percent: 30})
	b.open("tasks/" + id)
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[struct{ X, Y float64 }](`document.querySelector("#cancel").getBoundingClientRect().toJSON()`))
	require.NoError(b.t, err)

	f.edit(id, func(task *bot.Task) { task.Publishing = true })
	f.advance(id, reviewkit.Progress{Step: "publishing", Message: "Posting the review", Percent: 95})
	b.sees(".outcome", "too late to cancel")
	f.complete(id, bot.Result{Conclusion: bot.ConclusionClean})
	b.sees(".outcome .badge", "No findings")
	b.counts("#resolve", 1)
	b.do(chromedp.MouseClickXY(at.X+20, at.Y+20))
	b.until(`document.activeElement.id === "cancel"`)

	b.click("#resolve")
	b.sees("#confirm", "add-coupons")
	b.types(kb.Enter)
	b.counts("#confirm", 0)
	b.counts(".alert", 0)
	assert.Equal(b.t, before, f.resolves())
}

func showsOneOutcome(b browser, f *fixture) {
	// This is how the first release stored a cancelled review.
	id := f.add(bot.JobReview, "acme/shop", 50)
	f.advance(id, reviewkit.Progress{Step: "review", Message: "Reading 3 changed files", Percent: 30})
	f.advance(id, reviewkit.Progress{Step: "complete", Message: "Finished the review", Percent: 100})
	f.change(id, func(task *bot.Task) {
		task.Status, task.Error, task.Result = bot.TaskCancelled, "the task was cancelled", []byte(`{"review": {"status": "failed"}}`)
	})
	b.open("tasks/" + id)
	b.sees(".steps li:last-child", "Cancelled")
	b.counts(".outcome .badge", 1)
	b.until(`document.querySelector("progress").value === 30 && !/Failed|Finished|Complete/.test(document.querySelector("main").innerText)`)

	id = f.add(bot.JobResolve, "acme/shop", 50)
	f.advance(id, reviewkit.Progress{Step: "approving-workflows", Message: "Waiting for CI", Percent: 95})
	f.change(id, func(task *bot.Task) {
		task.Status, task.Posted = bot.TaskCancelled, bot.Posted{Comments: 2, Commits: []string{head}, Branch: "add-coupons"}
		task.Progress.Message = "Cancelled. It had pushed 1 commit."
	})
	b.open("tasks/" + id)
	b.sees("dd", "1111111 to add-coupons")
	b.sees("dd", "2 comments")
	b.sees(".outcome", "It had pushed 1 commit.")
	b.fits("cancelled")
	b.click("#retry")
	b.sees("#confirm", "pushes commits to add-coupons")
	b.click("#no")
}

func waitsAndRetries(b browser, f *fixture) {
	id := f.add(bot.JobReview, "acme/shop", 51)
	since := time.Date(2026, 3, 9, 13, 5, 0, 0, time.UTC)
	f.change(id, func(task *bot.Task) {
		task.Waiting = &bot.TaskWait{For: "model", Since: since, Until: since.Add(time.Hour)}
		task.Progress = reviewkit.Progress{Step: "queued", Message: "Waiting for the model"}
	})
	b.open("tasks?q=%2351")
	b.sees("td", "the model is down or limiting requests")
	b.click("tbody a")
	b.sees(".outcome", "Waits until")
	b.counts(`.outcome time[datetime="2026-03-09T14:05:00Z"]`, 1)
	b.fits("waiting")

	f.change(id, func(task *bot.Task) {
		task.Status, task.Waiting, task.Cause, task.Error = bot.TaskFailed, nil, "model-unavailable", "the provider was down for an hour"
	})
	b.click("#retry-cause")
	b.sees("#confirm", "model-unavailable")
	b.click("#yes")
	b.sees(".notice", "1 task queued again")
	b.open("tasks/" + id)
	b.click("#retry")
	b.sees(".outcome .badge", "Queued")
	b.counts(".history li", 3)
}

func downloadsAPatch(b browser, f *fixture) {
	// Selected text loses the blank context line at the end, and the carriage returns.
	const before, after = "one\r\n\ttwo\r\n\n", "one\r\n\tdrei ü\r\n\n"
	repo := gittest.New(b.t)
	repo.Write("a.txt", before)
	repo.Commit("Start")
	repo.Write("a.txt", after)
	patch, err := repo.Command("diff").Output()
	require.NoError(b.t, err)
	repo.Write("a.txt", before)

	id := f.add(bot.JobResolve, "acme/shop", 52)
	f.complete(id, bot.Result{Shadow: true, Resolve: &fixloop.Result{Status: fixloop.StatusResolved, Patch: string(patch)}})
	b.open("tasks/" + id)
	b.sees(".outcome .badge", "Not pushed")
	b.sees(".outcome .badge", "Shadow")
	dir := b.t.TempDir()
	_, err = chromedp.CallBrowser(b.ctx, cdpbrowser.SetDownloadBehavior,
		cdpbrowser.SetDownloadBehaviorParams{Behavior: cdpbrowser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir})
	require.NoError(b.t, err)
	b.click("#patch")
	file := filepath.Join(dir, "fixes.patch")
	require.Eventually(b.t, func() bool {
		saved, _ := os.ReadFile(file)
		return string(saved) == string(patch)
	}, 30*time.Second, 10*time.Millisecond)
	repo.Git("apply", "--check", file)
}

func showsARepository(b browser, f *fixture) {
	shop := reviewkit.Conversation{Repo: "acme/shop", Number: 42}
	f.locked(func() {
		f.lessons = []reviewkit.Lesson{
			{ID: "a1b2c3", Text: "Totals are in cents, so integer division is meant.", Title: "The division drops the remainder", Path: "cart/total.go", By: "alice", Conversation: shop},
			{ID: "d4e5f6", Text: hostile, Title: hostile, Path: hostile, By: hostile, URL: "javascript:window.ran=1", Conversation: shop},
		}
	})
	b.click(`#repos a[href*="shop"]`)
	b.sees(".totals dd", "$3.50")
	b.sees("#stats dd", "12 (75%)")
	b.sees("#stats td", "correctness")
	b.sees(".lesson", "Totals are in cents")
	b.sees(".lesson", hostile)
	b.until(nothingRan)
	b.fits("repository")
}

// proxy serves the handler below a prefix. It can lose the server, or act as if its token had changed.
type proxy struct{ down, newToken atomic.Bool }

func (p *proxy) wrap(h http.Handler) http.Handler {
	return http.StripPrefix("/bot", http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if p.down.Load() {
			panic(http.ErrAbortHandler)
		}
		if p.newToken.Load() {
			r.Header.Del("Authorization")
		}
		h.ServeHTTP(w, r)
	}))
}

func (p *proxy) outlastsTheServer(b browser, f *fixture) {
	b.open("tasks/" + f.add(bot.JobReview, "acme/shop", 53))
	p.down.Store(true)
	b.click("#cancel")
	b.sees(".alert", "cannot be reached")
	p.down.Store(false)
	b.counts(".alert", 0)

	p.newToken.Store(true)
	b.click(".brand")
	b.sees(".sign-in .alert", "no longer accepts your token")
	p.newToken.Store(false)
	b.types(token + kb.Enter)
	b.sees("h1", "Tasks")
}

func tellsHostsApart(b browser, _ *fixture) {
	f := serve(b.t, withHosts("github", "gitlab"))
	f.edit(f.add(bot.JobReview, "acme/shop", 7), func(task *bot.Task) { task.Host = "github" })
	f.edit(f.add(bot.JobQuestion, "acme/web/shop", 7), func(task *bot.Task) { task.Host, task.Issue = "gitlab", true })
	today := time.Now().UTC().Format(time.DateOnly)
	f.locked(func() {
		for i, host := range []string{"github", "gitlab"} {
			f.usage = append(f.usage, bot.DailyUsage{Day: today, Host: host, Repo: "acme/shop", Usage: reviewkit.Usage{InputTokens: 111 * (i + 1)}})
		}
	})
	b.do(chromedp.Navigate(f.server.URL))
	b.counts("[name=token]", 1)
	b.types(token + kb.Enter)
	b.sees(".tasks", "acme/web/shop#7 on GitLab")
	b.click("#start")
	b.types(kb.End + kb.Tab + "acme/web/shop" + kb.Tab)
	b.sees("dialog", "Merge request")
	b.types("7" + kb.Enter)
	b.sees("h1", "Review of acme/web/shop!7 on GitLab")
	b.open("tasks")
	b.fits("hosts")
	b.open("usage")
	b.counts("#repos tbody tr", 2)
	b.click(`#repos a[href*="host=gitlab"]`)
	b.sees("h1", "acme/shop on GitLab")
	b.sees(".totals", "222")
	b.sees("#stats", "11 merge requests")
}
