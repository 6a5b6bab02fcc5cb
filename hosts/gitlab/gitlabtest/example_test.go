package gitlabtest_test

import (
	"fmt"

	"github.com/reviewkit/reviewkit/hosts/gitlab/gitlabtest"
)

func Example() {
	server, err := gitlabtest.New() // In a test, use Start.
	if err != nil {
		panic(err)
	}
	defer server.Close()
	alice, shop := server.AddUser("alice", gitlabtest.UserOptions{}), server.AddProject("acme/web/shop", gitlabtest.ProjectOptions{})
	server.AddMember("acme", alice, gitlabtest.Developer)
	shop.Commit(alice, "main", map[string]string{"README.md": "A shop.\n"})
	shop.Commit(alice, "topic", map[string]string{"cart.go": "package shop\n"})

	alice.Do("POST", shop.API+"/merge_requests", gitlabtest.Object{"source_branch": "topic", "target_branch": "main", "title": "Add a cart"})
	note := alice.Do("POST", shop.API+"/merge_requests/1/notes", gitlabtest.Object{"body": "Not needed.\n/close"})
	fmt.Println(note["body"], alice.Do("GET", shop.API+"/merge_requests/1", nil)["state"])
	// Output: Not needed. closed
}
