package httpapi

import (
	"embed"
	"net/http"
	"path"
)

//go:embed page openapi.json
var files embed.FS

func servePage(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "page/index.html") }

func serveOpenAPI(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "openapi.json") }

func serveStatic(w http.ResponseWriter, r *http.Request) {
	serveFile(w, r, "page/static/"+r.PathValue("file"))
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := files.ReadFile(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Content-Type", contentType(name))
	_, _ = w.Write(content) //nolint:gosec // the content is an embedded file, whatever the request says
}

// contentType does not ask package mime, whose answers vary with the machine.
func contentType(name string) string {
	return map[string]string{
		".html": "text/html; charset=utf-8",
		".css":  "text/css; charset=utf-8",
		".js":   "text/javascript; charset=utf-8",
		".json": "application/json",
		".svg":  "image/svg+xml",
	}[path.Ext(name)]
}
