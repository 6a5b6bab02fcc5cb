package config_test

import (
	"context"
	"fmt"

	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/kittest"
)

func Example() {
	ws := kittest.NewWorkspace()
	base := ws.Commit("", "Configure reviews", map[string]string{
		config.Path: `{
			"reviewers": [{"name": "sql", "promptFile": "sql.md"}],
			"verifier": {"level": "warning"}, // no suggestions
		}`,
		".github/sql.md": "Look for queries that lack an index.",
	})

	cfg, err := config.Load(context.Background(), ws, base)
	if err != nil {
		fmt.Println(err)
		return
	}
	// No agent names a model of its own, so there is none to make.
	opts, _, err := cfg.ReviewOptions(nil)
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(opts.Reviewers[0].Prompt)
	fmt.Println(opts.MinSeverity)
	// Output:
	// Look for queries that lack an index.
	// important
}
