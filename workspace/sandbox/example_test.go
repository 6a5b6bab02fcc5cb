//go:build unix

package sandbox_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/workspace/sandbox"
)

func Example() {
	// None is for code that you trust. Without a Kind, it is bubblewrap.
	runner, err := sandbox.New(".", sandbox.Options{Kind: sandbox.None})
	if err != nil {
		log.Fatal(err)
	}
	result, err := runner.Run(context.Background(), reviewkit.Command{
		Script:  `echo "hello, $NAME"; exit 3`,
		Env:     []string{"NAME=world"},
		Timeout: time.Minute,
	})
	fmt.Printf("%q %d %v\n", result.Output, result.ExitCode, err)
	if err := runner.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: "hello, world\n" 3 <nil>
}
