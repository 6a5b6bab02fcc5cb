package runner

import (
	"context"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
)

// HostInputs is all that a review and its check can read from a code host. It
// may hold secrets, so it is only for telling whether anything has changed.
type HostInputs struct {
	PullRequest reviewkit.PullRequest
	Name        string
	Discussion  reviewkit.Discussion
	// Findings are the earlier ones, in the states that people's permissions give them.
	Findings []reviewkit.Finding
	// Permissions are those of the people who wrote in the findings' threads.
	Permissions map[string]reviewkit.Permission
	Issues      []reviewkit.Issue
	Lessons     []reviewkit.Lesson
}

// maxLinkedIssues is at least as many as a review reads.
const maxLinkedIssues = 5

// ReviewInputs makes every model that [Runner.Review] may call, and reads what it
// would from the host, which is nothing for a local change. It calls no model.
// The review then decides from this reading, and does not repeat it.
func (r *Runner) ReviewInputs(ctx context.Context, req ReviewRequest) (in HostInputs, err error) {
	if _, err := r.reviewEngine(r.opts.Models, nil); err != nil || req.PullRequest == nil {
		return in, err
	}
	if r.opts.Config.Resolution.Enabled {
		if _, err := r.checkEngine(r.opts.Models, nil); err != nil {
			return in, err
		}
	}
	r.reads = &sharedReads{ThreadStore: r.opts.Host}
	in = HostInputs{PullRequest: *req.PullRequest, Name: r.identity.Name, Permissions: map[string]reviewkit.Permission{}}
	if err := r.readConversation(ctx, &in); err != nil {
		return in, err
	}
	if in.Issues, err = r.reads.LinkedIssues(ctx, reviewkit.LinkedIssuesRequest{PullRequest: in.PullRequest, Limit: maxLinkedIssues}); err != nil {
		return in, err
	}
	if memory := r.publishing().Memory; memory != nil {
		in.Lessons, err = sharedLessons{memory, r.reads}.Lessons(ctx, reviewkit.LessonsRequest{Repo: in.PullRequest.Conversation.Repo})
	}
	return in, err
}

func (r *Runner) readConversation(ctx context.Context, in *HostInputs) error {
	markers, err := ledger.NewCodec(r.identity)
	if err != nil {
		return err
	}
	if in.Discussion, err = ledger.ReadDiscussion(ctx, r.reads, in.PullRequest.Conversation); err != nil {
		return err
	}
	known, err := ledger.Derive(ctx, r.reads, markers, in.PullRequest.Conversation, in.Discussion)
	if err != nil {
		return err
	}
	for _, entry := range known.Entries {
		if in.Findings = append(in.Findings, entry.Finding); entry.Thread == nil {
			continue
		}
		for _, reply := range entry.Thread.Comments[1:] {
			if in.Permissions[reply.Author.Login], err = known.Permission(ctx, reply.Author); err != nil {
				return err
			}
		}
	}
	return nil
}
