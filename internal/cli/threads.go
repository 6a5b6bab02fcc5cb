package cli

import (
	"context"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/ghclient"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// threadWatcher keeps the threads that publishing reads back after it has
// started some, so that to print their addresses costs no request. It is for
// one goroutine, as publishing is.
type threadWatcher struct {
	*ghclient.Client
	threads []reviewkit.Thread
}

func (w *threadWatcher) Threads(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Thread, error) {
	threads, err := w.Client.Threads(ctx, req)
	if err == nil {
		w.threads = threads
	}
	return threads, err
}

// link gives findings the threads that were started for them.
func (w *threadWatcher) link(identity reviewkit.Identity, findings []reviewkit.Finding) {
	bot, _ := ledger.NewBot(identity) // openPull has checked the name.
	for _, thread := range w.threads {
		for i := range findings {
			f := &findings[i]
			if f.ThreadID == "" && len(thread.Comments) > 0 && bot.Has(thread.Comments[0], ledger.Marker{Kind: ledger.KindFinding, Key: f.ID}) {
				f.ThreadID, f.URL = thread.ID, thread.Comments[0].URL
			}
		}
	}
}
