package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/runner"
	"github.com/reviewkit/reviewkit/internal/app/saved"
	"github.com/reviewkit/reviewkit/internal/app/version"
	"github.com/reviewkit/reviewkit/internal/diffmap"
	"github.com/reviewkit/reviewkit/internal/readable"
	"github.com/reviewkit/reviewkit/llm/langchain"
	"github.com/reviewkit/reviewkit/review"
)

const (
	maxSavedAge   = 7 * 24 * time.Hour
	maxSavedBytes = 64 << 20
)

// reviewKey differs whenever a review might.
type reviewKey struct {
	Program  string
	Config   config.Config
	Operator config.Operator
	Models   []string
	// Keys count, since a gateway may choose the model by one, and a wrong one must fail.
	Keys  []string
	Lint  []review.LintReport
	Full  bool
	Host  runner.HostInputs
	Local localInputs
}

// localInputs describe a local change by its content, so that a new commit ID or time does not count.
type localInputs struct {
	// Trees hold all that the tools and the rules are read from.
	Trees    []string
	Paths    []string
	Messages []string
}

type savedReview struct {
	Draft  runner.StoredDraft `json:"draft"`
	Models []string           `json:"models"`
}

// reviewOnce is [runner.Runner.Review], unless the same review was completed before.
func (a *app) reviewOnce(ctx context.Context, j *job, flags reviewFlags, lint lintReports) (_ *runner.Draft, reused bool, _ error) {
	req := runner.ReviewRequest{PullRequest: j.pullRequest(), Change: j.change, Full: flags.full}
	key := reviewKey{Config: j.config, Operator: a.operator, Lint: lint.reports, Full: flags.full, Keys: langchain.SecretsFromEnv(a.env.Getenv)}
	dir, err := a.cacheFolder("reviews")
	// What keeps the key from being made is for the review to report, if it needs that too.
	if !a.env.ReuseReviews || err != nil || j.completeKey(ctx, &key, req) != nil {
		draft, err := j.runner.Review(ctx, req)
		return draft, false, err
	}
	folder := saved.Folder(dir)
	folder.Prune(maxSavedAge, maxSavedBytes)
	// A trace is asked for to see the calls, so it needs some.
	if earlier, found := saved.Load[savedReview](folder, key); found && !flags.fresh && flags.trace == "" {
		if draft, err := j.restore(ctx, earlier); err == nil {
			return draft, true, nil
		}
	}

	draft, err := j.runner.Review(ctx, req)
	// An incomplete review always has an error.
	if _, models, _ := a.sources(j); err == nil && len(models) > 0 {
		if err := saved.Save(folder, key, savedReview{Draft: *draft.Store(nil), Models: models}); err != nil {
			j.progress.stop()
			a.warn(fmt.Errorf("the review could not be kept, so the next run pays for it again: %w", err))
		}
	}
	return draft, false, err
}

// restore gives an earlier review the commits of this change, since its own may be gone.
func (j *job) restore(ctx context.Context, earlier savedReview) (*runner.Draft, error) {
	diff, err := changedFiles(ctx, j.workspace, j.change)
	if err != nil {
		return nil, err
	}
	earlier.Draft.Review.Change, earlier.Draft.Review.MergeBase = j.change, diff.From
	draft, err := j.runner.Restore(ctx, earlier.Draft)
	if err != nil {
		return nil, err
	}
	for _, name := range earlier.Models {
		j.models.noteCall(name)
	}
	return draft, nil
}

func (j *job) completeKey(ctx context.Context, key *reviewKey, req runner.ReviewRequest) (err error) {
	if key.Program, err = programStamp(); err != nil {
		return err
	}
	if key.Host, err = j.runner.ReviewInputs(ctx, req); err != nil {
		return err
	}
	for _, name := range j.models.madeNames() {
		key.Models = append(key.Models, j.models.key(name))
	}
	if j.pull == nil {
		key.Local, err = j.localInputs(ctx)
	}
	return err
}

func (t target) localInputs(ctx context.Context) (in localInputs, err error) {
	diff, err := changedFiles(ctx, t.workspace, t.change)
	if err != nil {
		return in, err
	}
	committed := cmp.Or(diff.Committed, diff.To)
	revisions := []string{t.change.Base, diff.From, diff.To}
	// Such a file is a finding only once it is committed.
	if slices.ContainsFunc(diff.Files, func(f reviewkit.FileDiff) bool {
		return readable.MayHoldSecrets(f.Path) || readable.MayHoldSecrets(f.OldPath)
	}) {
		revisions = append(revisions, committed)
	}
	for _, revision := range revisions {
		tree, err := t.local.Tree(ctx, revision)
		if err != nil {
			return in, err
		}
		in.Trees = append(in.Trees, tree)
	}
	for _, file := range diff.Files {
		in.Paths = append(in.Paths, file.Path)
	}
	// Reviewers are shown the messages.
	commits, err := t.workspace.Log(ctx, reviewkit.LogRequest{Base: t.change.Base, Head: committed})
	for _, commit := range commits {
		if commit.Message != "" {
			in.Messages = append(in.Messages, commit.Message)
		}
	}
	return in, err
}

// changedFiles returns a diff without its hunks.
func changedFiles(ctx context.Context, ws reviewkit.Workspace, change reviewkit.Change) (reviewkit.Diff, error) {
	return ws.Diff(ctx, reviewkit.DiffRequest{Base: change.Base, Head: change.Head, Omit: diffmap.OmitAll})
}

// programStamp tells builds apart, even those with one version. Unlike
// [programDigest] it is cheap enough for every review.
func programStamp() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	return fmt.Sprintln(version.String(), path, info.Size(), info.ModTime().UnixNano()), nil
}
