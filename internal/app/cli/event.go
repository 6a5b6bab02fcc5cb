package cli

import (
	"cmp"
	"context"
	"fmt"

	oteltrace "go.opentelemetry.io/otel/trace"

	"github.com/spf13/cobra"

	"github.com/reviewkit/reviewkit"
	"github.com/reviewkit/reviewkit/bot"
	"github.com/reviewkit/reviewkit/bot/assembly"
	"github.com/reviewkit/reviewkit/config"
	"github.com/reviewkit/reviewkit/internal/app/cli/render"
)

type eventFlags struct {
	runFlags
	pullFlags
	event, payload, config     string
	allowResolve, printSandbox bool
}

func (a *app) eventCommand() *cobra.Command {
	var flags eventFlags
	cmd := &cobra.Command{
		Use:   "event",
		Short: "Handle one webhook payload, as the bot would",
		Long: `Do what one webhook payload calls for: review a pull request, answer a mention
or obey a command. The payload may be GitHub's, Gitea's or GitLab's. In a workflow
of GitHub or Gitea, it needs no flag but --post. Without --post everything runs
and is printed, and nothing is written to the host.

Exit codes:
  0  done, or there is nothing to do
  2  bad usage, configuration or payload
  3  the job failed, or was stopped`,
		Example: `  reviewkit event --post
  reviewkit event --event issue_comment --payload comment.json`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.event(cmd.Context(), flags) },
	}
	flags.runFlags.register(cmd, render.PlainFormats())
	flags.pullFlags.register(cmd)
	cmd.Flags().StringVar(&flags.event, "event", "", "the event's `NAME`, such as issue_comment or 'Note Hook' (default: GITHUB_EVENT_NAME)")
	cmd.Flags().StringVar(&flags.payload, "payload", "", "read the payload from `FILE` (default: GITHUB_EVENT_PATH)")
	cmd.Flags().StringVar(&flags.config, "config", "", "read the configuration from `FILE`, not from the repository")
	cmd.Flags().BoolVar(&flags.allowResolve, "allow-resolve", false, "let a writer ask for fixes, as allowResolve in the operator's file does")
	cmd.Flags().BoolVar(&flags.printSandbox, "print-sandbox", false, "only print the kind of sandbox that the event may need, if any")
	return cmd
}

func (a *app) event(ctx context.Context, flags eventFlags) error {
	d, err := a.readDelivery(flags)
	if err != nil {
		return usageError(err)
	}
	if d.Kind == "" && d.Deferred == "" {
		if flags.format != render.FormatJSON {
			return nil
		}
		return a.printEvent(render.Event{Reason: "the event calls for nothing"}, flags.format)
	}
	if err := a.loadOperator(); err != nil {
		return usageError(err)
	}
	a.operator.AllowResolve = a.operator.AllowResolve || flags.allowResolve
	if flags.printSandbox {
		return a.printSandbox(d)
	}
	if a.inActions() && a.lacksSecrets(d, flags.model) {
		if err := a.withdrawOnPush(ctx, d, flags); err != nil {
			a.warn(fmt.Errorf("an earlier approval may still stand: %w", err))
		}
		return a.noticeNoSecrets(d, flags.format)
	}

	var outcome bot.Result
	err = a.withTracing(ctx, func(ctx context.Context, tracing oteltrace.TracerProvider) error {
		return a.withBot(ctx, d, flags, tracing, func(handler *bot.Bot) (err error) {
			outcome, err = handler.Handle(ctx, d.Activity)
			return err
		})
	})
	if code, _ := exitStatus(err); code == exitUsage {
		return err
	}
	report := render.Event{
		Host: d.host.Traits, Conversation: d.Conversation, Job: string(outcome.Job.Kind), Reason: outcome.Job.Reason,
		Shadow: !flags.post || !a.isLive(), Language: outcome.Job.Language, Markdown: outcome.Markdown, Usage: outcome.Usage,
	}
	if err != nil {
		report.Error = a.line(err.Error())
	}
	a.appendSummary(report.Summary())
	return cmp.Or(a.printEvent(report, flags.format), err)
}

// withdrawOnPush is for a run that has no model. Accepting a push needs none, and
// takes back the all-clear.
func (a *app) withdrawOnPush(ctx context.Context, d delivery, flags eventFlags) error {
	if d.Kind != reviewkit.ActivityPushed || !a.hasSecret(d.host) {
		return nil
	}
	return a.withBot(ctx, d, flags, nil, func(handler *bot.Bot) error {
		parts, err := handler.Expand(ctx, d.Activity)
		for _, part := range parts {
			if err == nil && part.Kind == reviewkit.ActivityPushed {
				_, err = handler.Accept(ctx, part)
			}
		}
		return err
	})
}

// withBot calls use with a bot on the host that sent a delivery.
func (a *app) withBot(ctx context.Context, d delivery, flags eventFlags, tracing oteltrace.TracerProvider, use func(*bot.Bot) error) error {
	progress := a.newProgress()
	defer progress.stop()
	models, err := a.newModels(flags.runFlags, progress)
	if err != nil {
		return usageError(err)
	}
	handler, err := a.newBot(ctx, d, flags, models, tracing)
	if err != nil {
		return setupError(ctx, err)
	}
	err = use(handler)
	progress.stop()
	if err := models.trace.err(); err != nil {
		a.warn(err)
	}
	return err
}

func (a *app) newBot(ctx context.Context, d delivery, flags eventFlags, models *models, tracing oteltrace.TracerProvider) (*bot.Bot, error) {
	if err := a.checkSender(d); err != nil {
		return nil, err
	}
	client, err := a.connect(ctx, d.host, models.progress)
	if err != nil {
		return nil, err
	}
	operator := a.operator
	if !flags.post && a.isLive() {
		operator.Mode = config.ModeShadow
	}
	opts := assembly.Options{
		Getenv: a.env.Getenv, Secrets: a.secrets, Models: models.named, Operator: &operator,
		Model: flags.model, Name: flags.name, Notifier: models.progress, TracerProvider: tracing,
	}
	if flags.config != "" {
		cfg, err := a.loadOwnConfig(ctx, flags.config)
		if err != nil {
			return nil, err
		}
		opts.Config = &cfg
	}
	return assembly.New(client, opts)
}

func (a *app) printEvent(report render.Event, format render.Format) error {
	if err := report.Write(a.env.Stdout, format); err != nil {
		return fmt.Errorf("cannot print the outcome: %w", err)
	}
	return nil
}
