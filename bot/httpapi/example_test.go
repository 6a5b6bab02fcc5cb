package httpapi_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/reviewkit/reviewkit/bot/httpapi"
	"github.com/reviewkit/reviewkit/bot/tasks"
	"github.com/reviewkit/reviewkit/ghclient"
)

// A platform mounts the API and the page below a path of its own.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "tasks")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(dir) //nolint:errcheck // It is only a temporary directory.
	queue, err := tasks.Open(ctx, filepath.Join(dir, "tasks.db"), tasks.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer queue.Close() //nolint:errcheck // Nothing is running.

	handler, err := httpapi.New(queue, httpapi.Options{ReadWebhook: ghclient.ReadWebhook, WebhookSecret: "hush", Token: "s3cret"})
	if err != nil {
		log.Panic(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/reviews/", http.StripPrefix("/reviews", handler))

	body := strings.NewReader(`{"repo": "acme/shop", "itemNumber": 7, "taskType": "review"}`)
	req := httptest.NewRequestWithContext(ctx, http.MethodPost, "/reviews/api/tasks", body)
	req.Header.Set("Authorization", "Bearer s3cret")
	reply := httptest.NewRecorder()
	mux.ServeHTTP(reply, req)
	fmt.Println(reply.Code)
	// Output: 202
}
