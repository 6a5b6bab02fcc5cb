package config

import (
	"time"

	"github.com/reviewkit/reviewkit/resolution/fixloop"
)

// FixOptions returns the resolve loop's options, with those of
// [Config.ReviewOptions] for its self-review.
func (c Config) FixOptions(models Models) (fixloop.Options, error) {
	review, err := c.ReviewOptions(models)
	resolve := c.Resolve
	opts := fixloop.Options{
		Review: review, MaxRounds: resolve.MaxRounds, MinSeverity: resolve.MinSeverity, Setup: resolve.Setup,
		AllowUnchecked: resolve.AllowUnchecked, NoSupersede: !resolve.Supersede, FeedbackBots: resolve.FeedbackBots,
		CITimeout: time.Duration(resolve.CITimeout),
	}
	if opts.CITimeout == 0 {
		opts.CITimeout = -1
	}
	for _, check := range resolve.Checks {
		opts.Checks = append(opts.Checks, fixloop.Check{
			Name: check.Name, Run: check.Run, Dir: check.Dir, Paths: check.Paths, Timeout: time.Duration(check.Timeout), Optional: check.Optional,
		})
	}
	return opts, err
}
