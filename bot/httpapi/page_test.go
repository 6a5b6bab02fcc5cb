package httpapi_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/resolution/fixloop"
	"github.com/reviewkit/reviewkit/review"
)

const nothingRan = `!window.ran && !document.querySelector("main :is(img, script, a:not([href^='#']))")`

// The steps share one browser, as starting it takes longer than any of them.
func TestPage(t *testing.T) {
	front := &proxy{}
	f := serveBehind(t, front.wrap)
	f.fill()
	tab := openBrowser(t)
	tab.do(chromedp.Navigate(f.server.URL + "/bot"))
	for _, step := range []struct {
		name string
		run  func(browser, *fixture)
	}{
		{"signs in by keyboard", signsIn},
		{"pages and filters", pagesAndFilters},
		{"shows a report and its findings", showsAReport},
		{"follows a resolve through a lost connection", followsAResolve},
		{"starts and cancels a task", startsAndCancels},
		{"pushes nothing on a click that was meant for Cancel", ignoresALateClickOnCancel},
		{"shows one outcome", showsOneOutcome},
		{"says what a task waits for, and retries", waitsAndRetries},
		{"downloads a patch", downloadsAPatch},
		{"keeps others' text as text", keepsTextAsText},
		{"charts usage", chartsUsage},
		{"shows a repository's figures and lessons", showsARepository},
		{"outlasts the server and its token", front.outlastsTheServer},
		{"signs out", signsOut},
		{"tells hosts apart", tellsHostsApart},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(browser{t, tab.ctx}, f) }) {
			break
		}
	}
}

// fill adds 30 tasks, of which the last is a review with findings, and a month of usage.
func (f *fixture) fill() {
	repos := []string{"acme/shop", "acme/payments", "acme/mobile", "acme/docs", "acme/infra", "acme/design", "acme/blog"}
	titles := []string{"Retry a declined card once", "", "Bump the Go toolchain", "Move the order history to the new store, and drop the nightly export that nobody reads", "Fix a typo"}
	for i := range 29 {
		id := f.add([]bot.JobKind{bot.JobReview, bot.JobCheck, bot.JobQuestion}[i%3], repos[i%4], 100+i)
		f.edit(id, func(task *bot.Task) { task.Title = titles[i%len(titles)] })
		switch i {
		case 28:
		case 27:
			f.advance(id, reviewkit.Progress{Step: "review", Message: "Reading 12 changed files", Percent: 30})
		case 24:
			f.change(id, func(task *bot.Task) {
				task.Status, task.Error = bot.TaskFailed, "The pull request's branch was deleted"
			})
		default:
			f.complete(id, bot.Result{Usage: reviewkit.Usage{InputTokens: 4000 + i*7919%30000}})
		}
	}
	id := f.add(bot.JobReview, "acme/shop", 42)
	f.edit(id, func(task *bot.Task) {
		task.Title, task.URL = "Add coupons to the checkout", "https://example.com/acme/shop/pull/42"
	})
	f.advance(id, reviewkit.Progress{Step: "review", Message: "Read 8 changed files", Percent: 20})
	f.advance(id, reviewkit.Progress{Step: "verify", Message: "Kept 2 of 5 findings", Percent: 80})
	f.complete(id, bot.Result{
		Conclusion: bot.ConclusionCritical,
		Usage:      reviewkit.Usage{Calls: 9, InputTokens: 41200, OutputTokens: 2310, Cost: reviewkit.Cost{Dollars: 0.1055}, Models: "anthropic/claude-sonnet-5-5"},
		Markdown: "Reviewed 3f9c2ab: 2 open findings. See the [summary](https://example.com/summary).\n\nThe change adds coupons to the checkout.\n\n" +
			"#### critical: A coupon can make the total negative\n`cart/total.go:48`\n\nNothing bounds the discount.\n\n" +
			"<details><summary>1 file not reviewed</summary>\n\n- `go.sum`: generated\n\n</details>",
		Review: &review.Result{Findings: []reviewkit.Finding{{
			Severity: reviewkit.SeverityCritical, Path: "cart/total.go", StartLine: 48, Line: 48, Verified: true, URL: "https://example.com/thread",
			Title: "A coupon can make the total negative", Body: "Nothing bounds `discount`, so a large coupon **refunds** the buyer.",
			Code: "return subtotal - discount", Suggestion: "return max(0, subtotal-discount)",
		}, {
			Severity: reviewkit.SeverityImportant, Path: "coupon/store.go", StartLine: 21, Line: 23,
			Title: "The rows are never closed", Body: "Each lookup keeps a connection.",
		}}},
	})
	f.locked(func() {
		for day := range 30 {
			for rank, repo := range repos {
				n := (40 + (day*37+rank*53)%90) * 4000 / (1 + rank*rank)
				f.usage = append(f.usage, bot.DailyUsage{Day: daysAgo(day), Repo: repo,
					Usage: reviewkit.Usage{Calls: n / 5000, InputTokens: n, CachedTokens: n * 6 / 10, OutputTokens: n / 20, Cost: reviewkit.Cost{Dollars: 0.5, Unknown: rank == 1}}})
			}
		}
	})
}

func signsIn(b browser, _ *fixture) {
	b.sees("h1", "Sign in")
	b.types("x" + kb.Enter)
	b.sees(".alert", "not this server's API token")
	b.fits("sign-in")
	b.types(kb.Backspace + token + kb.Enter)
	b.sees("h1", "Tasks")
	b.until("sessionStorage.length === 1 && localStorage.length === 0 && !document.cookie && !location.search")
}

func pagesAndFilters(b browser, _ *fixture) {
	b.counts("tbody tr", 25)
	b.fits("tasks")
	b.click("tbody tr:nth-child(20) a")
	b.sees("h1", "acme/mobile#110")
	b.run("history.back()")
	b.until(`scrollY > 300 && document.querySelector("tbody tr:nth-child(20)")?.getBoundingClientRect().bottom < innerHeight`)
	b.click("#older")
	b.counts("tbody tr", 5)
	b.click("#newest")
	b.counts("tbody tr", 25)

	b.open("tasks?status=done")
	b.sees(".alert", "This address is not valid")
	b.open("tasks?repo=acme/shop&itemNumber=104")
	b.counts("tbody tr", 1)
	b.open("tasks")
	b.counts("tbody tr", 25)
	b.click(".filters [name=q]")
	b.types("shop")
	b.counts("tbody tr", 9)
	b.types(kb.Home + "acme/" + kb.End + "#42" + kb.Enter)
	b.counts("tbody tr", 1)
	b.sees("tbody a", "Add coupons to the checkout")
	b.types(kb.Tab + kb.Tab + "f")
	b.sees(".empty", "No task matches")
	b.types(kb.Home)
	b.counts("tbody tr", 1)
	b.do(chromedp.Reload())
	b.counts("tbody tr", 1)
}

func showsAReport(b browser, _ *fixture) {
	b.click("tbody a")
	b.sees("h1", "Review of acme/shop#42")
	b.sees(".subtitle", "Add coupons to the checkout")
	b.counts(`.subtitle a[href="https://example.com/acme/shop/pull/42"]`, 1)
	b.sees(".outcome .badge", "Critical findings")
	b.counts(".steps li", 4)
	b.click(".prose summary")
	b.sees("dd", "$0.11")
	b.sees("dd", "anthropic/claude-sonnet-5-5")
	b.sees(".prose details li", "go.sum: generated")
	b.counts("#cancel", 0)
	b.fits("report")
	b.click("#show-findings")
	b.sees(".finding", "max(0, subtotal-discount)")
	b.sees(".finding", "coupon/store.go:21-23 · not verified")
	b.fits("findings")
	b.do(chromedp.EmulateViewport(375, 800))
	b.until(`document.querySelector(".finding").getBoundingClientRect().top < document.querySelector(".steps").getBoundingClientRect().top`)
	b.do(chromedp.EmulateViewport(1200, 800))
}

func followsAResolve(b browser, f *fixture) {
	b.click("#resolve")
	b.sees("#confirm", "pushes commits to add-coupons in acme/shop, on top of 1111111")
	b.fits("confirm")
	b.click("#yes")
	b.sees("h1", "Resolve of acme/shop#42")
	task, err := f.Get(b.ctx, "t31")
	require.NoError(b.t, err)
	assert.Equal(b.t, "t30", task.ParentID)
	b.counts(".history li", 2)

	f.advance(task.ID, reviewkit.Progress{Step: "preparing", Message: "Checked out 3f9c2ab", Percent: 10})
	b.sees(".steps", "Checked out")
	f.failWith(reviewkit.ErrUnavailable)
	f.server.CloseClientConnections()
	b.sees("[role=status]", "Reconnecting")
	f.failWith(nil)
	f.locked(func() { f.tasks[f.index(task.ID)].Usage.InputTokens = 640 })
	f.advance(task.ID, reviewkit.Progress{Step: "checking", Message: "Running the tests", Percent: 60,
		Output: "$ go test ./...\nok  \tacme/shop/cart\t0.412s\nok  \tacme/shop/coupon\t0.087s"})
	b.sees("#output", "acme/shop/coupon")
	b.sees("dd", "640")
	b.sees(".badge", "Running")
	b.until(`document.querySelector("progress").value === 60`)
	b.counts(".steps li", 3)
	b.fits("running")

	f.complete(task.ID, bot.Result{Markdown: "Fixed **2** findings.", Resolve: &fixloop.Result{Status: "stopped"}})
	b.sees(".prose", "Fixed 2 findings.")
	b.sees(".outcome .badge", "Stopped")
	b.do(chromedp.Reload())
	b.sees(".steps", "Checked out")
	b.sees("#output", "acme/shop/coupon")
}

func startsAndCancels(b browser, f *fixture) {
	b.click(".brand")
	b.click("#start")
	b.types("other/shop" + kb.Tab + "9" + kb.Enter)
	b.sees("dialog .alert", "is not allowed")
	b.fits("start")
	b.do(chromedp.Focus(chromedp.CSS("dialog [name=repo]")))
	b.types(kb.Home + strings.Repeat(kb.Delete, len("other/")) + kb.Enter)
	b.sees("dialog .alert", "Write the repository as owner/name.")
	b.types("acme/" + kb.Enter)
	b.sees("h1", "Review of acme/shop#9")
	b.click("#cancel")
	b.sees(".badge", "Cancelled")
	b.until(`document.activeElement.id === "cancel" && document.activeElement.ariaDisabled === "true"`)

	b.click(".brand")
	b.click("#start")
	b.types("acme/shop" + kb.Tab + "9" + kb.Tab + kb.End + kb.Tab + kb.Tab + kb.Enter)
	b.sees("#confirm", "add-coupons")
	b.types(kb.Escape + kb.Escape)
	b.counts("dialog", 0)
	assert.Equal(b.t, []string{head}, f.resolves(), "only the resolve that was confirmed")
}

func keepsTextAsText(b browser, f *fixture) {
	id := f.add(bot.JobReview, "acme/"+hostile, 1)
	f.advance(id, reviewkit.Progress{Step: hostile, Message: hostile, Output: hostile})
	f.complete(id, bot.Result{Markdown: hostile, Review: &review.Result{Findings: []reviewkit.Finding{
		{Title: hostile, Body: hostile, Path: hostile, Code: hostile, Suggestion: hostile, URL: "javascript:window.ran=1"},
	}}})
	f.change(id, func(task *bot.Task) { task.Status, task.Error = bot.TaskFailed, hostile+strings.Repeat("x", 300) })
	f.edit(id, func(task *bot.Task) {
		task.Title, task.URL, task.Posted = hostile, "javascript:window.ran=1", bot.Posted{Commits: []string{head}, Branch: hostile}
	})
	b.click(".brand")
	b.sees("td .muted", hostile)
	b.sees("td a span", hostile)
	b.click("tbody tr:first-child a")
	for _, selector := range []string{"h1", ".subtitle", "dd", ".alert", ".steps", "#output", ".prose"} {
		b.sees(selector, hostile)
	}
	b.click("#show-findings")
	b.sees(".finding h3", hostile)
	b.until(nothingRan)
	b.fits("failed")
}

func chartsUsage(b browser, _ *fixture) {
	b.click(`nav a[href="#/usage"]`)
	b.counts("#repos tbody tr", 7)
	b.sees(".legend", "Others")
	b.sees("#repos td", "$15.00")
	b.sees("#repos td", "Unknown")
	b.sees(".totals dd", "$90.00 + unknown")
	b.until(`document.querySelectorAll(".chart rect").length > 7 * 6`)
	b.fits("usage")
	b.click("#show-dollars")
	b.sees(".muted", "price is unknown")
	b.until(`[...document.querySelectorAll(".chart text")].some(e => e.textContent === "$3")`)
	b.click(`.heading a[href$="days=7"]`)
	b.until(`document.querySelectorAll(".chart rect").length <= 7 * 6 && document.querySelector(".chart rect")`)
}

func signsOut(b browser, _ *fixture) {
	b.click("#sign-out")
	b.sees("h1", "Sign in")
	b.until("sessionStorage.length === 0")
}
