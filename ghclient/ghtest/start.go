package ghtest

import "testing"

// StartWithPull starts a server that lasts as long as the test, and opens a pull
// request on it.
//
// The repository is "acme/shop", and its branch "main" has the files of base, by
// path. The user "alice", who may write, has changed or added those of head on
// the branch "feature", and proposed that. Either map may be nil.
func StartWithPull(t testing.TB, base, head map[string]string) (*Server, *Pull) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("ghtest: %v", err)
		}
	}
	server, err := NewServer(Options{})
	check(err)
	t.Cleanup(func() { check(server.Close()) })

	const author = "alice"
	check(server.AddUser(author, Write))
	repo, err := server.AddRepo("acme/shop", "")
	check(err)
	_, err = repo.Commit(Commit{Author: author, Branch: "main", Files: base})
	check(err)
	_, err = repo.Commit(Commit{Author: author, Branch: "feature", Files: head})
	check(err)
	pull, err := repo.OpenPull(NewPull{Author: author, Head: "feature"})
	check(err)
	return server, pull
}
