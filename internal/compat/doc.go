// Package compat tests that what each release stored still opens, and that what
// it offered is still offered. It has no code outside its tests.
//
// Each folder testdata/vN was written by one release's own code, and is never
// edited. To add one:
//
//	go test ./internal/compat -run TestRecord -record v2
package compat
