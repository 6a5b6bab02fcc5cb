package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/reviewkit/reviewkit/review"
)

var errNoReviewer = errors.New("none is enabled: enable at least one")

func builtinReviewers() []Reviewer {
	var reviewers []Reviewer
	for _, builtin := range review.BuiltinReviewers() {
		reviewers = append(reviewers, Reviewer{Name: builtin.Name, Agent: Agent{Enabled: true}})
	}
	return reviewers
}

func anyEnabled(reviewers []Reviewer) bool {
	return slices.ContainsFunc(reviewers, func(r Reviewer) bool { return r.Enabled })
}

// effectiveReviewers returns the reviewers that a file's list stands for. A list
// that only disables some keeps the rest of the defaults.
func (d *document) effectiveReviewers(listed, defaults []Reviewer) []Reviewer {
	d.refuseDuplicateNames(listed)
	if anyEnabled(listed) {
		return listed
	}
	reviewers := slices.Clone(defaults)
	if len(reviewers) == 0 {
		reviewers = builtinReviewers()
	}
	var names []string
	for _, builtin := range reviewers {
		names = append(names, builtin.Name)
	}
	for _, disabled := range listed {
		index := slices.Index(names, disabled.Name)
		if index < 0 {
			d.refuse("reviewers", fmt.Errorf("none is enabled, and %s is not built in: enable one, or disable only %s",
				quote(disabled.Name), orList(names)))
			return listed
		}
		reviewers[index] = disabled
	}
	if !anyEnabled(reviewers) {
		d.refuse("reviewers", errNoReviewer)
	}
	return reviewers
}

func (d *document) refuseDuplicateNames(reviewers []Reviewer) {
	firstLine := map[string]int{}
	for i, reviewer := range reviewers {
		path := joinKey(elementKey("reviewers", i), "name")
		if line := firstLine[reviewer.Name]; line != 0 {
			d.refuse(path, fmt.Errorf("the reviewer on line %d is also called %s: rename one", line, quote(reviewer.Name)))
			continue
		}
		firstLine[reviewer.Name] = d.lines[path]
	}
}
