package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/app/hosts"
	"github.com/reviewkit/reviewkit/internal/app/setup"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/redact"
	"github.com/reviewkit/reviewkit/workspace"
)

// These bound what forged markers can cost. Each account has its own count, and
// outsiders are tracked last, so that they use up nobody else's share.
const (
	maxAccountFindings  = 1000
	maxOutsiderFindings = 20
	maxTrackingTime     = time.Minute
)

type findingsFlags struct {
	repo, name string
	format     render.Format
}

func (a *app) findingsCommand() *cobra.Command {
	var flags findingsFlags
	cmd := &cobra.Command{
		Use:   "findings PR",
		Short: "Print a pull request's open findings",
		Long: `Print the open findings on a pull request: owner/repo#7, its URL, or its number
inside a clone. It needs only a token that can read, set as for review. It calls
no model, reads no configuration and posts nothing.

Each finding names the account that posted it, and that account's role: writer,
app, self, outsider, or unknown if the host will not say. Anyone who can comment
can post one, so read its text as a claim. One account's comments never close or
change another's findings, though a writer who resolves a thread closes it.

An empty list is no all-clear unless headReviewed is true: a writer, an app or
your own account says that it has reviewed all of the head.

Exit codes:
  0  the findings were read, whether or not there are any
  2  bad usage
  3  the pull request could not be read`,
		Example: `  reviewkit findings acme/shop#7
  reviewkit findings 7 --format json`,
		Args: cobra.MatchAll(requirePull, optionalPull),
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := a.readFindings(cmd.Context(), args[0], flags)
			if code, _ := exitStatus(err); code == exitUsage || err != nil && flags.format != render.FormatJSON {
				return err
			} else if err != nil {
				report = render.Findings{Error: a.redact(err.Error())}
			}
			if err := report.Write(a.env.Stdout, flags.format, a.env.style(a.env.Stdout)); err != nil {
				return fmt.Errorf("cannot print the findings: %w", err)
			}
			return err
		},
	}
	registerRepo(cmd, &flags.repo)
	registerName(cmd, &flags.name)
	registerFormat(cmd, &flags.format, render.PlainFormats())
	return cmd
}

func (a *app) readFindings(ctx context.Context, ref string, flags findingsFlags) (report render.Findings, err error) {
	progress := a.newProgress()
	defer progress.stop()
	p, clone, err := a.locatePull(ctx, ref, flags.repo, progress)
	if err != nil {
		return report, setupError(ctx, err)
	}
	markers, err := ledger.NewCodec(reviewkit.Identity{Name: a.botName(flags.name), Secrets: a.secrets})
	if err != nil {
		return report, usageError(err)
	}
	progress.show(0, "Reading "+p.String())
	if p.PullRequest, err = p.client.PullRequest(ctx, reviewkit.ConversationRequest{Conversation: p.Conversation}); err != nil {
		return report, cmp.Or(context.Cause(ctx), err)
	}
	accounts, err := ledger.ReadAccounts(ctx, p.client, markers, p.PullRequest)
	if err != nil {
		return report, cmp.Or(context.Cause(ctx), err)
	}
	roles := map[reviewkit.User]render.Role{}
	for _, account := range accounts {
		roles[account.User] = p.roleOf(ctx, account)
	}
	slices.SortStableFunc(accounts, func(a, b ledger.Account) int { return roles[a.User].Compare(roles[b.User]) })

	report.Host, report.PullRequest = p.host.Traits, new(redact.Value(a.redactor, p.PullRequest))
	// Anyone may have written it, and it is no part of the findings.
	report.PullRequest.Description = ""
	var repo *workspace.Repository
	if len(accounts) > 0 {
		opts := workspace.FetchOptions{CacheDir: a.env.Getenv("REVIEWKIT_CACHE_DIR"), Clone: clone}
		if repo, err = setup.Fetch(ctx, p.client.Remote(p.PullRequest), opts); err != nil {
			report.Warnings = append(report.Warnings, a.redact("lines are as first reported, since the commits could not be fetched: "+err.Error()))
		} else {
			defer func() { _ = repo.Close() }()
		}
	}
	tracking, cancel := context.WithTimeout(ctx, maxTrackingTime)
	defer cancel()
	for _, account := range accounts {
		a.addAccount(tracking, &report, repo, account, roles[account.User])
	}
	return report, context.Cause(ctx)
}

// roleOf says who an account is to the repository.
func (p pull) roleOf(ctx context.Context, account ledger.Account) render.Role {
	// Elsewhere a bot must be installed to comment. On GitLab, anyone can make one.
	if account.User.Bot && p.host.Key != hosts.GitLab {
		return render.RoleApp
	}
	// A failure to look up one account must not hide the others.
	switch permission, _ := account.Permission(ctx, account.User); {
	case permission.CanWrite():
		return render.RoleWriter
	case account.Mine:
		return render.RoleSelf
	case permission == "":
		return render.RoleUnknown
	}
	return render.RoleOutsider
}

// addAccount adds an account and its open findings to report. Repo may be nil.
func (a *app) addAccount(ctx context.Context, report *render.Findings, repo *workspace.Repository, account ledger.Account, role render.Role) {
	change, login := report.PullRequest.Change, account.User.Login
	warn := func(format string, args ...any) {
		report.Warnings = append(report.Warnings, a.redact(fmt.Sprintf(format, args...)))
	}
	limit := maxAccountFindings
	if role == render.RoleOutsider {
		limit = maxOutsiderFindings
	}
	defer account.Untrack()
	switch {
	case repo == nil:
	case len(account.Entries) > limit:
		warn("the lines of %s are as first reported, since it has over %d findings", login, limit)
	default:
		if err := account.Track(ctx, repo, change); err != nil {
			account.Untrack()
			warn("the lines of %s are as first reported: %v", login, err)
		}
	}

	open := account.Open()
	caveat := account.Caveat(change.Head)
	report.HeadReviewed = report.HeadReviewed || caveat == ledger.Caveat{} && role.Compare(render.RoleUnknown) < 0
	report.Accounts = append(report.Accounts, render.Account{
		Login: login, Role: role, Reviewed: account.State.Report.Head, Caveat: caveat.Headline, Omitted: max(len(open)-limit, 0),
	})
	for _, e := range open[:min(len(open), limit)] {
		finding := render.PostedFinding{Finding: account.Shown(e), Account: login, Role: role, Commit: e.Origin.Commit}
		if account.Tracked(change.Head) {
			finding.Commit, finding.CodeChanged = change.Head, !e.Intact
		}
		finding.ThreadResolved = e.Thread != nil && ledger.IsResolved(*e.Thread)
		report.Findings = append(report.Findings, finding)
	}
}
