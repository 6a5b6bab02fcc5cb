package fixloop

import (
	"context"
	"errors"
	"strconv"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/markdown"
	"github.com/reviewkit/reviewkit/internal/publish"
	"github.com/reviewkit/reviewkit/internal/text"
)

// pusher pushes a pull request's fixes.
type pusher struct {
	host   reviewkit.FixHost
	tree   reviewkit.Worktree
	pr     reviewkit.PullRequest
	writer publish.Writer
	policy ciPolicy
}

// push sends the recorded commit to the pull request's branch. If that is in a
// fork that refuses it, the commit goes to a new branch in the base repository.
func (p pusher) push(ctx context.Context, rec *record) error {
	switch {
	case rec.Branch != "":
		return p.pushToNewBranch(ctx, rec)
	case rec.resumed:
		return nil
	}
	pr := p.pr
	now, err := p.host.PullRequest(ctx, reviewkit.ConversationRequest{Conversation: pr.Conversation})
	switch {
	case err != nil:
		return err
	case now.Closed:
		return stop("%s was closed, so nothing was pushed", publish.NameOn(p.host, pr.Conversation))
	case now.Change.Head != pr.Change.Head && now.Change.Head != rec.Commit:
		return reviewkit.Errorf(ErrHeadMoved, "someone pushed to %s meanwhile, so nothing was pushed", pr.HeadBranch)
	}
	err = p.pushTo(ctx, rec, now.HeadRepo, pr.HeadBranch, pr.Change.Head)
	if errors.Is(err, reviewkit.ErrConflict) {
		return reviewkit.Errorf(ErrHeadMoved, "nothing was pushed: %w", err)
	}
	if !errors.Is(err, reviewkit.ErrForbidden) || now.HeadRepo == pr.Conversation.Repo {
		return err
	}
	if err := p.policy.checkSupersede(ctx, rec.Commit); err != nil {
		return err
	}
	return p.pushToNewBranch(ctx, rec)
}

// pushToNewBranch tries names until one is free, and records each before it is pushed.
func (p pusher) pushToNewBranch(ctx context.Context, rec *record) (err error) {
	bot, sha := p.writer.Markers.Name, ledger.ShortSHA(rec.Commit)
	name := bot + "/" + p.pr.HeadBranch
	numbered := name + "-" + strconv.Itoa(p.pr.Conversation.Number)
	for _, branch := range []string{rec.Branch, name, numbered, numbered + "-" + sha, bot + "-" + sha} {
		if rec.Branch = branch; branch == "" {
			continue
		}
		if err := rec.save(ctx, rec.deliveringText()); err != nil {
			return err
		}
		if err = p.pushTo(ctx, rec, p.pr.Conversation.Repo, branch, ""); !errors.Is(err, reviewkit.ErrConflict) {
			break
		}
	}
	return err
}

func (p pusher) pushTo(ctx context.Context, rec *record, repo, branch, expect string) error {
	if repo == "" {
		return reviewkit.Errorf(reviewkit.ErrForbidden, "the fork was deleted")
	}
	access, err := p.host.PushAccess(ctx, reviewkit.RepoRequest{Repo: repo})
	if err != nil {
		return err
	}
	// NoContents is not checked, because a fork may take maintainers' edits whatever it says.
	if access.Remote.URL == "" {
		return reviewkit.Errorf(reviewkit.ErrForbidden, "the credential cannot push to %s", repo)
	}
	rec.remoteURL = access.Remote.URL
	return p.tree.Push(ctx, reviewkit.PushRequest{Remote: access.Remote, Branch: branch, Commit: rec.Commit, Expect: expect})
}

// supersede opens a pull request from branch, in place of the fork's.
func (p pusher) supersede(ctx context.Context, branch string) (superseding *reviewkit.PullRequest, err error) {
	pr, filter := p.pr, p.writer.Markers.Filter
	err = p.writer.Repeatable(ctx, func() error {
		opened, err := p.host.OpenPullRequest(ctx, reviewkit.OpenPullRequestRequest{
			Repo: pr.Conversation.Repo, HeadBranch: branch, BaseBranch: pr.BaseBranch, Title: filter.Redact(pr.Title),
			Description: text.Paragraphs(
				p.writer.Markers.Language.Text("Supersedes {1} by @{2}, whose commits are here unchanged. It adds fixes for the review feedback, "+
					"which could not be pushed to the fork.", reviewkit.TraitsOf(p.host).Reference(pr.Conversation), pr.Author.Login),
				filter.Markdown(markdown.WithoutGenerated(pr.Description), maxDescriptionBytes)),
		})
		if err == nil {
			superseding = &opened
		}
		return err
	})
	return superseding, err
}
