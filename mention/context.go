package mention

import (
	"context"
	"fmt"
	"slices"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/cilog"
	"github.com/reviewkit/reviewkit/internal/glob"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/readable"
	"github.com/reviewkit/reviewkit/internal/rules"
	"github.com/reviewkit/reviewkit/internal/skip"
)

const (
	latestComments = 30
	latestCommits  = 50
)

// promptContext is what a model is told about a mention.
type promptContext struct {
	Request
	markers ledger.Codec
	host    reviewkit.Traits
	ignore  glob.Set
	// workspace and revision are where the read tools work. The revision is empty for an empty repository.
	workspace *readable.Workspace
	revision  string
	comments  []reviewkit.Comment
	threads   []reviewkit.Thread
	commits   []reviewkit.Commit
	files     []reviewkit.FileDiff
	// failedCI holds the runs that fail on the head, and noCI why that is not known.
	failedCI []cilog.Failure
	noCI     string
	// noDiff says why there are no files, if the diff is not available.
	noDiff string
	// instructions are the repository's, for paths.
	instructions rules.Instructions
	paths        []string
}

func (e *Engine) gather(ctx context.Context, w publish.Writer, req Request) (*promptContext, error) {
	m := &promptContext{Request: req, markers: w.Markers, host: reviewkit.TraitsOf(w.Store), ignore: e.ignore}
	conversation := reviewkit.ConversationRequest{Conversation: w.Conversation}
	comments, err := w.Store.Comments(ctx, conversation)
	if err != nil {
		return nil, fmt.Errorf("reading the conversation: %w", err)
	}
	comments = m.before(comments)
	m.comments = comments[max(len(comments)-latestComments, 0):]
	if req.Issue != nil {
		m.workspace, m.revision = readable.New(e.workspace, req.Issue.Commit), req.Issue.Commit
		return m, nil
	}

	change := req.PullRequest.Change
	m.workspace, m.revision = readable.New(e.workspace, change.Base), change.Head
	if m.threads, err = w.Store.Threads(ctx, conversation); err != nil {
		return nil, fmt.Errorf("reading the threads: %w", err)
	}
	if m.commits, err = e.workspace.Log(ctx, reviewkit.LogRequest{Base: change.Base, Head: change.Head, Limit: latestCommits}); err != nil {
		return nil, err
	}
	m.readCI(ctx, w.Store)
	diff, _, err := skip.Diff(ctx, e.workspace, change, change.Base, e.ignore)
	if ledger.IsGone(err) {
		m.noDiff, err = err.Error(), nil
	}
	m.files = diff.Files
	return m, err
}

// loadInstructions reads the rules for the changed files or, on an issue, for the whole repository.
func (m *promptContext) loadInstructions(ctx context.Context, configured rules.Set) (err error) {
	trusted := m.revision
	if m.PullRequest != nil {
		trusted = m.PullRequest.Change.Base
	}
	for _, file := range m.files {
		m.paths = append(m.paths, file.Path)
	}
	if trusted != "" {
		m.instructions, err = configured.Load(ctx, m.workspace, trusted, rules.Reviewing, m.paths)
	}
	return err
}

// readCI reports no error, since most questions can be answered without CI.
func (m *promptContext) readCI(ctx context.Context, store reviewkit.ThreadStore) {
	logs, ok := reviewkit.As[reviewkit.CILogReader](store)
	if !ok {
		return
	}
	head := m.PullRequest.Change.Head
	reader := cilog.Reader{CI: logs, Logs: logs, Repo: m.PullRequest.Conversation.Repo, OwnCheck: m.markers.Name, Redact: m.markers.Filter.Redact}
	runs, err := reader.Runs(ctx, head)
	if err != nil {
		m.noCI = reader.Redact(err.Error())
		return
	}
	m.failedCI = reader.Failures(ctx, head, runs)
}

// before returns the comments that the person who asked could have read.
// Whoever wrote or edited one later might otherwise steer a job that they could
// not have started.
func (m *promptContext) before(comments []reviewkit.Comment) []reviewkit.Comment {
	trigger := m.Mention.Comment
	if at := slices.IndexFunc(comments, func(c reviewkit.Comment) bool { return c.ID == trigger.ID }); at >= 0 {
		comments = comments[:at]
	}
	return slices.DeleteFunc(slices.Clone(comments), func(c reviewkit.Comment) bool {
		state, tracks := m.markers.Tracking(c)
		late := !trigger.CreatedAt.IsZero() && (c.CreatedAt.After(trigger.CreatedAt) || c.EditedAt.After(trigger.CreatedAt))
		return late || tracks && state.Phase != ledger.PhaseDone
	})
}
