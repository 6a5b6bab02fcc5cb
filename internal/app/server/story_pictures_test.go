package server

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit"
)

const cropAfterTheNewFinding = `{
	const box = document.querySelector(".diff-file-box"), last = box.querySelectorAll(".comment-list .comment")[4]
	box.style.height = last.getBoundingClientRect().bottom - box.getBoundingClientRect().top + 4 + "px"
	box.style.overflow = "clip"
	true
}`

// photographer returns a function that saves a Gitea pull request's two tabs, as the owner of
// the cookies sees them, if REVIEWKIT_SCREENSHOTS names a folder. There, gitea.png is the README's picture.
func photographer(t *testing.T, serverURL string, jar http.CookieJar) func(pr reviewkit.Conversation, step string) {
	t.Helper()
	dir := os.Getenv("REVIEWKIT_SCREENSHOTS")
	if dir == "" {
		return func(reviewkit.Conversation, string) {}
	}
	ctx, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.WindowSize(900, 800), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	address, err := url.Parse(serverURL)
	require.NoError(t, err)
	for _, cookie := range jar.Cookies(address) {
		_, err := chromedp.Call(ctx, network.SetCookie, network.SetCookieParams{Name: cookie.Name, Value: cookie.Value, URL: serverURL})
		require.NoError(t, err)
	}
	save := func(name string, action chromedp.Action[[]byte]) {
		picture, err := chromedp.Run(ctx, action)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o600))
	}
	return func(pr reviewkit.Conversation, step string) {
		for _, tab := range []struct{ name, path string }{{"files", "/files"}, {"conversation", ""}} {
			require.NoError(t, chromedp.Do(ctx, chromedp.Navigate(fmt.Sprintf("%s/%s/pulls/%d%s", serverURL, pr.Repo, pr.Number, tab.path))))
			save(step+"-"+tab.name, chromedp.FullScreenshot(100))
			if step == "3-push" && tab.name == "files" {
				_, err := chromedp.Run(ctx, chromedp.Evaluate[bool](cropAfterTheNewFinding))
				require.NoError(t, err)
				save("gitea", chromedp.Screenshot(chromedp.CSS(".diff-file-box")))
			}
		}
	}
}
