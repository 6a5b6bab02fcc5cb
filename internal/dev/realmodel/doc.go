// Package realmodel holds the opt-in tests against a real model behind a real
// server. internal/dev/README.md has the set-up.
package realmodel
