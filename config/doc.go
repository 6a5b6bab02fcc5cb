// Package config reads a repository's settings from .github/pr-review.json and
// turns them into engine options.
//
// [Load] reads them at a revision, [LoadDir] from a working tree, and
// [LoadFile] from a file of the caller's choice. For a pull request, load them
// from the base: a change must not choose the rules that it is judged by.
//
// [Operator] holds the settings of whoever runs a bot, which outrank those of
// every repository. [LoadOperator] reads them.
//
// A file is JSON with comments and trailing commas, in UTF-8 or UTF-16. No
// setting is ever ignored: a file with mistakes gives a [reviewkit.ErrInvalid]
// with one "file:line: message" line for each. A config or prompt file over
// 1 MB gives [reviewkit.ErrTooLarge].
package config
