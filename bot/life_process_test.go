package bot_test

import (
	"context"
	"errors"
	"sync"

	"github.com/reviewkit/reviewkit"
)

// process is the host as one process reaches it. Before each request it calls
// before, which may wait for its turn or kill it.
type process struct {
	reviewkit.Forge
	host   *forge
	before func(request string, write bool) error
}

var errKilled = errors.New("killed")

func (p process) Traits() reviewkit.Traits { return p.host.Traits() }

func (p process) Discussion(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.Discussion, error) {
	if err := p.before("Discussion", false); err != nil {
		return reviewkit.Discussion{}, err
	}
	return p.host.Discussion(ctx, req)
}

func (p process) PullRequest(ctx context.Context, req reviewkit.ConversationRequest) (reviewkit.PullRequest, error) {
	if err := p.before("PullRequest", false); err != nil {
		return reviewkit.PullRequest{}, err
	}
	return p.host.PullRequest(ctx, req)
}

func (p process) Reviews(ctx context.Context, req reviewkit.ConversationRequest) ([]reviewkit.Review, error) {
	if err := p.before("Reviews", false); err != nil {
		return nil, err
	}
	return p.host.Reviews(ctx, req)
}

func (p process) Post(ctx context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	if err := p.before("Post "+visible(reviewkit.Comment{Body: req.Body}), true); err != nil {
		return reviewkit.Comment{}, err
	}
	return p.host.Post(ctx, req)
}

func (p process) SubmitReview(ctx context.Context, req reviewkit.SubmitReviewRequest) (reviewkit.Review, error) {
	if err := p.before("SubmitReview "+string(req.Verdict), true); err != nil {
		return reviewkit.Review{}, err
	}
	if p.Traits().PartialReviews {
		for started := range req.Comments {
			if err := p.before("Start a thread", true); err != nil {
				p.host.FailNextReview(started, err)
				break
			}
		}
	}
	return p.host.SubmitReview(ctx, req)
}

func (p process) write(request string, do func() error) error {
	if err := p.before(request, true); err != nil {
		return err
	}
	return do()
}

func (p process) Edit(ctx context.Context, req reviewkit.EditRequest) error {
	return p.write("Edit "+visible(reviewkit.Comment{Body: req.Body}), func() error { return p.host.Edit(ctx, req) })
}

func (p process) Dismiss(ctx context.Context, req reviewkit.DismissRequest) error {
	return p.write("Dismiss "+req.ReviewID, func() error { return p.host.Dismiss(ctx, req) })
}

func (p process) Resolve(ctx context.Context, req reviewkit.ResolveRequest) error {
	return p.write("Resolve "+req.ThreadID, func() error { return p.host.Resolve(ctx, req) })
}

func (p process) ReportCheck(ctx context.Context, req reviewkit.CheckReport) error {
	return p.write("ReportCheck "+req.Commit[:7]+" "+string(req.State), func() error { return p.host.ReportCheck(ctx, req) })
}

// turns interleaves the requests of two processes in runs of given lengths.
type turns struct {
	cond    *sync.Cond
	lengths []int
	current int
	done    [2]bool
}

func (t *turns) wait(me int) {
	t.cond.L.Lock()
	defer t.cond.L.Unlock()
	for {
		for t.current != me && !t.done[1-me] {
			t.cond.Wait()
		}
		if len(t.lengths) == 0 {
			return
		}
		if t.lengths[0]--; t.lengths[0] >= 0 {
			return
		}
		t.lengths, t.current = t.lengths[1:], 1-me
		t.cond.Broadcast()
	}
}

func (t *turns) finish(me int) {
	t.cond.L.Lock()
	defer t.cond.L.Unlock()
	t.done[me] = true
	t.cond.Broadcast()
}
