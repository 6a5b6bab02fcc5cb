package fixloop

import (
	"context"
	"errors"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// deliveringText is the report's text while the push is under way.
func (r *record) deliveringText() string {
	return r.writer.Markers.Language.Text("Delivering the fixes…")
}

// delivery is step 7 for a pull request.
type delivery struct {
	head    string
	pusher  pusher
	replier replier
	// ci is nil if the host has none.
	ci *ciWatcher
	// complete adds the usage and the report to a result.
	complete func(Result) Result
	// wrap is [Request.WrapDelivery].
	wrap     func(context.Context, func(context.Context) (Result, error)) error
	progress *progress
}

// run pushes, replies, posts the report and watches CI. It returns result with
// what it did, and keeps the records in past up to date. It is safe to repeat,
// because each write is either looked for first or harmless the second time.
func (d delivery) run(ctx context.Context, past *history, result Result) (_ Result, err error) {
	if past.finished && past.record.resumed {
		return d.recall(ctx, &past.record, result)
	}
	// CI on an earlier run's commit no longer matters if this run has a newer one.
	if past.unwatched != nil && d.ci != nil && len(result.Commits) == 0 {
		if result, err = d.finishEarlierCI(ctx, *past.unwatched, result); err != nil {
			return result, err
		}
		past.unwatched = nil
	}
	if len(result.Commits) == 0 && len(result.Items) == 0 {
		return result, nil
	}

	rec := &past.record
	write := func(ctx context.Context) (_ Result, err error) {
		result, err = d.write(ctx, rec, result)
		return d.complete(result), err
	}
	if d.wrap != nil {
		err = d.wrap(ctx, write)
	} else {
		_, err = write(ctx)
	}
	if err != nil || !rec.Watching {
		return result, err
	}

	if result, err = d.ci.watch(ctx, rec.Delivery, result); err != nil {
		return result, err
	}
	rec.Watching = false
	return result, rec.save(ctx, d.complete(result).Report)
}

// write pushes, replies and posts the report.
func (d delivery) write(ctx context.Context, rec *record, result Result) (_ Result, err error) {
	if result, err = d.push(ctx, rec, result); err != nil {
		return result, err
	}
	if result.Delivered {
		d.progress.step(ctx, "approving-workflows", "Replying, and starting CI", 95)
	}
	if err := d.replier.run(ctx, *rec, result); err != nil {
		return result, err
	}
	rec.Done, rec.Watching, result.Status = true, d.ci != nil && result.Delivered, StatusUnchanged
	if result.Delivered {
		result.Status, result.Patch = StatusResolved, ""
	}
	return result, rec.save(ctx, d.complete(result).Report)
}

// push records the commits before it pushes them, so that the next run can find
// them if this one is killed. It opens a superseding pull request if one is needed.
func (d delivery) push(ctx context.Context, rec *record, result Result) (_ Result, err error) {
	if !rec.resumed && !result.Delivered && !rec.Done {
		rec.fill(d.head, result)
		if err := rec.save(ctx, rec.deliveringText()); err != nil {
			return result, err
		}
	}
	if len(result.Commits) > 0 && !result.Delivered {
		d.progress.step(ctx, "publishing", "Pushing", 93)
		if err := d.pusher.push(ctx, rec); err != nil {
			return result, err
		}
		result.Delivered = true
	}
	if rec.Branch != "" && result.Superseding == nil {
		result.Superseding, err = d.pusher.supersede(ctx, rec.Branch)
	}
	return result, err
}

// recall returns what an earlier run did for the same instruction, and keeps its report.
func (d delivery) recall(ctx context.Context, rec *record, result Result) (_ Result, err error) {
	rec.Done, rec.url, result.Delivered = true, rec.comment.URL, len(result.Commits) > 0
	if rec.Branch != "" {
		result.Superseding, err = d.pusher.supersede(ctx, rec.Branch)
	}
	if err != nil || !rec.Watching || d.ci == nil {
		return result, err
	}
	return d.finishEarlierCI(ctx, *rec, result)
}

// finishEarlierCI approves and watches CI for an interrupted run, and updates that run's report.
func (d delivery) finishEarlierCI(ctx context.Context, earlier record, result Result) (Result, error) {
	commit := ledger.ShortSHA(earlier.Commit)
	d.progress.step(ctx, "approving-workflows", "Starting CI on "+commit, 95)
	result, err := d.ci.watch(ctx, earlier.Delivery, result)
	switch {
	case err == nil:
		result.ciNotes = append(result.ciNotes, "This run handled CI for "+commit+", which an earlier run pushed.")
	case reviewkit.IsTransient(err) || ctx.Err() != nil:
		return result, err
	default:
		// The error is only noted, because it would recur and fail every later run.
		result.ciNotes = append(result.ciNotes, "CI could not be read: "+err.Error())
	}
	earlier.Watching = false
	err = earlier.edit(ctx, withCIStatus(earlier.writer.Markers.Language, earlier.writer.Markers.Visible(earlier.comment.Body), result))
	// The report may have been deleted, or belong to another account.
	if errors.Is(err, reviewkit.ErrNotFound) || errors.Is(err, reviewkit.ErrForbidden) {
		return result, nil
	}
	return result, err
}

// deliverLocally is step 7 for a local change.
func deliverLocally(ctx context.Context, tree reviewkit.Worktree, head string, result Result) (Result, error) {
	if len(result.Commits) == 0 {
		return result, nil
	}
	err := moveLocalBranch(ctx, tree, head, result.Commits[len(result.Commits)-1].SHA)
	result.Delivered = err == nil
	return result, err
}

func moveLocalBranch(ctx context.Context, tree reviewkit.Worktree, from, to string) error {
	err := tree.Push(ctx, reviewkit.PushRequest{Commit: to, Expect: from})
	if errors.Is(err, reviewkit.ErrConflict) {
		return stop("the branch was left as it is: %w", err)
	}
	return err
}
