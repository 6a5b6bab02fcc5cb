package review

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/llm"
)

// report is what one agent made of one slice.
type report struct {
	seat     string
	paths    []string
	summary  string
	findings []reviewkit.Finding
}

// problem is one cause of lost work, with the agents that it stopped.
type problem struct {
	err    error
	agents []string
}

// tally collects what concurrent agents found and lost. The zero value works.
type tally struct {
	mu       sync.Mutex
	reports  []report
	problems []problem
	lost     map[string]loss
	// refusals holds, by seat.cache, an error that every further call would get.
	refusals map[int]error
}

type loss struct {
	reason reviewkit.SkipReason
	agents []string
}

func (t *tally) finish(r report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A fixed order keeps later prompts, and the result, the same from run to run.
	at, _ := slices.BinarySearchFunc(t.reports, r, func(a, b report) int {
		return cmp.Or(slices.Compare(a.paths, b.paths), cmp.Compare(a.seat, b.seat))
	})
	t.reports = slices.Insert(t.reports, at, r)
}

// problem records a failure. The agent is empty for one of the whole review.
func (t *tally) problem(agent string, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := slices.IndexFunc(t.problems, func(p problem) bool { return p.err.Error() == err.Error() })
	if at < 0 {
		at, t.problems = len(t.problems), append(t.problems, problem{err: err})
	}
	t.problems[at].agents = withName(t.problems[at].agents, agent)
}

// lose records that an agent did not review paths.
func (t *tally) lose(agent string, paths []string, err error) {
	t.problem(agent, err)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lost == nil {
		t.lost = map[string]loss{}
	}
	for _, path := range paths {
		t.lost[path] = loss{reason: cmp.Or(t.lost[path].reason, reasonFor(err)), agents: withName(t.lost[path].agents, agent)}
	}
}

func withName(names []string, name string) []string {
	if at, found := slices.BinarySearch(names, name); !found && name != "" {
		return slices.Insert(names, at, name)
	}
	return names
}

func reasonFor(err error) reviewkit.SkipReason {
	switch {
	case errors.Is(err, llm.ErrBudget):
		return reviewkit.SkipBudget
	case errors.Is(err, llm.ErrContextOverflow), errors.Is(err, reviewkit.ErrTooLarge):
		return reviewkit.SkipTooLarge
	case errors.Is(err, context.DeadlineExceeded):
		return reviewkit.SkipTimeout
	case errors.Is(err, context.Canceled):
		return reviewkit.SkipCancelled
	}
	return reviewkit.SkipError
}

// noteRefusal remembers a wrong key or an unknown model, so that it is tried once.
func (t *tally) noteRefusal(model int, err error) {
	if !errors.Is(err, reviewkit.ErrUnauthorized) && !errors.Is(err, reviewkit.ErrNotFound) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.refusals == nil {
		t.refusals = map[int]error{}
	}
	t.refusals[model] = err
}

func (t *tally) refusalOf(model int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.refusals[model]
}

func (t *tally) anyFinished() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.reports) > 0
}

func (t *tally) reported() []reviewkit.Finding {
	t.mu.Lock()
	defer t.mu.Unlock()
	var findings []reviewkit.Finding
	for _, r := range t.reports {
		findings = append(findings, r.findings...)
	}
	return findings
}

// summaries returns one for each slice: its agents all describe the same code.
func (t *tally) summaries() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var summaries []string
	var last []string
	for _, r := range t.reports {
		if r.summary != "" && len(r.paths) > 0 && !slices.Equal(r.paths, last) && !slices.Contains(summaries, r.summary) {
			summaries, last = append(summaries, r.summary), r.paths
		}
	}
	return summaries
}

func (p problem) String() string {
	message := strings.Join(strings.Fields(p.err.Error()), " ")
	if errors.Is(p.err, context.Canceled) {
		message = "the review was interrupted"
	}
	if len(p.agents) == 0 {
		return message
	}
	return message + " [" + strings.Join(p.agents, ", ") + "]"
}
