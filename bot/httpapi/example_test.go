package httpapi_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/reviewkit/reviewkit/bot/httpapi"
)

// A platform mounts the API and the page below a path of its own.
func Example() {
	handler, err := httpapi.New(newQueue(), httpapi.Options{ReadWebhook: readDelivery, WebhookSecret: "good", Token: "s3cret"})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/reviews/", http.StripPrefix("/reviews", handler))

	body := strings.NewReader(`{"repo": "acme/shop", "itemNumber": 7, "taskType": "review"}`)
	req := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/reviews/api/tasks", body)
	req.Header.Set("Authorization", "Bearer s3cret")
	reply := httptest.NewRecorder()
	mux.ServeHTTP(reply, req)
	fmt.Println(reply.Code, reply.Header().Get("Location"))
	// Output: 202 tasks/t1
}
