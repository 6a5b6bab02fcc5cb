// Package ghtest is a fake GitHub to test bots against. It keeps state, serves
// REST, GraphQL and real git over HTTP, and refuses what GitHub refuses: one
// comment outside the diff fails a whole review.
//
// Call [StartWithPull], or start a [Server] and add a [Repo]. Then point the
// bot at it with [Server.Getenv].
//
// The methods of [Repo], [Issue] and [Pull] act as people and read the state
// without HTTP. They apply GitHub's validation and send its webhooks, but check
// no permissions and are not logged in [Server.Requests]. A login that they have
// not seen before becomes a user without access, or a bot if it ends in "[bot]".
// [Server.Inject] makes requests fail. examples/fakegithub/README.md lists the
// credentials, and what the fake serves and refuses.
//
// Every method is safe for concurrent use. Git 2.30 or later must be on the PATH.
// Before 2.38, no pull request is mergeable.
package ghtest
