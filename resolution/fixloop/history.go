package fixloop

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
)

// history is what the reports of earlier runs say about a pull request.
type history struct {
	// record is this run's report. It continues an earlier one that is not done.
	record record
	// handled holds the keys of the feedback that an earlier run answered.
	handled map[string]bool
	// pushed holds the commits of an interrupted run that this one resumes.
	pushed []Commit
	// finished is set if the record is this request's, and its report was complete.
	finished bool
	// supersededBy is the branch on which an earlier run put this head's fixes.
	supersededBy string
	// unwatched is the record of a run that was interrupted before it had approved and watched CI.
	unwatched *record
	// sinceAsked is the record of a run that pushed the head after this request was made.
	sinceAsked *record
}

// fixesExist reports whether an earlier run has already pushed this head's fixes.
func (h history) fixesExist() bool { return h.record.resumed || h.supersededBy != "" }

// readHistory reads the markers of the reports among comments. Each instruction
// has a report of its own, which no other run continues.
func readHistory(ctx context.Context, workspace reviewkit.Workspace, writer publish.Writer, req Request, comments []reviewkit.Comment) (history, error) {
	h := history{record: record{writer: writer}, handled: map[string]bool{}}
	change, ownKey, done := req.Change, req.Instruction.key(), 0
	for _, comment := range comments {
		delivery, ok := writer.Markers.Delivery(comment)
		if !ok {
			continue
		}
		marker, _ := writer.Markers.Marker(comment)
		if marker.Key == ownKey {
			// If its commits are no longer on the branch, the work starts again.
			h.finished, delivery.Done = delivery.Done, false
			h.record = record{writer: writer, comment: comment, Delivery: delivery}
			continue
		}
		superseding := delivery.Branch != "" && delivery.From == change.Head
		if delivery.Watching && (superseding || delivery.Commit == change.Head) {
			h.unwatched = &record{writer: writer, key: marker.Key, comment: comment, Delivery: delivery}
		}
		switch {
		case delivery.Done && superseding:
			h.supersededBy = delivery.Branch
			return h, nil
		case ownKey != "" || strings.HasPrefix(marker.Key, instructionKeyPrefix):
		case !delivery.Done:
			h.record = record{writer: writer, comment: comment, Delivery: delivery}
		default:
			done, h.record = done+1, record{writer: writer}
			if !req.AskedAt.IsZero() && !comment.CreatedAt.Before(req.AskedAt) && delivery.Commit == change.Head && delivery.From != change.Head {
				h.sinceAsked = &record{writer: writer, key: marker.Key, comment: comment, Delivery: delivery}
			}
			for _, item := range delivery.Items {
				// A fix that went to another branch is not on this one.
				h.handled[item.Key] = delivery.Branch == "" && Outcome(item.Outcome) != OutcomeUnfixed
			}
		}
	}
	h.record.key = cmp.Or(ownKey, strconv.Itoa(done+1))
	if h.record.Commit == "" || h.record.Abandoned {
		return h, nil
	}
	var err error
	h.pushed, h.record.resumed, err = findPushed(ctx, workspace, change, h.record.Delivery)
	return h, err
}

// findPushed reports whether an unfinished delivery's push happened, and returns its commits.
func findPushed(ctx context.Context, workspace reviewkit.Workspace, change reviewkit.Change, delivery ledger.Delivery) (_ []Commit, pushed bool, _ error) {
	commits, err := workspace.Log(ctx, reviewkit.LogRequest{Base: delivery.From, Head: delivery.Commit})
	if ledger.IsGone(err) {
		return nil, false, nil
	}
	if err != nil {
		return nil, false, err
	}
	beyondHead, err := workspace.Log(ctx, reviewkit.LogRequest{Base: change.Head, Head: delivery.Commit, Limit: 1})
	onBranch, superseding := len(beyondHead) == 0, delivery.Branch != "" && delivery.From == change.Head
	if err != nil || !onBranch && !superseding {
		return nil, false, err
	}
	// A merge brought in the base's commits, which are not the bot's.
	fromBase, err := workspace.Log(ctx, reviewkit.LogRequest{Base: delivery.From, Head: change.Base})
	var own []Commit
	for _, commit := range slices.Backward(commits) {
		if !slices.ContainsFunc(fromBase, func(c reviewkit.Commit) bool { return c.SHA == commit.SHA }) {
			own = append(own, Commit{SHA: commit.SHA, Message: strings.TrimSpace(commit.Message), Paths: []string{}})
		}
	}
	return own, true, err
}
