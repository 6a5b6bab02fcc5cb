// Package workspace adapts a git repository to [reviewkit.Workspace].
//
// [Open] a repository, turn two revisions or the working tree into a
// [reviewkit.Change] with [Repository.Change], and hand both to an engine. It
// needs the git program, version 2.30 or later.
//
// For a repository on a code host, [Fetch] gets the commits into a cached
// mirror, with no checkout. The URL is https, http, file or an absolute path, with
// no login in it. Credentials are asked for before each contact, and once more after
// a 401 or 403, and reach git through its environment alone. A commit stays for at
// least 60 days after its last use, unless its mirror is evicted or rebuilt.
//
// To change code, [Repository.Worktree] makes a private checkout, which can
// merge, commit and push. A push only fast-forwards. One with no URL moves the
// branch that is checked out in the repository, and its files, and leaves uncommitted
// work as it is. It is [reviewkit.ErrConflict] if that work overlaps the push, if
// another commit or branch is checked out, or if a merge or rebase is under way.
//
// Only a push to the repository itself writes to it. Whatever git must write (a
// snapshot of the working tree, or objects that a partial clone lacks) goes to a
// private directory that [Repository.Close] removes. Content is read where git
// sees no configuration and no attributes, so neither the user's settings nor the
// change under review can alter a diff or a search. Hooks never run.
//
// A panic in a callback, such as Omit, Keep or Credentials, is returned as an error.
//
// A diff may have 10,000 files, 64 MiB and two million lines, not counting omitted
// files. A larger one is [reviewkit.ErrTooLarge].
package workspace
