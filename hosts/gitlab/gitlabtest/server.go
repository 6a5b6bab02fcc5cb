// Package gitlabtest is a small, strict, stateful GitLab for tests, with real git over HTTP.
//
// It was written from GitLab's documents and source, and has never been compared with a
// live server. It refuses routes and parameters that it does not know, where GitLab would
// serve or ignore them. It knows no protected branches or drafts of notes, and one GraphQL query.
//
// People act on it as they do on GitLab: through the API ([User.Do]) and git
// ([Project.GitURL], [Project.Commit]).
package gitlabtest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Server is a running fake. It is safe for concurrent use.
type Server struct {
	// URL is the address of its pages, on loopback. The API is below /api/v4.
	URL string

	listener *httptest.Server
	// errorf is for any goroutine, and fatalf for the test's own.
	errorf, fatalf func(format string, args ...any)
	dir            string

	mu       sync.Mutex
	lastID   int
	lastTime time.Time
	users    []*User
	projects []*Project
	// members are by the path of a project or a group.
	members      map[string]map[*User]membership
	faults       []*Fault
	unknown      []string
	quickActions []QuickAction
	deliveries   []Delivery
	// sent is closed when the latest delivery has been sent.
	sent chan struct{}
}

// New runs a server with no users and no projects, until it is closed. It needs git. Where a
// method cannot do its work, it panics.
func New() (*Server, error) {
	dir, err := os.MkdirTemp("", "gitlabtest-")
	if err != nil {
		return nil, err
	}
	fail := func(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
	s := &Server{errorf: fail, fatalf: fail, dir: dir, lastID: 100, members: map[string]map[*User]membership{}, sent: make(chan struct{})}
	close(s.sent)
	s.listener = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL = s.listener.URL
	return s, nil
}

// Start is [New] for a test. It fails the test in place of a panic, and closes the server at its end.
func Start(t testing.TB) *Server {
	t.Helper()
	s, err := New()
	if err != nil {
		t.Fatal(err)
	}
	s.errorf, s.fatalf = t.Errorf, t.Fatalf
	t.Cleanup(s.Close)
	return s
}

// Close stops the server, and removes its repositories.
func (s *Server) Close() {
	s.listener.Close()
	s.WaitForWebhooks()
	if err := os.RemoveAll(s.dir); err != nil {
		s.errorf("gitlabtest: %v", err)
	}
}

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	return s.mu.Unlock
}

func (s *Server) nextID() int {
	s.lastID++
	return s.lastID
}

// now is in whole milliseconds, as the API's times are, and never repeats.
func (s *Server) now() time.Time {
	now := time.Now().UTC().Truncate(time.Millisecond)
	if !now.After(s.lastTime) {
		now = s.lastTime.Add(time.Millisecond)
	}
	s.lastTime = now
	return now
}

// Fault replaces the answer to API requests.
type Fault struct {
	// Method and the end of the escaped path pick the requests. Empty ones pick all.
	Method, PathSuffix string
	// Skip lets that many through first. Times is how many fail, and zero means one.
	Skip, Times int
	// Applied has the request take effect all the same.
	Applied bool
	Status  int
	Header  http.Header
	// Body is sent as it is. Empty means a message as GitLab writes them.
	Body string
}

// Inject adds a fault.
func (s *Server) Inject(fault Fault) {
	defer s.lock()()
	fault.Times = cmp.Or(fault.Times, 1)
	s.faults = append(s.faults, &fault)
}

func (s *Server) faultFor(r *http.Request) *Fault {
	for _, f := range s.faults {
		if f.Times == 0 || cmp.Or(f.Method, r.Method) != r.Method || !strings.HasSuffix(r.URL.EscapedPath(), f.PathSuffix) {
			continue
		}
		if f.Skip--; f.Skip < 0 {
			f.Times--
			return f
		}
	}
	return nil
}

// Unknown returns the requests that were refused for an unknown route or parameter.
func (s *Server) Unknown() []string {
	defer s.lock()()
	return slices.Clone(s.unknown)
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	if !strings.HasPrefix(r.URL.Path, "/api/") {
		s.serveGit(w, r, body)
		return
	}
	defer s.lock()()
	c := &call{Server: s, r: r, header: w.Header()}
	var answer reply
	fault := s.faultFor(r)
	if fault == nil || fault.Applied {
		answer = c.route(body)
	}
	if fault != nil {
		maps.Copy(w.Header(), fault.Header)
		if answer = refuse(fault.Status, http.StatusText(fault.Status)); fault.Body != "" {
			answer.body = []byte(fault.Body)
		}
	}
	encoded, isRaw := answer.body.([]byte)
	w.Header().Set("Content-Type", "text/plain")
	if !isRaw {
		w.Header().Set("Content-Type", "application/json")
		encoded = s.encode(answer.body)
	}
	w.WriteHeader(answer.status)
	_, _ = w.Write(encoded)
}

func (s *Server) encode(value any) []byte {
	encoded, err := json.Marshal(value)
	if err != nil {
		s.errorf("gitlabtest: %v", err)
	}
	return encoded
}

// Object is a JSON object: a request's parameters, or a reply.
type Object = map[string]any

// Try sends one request to the API as the user. The path follows /api/v4, and params, which
// may be nil, are the JSON body.
func (u *User) Try(method, path string, params Object) (status int, body []byte) {
	var sent []byte
	if params != nil {
		sent = u.server.encode(params)
	}
	r, w := httptest.NewRequestWithContext(context.Background(), method, u.server.URL+"/api/v4"+path, bytes.NewReader(sent)), httptest.NewRecorder()
	r.Header.Set("Private-Token", u.Token)
	r.Header.Set("Content-Type", "application/json")
	u.server.serve(w, r)
	return w.Code, w.Body.Bytes()
}

// Do is [User.Try] for a request that must succeed. It returns the reply if that is an object,
// with its numbers as [json.Number].
func (u *User) Do(method, path string, params Object) Object {
	status, body := u.Try(method, path, params)
	if status >= http.StatusMultipleChoices {
		u.server.fatalf("gitlabtest: %s %s as %s: %d %s", method, path, u.Login, status, body)
	}
	var object Object
	_ = decode(body, &object) // A list or an empty reply leaves it nil.
	return object
}

func decode(encoded []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(into); err != nil {
		return fmt.Errorf("is invalid: %w", err)
	}
	return nil
}
