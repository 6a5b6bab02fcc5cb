package bot

import (
	"context"

	"github.com/reviewkit/reviewkit"
)

// shadow reads from a forge and lets no write reach it.
type shadow struct {
	reviewkit.Forge
	// optional exposes the forge's optional interfaces. Unwrapping it never reaches the forge.
	optional reviewkit.ThreadStore
}

// newShadow offers each optional interface that forge has, with its writes
// discarded. One that is not listed here stays hidden, since it may write.
func newShadow(forge reviewkit.Forge) shadow {
	var optional reviewkit.ThreadStore = struct{ reviewkit.Forge }{shadow{Forge: forge}}
	if reader, ok := reviewkit.As[reviewkit.DiscussionReader](forge); ok {
		optional = struct {
			layer
			reviewkit.DiscussionReader
		}{layer{optional}, reader}
	}
	if issues, ok := reviewkit.As[reviewkit.LinkedIssueReader](forge); ok {
		optional = struct {
			layer
			reviewkit.LinkedIssueReader
		}{layer{optional}, issues}
	}
	if reader, ok := reviewkit.As[reviewkit.HistoryReader](forge); ok {
		optional = struct {
			layer
			reviewkit.HistoryReader
		}{layer{optional}, reader}
	}
	if linker, ok := reviewkit.As[reviewkit.Linker](forge); ok {
		optional = struct {
			layer
			reviewkit.Linker
		}{layer{optional}, linker}
	}
	if reader, ok := reviewkit.As[reviewkit.RecentCommentReader](forge); ok {
		optional = struct {
			layer
			reviewkit.RecentCommentReader
		}{layer{optional}, reader}
	}
	if reporter, ok := reviewkit.As[reviewkit.TraitsReporter](forge); ok {
		optional = struct {
			layer
			reviewkit.TraitsReporter
		}{layer{optional}, reporter}
	}
	if expander, ok := reviewkit.As[reviewkit.ActivityExpander](forge); ok {
		optional = struct {
			layer
			reviewkit.ActivityExpander
		}{layer{optional}, expander}
	}
	if _, ok := reviewkit.As[reviewkit.Acknowledger](forge); ok {
		optional = shadowAcknowledger{layer{optional}}
	}
	if editor, ok := reviewkit.As[reviewkit.DescriptionEditor](forge); ok {
		optional = shadowEditor{layer{optional}, editor}
	}
	if _, ok := reviewkit.As[reviewkit.CheckReporter](forge); ok {
		optional = shadowReporter{layer{optional}}
	}
	if ci, ok := reviewkit.As[reviewkit.CI](forge); ok {
		optional = shadowCI{layer{optional}, ci}
	}
	if logs, ok := reviewkit.As[reviewkit.CILogReader](forge); ok {
		optional = shadowCILogs{shadowCI{layer{optional}, logs}, logs}
	}
	return shadow{Forge: forge, optional: optional}
}

func (s shadow) Unwrap() reviewkit.ThreadStore { return s.optional }

func (shadow) Post(_ context.Context, req reviewkit.PostRequest) (reviewkit.Comment, error) {
	return reviewkit.Comment{ID: "shadow", Mine: true, Body: req.Body}, nil
}

func (shadow) Edit(context.Context, reviewkit.EditRequest) error { return nil }

func (shadow) SubmitReview(_ context.Context, req reviewkit.SubmitReviewRequest) (reviewkit.Review, error) {
	return reviewkit.Review{Comment: reviewkit.Comment{ID: "shadow", Mine: true, Body: req.Body}, Verdict: req.Verdict, Commit: req.Commit}, nil
}

func (shadow) Dismiss(context.Context, reviewkit.DismissRequest) error { return nil }

func (shadow) Resolve(context.Context, reviewkit.ResolveRequest) error { return nil }

// layer is a wrapper that changes nothing.
type layer struct{ reviewkit.ThreadStore }

func (l layer) Unwrap() reviewkit.ThreadStore { return l.ThreadStore }

type shadowAcknowledger struct{ layer }

func (shadowAcknowledger) Acknowledge(context.Context, reviewkit.AcknowledgeRequest) error {
	return nil
}

type shadowMemory struct{ reviewkit.Memory }

func (shadowMemory) Remember(context.Context, reviewkit.RememberRequest) error { return nil }

func (shadowMemory) Forget(context.Context, reviewkit.ForgetRequest) error { return nil }

type shadowEditor struct {
	layer
	reviewkit.PullRequestFinder
}

func (shadowEditor) EditDescription(context.Context, reviewkit.EditDescriptionRequest) error {
	return nil
}

type shadowReporter struct{ layer }

func (shadowReporter) ReportCheck(context.Context, reviewkit.CheckReport) error { return nil }

type shadowCI struct {
	layer
	reviewkit.CI
}

func (shadowCI) ApproveCIRun(context.Context, reviewkit.ApproveCIRunRequest) error { return nil }

type shadowCILogs struct {
	shadowCI
	logs reviewkit.CILogReader
}

func (s shadowCILogs) CILog(ctx context.Context, req reviewkit.CILogRequest) (reviewkit.CILog, error) {
	return s.logs.CILog(ctx, req)
}
