package httpapi_test

import (
	_ "embed"
	"encoding/json"
	"net/http"
	"path"
	"strconv"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reviewkit/reviewkit/bot/httpapi"
)

//go:embed openapi.json
var specFile string

type specResponse struct {
	Ref     string `json:"$ref"`
	Content map[string]struct{ Schema *jsonschema.Schema }
}

type specOperation struct {
	Security  *[]json.RawMessage
	Responses map[string]specResponse
}

type spec struct {
	Paths      map[string]map[string]specOperation
	Components struct {
		Responses map[string]specResponse
		Schemas   map[string]*jsonschema.Schema
	}
}

func loadSpec(t *testing.T) spec {
	t.Helper()
	return decode[spec](t, strings.ReplaceAll(specFile, "#/components/schemas/", "#/$defs/"))
}

// operations returns them by their pattern in an [http.ServeMux].
func (s spec) operations() map[string]specOperation {
	operations := map[string]specOperation{}
	for route, methods := range s.Paths {
		if route == "/" {
			route = "/{$}"
		}
		for method, operation := range methods {
			operations[strings.ToUpper(method)+" "+route] = operation
		}
	}
	return operations
}

func (s spec) validate(t *testing.T, schema *jsonschema.Schema, body string) error {
	t.Helper()
	schema.Defs = s.Components.Schemas
	resolved, err := schema.Resolve(nil)
	require.NoError(t, err)
	return resolved.Validate(decode[any](t, body))
}

func matchesSchema(t *testing.T, name, body string) error {
	t.Helper()
	return loadSpec(t).validate(t, &jsonschema.Schema{Ref: "#/$defs/" + name}, body)
}

func checkAgainstSpec(t *testing.T, req *http.Request, got reply) {
	t.Helper()
	s, mux := loadSpec(t), http.NewServeMux()
	for pattern := range s.operations() {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	_, pattern := mux.Handler(req)
	response, ok := s.operations()[pattern].Responses[strconv.Itoa(got.status)]
	require.True(t, ok, "status %d of %s %s is not in the OpenAPI file", got.status, req.Method, req.URL.Path)
	if response.Ref != "" {
		response = s.Components.Responses[path.Base(response.Ref)]
	}
	if got.body == "" && response.Content == nil {
		return
	}
	mediaType, _, _ := strings.Cut(got.header.Get("Content-Type"), ";")
	require.Contains(t, response.Content, mediaType, pattern)
	if mediaType == "application/json" {
		require.NoError(t, s.validate(t, response.Content[mediaType].Schema, got.body), pattern)
	}
}

func TestOpenAPIListsEveryRouteAndItsSecurity(t *testing.T) {
	documented := map[string]bool{}
	for pattern, operation := range loadSpec(t).operations() {
		documented[pattern] = operation.Security == nil
	}
	assert.Equal(t, httpapi.Routes(), documented)
	assert.JSONEq(t, specFile, serve(t).call("GET /api/openapi.json", "").body)
}

func TestOpenAPISchemasRefuseAChangedReply(t *testing.T) {
	f := serve(t)
	f.add("review", "acme/shop", 7)
	task := f.call("GET /api/tasks/t1", "").body
	require.NoError(t, matchesSchema(t, "Task", task))
	for old, changed := range map[string]string{`"queued"`: `"waiting"`, `"attempts":0,`: "", `"calls"`: `"extra":1,"calls"`} {
		assert.Error(t, matchesSchema(t, "Task", strings.Replace(task, old, changed, 1)), changed)
	}
}
