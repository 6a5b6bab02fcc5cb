// Package kittest has in-memory adapters for testing a bot, and the suites that
// check that an adapter keeps its interface's contract.
//
// [Workspace], [ThreadStore], [Forge], [Memory], [Notifier] and [Clock] need no [testing.TB],
// so examples and demos can use them too. If you write an adapter, call
// [TestWorkspace], [TestThreadStore], [TestMemory] or [TestNotifier] from one of its tests.
// For a whole code host, call [TestForge], [TestFixHost] and [TestWebhookReader].
package kittest
