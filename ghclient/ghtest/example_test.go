package ghtest_test

import (
	"fmt"
	"log"

	"github.com/reviewkit/reviewkit/ghclient/ghtest"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Panic(err)
	}
	return value
}

func Example() {
	server := must(ghtest.NewServer(ghtest.Options{}))
	defer server.Close() //nolint:errcheck // It only removes a temporary directory.

	repo := must(server.AddRepo("acme/shop", ""))
	push := func(branch, code string) {
		must(repo.Commit(ghtest.Commit{Author: "alice", Branch: branch, Files: map[string]string{"cart.py": code}}))
	}
	push("main", "total = 0\n")
	push("tax", "total = 0\ntax = total / 0\n")
	pull := must(repo.OpenPull(ghtest.NewPull{Author: "alice", Head: "tax"}))

	// A bot would do this by HTTP, set up from server.Getenv(ghtest.AppToken).
	review := ghtest.NewReview{Author: "reviewkit[bot]", Body: "One problem."}
	for _, line := range []int{40, 2} {
		review.Comments = []ghtest.NewThread{{Path: "cart.py", Line: line, Body: "This divides by zero."}}
		_, err := pull.Review(review)
		fmt.Println("line", line, err)
	}

	push("tax", "import math\ntotal = 0\ntax = total / 0\n")
	fmt.Println("moved to line", pull.Threads()[0].Line)
	push("tax", "import math\ntotal = 0\ntax = total / 5\n")
	fmt.Println("outdated:", pull.Threads()[0].Outdated)
	// Output:
	// line 40 Validation Failed: Line could not be resolved
	// line 2 <nil>
	// moved to line 3
	// outdated: true
}
