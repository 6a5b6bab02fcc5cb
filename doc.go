// Package reviewkit holds what its engines and adapters share: the types of a
// change and its findings, the interfaces that adapters implement, and the
// kinds of error that cross them.
//
// Start with package review, which turns a change into anchored findings. It
// reads code through a [Workspace] (package workspace adapts git) and talks to
// models through package llm (package llm/langchain adapts the providers).
// Package kittest has in-memory adapters, and a conformance suite for each
// interface.
//
// An interface here never gains a method. It grows by fields on its request
// structs and by optional interfaces, so write struct literals with field names.
package reviewkit
