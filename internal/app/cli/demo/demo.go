// Package demo takes a pull request through a review, a question, a declined finding,
// a partial fix, the check and the resolve loop, and prints what happens. A second
// pull request shows that the decline is remembered.
//
// The bot, its engines and git are the real ones, and GitHub is the fake of
// package ghtest. Only the model is scripted. Everything shown of GitHub is read
// back from the fake, and a step with an unexpected result is an error.
package demo

import (
	"context"
	"errors"
	"fmt"
	"os/exec"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
)

// ErrNoShell means that the sample project's tests could not be run.
var ErrNoShell = reviewkit.Errorf(reviewkit.ErrInvalid, "the demo runs its sample's tests with sh: put sh on the PATH")

// Run runs the demo's steps, and prints each to story. It needs git 2.30 or
// later. Program is what the user types to run reviewkit.
func (e *Environment) Run(ctx context.Context, story *render.Story, program string) (err error) {
	if _, err := exec.LookPath("sh"); err != nil {
		return ErrNoShell
	}
	s, err := newSession(e.dir, story)
	if err != nil {
		return fmt.Errorf("cannot set the demo up: %w", err)
	}
	defer func() { err = errors.Join(err, s.github.Close()) }()

	s.printIntro()
	for i, step := range demoSteps() {
		story.Act(i+1, step.title)
		if err := story.Flush(); err != nil {
			return err
		}
		if err := step.run(s, ctx); err != nil {
			return errors.Join(fmt.Errorf("the demo failed in step %d: %w", i+1, err), story.Flush())
		}
	}
	s.printSummary(program)
	return story.Flush()
}
