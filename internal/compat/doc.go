// Package compat tests that what each release stored still opens, and that what
// it offered is still offered. It has no code outside its tests.
//
// Each folder testdata/vN was written by one release's own code, and is never
// edited. From v2 on it has a folder "sequel", with a second pull request and a
// second database, for what the first release did not have. To add one:
//
//	go test ./internal/compat -run TestRecord -record v3
package compat
