package runner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/resolution"
	"github.com/reviewkit/reviewkit/review"
)

// Draft is a review, a check or both, decided and not yet published. It keeps
// the engines' own results, since publishing needs the code as it really is.
type Draft struct {
	runner   *Runner
	reviewer *review.Engine
	checker  *resolution.Engine

	review *review.Result
	check  *resolution.Result
	// fixed holds the IDs of the findings that count as fixed. Before publishing, they
	// are those that the check judged so; afterwards, those that were closed.
	fixed       []string
	publication *reviewkit.Publication
	// restored is set if an earlier attempt paid for it.
	restored bool
}

// reviewAndCheck runs both engines side by side, on one reading of the conversation.
func (d *Draft) reviewAndCheck(ctx context.Context, req review.PullRequestRequest) error {
	store := cmp.Or(d.runner.reads, &sharedReads{ThreadStore: d.runner.opts.Host})
	var checking sync.WaitGroup
	var reviewErr, checkErr error
	if d.checker != nil {
		d.check = new(resolution.Result)
		checking.Go(func() {
			*d.check, checkErr = d.checker.Check(ctx, store, resolution.Request{PullRequest: req.PullRequest, Full: req.Full, JobID: req.JobID})
		})
	}
	d.review = new(review.Result)
	*d.review, reviewErr = d.reviewer.ReviewPullRequest(ctx, store, req)
	checking.Wait()
	if d.check != nil {
		d.review.Usage = d.review.Usage.Add(d.check.Usage)
		d.keepRefoundOpen()
	}
	return errors.Join(reviewErr, checkErr)
}

// keepRefoundOpen overrules the check on each finding that a reviewer has just found again.
func (d *Draft) keepRefoundOpen() {
	for i, judgement := range d.check.Results {
		if judgement.Status != resolution.StatusFixed {
			continue
		}
		if !slices.ContainsFunc(d.review.Findings, func(f reviewkit.Finding) bool { return f.ID == judgement.FindingID && len(f.Reviewers) > 0 }) {
			d.fixed = append(d.fixed, judgement.FindingID)
			continue
		}
		judgement.Status, judgement.Evidence, judgement.EvidencePath = resolution.StatusNotFixed, "", ""
		judgement.Explanation = "The check saw a fix, but a reviewer found the fault again."
		d.check.Results[i] = judgement
	}
}

// Publish posts the draft, and calls no model. An incomplete one should be
// published too, so that the pull request says so.
func (d *Draft) Publish(ctx context.Context) error {
	publication, err := d.publish(ctx)
	d.publication, d.fixed = &publication, publication.Fixed
	return d.runner.redactor.Error(err)
}

// publish posts the review first, so that the check's verdict counts its findings.
func (d *Draft) publish(ctx context.Context) (reviewkit.Publication, error) {
	host := d.runner.opts.Host
	if d.review == nil {
		return d.checker.Publish(ctx, host, *d.check)
	}
	posted, err := d.reviewer.Publish(ctx, host, *d.review)
	if err != nil || d.check == nil || len(d.check.Results) == 0 && len(d.review.Closed) == 0 {
		return posted, err
	}
	closed, err := d.checker.Publish(ctx, host, *d.check)
	posted.Fixed, posted.Notes = closed.Fixed, slices.Compact(append(posted.Notes, closed.Notes...))
	posted.Verdict = cmp.Or(closed.Verdict, posted.Verdict)
	if closed.SummaryURL != "" {
		posted.Open, posted.Caveat = closed.Open, closed.Caveat
	}
	return posted, err
}

// Outcome returns the draft's current state. Its review includes what the check
// closed and cost, and its findings link to the threads that were started.
func (d *Draft) Outcome() Outcome {
	outcome := d.outcome()
	if d.restored {
		outcome.Usage = reviewkit.Usage{}
	}
	return d.runner.withoutSecrets(outcome)
}

func (d *Draft) outcome() Outcome {
	outcome := Outcome{Check: d.check, Publication: d.publication}
	if d.review == nil {
		outcome.Usage = d.check.Usage
		return outcome
	}
	result := *d.review
	result.Findings, result.Closed = []reviewkit.Finding{}, slices.Clone(result.Closed)
	for _, finding := range d.review.Findings {
		if slices.Contains(d.fixed, finding.ID) {
			finding.State = reviewkit.StateFixed
			result.Closed = append(result.Closed, finding)
		} else {
			result.Findings = append(result.Findings, d.linked(finding))
		}
	}
	outcome.Review, outcome.Usage = &result, result.Usage
	return outcome
}

func (d *Draft) linked(finding reviewkit.Finding) reviewkit.Finding {
	if d.publication == nil || finding.ThreadID != "" {
		return finding
	}
	if thread, started := d.publication.Threads[finding.ID]; started {
		finding.ThreadID, finding.URL = thread.ID, thread.Comments[0].URL
	}
	return finding
}
