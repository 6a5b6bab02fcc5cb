package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
	"github.com/reviewkit/reviewkit/internal/app/setup"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/telemetry"
	"github.com/reviewkit/reviewkit/workspace"
)

// pull is a pull request, the host that it is on, and the bot's name there.
type pull struct {
	reviewkit.PullRequest
	host   codeHost
	client hosts.Client
	name   string
}

// String names the pull request as its host does.
func (p pull) String() string { return p.Conversation.Repo + p.host.Traits.Reference(p.Conversation) }

// openPull looks up the pull request that ref names and fetches its commits. It
// writes nothing to the host. What the user can have got wrong is checked first,
// and is a usage error; a refusal by the host is not.
func (a *app) openPull(ctx context.Context, ref string, source sourceFlags, flags pullFlags, progress *progress) (target, error) {
	name := a.botName(flags.name)
	_, err := ledger.NewCodec(reviewkit.Identity{Name: name})
	if err = cmp.Or(err, a.checkPost(flags.post)); err != nil {
		return target{}, usageError(err)
	}
	p, clone, err := a.locatePull(ctx, ref, source.repo, progress)
	if err != nil {
		return target{}, setupError(ctx, err)
	}
	p.name, a.operator.ConfigPaths = name, p.host.Traits.ConfigPaths
	var cfg config.Config
	if source.config != "" {
		if cfg, err = a.loadOwnConfig(ctx, source.config); err != nil {
			return target{}, setupError(ctx, err)
		}
	}

	telemetry.SetConversation(ctx, p.Conversation)
	progress.show(0, "Fetching "+p.String())
	p.PullRequest, err = p.client.PullRequest(ctx, reviewkit.ConversationRequest{Conversation: p.Conversation})
	if err != nil {
		return target{}, cmp.Or(context.Cause(ctx), err)
	}
	repo, err := setup.Fetch(ctx, p.client.Remote(p.PullRequest), workspace.FetchOptions{CacheDir: a.env.Getenv("REVIEWKIT_CACHE_DIR"), Clone: clone})
	if errors.Is(err, reviewkit.ErrInvalid) {
		return target{}, setupError(ctx, err)
	}
	if err != nil {
		return target{}, cmp.Or(context.Cause(ctx), err)
	}
	if source.config == "" {
		if cfg, err = a.operator.Load(ctx, repo, p.Change.Base); err != nil {
			return target{}, setupError(ctx, errors.Join(err, repo.Close()))
		}
	}
	return target{workspace: repo, change: p.Change, config: cfg, pull: &p, close: repo.Close}, nil
}

// loadOwnConfig takes prompt files only from the tree that holds the file, because
// the current clone may have the pull request checked out.
func (a *app) loadOwnConfig(ctx context.Context, path string) (config.Config, error) {
	root, err := findRoot(ctx, filepath.Dir(path))
	if err != nil {
		root = ""
	}
	return a.operator.LoadFile(path, root)
}

// botName is empty for the default name.
func (a *app) botName(flag string) string {
	return cmp.Or(flag, a.variable("REVIEWKIT_NAME"))
}
