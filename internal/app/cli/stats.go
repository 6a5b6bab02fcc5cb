package cli

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
	"github.com/reviewkit/reviewkit/internal/ledger"
	"github.com/reviewkit/reviewkit/internal/stats"
)

const maxStatsDays = 3650

type statsFlags struct {
	days, limit int
	name        string
	logins      []string
	format      render.Format
}

func (a *app) statsCommand() *cobra.Command {
	var flags statsFlags
	cmd := &cobra.Command{
		Use:   "stats OWNER/REPO",
		Short: "Count how many findings were fixed, declined and ignored",
		Long: `Count what became of the bot's findings on a repository's latest pull requests,
by reviewer, severity and week. It reads the bot's own comments, calls no model
and writes nothing. The repository may be named by its URL. Its host is set up
as for review.`,
		Example: `  reviewkit stats acme/shop
  reviewkit stats acme/shop --days 30 --login 'github-actions[bot]' --format markdown`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case len(args) != 1:
				return reviewkit.Errorf(reviewkit.ErrInvalid, "name one repository, as in owner/repo")
			case flags.days < 1 || flags.days > maxStatsDays:
				return reviewkit.Errorf(reviewkit.ErrInvalid, "--days must be from 1 to %d", maxStatsDays)
			case flags.limit < 1:
				return reviewkit.Errorf(reviewkit.ErrInvalid, "--limit must be at least 1")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := a.countFindings(cmd.Context(), args[0], flags)
			if err != nil {
				return err
			}
			if err := (render.Stats{Report: report}).Write(a.env.Stdout, flags.format, a.env.style(a.env.Stdout)); err != nil {
				return fmt.Errorf("cannot print the counts: %w", err)
			}
			return nil
		},
	}
	cmd.Flags().IntVar(&flags.days, "days", 90, "count the pull requests opened in the last `N` days")
	cmd.Flags().IntVar(&flags.limit, "limit", 500, "read at most `N` pull requests, newest first")
	cmd.Flags().StringArrayVar(&flags.logins, "login", nil, "count the comments of the account `LOGIN` too (repeatable; default: the repository's logins)")
	registerName(cmd, &flags.name)
	registerFormat(cmd, &flags.format, render.PlainFormats())
	return cmd
}

func (a *app) countFindings(ctx context.Context, repo string, flags statsFlags) (stats.Report, error) {
	identity := reviewkit.Identity{Name: a.botName(flags.name), Logins: flags.logins}
	_, err := ledger.NewCodec(identity)
	if err = cmp.Or(err, a.loadOperator()); err != nil {
		return stats.Report{}, usageError(err)
	}
	progress := a.newProgress()
	defer progress.stop()
	host, err := a.hostOf(ctx, repo, "")
	if err != nil {
		return stats.Report{}, setupError(ctx, err)
	}
	client, err := a.connect(ctx, host, progress)
	if err == nil {
		repo, err = repoOn(host, client, repo)
	}
	if err != nil {
		return stats.Report{}, setupError(ctx, err)
	}
	historian, ok := reviewkit.As[reviewkit.HistoryReader](client)
	if !ok {
		return stats.Report{}, usageError(fmt.Errorf("the findings on %s cannot be counted: its adapter does not list pull requests", host.Traits.Name))
	}
	a.operator.ConfigPaths = host.Traits.ConfigPaths

	progress.show(0, "Reading the pull requests of "+repo)
	req := reviewkit.HistoryRequest{Repo: repo, Since: time.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, -flags.days), Limit: flags.limit}
	history, err := historian.History(ctx, req)
	if err != nil {
		return stats.Report{}, cmp.Or(context.Cause(ctx), err)
	}
	if len(flags.logins) == 0 && history.Commit != "" {
		cfg, err := a.operator.LoadSettings(ctx, hostFiles{client, repo}, history.Commit)
		if err != nil {
			return stats.Report{}, setupError(ctx, fmt.Errorf("%w; with --login, no configuration is read", err))
		}
		identity.Logins = cfg.Logins
	}
	return stats.Count(ctx, client, identity, req, history)
}

// hostFiles reads a repository's files with no fetch.
type hostFiles struct {
	host reviewkit.Forge
	repo string
}

func (h hostFiles) Read(ctx context.Context, req reviewkit.ReadRequest) ([]reviewkit.File, error) {
	return h.host.ReadFiles(ctx, reviewkit.ReadFilesRequest{Repo: h.repo, ReadRequest: req})
}
