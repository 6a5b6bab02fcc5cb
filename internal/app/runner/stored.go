package runner

import (
	"context"
	"slices"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/readable"
	"github.com/reviewkit/reviewkit/resolution"
	"github.com/reviewkit/reviewkit/review"
)

// StoredDraft is a [Draft] without its secrets, to be kept as JSON.
type StoredDraft struct {
	Review *review.Result     `json:"review,omitempty"`
	Check  *resolution.Result `json:"check,omitempty"`
	// Redacted holds the IDs of the findings whose code had a secret in it.
	Redacted []string `json:"redacted,omitempty"`
	// Incomplete is set if the work ended with an error.
	Incomplete bool `json:"incomplete,omitempty"`
}

// Store returns what [Runner.Restore] needs. Of work that ended with an error it keeps
// only a review that was partly done, and otherwise returns nil.
func (d *Draft) Store(workErr error) *StoredDraft {
	if workErr != nil && (d.review == nil || d.review.Status == reviewkit.StatusFailed) {
		return nil
	}
	clean := d.runner.withoutSecrets(Outcome{Review: d.review, Check: d.check})
	stored := &StoredDraft{Review: clean.Review, Check: clean.Check, Incomplete: workErr != nil}
	if d.review != nil {
		for i, finding := range d.review.Findings {
			if finding.Code != clean.Review.Findings[i].Code {
				stored.Redacted = append(stored.Redacted, finding.ID)
			}
		}
	}
	return stored
}

// Restore returns a draft that an earlier attempt stored. It calls no model.
func (r *Runner) Restore(ctx context.Context, stored StoredDraft) (_ *Draft, err error) {
	d := &Draft{runner: r, check: stored.Check, restored: true}
	if stored.Check != nil {
		if d.checker, _, err = buildEngine(r.opts.Models, nil, r.checkEngine); err != nil {
			return nil, r.redactor.Error(err)
		}
	}
	if stored.Review == nil {
		return d, nil
	}
	if d.reviewer, _, err = buildEngine(r.opts.Models, nil, r.reviewEngine); err != nil {
		return nil, r.redactor.Error(err)
	}
	d.review = new(*stored.Review)
	d.review.Findings = slices.Clone(d.review.Findings)
	if d.check != nil {
		d.keepRefoundOpen()
	}
	for i, finding := range d.review.Findings {
		if !slices.Contains(stored.Redacted, finding.ID) {
			continue
		}
		if d.review.Findings[i].Code, err = r.codeOf(ctx, *d.review, finding); err != nil {
			return nil, r.redactor.Error(err)
		}
	}
	return d, nil
}

// codeOf reads a finding's lines again, since it is followed across pushes by its real code.
func (r *Runner) codeOf(ctx context.Context, result review.Result, finding reviewkit.Finding) (string, error) {
	req := reviewkit.ReadRequest{Revision: result.Change.Head, Paths: []string{finding.Path}}
	if finding.Side == reviewkit.SideLeft {
		req.Revision = result.MergeBase
	}
	if finding.StartLine < 1 {
		return finding.Code, nil
	}
	files, err := readable.New(r.opts.Workspace, result.Change.Base).Read(ctx, req)
	for _, file := range files {
		if lines := diffmap.SplitLines(string(file.Content)); finding.Line <= len(lines) {
			return strings.Join(lines[finding.StartLine-1:finding.Line], "\n"), nil
		}
	}
	return finding.Code, err
}
